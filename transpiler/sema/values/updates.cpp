#include "transpiler/sema/values/updates.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <unordered_map>
#include <utility>

#include "transpiler/ir/build.hpp"
#include "transpiler/ir/spelling.hpp"
#include "transpiler/ir/walk.hpp"
#include "transpiler/sema/values/aliasing.hpp"
#include "transpiler/sema/values/memory.hpp"
#include "transpiler/sema/values/notes.hpp"
#include "transpiler/sema/values/operators.hpp"

namespace clary::sema {
namespace {

using ir::Statement;
using ir::StatementKind;

bool is_seen_by_others(const ExprPtr& pointer) {
    return pointer->type.is_pointer() && pointer->type.pointee_space() != ir::Space::Private;
}

/// Whether the statement, or a helper that it calls, writes global or local memory.
bool writes_for_others(const Statement& statement, std::map<const ir::Function*, bool>& known) {
    if (!statement.function)
        return statement.kind == StatementKind::External ||
               (statement.writes_memory() && is_seen_by_others(statement.pointer()));
    if (!known.contains(statement.function.get())) {
        const bool writes = ir::any_statement(statement.function->body, [&](const Statement& inner) {
            return writes_for_others(inner, known);
        });
        known[statement.function.get()] = writes;
    }
    return known[statement.function.get()];
}

/// Typing spreads an assignment over temporaries. This gathers what depends on the old value back into the
/// store.
class UpdateMarker {
public:
    UpdateMarker(Frame& frame, const std::string& name) : frame_(frame), name_(name) {}

    void walk(ir::Block& block, std::size_t first) {
        const auto outer = definitions_;
        std::vector<ir::Block> inserted(block.size() - first);
        for (std::size_t position = first; position < block.size(); ++position) {
            Statement& statement = block[position];
            if (statement.kind == StatementKind::Store && is_seen_by_others(statement.pointer())) {
                const bool has_pair =
                    position + 1 < block.size() && are_parts(statement, block[position + 1]);
                if (has_pair ? mark_pair(statement, block[position + 1]) : mark(statement)) {
                    has_marked = true;
                    if (has_pair) block.erase(block.begin() + static_cast<std::ptrdiff_t>(position) + 1);
                }
            }
            follow(statement, inserted[position - first]);
        }
        for (std::size_t position = block.size(); position-- > first;) {
            const ir::Block& more = inserted[position - first];
            block.insert(block.begin() + static_cast<std::ptrdiff_t>(position), more.begin(), more.end());
        }
        definitions_ = outer;
    }

    bool has_marked = false;

private:
    struct Definition {
        ExprPtr value;
        ir::Block* before = nullptr;  ///< Takes code to run just before it. Null for the result of a call.
        int effects = 0;              ///< As counted up to there.
    };

    void follow(Statement& statement, ir::Block& before) {
        const bool is_definition = statement.kind == StatementKind::Assign && statement.target()->temporary &&
                                   !assigned_.contains(statement.target().get());
        if (!is_definition && statement.kind != StatementKind::Check) ++effects_;
        for (const ir::VariablePtr& target : ir::assigned_in(statement)) definitions_.erase(target.get());
        for (const ir::VariablePtr& target : statement.targets) {
            definitions_.erase(target.get());
            assigned_.insert(target.get());
            if (statement.kind == StatementKind::Assign && !target->temporary) changed_.insert(target.get());
        }
        if (is_definition) definitions_[statement.target().get()] = {statement.value(), &before, effects_};
        if (statement.kind != StatementKind::Store && writes_for_others(statement, helpers_)) {
            std::ranges::copy_if(statement.args, std::back_inserter(written_), is_seen_by_others);
        } else if (statement.function && std::ranges::all_of(statement.args, [](const ExprPtr& arg) {
                       return !arg->type.is_pointer() || is_seen_by_others(arg);
                   })) {
            for (std::size_t result = 0; result < statement.targets.size(); ++result) {
                definitions_[statement.targets[result].get()] = {ir::make({.op = Op::Invoke,
                                                                           .args = statement.args,
                                                                           .integer = result,
                                                                           .function = statement.function})};
            }
        }
        if (!statement.body.empty()) walk(statement.body, 0);
        if (!statement.otherwise.empty()) walk(statement.otherwise, 0);
        for (const ir::VariablePtr& target : ir::assigned_in(statement)) definitions_.erase(target.get());
    }

    bool may_have_changed(const ExprPtr& pointer) const {
        return std::ranges::any_of(written_, [&](const ExprPtr& other) {
            return may_alias(frame_, pointer, other, Arguments::AreDisjoint);
        });
    }

    bool are_equal(const ExprPtr& a, const ExprPtr& b) const {
        if (changed_.contains(a->variable.get())) return false;
        if (a == b || (a->variable && a->variable == b->variable)) return true;
        if (const auto found = definitions_.find(a->variable.get()); found != definitions_.end())
            return are_equal(found->second.value, b);
        if (const auto found = definitions_.find(b->variable.get()); found != definitions_.end())
            return are_equal(a, found->second.value);
        if (a->args.empty() || b->args.empty()) return ir::same(a, b);
        if (a->op == Op::Load && may_have_changed(a->pointer())) return false;
        return a->op == b->op && a->type == b->type && a->text == b->text && a->integer == b->integer &&
               a->function == b->function &&
               std::ranges::equal(a->args, b->args, [&](const ExprPtr& left, const ExprPtr& right) {
                   return are_equal(left, right);
               });
    }

