#include "runtime/launch/kernel.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <mutex>

#include "runtime/device/device_state.hpp"
#include "runtime/launch/binding.hpp"
#include "runtime/launch/launch_numbers.hpp"
#include "runtime/queue/entry_point.hpp"
#include "runtime/support/text.hpp"

namespace clary::runtime {
namespace {

using manifest::SlotKind;

// The first word of a mark. That of a value is its size.
constexpr std::uint64_t memory_mark = 100;
constexpr std::uint64_t local_mark = 101;

}  // namespace

struct Kernel::State {
    State(Device& owner, cl_program program, const manifest::Kernel& kernel, bool hand_written);

    void prepare(const Launch& launch);
    void enqueue(const Launch& launch, cl::Event* timed);
    void run(const Launch& launch, cl::Event* timed);

    [[noreturn]] void refuse_count(std::size_t given) const;
    bool take_inputs(const Launch& launch, const LaunchNumbers& numbers);
    void choose_variant(const Launch& launch, LaunchNumbers& numbers);
    void size_free_launch(const Launch& launch, const GroupLimits& limits);
    void check_local_memory(const Entry& entry) const;
    void set_parameter(Entry& entry, std::size_t slot, std::size_t index);
    cl_int set_shifted(Entry& entry, std::size_t slot, std::size_t index);
    void trace(Faults::Command& command) const;

    DeviceState& device;
    cl_program program;
    const manifest::Kernel& kernel;
    std::vector<Formal> formals;
    std::vector<manifest::Step> input_steps;
    // The positions of the parameters that are memory.
    std::vector<std::size_t> memory_read;
    std::vector<std::size_t> memory_written;

    // A cl_kernel keeps its arguments, so setting them and enqueueing must not interleave. This guards all
    // that follows.
    std::mutex mutex;
    std::vector<std::optional<Entry>> entries;  ///< By variant, made when first needed.
    std::shared_ptr<FaultSource> fault_source;
    std::vector<Binding> bindings;
    std::vector<cl::Buffer> sub_buffers;  ///< For the launch being made.

