#include "transpiler/passes/widen/split_vectors.hpp"

#include <algorithm>

#include "transpiler/ir/build.hpp"
#include "transpiler/ir/fold.hpp"
#include "transpiler/ir/spelling.hpp"
#include "transpiler/ir/walk.hpp"

namespace clary::passes {
namespace {

using namespace ir;

class VectorSplitter {
public:
    void run(Block& body) {
        for (const VariablePtr& whole : assigned_in(body)) {
            for (int index = 0; whole->type.is_vector() && index < whole->type.lanes; ++index) {
                variables_[whole].push_back(
                    read(variable(whole->name + "_" + lane_digits[index], whole->type.with_lanes(1))));
            }
        }
        for_each_block(body, [&](Block& block) {
            out_.clear();
            for (Statement& statement : block) split(std::move(statement));
            block = std::move(out_);
        });
    }

private:
    ExprPtr shared(const ExprPtr& expr) { return expr->args.empty() ? expr : let(out_, "part", expr); }
    Exprs shared(Exprs parts) {
        for (ExprPtr& part : parts) part = shared(part);
        return parts;
    }
    ExprPtr whole(const ExprPtr& expr) {
        const Exprs parts = lanes_of(expr);
        return expr->type.is_vector() ? construct(expr->type, parts) : parts[0];
    }

    /// Where an access to a vector finds one lane, and the member that it is there.
    static std::pair<Access, std::string> lane_access(Access access, const Type& type,
                                                      const std::string& member, int lane) {
        const Type element = access.pointer->type.pointee();
        const bool spans = member.empty() && element.is_scalar() && !element.is_complex();
        if (spans) access.index = add(access.index, index_constant(lane));
        return {access, spans ? member : member + swizzle_suffix(lane_digits.substr(lane, 1), type.lanes)};
    }

    static ExprPtr dot(const Exprs& a, const Exprs& b) {
        ExprPtr sum = multiply(a[0], b[0]);
        for (std::size_t index = 1; index < a.size(); ++index) sum = add(sum, multiply(a[index], b[index]));
        return sum;
    }

    std::optional<Exprs> across_lanes(const Expr& call, const std::vector<Exprs>& operands) {
        if (call.text == "dot") return Exprs{dot(operands[0], operands[1])};
        if (call.text == "any" || call.text == "all") {
            ExprPtr result = truth(call.text == "all");
            for (const ExprPtr& part : operands[0])
                result = binary(call.text == "all" ? Op::And : Op::Or, result, part);
            return Exprs{result};
        }
        if (call.text != "cross") return std::nullopt;
        const Exprs a = shared(operands[0]), b = shared(operands[1]);
        Exprs parts(a.size(), constant(a[0]->type, 0));
        for (int index = 0; index < 3; ++index) {
            parts[index] = subtract(multiply(a[(index + 1) % 3], b[(index + 2) % 3]),
                                    multiply(a[(index + 2) % 3], b[(index + 1) % 3]));
        }
        return parts;
    }

    Exprs lanes_of(const ExprPtr& expr) {
        const Type scalar = expr->type.is_vector() ? expr->type.with_lanes(1) : expr->type;
        const int count = expr->type.is_vector() ? expr->type.lanes : 1;
        if (const auto found = variables_.find(expr->variable); found != variables_.end())
            return found->second;
        std::vector<Exprs> operands;
        for (const ExprPtr& arg : expr->args)
            operands.push_back(count > 1 && !arg->type.is_vector() ? shared(lanes_of(arg)) : lanes_of(arg));
        Exprs parts;
        if (expr->op == Op::Swizzle || expr->op == Op::Construct) {
            if (expr->op == Op::Swizzle && count > 1) operands[0] = shared(operands[0]);
            for (const char digit : expr->text) parts.push_back(operands[0][lane_digits.find(digit)]);
            for (std::size_t index = 0; expr->op == Op::Construct && index < operands.size(); ++index)
                parts.insert(parts.end(), operands[index].begin(), operands[index].end());
            return parts;
        }
        if (auto reduced = expr->op == Op::Call ? across_lanes(*expr, operands) : std::nullopt)
            return *reduced;

        // Small integers wrap in a vector, where C would widen a scalar.
        const bool stays_whole = expr->args.empty() || expr->op == Op::Call || expr->op == Op::Support ||
                                 expr->op == Op::Reinterpret ||
                                 (count > 1 && scalar.is_integer() && scalar.bits() < 32 &&
                                  expr->op != Op::Load && expr->op != Op::Cast);
        Exprs args(operands.size());
        if (stays_whole) {
            for (std::size_t arg = 0; arg < args.size(); ++arg)
                args[arg] = expr->args[arg]->type.is_vector()
                                ? construct(expr->args[arg]->type, operands[arg])
                                : operands[arg][0];
            const ExprPtr result = count > 1 ? shared(with_args(expr, args)) : with_args(expr, args);
            for (int index = 0; index < count; ++index)
                parts.push_back(count > 1 ? lane(result, index) : result);
            return parts;
        }
        for (int index = 0; index < count; ++index) {
            for (std::size_t arg = 0; arg < args.size(); ++arg)
                args[arg] = operands[arg][operands[arg].size() == 1 ? 0 : index];
            if (expr->op != Op::Load || count == 1) {
                parts.push_back(with_type(*expr, scalar, args));
                continue;
            }
            const auto [access, member] =
                lane_access(access_of(Expr{.args = args}), expr->type, expr->text, index);
            parts.push_back(load(scalar, access.pointer, access.index, access.guard, member));
        }
        return parts;
    }

    void split(Statement statement) {
        if (statement.kind == StatementKind::Assign && statement.target()->type.is_vector()) {
            // Every lane is computed before any is assigned, since one may read another.
            Exprs values = lanes_of(statement.value());
            for (ExprPtr& value : values) value = let(out_, "next", value);
            const Exprs& targets = variables_.at(statement.target());
            for (std::size_t index = 0; index < values.size(); ++index)
                out_.push_back(assign(targets[index]->variable, values[index], statement.location));
            return;
        }
        if (statement.kind == StatementKind::Store && statement.value()->type.is_vector()) {
            const Exprs place = shared(
                            {whole(statement.pointer()), whole(statement.index()), whole(statement.guard())}),
                        values = shared(lanes_of(statement.value()));
            for (int index = 0; index < std::ssize(values); ++index) {
                auto [access, member] = lane_access(access_of(Expr{.args = place}), statement.value()->type,
                                                    statement.member, index);
                out_.push_back({.kind = StatementKind::Store,
                                .args = {access.pointer, access.index, access.guard, values[index]},
                                .member = std::move(member),
                                .location = statement.location});
            }
            return;
        }
        const std::size_t before = out_.size();
        for (ExprPtr& arg : statement.args) arg = whole(arg);
        if (statement.kind == StatementKind::While && out_.size() > before) {
            // The condition's temporaries have to be computed on every pass.
            Block test(out_.begin() + static_cast<std::ptrdiff_t>(before), out_.end());
            out_.resize(before);
            test.push_back(branch(negation(std::exchange(statement.condition(), truth(true))),
                                  {{.kind = StatementKind::Break}}));
            statement.body.insert(statement.body.begin(), test.begin(), test.end());
        }
        out_.push_back(std::move(statement));
    }

    std::unordered_map<VariablePtr, Exprs> variables_;
    Block out_;
};

}  // namespace

void split_vectors(Block& body) {
    if (any_expr(body, [](const Expr& expr) { return expr.type.is_vector(); })) VectorSplitter().run(body);
}

}  // namespace clary::passes
