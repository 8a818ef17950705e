#include "transpiler/passes/gathers/taps.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "transpiler/ir/build.hpp"
#include "transpiler/passes/adjoints/limits.hpp"

namespace clary::passes {
namespace {
namespace taps {

using namespace ir;
using analysis::Polynomial;
using Monomial = std::pair<std::vector<int>, std::int64_t>;

bool has_id(const ExprPtr& expr) {
    return any_expr(expr, [](const Expr& node) { return node.op == Op::GridId; });
}

/// A bound such as `max(i - r, 0)` without its clamp.
ExprPtr unclamped(const ExprPtr& bound, Op clamp) {
    if (bound->op != clamp || has_id(bound->left()) == has_id(bound->right())) return bound;
    return unclamped(has_id(bound->left()) ? bound->left() : bound->right(), clamp);
}

std::optional<Monomial> quotient_of(const Monomial& term, const Monomial& divisor) {
    if (term.second % divisor.second != 0 || !std::ranges::includes(term.first, divisor.first))
        return std::nullopt;
    Monomial quotient{{}, term.second / divisor.second};
    std::ranges::set_difference(term.first, divisor.first, std::back_inserter(quotient.first));
    return quotient;
}

/// A site whose index is in the coordinates, and not yet in digits.
struct Draft {
    const Statement* statement = nullptr;
    std::vector<Polynomial> positions;  ///< Along each axis, the last first.
    bool wraps = false;
    Statements loops;
    Exprs counters;
    std::vector<Coordinate> coordinates;
    Channel channel{index_constant(0), truth(true)};
    bool is_exchange = false;
};

class TapFinder {
public:
    TapFinder(Kernel& kernel, int rank, const Places& places, Atoms& atoms, int parameter)
        : kernel_(kernel), formula_(kernel.formula), places_(places), atoms_(atoms), parameter_(parameter) {
        for (int axis = 0; axis < rank; ++axis)
            ids_.push_back(
                {grid_id(axis),
                 {number(0), formula_.subtract(formula_.number(StepOp::GridSize, axis), number(1))}});
    }

    std::optional<GatheredArray> run(const Statements& sites, bool may_exchange) {
        for (const Statement* site : sites) {
            const std::optional<Draft> draft = draft_of(*site);
            if (!draft) return std::nullopt;
            drafts_.push_back(*draft);
        }
        // Beside a loop over all the elements, a point's own element needs no gather.
        if (std::ranges::any_of(drafts_, &Draft::is_exchange)) {
            if (!may_exchange) return std::nullopt;
            std::erase_if(drafts_, [](const Draft& draft) { return !draft.is_exchange; });
        }
        found_.shadow = sites[0]->pointer()->variable;
        if (!(drafts_[0].positions.size() == 1 && split_flat()) && !split_axes()) return std::nullopt;
        for (const Draft& draft : drafts_) {
            if (!add_tap(draft)) return std::nullopt;
        }
        return is_worth_it() ? std::optional(std::move(found_)) : std::nullopt;
    }

private:
    StepIndex number(std::int64_t value) const { return formula_.constant(value); }
    ExprPtr value_of(const char* name, StepIndex step) const { return launch_value(formula_, name, step); }
    Preimages preimages_of(std::vector<Coordinate> coordinates) {
        return {formula_, atoms_, std::move(coordinates), found_.conditions};
    }

    bool moves(const Draft& draft, int atom) const {
        return std::ranges::any_of(draft.coordinates,
                                   [&](const Coordinate& one) { return mentions(atoms_[atom], one.symbol); });
    }

    bool has_unknown(const ExprPtr& expr) const {
        return any_expr(expr, [&](const Expr& node) { return places_.is_unknown(node.variable.get()); });
    }

