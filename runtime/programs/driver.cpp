#include "runtime/programs/driver.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "manifest/build_options.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/opencl/library.hpp"
#include "runtime/queue/entry_point.hpp"
#include "runtime/support/settings.hpp"
#include "runtime/support/text.hpp"

namespace clary::runtime {
namespace {

[[noreturn]] void fail_no_compiler(const Hardware& hardware) {
    throw Error(
        ErrorKind::Build,
        fmt::format(
            "{} runs only binaries: its driver cannot compile OpenCL C. Name an offline compiler with "
            "CLARY_COMPILER (such as \"v++ --platform NAME\" or \"clocl\"), or load a bundle from `clary "
            "build`.",
            hardware.name));
}

[[noreturn]] void fail_binary(const Hardware& hardware, std::string_view name, std::string_view call,
                              cl_int status) {
    throw Error(ErrorKind::Build, fmt::format("{} is not a binary for {}, or is damaged ({}: {}).", name,
                                              hardware.name, call, status_name(status)));
}

/// The first source also loads the built-in functions, which take 120 MiB in PoCL 3.1.
void require_memory_to_build(DeviceState& device, bool is_source) {
    constexpr std::size_t built_ins = std::size_t{128} << 20;
    if (!device.hardware.quirks.build_needs_reserve) return;
    device.pool.require_host_memory(driver_reserve + (is_source && !device.has_built_source ? built_ins : 0),
                                    "building a program");
    if (is_source) device.has_built_source = true;
}

/// A line for the top of a failed build's message, or nothing.
std::string likely_cause(const Hardware& hardware, const Image& image) {
    if (!image.manifest || image.hand_written) return "";
    if (image.format == ImageFormat::Source && hardware.has_old_compiler())
        return describe_old_compiler(hardware) + "\n";
    for (const manifest::Kernel& kernel : image.manifest->kernels) {
        for (const manifest::Variant& variant : kernel.variants) {
            if (const std::string excess = excess_arguments(kernel, variant, hardware); !excess.empty())
                return excess + "\n";
        }
    }
    return "";
}

cl::Program create_from_source(const Device& device, const std::string& source) {
    if (!device.hardware().has_compiler) fail_no_compiler(device.hardware());
    const char* text = source.c_str();
    cl_int status = CL_SUCCESS;
    cl::Program program(clCreateProgramWithSource(device.context(), 1, &text, nullptr, &status));
    if (status == CL_INVALID_OPERATION) fail_no_compiler(device.hardware());
    check(status, "clCreateProgramWithSource");
    return program;
}

cl::Program create_from_spirv(const Device& device, std::string_view bytes, std::string_view name) {
    const Hardware& hardware = device.hardware();
    // It is new in OpenCL 2.1, and an extension before.
    void* found = hardware.version >= "OpenCL 2.1" ? opencl_library().find("clCreateProgramWithIL") : nullptr;
    if (found == nullptr)
        found = clGetExtensionFunctionAddressForPlatform(hardware.platform_id, "clCreateProgramWithILKHR");
    if (found == nullptr)
        throw Error(ErrorKind::Build,
                    fmt::format("{} is SPIR-V, which this OpenCL library cannot load.", name));
    using Create = cl_program(CL_API_CALL*)(cl_context, const void*, std::size_t, cl_int*);
    cl_int status = CL_SUCCESS;
    cl::Program program(
        reinterpret_cast<Create>(found)(device.context(), bytes.data(), bytes.size(), &status));
    if (status == CL_INVALID_VALUE || status == CL_INVALID_OPERATION)
        fail_binary(hardware, name, "clCreateProgramWithIL", status);
    check(status, "clCreateProgramWithIL");
    return program;
}

cl::Program create_from_binary(const Device& device, const std::string& bytes, std::string_view name) {
    const auto* data = reinterpret_cast<const unsigned char*>(bytes.c_str());
    const std::size_t size = bytes.size();
    cl_int status = CL_SUCCESS;
    cl::Program program(clCreateProgramWithBinary(device.context(), 1, &device.hardware().id, &size, &data,
                                                  nullptr, &status));
    if (status == CL_INVALID_BINARY || status == CL_INVALID_VALUE)
        fail_binary(device.hardware(), name, "clCreateProgramWithBinary", status);
    check(status, "clCreateProgramWithBinary");
    return program;
}

/// NVIDIA's devices have had the instruction since compute capability 6.
bool adds_doubles_atomically(const Hardware& hardware) {
    constexpr cl_device_info major_capability = 0x4000;
    cl_uint major = 0;
    return hardware.has_extension("cl_nv_device_attribute_query") &&
           clGetDeviceInfo(hardware.id, major_capability, sizeof major, &major, nullptr) == CL_SUCCESS &&
           major >= 6;
}

}  // namespace

std::string driver_options(const Hardware& hardware, const Image& image) {
    const bool is_source = image.format == ImageFormat::Source;
    std::string options = is_source                           ? image.options
                          : image.format == ImageFormat::Spir ? "-x spir -spir-std=1.2"
                                                              : "";
    if (image.hand_written && (is_source || hardware.quirks.describes_binaries_if_asked))
        options += " -cl-kernel-arg-info";
    const bool is_compiled_now =
        is_source || image.format == ImageFormat::Spir || image.format == ImageFormat::SpirV;
    if (is_compiled_now && hardware.rounds_division && wants_exact_division(image))
        options += fmt::format(" {}", exact_division_option);
    if (is_compiled_now && disables_optimiser()) options += " -cl-opt-disable";
    if (is_source && !image.hand_written && hardware.quirks.breaks_copysign)
        options += " -DCLARY_OWN_COPYSIGN";
    if (is_source && !image.hand_written && adds_doubles_atomically(hardware))
        options += " -DCLARY_NV_ADDS_DOUBLES";
    if (is_source && hardware.has_extension("cl_nv_compiler_options")) {
        for (const std::string& word : split_words(image.options)) {
            if (word.starts_with(manifest::register_limit_option))
                options += " -cl-nv-maxrregcount=" + word.substr(manifest::register_limit_option.size());
        }
    }
    return std::string(trim(options));
}

cl::Program build_with_driver(const Device& device, const Image& image, std::string_view name) {
    const Hardware& hardware = device.hardware();
    const bool is_source = image.format == ImageFormat::Source;
    require_memory_to_build(device.state(), is_source);
    cl::Program program = is_source ? create_from_source(device, image.bytes)
                          : image.format == ImageFormat::SpirV
                              ? create_from_spirv(device, image.bytes, name)
                              : create_from_binary(device, image.bytes, name);
    const std::string options = driver_options(hardware, image);
    const cl_int status = clBuildProgram(program(), 1, &hardware.id, options.c_str(), nullptr, nullptr);
    if (status == CL_SUCCESS) return program;
    if (status == CL_COMPILER_NOT_AVAILABLE) fail_no_compiler(hardware);
    const std::string cause = likely_cause(hardware, image);
    if (status != CL_BUILD_PROGRAM_FAILURE && status != CL_INVALID_BUILD_OPTIONS &&
        status != CL_INVALID_BINARY && cause.empty()) {
        fail_call(status, "clBuildProgram");
    }
    const std::string log = program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(cl::Device(hardware.id, true));
    const std::string given = status == CL_INVALID_BUILD_OPTIONS
                                  ? fmt::format(" with the options \"{}\"", trim(image.options))
                                  : "";
    throw Error(ErrorKind::Build,
                fmt::format("{}The driver of {} refused {}{} ({}){}\n{}", cause, hardware.name, name, given,
                            status_name(status),
                            is_source ? ":" : ". It is for another device, or damaged:", trim(log)));
}

Image fetch_binary(const Device& device, const cl::Program& program) {
    const Hardware& hardware = device.hardware();
    // An adopted context may have other devices too.
    const auto devices = query<CL_PROGRAM_DEVICES>(program, "clGetProgramInfo");
    const auto sizes = query<CL_PROGRAM_BINARY_SIZES>(program, "clGetProgramInfo");
    std::vector<std::string> binaries(sizes.size());
    std::vector<char*> places;
    for (std::size_t index = 0; index < sizes.size(); ++index) {
        binaries[index].resize(sizes[index]);
        places.push_back(binaries[index].data());
    }
    check(clGetProgramInfo(program(), CL_PROGRAM_BINARIES, places.size() * sizeof(char*), places.data(),
                           nullptr),
          "clGetProgramInfo");
    for (std::size_t index = 0; index < std::min(devices.size(), sizes.size()); ++index) {
        if (devices[index]() != hardware.id || sizes[index] == 0) continue;
        return {.format = ImageFormat::Driver,
                .bytes = std::move(binaries[index]),
                .compiler = "driver",
                .device = hardware.name,
                .platform = hardware.platform,
                .driver = hardware.driver};
    }
    throw Error(ErrorKind::Build,
                fmt::format("The driver of {} gives no binary for the program.", hardware.name));
}

}  // namespace clary::runtime