    // The last plan, and all that it depends on.
    std::optional<Sizes> planned_grid;
    std::optional<Sizes> planned_group;
    std::vector<std::int64_t> inputs;
    std::vector<std::int64_t> values;
    Plan plan;
};

Kernel::State::State(Device& owner, cl_program program, const manifest::Kernel& kernel, bool hand_written)
    : device(owner.state()),
      program(program),
      kernel(kernel),
      input_steps(argument_steps(kernel)),
      entries(kernel.variants.size()),
      bindings(kernel.parameters.size()),
      inputs(input_steps.size()) {
    formals.reserve(kernel.parameters.size());
    for (const manifest::Parameter& parameter : kernel.parameters) {
        const bool is_memory = parameter.kind != manifest::ParameterKind::Value;
        if (is_memory && parameter.reads) memory_read.push_back(formals.size());
        if (is_memory && parameter.writes) memory_written.push_back(formals.size());
        formals.emplace_back(&owner, kernel, parameter, hand_written);
    }
    for (const manifest::Variant& variant : kernel.variants)
        values.resize(std::max(values.size(), variant.steps.size()));
}

void Kernel::State::refuse_count(std::size_t given) const {
    std::vector<std::string> names;
    for (const manifest::Parameter& parameter : kernel.parameters) names.push_back(parameter.name);
    throw Error(ErrorKind::Type,
                fmt::format("{}({}) takes {} argument{}, got {}", kernel.name, join(names, ", "),
                            names.size(), names.size() == 1 ? "" : "s", given));
}

/// Returns whether the last plan still holds.
bool Kernel::State::take_inputs(const Launch& launch, const LaunchNumbers& numbers) {
    bool same = planned_grid == launch.grid && planned_group == launch.group;
    for (std::size_t index = 0; index < inputs.size(); ++index) {
        const std::int64_t input = numbers.leaf(input_steps[index]);
        same &= input == inputs[index];
        inputs[index] = input;
    }
    return same;
}

void Kernel::State::prepare(const Launch& launch) {
    if (launch.arguments.size() != formals.size()) refuse_count(launch.arguments.size());
    for (std::size_t index = 0; index < formals.size(); ++index)
        bind_argument(formals[index], launch.arguments[index], bindings[index]);
    LaunchNumbers numbers{kernel, bindings, launch.grid, device.hardware.compute_units};
    if (!take_inputs(launch, numbers)) {
        planned_grid.reset();
        check_sizes(kernel, device.hardware, launch);
        plan = {};
        const auto sides = std::span(launch.grid.along).first(launch.grid.rank);
        if (std::find(sides.begin(), sides.end(), 0) == sides.end()) choose_variant(launch, numbers);
        planned_grid = launch.grid;
        planned_group = launch.group;
    }
    if (plan.dimensions != 0) check_local_memory(*entries[plan.variant]);
}

void Kernel::State::choose_variant(const Launch& launch, LaunchNumbers& numbers) {
    const auto limits = [&]() -> const GroupLimits& {
        std::optional<Entry>& entry = entries[plan.variant];
        if (!entry) entry.emplace(program, kernel, kernel.variants[plan.variant], device.hardware);
        return entry->limits;
    };
    for (;; ++plan.variant) {
        const manifest::Variant& variant = kernel.variants[plan.variant];
        if (kernel.cooperative) numbers.group = cooperative_group(kernel, device.hardware, launch, limits());
        numbers.evaluate(variant.steps, values);
        if (plan.variant + 1 == kernel.variants.size() || values[variant.precondition] > 0) break;
    }
    if (kernel.cooperative) {
        plan.dimensions = launch.grid.rank;
        plan.group = numbers.group;
        std::copy_n(launch.grid.along.begin(), launch.grid.rank, plan.items.begin());
    } else {
        size_free_launch(launch, limits());
    }
    check_countable(kernel, device.hardware, plan.items, plan.group);
}

void Kernel::State::size_free_launch(const Launch& launch, const GroupLimits& limits) {
    const manifest::Variant& variant = kernel.variants[plan.variant];
    for (std::size_t dimension = 0; dimension < 3; ++dimension) {
        const int axis = variant.axes[dimension];
        std::int64_t side = values[variant.group[dimension]];
        if (launch.group) side = axis < launch.grid.rank ? launch.group->along[axis] : 1;
        plan.group[dimension] = std::max<std::int64_t>(side, 1);
    }
    plan.group = shrink_group(plan.group, limits);
    plan.dimensions = 3;
    for (std::size_t dimension = 0; dimension < 3; ++dimension) {
        const std::int64_t items = values[variant.items[dimension]];
        if (items == manifest::overflowed) {
            throw Error(ErrorKind::Value, fmt::format("{}(): the grid {} is too large", kernel.name,
                                                      describe_sizes(launch.grid)));
        }
        if (items <= 0) plan.dimensions = 0;
        const std::size_t side = plan.group[dimension];
        plan.items[dimension] = (std::max<std::int64_t>(items, 0) + side - 1) / side * side;
    }
}

void Kernel::State::check_local_memory(const Entry& entry) const {
    std::size_t total = entry.local_bytes;
    for (const Binding& binding : bindings) total += binding.form == Binding::Form::Local ? binding.size : 0;
    if (total > device.hardware.target.local_bytes || entry.local_bytes > total) {
        throw Error(ErrorKind::Value,
                    fmt::format("{}(): it needs {} bytes of local memory, and {} has {}", kernel.name, total,
                                device.hardware.name, device.hardware.target.local_bytes));
    }
}

/// Hand-written C takes no offset, so a view that starts inside its buffer needs a sub-buffer.
cl_int Kernel::State::set_shifted(Entry& entry, std::size_t slot, std::size_t index) {
    const Binding& binding = bindings[index];
    cl_buffer_region region{binding.first_byte, binding.end_byte - binding.first_byte};
    if (region.origin % device.hardware.alignment != 0) {
        formals[index].refuse(ErrorKind::Value,
                              fmt::format("is of hand-written C, so it expects a view that starts at a "
                                          "multiple of {} bytes, got one at byte {}. Pass a copy",
                                          device.hardware.alignment, region.origin));
    }
    // An adopted buffer may be a sub-buffer itself, and those do not nest.
    const cl::Buffer given(binding.buffer->allocation().memory, true);
    const cl::Memory parent = query<CL_MEM_ASSOCIATED_MEMOBJECT>(given, "clGetMemObjectInfo");
    region.origin += query<CL_MEM_OFFSET>(given, "clGetMemObjectInfo");
    const cl_mem_flags access = binding.buffer->writable() ? 0 : CL_MEM_READ_ONLY;
    cl_int status = CL_SUCCESS;
    sub_buffers.emplace_back(clCreateSubBuffer(parent() != nullptr ? parent() : given(), access,
                                               CL_BUFFER_CREATE_TYPE_REGION, &region, &status));
    check(status, "clCreateSubBuffer");
    return entry.set_always(slot, sizeof(cl_mem), &sub_buffers.back()());
}

void Kernel::State::set_parameter(Entry& entry, std::size_t slot, std::size_t index) {
    const Binding& binding = bindings[index];
    cl_int status = CL_SUCCESS;
    if (binding.form == Binding::Form::Memory) {
        const Allocation& allocation = binding.buffer->allocation();
        status = formals[index].hand_written && binding.first_byte != 0
                     ? set_shifted(entry, slot, index)
                     : entry.set(slot, {memory_mark, allocation.serial}, sizeof(cl_mem), &allocation.memory);
    } else if (binding.form == Binding::Form::Null) {
        const Allocation none;
        status = entry.set(slot, {memory_mark, none.serial}, sizeof(cl_mem), &none.memory);
    } else if (binding.form == Binding::Form::Local) {
        status = entry.set(slot, {local_mark, binding.size}, binding.size, nullptr);
    } else if (binding.value == binding.number.data()) {
        Entry::Mark mark{binding.size};
        std::memcpy(&mark[1], binding.number.data(), binding.number.size());
        status = entry.set(slot, mark, binding.size, binding.value);
    } else {
        status = entry.set_always(slot, binding.size, binding.value);
    }
    if (status == CL_INVALID_ARG_SIZE || status == CL_INVALID_ARG_VALUE || status == CL_INVALID_MEM_OBJECT) {
        formals[index].refuse(
            ErrorKind::Type,
            fmt::format("does not take an argument of this kind or size (clSetKernelArg: {})",
                        status_name(status)));
    }
    check(status, "clSetKernelArg");
}

/// Passes what the inputs depend on, and this launch's own outcome, on to the outputs.
void Kernel::State::trace(Faults::Command& command) const {
    for (const std::size_t index : memory_read) {
        if (bindings[index].form == Binding::Form::Memory) command.reads(bindings[index].access());
    }
    for (const std::size_t index : memory_written) {
        if (bindings[index].form == Binding::Form::Memory) command.writes(bindings[index].access());
    }
}

/// A timed launch goes to another queue, and gives its event.
void Kernel::State::enqueue(const Launch& launch, cl::Event* timed) {
    Entry& entry = *entries[plan.variant];
    const std::vector<manifest::Slot>& slots = kernel.variants[plan.variant].slots;
    const auto set_hidden = [&](std::size_t slot, const auto& value, std::uint64_t mark) {
        // NOLINTNEXTLINE(bugprone-sizeof-expression): a buffer is passed as its handle.
        check(entry.set(slot, {sizeof value, mark}, sizeof value, &value), "clSetKernelArg");
    };
    cl_command_queue queue = timed != nullptr ? device.queue.timing_handle() : device.queue.handle();
    if (entry.may_fault) {
        if (!fault_source) fault_source = device.faults.enroll(kernel);
        fault_source->grid_rank.store(launch.grid.rank, std::memory_order_relaxed);
    }
    const auto has_lineage = [&](std::size_t index) {
        return bindings[index].form == Binding::Form::Memory && !bindings[index].access().lineage->is_empty();
    };
    std::optional<Faults::Command> command;
    const Faults::Handle* record = nullptr;
    if (entry.may_fault || std::any_of(memory_read.begin(), memory_read.end(), has_lineage)) {
        command.emplace(device.faults);
        if (entry.may_fault) record = &command->record();
        trace(*command);
    }
    for (std::size_t slot = 0; slot < slots.size(); ++slot) {
        const auto [kind, index] = slots[slot];
        if (kind == SlotKind::Memory || kind == SlotKind::Value) {
            set_parameter(entry, slot, index);
        } else if (kind == SlotKind::Step) {
            set_hidden(slot, values[index], values[index]);
        } else if (kind == SlotKind::FaultToken) {
            set_hidden(slot, fault_source->token, 0);
        } else {
            set_hidden(slot, record->memory(), record->serial);
        }
    }
    const cl_int status =
        clEnqueueNDRangeKernel(queue, entry.handle(), plan.dimensions, nullptr, plan.items.data(),
                               plan.group.data(), 0, nullptr, timed != nullptr ? &(*timed)() : nullptr);
    sub_buffers.clear();
    // NVIDIA runs larger groups than it admits to, so a caller's is tried before it is refused.
    if (status != CL_SUCCESS && launch.group &&
        plan.group[0] * plan.group[1] * plan.group[2] > entry.limits.total) {
        throw GroupTooLarge(fmt::format("{}(): its work-group holds at most {} work-items on {}, got {} ({})",
                                        kernel.name, entry.limits.total, device.hardware.name,
                                        describe_sizes(*launch.group), status_name(status)),
                            entry.limits.total);
    }
    check(status, "clEnqueueNDRangeKernel");
    if (kernel.prints) device.has_printed = true;
    if (timed != nullptr) device.queue.follow_timed(*timed);
}

/// Prepares and enqueues. A driver that cannot take so many arguments may fail at any of their calls.
void Kernel::State::run(const Launch& launch, cl::Event* timed) try {
    prepare(launch);
    if (plan.dimensions != 0) enqueue(launch, timed);
} catch (const Error& error) {
    const std::string excess = excess_arguments(kernel, kernel.variants[plan.variant], device.hardware);
    if (error.kind != ErrorKind::Device || excess.empty()) throw;
    throw Error(ErrorKind::Value, fmt::format("{}\n{}", excess, error.what()));
}

Kernel::Kernel(Device& device, cl_program program, const manifest::Kernel& manifest, bool hand_written)
    : state_(std::make_unique<State>(device, program, manifest, hand_written)) {}

Kernel::~Kernel() = default;

const manifest::Kernel& Kernel::manifest() const {
    return state_->kernel;
}

void Kernel::launch(const Launch& launch) {
    State& state = *state_;
    state.device.queue.admit();
    const std::lock_guard lock(state.mutex);
    state.run(launch, nullptr);
}

double Kernel::time(const Launch& launch) {
    State& state = *state_;
    Queue& queue = state.device.queue;
    queue.drain();
    queue.admit();
    cl::Event event;
    {
        const std::lock_guard lock(state.mutex);
        state.run(launch, &event);
        if (state.plan.dimensions == 0) return 0;
    }
    queue.wait(event);
    state.device.settle();

    cl_ulong start = 0;
    cl_ulong end = 0;
    check(event.getProfilingInfo(CL_PROFILING_COMMAND_START, &start), "clGetEventProfilingInfo");
    check(event.getProfilingInfo(CL_PROFILING_COMMAND_END, &end), "clGetEventProfilingInfo");
    return static_cast<double>(end - start) * 1e-9;
}

Plan Kernel::plan(const Launch& launch) {
    require_unforked();
    const std::lock_guard lock(state_->mutex);
    state_->prepare(launch);
    return state_->plan;
}

}  // namespace clary::runtime
