// What TI's driver for its DSPs says of itself, as read from version 1.2.0.2.
#include "tests/layer/disguise.hpp"

namespace clary::layer {
namespace {

cl_icd_dispatch plain;

bool is_ti() {
    return poses_as("ti");
}

cl_int ti_platform_info(cl_platform_id platform, cl_platform_info name, size_t room, void* out,
                        size_t* size) {
    if (name == CL_PLATFORM_NAME) return Reply{room, out, size}.text("TI AM57x");
    return plain.clGetPlatformInfo(platform, name, room, out, size);
}

cl_int ti_device_info(cl_device_id device, cl_device_info name, size_t room, void* out, size_t* size) {
    const Reply reply{room, out, size};
    switch (name) {
        case CL_DEVICE_TYPE: return reply.number<cl_device_type>(CL_DEVICE_TYPE_ACCELERATOR);
        case CL_DEVICE_NAME: return reply.text("TI Multicore C66 DSP");
        case CL_DEVICE_VENDOR: return reply.text("Texas Instruments, Inc.");
        case CL_DEVICE_VERSION: return reply.text("OpenCL 1.2 ");
        case CL_DEVICE_EXTENSIONS:
            return reply.text(setting("TI_OCL_ENABLE_FP64").empty() ? "cl_ti_msmc_buffers"
                                                                    : "cl_khr_fp64 cl_ti_msmc_buffers");
        case CL_DEVICE_ADDRESS_BITS: return reply.number<cl_uint>(32);
        case CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT: return reply.number<cl_uint>(2);
        case CL_DEVICE_MAX_WORK_GROUP_SIZE: return reply.number<size_t>(size_t{1} << 30);
        case CL_DEVICE_MAX_PARAMETER_SIZE: return reply.number<size_t>(1024);
        case CL_DEVICE_SINGLE_FP_CONFIG:
            return reply.number<cl_device_fp_config>(CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN);
        case CL_DEVICE_IMAGE_SUPPORT:
        case CL_DEVICE_MAX_SAMPLERS:
        case CL_DEVICE_MAX_READ_IMAGE_ARGS:
        case CL_DEVICE_MAX_WRITE_IMAGE_ARGS: return reply.number<cl_uint>(0);
        case CL_DEVICE_IL_VERSION: return CL_INVALID_VALUE;
        default: return plain.clGetDeviceInfo(device, name, room, out, size);
    }
}

/// The address space and the qualifiers are always known. A binary may lack the rest.
cl_int ti_argument_info(cl_kernel kernel, cl_uint index, cl_kernel_arg_info name, size_t room, void* out,
                        size_t* size) {
    if (name == CL_KERNEL_ARG_NAME || name == CL_KERNEL_ARG_TYPE_NAME)
        return CL_KERNEL_ARG_INFO_NOT_AVAILABLE;
    return plain.clGetKernelArgInfo(kernel, index, name, room, out, size);
}

cl_mem refuse_image(cl_context, cl_mem_flags, const cl_image_format*, const cl_image_desc*, void*,
                    cl_int* status) {
    if (status != nullptr) *status = CL_INVALID_OPERATION;
    return nullptr;
}

cl_sampler refuse_sampler(cl_context, cl_bool, cl_addressing_mode, cl_filter_mode, cl_int* status) {
    if (status != nullptr) *status = CL_INVALID_OPERATION;
    return nullptr;
}

}  // namespace

void add_ti(cl_icd_dispatch& table) {
    plain = table;
    divert<ti_platform_info, is_ti>(table.clGetPlatformInfo);
    divert<ti_device_info, is_ti>(table.clGetDeviceInfo);
    divert<ti_argument_info, is_ti>(table.clGetKernelArgInfo);
    divert<refuse_image, is_ti>(table.clCreateImage);
    divert<refuse_sampler, is_ti>(table.clCreateSampler);
}

}  // namespace clary::layer
