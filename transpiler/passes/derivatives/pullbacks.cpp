#include "transpiler/passes/derivatives/pullbacks.hpp"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

#include "transpiler/analysis/effects.hpp"
#include "transpiler/ir/slopes.hpp"

namespace clary::passes {
namespace {
namespace pullbacks {

using namespace ir;

/// How a value depends on the cotangents.
enum class Degree : std::uint8_t { Zero, Constant, Linear, Other };

Degree of_sum(Degree a, Degree b) {
    return a == Degree::Zero || a == b ? b : b == Degree::Zero ? a : Degree::Other;
}

Degree of_product(Degree a, Degree b) {
    if (a == Degree::Zero || b == Degree::Zero) return Degree::Zero;
    return a == Degree::Constant ? b : b == Degree::Constant ? a : Degree::Other;
}

/// The order of the statements does not count, and all the elements of a private array count as one.
class Degrees {
public:
    explicit Degrees(const Block& body) {
        while (follow(body, false)) {
        }
    }

    Degree of(const ExprPtr& expr) const {
        const auto at = [&](std::size_t operand) { return of(expr->args[operand]); };
        if (expr->variable) return of(*expr->variable);
        if (is_constant(expr)) return expr->real == 0 && expr->integer == 0 ? Degree::Zero : Degree::Constant;
        if (expr->op == Op::Cotangent) return Degree::Linear;
        if (expr->op == Op::Custom) return at(0);
        std::vector<Degree> all;
        for (const ExprPtr& arg : expr->args) all.push_back(of(arg));
        const auto varies = [&](std::size_t operand) { return all[operand] >= Degree::Linear; };
        switch (expr->type.is_float() || expr->type.is_pointer() ? expr->op : Op::Call) {
            case Op::Add:
                if (expr->type.is_pointer()) return varies(1) ? Degree::Other : all[0];
                [[fallthrough]];
            case Op::Subtract:
            case Op::Construct:
            case Op::Cast:
            case Op::Negate:
            case Op::Swizzle: return std::accumulate(all.begin(), all.end(), Degree::Zero, of_sum);
            case Op::Multiply: return of_product(all[0], all[1]);
            case Op::Divide: return varies(1) ? Degree::Other : all[0];
            case Op::Select: return varies(0) ? Degree::Other : of_sum(all[1], all[2]);
            case Op::Load: return varies(1) || varies(2) ? Degree::Other : all[0];
            default: break;
        }
        if (expr->text == "dot" || expr->text == "cross") return of_product(all[0], all[1]);
        if (expr->text == "fma" || expr->text == "mad") return of_sum(of_product(all[0], all[1]), all[2]);
        return std::ranges::any_of(all, [](Degree one) { return one >= Degree::Linear; }) ? Degree::Other
                                                                                          : Degree::Constant;
    }

private:
    Degree of(const Variable& variable) const {
        const auto found = degrees_.find(&variable);
        const bool is_given = variable.parameter >= 0 || variable.step >= 0 || !variable.bytes.empty();
        return is_given ? Degree::Constant : found == degrees_.end() ? Degree::Zero : found->second;
    }

    /// `is_chosen` says that a cotangent decides whether the block runs. Says whether anything was learnt.
    bool follow(const Block& block, bool is_chosen) {
        bool has_risen = false;
        const auto raise = [&](const Variable* variable, Degree degree) {
            Degree& known = degrees_[variable];
            const Degree both = of_sum(known, is_chosen ? Degree::Other : degree);
            has_risen |= std::exchange(known, both) != both;
        };
        const auto varies = [&](const ExprPtr& expr) { return of(expr) >= Degree::Linear; };
        for (const Statement& statement : block) {
            const bool decides = std::ranges::any_of(statement.args, varies);
            if (statement.kind == StatementKind::Assign) {
                raise(statement.target().get(), of(statement.value()));
            } else if (statement.writes_memory()) {
                const Degree degree = varies(statement.index()) ? Degree::Other : of(statement.value());
                analysis::for_each_origin(statement.pointer(),
                                          [&](const Variable* array) { raise(array, degree); });
            }
            for (const VariablePtr& target : statement.targets) {
                if (statement.kind != StatementKind::Assign)
                    raise(target.get(), decides ? Degree::Other : Degree::Constant);
            }
            const bool may_leave = any_statement(statement.body, [&](const Statement& inner) {
                return inner.kind == StatementKind::If && jumps(inner) && varies(inner.condition());
            });
            has_risen |= follow(statement.body, is_chosen || decides || (is_loop(statement) && may_leave));
            has_risen |= follow(statement.otherwise, is_chosen || decides);
        }
        return has_risen;
    }

