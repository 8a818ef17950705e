#include "transpiler/passes/schedule/work_mapping.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "transpiler/ir/build.hpp"
#include "transpiler/ir/tiles.hpp"
#include "transpiler/ir/walk.hpp"
#include "transpiler/passes/schedule/limits.hpp"

namespace clary::passes {
namespace {

using namespace ir;

ExprPtr plus(const ExprPtr& a, const ExprPtr& b) {
    return binary(Op::Add, a, b, true);
}
ExprPtr minus(const ExprPtr& a, const ExprPtr& b) {
    return binary(Op::Subtract, a, b, true);
}
ExprPtr multiplied(const ExprPtr& a, const ExprPtr& b) {
    return binary(Op::Multiply, a, b, true);
}
ExprPtr below(const ExprPtr& a, const ExprPtr& b) {
    return binary(Op::Less, a, b);
}
ExprPtr lesser(const ExprPtr& a, const ExprPtr& b) {
    return binary(Op::Minimum, a, b);
}
ExprPtr greater(const ExprPtr& a, const ExprPtr& b) {
    return binary(Op::Maximum, a, b);
}

/// Dimensions count from the unit-stride axis, as the launch's do.
class WorkMapper {
public:
    WorkMapper(Variant& variant, const WorkMapping& mapping)
        : formula(variant.formula), variant_(variant), mapping_(mapping) {
        for (int dimension = 0; dimension < 3; ++dimension) {
            const int axis = variant.axes[dimension];
            size_steps[dimension] =
                dimension < variant.rank ? formula.number(StepOp::GridSize, axis) : formula.constant(1);
            sizes[dimension] = value(fmt::format("size{}", axis), size_steps[dimension]);
            items[dimension] =
                dimension < variant.rank ? query(Query::GlobalId, dimension) : index_constant(0);
        }
    }

    ExprPtr value(const std::string& name, StepIndex step) const { return launch_value(formula, name, step); }
    StepIndex low(int dimension) const {
        return formula.minimum(mapping_.box.low[variant_.axes[dimension]], size_steps[dimension]);
    }
    StepIndex end(int dimension) const {
        return formula.maximum(
            formula.minimum(formula.add(mapping_.box.high[variant_.axes[dimension]], formula.constant(1)),
                            size_steps[dimension]),
            low(dimension));
    }

    /// Whether `count` points from `first` lie in the box.
    ExprPtr in_box(int dimension, const ExprPtr& first, int count) const {
        if (dimension >= variant_.rank) return truth(true);
        const ExprPtr start = value(fmt::format("low{}", variant_.axes[dimension]), low(dimension));
        const ExprPtr stop = value(fmt::format("end{}", variant_.axes[dimension]), end(dimension));
        return both(is_value(start, 0) ? truth(true) : binary(Op::GreaterEqual, first, start),
                    below(plus(first, index_constant(count - 1)), stop));
    }

    Block at(Block body, const std::array<ExprPtr, 3>& point) const {
        drop_votes(body);
        transform(body, [&](const ExprPtr& expr) {
            if (expr->op != Op::GridId && expr->op != Op::GridSize) return expr;
            const auto dimension =
                std::find(variant_.axes.begin(), variant_.axes.end(), expr->integer) - variant_.axes.begin();
            return expr->op == Op::GridId ? point[dimension] : sizes[dimension];
        });
        return body;
    }

    std::string id_name(int dimension) const { return fmt::format("id{}", variant_.axes[dimension]); }

