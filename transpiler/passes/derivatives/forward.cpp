#include "transpiler/passes/derivatives/forward.hpp"

#include <algorithm>

#include "transpiler/base/fail.hpp"
#include "transpiler/ir/slopes.hpp"
#include "transpiler/passes/derivatives/joint_updates.hpp"
#include "transpiler/passes/derivatives/partials.hpp"
#include "transpiler/passes/derivatives/shadows.hpp"
#include "transpiler/passes/simplify/collectives.hpp"
#include "transpiler/passes/simplify/updates.hpp"

namespace clary::passes {
namespace {
namespace forward {

using namespace ir;

bool reads_old_value(const ExprPtr& expr) {
    return any_expr(expr, [](const Expr& node) { return node.is_old_value; });
}

ExprPtr or_zero(const Dual& dual) {
    if (dual.tangent) return dual.tangent;
    const ExprPtr& value = dual.value;
    // A record has no constant, but a load that fails gives zeros.
    return value->type.record ? with_args(value, {value->pointer(), value->index(), truth(false)})
                              : constant(value->type, 0);
}

/// What an atomic leaves in its element.
ExprPtr outcome_of(const Statement& atomic, const ExprPtr& old) {
    const ExprPtr& value = atomic.value();
    const Type word{.scalar = integer_scalar(old->type.bits(), false)};
    switch (atomic.atomic) {
        case AtomicOp::Add: return add(old, value);
        case AtomicOp::Subtract: return subtract(old, value);
        case AtomicOp::Multiply: return multiply(old, value);
        case AtomicOp::Minimum: return binary(Op::Minimum, old, value);
        case AtomicOp::Maximum: return binary(Op::Maximum, old, value);
        case AtomicOp::CompareExchange:
            return select(binary(Op::Equal, reinterpret(word, old), reinterpret(word, value)),
                          atomic.args.back(), old);
        default: return value;
    }
}

class Differentiator {
public:
    Differentiator(Kernel& kernel, const Activity& activity, const transpiler::Derivative& wanted)
        : kernel_(kernel), activity_(activity), shadows_(kernel, activity, wanted) {
        for_each_statement(kernel.function.body, [&](const Statement& statement) {
            if (!changes_in_place(statement) || is_separable(statement)) return;
            for (const Variable* root : activity.roots_of(statement.pointer())) joint_.insert(root);
        });
    }

    Block differentiated(const Block& block) {
        Block out;
        for (const Statement& statement : block) add_statement(statement, out);
        return out;
    }

private:
    bool changes_in_place(const Statement& statement) const {
        return (statement.update || statement.kind == StatementKind::Atomic) &&
               statement.value()->type.is_float() && activity_.is_active(statement);
    }

    /// Whether the tangent's change needs neither the element's old value nor the order of the work-items.
    bool is_separable(const Statement& statement) {
        if (statement.kind == StatementKind::Atomic) {
            return (statement.atomic == AtomicOp::Add || statement.atomic == AtomicOp::Subtract) &&
                   (statement.targets.empty() || !activity_.is_active(statement.target().get()));
        }
        const auto chooses = [](const ExprPtr& arg) {
            return any_expr(arg, [](const Expr& node) {
                return node.op == Op::Select && std::ranges::any_of(node.args, reads_old_value);
            });
        };
        if (chooses(statement.value())) return false;
        location_ = statement.location;
        Block unused;
        return !any_expr(or_zero(dual_of(statement.value(), unused)), [&](const Expr& node) {
            return node.is_old_value && same(node.pointer(), statement.pointer());
        });
    }

    void add_statement(const Statement& statement, Block& out) {
        location_ = statement.location;
        if (!activity_.is_active(statement)) {
            Statement& copy = out.emplace_back(statement);
            copy.body = differentiated(statement.body);
            copy.otherwise = differentiated(statement.otherwise);
        } else if (statement.writes_memory()) {
            add_write(statement, out);
        } else if (statement.target()->type.is_pointer()) {
            append(out, shadows_.follow(statement));
            out.push_back(statement);
        } else if (statement.kind == StatementKind::Assign) {
            const Dual dual = dual_of(statement.value(), out);
            out.push_back(assign(shadows_.of(statement.target()), or_zero(dual), location_));
            out.push_back(assign(statement.target(), dual.value, location_));
        } else if (statement.kind == StatementKind::Collective) {
            add_collective(statement, out);
        } else {
            out.push_back(statement);
            out.push_back(
                assign(shadows_.of(statement.target()), constant(statement.target()->type, 0), location_));
        }
    }