    std::unordered_map<const Variable*, Degree> degrees_;
};

/// Writes what assignments and branches give each variable as one expression. Says whether it could.
bool evaluate(std::span<const Statement> statements, Substitution& values) {
    constexpr int largest_formula = 2000;  // A temporary is written out for each of its uses.
    for (const Statement& statement : statements) {
        if (statement.kind == StatementKind::Check) continue;
        if (statement.kind != StatementKind::Assign && statement.kind != StatementKind::If) return false;
        const ExprPtr operand = substitute(statement.args[0], values);
        if (operand->reads_memory || operand->size > largest_formula) return false;
        if (statement.kind == StatementKind::Assign) {
            values[statement.target().get()] = operand;
            continue;
        }
        Substitution taken = values;
        if (!evaluate(statement.body, taken) || !evaluate(statement.otherwise, values)) return false;
        for (const auto& [variable, value] : taken) {
            ExprPtr& other = values[variable];
            other = !other || other == value ? value : select(operand, value, other);
        }
    }
    return true;
}

/// `before` ends with the pullback's code. Null if that is not one formula.
ExprPtr with_function(const Expr& custom, std::span<const Statement> before) {
    const auto start = std::find_if(before.rbegin(), before.rend(), [](const Statement& statement) {
        return statement.kind == StatementKind::Assign && statement.value()->op == Op::Cotangent;
    });
    if (start == before.rend() || start->value()->text != only_cotangent) return nullptr;
    Expr node = custom;
    Function pullback{.name = "pullback"};
    for (const ExprPtr& arg : node.args) pullback.parameters.push_back(variable("operand", arg->type));
    Substitution values{{start->target().get(), read(pullback.parameters[0])}}, captured;
    if (!evaluate({start.base(), before.end()}, values)) return nullptr;
    Statement results{.kind = StatementKind::Return};
    for (std::size_t slope = 2; slope < custom.args.size(); slope += 2) {
        const ExprPtr formula = substitute(custom.args[slope], values);
        if (formula->reads_memory) return nullptr;
        node.args[slope] = constant(custom.type, 1);
        for_each_expr(formula, [&](const ExprPtr& part) {
            if (!part->variable || part->variable == pullback.parameters[0] ||
                captured.contains(part->variable.get()))
                return;
            node.args.insert(node.args.end(), {truth(false), part});
            pullback.parameters.insert(pullback.parameters.end(),
                                       {variable("unused", boolean), variable("captured", part->type)});
            captured[part->variable.get()] = read(pullback.parameters.back());
        });
        results.args.push_back(substitute(formula, captured));
        pullback.results.push_back(custom.type);
    }
    pullback.body.push_back(std::move(results));
    node.function = std::make_shared<const Function>(std::move(pullback));
    return make(std::move(node));
}

ExprPtr with_seals(const ExprPtr& custom) {
    Exprs args = custom->args;
    for (std::size_t operand = 1; operand < args.size(); operand += 2)
        args[operand] =
            sealed(args[operand], "a pullback that is not linear in its cotangent",
                   "Only a helper that returns one real number may have one, with no loops or arrays in it.");
    return with_args(custom, std::move(args));
}

}  // namespace pullbacks
}  // namespace

void find_nonlinear_pullbacks(ir::Block& body) {
    using namespace pullbacks;
    const auto is_users = [](const Expr& node) {
        return node.op == Op::Custom && !node.text.empty() && !is_singular(node);
    };
    if (!any_expr(body, is_users)) return;
    const Degrees degrees(body);
    for_each_block(body, [&](Block& block) {
        for (std::size_t position = 0; position < block.size(); ++position) {
            if (block[position].kind != StatementKind::Assign || !is_users(*block[position].value()))
                continue;
            ExprPtr& custom = block[position].value();
            bool is_linear = true;
            // The last pair is the seal on the helper's own result.
            for (std::size_t slope = 2; slope + 2 < custom->args.size(); slope += 2)
                is_linear =
                    is_linear && of_sum(degrees.of(custom->args[slope]), Degree::Linear) == Degree::Linear;
            if (is_linear) continue;
            const ExprPtr formula = with_function(*custom, std::span(block).first(position));
            custom = formula ? formula : with_seals(custom);
        }
    });
}

}  // namespace clary::passes