    Formula& formula;
    std::array<StepIndex, 3> size_steps{};
    std::array<ExprPtr, 3> sizes;
    std::array<ExprPtr, 3> items;

private:
    const Variant& variant_;
    const WorkMapping& mapping_;
};

/// Says whether the tile can be abandoned.
bool on_abandoning(Block& wide, const Block& instead) {
    bool found = false;
    for_each_block(wide, [&](Block& block) {
        if (block.empty() || !abandons_tile(block.back())) return;
        block.pop_back();
        append(block, instead);
        found = true;
    });
    return found;
}

/// One dimension of a work-item's tile.
struct Span {
    ExprPtr first;
    ExprPtr is_wide;
};

/// The first work-items take whole tiles of the box. The rest take one point each, on either side of those
/// tiles, so that no work-item has much more to do than its neighbours.
Span tile_span(WorkMapper& mapper, Variant& variant, Block& block, int dimension, int factor, int phase) {
    Formula& formula = mapper.formula;
    const ExprPtr item =
        let(block, factor == 1 ? mapper.id_name(dimension) : "item", mapper.items[dimension]);
    variant.items[dimension] = mapper.size_steps[dimension];
    if (factor == 1) return {item, mapper.in_box(dimension, item, 1)};
    const StepIndex width = formula.constant(factor), shift = formula.constant(phase);
    const StepIndex start = formula.add(
        formula.multiply(formula.divide_up(formula.subtract(mapper.low(dimension), shift), width), width),
        shift);
    const StepIndex tiles = formula.maximum(
        formula.divide(formula.subtract(mapper.end(dimension), start), width), formula.constant(0));
    variant.items[dimension] =
        formula.subtract(mapper.size_steps[dimension], formula.multiply(tiles, formula.constant(factor - 1)));

    const ExprPtr first_wide = mapper.value("first_wide", start), tile_count = mapper.value("tiles", tiles);
    const ExprPtr is_wide = let(block, "is_wide", below(item, tile_count)), spare = minus(item, tile_count);
    const ExprPtr single =
        select(below(spare, first_wide), spare, plus(spare, multiplied(tile_count, index_constant(factor))));
    return {let(block, mapper.id_name(dimension),
                select(is_wide, plus(first_wide, multiplied(item, index_constant(factor))), single)),
            is_wide};
}

/// A dimension with few work-items, such as a pixel's three colours, passes its share of the group on.
void fit_group(Variant& variant, const std::array<int, 3>& wanted) {
    Formula& formula = variant.formula;
    StepIndex spare = formula.constant(1);
    for (int dimension = 0; dimension < 3; ++dimension) {
        const StepIndex room = formula.multiply(spare, formula.constant(wanted[dimension]));
        variant.group[dimension] =
            formula.maximum(formula.minimum(room, variant.items[dimension]), formula.constant(1));
        spare = formula.divide(room, variant.group[dimension]);
    }
}

/// A work-item's part of the rows of one tile.
struct Run {
    ExprPtr begin;
    ExprPtr end;
    ExprPtr row;
    ExprPtr bottom;  ///< Of the work-item's band.
    ExprPtr plane;
};

Statement edge_points(const WorkMapper& mapper, const Tile& tile, Block edge, const Run& run) {
    const ExprPtr one = index_constant(1);
    const VariablePtr row = variable(mapper.id_name(1), int64), column = variable(mapper.id_name(0), int64);
    Statement along =
        count(column, run.begin, run.end, one,
              mapper.at(std::move(edge), {read(column), tile.rows == 1 ? run.row : read(row), run.plane}));
    along.rarely_repeats = true;
    if (tile.rows == 1) return along;
    return count(row, run.row, lesser(plus(run.row, index_constant(tile.rows)), run.bottom), one,
                 block_of(std::move(along)));
}

/// Takes turns between stretches of edge points and of tiles, so that there is one copy of the code for each.
Block tiled_line(WorkMapper& mapper, const Tile& tile, WorkMapping& mapping, const Run& run) {
    using Overlap = WorkMapping::Overlap;
    Block line;
    const ExprPtr zero = index_constant(0), lanes = index_constant(tile.lanes),
                  inside = both(mapper.in_box(1, run.row, tile.rows), mapper.in_box(2, run.plane, 1));
    const ExprPtr first =
        let(line, "first_wide",
            select(inside, lesser(greater(mapper.value("low", mapper.low(0)), run.begin), run.end), run.end));
    const ExprPtr room = greater(minus(lesser(mapper.value("stop", mapper.end(0)), run.end), first), zero);
    const ExprPtr overlaps = mapping.overlap == Overlap::IfDisjoint
                                 ? mapper.value("disjoint", mapper.formula.number(StepOp::Disjoint))
                                 : index_constant(mapping.overlap == Overlap::Always ? 1 : 0);
    const ExprPtr stop = let(line, "stop_wide",
                             plus(first, select(below(multiplied(room, overlaps), lanes),
                                                multiplied(binary(Op::Divide, room, lanes), lanes), room)));

    const VariablePtr next = variable("next", int64), until = variable("until", int64),
                      column = variable("column", int64);
    Block points;
    const ExprPtr start =
        let(points, mapper.id_name(0),
            mapping.overlap == Overlap::Never ? read(column) : lesser(read(column), minus(stop, lanes)));
    transform(mapping.wide, [&](const ExprPtr& expr) {
        if (expr->op != Op::Symbol) return expr;
        return same(expr, first_new_id())  ? read(column)
               : same(expr, is_new_tile()) ? binary(Op::Equal, start, read(column))
                                           : expr;
    });
    append(points, mapper.at(std::move(mapping.wide), {start, run.row, run.plane}));
    on_abandoning(
        points,
        {assign(next, read(column)), assign(until, plus(start, lanes)), {.kind = StatementKind::Break}});

    Block turn =
        block_of(edge_points(mapper, tile, std::move(mapping.edge),
                             {read(next), read(until), run.row, run.bottom, run.plane}),
                 branch(binary(Op::GreaterEqual, read(until), run.end), {{.kind = StatementKind::Break}}));
    const ExprPtr resumed = let(turn, "resumed", read(until));
    append(turn, {assign(next, stop), assign(until, run.end)});
    turn.push_back(count(column, resumed, stop, lanes, std::move(points)));
    append(line, {assign(next, run.begin), assign(until, first)});
    line.push_back({.kind = StatementKind::While, .args = {truth(true)}, .body = std::move(turn)});
    return line;
}

/// The rows and the planes of a work-item, so that about `wanted` of them share a grid of these lengths.
std::pair<StepIndex, StepIndex> band_and_slab(Formula& formula, const Variant& variant,
                                              const WorkMapping& mapping,
                                              const std::array<StepIndex, 3>& lengths, StepIndex run,
                                              StepIndex wanted) {
    using namespace limits::cpu;
    const StepIndex one = formula.constant(1), rows = formula.constant(variant.tile.rows);
    const auto whole_tiles = [&](StepIndex band) {
        return formula.multiply(formula.divide_up(formula.maximum(band, one), rows), rows);
    };
    const auto share_of = [&](StepIndex a, StepIndex b) {
        return formula.divide(formula.multiply(a, b), wanted);
    };
    if (variant.rank == 1) return {one, one};
    if (mapping.marches) {
        const StepIndex widest = formula.maximum(formula.divide_up(formula.constant(marching_points), run),
                                                 formula.constant(fewest_marching_rows));
        // They are of one size, since a driver may give each core an equal count of them.
        const StepIndex slabs = formula.divide_up(lengths[2], widest);
        return {whole_tiles(share_of(lengths[1], formula.multiply(slabs, formula.constant(marching_share)))),
                formula.divide_up(lengths[2], slabs)};
    }
    const StepIndex long_band = mapping.blocked ? formula.constant(block_side)
                                                : formula.divide_up(formula.constant(band_points), run);
    const StepIndex band = whole_tiles(formula.minimum(share_of(lengths[1], lengths[2]), long_band));
    return {band, variant.rank == 2
                      ? one
                      : formula.maximum(formula.divide(band, formula.maximum(lengths[1], one)), one)};
}

}  // namespace

void map_to_tiles(Variant& variant, WorkMapping mapping) {
    WorkMapper mapper(variant, mapping);
    const std::array factors{variant.tile.lanes, variant.tile.rows, 1};
    Block block;
    std::array<Span, 3> spans;
    std::array<ExprPtr, 3> point;
    ExprPtr all_wide = truth(true), in_grid = truth(true);
    for (int dimension = 0; dimension < 3; ++dimension) {
        spans[dimension] = tile_span(mapper, variant, block, dimension, factors[dimension],
                                     dimension == 0 ? mapping.phase : 0);
        point[dimension] = spans[dimension].first;
        all_wide = both(all_wide, spans[dimension].is_wide);
        in_grid = both(in_grid, below(point[dimension], mapper.sizes[dimension]));
    }
    Block wide = mapper.at(std::move(mapping.wide), point);
    std::array<VariablePtr, 2> counters;
    for (int dimension = 0; dimension < 2; ++dimension) {
        if (factors[dimension] > 1)
            point[dimension] = read(counters[dimension] = variable(mapper.id_name(dimension), int64));
    }
    Block edge = mapper.at(std::move(mapping.edge), point);
    for (int dimension = 0; dimension < 2; ++dimension) {
        if (factors[dimension] == 1) continue;
        const Span& span = spans[dimension];
        const ExprPtr stop =
            plus(span.first, select(span.is_wide, index_constant(factors[dimension]), index_constant(1)));
        edge = block_of(count(counters[dimension], span.first, stop, index_constant(1), std::move(edge)));
        edge.back().rarely_repeats = true;
    }
    const VariablePtr is_done = variable("is_done", boolean);
    Statement guarded = branch(in_grid, std::move(edge));
    if (wide.empty()) {
        block.push_back(std::move(guarded));
    } else if (on_abandoning(wide, {assign(is_done, truth(false))})) {
        block.push_back(assign(is_done, all_wide));
        block.push_back(branch(read(is_done), std::move(wide)));
        block.push_back(branch(negation(read(is_done)), block_of(std::move(guarded))));
    } else {
        block.push_back(branch(all_wide, std::move(wide), block_of(std::move(guarded))));
    }
    fit_group(variant, mapping.group);
    Formula& formula = variant.formula;
    if (mapping.spreads && variant.rank == 1) {
        const StepIndex warp = formula.constant(limits::gpu::warp),
                        share = formula.divide_up(variant.items[0], formula.number(StepOp::ComputeUnits));
        variant.group[0] = formula.minimum(
            variant.group[0],
            formula.multiply(formula.maximum(formula.divide_up(share, warp), formula.constant(1)), warp));
    }
    variant.body = std::move(block);
}

void map_to_runs(Variant& variant, WorkMapping mapping) {
    WorkMapper mapper(variant, mapping);
    Formula& formula = variant.formula;
    const auto number = [&](std::int64_t value) { return formula.constant(value); };
    const auto multiple_of = [&](StepIndex step, int factor) {
        return formula.multiply(formula.divide_up(step, number(factor)), number(factor));
    };
    const auto& [width, height, depth] = mapper.size_steps;

    // A work-item takes a run of points from each row of a band, in each plane of a slab.
    const StepIndex wanted =
        formula.multiply(formula.number(StepOp::ComputeUnits), number(limits::cpu::items_per_core));
    const StepIndex lines = formula.multiply(formula.divide_up(height, number(variant.tile.rows)), depth);
    StepIndex run = formula.divide_up(width, formula.maximum(formula.divide_up(wanted, lines), number(1)));
    if (mapping.blocked) run = formula.minimum(run, number(limits::cpu::block_side));
    run = formula.maximum(
        multiple_of(formula.minimum(run, number(limits::cpu::longest_run)), variant.tile.lanes),
        number(variant.tile.lanes));
    // A launch may cover only a window of the slowest axis. Its runs and its tiles stay where they are.
    const int slowest = mapping.marches ? 1 : variant.rank - 1;
    variant.window = {variant.axes[slowest], formula.replaceable(number(0)),
                      formula.replaceable(mapper.size_steps[slowest]),
                      std::array{run, number(variant.tile.rows), number(1)}[slowest]};
    std::array lengths = mapper.size_steps;
    lengths[slowest] = formula.subtract(variant.window.stop, variant.window.start);
    const auto from_start = [&](int dimension, const ExprPtr& id) {
        return dimension == slowest ? plus(mapper.value("window_start", variant.window.start), id) : id;
    };
    std::array stops = mapper.sizes;
    stops[slowest] = mapper.value("window_stop", variant.window.stop);
    const StepIndex runs = formula.divide_up(lengths[0], run);
    const auto [band, slab] = band_and_slab(formula, variant, mapping, lengths, run,
                                            formula.divide_up(wanted, formula.divide_up(width, run)));
    variant.items = {runs, formula.divide_up(lengths[1], band), formula.divide_up(lengths[2], slab)};

    Block block;
    const ExprPtr one = index_constant(1), run_length = mapper.value("run", run),
                  band_height = mapper.value("band", band);
    const ExprPtr begin = let(block, "begin", from_start(0, multiplied(mapper.items[0], run_length))),
                  end = let(block, "end", lesser(plus(begin, run_length), stops[0]));
    const ExprPtr top = let(block, "top", from_start(1, multiplied(mapper.items[1], band_height))),
                  bottom = let(block, "bottom", lesser(plus(top, band_height), stops[1]));
    const ExprPtr slab_depth = mapper.value("slab", slab),
                  front = let(block, "front", from_start(2, multiplied(mapper.items[2], slab_depth))),
                  back = let(block, "back", lesser(plus(front, slab_depth), stops[2]));
    const ExprPtr plane = variant.rank < 3 ? front : read(variable(mapper.id_name(2), int64));
    const VariablePtr row = variable(mapper.id_name(1), int64), column = variable(mapper.id_name(0), int64);
    Block line;
    if (mapping.wide.empty()) {
        line.push_back(count(column, begin, end, one,
                             mapper.at(std::move(mapping.edge), {read(column), read(row), plane})));
    } else {
        line = tiled_line(mapper, variant.tile, mapping, {begin, end, read(row), bottom, plane});
    }
    const auto over_planes = [&](Block body) {
        return variant.rank < 3 ? body : block_of(count(plane->variable, front, back, one, std::move(body)));
    };
    const auto over_rows = [&](Block body) {
        return block_of(count(row, top, bottom, index_constant(variant.tile.rows), std::move(body)));
    };
    append(block, mapping.marches ? over_rows(over_planes(std::move(line)))
                                  : over_planes(over_rows(std::move(line))));
    for (int dimension = 0; dimension < 3; ++dimension)
        variant.group[dimension] = number(dimension < variant.rank ? mapping.group[dimension] : 1);
    variant.body = std::move(block);
}

}  // namespace clary::passes
