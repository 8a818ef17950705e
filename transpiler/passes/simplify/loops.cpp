#include "transpiler/passes/simplify/loops.hpp"

#include <algorithm>

#include "transpiler/analysis/affine.hpp"
#include "transpiler/analysis/indices.hpp"
#include "transpiler/analysis/trips.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/ir/walk.hpp"

namespace clary::passes {
namespace {

using namespace ir;

bool jumps_by(const Block& block, StatementKind kind) {
    return std::any_of(block.begin(), block.end(), [&](const Statement& statement) {
        return statement.kind == kind ||
               (statement.kind == StatementKind::If &&
                (jumps_by(statement.body, kind) || jumps_by(statement.otherwise, kind)));
    });
}

/// Removes the jumps of one kind, which lead where the end of the block does. Says whether all are gone.
bool drop_jumps(Block& block, StatementKind kind, int depth = 0) {
    constexpr int deepest = 8;
    const auto first = std::find_if(block.begin(), block.end(), [&](const Statement& statement) {
        return statement.kind == kind ||
               (statement.kind == StatementKind::If &&
                (jumps_by(statement.body, kind) || jumps_by(statement.otherwise, kind)));
    });
    if (first == block.end()) return true;
    if (first->kind == kind) {
        block.erase(first, block.end());
        return true;
    }
    if (first + 1 != block.end()) {
        if (depth >= deepest || (!never_ends(first->body) && !never_ends(first->otherwise))) return false;
        Block& open = never_ends(first->body) ? first->otherwise : first->body;
        open.insert(open.end(), std::make_move_iterator(first + 1), std::make_move_iterator(block.end()));
        block.erase(first + 1, block.end());
    }
    const bool in_body = drop_jumps(first->body, kind, depth + 1);
    return drop_jumps(first->otherwise, kind, depth + 1) && in_body;
}

/// Rebuilds each block, with `replace` giving the statements that take a statement's place, if any.
void replace_statements(Block& body, const std::function<std::optional<Block>(Statement&)>& replace) {
    for_each_block(body, [&](Block& block) {
        if (std::none_of(block.begin(), block.end(), is_loop)) return;
        Block rebuilt;
        for (Statement& statement : block) {
            std::optional<Block> replacement = is_loop(statement) ? replace(statement) : std::nullopt;
            replacement ? append(rebuilt, std::move(*replacement)) : rebuilt.push_back(std::move(statement));
        }
        block = std::move(rebuilt);
    });
}

Block body_at(const Statement& loop, const ExprPtr& value) {
    Substitution counter{{loop.target().get(), value}};
    return renamed_copy(loop.body, counter, [](const Variable&) { return false; });
}

}  // namespace

void structure_jumps(Block& body) {
    replace_statements(body, [](Statement& loop) -> std::optional<Block> {
        if (!drop_jumps(loop.body, StatementKind::Continue) || loop.kind != StatementKind::While ||
            !never_ends(loop.body))
            return std::nullopt;
        Block once = loop.body;
        if (!drop_jumps(once, StatementKind::Break)) return std::nullopt;
        return is_value(loop.condition(), 1)
                   ? once
                   : block_of(branch(loop.condition(), std::move(once), {}, loop.location));
    });
}

void normalise_windows(Block& body) {
    // The difference of the bounds is the trip count only if neither has wrapped around.
    analysis::Indices indices(analysis::Indices::Mode::NoOverflow);
    indices.walk(body, [&](Block& block, std::size_t position) {
        Statement& loop = block[position];
        if (loop.kind != StatementKind::For || !is_value(loop.step(), 1)) return;
        const analysis::Polynomial start = indices.of(loop.start());
        const ExprPtr trips = indices.launch_expression(analysis::difference(indices.of(loop.stop()), start));
        if (indices.axes_of(start) == 0 || !trips) return;
        if (analysis::mentions(loop.start(), analysis::as_set(assigned_in(loop.body)))) return;
        const VariablePtr offset = variable("offset", int64);
        loop.body.insert(
            loop.body.begin(),
            assign(loop.target(), binary(Op::Add, loop.start(), read(offset), true), loop.location));
        loop.targets = {offset};
        loop.args = {index_constant(0), trips, loop.step()};
    });
}

void unroll_short_loops(Block& body, int levels) {
    // In IR nodes: a loop that would grow past this is left to the driver.
    constexpr std::size_t largest_result = 3000;
    using analysis::is_short_loop;
    const std::function<int(Block&)> mark_outer_loops = [&](Block& block) {
        int deepest = 0;
        for (Statement& statement : block) {
            const int inner =
                std::max(mark_outer_loops(statement.body), mark_outer_loops(statement.otherwise));
            if (is_short_loop(statement) && inner >= levels) statement.rarely_repeats = true;
            deepest = std::max(deepest, inner + (is_short_loop(statement) ? 1 : 0));
        }
        return deepest;
    };
    mark_outer_loops(body);
    replace_statements(body, [&](Statement& loop) -> std::optional<Block> {
        const Integer trips = analysis::constant_trips(loop).value_or(0);
        if (!is_short_loop(loop) || loop.rarely_repeats ||
            static_cast<std::size_t>(trips) * size_of(loop.body) > largest_result ||
            std::any_of(loop.body.begin(), loop.body.end(), jumps)) {
            return std::nullopt;
        }
        Block unrolled;
        for (Integer trip = 0; trip < trips; ++trip) {
            append(unrolled,
                   body_at(loop, index_constant(loop.start()->integer + trip * loop.step()->integer)));
        }
        return unrolled;
    });
}

bool can_unroll_for_wide_loads(const Statement& loop) {
    // In IR nodes: the loads are a small part of a longer body.
    constexpr std::size_t largest_body = 300;
    return loop.kind == StatementKind::For && loop.target()->type == int64 && is_value(loop.start(), 0) &&
           is_value(loop.step(), 1) && size_of(loop.body) <= largest_body &&
           std::all_of(loop.body.begin(), loop.body.end(), [](const Statement& statement) {
               return statement.kind == StatementKind::Assign || statement.kind == StatementKind::Check;
           });
}

void unroll_for_wide_loads(Block& body, int factor) {
    replace_statements(body, [&](Statement& loop) -> std::optional<Block> {
        if (!can_unroll_for_wide_loads(loop)) return std::nullopt;
        Block out;
        const ExprPtr size = index_constant(factor), stop = loop.stop() = let(out, "stop", loop.stop());
        const ExprPtr groups =
            let(out, "groups", binary(Op::Divide, binary(Op::Maximum, stop, loop.start()), size));
        const VariablePtr group = variable("group", int64);
        Block grouped;
        for (int trip = 0; trip < factor; ++trip) {
            append(grouped, body_at(loop, binary(Op::Add, binary(Op::Multiply, read(group), size, true),
                                                 index_constant(trip), true)));
        }
        out.push_back(count(group, loop.start(), groups, loop.step(), std::move(grouped)));
        loop.start() = binary(Op::Multiply, groups, size, true);
        loop.rarely_repeats = true;
        out.push_back(std::move(loop));
        return out;
    });
}

}  // namespace clary::passes