    /// Gives the counter a coordinate whose range is the same for all points: itself, or its distance from an
    /// id.
    bool add_counter(Draft& draft, const Statement& loop) {
        const Exprs& bounds = places_.of(loop).args;
        const bool ascends = is_value(bounds[2], 1);
        if ((!ascends && !is_value(bounds[2], -1)) || std::ranges::any_of(loop.body, jumps)) return false;
        const ExprPtr one = constant(bounds[0]->type, 1);
        ExprPtr low = ascends ? bounds[0] : add(bounds[1], one),
                stop = ascends ? bounds[1] : add(bounds[0], one);
        ExprPtr symbol = read(loop.target()), value = symbol;
        if (has_id(low) && has_id(stop)) {
            Polynomial base = atoms_.of(unclamped(low, Op::Maximum));
            std::erase_if(base, [&](const auto& term) {
                return std::ranges::none_of(term.first, [&](int atom) { return has_id(atoms_[atom]); });
            });
            low = atoms_.expression(analysis::difference(atoms_.of(unclamped(low, Op::Maximum)), base));
            stop = atoms_.expression(analysis::difference(atoms_.of(unclamped(stop, Op::Minimum)), base));
            if (has_id(stop)) return false;
            symbol = read(variable("offset", int64, true));
            value = cast(value->type, add(atoms_.expression(base), symbol));
        }
        const Preimages preimages = preimages_of(ids_);
        const auto first = preimages.range_of(low), end = preimages.range_of(stop);
        if (!first || !end || has_unknown(value)) return false;
        draft.loops.push_back(&loop);
        draft.counters.push_back(value);
        draft.coordinates.push_back({symbol, {first->low, formula_.subtract(end->high, number(1))}});
        return true;
    }

    std::optional<Draft> draft_of(const Statement& site) {
        const Position& position = places_.of(site);
        ExprPtr index = position.places.back().resolved.index;
        Draft draft{.statement = &site, .coordinates = ids_};
        if (has_unknown(index)) return std::nullopt;
        Substitution counters;
        for (const Position::Enclosure& outer : position.around) {
            const Statement& loop = *outer.statement;
            if (loop.kind != StatementKind::For || !mentions(index, read(loop.target()))) continue;
            if (!add_counter(draft, loop)) return std::nullopt;
            counters[loop.target().get()] = draft.counters.back();
        }
        index = substitute(index, counters);
        draft.positions = {atoms_.of(index)};
        if (kernel_.parameters[parameter_].kind == manifest::ParameterKind::Array) {
            const auto positions = atoms_.along_axes(draft.positions[0], kernel_, parameter_);
            if (!positions || positions->empty()) return std::nullopt;
            draft.positions.assign(positions->rbegin(), positions->rend());
        }
        const bool lacks_id =
            std::ranges::any_of(ids_, [&](const Coordinate& id) { return !mentions(index, id.symbol); });
        const auto is_counted = [&](const Monomial& term) {
            return std::ranges::any_of(term.first, [&](int atom) { return moves(draft, atom); });
        };
        draft.is_exchange =
            lacks_id && std::ranges::any_of(draft.positions, [&](const Polynomial& along) {
                return std::ranges::any_of(along, is_counted) &&
                       (!has_id(atoms_.expression(along)) ||
                        (draft.positions.size() == 1 && has_far_id(along) && !draft.loops.empty()));
            });
        return draft;
    }

    /// Whether a flat index has an id and a counter with different strides, as `a[i * n + k]` does.
    bool has_far_id(const Polynomial& flat) const {
        const Polynomial terms = without_wrap(flat).value_or(flat);
        return std::ranges::any_of(terms, [](const auto& term) {
            return term.first.size() > 1 ||
                   (!term.first.empty() && std::abs(term.second) > limits::gathers::longest_step);
        });
    }

    /// The index that is counted from the end of the whole array if it is negative.
    std::optional<Polynomial> without_wrap(const Polynomial& flat) const {
        if (flat.size() != 1 || flat.begin()->first.size() != 1 || flat.begin()->second != 1)
            return std::nullopt;
        const ExprPtr atom = atoms_[flat.begin()->first[0]];
        const VariablePtr extent = atom->op == Op::Wrap ? atom->right()->variable : nullptr;
        if (!extent || extent->step != formula_.number(StepOp::Extent, parameter_)) return std::nullopt;
        return atoms_.of(atom->left());
    }

