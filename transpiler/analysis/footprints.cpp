#include "transpiler/analysis/footprints.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "transpiler/analysis/describe_kernel.hpp"
#include "transpiler/analysis/effects.hpp"
#include "transpiler/analysis/indices.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/ir/print.hpp"

namespace clary::analysis {
namespace {

using Strides = std::array<Polynomial, 3>;

/// Offsets, steps and trip counts stay below this, so that sums of their products cannot overflow.
constexpr std::int64_t farthest_offset = std::int64_t{1} << 24;

/// The term that grows fastest with the numbers of the launch, as (degree, symbols, magnitude).
std::tuple<std::size_t, std::vector<int>, ir::Integer> leading_term(const Polynomial& polynomial) {
    std::tuple<std::size_t, std::vector<int>, ir::Integer> leading;
    for (const auto& [symbols, factor] : polynomial)
        leading = std::max(leading, {symbols.size(), symbols, factor < 0 ? -ir::Integer{factor} : factor});
    return leading;
}

/// Takes the nearest whole number of each stride out of `distance`, the longest first, and gives those
/// numbers.
std::array<std::int64_t, 3> take_steps(Polynomial& distance, const Strides& strides) {
    std::array axes{0, 1, 2};
    std::ranges::stable_sort(axes, std::greater{}, [&](int axis) { return leading_term(strides[axis]); });
    std::array<std::int64_t, 3> steps{};
    for (const int axis : axes) {
        const auto term = distance.find(std::get<1>(leading_term(strides[axis])));
        if (strides[axis].empty() || term == distance.end()) continue;
        const ir::Integer length = term->second, stride = strides[axis].at(term->first);
        // The second quotient is 1 or -1 where more than half a stride is left.
        const ir::Integer left = length % stride;
        const ir::Integer count = length / stride + (2 * left - (left > 0 ? 1 : left < 0 ? -1 : 0)) / stride;
        if (count <= -farthest_offset || count >= farthest_offset) continue;
        steps[axis] = static_cast<std::int64_t>(count);
        distance = difference(distance, product(strides[axis], constant_term(steps[axis])));
    }
    return steps;
}

/// Widens the region by up to `count` moves of `distance` elements. False if that is no move on the grid.
bool sweep(Region& region, Polynomial distance, std::int64_t count, const Strides& strides) {
    const std::array<std::int64_t, 3> steps = take_steps(distance, strides);
    for (int axis = 0; axis < 3; ++axis)
        (steps[axis] < 0 ? region.offsets[axis].low : region.offsets[axis].high) += steps[axis] * count;
    return distance.empty() || count == 0;
}

bool is_same_touch(const Touch& a, const Touch& b) {
    if (a.use != b.use || !a.region || !b.region) return a.use == b.use && !a.region && !b.region;
    return a.region->offsets == b.region->offsets && a.region->may_wrap == b.region->may_wrap &&
           ir::same(a.region->rest, b.region->rest) &&
           std::ranges::equal(a.region->strides, b.region->strides, ir::same);
}

class FootprintFinder {
public:
    explicit FootprintFinder(const ir::Kernel& kernel) : kernel_(kernel), body_(kernel.function.body) {
        for (const ir::VariablePtr& variable : kernel.function.parameters) {
            if (variable->parameter >= 0 && variable->type.is_pointer() && !variable->cell)
                array_of_[variable.get()] = &arrays_[variable.get()];
        }
        ir::for_each_statement(body_, [&](const ir::Statement& statement) {
            for (const ir::VariablePtr& target : statement.targets) ++assignments_[target.get()];
        });
        std::erase_if(array_of_, [&](const auto& entry) { return assignments_.contains(entry.first); });
    }

