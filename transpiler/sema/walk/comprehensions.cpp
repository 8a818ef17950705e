#include "transpiler/sema/walk/comprehensions.hpp"

#include <algorithm>
#include <utility>

#include "transpiler/base/words.hpp"
#include "transpiler/sema/access/merge.hpp"
#include "transpiler/sema/access/operations.hpp"
#include "transpiler/sema/access/scope.hpp"
#include "transpiler/sema/access/sequences.hpp"
#include "transpiler/sema/arrays/storage.hpp"
#include "transpiler/sema/values/aliasing.hpp"
#include "transpiler/sema/values/launch_facts.hpp"
#include "transpiler/sema/values/notes.hpp"
#include "transpiler/sema/values/promotion.hpp"
#include "transpiler/sema/walk/assignment.hpp"
#include "transpiler/sema/walk/expressions.hpp"
#include "transpiler/sema/walk/loops.hpp"
#include "transpiler/sema/walk/statements.hpp"

namespace clary::sema {
namespace {

using syntax::Kind;

/// While it lives, the targets of a clause hide the function's variables of the same names.
class ClauseScope {
public:
    ClauseScope(Frame& frame, const Node& clause) : frame_(frame), slots_(frame.slots) {
        for (const std::string& name : names_in_target(clause[0]))
            frame.slots[name] = own_.emplace_back(slots_.at(hidden_name(&clause, name)));
    }
    ~ClauseScope() {
        for (const std::size_t slot : own_) frame_.bindings[slot] = nullptr;
        frame_.slots = std::move(slots_);
    }
    ClauseScope(const ClauseScope&) = delete;
    ClauseScope& operator=(const ClauseScope&) = delete;

private:
    Frame& frame_;
    std::vector<std::size_t> own_;
    std::unordered_map<std::string, std::size_t> slots_;
};

/// Adds the items of the clauses from `index` on.
void list_items(Frame& frame, const Node& node, std::size_t index, std::vector<Value>& items,
                std::vector<OrderGuard>& guards) {
    if (index == node.children.size()) {
        const Value item = expression(frame, node[0], ZeroD::Keep);
        if (any_part(item, [](const Value& part) { return part.open; }))
            frame.fail(problem::unsupported, "a comprehension that makes functions",
                       "Write one function that takes the item as an argument.");
        items.push_back(frame.freeze(item, "item"));
        guards.emplace_back(frame);
        return;
    }
    const Node& clause = node[index];
    const LocationScope location(frame, clause);
    const Value iterable = frame.freeze(expression(frame, clause[1]), "item");
    const Sequence sequence = sequence_of(frame, iterable, frame.text_of(clause[1]));
    specialise_on(frame, sequence.length, Need::Constant);
    if (!ir::is_constant(sequence.length))
        frame.fail(problem::unsupported, "a list whose length is not known when the kernel is built",
                   "Use np.zeros(n) and a loop, or give a generator to sum, min, max, any or all.");

    const ClauseScope scope(frame, clause);
    const std::string outer_path = frame.unrolled_path;
    for (ir::Integer position = 0; position < sequence.length->integer; ++position) {
        frame.unrolled_path = fmt::format("{}.{}", outer_path, position);
        frame.spend(100);
        note(frame, Role::Reached);
        assign_to(frame, clause[0], sequence.item(ir::index_constant(position)));
        const bool is_kept =
            std::all_of(clause.children.begin() + 2, clause.children.end(), [&](const Node& test) {
                const ExprPtr holds = condition(frame, test);
                const LocationScope at_test(frame, test);
                specialise_on(frame, holds, Need::Constant);
                if (!ir::is_constant(holds))
                    frame.fail(problem::unsupported, "a list whose length depends on data",
                               "Choose each item with 'a if test else b', or give a generator to sum, min, "
                               "max, any or all.");
                return holds->integer != 0;
            });
        if (is_kept) list_items(frame, node, index + 1, items, guards);
    }
    frame.unrolled_path = outer_path;
}

/// Runs `body` where the clause's conditions from `index` on hold.
void where_kept(Frame& frame, const Node& clause, std::size_t index, const std::function<void()>& body) {
    if (index == clause.children.size()) return body();
    branch_on(
        frame, condition(frame, clause[index]), [&] { where_kept(frame, clause, index + 1, body); }, [] {});
}

/// Makes a loop of each clause from `index` on, around `body`.
void loop_over_clauses(Frame& frame, const Node& node, std::size_t index, const std::function<void()>& body) {
    if (index == node.children.size()) return body();
    static const Node nothing;
    const Node& clause = node[index];
    const LocationScope location(frame, clause);
    const ForLoop loop{clause,
                       [&] {
                           note(frame, Role::Reached);
                           where_kept(frame, clause, 2,
                                      [&] { loop_over_clauses(frame, node, index + 1, body); });
                       },
                       nothing, nothing};
    const Value iterable = settled_iterable(frame, loop);
    const ClauseScope scope(frame, clause);
    loop_over(frame, loop, iterable);
}

/// The running result of a reduction, in variables of the comprehension.
class Accumulator {
public:
    Accumulator(Frame& frame, const Node& node)
        : frame_(frame),
          node_(node),
          total_(hidden_name(&node, "total")),
          found_(hidden_name(&node, "found")) {}

