#include "transpiler/passes/widen/order_stores.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "transpiler/analysis/indices.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/ir/walk.hpp"

namespace clary::passes {
namespace {

namespace ordering {

using namespace ir;

/// The stores to one array.
struct Run {
    analysis::Polynomial base;
    std::map<std::int64_t, std::size_t> positions;  ///< By offset.
    bool can_move = true;
};

/// Statements that hold no others, and reach memory only through the kernel's parameters.
struct Stretch {
    std::map<int, Run> runs;  ///< By parameter.
    std::size_t end = 0;
    bool passes_others = false;
};

bool is_parameter(const ExprPtr& pointer) {
    return pointer->variable && pointer->variable->parameter >= 0 && pointer->variable->fixed;
}

bool is_straight(const Statement& statement) {
    const auto is_indirect = [](const Expr& expr) {
        return expr.op == Op::Load && !is_parameter(expr.pointer());
    };
    if (std::ranges::any_of(statement.args, [&](const ExprPtr& arg) { return any_expr(arg, is_indirect); }))
        return false;
    return statement.kind == StatementKind::Assign ||
           (statement.kind == StatementKind::Store && is_parameter(statement.pointer()) &&
            statement.member.empty() && is_value(statement.guard(), 1) &&
            statement.value()->type == statement.pointer()->type.pointee());
}

void gather(const Statement& statement, std::size_t position, analysis::Indices& indices, Stretch& stretch) {
    const auto visit = [&](const Access& access, const Type& type, bool stores) {
        const int array = access.pointer->variable->parameter;
        stretch.passes_others = stretch.passes_others || stretch.runs.size() > stretch.runs.count(array);
        if (!stores && !stretch.runs.contains(array)) return;
        analysis::Polynomial base = indices.of(access.index);
        const std::int64_t offset = analysis::take_constant(base);
        Run& run = stretch.runs.try_emplace(array, Run{base}).first->second;
        run.can_move = run.can_move && run.base == base && !run.positions.contains(offset) &&
                       type == access.pointer->type.pointee();
        if (stores) run.positions[offset] = position;
    };
    for (const ExprPtr& arg : statement.args) {
        for_each_expr(arg, [&](const ExprPtr& expr) {
            if (expr->op == Op::Load) visit(access_of(*expr), expr->type, false);
        });
    }
    if (statement.kind == StatementKind::Store) visit(access_of(statement), statement.value()->type, true);
    stretch.end = position + 1;
}

/// Says whether any store has moved.
bool rewrite(Block& block, const Stretch& stretch) {
    Block stores;
    for (const auto& [array, run] : stretch.runs) {
        if (!run.can_move || run.positions.size() < 2) continue;
        const auto [lowest, first] = *run.positions.begin();
        const VariablePtr start = variable("first", int64, true);
        const Statement locate = assign(start, block[first].index());
        for (const auto& [offset, position] : run.positions) {
            Statement& moved = stores.emplace_back(block[position]);
            const VariablePtr value = variable("stored", moved.value()->type, true);
            // A pending statement stands for several, so that the positions hold until the end.
            block[position] = {.kind = StatementKind::Pending,
                               .body = {assign(value, moved.value(), moved.location)}};
            moved.index() = add(read(start), index_constant(wrapped(int64, Integer{offset} - lowest)));
            moved.value() = read(value);
        }
        block[first].body.push_back(locate);
    }
    if (stores.empty()) return false;
    stores.insert(stores.begin(), std::move(block[stretch.end - 1]));
    block[stretch.end - 1] = {.kind = StatementKind::Pending, .body = std::move(stores)};
    return true;
}

void flatten(Block block, Block& out) {
    for (Statement& statement : block) {
        statement.kind == StatementKind::Pending ? flatten(std::move(statement.body), out)
                                                 : out.push_back(std::move(statement));
    }
}

}  // namespace ordering

}  // namespace

void order_stores(ir::Block& body, ir::Formula& formula, Precondition& precondition) {
    using namespace ordering;
    analysis::Indices indices(analysis::Indices::Mode::Exact);
    std::unordered_map<const Block*, std::vector<Stretch>> stretches;
    const auto visit = [&](Block& block, std::size_t position) {
        std::vector<Stretch>& found = stretches[&block];
        if (!is_straight(block[position])) return;
        if (found.empty() || found.back().end != position) found.emplace_back();
        gather(block[position], position, indices, found.back());
    };
    indices.walk(body, visit, [&](Block& block) {
        for (const Stretch& stretch : stretches[&block]) {
            if (rewrite(block, stretch) && stretch.passes_others)
                precondition.require_one(formula, formula.number(StepOp::Disjoint));
        }
        stretches.erase(&block);
        Block flat;
        flatten(std::move(block), flat);
        block = std::move(flat);
    });
}

}  // namespace clary::passes
