#include "transpiler/passes/widen/replicate.hpp"

#include <algorithm>

#include "transpiler/analysis/variation.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/ir/tiles.hpp"
#include "transpiler/passes/simplify/collectives.hpp"

namespace clary::passes {
namespace {

using namespace ir;

class Replicator {
public:
    Replicator(const Block& body, int axis, int count)
        : axis_(axis), variation_(body, axis), points_(count) {}

    Block jam(const Block& block) {
        Block out;
        for (const Statement& statement : block) {
            const bool has_blocks = statement.kind == StatementKind::If || is_loop(statement);
            if (has_blocks && !variation_.diverges(statement)) {
                Statement shared = with_all_votes(statement);
                shared.body = jam(statement.body);
                shared.otherwise = jam(statement.otherwise);
                out.push_back(std::move(shared));
            } else if (!has_blocks && !differs(statement)) {
                out.push_back(for_point(with_all_votes(statement), 0));
            } else {
                repeat(statement, out);
            }
        }
        return out;
    }

private:
    bool differs(const Statement& statement) const {
        if (statement.kind == StatementKind::Assign) return variation_.varies(*statement.target());
        if (statement.kind == StatementKind::Check) return variation_.varies(statement.condition());
        return statement.kind == StatementKind::Atomic || statement.kind == StatementKind::Collective ||
               std::any_of(statement.args.begin(), statement.args.end(),
                           [&](const ExprPtr& arg) { return variation_.varies(arg); });
    }

    Statement for_point(const Statement& statement, int point) {
        Block copy = renamed_copy({statement}, points_[point],
                                  [&](const Variable& found) { return variation_.varies(found); });
        transform(copy, [&](const ExprPtr& expr) {
            return expr->op == Op::GridId && expr->integer == axis_
                       ? binary(Op::Add, expr, index_constant(point), true)
                       : expr;
        });
        return std::move(copy.front());
    }

    /// A statement that is repeated needs only its own point's vote.
    Statement with_all_votes(Statement statement) {
        const auto of_all_points = [&](const ExprPtr& expr) {
            if (!is_vote(*expr)) return expr;
            ExprPtr all = truth(true);
            for (const Substitution& point : points_) all = both(all, substitute(expr->operand(), point));
            return vote(all);
        };
        for (ExprPtr& arg : statement.args) arg = transform(arg, of_all_points);
        return statement;
    }

    /// The points' stores and branches come after their loads, so that none stands between neighbours.
    void repeat(const Statement& statement, Block& out) {
        if (statement.kind == StatementKind::Collective) {
            Statement& whole = out.emplace_back(for_point(statement, 0));
            for (int point = 1; point < std::ssize(points_); ++point)
                whole.value() =
                    combine_values(whole.combine, whole.value(), for_point(statement, point).value());
            return;
        }
        Block copies;
        for (int point = 0; point < std::ssize(points_); ++point) {
            Statement& copy = copies.emplace_back(for_point(statement, point));
            if (copy.kind == StatementKind::Store && !copy.value()->args.empty())
                copy.value() = let(out, "stored", copy.value(), copy.location);
            if (copy.kind == StatementKind::If && copy.condition()->reads_memory)
                copy.condition() = let(out, "holds", copy.condition(), copy.location);
        }
        append(out, std::move(copies));
    }

    int axis_;
    analysis::Variation variation_;
    std::vector<Substitution> points_;
};

}  // namespace

void replicate(Block& body, int axis, int count) {
    if (count > 1) body = Replicator(body, axis, count).jam(body);
}

}  // namespace clary::passes
