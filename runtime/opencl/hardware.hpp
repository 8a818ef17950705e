// What a driver says of one of its devices.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "manifest/manifest.hpp"
#include "runtime/opencl/handles.hpp"
#include "runtime/opencl/quirks.hpp"

namespace clary::runtime {

struct Hardware {
    cl_device_id id = nullptr;
    cl_platform_id platform_id = nullptr;
    std::string name;
    std::string vendor;
    std::string version;   ///< "OpenCL 3.0 ..."
    std::string driver;    ///< The driver's version.
    std::string language;  ///< "OpenCL C 1.2 ...". Empty if there is no compiler, or it does not say.
    std::string platform;
    std::string platform_version;
    std::string extensions;
    manifest::DeviceKind kind = manifest::DeviceKind::Other;
    manifest::Target target;  ///< What code is written for. Its kind may be another.
    std::uint32_t compute_units = 1;
    std::uint32_t address_bits = 64;
    std::uint64_t global_bytes = 0;
    std::uint64_t largest_buffer = 0;
    std::uint64_t constant_bytes = 0;
    std::size_t alignment = 128;        ///< Of the start of a buffer, in bytes.
    std::size_t argument_bytes = 1024;  ///< What a kernel's arguments may take together.
    std::size_t largest_group = 1;
    std::array<std::size_t, 3> group_limits{1, 1, 1};
    bool shares_host_memory = false;
    bool rounds_division = false;  ///< Whether float32 division and square root can be correctly rounded.
    bool has_compiler = true;
    bool reads_spirv = false;
    bool outdates_loader = false;  ///< Whether a newer ICD loader in this process could crash on its objects.
    Quirks quirks;

    bool has_extension(std::string_view extension) const;
    /// Clary's C needs OpenCL C 1.2, for `static` and `printf`.
    bool has_old_compiler() const;
};

/// Why Clary's kernels may not build on a device that has an old compiler.
std::string describe_old_compiler(const Hardware& hardware);

Hardware describe_hardware(cl_device_id id);

/// "gpu", "cpu" or "accelerator".
std::string_view kind_name(manifest::DeviceKind kind);

}  // namespace clary::runtime
