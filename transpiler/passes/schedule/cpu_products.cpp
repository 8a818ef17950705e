// A contraction on a CPU. A work-item takes a block of tiles. It packs their operands into panels that stay
// in the cache, a few hundred trips at a time, and keeps the variables of one tile in vector registers.
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "transpiler/analysis/build_cost.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/passes/ranges/prove.hpp"
#include "transpiler/passes/schedule/products.hpp"
#include "transpiler/passes/widen/replicate.hpp"
#include "transpiler/passes/widen/vectorize.hpp"

namespace clary::passes {
namespace {

namespace cpu_tiling {

using namespace ir;
using namespace positions;
using namespace limits::products;

struct Blocking {
    std::array<int, 2> sides{};  ///< Of a tile, in points.
    std::array<int, 2> tiles{};  ///< The most in a block.
    int depth = 0;               ///< The most trips in a panel.
    int abreast = 1;             ///< Neighbouring tiles that make their trips together.
};

/// Whether a trip needs no register for what it works out on the way. Arithmetic on indices does not count.
bool is_multiply_add(const Contraction& contraction) {
    int operations = 0;
    for_each_expr(contraction.step, [&](const ExprPtr& expr) {
        operations += expr->args.empty() || expr->op == Op::Cast || expr->type == int64 ? 0 : 1;
    });
    return operations <= 2 && !any_expr(contraction.step, [](const Expr& expr) {
               return expr.op == Op::Minimum || expr.op == Op::Maximum;
           });
}

Blocking choose_blocking(const Contraction& contraction, const Scheduling& scheduling) {
    int live_words = 0, kept_bytes = 0, column_bytes = 0;
    for (const auto& [kept, in_loop] : contraction.kept) {
        kept_bytes += static_cast<int>(size_of(kept->type));
        live_words += in_loop ? (kept->type.bits() + 31) / 32 : 0;
    }
    for (const Contraction::Operand& operand : contraction.operands) {
        column_bytes += operand.dimension == 0 ? static_cast<int>(size_of(operand.value->type)) : 0;
    }
    live_words = std::max(live_words, 1);
    const int width = static_cast<int>(std::bit_floor(static_cast<unsigned>(
        std::clamp(scheduling.target.float_lanes, limits::cpu::fewest_lanes, limits::most_lanes))));
    const int lanes = std::min(live_words == 1 ? 2 * width : width, limits::most_lanes);
    const int registers_per_row = (live_words * lanes + width - 1) / width;
    // Where one register holds a whole row, each value of a row operand would serve only one instruction.
    const int abreast = registers_per_row == 1 ? 2 : 1;
    const int affordable =
        static_cast<int>(largest_vector_step / analysis::build_cost(contraction.step)) / abreast;
    const int fitting =
        std::min((is_multiply_add(contraction) ? registers_of_sums : registers_of_others) / registers_per_row,
                 affordable);
    const int rows =
        std::clamp(scheduling.fixed.size > 0 ? scheduling.fixed.size : fitting, 1, limits::most_rows);
    const int columns = block_columns;
    return {{lanes, rows},
            {columns / lanes, std::max(slot_bytes / (std::max(kept_bytes, 4) * columns * rows), 1)},
            std::max(panel_bytes / (std::max(column_bytes, 4) * columns), 1),
            abreast};
}

class Builder {
public:
    Builder(ProductTiles& tiles, const Kernel& kernel, const Blocking& blocking)
        : tiles_(tiles), contraction_(tiles.contraction()), kernel_(kernel), blocking_(blocking) {}

    Block build(const std::array<StepIndex, 2>& tile_counts) {
        Formula& formula = tiles_.formula();
        const auto [lanes, rows] = blocking_.sides;
        Block body;
        for (int dimension = 0; dimension < 2; ++dimension) {
            const ExprPtr count = launch_value(formula, "tiles", tile_counts[dimension]),
                          item = query(Query::GlobalId, dimension),
                          items = query(Query::GlobalSize, dimension);
            first_tile_[dimension] = let(body, "first_tile", item * count / items);
            own_tiles_[dimension] =
                let(body, "own_tiles", (item + 1) * count / items - first_tile_[dimension]);
        }
        for (const Contraction::Operand& operand : contraction_.operands) {
            // An array of vectors is aligned for them.
            const Type element = held_type(operand.value->type);
            const int length = operand.dimension == 0 ? blocking_.tiles[0] * tile_pitch()
                                                      : (rows * row_pitch() + lanes - 1) / lanes;
            panels_.push_back(cast(
                element.pointer(Space::Private),
                owned_array(operand.value->name + "s", element.with_lanes(lanes), Space::Private, length)));
        }
        rounds_ = launch_value(formula, "rounds",
                               formula.divide_up(contraction_.trips, formula.constant(blocking_.depth)));
        body.push_back(
            loop("round", rounds_, [&](Block& block, const ExprPtr& round) { add_round(block, round); }));
        return body;
    }

private:
    /// A tile's place along one dimension.
    struct Span {
        ExprPtr owned;
        ExprPtr first;
    };

