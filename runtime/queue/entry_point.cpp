#include "runtime/queue/entry_point.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/support/error.hpp"

namespace clary::runtime {

std::string excess_arguments(const manifest::Kernel& kernel, const manifest::Variant& variant,
                             const Hardware& hardware) {
    using manifest::SlotKind;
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

Entry::Entry(cl_program program, const manifest::Kernel& kernel, const manifest::Variant& variant,
             const Hardware& hardware)
    : may_fault(std::any_of(variant.slots.begin(), variant.slots.end(),
                            [](const manifest::Slot& slot) {
                                return slot.kind == manifest::SlotKind::FaultRecord ||
                                       slot.kind == manifest::SlotKind::FaultToken;
                            })),
      marks_(variant.slots.size()) {
    cl_int status = CL_SUCCESS;
    kernel_ = cl::Kernel(clCreateKernel(program, variant.entry.c_str(), &status));
    if (status != CL_INVALID_KERNEL_NAME) check(status, "clCreateKernel");
    if (status != CL_SUCCESS ||
        query<CL_KERNEL_NUM_ARGS>(kernel_, "clGetKernelInfo") != variant.slots.size()) {
        throw Error(ErrorKind::Build,
                    fmt::format("The binary has no function {} with {} parameters, which kernel {} needs.",
                                variant.entry, variant.slots.size(), kernel.name));
    }
    const auto ask = [&](cl_kernel_work_group_info name, auto& answer) {
        check(clGetKernelWorkGroupInfo(kernel_(), hardware.id, name, sizeof answer, &answer, nullptr),
              "clGetKernelWorkGroupInfo");
    };
    cl_ulong reported_local = 0;
    ask(CL_KERNEL_WORK_GROUP_SIZE, limits.total);
    ask(CL_KERNEL_COMPILE_WORK_GROUP_SIZE, limits.required);
    ask(CL_KERNEL_LOCAL_MEM_SIZE, reported_local);
    limits.total = std::clamp<std::size_t>(limits.total, 1, private_memory_limit(kernel, hardware));
    limits.along = hardware.group_limits;
    local_bytes = std::max<std::size_t>(reported_local, kernel.local_bytes);
}

}  // namespace clary::runtime
