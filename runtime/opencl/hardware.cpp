#include "runtime/opencl/hardware.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "runtime/opencl/opencl.hpp"
#include "runtime/support/error.hpp"
#include "runtime/support/text.hpp"

namespace clary::runtime {
namespace {

using manifest::DeviceKind;

template <cl_uint name>
auto ask(const cl::Device& device) {
    return query<name>(device, "clGetDeviceInfo");
}

/// In version 2 of cl_khr_icd, a tag starts the driver's table of calls, and the loader fills the next word.
bool lacks_dispatch_data(const cl::Platform& platform) {
    constexpr auto tag = static_cast<std::uintptr_t>(sizeof(void*) == 8 ? 0x4F50454E434C3331 : 0x434C3331);
    if (!contains(query<CL_PLATFORM_EXTENSIONS>(platform, "clGetPlatformInfo"), "cl_khr_icd")) return false;
    const auto* words = reinterpret_cast<const std::uintptr_t* const*>(platform());
    return words[0] != nullptr && *words[0] == tag && words[1] == nullptr;
}

}  // namespace

bool Hardware::has_extension(std::string_view extension) const {
    return contains(fmt::format(" {} ", extensions), fmt::format(" {} ", extension));
}

bool Hardware::has_old_compiler() const {
    return language.starts_with("OpenCL C 1.0") || language.starts_with("OpenCL C 1.1");
}

std::string describe_old_compiler(const Hardware& hardware) {
    return fmt::format("{} compiles only {}, and most of Clary's kernels need 1.2, so it comes last.",
                       hardware.name, hardware.language);
}

std::string_view kind_name(DeviceKind kind) {
    return kind == DeviceKind::Gpu ? "gpu" : kind == DeviceKind::Cpu ? "cpu" : "accelerator";
}

Hardware describe_hardware(cl_device_id id) {
    const cl::Device device(id, true);
    Hardware hardware{.id = id};
    check(device.getInfo(CL_DEVICE_PLATFORM, &hardware.platform_id), "clGetDeviceInfo");
    const cl::Platform platform(hardware.platform_id);
    hardware.platform = trim(query<CL_PLATFORM_NAME>(platform, "clGetPlatformInfo"));
    hardware.platform_version = trim(query<CL_PLATFORM_VERSION>(platform, "clGetPlatformInfo"));
    hardware.name = trim(ask<CL_DEVICE_NAME>(device));
    hardware.vendor = trim(ask<CL_DEVICE_VENDOR>(device));
    hardware.version = trim(ask<CL_DEVICE_VERSION>(device));
    hardware.driver = trim(ask<CL_DRIVER_VERSION>(device));
    hardware.extensions = trim(ask<CL_DEVICE_EXTENSIONS>(device));
    hardware.compute_units = std::max(ask<CL_DEVICE_MAX_COMPUTE_UNITS>(device), 1U);
    hardware.address_bits = ask<CL_DEVICE_ADDRESS_BITS>(device);
    hardware.global_bytes = ask<CL_DEVICE_GLOBAL_MEM_SIZE>(device);
    hardware.largest_buffer = ask<CL_DEVICE_MAX_MEM_ALLOC_SIZE>(device);
    hardware.constant_bytes = ask<CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE>(device);
    hardware.alignment = std::max(ask<CL_DEVICE_MEM_BASE_ADDR_ALIGN>(device) / 8, 1U);
    hardware.largest_group = std::max<std::size_t>(ask<CL_DEVICE_MAX_WORK_GROUP_SIZE>(device), 1);
    const auto limits = ask<CL_DEVICE_MAX_WORK_ITEM_SIZES>(device);
    for (std::size_t axis = 0; axis < std::min<std::size_t>(limits.size(), 3); ++axis) {
        hardware.group_limits.at(axis) = std::max<std::size_t>(limits[axis], 1);
    }
    hardware.has_compiler = ask<CL_DEVICE_COMPILER_AVAILABLE>(device) == CL_TRUE;
    if (hardware.has_compiler) device.getInfo(CL_DEVICE_OPENCL_C_VERSION, &hardware.language);  // New in 1.1.
    hardware.language = std::string(trim(hardware.language));
    hardware.argument_bytes = ask<CL_DEVICE_MAX_PARAMETER_SIZE>(device);
    hardware.rounds_division =
        (ask<CL_DEVICE_SINGLE_FP_CONFIG>(device) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;

    if ((ask<CL_DEVICE_ENDIAN_LITTLE>(device) == CL_TRUE) != (std::endian::native == std::endian::little)) {
        throw Error(ErrorKind::Device,
                    fmt::format("{} stores numbers in another byte order than the host.", hardware.name));
    }

    const cl_device_type type = ask<CL_DEVICE_TYPE>(device);
    hardware.kind = (type & CL_DEVICE_TYPE_GPU) != 0   ? DeviceKind::Gpu
                    : (type & CL_DEVICE_TYPE_CPU) != 0 ? DeviceKind::Cpu
                                                       : DeviceKind::Other;
    hardware.target = {
        .kind = hardware.kind,
        .has_float64 = hardware.has_extension("cl_khr_fp64"),
        .has_int64_atomics = hardware.has_extension("cl_khr_int64_base_atomics"),
        .float_lanes = std::max(static_cast<int>(ask<CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT>(device)), 1),
        .local_bytes = static_cast<std::size_t>(ask<CL_DEVICE_LOCAL_MEM_SIZE>(device)),
    };
    hardware.quirks = quirks_of(hardware);
    if (hardware.quirks.limits_loops) hardware.target.kind = DeviceKind::Gpu;
    cl_bool unified = CL_FALSE;
    device.getInfo(CL_DEVICE_HOST_UNIFIED_MEMORY, &unified);  // Deprecated in 2.0, so it may be refused.
    hardware.shares_host_memory = (type & CL_DEVICE_TYPE_CPU) != 0 || unified == CL_TRUE;
    // A driver may log each query that it refuses.
    if (hardware.version >= "OpenCL 2.1" || hardware.has_extension("cl_khr_il_program")) {
        std::string languages;
        device.getInfo(CL_DEVICE_IL_VERSION_KHR, &languages);
        hardware.reads_spirv = contains(languages, "SPIR-V");
    }
    hardware.outdates_loader = lacks_dispatch_data(platform);
    return hardware;
}

}  // namespace clary::runtime