    ExprPtr stride_of(int axis) const {
        if (kernel_.parameters[parameter_].kind != manifest::ParameterKind::Array) return index_constant(1);
        const StepIndex step = formula_.number(StepOp::Stride, parameter_, axis);
        return read(*std::ranges::find(kernel_.function.parameters, step, &Variable::step));
    }

    bool split_axes() {
        const auto rank = static_cast<int>(drafts_[0].positions.size());
        std::vector<std::vector<Polynomial>> digits(drafts_.size());
        for (int position = 0; position < rank; ++position) {
            const ExprPtr stride = stride_of(rank - 1 - position);
            const StepIndex extent = formula_.number(StepOp::Extent, parameter_, rank - 1 - position);
            const bool is_moving = std::ranges::any_of(drafts_, [&](const Draft& draft) {
                return std::ranges::any_of(draft.positions[position], [&](const auto& term) {
                    return std::ranges::any_of(term.first, [&](int atom) { return moves(draft, atom); });
                });
            });
            for (std::size_t site = 0; site < drafts_.size(); ++site) {
                Channel& channel = drafts_[site].channel;
                const ExprPtr at = atoms_.expression(drafts_[site].positions[position]);
                if (is_moving) {
                    digits[site].push_back(drafts_[site].positions[position]);
                    continue;
                }
                // Such a load is safe only in the branch that it came from.
                if (at->reads_memory) return false;
                channel = {add(channel.offset, multiply(at, stride)),
                           both(channel.is_inside, binary(Op::InRange, at, value_of("extent", extent)))};
            }
            if (!is_moving) continue;
            found_.grid.strides.push_back(stride);
            found_.grid.extents.push_back(extent);
        }
        for (std::size_t site = 0; site < drafts_.size(); ++site) drafts_[site].positions = digits[site];
        return !found_.grid.extents.empty() && found_.grid.extents.size() <= 3;
    }

    /// The strides of the ids in a flat index, each a multiple of the one before. `is_exact` keeps the 2 of
    /// `2 * y * n`.
    std::vector<Monomial> flat_strides(bool is_exact) const {
        std::set<Monomial> strides;
        for (const Draft& draft : drafts_) {
            for (const auto& [atoms, factor] :
                 without_wrap(draft.positions[0]).value_or(draft.positions[0])) {
                Monomial stride{atoms, std::abs(factor)};
                const auto is_principal = [&](int atom) {
                    return draft.is_exchange ? moves(draft, atom) : has_id(atoms_[atom]);
                };
                if (std::erase_if(stride.first, is_principal) != 1) continue;
                if (!is_exact && (!stride.first.empty() || stride.second <= limits::gathers::longest_step))
                    stride.second = 1;
                strides.insert(stride);
            }
        }
        std::vector<Monomial> chain(strides.begin(), strides.end());
        std::ranges::sort(
            chain, {}, [](const Monomial& stride) { return std::pair(stride.first.size(), stride.second); });
        const bool is_chain = std::ranges::adjacent_find(chain, [](const Monomial& a, const Monomial& b) {
                                  return !quotient_of(b, a);
                              }) == chain.end();
        const bool is_flat = is_chain && !chain.empty() && chain.size() <= 3 && chain[0].first.empty() &&
                             (chain.size() > 1 || chain[0].second > 1);
        return is_flat ? chain : std::vector<Monomial>{};
    }

