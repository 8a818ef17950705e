#include "runtime/opencl/selection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <tuple>

#include "runtime/opencl/library.hpp"
#include "runtime/opencl/opencl.hpp"
#include "runtime/support/error.hpp"
#include "runtime/support/fork.hpp"
#include "runtime/support/text.hpp"

namespace clary::runtime {
namespace {

using manifest::DeviceKind;

struct Discovery {
    std::vector<Hardware> devices;
    std::vector<std::string> problems;
};

auto preference(const Hardware& hardware) {
    const DeviceKind kind = hardware.kind;
    // An accelerator comes last because it may be an emulator, or have no compiler.
    return std::tuple(!hardware.has_old_compiler(), kind == DeviceKind::Gpu, kind == DeviceKind::Cpu,
                      !hardware.shares_host_memory, hardware.compute_units);
}

void add_devices(cl_platform_id platform, std::vector<Hardware>& found) {
    cl_uint count = 0;
    const cl_int status = clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count);
    if (status != CL_DEVICE_NOT_FOUND) check(status, "clGetDeviceIDs");
    if (count == 0) return;
    std::vector<cl_device_id> ids(count);
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, ids.data(), nullptr), "clGetDeviceIDs");
    for (cl_device_id id : ids) {
        if (query<CL_DEVICE_AVAILABLE>(cl::Device(id, true), "clGetDeviceInfo") == CL_TRUE)
            found.push_back(describe_hardware(id));
    }
}

std::vector<cl::Platform> find_platforms() {
    // Khronos' loader, which CUDA ships, splits these lists by writing into the environment. Another loader,
    // such as PyOpenCL's or a child process's, would see only their first entries.
    const std::string drivers = system::setting("OCL_ICD_FILENAMES"),
                      layers = system::setting("OPENCL_LAYERS");
    std::vector<cl::Platform> platforms;
    const cl_int status = cl::Platform::get(&platforms);
    system::restore_setting("OCL_ICD_FILENAMES", drivers);
    system::restore_setting("OPENCL_LAYERS", layers);
    if (status != CL_PLATFORM_NOT_FOUND_KHR && status != CL_INVALID_VALUE) check(status, "clGetPlatformIDs");
    return platforms;
}

Discovery discover() {
    require_unforked();
    system::watch_for_fork();
    if (!opencl_library().problem.empty()) return {.problems = {opencl_library().problem}};
    Discovery found;
    for (const cl::Platform& platform : find_platforms()) {
        try {
            add_devices(platform(), found.devices);
        } catch (const Error& error) {  // One broken driver must not hide the others.
            found.problems.push_back(fmt::format("The driver \"{}\" is left out: {}",
                                                 platform.getInfo<CL_PLATFORM_NAME>(), error.what()));
        }
    }
    if (found.devices.empty() && !found.problems.empty()) {
        throw Error(ErrorKind::Device, join(found.problems, "\n"));
    }
    std::stable_sort(found.devices.begin(), found.devices.end(),
                     [](const Hardware& a, const Hardware& b) { return preference(a) > preference(b); });
    return found;
}

/// One that throws is tried again at the next call.
const Discovery& discovered() {
    static const Discovery once = discover();
    return once;
}

std::string lower_case(std::string_view text) {
    std::string lowered(text);
    for (char& letter : lowered) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    return lowered;
}

bool matches(const Hardware& hardware, const std::string& wanted) {
    if (wanted == "gpu" || wanted == "cpu" || wanted == "accelerator")
        return kind_name(hardware.kind) == wanted;
    return contains(lower_case(hardware.name + "\n" + hardware.vendor + "\n" + hardware.platform), wanted) ||
           wanted == hardware.quirks.nickname;
}

}  // namespace

const std::vector<Hardware>& list_hardware() {
    return discovered().devices;
}

std::vector<std::string> diagnose_drivers() {
    std::vector<std::string> findings = discovered().problems;
    bool has_nvidia = false;
    for (const Hardware& hardware : list_hardware()) {
        has_nvidia |= matches(hardware, "nvidia");
        if (hardware.has_old_compiler()) findings.push_back(describe_old_compiler(hardware));
        if (!hardware.target.has_float64 && !hardware.quirks.float64_setting.empty()) {
            findings.push_back(fmt::format("{} offers float64, with no subnormal numbers, once {}=1 is set.",
                                           hardware.name, hardware.quirks.float64_setting));
        }
    }
    for (std::string& finding : system::driver_findings(!list_hardware().empty(), has_nvidia))
        findings.push_back(std::move(finding));
    if (list_hardware().empty()) {
        findings.emplace_back(
            "Install your GPU maker's OpenCL driver, or PoCL to run on the CPU (Debian and Ubuntu: sudo apt "
            "install pocl-opencl-icd).");
    }
    return findings;
}

std::size_t select_hardware(std::string_view selector) {
    const std::vector<Hardware>& devices = list_hardware();
    if (devices.empty()) {
        throw Error(ErrorKind::Device, "No OpenCL device was found. " + join(diagnose_drivers(), " "));
    }
    const std::string given = selector.empty() ? system::setting("CLARY_DEVICE") : std::string(selector);
    const std::string wanted = lower_case(trim(given));
    std::size_t index = 0;
    const auto [end, failure] = std::from_chars(wanted.data(), wanted.data() + wanted.size(), index);
    const bool is_number = failure == std::errc() && end == wanted.data() + wanted.size();
    if (is_number && index < devices.size()) return index;

    std::string listing;
    for (index = 0; index < devices.size(); ++index) {
        // A longer number, such as 4090, is part of a name.
        if ((!is_number || wanted.size() > 2) && matches(devices[index], wanted)) return index;
        listing += fmt::format("\n  {}: {} ({}, {})", index, devices[index].name,
                               kind_name(devices[index].kind), devices[index].platform);
    }
    for (const std::string& finding : diagnose_drivers()) listing += "\n" + finding;
    throw Error(ErrorKind::Device,
                fmt::format("No OpenCL device matches {}\"{}\". Give gpu, cpu, an index or part of a name:{}",
                            selector.empty() ? "CLARY_DEVICE=" : "", given, listing));
}

}  // namespace clary::runtime