    void add_collective(const Statement& statement, Block& out) {
        const Dual dual = dual_of(statement.value(), out);
        const VariablePtr& target = statement.target();
        const auto gather = [&](const VariablePtr& result, Op combine, const ExprPtr& value) {
            Statement& gathering = out.emplace_back(statement);
            gathering.target() = result;
            gathering.combine = combine;
            gathering.value() = value;
            return Term{read(result)};
        };
        const Term value{let(out, "value", dual.value, location_)},
            tangent{let(out, "d_value", or_zero(dual), location_)};
        if (statement.combine == Op::Add) {
            gather(shadows_.of(target), Op::Add, tangent.expr);
            gather(target, Op::Add, value.expr);
            return;
        }
        // The work-items that tie for a least or a greatest value share equally. A nan wins.
        const Term result = gather(target, statement.combine, value.expr);
        const ExprPtr lost = both(value.is(Op::NotEqual, result), value.is(Op::Equal, value));
        const Term total =
            gather(variable("total", target->type, true), Op::Add, tangent.unless(lost, 0).expr);
        const Term ties =
            gather(variable("ties", target->type, true), Op::Add, value.like(1).unless(lost, 0).expr);
        out.push_back(assign(shadows_.of(target), (total / ties).expr, location_));
    }

    void add_write(const Statement& statement, Block& out) {
        const Access shadow = shadows_.of(access_of(statement));
        if (changes_in_place(statement) &&
            std::ranges::any_of(activity_.roots_of(statement.pointer()),
                                [&](const Variable* root) { return joint_.contains(root); }))
            return add_joint_change(statement, shadow, out);
        const Dual dual = dual_of(statement.value(), out);
        const bool is_atomic = statement.kind == StatementKind::Atomic;
        if (is_atomic ? dual.tangent != nullptr : !or_zero(dual)->is_old_value) {
            Statement& tangent = out.emplace_back(statement);
            tangent.args = {shadow.pointer, shadow.index, shadow.guard, or_zero(dual)};
            tangent.targets.clear();
            if (!reads_old_value(tangent.value())) tangent.update = nullptr;
        }
        out.emplace_back(statement).value() = dual.value;
    }

    void add_joint_change(const Statement& statement, const Access& shadow, Block& out) {
        const JointChange change = [&](Block& block, const Dual& old) {
            old_ = old;
            const ExprPtr element = make({.op = Op::Load,
                                          .is_old_value = true,
                                          .type = old.value->type,
                                          .args = {statement.pointer(), statement.index(), statement.guard()},
                                          .text = statement.member});
            Dual result =
                dual_of(statement.update ? statement.value() : outcome_of(statement, element), block);
            old_ = {};
            for (const VariablePtr& target : statement.targets) {
                if (activity_.is_active(target.get()))
                    block.push_back(assign(shadows_.of(target), old.tangent, location_));
                block.push_back(assign(target, old.value, location_));
            }
            return result;
        };
        for (const VariablePtr& target : statement.targets) {
            if (activity_.is_active(target.get()))
                out.push_back(assign(shadows_.of(target), constant(target->type, 0), location_));
        }
        if (!statement.update || is_likely_shared(statement))
            return append(out, change_under_lock(statement, shadow, change));
        const Update& update = *statement.update;
        const ExprPtr is_own = both(
            binary(Op::Greater, launch_value(kernel_.formula, "is_own", update.is_own), index_constant(0)),
            update.provided);
        Block alone = change_alone(statement, shadow, change);
        if (is_value(is_own, 1)) return append(out, std::move(alone));
        if (!can_lock(statement)) {
            const Fault shared{manifest::FaultKind::Value,
                               {"several points may update one element of '" + update.array +
                                "', and its tangent cannot be updated with it"},
                               "the sharing of '" + update.array + "'"};
            out.push_back({.kind = StatementKind::Check,
                           .args = {is_own},
                           .fault = std::make_shared<Fault>(shared),
                           .location = location_});
            return append(out, std::move(alone));
        }
        out.push_back(
            branch(is_own, std::move(alone), change_under_lock(statement, shadow, change), location_));
    }