    std::vector<Footprint> run() {
        indices_.walk(body_, [&](ir::Block& block, std::size_t position) { visit(block[position]); });
        const MemoryUse use = find_memory_use({&kernel_.function});
        std::vector<Footprint> footprints;
        for (const ir::VariablePtr& variable : kernel_.function.parameters) {
            const auto entry = arrays_.find(variable.get());
            if (entry == arrays_.end()) continue;
            Footprint& footprint = footprints.emplace_back(Footprint{.parameter = variable->parameter});
            const auto add = [&](const Touch& touch) {
                if (std::ranges::none_of(footprint.touches,
                                         [&](const Touch& old) { return is_same_touch(old, touch); }))
                    footprint.touches.push_back(touch);
            };
            for (const Found& found : entry->second.found) add(found.touch);
            if (entry->second.other_mentions == 0 && array_of_.contains(variable.get())) continue;
            if (use.read.contains(variable.get())) add({Use::Read});
            if (use.written.contains(variable.get())) add({Use::Write});
        }
        return footprints;
    }

private:
    /// An element, or some neighbouring ones, or a member of one.
    using Element = std::tuple<Polynomial, int, std::string>;

    struct Found {
        Touch touch;
        Element element;
    };

    struct Array {
        std::vector<Found> found;
        int other_mentions = 0;  ///< Of its pointer, where that is neither indexed nor given another name.
    };

    Array* array_of(const ir::ExprPtr& pointer) const {
        const auto entry = array_of_.find(pointer->variable.get());
        return entry == array_of_.end() ? nullptr : entry->second;
    }

    void visit(const ir::Statement& statement) {
        if (statement.kind == ir::StatementKind::Assign && assignments_[statement.target().get()] == 1) {
            if (Array* array = array_of(statement.value())) {
                array_of_[statement.target().get()] = array;
                return;
            }
        }
        if (statement.kind == ir::StatementKind::While) indices_.forget(statement);
        for (const ir::ExprPtr& arg : statement.args) {
            ir::for_each_expr(arg, [&](const ir::ExprPtr& expr) {
                if (Array* array = array_of(expr)) ++array->other_mentions;
                if (expr->op == ir::Op::Load) note(Use::Read, ir::access_of(*expr), expr->type, expr->text);
            });
        }
        if (statement.writes_memory()) {
            // A store that gives its target the old value reads that, with no load.
            const Use store = statement.targets.empty() ? Use::Write : Use::Update;
            note(statement.kind == ir::StatementKind::Atomic ? Use::Atomic : store, ir::access_of(statement),
                 statement.value()->type, statement.member);
        }
        if (statement.kind == ir::StatementKind::For) note_loop(statement);
    }

    void note_loop(const ir::Statement& loop) {
        loops_.erase(loop.target().get());
        Polynomial span = difference(indices_.of(loop.stop()), indices_.of(loop.start())),
                   stride = indices_.of(loop.step());
        const std::int64_t length = take_constant(span), step = take_constant(stride);
        const auto is_near = [](std::int64_t value) {
            return value > -farthest_offset && value < farthest_offset;
        };
        // The terms for wrapping around would cancel in the difference.
        const bool may_wrap = indices_.of(loop.start()).contains({Indices::wrap_around});
        if (!span.empty() || !stride.empty() || may_wrap || step == 0 || !is_near(length) || !is_near(step))
            return;
        loops_[loop.target().get()] = {step,
                                       std::max<std::int64_t>((length - (step > 0 ? 1 : -1)) / step, 0)};
    }

    void note(Use use, const ir::Access& access, const ir::Type& value, const std::string& member) {
        Array* array = array_of(access.pointer);
        if (array == nullptr) return;
        --array->other_mentions;
        const ir::Type held = access.pointer->type.pointee();
        const int count = member.empty() && held.is_scalar() && !held.is_complex() ? value.lanes : 1;
        Element element{indices_.of(access.index), count, member};
        if (use == Use::Write) {
            for (Found& earlier : array->found) {
                const bool was_read = earlier.touch.use == Use::Read || earlier.touch.use == Use::Update;
                if (was_read && earlier.element == element) earlier.touch.use = use = Use::Update;
            }
        }
        const Touch touch{use, region_of(std::get<Polynomial>(element), count)};
        array->found.push_back({touch, std::move(element)});
    }

