#include "transpiler/ir/formula.hpp"

#include <algorithm>

namespace clary::ir {
namespace {

/// Stands for "no bound". Far outside 64 bits, and far inside 128.
constexpr Integer unbounded = Integer{1} << 100;

Integer saturating_product(Integer a, Integer b) {
    if (a == 0 || b == 0) return 0;
    const Integer size_a = a < 0 ? -a : a, size_b = b < 0 ? -b : b;
    const Integer size = size_a >= unbounded / size_b ? unbounded : size_a * size_b;
    return (a < 0) == (b < 0) ? size : -size;
}

std::pair<Integer, Integer> range_of(StepOp op, const Formula::Facts& a, const Formula::Facts& b) {
    switch (op) {
        case StepOp::Add: return {a.low + b.low, a.high + b.high};
        case StepOp::Subtract: return {a.low - b.high, a.high - b.low};
        case StepOp::Multiply:
            return std::minmax({saturating_product(a.low, b.low), saturating_product(a.low, b.high),
                                saturating_product(a.high, b.low), saturating_product(a.high, b.high)});
        case StepOp::FloorDivide:
            if (b.low < 1) return {-unbounded, unbounded};
            return {a.low < 0 ? (a.low + 1) / b.low - 1 : a.low / b.high, a.high < 0 ? -1 : a.high / b.low};
        case StepOp::Minimum: return {std::min(a.low, b.low), std::min(a.high, b.high)};
        case StepOp::Maximum: return {std::max(a.low, b.low), std::max(a.high, b.high)};
        default: return {a.high <= b.low ? 1 : 0, a.low > b.high ? 0 : 1};
    }
}

Formula::Facts any_value_of(const Type& type) {
    const Integer typical = std::min<Integer>(Formula::typical_size, highest(type) / 2 + 1);
    return {lowest(type), highest(type), static_cast<std::int64_t>(typical), true};
}

}  // namespace

StepIndex Formula::intern(const Step& step, const Facts& facts) {
    const auto [entry, is_new] = known_.try_emplace(step, static_cast<StepIndex>(steps_.size()));
    if (is_new) {
        steps_.push_back(step);
        facts_.push_back(facts);
    }
    return entry->second;
}

StepIndex Formula::constant(std::int64_t value) {
    return intern({StepOp::Constant, value}, {value, value, value});
}

StepIndex Formula::as_size(StepIndex step) {
    return intern({StepOp::Minimum, maximum(step, constant(1)), constant(manifest::largest_size)},
                  {1, manifest::largest_size, typical_size});
}

void Formula::fold_grid(StepIndex row) {
    const StepIndex length = as_size(row);
    folded_sizes_ = {length, as_size(divide(number(StepOp::GridSize), length)), constant(1)};
}

void Formula::set_grid(const std::optional<std::array<StepIndex, 3>>& sizes) {
    folded_sizes_.clear();
    if (!sizes) return;
    for (const StepIndex size : *sizes) folded_sizes_.push_back(size == constant(1) ? size : as_size(size));
}

StepIndex Formula::number(StepOp op, int a, int b) {
    if (op == StepOp::GridSize && !folded_sizes_.empty()) return folded_sizes_[a];
    if ((op == StepOp::Extent || op == StepOp::Stride) && laid_out_as_.contains(a)) a = laid_out_as_.at(a);
    Facts facts{0, manifest::largest_size, typical_size};
    switch (op) {
        case StepOp::GridSize:
        case StepOp::ComputeUnits: facts.low = 1; break;
        case StepOp::GroupSize: facts = {1, std::numeric_limits<std::uint32_t>::max(), 1}; break;
        case StepOp::GridRank: facts = {1, 3, 1}; break;
        case StepOp::Stride: facts.low = -manifest::largest_size; break;
        case StepOp::RealArgument: facts = {lowest(int64), highest(int64), 0, true}; break;
        case StepOp::Disjoint: facts = {0, 1, 1}; break;
        default: break;
    }
    return intern({op, a, b}, facts);
}

StepIndex Formula::argument(int parameter, const Type& type) {
    return intern({StepOp::Argument, parameter}, any_value_of(type));
}

StepIndex Formula::call(std::string_view function, const Type& type, StepIndex a, StepIndex b) {
    return intern({StepOp::Function, a, b, manifest::find_host_function(function)},
                  any_value_of(type.is_float() ? int64 : type));
}

StepIndex Formula::apply(StepOp op, StepIndex a, StepIndex b) {
    const Facts left = facts_[a], right = facts_[b];
    const auto is = [](const Facts& facts, int value) { return facts.low == value && facts.high == value; };
    if ((op == StepOp::Add && is(left, 0)) || (op == StepOp::Multiply && is(left, 1))) return b;
    if ((op == StepOp::Add || op == StepOp::Subtract) && is(right, 0)) return a;
    if ((op == StepOp::Multiply || op == StepOp::FloorDivide) && is(right, 1)) return a;
    if (op == StepOp::Minimum || op == StepOp::Maximum) {
        if (a == b || left.high <= right.low) return op == StepOp::Minimum ? a : b;
        if (right.high <= left.low) return op == StepOp::Minimum ? b : a;
    }
    if (a == b && (op == StepOp::Subtract || op == StepOp::LessEqual))
        return constant(op == StepOp::LessEqual);

    auto [low, high] = range_of(op, left, right);
    // A bound that came from a saturated one is no bound.
    const auto saturated = [](const Facts& facts) {
        return facts.low <= -unbounded || facts.high >= unbounded;
    };
    if (op < StepOp::Minimum && (saturated(left) || saturated(right) || saturated({low, high}))) {
        const bool stays_positive = op != StepOp::Subtract && left.low >= 0 && right.low >= 0;
        low = stays_positive ? 0 : -unbounded;
        high = unbounded;
    }
    if (low == high && holds(int64, low) && low != manifest::overflowed) {
        return constant(static_cast<std::int64_t>(low));
    }
    return intern({op, a, b}, {low, high, manifest::apply(op, left.typical, right.typical),
                               left.uses_argument || right.uses_argument});
}

std::vector<Step> Formula::extract(const std::vector<StepIndex*>& roots) const {
    std::vector<bool> needed(steps_.size());
    for (const StepIndex* root : roots) needed[*root] = true;
    for (std::size_t index = steps_.size(); index-- > 0;) {
        if (needed[index] && manifest::is_operation(steps_[index].op)) {
            needed[steps_[index].a] = needed[steps_[index].b] = true;
        }
    }
    std::vector<Step> kept;
    std::vector<StepIndex> position(steps_.size());
    for (std::size_t index = 0; index < steps_.size(); ++index) {
        if (!needed[index]) continue;
        Step step = steps_[index];
        if (manifest::is_operation(step.op))
            step = {step.op, position[step.a], position[step.b], step.function};
        position[index] = static_cast<StepIndex>(kept.size());
        kept.push_back(step);
    }
    for (StepIndex* root : roots) *root = position[*root];
    return kept;
}

}  // namespace clary::ir
