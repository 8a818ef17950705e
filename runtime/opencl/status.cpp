#include "runtime/opencl/status.hpp"

#include <fmt/core.h>

#include <array>

#include "runtime/opencl/library.hpp"
#include "runtime/support/error.hpp"

namespace clary::runtime {
namespace {

// clang-format off
constexpr std::array<std::string_view, 19> statuses_from_1{
    "DEVICE_NOT_FOUND", "DEVICE_NOT_AVAILABLE", "COMPILER_NOT_AVAILABLE", "MEM_OBJECT_ALLOCATION_FAILURE",
    "OUT_OF_RESOURCES", "OUT_OF_HOST_MEMORY", "PROFILING_INFO_NOT_AVAILABLE", "MEM_COPY_OVERLAP",
    "IMAGE_FORMAT_MISMATCH", "IMAGE_FORMAT_NOT_SUPPORTED", "BUILD_PROGRAM_FAILURE", "MAP_FAILURE",
    "MISALIGNED_SUB_BUFFER_OFFSET", "EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST", "COMPILE_PROGRAM_FAILURE",
    "LINKER_NOT_AVAILABLE", "LINK_PROGRAM_FAILURE", "DEVICE_PARTITION_FAILED",
    "KERNEL_ARG_INFO_NOT_AVAILABLE",
};
constexpr std::array<std::string_view, 39> statuses_from_30{
    "INVALID_VALUE", "INVALID_DEVICE_TYPE", "INVALID_PLATFORM", "INVALID_DEVICE", "INVALID_CONTEXT",
    "INVALID_QUEUE_PROPERTIES", "INVALID_COMMAND_QUEUE", "INVALID_HOST_PTR", "INVALID_MEM_OBJECT",
    "INVALID_IMAGE_FORMAT_DESCRIPTOR", "INVALID_IMAGE_SIZE", "INVALID_SAMPLER", "INVALID_BINARY",
    "INVALID_BUILD_OPTIONS", "INVALID_PROGRAM", "INVALID_PROGRAM_EXECUTABLE", "INVALID_KERNEL_NAME",
    "INVALID_KERNEL_DEFINITION", "INVALID_KERNEL", "INVALID_ARG_INDEX", "INVALID_ARG_VALUE",
    "INVALID_ARG_SIZE", "INVALID_KERNEL_ARGS", "INVALID_WORK_DIMENSION", "INVALID_WORK_GROUP_SIZE",
    "INVALID_WORK_ITEM_SIZE", "INVALID_GLOBAL_OFFSET", "INVALID_EVENT_WAIT_LIST", "INVALID_EVENT",
    "INVALID_OPERATION", "INVALID_GL_OBJECT", "INVALID_BUFFER_SIZE", "INVALID_MIP_LEVEL",
    "INVALID_GLOBAL_WORK_SIZE", "INVALID_PROPERTY", "INVALID_IMAGE_DESCRIPTOR", "INVALID_COMPILER_OPTIONS",
    "INVALID_LINKER_OPTIONS", "INVALID_DEVICE_PARTITION_COUNT",
};
// clang-format on

std::string_view advice_for(cl_int status) {
    switch (status) {
        case CL_MEM_OBJECT_ALLOCATION_FAILURE: return "The device is out of memory: free some arrays.";
        case CL_OUT_OF_HOST_MEMORY: return "The host is out of memory: free some, and try again.";
        case CL_OUT_OF_RESOURCES:
        case CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST:
        case CL_INVALID_COMMAND_QUEUE:
            return "The device ran out of memory or registers, or an unchecked kernel wrote out of bounds. "
                   "Try smaller arrays or work-groups, with checks on.";
        case CL_DEVICE_NOT_AVAILABLE: return "Another process may be holding the device.";
        default: return "Check the driver with `clinfo`, or choose another device with CLARY_DEVICE.";
    }
}

}  // namespace

std::string status_name(cl_int status) {
    if (status <= -1 && status >= -19) return fmt::format("CL_{}", statuses_from_1.at(-status - 1));
    if (status <= -30 && status >= -68) return fmt::format("CL_{}", statuses_from_30.at(-status - 30));
    if (!missing_function(status).empty())
        return fmt::format("no {} in the library", missing_function(status));
    return fmt::format("status {}", status);
}

bool is_out_of_memory(cl_int status) {
    return status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_RESOURCES ||
           status == CL_OUT_OF_HOST_MEMORY;
}

void fail_call(cl_int status, std::string_view call) {
    if (!missing_function(status).empty()) {
        throw Error(ErrorKind::Device, fmt::format("The OpenCL library {} has no {}. Install a newer one, or "
                                                   "name another with CLARY_OPENCL_LIBRARY.",
                                                   opencl_library().name, missing_function(status)));
    }
    throw Error(ErrorKind::Device,
                fmt::format("{} failed with {}. {}", call, status_name(status), advice_for(status)));
}

}  // namespace clary::runtime