    /// Of `count` elements from `index`.
    std::optional<Region> region_of(Polynomial index, int count) const {
        Region region{.may_wrap = index.erase({Indices::wrap_around}) > 0};
        // Each term is numbers of the launch, times at most one id or counter.
        Strides strides;
        std::map<int, Polynomial> by_counter;
        Polynomial rest;
        for (const auto& [symbols, factor] : index) {
            std::vector<int> numbers, others;
            for (const int symbol : symbols)
                (indices_.symbol(symbol).launch ? numbers : others).push_back(symbol);
            if (others.size() > 1) return std::nullopt;
            (others.empty()  ? rest
             : others[0] < 3 ? strides[others[0]]
                             : by_counter[others[0]])[numbers] = factor;
        }
        const std::array<std::int64_t, 3> steps = take_steps(rest, strides);
        for (int axis = 0; axis < 3; ++axis) {
            region.strides[axis] = indices_.launch_expression(strides[axis]);
            region.offsets[axis] = {steps[axis], steps[axis]};
        }
        region.rest = indices_.launch_expression(rest);
        for (const auto& [symbol, distance] : by_counter) {
            const auto loop = loops_.find(indices_.symbol(symbol).counter);
            if (loop == loops_.end() || !sweep(region, product(distance, constant_term(loop->second.step)),
                                               loop->second.steps, strides))
                return std::nullopt;
        }
        return sweep(region, constant_term(1), count - 1, strides) ? std::optional(region) : std::nullopt;
    }

    struct FixedLoop {
        std::int64_t step = 0;
        std::int64_t steps = 0;  ///< From the first trip to the last.
    };

    const ir::Kernel& kernel_;
    ir::Block body_;
    Indices indices_{Indices::Mode::Wrapping};
    std::unordered_map<const ir::Variable*, Array> arrays_;  ///< By parameter.
    std::unordered_map<const ir::Variable*, Array*>
        array_of_;  ///< For each variable that is always that pointer.
    std::unordered_map<const ir::Variable*, int> assignments_;
    std::unordered_map<const ir::Variable*, FixedLoop> loops_;  ///< By counter.
};

std::string region_text(const Region& region, int rank) {
    std::vector<std::string> offsets, strides;
    for (int axis = 0; axis < rank; ++axis) {
        const auto [low, high] = region.offsets[axis];
        offsets.push_back(low == high ? fmt::to_string(low) : fmt::format("{} to {}", low, high));
        strides.push_back(ir::to_text(region.strides[axis]));
    }
    return fmt::format("({}) with strides ({}){}{}", fmt::join(offsets, ", "), fmt::join(strides, ", "),
                       ir::is_value(region.rest, 0) ? "" : ", plus " + ir::to_text(region.rest),
                       region.may_wrap ? ", unless it wraps" : "");
}

}  // namespace

bool Footprint::reads() const {
    return std::ranges::any_of(touches, [](const Touch& touch) { return touch.use != Use::Write; });
}

bool Footprint::writes() const {
    return std::ranges::any_of(touches, [](const Touch& touch) { return touch.use != Use::Read; });
}

std::vector<Footprint> find_footprints(const ir::Kernel& kernel) {
    return FootprintFinder(kernel).run();
}

std::string to_text(const std::vector<Footprint>& footprints, const ir::Kernel& kernel) {
    constexpr std::string_view verbs[] = {"reads", "writes", "updates", "atomically updates"};
    const int rank = std::max(axes_asked(kernel.function.body), 1);
    std::string text;
    for (const Footprint& footprint : footprints) {
        const std::string& name = kernel.parameters[footprint.parameter].name;
        if (footprint.touches.empty()) text += name + ": unused\n";
        for (const auto& [use, region] : footprint.touches) {
            text += fmt::format("{}: {} {}\n", name, verbs[static_cast<int>(use)],
                                region ? region_text(*region, rank) : "anywhere");
        }
    }
    return text;
}

}  // namespace clary::analysis
