#include "runtime/queue/entry_point.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "runtime/c_source/signature.hpp"
#include "runtime/fusion/cycle.hpp"
#include "runtime/support/error.hpp"
#include "runtime/support/text.hpp"

namespace clary::runtime {
namespace {

using manifest::SlotKind;

cl::Buffer sub_buffer(const Access& access) {
    constexpr std::string_view call = "clGetMemObjectInfo";
    // An adopted buffer may be a sub-buffer itself, and those do not nest.
    const cl::Buffer given(access.memory(), true);
    const cl::Memory parent = query<CL_MEM_ASSOCIATED_MEMOBJECT>(given, call);
    const cl_buffer_region region{query<CL_MEM_OFFSET>(given, call) + access.bytes.begin,
                                  access.bytes.size()};
    const cl_mem_flags flags = query<CL_MEM_FLAGS>(given, call) & CL_MEM_READ_ONLY;
    cl_int status = CL_SUCCESS;
    cl::Buffer part(clCreateSubBuffer(parent() != nullptr ? parent() : given(), flags,
                                      CL_BUFFER_CREATE_TYPE_REGION, &region, &status));
    check(status, "clCreateSubBuffer");
    return part;
}

/// As that of None is, and that of an empty array.
bool is_null(const ArgumentKey& key) {
    return key == ArgumentKey::of_memory(nullptr, 0);
}

bool is_empty(const KernelArgument& argument) {
    return argument.access.allocation != nullptr && is_null(argument.key);
}

}  // namespace

std::string excess_arguments(const manifest::Kernel& kernel, const manifest::Variant& variant,
                             const Hardware& hardware) {
    std::size_t bytes = 0;
    for (const auto& [kind, index] : variant.slots) {
        bytes += kind == SlotKind::Value        ? size_of(kernel.parameters[index].element)
                 : kind == SlotKind::Step       ? sizeof(cl_long)
                 : kind == SlotKind::FaultToken ? sizeof(cl_uint)
                                                : hardware.address_bits / 8;
    }
    const std::size_t most = hardware.argument_bytes <= 1024 ? 128 : 255;  // OpenCL's rule.
    if (bytes <= hardware.argument_bytes && variant.slots.size() <= most) return "";
    return fmt::format(
        "{}(): it has too many arguments for {}, which takes {} bytes in up to {} of them. With the shapes "
        "and strides of its arrays, it needs {} bytes in {}. Stack some arrays into one, or split the "
        "kernel.",
        kernel.name, hardware.name, hardware.argument_bytes, most, bytes, variant.slots.size());
}

void rethrow_with_cause(const Error& error, const manifest::Kernel& kernel, const manifest::Variant& variant,
                        const Hardware& hardware) {
    const std::string excess = excess_arguments(kernel, variant, hardware);
    if (error.kind != ErrorKind::Device || excess.empty()) throw;
    throw Error(ErrorKind::Value, fmt::format("{}\n{}", excess, error.what()));
}

EntryPoint::EntryPoint(cl_program program, std::shared_ptr<const manifest::Kernel> kernel,
                       std::size_t variant, const Hardware& hardware, std::size_t largest_group)
    : kernel_(std::move(kernel)),
      variant_(kernel_->variants[variant]),
      has_banks_(hardware.quirks.has_memory_banks),
      avoids_null_(has_banks_ || hardware.quirks.loads_through_null),
      keys_(variant_.slots.size()) {
    cl_int status = CL_SUCCESS;
    handle_ = cl::Kernel(clCreateKernel(program, variant_.entry.c_str(), &status));
    if (status != CL_INVALID_KERNEL_NAME) check(status, "clCreateKernel");
    if (status != CL_SUCCESS || query<CL_KERNEL_NUM_ARGS>(handle_, "clGetKernelInfo") != keys_.size()) {
        throw Error(ErrorKind::Build,
                    fmt::format("The binary has no function {} with {} parameters, which kernel {} needs.",
                                variant_.entry, keys_.size(), kernel_->name));
    }
    const auto ask = [&](cl_kernel_work_group_info name, auto& answer) {
        check(clGetKernelWorkGroupInfo(handle_(), hardware.id, name, sizeof answer, &answer, nullptr),
              "clGetKernelWorkGroupInfo");
    };
    cl_ulong reported_local = 0;
    ask(CL_KERNEL_WORK_GROUP_SIZE, limits_.total);
    ask(CL_KERNEL_COMPILE_WORK_GROUP_SIZE, limits_.required);
    ask(CL_KERNEL_LOCAL_MEM_SIZE, reported_local);
    // An xclbin may give 0. One work-item is safe on any, and a larger group that the caller gives is tried.
    limits_.total = std::clamp<std::size_t>(limits_.total, 1, largest_group);
    limits_.along = hardware.group_limits;
    local_bytes_ = std::max<std::size_t>(reported_local, kernel_->local_bytes);

    for (const manifest::Slot& slot : variant_.slots)
        may_fault_ |= slot.kind == SlotKind::FaultRecord || slot.kind == SlotKind::FaultToken;
    for (std::size_t index = 0; index < kernel_->parameters.size(); ++index) {
        const manifest::Parameter& parameter = kernel_->parameters[index];
        if (parameter.kind == manifest::ParameterKind::Value && !is_image(parameter)) continue;
        if (parameter.reads) memory_read_.push_back(index);
        if (parameter.writes) memory_written_.push_back(index);
    }
    for (const manifest::Node& node : kernel_->stencil.nodes) {
        if (fusion::is_input(node)) stencil_inputs_.push_back(&node);
    }
}

const std::string& EntryPoint::stencil_digest() {
    if (!stencil_digest_.empty()) return stencil_digest_;
    const manifest::Stencil& stencil = kernel_->stencil;
    std::string text =
        fmt::format("{} {} {} {} {}", kernel_->name, may_fault_, variant_.window.axis,
                    stencil.is_reproducible, join(stencil.definitions, "") + stencil.inexact_function);
    for (const manifest::Parameter& parameter : kernel_->parameters) text += " " + parameter.name;
    for (const manifest::Node& node : stencil.nodes) {
        text += fmt::format("\n{} {} {} {}", static_cast<int>(node.op), node.value, node.type, node.code);
        for (const int operand : node.operands) text += fmt::format(" {}", operand);
    }
    return stencil_digest_ = digest(text);
}

inline cl_int EntryPoint::set(std::size_t slot, const ArgumentKey& key) {
    ArgumentKey& last = keys_[slot];
    if (last == key) return CL_SUCCESS;
    const void* value = key.kind == ArgumentKey::Kind::Local ? nullptr : key.words.data();
    const cl_int status = clSetKernelArg(handle_(), slot, key.size, value);
    last = status == CL_SUCCESS ? key : ArgumentKey{};
    return status;
}

cl_int EntryPoint::set_stand_in(std::size_t slot) {
    constexpr std::size_t largest_element = sizeof(cl_double16);
    cl::Buffer& stand_in = stand_ins_[slot];
    if (stand_in() == nullptr) {
        cl_int status = CL_SUCCESS;
        const cl::Context context = query<CL_KERNEL_CONTEXT>(handle_, "clGetKernelInfo");
        stand_in =
            cl::Buffer(clCreateBuffer(context(), CL_MEM_READ_WRITE, largest_element, nullptr, &status));
        check(status, "clCreateBuffer");
    }
    keys_[slot] = {};
    return handle_.setArg(slot, stand_in);
}

void EntryPoint::refuse_none(const PreparedLaunch& launch) const {
    for (std::size_t index = 0; index < launch.arguments.size(); ++index) {
        const KernelArgument& argument = launch.arguments[index];
        const manifest::Parameter& parameter = kernel_->parameters[index];
        if (parameter.kind != manifest::ParameterKind::Value && argument.access.allocation == nullptr &&
            is_null(argument.key))
            refuse_argument(ErrorKind::Value, *kernel_, parameter, "cannot be None on this device");
    }
}

void EntryPoint::connect(std::size_t parameter, const Allocation& allocation) {
    for (std::size_t position = 0; position < variant_.slots.size(); ++position) {
        const manifest::Slot& slot = variant_.slots[position];
        if (slot.kind != SlotKind::Memory || std::cmp_not_equal(slot.index, parameter)) continue;
        if (const cl_int status = set(position, ArgumentKey::of_memory(allocation.memory, allocation.serial)))
            fail_to_set(slot, status);
    }
}

cl_int EntryPoint::set_without_key(std::size_t slot, const KernelArgument& argument,
                                   std::vector<cl::Buffer>& sub_buffers) {
    keys_[slot] = {};
    const void* value = argument.bytes.data();
    if (argument.key.kind == ArgumentKey::Kind::SubBuffer)
        value = &sub_buffers.emplace_back(sub_buffer(argument.access))();
    return clSetKernelArg(handle_(), slot, argument.key.size, value);
}

void EntryPoint::fail_to_set(const manifest::Slot& slot, cl_int status) const {
    const bool is_given = slot.kind == SlotKind::Memory || slot.kind == SlotKind::Value;
    if (is_given && (status == CL_INVALID_ARG_SIZE || status == CL_INVALID_ARG_VALUE ||
                     status == CL_INVALID_MEM_OBJECT)) {
        refuse_argument(ErrorKind::Type, *kernel_, kernel_->parameters[slot.index],
                        fmt::format("does not take an argument of this kind or size (clSetKernelArg: {})",
                                    status_name(status)));
    }
    if (has_banks_ && slot.kind == SlotKind::Memory && status == CL_MEM_OBJECT_ALLOCATION_FAILURE) {
        refuse_argument(
            ErrorKind::Device, *kernel_, kernel_->parameters[slot.index],
            "is wired to a memory bank that is full, or that is not the array's. An array stays in "
            "the bank of the first kernel that it is passed to, so pass a copy");
    }
    fail_call(status, "clSetKernelArg");
}

void EntryPoint::add_fault_source(Faults& faults) {
    const auto& source = fault_sources_[blamed_lines] = faults.add_source(kernel_);
    if (!has_banks_) return;
    const auto slot = std::ranges::find(variant_.slots, SlotKind::FaultRecord, &manifest::Slot::kind);
    const std::size_t position = slot - variant_.slots.begin();
    wiring_ = {source->token, [this, position](const Faults::Handle& record) {
                   check(set(position, ArgumentKey::of_memory(record.memory(), record.serial)),
                         "clSetKernelArg");
               }};
}

const Faults::Handle* EntryPoint::trace(const PreparedLaunch& launch, Faults& faults) {
    Faults::Trace trace(faults);
    const Faults::Handle* record = nullptr;
    if (may_fault_) {
        if (fault_sources_.empty()) add_fault_source(faults);
        std::shared_ptr<FaultSource>& source = fault_sources_[blamed_lines];
        if (!source) source = faults.add_source(kernel_);
        source->grid_rank = launch.grid.rank;
        fault_token_ = source->token;
        record = &trace.record(wiring_);
    }
    for (const std::size_t index : memory_read_) trace.reads(launch.arguments[index].access);
    if (trace.is_empty()) return nullptr;
    for (const std::size_t index : memory_written_) trace.writes(launch.arguments[index].access);
    return record;
}

std::vector<cl::Buffer> EntryPoint::set_arguments(const PreparedLaunch& launch, Faults& faults) {
    const Faults::Handle* record = trace(launch, faults);
    std::vector<cl::Buffer> sub_buffers;
    std::size_t position = 0;
    for (const manifest::Slot& slot : variant_.slots) {
        cl_int status = CL_SUCCESS;
        if (slot.is_image() || (!launch.images.empty() && launch.images[position].size != 0)) {
            status = set(position, launch.images.at(position));
        } else if (avoids_null_ && slot.kind == SlotKind::Memory && is_empty(launch.arguments[slot.index])) {
            status = set_stand_in(position);
        } else if (slot.kind == SlotKind::Memory || slot.kind == SlotKind::Value) {
            const KernelArgument& argument = launch.arguments[slot.index];
            status = argument.key.is_complete() ? set(position, argument.key)
                                                : set_without_key(position, argument, sub_buffers);
        } else if (slot.kind == SlotKind::Step) {
            status = set(position, ArgumentKey::of_number(launch.steps[slot.index]));
        } else if (slot.kind == SlotKind::Scratch) {
            const Allocation scratch = launch.scratch ? *launch.scratch : Allocation{};
            status = set(position, ArgumentKey::of_memory(scratch.memory, scratch.serial));
        } else if (slot.kind == SlotKind::FaultToken) {
            status = set(position, ArgumentKey::of_number(fault_token_));
        } else {
            status = set(position, ArgumentKey::of_memory(record->memory(), record->serial));
        }
        if (status != CL_SUCCESS) fail_to_set(slot, status);
        ++position;
    }
    return sub_buffers;
}

}  // namespace clary::runtime
