// What Xilinx's XRT says of itself, as read from its source. xrt_memory.cpp has its buffers.
#include <cstdio>

#include "tests/layer/disguise.hpp"

namespace clary::layer {
namespace {

cl_icd_dispatch binary_only;

cl_int xrt_platform_info(cl_platform_id platform, cl_platform_info name, size_t room, void* out,
                         size_t* size) {
    if (name == CL_PLATFORM_NAME) return Reply{room, out, size}.text("Xilinx");
    return binary_only.clGetPlatformInfo(platform, name, room, out, size);
}

cl_int xrt_device_info(cl_device_id device, cl_device_info name, size_t room, void* out, size_t* size) {
    const Reply reply{room, out, size};
    if (name > CL_DEVICE_PRINTF_BUFFER_SIZE) return log_refusal(CL_INVALID_VALUE, "an unknown query");
    switch (name) {
        case CL_DEVICE_NAME: return reply.text("xilinx_test_platform");
        case CL_DEVICE_VENDOR: return reply.text("Xilinx");
        case CL_DRIVER_VERSION: return reply.text("1.0");
        case CL_DEVICE_EXTENSIONS: return reply.text("");
        case CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT: return reply.number<cl_uint>(1);
        case CL_DEVICE_MAX_PARAMETER_SIZE: return reply.number<size_t>(2048);
        case CL_DEVICE_LOCAL_MEM_SIZE: return reply.number<cl_ulong>(16384);
        case CL_DEVICE_PROFILE: return reply.text("EMBEDDED_PROFILE");
        case CL_DEVICE_MAX_SAMPLERS: return reply.number<cl_uint>(0);
        case CL_DEVICE_SINGLE_FP_CONFIG:
            return reply.number<cl_device_fp_config>(CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN);
        default: return binary_only.clGetDeviceInfo(device, name, room, out, size);
    }
}

cl_int xrt_argument_info(cl_kernel kernel, cl_uint index, cl_kernel_arg_info name, size_t room, void* out,
                         size_t* size) {
    if (name == CL_KERNEL_ARG_TYPE_QUALIFIER) return log_refusal(CL_INVALID_VALUE, "an unknown query");
    if (name != CL_KERNEL_ARG_ADDRESS_QUALIFIER)
        return binary_only.clGetKernelArgInfo(kernel, index, name, room, out, size);
    cl_uint space = 0;
    binary_only.clGetKernelArgInfo(kernel, index, name, sizeof space, &space, nullptr);
    return Reply{room, out, size}.number<cl_uint>(space == CL_KERNEL_ARG_ADDRESS_GLOBAL     ? 1
                                                  : space == CL_KERNEL_ARG_ADDRESS_CONSTANT ? 2
                                                  : space == CL_KERNEL_ARG_ADDRESS_LOCAL    ? 3
                                                                                            : 0);
}

/// The limit is an attribute that an xclbin may lack. Launches are not held to it.
cl_int xrt_group_info(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info name, size_t room,
                      void* out, size_t* size) {
    if (name == CL_KERNEL_WORK_GROUP_SIZE) return Reply{room, out, size}.number<size_t>(0);
    return binary_only.clGetKernelWorkGroupInfo(kernel, device, name, room, out, size);
}

}  // namespace

cl_int log_refusal(cl_int status, const char* why) {
    std::fprintf(stderr, "[XRT] ERROR: %s\n", why);
    return status;
}

void add_xrt(cl_icd_dispatch& table) {
    binary_only = table;
    divert<xrt_platform_info, is_xrt>(table.clGetPlatformInfo);
    divert<xrt_device_info, is_xrt>(table.clGetDeviceInfo);
    divert<xrt_argument_info, is_xrt>(table.clGetKernelArgInfo);
    divert<xrt_group_info, is_xrt>(table.clGetKernelWorkGroupInfo);
}

}  // namespace clary::layer