    struct Place {
        ExprPtr across;
        std::array<Span, 2> spans;
        ExprPtr slots;  ///< The first of its points'.
    };

    using PointCode = Block (ProductTiles::*)(const ProductTiles::Point&, const ExprPtr&,
                                              const ExprPtr&) const;

    static Statement loop(const char* name, const ExprPtr& times,
                          const std::function<void(Block&, const ExprPtr&)>& fill, bool stays_loop = true) {
        const VariablePtr counter = variable(name, int64);
        Block body;
        fill(body, read(counter));
        Statement made = count(counter, index_constant(0), times, index_constant(1), std::move(body));
        made.rarely_repeats = stays_loop;
        return made;
    }

    // Powers of two would put all the rows, or all the tiles, into the same sets of the cache.
    int tile_pitch() const { return blocking_.depth + 1; }
    int row_pitch() const { return blocking_.depth + limits::most_lanes; }

    /// Where a panel has the value for a point of a tile. That of a row operand holds only one tile.
    ExprPtr panel_index(int dimension, const ExprPtr& tile, const ExprPtr& offset,
                        const ExprPtr& ahead) const {
        return dimension == 0 ? (tile * tile_pitch() + ahead) * blocking_.sides[0] + offset
                              : offset * row_pitch() + ahead;
    }

    Span span(Block& block, int dimension, const ExprPtr& tile) const {
        const int side = blocking_.sides[dimension];
        const ExprPtr owned = let(block, "owned", (first_tile_[dimension] + tile) * side);
        return {owned, let(block, "first", tiles_.first_point(dimension, owned, side))};
    }

    /// The code for each point along a side of a tile. A row runs as vectors if `is_whole` and the arrays are
    /// contiguous.
    void along_side(Block& block, int dimension, const ExprPtr& is_whole,
                    const std::function<Block(const ExprPtr&, bool)>& code) {
        Statement singly = loop("offset", index_constant(blocking_.sides[dimension]),
                                [&](Block& body, const ExprPtr& offset) { body = code(offset, false); });
        Block wide = code(tiles_.offset(0), true);
        if (dimension == 1 || !can_vectorize(wide, contraction_.axes[0]))
            return block.push_back(std::move(singly));
        Formula& formula = tiles_.formula();
        Precondition contiguous;
        assume_unit_strides(wide, kernel_, formula, contiguous);
        vectorize(wide, contraction_.axes[0], blocking_.sides[0]);
        ProductTiles::settle_offsets(wide);
        const ExprPtr holds = binary(
            Op::Greater, launch_value(formula, "contiguous", contiguous.step(formula)), index_constant(0));
        block.push_back(branch(both(is_whole, holds), std::move(wide), block_of(std::move(singly))));
    }

    /// Copies an operand for `count` tiles from `first_tile`, in the order in which it lies in memory.
    Statement pack(std::size_t index, const ExprPtr& first_tile, const ExprPtr& count) {
        const Contraction::Operand& operand = contraction_.operands[index];
        const int dimension = operand.dimension;
        const auto copy = [&](const ExprPtr& tile, const Span& span, const ExprPtr& offset,
                              const ExprPtr& ahead) {
            return block_of(store(panels_[index], panel_index(dimension, tile, offset, ahead),
                                  tiles_.fetch(operand, span.first + offset, first_trip_ + ahead)));
        };
        Statement by_trips = loop("tile", count, [&](Block& block, const ExprPtr& tile) {
            const Span place = span(block, dimension, first_tile + tile);
            block.push_back(loop(
                "offset", index_constant(blocking_.sides[dimension]),
                [&](Block& inner, const ExprPtr& offset) {
                    inner.push_back(loop(
                        "ahead", trips_,
                        [&](Block& body, const ExprPtr& ahead) { body = copy(tile, place, offset, ahead); },
                        false));
                }));
        });
        Statement by_points = loop("ahead", trips_, [&](Block& block, const ExprPtr& ahead) {
            block.push_back(loop("tile", count, [&](Block& inner, const ExprPtr& tile) {
                const Span place = span(inner, dimension, first_tile + tile);
                along_side(inner, dimension, truth(true),
                           [&](const ExprPtr& offset, bool) { return copy(tile, place, offset, ahead); });
            }));
        });
        if (contraction_.is_nest) return by_points;  // Its divisions are made once for all the points.
        return branch(tiles_.runs_along_trips(operand), block_of(std::move(by_trips)),
                      block_of(std::move(by_points)));
    }