    Value sum(std::string_view op, const Value& start) {
        assign_name(frame_, total_, start);
        for_each_item([&] {
            const Value item = expression(frame_, node_[0]);
            assign_name(frame_, total_, accumulate(frame_, op, *total(), item, false));
        });
        return finish();
    }

    /// Later items are not evaluated once the answer is known.
    Value any_or_all(bool is_all) {
        assign_name(frame_, total_, strong(ir::truth(is_all)));
        for_each_item([&] {
            const ExprPtr is_open = is_all ? total()->expr : ir::negation(total()->expr);
            branch_on(
                frame_, is_open, [&] { assign_name(frame_, total_, strong(condition(frame_, node_[0]))); },
                [] {});
        });
        return finish();
    }

    Value extreme(Op op, const std::string& name, const std::optional<Value>& fallback) {
        if (fallback) assign_name(frame_, total_, *fallback);
        assign_name(frame_, found_, strong(ir::truth(false)));
        for_each_item([&] {
            const Value item = frame_.share(expression(frame_, node_[0]), "item");
            const auto better = [&] {
                return total() ? smaller_or_larger(frame_, op, *total(), item) : item;
            };
            assign_name(frame_, total_,
                        choose(
                            frame_, read_local(frame_, found_).expr, better, [&] { return Value(item); },
                            "the result"));
            assign_name(frame_, found_, strong(ir::truth(true)));
        });
        if (!total()) frame_.fail(problem::bad_call, name, "needs at least one item");
        if (!fallback)
            frame_.check(read_local(frame_, found_).expr,
                         {manifest::FaultKind::Value, {name + "() got an empty sequence"}, "the length"});
        return finish();
    }

private:
    void for_each_item(const std::function<void()>& body) {
        const LocationScope location(frame_, node_);
        loop_over_clauses(frame_, node_, 1, [&] {
            const LocationScope at_item(frame_, node_);
            body();
        });
    }

    std::optional<Value> total() const {
        const Binding* binding = frame_.bindings[frame_.slots.at(total_)];
        return binding != nullptr ? std::optional(value_of_binding(frame_, *binding, "the total"))
                                  : std::nullopt;
    }

    Value finish() {
        Value result = frame_.freeze(*total(), "total");
        for (const std::string* name : {&total_, &found_}) frame_.bindings[frame_.slots.at(*name)] = nullptr;
        return result;
    }

    Frame& frame_;
    const Node& node_;
    std::string total_, found_;
};

}  // namespace

Value comprehension(Frame& frame, const Node& node) {
    std::vector<Value> items;
    std::vector<OrderGuard> guards;
    list_items(frame, node, 1, items, guards);
    for (std::size_t index = items.size(); index-- > 0;) guards[index].protect(items[index]);
    if (node.text == "list") return make_sequence(std::move(items), true);
    return {.kind = Value::Kind::Iterator, .parts = std::move(items), .text = "generator"};
}

std::optional<Value> reduce_comprehension(Frame& frame, const Value& callee, const Node& call) {
    if (!callee.is(Value::Kind::Builtin) || call.children.size() < 2 || call.children.size() > 3 ||
        call[1].kind != Kind::Comprehension)
        return std::nullopt;
    const auto is_one_of = [&](std::string_view names) {
        return std::ranges::count(base::words(names), callee.text) > 0;
    };
    const Node* extra = call.children.size() == 3 ? &call[2] : nullptr;
    const std::string keyword = extra != nullptr && extra->kind == Kind::Keyword ? extra->text : "";
    const auto extra_value = [&] { return expression(frame, keyword.empty() ? *extra : (*extra)[0]); };

    Accumulator accumulator(frame, call[1]);
    if (is_one_of("builtins.sum math.fsum math.prod") && (keyword.empty() || keyword == "start")) {
        const bool multiplies = callee.text == "math.prod";
        return accumulator.sum(multiplies ? "*" : "+",
                               extra != nullptr ? extra_value() : weak_integer(multiplies ? 1 : 0));
    }
    if (is_one_of("builtins.any builtins.all") && extra == nullptr)
        return accumulator.any_or_all(callee.text == "builtins.all");
    if (!is_one_of("builtins.min builtins.max") || (extra != nullptr && keyword != "default"))
        return std::nullopt;
    const std::string name = callee.text.substr(callee.text.find('.') + 1);
    return accumulator.extreme(name == "min" ? Op::Minimum : Op::Maximum, name,
                               extra != nullptr ? std::optional(extra_value()) : std::nullopt);
}

}  // namespace clary::sema