    /// Gives each term to the longest stride that divides it. Any split is right, since the digits may carry.
    bool split_flat(Draft& draft, const std::vector<Monomial>& strides) const {
        const std::optional<Polynomial> unwrapped = without_wrap(draft.positions[0]);
        Polynomial flat = unwrapped.value_or(draft.positions[0]);
        std::int64_t rest = analysis::take_constant(flat);
        const std::int64_t unit = strides[0].second, channel = (rest % unit + unit) % unit;
        draft.wraps = unwrapped.has_value();
        draft.channel.offset = index_constant(channel);
        draft.positions.assign(strides.size(), {});
        rest -= channel;
        for (std::size_t digit = strides.size(); digit-- > 0;) {
            const std::int64_t step = strides[digit].second;
            const std::int64_t count =
                strides[digit].first.empty() ? (rest + (rest > 0 ? step - 1 : 1 - step) / 2) / step : 0;
            rest -= count * step;
            draft.positions[digit] = analysis::constant_term(count);
            std::erase_if(flat, [&](const auto& term) {
                const std::optional<Monomial> part = quotient_of(term, strides[digit]);
                if (part) draft.positions[digit] = analysis::sum(draft.positions[digit], {*part});
                return part.has_value();
            });
        }
        return flat.empty();
    }

    bool split_flat() {
        for (const bool is_exact : {true, false}) {
            const std::vector<Monomial> strides = flat_strides(is_exact);
            std::vector<Draft> split = drafts_;
            std::vector<StepIndex> steps;
            for (const Monomial& stride : strides) {
                const auto range = preimages_of({}).range_of(atoms_.expression({stride}));
                if (range && range->low == range->high) steps.push_back(range->low);
            }
            if (strides.empty() || steps.size() != strides.size() ||
                !std::ranges::all_of(split, [&](Draft& draft) { return split_flat(draft, strides); }))
                continue;
            drafts_ = std::move(split);
            const StepIndex length = formula_.number(StepOp::Extent, parameter_);
            for (std::size_t digit = 0; digit < strides.size(); ++digit) {
                found_.grid.strides.push_back(atoms_.expression({strides[digit]}));
                found_.grid.extents.push_back(
                    digit + 1 < strides.size()
                        ? preimages_of({})
                              .range_of(atoms_.expression({*quotient_of(strides[digit + 1], strides[digit])}))
                              .value()
                              .low
                        : formula_.divide_up(length, steps.back()));
                found_.conditions->push_back(found_.grid.extents.back());
            }
            // An index that counts from the end must keep its channel.
            if (std::ranges::any_of(drafts_, &Draft::wraps))
                found_.conditions->push_back(
                    formula_.equal(formula_.multiply(formula_.divide(length, steps[0]), steps[0]), length));
            found_.grid.length = length;
            found_.grid.unit = stride_of(0);
            return true;
        }
        return false;
    }