    void add_round(Block& block, const ExprPtr& round) {
        first_trip_ = let(block, "first_trip", round * tiles_.trips() / rounds_);
        trips_ = let(block, "depth", (round + 1) * tiles_.trips() / rounds_ - first_trip_);
        const auto pack_all = [&](Block& into, int dimension, const ExprPtr& first_tile,
                                  const ExprPtr& count) {
            for (std::size_t index = 0; index < panels_.size(); ++index) {
                if (contraction_.operands[index].dimension == dimension)
                    into.push_back(pack(index, first_tile, count));
            }
        };
        pack_all(block, 0, index_constant(0), own_tiles_[0]);
        block.push_back(loop("row_tile", own_tiles_[1], [&](Block& band, const ExprPtr& down) {
            pack_all(band, 1, down, index_constant(1));
            const Span rows = span(band, 1, down);
            const int abreast = blocking_.abreast;
            band.push_back(loop(
                "turn", (own_tiles_[0] + (abreast - 1)) / abreast, [&](Block& turn, const ExprPtr& number) {
                    add_tiles(turn, round, down, rows, let(turn, "leftmost", number * abreast));
                }));
        }));
    }

    /// One round of the tiles that go abreast.
    void add_tiles(Block& block, const ExprPtr& round, const ExprPtr& down, const Span& rows,
                   const ExprPtr& leftmost) {
        const ExprPtr count =
            let(block, "abreast",
                binary(Op::Minimum, own_tiles_[0] - leftmost, index_constant(blocking_.abreast)));
        const auto place = [&](Block& into, const ExprPtr& member) {
            const ExprPtr across = let(into, "column_tile", leftmost + member);
            // With one round nothing has to last, so all the tiles use the slots that are in the cache.
            const ExprPtr number = select(binary(Op::Greater, rounds_, index_constant(1)),
                                          down * blocking_.tiles[0] + across, member);
            return Place{across,
                         {span(into, 0, across), rows},
                         let(into, "slots", number * (blocking_.sides[0] * blocking_.sides[1]))};
        };
        const auto each_tile = [&](PointCode code) {
            return block_of(loop("member", count, [&](Block& body, const ExprPtr& member) {
                const Place tile = place(body, member);
                append(body, each_point(code, tile.spans, tile.slots));
            }));
        };
        block.push_back(
            branch(binary(Op::Equal, round, index_constant(0)), each_tile(&ProductTiles::start_point)));
        // The batch's axis is free to number the tiles. One that has no neighbour is computed twice.
        Block trips;
        const Place tile = place(trips, binary(Op::Minimum, tiles_.offset(2), count + -1));
        append(trips, run_trips(tile));
        replicate(trips, contraction_.axes[2], blocking_.abreast);
        replicate(trips, contraction_.axes[1], blocking_.sides[1]);
        vectorize(trips, contraction_.axes[0], blocking_.sides[0]);
        ProductTiles::settle_offsets(trips);
        append(block, std::move(trips));
        block.push_back(
            branch(binary(Op::Equal, round + 1, rounds_), each_tile(&ProductTiles::finish_point)));
    }

    Block each_point(PointCode code, const std::array<Span, 2>& spans, const ExprPtr& slots) {
        return block_of(
            loop("row_offset", index_constant(blocking_.sides[1]), [&](Block& block, const ExprPtr& down) {
                const ExprPtr row = let(block, "row", spans[1].first + down),
                              owns_row = binary(Op::GreaterEqual, row, spans[1].owned);
                along_side(block, 0, binary(Op::Equal, spans[0].first, spans[0].owned),
                           [&](const ExprPtr& offset, bool is_whole) {
                               const ExprPtr column = spans[0].first + offset;
                               return (tiles_.*code)(
                                   {column, row},
                                   is_whole
                                       ? owns_row
                                       : both(owns_row, binary(Op::GreaterEqual, column, spans[0].owned)),
                                   slots + down * blocking_.sides[0] + offset);
                           });
            }));
    }

