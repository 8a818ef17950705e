#include "transpiler/analysis/accesses.hpp"

#include <algorithm>
#include <cmath>

#include "transpiler/analysis/indices.hpp"
#include "transpiler/analysis/trips.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/ir/walk.hpp"

namespace clary::analysis {
namespace {

Stride stride_along(const Indices& indices, Polynomial index, int axis) {
    const auto term = index.extract(std::vector{axis});
    if ((indices.axes_of(index) & 1U << axis) != 0) return Stride::Far;
    if (!term) return Stride::None;
    const std::int64_t step = term.mapped();
    return step == 1 || step == -1 ? Stride::Unit : step >= -4 && step <= 4 ? Stride::Short : Stride::Far;
}

/// A guess at how far the index moves for a step along the axis. An array's earlier axes have longer strides.
double likely_step(const Indices& indices, const ir::Formula& formula, const Polynomial& index, int axis) {
    constexpr double size = ir::Formula::typical_size;
    double total = 0;
    for (const auto& [symbols, factor] : index) {
        if (std::find(symbols.begin(), symbols.end(), axis) == symbols.end()) continue;
        double step = std::abs(static_cast<double>(factor));
        for (const int symbol : symbols) {
            const ir::ExprPtr& number = indices.symbol(symbol).launch;
            const ir::Step source = number && number->variable ? formula[number->variable->step] : ir::Step{};
            if (symbol != axis) step *= source.op == ir::StepOp::Stride ? std::pow(size, 4 - source.b) : size;
        }
        total += step;
    }
    return total > 0 ? total : HUGE_VAL;
}

std::array<Stride, 3> strides_of(const Indices& indices, const ir::Formula& formula,
                                 const Polynomial& index) {
    std::array<Stride, 3> strides{};
    std::array<double, 3> steps{};
    for (int axis = 0; axis < 3; ++axis) {
        strides[axis] = stride_along(indices, index, axis);
        steps[axis] = likely_step(indices, formula, index, axis);
    }
    const auto nearest = std::min_element(steps.begin(), steps.end()) - steps.begin();
    const bool has_rival = std::count(strides.begin(), strides.end(), Stride::Far) > 1;
    if (has_rival && strides[nearest] == Stride::Far &&
        std::count(steps.begin(), steps.end(), steps[nearest]) == 1)
        strides[nearest] = Stride::Near;
    return strides;
}

}  // namespace

std::vector<AccessPattern> find_accesses(ir::Block body, const ir::Formula& formula) {
    std::vector<AccessPattern> accesses;
    Indices indices(Indices::Mode::Guess);
    std::unordered_map<const ir::Block*, AccessPattern> inherited;
    ir::VariableSet short_counters;
    const auto is_invariant = [&](int index) {
        const Indices::Symbol& symbol = indices.symbol(index);
        return index < 3 || symbol.launch || short_counters.contains(symbol.counter);
    };
    const auto is_affine = [&](int index) { return index < 3 || indices.symbol(index).axes == 0; };
    const auto has_only = [](const Polynomial& index, const auto& test) {
        return std::ranges::all_of(index,
                                   [&](const auto& term) { return std::ranges::all_of(term.first, test); });
    };
    indices.walk(body, [&](ir::Block& block, std::size_t position) {
        const ir::Statement& statement = block[position];
        const AccessPattern here = inherited[&block];
        AccessPattern inner = here;
        if (is_long_loop(statement)) ++inner.loops;
        if (is_short_loop(statement)) short_counters.insert(statement.target().get());
        if (is_short_loop(statement))
            inner.repeats =
                std::min(inner.repeats * static_cast<int>(constant_trips(statement).value_or(1)), 1 << 16);
        inherited[&statement.body] = inherited[&statement.otherwise] = inner;
        const auto note = [&](const ir::Access& place, bool writes) {
            if (place.pointer->type.pointee_space() != ir::Space::Global) return;
            Polynomial index = indices.of(place.index);
            AccessPattern access{.bytes = ir::size_of(place.pointer->type.pointee()),
                                 .writes = writes,
                                 .loops = here.loops,
                                 .repeats = here.repeats,
                                 .offset = take_constant(index)};
            access.strides = strides_of(indices, formula, index);
            for (int axis = 0; axis < 3; ++axis) {
                const auto step = index.find({axis});
                if (step != index.end()) access.steps[axis] = step->second;
            }
            access.is_invariant = has_only(index, is_invariant);
            access.is_affine = has_only(index, is_affine);
            access.follows_counter = std::any_of(index.begin(), index.end(), [&](const auto& term) {
                return term.first.size() == 1 && term.second == 1 &&
                       indices.symbol(term.first[0]).counter != nullptr;
            });
            accesses.push_back(access);
        };
        for (const ir::ExprPtr& arg : statement.args) {
            ir::for_each_expr(arg, [&](const ir::ExprPtr& expr) {
                if (expr->op == ir::Op::Load) note(ir::access_of(*expr), false);
            });
        }
        if (statement.writes_memory()) note(ir::access_of(statement), true);
    });
    return accesses;
}

}  // namespace clary::analysis
