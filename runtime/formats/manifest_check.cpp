#include "runtime/formats/manifest_check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "runtime/c_source/signature.hpp"
#include "runtime/support/error.hpp"

namespace clary::runtime {
namespace {

constexpr std::size_t largest_record = std::size_t{1} << 30;
constexpr std::size_t most_parameters = 4096;
constexpr int largest_rank = 64;

bool is_position(std::int64_t index, std::size_t count) {
    return index >= 0 && static_cast<std::uint64_t>(index) < count;
}

bool is_sound(const manifest::Element& element) {
    if (element.fields.empty()) {
        const bool has_vectors = !opencl_name(element.scalar).empty();
        return element.lanes == 1 || (has_vectors && std::set{2, 3, 4, 8, 16}.contains(element.lanes));
    }
    if (is_opaque(element)) return element == opaque_element(element.fields.front().name);
    return element.record_size <= largest_record &&
           std::all_of(element.fields.begin(), element.fields.end(), [&](const manifest::Field& field) {
               return is_sound(field.element) && field.count <= largest_record &&
                      field.offset <= largest_record &&
                      field.offset + size_of(field.element) * std::max<std::uint64_t>(field.count, 1) <=
                          element.record_size;
           });
}

bool is_sound(const manifest::Parameter& parameter) {
    using manifest::ParameterKind;
    if (parameter.kind == ParameterKind::Array && (parameter.rank < 0 || parameter.rank > largest_rank))
        return false;
    return is_sound(parameter.element) && (!is_undescribed(parameter) || is_opaque(parameter.element));
}

bool is_sound(const manifest::Step& step, std::size_t position, const manifest::Kernel& kernel) {
    using manifest::ParameterKind;
    using manifest::StepOp;
    if ((step.op == StepOp::Function) != (step.function != nullptr) || step.op == StepOp::Layout)
        return false;
    if (step.op == StepOp::RealArgument)
        return is_position(step.a, kernel.parameters.size()) && is_position(step.b, 2);
    if (is_operation(step.op)) return is_position(step.a, position) && is_position(step.b, position);
    if (step.op == StepOp::GridSize || step.op == StepOp::GroupSize) return is_position(step.a, 3);
    if (step.op == StepOp::Disjoint) return is_position(step.a, kernel.parameters.size() + 1);
    const bool has_axis = step.op == StepOp::Extent || step.op == StepOp::Stride;
    if (!has_axis && step.op != StepOp::Argument && step.op != StepOp::Offset) return true;
    if (!is_position(step.a, kernel.parameters.size())) return false;
    const manifest::Parameter& parameter = kernel.parameters[step.a];
    if (is_undescribed(parameter) ||
        (step.op == StepOp::Argument) != (parameter.kind == ParameterKind::Value))
        return false;
    return !has_axis || is_position(step.b, parameter.kind == ParameterKind::Array ? parameter.rank : 1);
}

bool is_sound(const manifest::Slot& slot, const manifest::Variant& variant, const manifest::Kernel& kernel) {
    using manifest::SlotKind;
    // A variant that needs its group is in version 2 of bundles, and is never the last, which needs no room.
    if (slot.kind == SlotKind::Scratch &&
        (!variant.needs_group ||
         std::ranges::count(variant.slots, SlotKind::Scratch, &manifest::Slot::kind) > 1))
        return false;
    if (slot.kind == SlotKind::Step || slot.kind == SlotKind::Scratch)
        return is_position(slot.index, variant.steps.size());
    if (slot.is_image()) {
        if (!is_position(slot.index, kernel.parameters.size())) return false;
        const manifest::Parameter& array = kernel.parameters[slot.index];
        return array.kind == manifest::ParameterKind::Array && array.space == manifest::Space::Global &&
               !array.writes && is_position(array.rank - (slot.kind == SlotKind::Image ? 1 : 2), 3);
    }
    if (slot.kind != SlotKind::Memory && slot.kind != SlotKind::Value) return true;
    return is_position(slot.index, kernel.parameters.size()) &&
           (slot.kind == SlotKind::Value) ==
               (kernel.parameters[slot.index].kind == manifest::ParameterKind::Value);
}

bool is_sound(const manifest::Assumption& assumption, const manifest::Kernel& kernel) {
    using enum manifest::StepOp;
    const manifest::StepOp op = assumption.number.op;
    if (op == Layout)
        return !assumption.is_needed && is_position(assumption.number.a, kernel.parameters.size());
    if (op == Disjoint && assumption.number.a != 0) return false;
    if (op == Disjoint && assumption.is_needed && (assumption.low > 1 || assumption.high < 1)) return false;
    return std::set{Extent, Argument, GridSize, GroupSize, Disjoint}.contains(op) &&
           is_sound(assumption.number, 0, kernel) && assumption.low <= assumption.high;
}

void require_sound(bool sound, const manifest::Kernel& kernel, std::string_view part) {
    if (!sound)
        throw Error(ErrorKind::Build,
                    fmt::format("The manifest of kernel {} has a bad {}.", kernel.name, part));
}

void check_variant(const manifest::Variant& variant, const manifest::Kernel& kernel) {
    const auto is_step = [&](manifest::StepIndex index) { return is_position(index, variant.steps.size()); };
    for (std::size_t position = 0; position < variant.steps.size(); ++position) {
        require_sound(is_sound(variant.steps[position], position, kernel), kernel, "step");
    }
    for (const manifest::Slot& slot : variant.slots)
        require_sound(is_sound(slot, variant, kernel), kernel, "slot");
    require_sound(&variant == &kernel.variants.back() || is_step(variant.precondition), kernel,
                  "precondition");
    require_sound(!variant.needs_group || (!kernel.cooperative && &variant != &kernel.variants.back()),
                  kernel, "work-group");
    if (const auto& [axis, start, stop, unit] = variant.window; axis >= 0)
        require_sound(axis < 3 && is_step(start) && is_step(stop) && is_step(unit), kernel, "window");
    if (kernel.cooperative) return;
    constexpr std::array axes{0, 1, 2};
    require_sound(std::all_of(variant.items.begin(), variant.items.end(), is_step) &&
                      std::all_of(variant.group.begin(), variant.group.end(), is_step) &&
                      std::is_permutation(axes.begin(), axes.end(), variant.axes.begin()),
                  kernel, "grid mapping");
}

bool is_sound(const manifest::Node& node, std::size_t position, const manifest::Kernel& kernel) {
    using enum manifest::NodeOp;
    const std::size_t count = node.operands.size();
    if (!std::ranges::all_of(node.operands, [&](auto operand) { return is_position(operand, position); }))
        return false;
    const auto names_parameter = [&](bool is_value) {
        return is_position(node.value, kernel.parameters.size()) &&
               (kernel.parameters[node.value].kind == manifest::ParameterKind::Value) == is_value;
    };
    switch (node.op) {
        case Opaque: return node.extra_cost >= 0;
        case Constant: return count == 0;
        case Id: return count == 0 && is_position(node.value, 3);
        case Number: return count == 0 && is_position(node.value, kernel.stencil.steps.size());
        case Value: return count == 0 && names_parameter(true);
        case Convert:
        case Not:
        case Fault: return count == 1;
        case Select: return count == 3;
        case Load: return count == 2 && names_parameter(false);
        case Store: return count == 3 && names_parameter(false) && kernel.parameters[node.value].writes;
        default: return count == 2;
    }
}

void check_stencil(const manifest::Kernel& kernel) {
    const manifest::Stencil& stencil = kernel.stencil;
    const auto require = [&](bool sound) { require_sound(sound, kernel, "stencil"); };
    for (std::size_t position = 0; position < stencil.steps.size(); ++position)
        require(is_sound(stencil.steps[position], position, kernel));
    if (stencil.nodes.empty()) return;
    require(!kernel.cooperative && !kernel.prints && stencil.views.size() == kernel.parameters.size());
    for (std::size_t position = 0; position < stencil.nodes.size(); ++position)
        require(is_sound(stencil.nodes[position], position, kernel));
    const auto is_step = [&](manifest::StepIndex index) { return is_position(index, stencil.steps.size()); };
    for (std::size_t index = 0; index < stencil.views.size(); ++index) {
        const auto& [offset, extents, strides] = stencil.views[index];
        require(kernel.parameters[index].kind == manifest::ParameterKind::Value ||
                (is_step(offset) && extents.size() == strides.size() &&
                 std::ranges::all_of(extents, is_step) && std::ranges::all_of(strides, is_step)));
    }
}

}  // namespace

void check_manifest(const manifest::Program& program) {
    std::set<std::string_view> names;
    for (const manifest::Kernel& kernel : program.kernels) {
        require_sound(names.insert(kernel.name).second, kernel, "name, which another has too");
        require_sound(kernel.parameters.size() <= most_parameters, kernel, "number of parameters");
        for (const manifest::Parameter& parameter : kernel.parameters)
            require_sound(is_sound(parameter), kernel, "parameter");
        require_sound(!kernel.variants.empty(), kernel, "list of variants");
        for (const manifest::Variant& variant : kernel.variants) check_variant(variant, kernel);
        check_stencil(kernel);
        for (const manifest::Assumption& assumption : kernel.assumptions)
            require_sound(is_sound(assumption, kernel), kernel, "assumption");
        for (const manifest::FaultSite& site : kernel.sites) {
            require_sound(!site.message.empty() && site.message.size() <= 3, kernel, "fault site");
        }
    }
}

}  // namespace clary::runtime
