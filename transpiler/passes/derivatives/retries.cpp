#include "transpiler/passes/derivatives/retries.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "transpiler/ir/slopes.hpp"
#include "transpiler/ir/walk.hpp"

namespace clary::passes {
namespace {
namespace retries {

using namespace ir;

/// A guard costs about three operations, and the test one for each result and a branch. With fewer guards
/// than this beyond the results, the gain is not worth the second copy of the code.
constexpr int least_saved_guards = 4;

using Counts = std::unordered_map<const Variable*, int>;

bool is_guarded(const Expr& node) {
    return node.op == Op::Times || node.op == Op::Over;
}

void count_reads(const ExprPtr& expr, Counts& reads) {
    for_each_expr(expr, [&](const ExprPtr& node) {
        if (node->variable) ++reads[node->variable.get()];
    });
}

/// Quotients share the reciprocal of their divisor. If that overflows, the result is not finite either.
ExprPtr plain(const ExprPtr& expr) {
    const auto quotient = [](const Expr& node) {
        return multiply(node.left(), binary(Op::Divide, constant(node.type, 1), node.right()));
    };
    return transform(expr, [&](const ExprPtr& node) {
        if (node->op != Op::Times) return node->op == Op::Over ? quotient(*node) : node;
        return multiply(node->left(),
                        node->right()->op == Op::Divide ? quotient(*node->right()) : node->right());
    });
}

class Retrier {
public:
    explicit Retrier(const Block& body) {
        for_each_statement(body, [&](const Statement& statement) {
            for (const VariablePtr& target : statement.targets) ++assignments_[target.get()];
            for (const ExprPtr& arg : statement.args) count_reads(arg, reads_);
        });
    }

    void rewrite(Block& block) const {
        const auto is_definition = [&](const Statement& statement) {
            return statement.kind == StatementKind::Assign && assignments_.at(statement.target().get()) == 1;
        };
        Block out;
        for (auto first = block.begin(); first != block.end();) {
            const auto last = std::find_if_not(first, block.end(), is_definition);
            add_run({first, last}, out);
            if (last == block.end()) break;
            out.push_back(std::move(*last));
            first = last + 1;
        }
        block = std::move(out);
    }

private:
    void add_run(std::span<const Statement> run, Block& out) const {
        Block again;
        VariableSet derived;
        Counts inner_reads;
        int guards = 0;
        for (const Statement& statement : run) {
            const auto follows = [&](const Expr& node) {
                return is_guarded(node) || derived.contains(node.variable.get());
            };
            if (!any_expr(statement.value(), follows)) continue;
            derived.insert(statement.target().get());
            count_reads(statement.value(), inner_reads);
            for_each_expr(statement.value(),
                          [&](const ExprPtr& node) { guards += is_guarded(*node) ? 1 : 0; });
            again.push_back(statement);
        }
        std::vector<VariablePtr> results = assigned_in(again);
        std::erase_if(results, [&](const VariablePtr& result) {
            return !reads_.contains(result.get()) || reads_.at(result.get()) == inner_reads[result.get()];
        });
        // A pullback that is not linear may compare a nan, and so lose it.
        const bool hides_nans = any_expr(again, [&](const Expr& node) {
            const bool passes_on = node.type.is_float() && node.op != Op::Minimum && node.op != Op::Maximum &&
                                   node.op != Op::Map && node.op != Op::Support && node.op != Op::Call;
            return !passes_on && std::ranges::any_of(node.args, [&](const ExprPtr& arg) {
                return any_expr(arg, [&](const Expr& part) {
                    return is_guarded(part) || derived.contains(part.variable.get());
                });
            });
        });
        const std::size_t start = out.size();
        out.insert(out.end(), run.begin(), run.end());
        if (hides_nans || results.empty() || guards - std::ssize(results) < least_saved_guards) return;
        for (Statement& statement : std::span(out).subspan(start))
            statement.value() = plain(statement.value());
        Term sum;
        for (const VariablePtr& result : results) {
            const Term part = Term{read(result)}.total();
            sum = !sum.expr ? part : sum + part.spread(sum);
        }
        const base::Location& location = again.back().location;
        out.push_back(
            branch(negation(sum.call("fabs").is(Op::Less, HUGE_VAL)), std::move(again), {}, location));
    }

    Counts assignments_;
    Counts reads_;
};

}  // namespace retries
}  // namespace

void try_plain_products(ir::Block& body) {
    const retries::Retrier retrier(body);
    ir::for_each_block(body, [&](ir::Block& block) { retrier.rewrite(block); });
}

}  // namespace clary::passes
