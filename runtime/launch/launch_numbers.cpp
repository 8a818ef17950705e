#include "runtime/launch/launch_numbers.hpp"

#include <algorithm>
#include <cstring>

namespace clary::runtime {
namespace {

using manifest::StepOp;

bool share_bytes(const Binding& a, const Binding& b) {
    if (a.form != Binding::Form::Memory || b.form != Binding::Form::Memory) return false;
    return a.buffer->place().locate(a.bytes).overlaps(b.buffer->place().locate(b.bytes));
}

bool overlaps_another(const LaunchNumbers& numbers, std::size_t one) {
    for (std::size_t other = 0; other < numbers.bindings.size(); ++other) {
        const bool is_written =
            numbers.kernel.parameters[one].writes || numbers.kernel.parameters[other].writes;
        if (other != one && is_written && share_bytes(numbers.bindings[one], numbers.bindings[other]))
            return true;
    }
    return false;
}

}  // namespace

std::optional<std::pair<std::size_t, std::size_t>> LaunchNumbers::overlap() const {
    for (std::size_t written = 0; written < bindings.size(); ++written) {
        if (!kernel.parameters[written].writes) continue;
        for (std::size_t other = 0; other < bindings.size(); ++other) {
            if (other != written && share_bytes(bindings[written], bindings[other]))
                return std::pair{written, other};
        }
    }
    return std::nullopt;
}

std::int64_t LaunchNumbers::leaf(const manifest::Step& step) const {
    switch (step.op) {
        case StepOp::GridSize: return step.a < grid.rank ? grid.along[step.a] : 1;
        case StepOp::GroupSize: return static_cast<std::int64_t>(group[step.a]);
        case StepOp::GridRank: return grid.rank;
        case StepOp::Argument: return bindings[step.a].integer;
        case StepOp::RealArgument: {
            std::int64_t bits = 0;
            std::memcpy(&bits, &bindings[step.a].number[step.b * sizeof bits], sizeof bits);
            return bits;
        }
        case StepOp::Extent: {
            const Binding& binding = bindings[step.a];
            return binding.shape.empty() ? binding.length : binding.shape[step.b];
        }
        case StepOp::Stride: {
            const Binding& binding = bindings[step.a];
            const bool is_free = binding.shape.empty() ||
                                 (step.b + 1 == std::ssize(binding.shape) && binding.shape.back() == 1);
            return is_free ? 1 : binding.strides[step.b];
        }
        case StepOp::Offset: return bindings[step.a].offset;
        case StepOp::Disjoint:
            return (step.a > 0 ? overlaps_another(*this, step.a - 1) : overlap().has_value()) ? 0 : 1;
        case StepOp::ComputeUnits: return compute_units;
        default: return step.a;
    }
}

void LaunchNumbers::evaluate(const std::vector<manifest::Step>& steps, std::span<std::int64_t> values) const {
    std::int64_t* value = values.data();
    for (const manifest::Step& step : steps)
        *value++ = is_operation(step.op) ? apply(step, values[step.a], values[step.b]) : leaf(step);
}

std::vector<manifest::Step> argument_steps(const manifest::Kernel& kernel) {
    std::vector<manifest::Step> found;
    const auto add = [&](const manifest::Step& step) {
        const bool depends = step.op == StepOp::Argument || step.op == StepOp::RealArgument ||
                             step.op == StepOp::Extent || step.op == StepOp::Stride ||
                             step.op == StepOp::Offset || step.op == StepOp::Disjoint;
        if (depends && std::find(found.begin(), found.end(), step) == found.end()) found.push_back(step);
    };
    for (const manifest::Variant& variant : kernel.variants) std::ranges::for_each(variant.steps, add);
    std::ranges::for_each(kernel.stencil.steps, add);
    for (const manifest::Assumption& assumption : kernel.assumptions) {
        if (assumption.is_needed) add(assumption.number);
    }
    return found;
}

}  // namespace clary::runtime
