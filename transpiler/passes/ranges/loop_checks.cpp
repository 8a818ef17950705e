#include "transpiler/passes/ranges/loop_checks.hpp"

#include <algorithm>

#include "transpiler/analysis/trips.hpp"
#include "transpiler/ir/build.hpp"

namespace clary::passes {

using namespace ir;

std::optional<IndexCheck> find_index_check(const Block& block, std::size_t position,
                                           const analysis::Expansions& definitions) {
    const auto find_assignment = [&](const ExprPtr& read, Op op) -> std::optional<std::size_t> {
        if (!read->variable || !definitions.is_assigned_once(read->variable)) return std::nullopt;
        for (std::size_t at = position; at-- > 0 && block[at].kind == StatementKind::Assign;) {
            if (block[at].target() == read->variable && block[at].value()->op == op) return at;
        }
        return std::nullopt;
    };
    if (block[position].kind != StatementKind::Check) return std::nullopt;
    const std::optional<std::size_t> test = find_assignment(block[position].condition(), Op::InRange);
    if (!test) return std::nullopt;
    const Expr& in_range = *block[*test].value();
    const std::optional<std::size_t> wrap = find_assignment(in_range.left(), Op::Wrap);
    if (wrap && same(block[*wrap].value()->right(), in_range.right()))
        return IndexCheck{wrap, *test, block[*wrap].value()->left(), in_range.right()};
    return IndexCheck{std::nullopt, *test, in_range.left(), in_range.right()};
}

ExprPtr hoist_checks(Statement& loop, const analysis::Expansions& definitions, Block& removed, Checks which) {
    // Within these, an index cannot wrap round 2^64 between its first value and its last.
    constexpr Integer steepest = 1 << 16, longest = Integer{1} << 46;
    Block& body = loop.body;
    if (loop.kind != StatementKind::For || !analysis::is_long_loop(loop) || loop.target()->type != int64 ||
        !is_constant(loop.step()) || loop.direction == 0 || std::ranges::any_of(body, jumps))
        return truth(true);
    const bool rises = loop.direction > 0;
    const ExprPtr &low = rises ? loop.start() : loop.stop(), &high = rises ? loop.stop() : loop.start();
    const ExprPtr span = subtract(subtract(high, low), index_constant(1)),
                  stride = rises ? loop.step() : unary(Op::Negate, loop.step()),
                  last = add(loop.start(), multiply(binary(Op::FloorDivide, span, stride), loop.step()));
    const VariableSet changing = analysis::as_set(assigned_in(body));
    ExprPtr all_inside = truth(true);
    Exprs tests;
    Substitution passing;
    const auto hoist = [&](Block& block, std::size_t position) {
        const std::optional<IndexCheck> check = find_index_check(block, position, definitions);
        if (!check) return;
        const auto line =
            analysis::line_in(definitions.expand(check->index, &changing), read(loop.target()), changing);
        const auto extent =
            analysis::line_in(definitions.expand(check->extent, &changing), read(loop.target()), changing);
        if (!line || !line->is_gentle(steepest) || !extent || !extent->is_gentle(0)) return;
        // A divisor may be positive only under the condition.
        const auto divides = [](const Expr& part) {
            return part.op == Op::Divide || part.op == Op::Remainder;
        };
        if (&block != &body && (any_expr(line->base, divides) || any_expr(extent->base, divides))) return;
        for (const ExprPtr& counter : {loop.start(), last}) {
            const ExprPtr test =
                binary(Op::InRange, add(line->base, multiply(line->slope, counter)), extent->base);
            if (std::ranges::none_of(tests, [&](const ExprPtr& known) { return same(known, test); }))
                all_inside = both(all_inside, tests.emplace_back(test));
        }
        if (check->wrap) block[*check->wrap].value() = check->index;
        passing[block[check->test].target().get()] = truth(true);
        removed.push_back(block[position]);
    };
    for_each_block(body, [&](Block& block) {
        if (which == Checks::OfEveryTrip && &block != &body) return;
        for (std::size_t position = 0; position < block.size(); ++position) hoist(block, position);
    });
    if (passing.empty()) return truth(true);
    transform(body, [&](const ExprPtr& expr) { return expr->variable ? substitute(expr, passing) : expr; });
    for_each_block(body, [](Block& block) {
        std::erase_if(block, [](const Statement& statement) {
            return statement.kind == StatementKind::Check && is_value(statement.condition(), 1);
        });
    });
    return either(binary(Op::GreaterEqual, low, high),
                  both(binary(Op::InRange, span, index_constant(longest)), all_inside));
}

void version_loops(Block& body, Block& removed) {
    const analysis::Expansions definitions(body);
    for_each_block(body, [&](Block& block) {
        for (Statement& loop : block) {
            if (loop.kind != StatementKind::For || !contains(loop.body, StatementKind::Check) ||
                any_statement(loop.body, analysis::is_long_loop))
                continue;
            Statement unchecked = loop;
            const ExprPtr is_safe = hoist_checks(unchecked, definitions, removed);
            if (is_value(is_safe, 1)) continue;
            loop.rarely_repeats = true;
            loop = branch(is_safe, block_of(std::move(unchecked)), block_of(loop), loop.location);
        }
    });
}

void branch_on_bad_indices(Block& body) {
    const analysis::Expansions definitions(body);
    for_each_block(body, [&](Block& block) {
        for (std::size_t position = 0; position < block.size(); ++position) {
            const std::optional<IndexCheck> check = find_index_check(block, position, definitions);
            if (!check || !check->wrap || *check->wrap + 1 != check->test) continue;
            const auto wrap = block.begin() + static_cast<std::ptrdiff_t>(*check->wrap),
                       end = block.begin() + static_cast<std::ptrdiff_t>(position + 1);
            // What stands between the test and its check runs on either path.
            Block slowly(wrap, end), quickly(wrap + 2, end - 1);
            wrap->value() = check->index;
            wrap[2] = branch(negation(read(wrap[1].target())), std::move(slowly), std::move(quickly));
            block.erase(wrap + 3, end);
            position = check->test + 1;
        }
    });
}

}  // namespace clary::passes