    /// What the load gives, in terms of the element that the store changes. Null if it reads something else.
    ExprPtr as_old_value(const ir::Expr& load, const Statement& store) const {
        const bool is_complex =
            store.value()->type.lanes == 2 &&
            ir::split_member(ir::element_of(store.pointer()->type), store.member).type.is_complex();
        const bool is_part =
            is_complex && (load.text == store.member + ".x" || load.text == store.member + ".y");
        const bool is_whole = load.text == store.member && load.type.lanes == store.value()->type.lanes;
        if ((!is_part && !is_whole) || !are_equal(load.pointer(), store.pointer()) ||
            !are_equal(load.index(), store.index()))
            return nullptr;
        const ExprPtr old = ir::make({.op = Op::Load,
                                      .is_old_value = true,
                                      .type = is_part ? store.value()->type : load.type,
                                      .args = {store.pointer(), store.index(), store.guard()},
                                      .text = store.member});
        return is_part ? ir::lane(old, load.text.ends_with('x') ? 0 : 1) : old;
    }

    /// The expression with the old value marked in it, or null if it has none. What else it reads is saved in
    /// `saves`, if that is given.
    ExprPtr gathered(const ExprPtr& expr, const Statement& store, ir::Block* saves,
                     ir::Substitution& done) const {
        if (const auto found = definitions_.find(expr->variable.get()); found != definitions_.end()) {
            const auto& [value, before, effects] = found->second;
            if (!done.contains(found->first)) {
                ExprPtr inlined = before == nullptr
                                      ? nullptr
                                      : gathered(value, store, effects == effects_ ? nullptr : before, done);
                done[found->first] = std::move(inlined);
            }
            return done[found->first];
        }
        if (expr->op == Op::Load) return as_old_value(*expr, store);
        ir::Exprs args;
        for (const ExprPtr& arg : expr->args) args.push_back(gathered(arg, store, saves, done));
        if (std::ranges::count(args, nullptr) == std::ssize(args)) return nullptr;
        for (std::size_t index = 0; index < args.size(); ++index) {
            const ExprPtr& own = expr->args[index];
            const bool is_safe = saves == nullptr || (own->variable && own->variable->temporary);
            if (!args[index]) args[index] = is_safe ? own : ir::let(*saves, "change", own, store.location);
        }
        return ir::with_args(expr, std::move(args));
    }

    bool mark(Statement& store) const {
        // Writing the temporaries out repeats them, and the operators that make this many are no sums or
        // products.
        constexpr int largest_value = 2000;
        if (store.update || !store.value()->type.is_number() || may_have_changed(store.pointer()))
            return false;
        ir::Substitution done;
        const ExprPtr value = gathered(store.value(), store, nullptr, done);
        if (!value || value->size > largest_value) return false;
        store.value() = value;
        store.update = std::make_shared<const ir::Update>(ir::Update{name_});
        return true;
    }

    static bool are_parts(const Statement& real, const Statement& imaginary) {
        return imaginary.kind == StatementKind::Store && real.member.ends_with(".x") &&
               imaginary.member == real.member.substr(0, real.member.size() - 1) + "y" &&
               ir::same(real.pointer(), imaginary.pointer()) && ir::same(real.index(), imaginary.index()) &&
               ir::split_member(ir::element_of(real.pointer()->type), real.member).type.is_complex();
    }

    /// The two stores of a complex number become one.
    bool mark_pair(Statement& real, const Statement& imaginary) const {
        Statement whole = real;
        whole.member.resize(whole.member.size() - 2);
        whole.value() = ir::construct(real.value()->type.with_lanes(2), {real.value(), imaginary.value()});
        if (!mark(whole)) return false;
        real = std::move(whole);
        return true;
    }

    Frame& frame_;
    const std::string& name_;
    std::unordered_map<const ir::Variable*, Definition> definitions_;
    ir::VariableSet assigned_;
    ir::VariableSet changed_;  ///< The user's variables among those.
    ir::Exprs written_;        ///< The pointers that atomics and helpers may have written through.
    int effects_ = 0;
    std::map<const ir::Function*, bool> helpers_;
};

}  // namespace

void update_element(Frame& frame, const Value& reference, std::string_view op, const Value& change,
                    const std::string& name) {
    const std::size_t first = frame.block->size();
    store(frame, reference,
          noted(frame, *frame.node, Role::Updated, arithmetic(frame, op, fetch(frame, reference), change)),
          name);
    mark_updates(frame, first, name);
}

bool mark_updates(Frame& frame, std::size_t first, const std::string& name) {
    UpdateMarker marker(frame, name);
    marker.walk(*frame.block, first);
    return marker.has_marked;
}

}  // namespace clary::sema
