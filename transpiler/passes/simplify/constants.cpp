#include "transpiler/passes/simplify/constants.hpp"

#include <algorithm>
#include <utility>

#include "transpiler/analysis/trips.hpp"
#include "transpiler/ir/build.hpp"

namespace clary::passes {
namespace {

using namespace ir;

/// A pointer as a variable and the elements past it.
std::pair<ExprPtr, ExprPtr> base_and_offset(const ExprPtr& pointer) {
    return pointer->op == Op::Add ? std::pair(pointer->left(), pointer->right())
                                  : std::pair(pointer, index_constant(0));
}

bool is_worth_propagating(const ExprPtr& value) {
    if (!value->type.is_pointer())
        return is_constant(value) && value->type.is_scalar() && !value->type.is_float();
    const auto [base, offset] = base_and_offset(value);
    return base->variable && base->variable->length > 0 && is_constant(offset);
}

ExprPtr with_table_read(const ExprPtr& load) {
    const Variable* table = load->pointer()->variable.get();
    const Type& type = load->type;
    if (table == nullptr || table->bytes.empty() || !is_constant(load->index()) || !type.is_scalar() ||
        type != table->type.pointee())
        return load;
    const Integer index = load->index()->integer;
    if (index < 0 || index >= static_cast<Integer>(table->length)) return load;
    const char* entry = table->bytes.data() + static_cast<std::size_t>(index) * size_of(type);
    return select(load->guard(), constant_from_bytes(type, entry), constant(type, 0));
}

ExprPtr with_distance_known(const ExprPtr& distance) {
    const auto [left, ahead] = base_and_offset(distance->left());
    const auto [right, behind] = base_and_offset(distance->right());
    return same(left, right) ? subtract(ahead, behind) : distance;
}

bool can_continue(const Statement& statement) {
    return statement.kind == StatementKind::Continue ||
           (statement.kind == StatementKind::If && (std::ranges::any_of(statement.body, can_continue) ||
                                                    std::ranges::any_of(statement.otherwise, can_continue)));
}

class Propagator {
public:
    Propagator(const VariableSet& wanted, std::size_t budget) : wanted_(wanted), budget_(budget) {}

    bool run(Block& body) {
        Block out;
        walk(body, out);
        body = std::move(out);
        return spent_ <= budget_;
    }

private:
    ExprPtr folded(const ExprPtr& expr) const {
        return transform(expr, [&](const ExprPtr& node) {
            if (node->op == Op::Load) return with_table_read(node);
            if (node->op == Op::Distance) return with_distance_known(node);
            const auto found = known_.find(node->variable.get());
            return found != known_.end() && found->second ? found->second : node;
        });
    }

    void forget(const Statement& statement) {
        for (const VariablePtr& variable : assigned_in(statement)) known_.erase(variable.get());
    }

    /// Whether every trip moves a wanted variable on, as `position += 1` does.
    bool steps_wanted(const Block& body) const {
        return std::ranges::any_of(body, [&](const Statement& statement) {
            if (statement.kind == StatementKind::For) return steps_wanted(statement.body);
            return statement.kind == StatementKind::Assign && wanted_.contains(statement.target().get()) &&
                   any_expr(statement.value(),
                            [&](const Expr& expr) { return expr.variable == statement.target(); });
        });
    }

    bool should_unroll(const Statement& loop, Integer trips) const {
        // A longer loop may still be a small one, such as that which clears an array.
        constexpr Integer most_trips = 32, small_loop = 3000;
        return (wanted_.contains(loop.target().get()) || steps_wanted(loop.body)) &&
               std::ranges::none_of(loop.body, can_continue) &&
               (trips <= most_trips || trips * static_cast<Integer>(size_of(loop.body)) <= small_loop);
    }

    void unroll(const Statement& loop, const Statement& head, Integer trips, Block& out) {
        Block copies;
        ++unrolling_;
        for (Integer trip = 0; trip < trips && spent_ <= budget_; ++trip) {
            ++spent_;
            known_[loop.target().get()] =
                constant(loop.target()->type, head.start()->integer + trip * head.step()->integer);
            walk(loop.body, copies);
        }
        --unrolling_;
        known_.erase(loop.target().get());
        if (std::ranges::none_of(copies, jumps)) return append(out, std::move(copies));
        // The breaks still need a loop to leave.
        if (!never_ends(copies)) copies.push_back({.kind = StatementKind::Break});
        out.push_back({.kind = StatementKind::While,
                       .args = {truth(true)},
                       .body = std::move(copies),
                       .location = loop.location});
        forget(loop);
    }

    void walk_branches(const Statement& statement, Statement& head) {
        const std::vector<VariablePtr> assigned = assigned_in(statement);
        Exprs other;
        for (const VariablePtr& variable : assigned) other.push_back(known_[variable.get()]);
        walk(statement.body, head.body);
        for (std::size_t index = 0; index < assigned.size(); ++index)
            std::swap(other[index], known_[assigned[index].get()]);
        walk(statement.otherwise, head.otherwise);
        for (std::size_t index = 0; index < assigned.size(); ++index) {
            ExprPtr& value = known_[assigned[index].get()];
            if (!value || !other[index] || !same(value, other[index])) value = nullptr;
        }
    }

    /// The statement without its blocks, and with what is known put in.
    Statement head_of(const Statement& statement) const {
        Statement head = statement;
        head.body.clear();
        head.otherwise.clear();
        for (ExprPtr& arg : head.args) arg = folded(arg);
        if (head.writes_memory() && head.pointer()->op == Op::Add) {
            head.index() = add(head.pointer()->right(), head.index());
            head.pointer() = ExprPtr(head.pointer()->left());
        }
        return head;
    }

    void walk(const Statement& statement, Block& out) {
        if (statement.kind == StatementKind::While) forget(statement);
        Statement head = head_of(statement);
        if (head.kind == StatementKind::Check && is_value(head.condition(), 1)) return;
        if (head.kind == StatementKind::Store && is_value(head.guard(), 0)) return;
        if (head.kind == StatementKind::If && is_constant(head.condition()))
            return walk(head.condition()->integer != 0 ? statement.body : statement.otherwise, out);
        if (const auto trips = analysis::constant_trips(head); trips && should_unroll(statement, *trips))
            return unroll(statement, head, *trips, out);

        const bool is_known = head.kind == StatementKind::Assign && is_worth_propagating(head.value());
        for (const VariablePtr& target : head.targets)
            known_[target.get()] = is_known ? head.value() : nullptr;
        if (unrolling_ > 0 && !is_known) {
            for (const ExprPtr& arg : head.args) spent_ += static_cast<std::size_t>(arg->size);
        }
        if (head.kind == StatementKind::If) walk_branches(statement, head);
        if (is_loop(head)) {
            forget(statement);
            walk(statement.body, head.body);
            forget(statement);
        }
        out.push_back(std::move(head));
    }

    void walk(const Block& block, Block& out) {
        for (const Statement& statement : block) {
            if (!never_ends(out)) walk(statement, out);
        }
    }

    const VariableSet& wanted_;
    std::size_t budget_;
    std::size_t spent_ = 0;
    int unrolling_ = 0;   ///< The loops around that are being written out.
    Substitution known_;  ///< Null is the same as no entry.
};

}  // namespace

void propagate_constants(Block& body) {
    unroll_for_constants(body, {}, 0);
}

bool unroll_for_constants(Block& body, const VariableSet& wanted, std::size_t budget) {
    return Propagator(wanted, budget).run(body);
}

}  // namespace clary::passes