    Block run_trips(const Place& tile) const {
        const ProductTiles::Point point{tile.spans[0].first + tiles_.offset(0),
                                        tile.spans[1].first + tiles_.offset(1)};
        Statement trips = loop("ahead", trips_, [&](Block& body, const ExprPtr& ahead) {
            Exprs values;
            for (std::size_t index = 0; index < panels_.size(); ++index) {
                const int dimension = contraction_.operands[index].dimension;
                values.push_back(load(panels_[index]->type.pointee(), panels_[index],
                                      panel_index(dimension, tile.across, tiles_.offset(dimension), ahead),
                                      truth(true)));
            }
            body = tiles_.step(point, first_trip_ + ahead, values);
        });
        return tiles_.resume_point(point,
                                   tile.slots + tiles_.offset(1) * blocking_.sides[0] + tiles_.offset(0),
                                   block_of(std::move(trips)));
    }

    ProductTiles& tiles_;
    const Contraction& contraction_;
    const Kernel& kernel_;
    const Blocking& blocking_;
    Exprs panels_;  ///< One for each operand.
    std::array<ExprPtr, 2> first_tile_;
    std::array<ExprPtr, 2> own_tiles_;
    ExprPtr rounds_;
    // Of the round.
    ExprPtr first_trip_;
    ExprPtr trips_;
};

/// The blocks along each dimension: as large as they can be, while every core has work.
std::array<StepIndex, 2> count_blocks(ProductTiles& tiles, const Blocking& blocking,
                                      const std::array<StepIndex, 2>& tile_counts) {
    Formula& formula = tiles.formula();
    const StepIndex one = formula.constant(1);
    const StepIndex wanted = formula.divide_up(
        formula.multiply(formula.number(StepOp::ComputeUnits), formula.constant(blocks_per_core)),
        formula.maximum(tiles.extent(2), one));
    std::array<StepIndex, 2> blocks{};
    for (int dimension = 0; dimension < 2; ++dimension)
        blocks[dimension] =
            formula.divide_up(tile_counts[dimension], formula.constant(blocking.tiles[dimension]));
    for (const int dimension : {1, 0}) {
        const int least = dimension == 1 ? (fewest_rows + blocking.sides[1] - 1) / blocking.sides[1] : 1;
        const StepIndex most = formula.divide(tile_counts[dimension], formula.constant(least));
        blocks[dimension] = formula.maximum(
            blocks[dimension], formula.minimum(most, formula.divide_up(wanted, blocks[1 - dimension])));
    }
    return blocks;
}

bool runs_in_vectors(const ProductTiles& tiles) {
    const Contraction& contraction = tiles.contraction();
    const ProductTiles::Point point{tiles.offset(0), tiles.offset(1)};
    Exprs values;
    for (const Contraction::Operand& operand : contraction.operands)
        values.push_back(cast(held_type(operand.value->type), point[operand.dimension]));
    return can_vectorize(tiles.resume_point(point, point[0], tiles.step(point, index_constant(0), values)),
                         contraction.axes[0]);
}

}  // namespace cpu_tiling

}  // namespace

std::optional<Variant> build_cpu_product(Scheduling& scheduling, const Inspector& inspector) {
    using namespace cpu_tiling;
    std::optional<ProductTiles> tiles = ProductTiles::find(scheduling, true, inspector);
    if (!tiles) return std::nullopt;
    const Contraction& contraction = tiles->contraction();
    const Blocking blocking = choose_blocking(contraction, scheduling);
    const auto [lanes, rows] = blocking.sides;
    tiles->reserve_slots(blocking.tiles[0] * blocking.tiles[1] * lanes * rows);
    if (analysis::build_cost(contraction.step) > largest_vector_step ||
        contraction.operands.size() > most_operands || !runs_in_vectors(*tiles)) {
        tiles->decline(scheduling, "the loop is too large, or cannot run in vectors");
        return std::nullopt;
    }
    tiles->require_sizes({2 * lanes, fewest_rows, fewest_trips}, {lanes, rows, fewest_strided_trips});
    tiles->decline(
        scheduling,
        "the launch has too few rows, columns or passes of the loop, or its arguments share memory");
    Formula& formula = tiles->formula();
    const std::array tile_counts{formula.divide_up(tiles->extent(0), formula.constant(lanes)),
                                 formula.divide_up(tiles->extent(1), formula.constant(rows))};
    Block body = Builder(*tiles, scheduling.kernel, blocking).build(tile_counts);
    Variant variant = tiles->finish(std::move(body), {lanes * blocking.abreast, rows},
                                    count_blocks(*tiles, blocking, tile_counts), 1, inspector);
    variant.wants_512_bits = scheduling.target.float_lanes >= limits::most_lanes;
    variant.schedule = fmt::format(
        "a tiled product, with rows along axis {}; operands packed for {} passes of the loop; {} at a time, "
        "in vectors{}",
        contraction.axes[0], blocking.depth, describe_points(variant.tile), describe_extras(variant));
    return variant;
}

}  // namespace clary::passes