    /// Each digit is solved for its id, or else for its innermost counter.
    bool add_tap(const Draft& draft) {
        Tap tap{.digits = draft.positions,
                .wraps = draft.wraps,
                .loops = draft.loops,
                .counters = draft.counters,
                .preimages = preimages_of(draft.coordinates),
                .is_exchange = draft.is_exchange};
        const auto known =
            std::ranges::find_if(found_.taps, [&](const Tap& other) { return other.has_same_points(tap); });
        (known != found_.taps.end() ? *known : tap).sites.push_back({draft.statement, draft.channel});
        if (known != found_.taps.end()) return true;
        std::vector<Coordinate> open = draft.coordinates, solved;
        bool is_at_boundary = false;
        // The offsets of the ids may depend on a counter that has a digit of its own. Carries fix the order.
        tap.order.resize(tap.digits.size());
        tap.maps.resize(tap.digits.size());
        std::iota(tap.order.begin(), tap.order.end(), 0);
        if (!found_.grid.length)
            std::stable_partition(tap.order.begin(), tap.order.end(), [&](std::size_t digit) {
                return !has_id(atoms_.expression(tap.digits[digit]));
            });
        for (const std::size_t digit : tap.order) {
            const ExprPtr value = atoms_.expression(tap.digits[digit]);
            const auto is_in_digit = [&](const Coordinate& one) { return mentions(value, one.symbol); };
            std::vector<Coordinate> own;
            std::ranges::copy_if(open, std::back_inserter(own), is_in_digit);
            std::erase_if(open, is_in_digit);
            if ((own.size() > 1 && has_id(own[1].symbol)) || std::ranges::any_of(solved, is_in_digit))
                return false;
            if (!own.empty() && !has_id(own[0].symbol)) std::rotate(own.begin(), own.end() - 1, own.end());
            const std::optional<IndexMap> map =
                tap.preimages.map_of(value, own.empty() ? nullptr : own[0].symbol);
            const bool reads_arrays = any_expr(value, [](const Expr& node) {
                return node.op == Op::Load &&
                       (!node.pointer()->variable || node.pointer()->variable->bytes.empty());
            });
            if (!map || reads_arrays) return false;
            tap.maps[digit] = *map;
            is_at_boundary = is_at_boundary || own.empty();
            if (own.empty()) continue;
            // One side of a choice may leave its coordinate open.
            if (has_id(own[0].symbol) ||
                any_expr(value, [](const Expr& node) { return node.op == Op::Select; }))
                solved.push_back(own[0]);
            tap.outer.insert(tap.outer.end(), own.begin() + 1, own.end());
        }
        // What a whole axis of points reads is better left as a total.
        if (!tap.is_exchange && !is_at_boundary &&
            std::ranges::any_of(open, [](const Coordinate& one) { return has_id(one.symbol); }))
            return false;
        found_.taps.push_back(std::move(tap));
        return true;
    }

    bool is_worth_it() {
        namespace bounds = limits::gathers;
        const auto size_of = [&](const Coordinate& one) {
            return formula_.add(formula_.subtract(one.range.high, one.range.low), number(1));
        };
        StepIndex elements = number(1), points = number(1), loads = number(1);
        for (const StepIndex extent : found_.grid.extents) elements = formula_.multiply(elements, extent);
        for (const Coordinate& id : ids_) points = formula_.multiply(points, size_of(id));
        for (const Tap& tap : found_.taps) {
            StepIndex trips = number(1);
            for (const Coordinate& one : tap.preimages.coordinates())
                trips = has_id(one.symbol) ? trips : formula_.multiply(trips, size_of(one));
            if (tap.is_exchange && formula_.facts(trips).high < bounds::fewest_exchanged) return false;
            loads = formula_.maximum(loads, formula_.multiply(points, trips));
        }
        found_.conditions->push_back(
            formula_.at_most(formula_.divide(formula_.subtract(elements, number(bounds::spare_elements)),
                                             number(bounds::elements_per_load)),
                             loads));
        if (found_.taps[0].is_exchange)
            found_.conditions->push_back(
                formula_.at_most(formula_.minimum(number(bounds::enough_exchanged),
                                                  formula_.divide(points, number(bounds::elements_per_load))),
                                 elements));
        // A lone remainder deals points out to bins.
        const Tap& first = found_.taps[0];
        return found_.taps.size() > 1 || !first.loops.empty() ||
               std::ranges::none_of(first.digits, [&](const Polynomial& digit) {
                   return any_expr(atoms_.expression(digit), [](const Expr& node) {
                       return node.op == Op::Modulo || node.op == Op::Remainder;
                   });
               });
    }

    Kernel& kernel_;
    Formula& formula_;
    const Places& places_;
    Atoms& atoms_;
    int parameter_;
    std::vector<Coordinate> ids_;
    std::vector<Draft> drafts_;
    GatheredArray found_;
};

}  // namespace taps
}  // namespace

std::optional<GatheredArray> find_taps(ir::Kernel& kernel, int rank, const Places& places, Atoms& atoms,
                                       int parameter, const Statements& sites, bool may_exchange) {
    return taps::TapFinder(kernel, rank, places, atoms, parameter).run(sites, may_exchange);
}

}  // namespace clary::passes
