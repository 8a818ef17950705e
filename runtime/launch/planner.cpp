#include "runtime/launch/planner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "runtime/device/device_state.hpp"
#include "runtime/launch/assumptions.hpp"
#include "runtime/launch/launch_numbers.hpp"
#include "runtime/queue/entry_point.hpp"
#include "runtime/support/fork.hpp"
#include "runtime/support/text.hpp"

namespace clary::runtime {
namespace {

/// Hand-written C takes no offset, so a view that starts inside its buffer needs a sub-buffer.
ArgumentKey sub_buffer_key(const Formal& formal, const Binding& binding) {
    const std::size_t alignment = formal.device->hardware().alignment;
    if (binding.bytes.begin % alignment != 0) {
        formal.refuse(ErrorKind::Value,
                      fmt::format("is of hand-written C, so it expects a view that starts at a "
                                  "multiple of {} bytes, got one at byte {}. Pass a copy",
                                  alignment, binding.bytes.begin));
    }
    return {ArgumentKey::Kind::SubBuffer, sizeof(cl_mem), {binding.buffer->allocation().serial}};
}

/// Copies all that the binding borrows from the caller.
void copy_argument(const Formal& formal, const Binding& binding, KernelArgument& argument) {
    using Kind = ArgumentKey::Kind;
    argument.bytes.clear();
    if (binding.form == Binding::Form::Memory) {
        const Allocation& allocation = binding.buffer->allocation();
        argument.access = binding.buffer->access(binding.bytes);
        argument.key = formal.hand_written && binding.bytes.begin != 0
                           ? sub_buffer_key(formal, binding)
                           : ArgumentKey::of_memory(allocation.memory, allocation.serial);
        return;
    }
    argument.access = {};
    if (binding.form == Binding::Form::Image) {
        argument = {.access = binding.buffer->access(binding.bytes)};
    } else if (binding.form == Binding::Form::Null) {
        argument.key = ArgumentKey::of_memory(nullptr, 0);
    } else if (binding.form == Binding::Form::Local) {
        argument.key = {Kind::Local, binding.size};
    } else if (binding.value == binding.number.data()) {
        argument.key = {Kind::Inline, binding.size};
        std::memcpy(argument.key.words.data(), binding.number.data(), binding.number.size());
    } else {
        const auto* bytes = static_cast<const std::byte*>(binding.value);
        argument.key = {Kind::Bytes, binding.size};
        argument.bytes.assign(bytes, bytes + binding.size);
    }
}

}  // namespace

Planner::Planner(const Device& device, cl_program program, const manifest::Kernel& kernel, bool hand_written)
    : hardware_(device.hardware()),
      pool_(device.state().pool),
      program_(program),
      kernel_(std::make_shared<manifest::Kernel>(kernel)),
      input_steps_(argument_steps(kernel)),
      entries_(kernel.variants.size()) {
    formals_.reserve(kernel.parameters.size());
    for (const manifest::Parameter& parameter : kernel_->parameters)
        formals_.emplace_back(&device, *kernel_, parameter, hand_written);
}

PlanCache Planner::empty_cache() const {
    return {.prepared = {.arguments = std::vector<KernelArgument>(formals_.size())},
            .bindings = std::vector<Binding>(formals_.size()),
            .inputs = std::vector<std::int64_t>(input_steps_.size())};
}

void Planner::prepare(const Launch& launch, PlanCache& cache) const {
    require_unforked();
    const std::size_t count = launch.arguments.size();
    if (count != formals_.size()) refuse_count(count);
    for (std::size_t index = 0; index < count; ++index)
        bind_argument(formals_[index], launch.arguments[index], cache.bindings[index]);
    LaunchNumbers numbers{*kernel_, cache.bindings, launch.grid, hardware_.compute_units};
    if (!take_inputs(launch, numbers, cache) || !take_scratch(cache.prepared)) {
        cache.is_valid = false;
        plan(launch, numbers, cache.prepared);
        cache.is_valid = true;
    }
    if (!cache.prepared.is_empty()) copy_arguments(cache);
}

std::vector<std::int64_t> Planner::evaluate(const std::vector<manifest::Step>& steps,
                                            const Launch& launch) const {
    if (launch.arguments.size() > formals_.size()) refuse_count(launch.arguments.size());
    std::vector<Binding> bindings(launch.arguments.size());
    for (std::size_t index = 0; index < bindings.size(); ++index)
        bind_argument(formals_[index], launch.arguments[index], bindings[index]);
    LaunchNumbers numbers{*kernel_, bindings, launch.grid, hardware_.compute_units};
    if (PreparedLaunch first; kernel_->cooperative)
        numbers.group = cooperative_group(*kernel_, hardware_, launch, find_entry(first).limits());
    std::vector<std::int64_t> values(steps.size());
    numbers.evaluate(steps, values);
    return values;
}

void Planner::refuse_count(std::size_t given) const {
    std::vector<std::string> names;
    for (const manifest::Parameter& parameter : kernel_->parameters) names.push_back(parameter.name);
    throw Error(ErrorKind::Type,
                fmt::format("{}({}) takes {} argument{}, got {}", kernel_->name, join(names, ", "),
                            names.size(), names.size() == 1 ? "" : "s", given));
}

/// Returns whether the last plan still holds.
bool Planner::take_inputs(const Launch& launch, const LaunchNumbers& numbers, PlanCache& cache) const {
    bool same = cache.is_valid && cache.prepared.grid == launch.grid && cache.prepared.group == launch.group;
    std::int64_t* last = cache.inputs.data();
    for (const manifest::Step& step : input_steps_) {
        const std::int64_t input = numbers.leaf(step);
        same &= input == *last;
        *last++ = input;
    }
    return same;
}

void Planner::plan(const Launch& launch, LaunchNumbers& numbers, PreparedLaunch& prepared) const {
    const manifest::Kernel& kernel = *kernel_;
    check_sizes(kernel, hardware_, launch);
    const auto sides = std::span(launch.grid.along).first(launch.grid.rank);
    if (std::find(sides.begin(), sides.end(), 0) != sides.end()) {
        prepared = {launch.grid, launch.group, std::move(prepared.arguments)};
        return;
    }
    prepared.grid = launch.grid;
    prepared.group = launch.group;
    prepared.scratch_bytes = 0;
    prepared.scratch.reset();
    for (prepared.variant = 0;; ++prepared.variant) {
        const manifest::Variant& variant = kernel.variants[prepared.variant];
        if (kernel.cooperative)
            numbers.group = cooperative_group(kernel, hardware_, launch, find_entry(prepared).limits());
        prepared.steps.resize(variant.steps.size());
        numbers.evaluate(variant.steps, prepared.steps);
        if (prepared.variant + 1 == kernel.variants.size() ||
            (prepared.steps[variant.precondition] > 0 && (!variant.needs_group || fits_device(prepared))))
            break;
    }
    check_assumptions(numbers);
    prepared.stencil_steps.resize(kernel.stencil.steps.size());
    numbers.evaluate(kernel.stencil.steps, prepared.stencil_steps);
    const EntryPoint& entry = find_entry(prepared);
    LaunchGeometry& geometry = prepared.geometry;
    if (kernel.cooperative) {
        geometry = {.dimensions = static_cast<unsigned>(sides.size()), .group = numbers.group};
        std::copy(sides.begin(), sides.end(), geometry.items.begin());
    } else {
        geometry = free_geometry(kernel, entry.variant(), prepared.steps, launch, entry.limits());
    }
    check_countable(kernel, hardware_, geometry);
}

bool Planner::fits_device(PreparedLaunch& prepared) const {
    const EntryPoint& entry = find_entry(prepared);
    if (entry.local_bytes() > hardware_.target.local_bytes ||
        !holds_group(entry.variant(), prepared.steps, entry.limits()))
        return false;
    for (const manifest::Slot& slot : entry.variant().slots) {
        if (slot.kind != manifest::SlotKind::Scratch) continue;
        if (!std::in_range<std::size_t>(prepared.steps[slot.index])) return false;
        prepared.scratch_bytes = static_cast<std::size_t>(prepared.steps[slot.index]);
    }
    if (take_scratch(prepared)) return true;
    prepared.scratch_bytes = 0;
    return false;
}

/// Returns whether the launch has all the scratch memory that it needs.
bool Planner::take_scratch(PreparedLaunch& prepared) const {
    if (prepared.scratch_bytes == 0) return true;
    prepared.scratch = pool_.scratch(prepared.scratch_bytes);
    return prepared.scratch != nullptr;
}

void Planner::copy_arguments(PlanCache& cache) const {
    const std::size_t own = cache.prepared.entry->local_bytes();
    std::size_t local_bytes = own;
    const Binding* binding = cache.bindings.data();
    KernelArgument* argument = cache.prepared.arguments.data();
    for (const Formal& formal : formals_) {
        if (binding->form == Binding::Form::Local) local_bytes += binding->size;
        copy_argument(formal, *binding++, *argument++);
    }
    if (local_bytes > hardware_.target.local_bytes || own > local_bytes) {
        throw Error(ErrorKind::Value,
                    fmt::format("{}(): it needs {} bytes of local memory, and {} has {}", kernel_->name,
                                local_bytes, hardware_.name, hardware_.target.local_bytes));
    }
}

/// Sets `prepared.entry` to that of its variant.
const EntryPoint& Planner::find_entry(PreparedLaunch& prepared) const {
    const manifest::Variant& variant = kernel_->variants[prepared.variant];
    if (prepared.entry && &prepared.entry->variant() == &variant) return *prepared.entry;
    const std::lock_guard lock(entries_mutex_);
    std::shared_ptr<EntryPoint>& entry = entries_[prepared.variant];
    try {
        if (!entry)
            entry = std::make_shared<EntryPoint>(program_, kernel_, prepared.variant, hardware_,
                                                 private_memory_limit(*kernel_, hardware_));
    } catch (const Error& error) {
        rethrow_with_cause(error, *kernel_, variant, hardware_);
    }
    prepared.entry = entry;
    return *entry;
}

}  // namespace clary::runtime