    /// The old value of an update has to stay within its statement.
    ExprPtr kept(const char* name, const ExprPtr& value, Block& out) const {
        return value->args.empty() || reads_old_value(value) ? value : let(out, name, value, location_);
    }

    /// Adds to `out` what the two need first. Neither is changed by assigning to the shadow of a variable.
    Dual dual_of(const ExprPtr& expr, Block& out) {
        if (expr->is_old_value && old_.value) return old_;
        if (!activity_.is_active(expr)) return {with_old_value(expr), nullptr};
        if (expr->variable) return {expr, read(shadows_.of(expr->variable))};
        if (expr->op == Op::Load) {
            const Access shadow = shadows_.of(access_of(*expr));
            return {expr, with_args(expr, {shadow.pointer, shadow.index, shadow.guard})};
        }
        if (expr->op == Op::Select) return dual_of_select(*expr, out);
        if (expr->op == Op::Custom && expr->function)
            base::fail(
                location_, base::problem::not_differentiable,
                "'" + expr->text + "' in forward mode, since its pullback is not linear in the cotangent",
                "Use grad or vjp.");
        Exprs values, tangents;
        for (std::size_t operand = 0; operand < expr->args.size(); ++operand) {
            const ExprPtr& arg = expr->args[operand];
            const Dual dual =
                has_partial(expr, operand) ? dual_of(arg, out) : Dual{with_old_value(arg), nullptr};
            values.push_back(kept("t", dual.value, out));
            tangents.push_back(dual.tangent ? kept("d_t", dual.tangent, out) : nullptr);
        }
        // Not `make`, which may fold it into another operation.
        Expr node = *expr;
        node.args = values;
        const auto unfolded = std::make_shared<const Expr>(std::move(node));
        if (is_singular(*unfolded)) out.push_back(check_of_singular(*unfolded, location_));
        Dual dual{kept("t", with_args(expr, values), out), nullptr};
        for (std::size_t operand = 0; operand < tangents.size(); ++operand) {
            if (!tangents[operand]) continue;
            const ExprPtr term = push_forward(unfolded, operand, dual.value, tangents[operand]);
            dual.tangent = dual.tangent ? add(dual.tangent, term) : term;
        }
        return dual;
    }

    Dual dual_of_select(const Expr& choice, Block& out) {
        const ExprPtr condition = kept("taken", with_old_value(choice.condition()), out);
        const bool is_lazy = condition->type == boolean;
        Block first, second;
        const Dual yes = dual_of(choice.if_true(), is_lazy ? first : out),
                   no = dual_of(choice.if_false(), is_lazy ? second : out);
        if (first.empty() && second.empty())
            return {select(condition, yes.value, no.value), select(condition, or_zero(yes), or_zero(no))};
        const VariablePtr value = variable("t", choice.type, true),
                          tangent = variable("d_t", choice.type, true);
        for (const auto& [block, arm] : {std::pair{&first, &yes}, std::pair{&second, &no}}) {
            block->push_back(assign(value, arm->value, location_));
            block->push_back(assign(tangent, or_zero(*arm), location_));
        }
        out.push_back(branch(condition, std::move(first), std::move(second), location_));
        return {read(value), read(tangent)};
    }

    ExprPtr with_old_value(const ExprPtr& expr) const {
        if (!old_.value) return expr;
        return transform(expr, [&](const ExprPtr& node) { return node->is_old_value ? old_.value : node; });
    }

    Kernel& kernel_;
    const Activity& activity_;
    Shadows shadows_;
    VariableSet joint_;  ///< The memory whose elements must change together with their tangents.
    Dual old_;           ///< The element that such a change is being written for.
    base::Location location_;
};

}  // namespace forward
}  // namespace

void differentiate_forward(ir::Kernel& kernel, const transpiler::Derivative& wanted) {
    const Activity activity(kernel, wanted);
    activity.require_differentiable();
    kernel.function.body =
        forward::Differentiator(kernel, activity, wanted).differentiated(kernel.function.body);
}

}  // namespace clary::passes
