// A layer for the ICD loader (OPENCL_LAYERS=this library) that counts calls, fails one, or disguises the
// device.
//
//   CLARY_LAYER_DEVICE  binary: no compiler, and no types' names.   gpu: a GPU with memory of its own.
//                       xrt: Xilinx's, with one program at a time (xrt.cpp).   ti: TI's DSP (ti.cpp).
//                       clover: the first device is a GPU that compiles only OpenCL C 1.1.
//                       strict: a GPU that shares the host's memory and gives no more than OpenCL promises.
//                       single: it has no float64.
//   CLARY_LAYER_GROUP   The limit of each kernel's work-group, below the device's.
//   CLARY_LAYER_MEMORY  The bytes that the device says it has.
//   CLARY_LAYER_REFUSE  Where strict and ti refuse too many arguments: build, or by default at the launch.
//   CLARY_LAYER_LOG     A file that gets each call's name, one a line.
//   CLARY_LAYER_FAIL    The number of the call that fails, from 1. Retains and releases do not count.
//   CLARY_LAYER_BREAK   drop:, crash: or hang:, and then how the names of the kernels to spoil end.
//
// layer.hpp has the same controls for a test in the process. The stand-in compilers in tools/ wrap the source
// in their vendors' formats, and this layer unwraps it for the real driver.
#include "tests/layer/layer.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <numeric>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tests/layer/disguise.hpp"

#define EXPORTED extern "C" __attribute__((visibility("default")))

using namespace clary::layer;

namespace {

const cl_icd_dispatch* below = nullptr;
cl_icd_dispatch disguised;  // The driver's functions, or those that disguise it.
cl_icd_dispatch above;      // The same, counted.

struct Ledger {
    std::mutex mutex;
    std::map<std::string, long, std::less<>> calls;
    std::FILE* log = nullptr;
    long until_failure = 0;
    std::map<std::string, long, std::less<>> refusals;  ///< How many more calls of each name are to fail.
    std::string build_options;
    std::map<void*, std::pair<void*, size_t>> shadows;  ///< The driver's mapping behind each, and its size.
    std::atomic<long> references = 0;
    std::atomic<long> programs = 0;
};

Ledger& ledger() {
    static Ledger& shared = *new Ledger;  // Calls go on during exit.
    return shared;
}

/// Returns whether this call is to fail.
bool record_call(std::string_view name, bool may_fail) {
    const std::lock_guard lock(ledger().mutex);
    ++ledger().calls[std::string(name)];
    if (ledger().log != nullptr) {
        std::fprintf(ledger().log, "%.*s\n", static_cast<int>(name.size()), name.data());
        std::fflush(ledger().log);
    }
    if (const auto refused = ledger().refusals.find(name);
        refused != ledger().refusals.end() && refused->second > 0) {
        --refused->second;
        return true;
    }
    return may_fail && ledger().until_failure > 0 && --ledger().until_failure == 0;
}

template <auto member, typename Function>
struct Counted;

template <auto member, typename Result, typename... Arguments>
struct Counted<member, Result (*)(Arguments...)> {
    static inline std::string_view name;

    template <typename Wanted>
    static Wanted find_argument(Arguments... arguments) {
        Wanted found = nullptr;
        const auto look = [&](auto argument) {
            if constexpr (std::is_same_v<decltype(argument), Wanted>) found = argument;
        };
        (look(arguments), ...);
        return found;
    }

    static Result call(Arguments... arguments) {
        const int change = name.starts_with("clRetain") ? 1 : name.starts_with("clRelease") ? -1 : 0;
        if (record_call(name, change == 0)) {
            if constexpr (std::is_pointer_v<Result>) {
                if (auto* status = find_argument<cl_int*>(arguments...)) *status = CL_OUT_OF_HOST_MEMORY;
                return nullptr;
            } else {
                return CL_OUT_OF_HOST_MEMORY;
            }
        }
        const Result result = (disguised.*member)(arguments...);
        const bool succeeded = (result == Result{}) != std::is_pointer_v<Result>;
        if (succeeded) {
            const int made =
                name.starts_with("clCreate") || find_argument<cl_event*>(arguments...) != nullptr ? 1 : 0;
            ledger().references += change + made;
            if (name.find("Program") != std::string_view::npos) ledger().programs += change + made;
        }
        return result;
    }
};

template <auto member>
void count(std::string_view name) {
    using Wrapper = Counted<member, std::remove_reference_t<decltype(above.*member)>>;
    Wrapper::name = name;
    above.*member = Wrapper::call;
}

bool is_binary_only() {
    return poses_as("binary") || poses_as("xrt");
}

bool is_clover(cl_device_id device) {
    if (!poses_as("clover")) return false;
    static cl_device_id first = device;
    return device == first;
}

cl_int device_info(cl_device_id device, cl_device_info name, size_t room, void* out, size_t* size) {
    const Reply reply{room, out, size};
    if (is_clover(device)) {
        if (name == CL_DEVICE_NAME) return reply.text("Clover");
        if (name == CL_DEVICE_OPENCL_C_VERSION) return reply.text("OpenCL C 1.1 ");
    }
    if ((is_clover(device) || poses_as("strict")) && name == CL_DEVICE_TYPE)
        return reply.number<cl_device_type>(CL_DEVICE_TYPE_GPU);
    if (poses_as("strict") && name == CL_DEVICE_SINGLE_FP_CONFIG)
        return reply.number<cl_device_fp_config>(CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN);
    if (poses_as("strict") && name == CL_DEVICE_LOCAL_MEM_SIZE) return reply.number<cl_ulong>(32 << 10);
    if (poses_as("gpu")) {
        if (name == CL_DEVICE_TYPE) return reply.number<cl_device_type>(CL_DEVICE_TYPE_GPU);
        if (name == CL_DEVICE_HOST_UNIFIED_MEMORY) return reply.number<cl_bool>(CL_FALSE);
    }
    if (poses_as("single") && name == CL_DEVICE_EXTENSIONS) return reply.text("cl_khr_int64_base_atomics");
    if (name == CL_DEVICE_GLOBAL_MEM_SIZE && !setting("CLARY_LAYER_MEMORY").empty())
        return reply.number<cl_ulong>(std::strtoull(setting("CLARY_LAYER_MEMORY").data(), nullptr, 10));
    if (is_binary_only()) {
        if (name == CL_DEVICE_TYPE) return reply.number<cl_device_type>(CL_DEVICE_TYPE_ACCELERATOR);
        if (name == CL_DEVICE_COMPILER_AVAILABLE) return reply.number<cl_bool>(CL_FALSE);
        if (name == CL_DEVICE_VERSION) return reply.text("OpenCL 1.0");
        if (name == CL_DEVICE_EXTENSIONS) return reply.text("cl_khr_spir");
        if (name == CL_DEVICE_DOUBLE_FP_CONFIG) return reply.number<cl_device_fp_config>(0);
        if (name == CL_DEVICE_MAX_WORK_GROUP_SIZE) return reply.number<size_t>(UINT_MAX);
    }
    return below->clGetDeviceInfo(device, name, room, out, size);
}

cl_int argument_info(cl_kernel kernel, cl_uint index, cl_kernel_arg_info name, size_t room, void* out,
                     size_t* size) {
    if (poses_as("binary") && name == CL_KERNEL_ARG_TYPE_NAME) return Reply{room, out, size}.text("");
    return below->clGetKernelArgInfo(kernel, index, name, room, out, size);
}

cl_program refuse_program(cl_int cause, cl_int* status) {
    if (status != nullptr) *status = cause;
    return nullptr;
}

cl_program from_source(cl_context context, cl_uint count, const char** texts, const size_t* lengths,
                       cl_int* status) {
    if (is_binary_only()) return refuse_program(CL_INVALID_OPERATION, status);
    return below->clCreateProgramWithSource(context, count, texts, lengths, status);
}

cl_program from_binary(cl_context context, cl_uint count, const cl_device_id* devices, const size_t* sizes,
                       const unsigned char** binaries, cl_int* statuses, cl_int* status) {
    if (poses_as("xrt") && ledger().programs > 0) return refuse_program(CL_OUT_OF_RESOURCES, status);
    constexpr std::string_view mark = "STAND-IN SOURCE:";
    const std::string_view binary(reinterpret_cast<const char*>(binaries[0]), sizes[0]);
    const size_t at = binary.find(mark);
    if (at == std::string_view::npos)
        return below->clCreateProgramWithBinary(context, count, devices, sizes, binaries, statuses, status);
    const std::string source(binary.substr(at + mark.size()));
    const char* text = source.c_str();
    return below->clCreateProgramWithSource(context, 1, &text, nullptr, status);
}

bool has_too_many_arguments(cl_kernel kernel) {
    cl_uint count = 0;
    below->clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, nullptr);
    return (poses_as("strict") || poses_as("ti")) && count > 128;
}

cl_int build_program(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                     void(CL_CALLBACK* notify)(cl_program, void*), void* data) {
    std::string words = options == nullptr ? "" : options;
    {
        const std::lock_guard lock(ledger().mutex);
        ledger().build_options = words;
    }
    if (poses_as("strict") && words.find("correctly-rounded") != std::string::npos)
        return CL_INVALID_BUILD_OPTIONS;
    if (count == 1 && is_clover(*devices)) words += " -cl-std=CL1.1";
    if (poses_as("xrt") || poses_as("ti")) words += " -cl-kernel-arg-info";
    cl_int status = below->clBuildProgram(program, count, devices, words.c_str(), notify, data);
    if (status != CL_SUCCESS || setting("CLARY_LAYER_REFUSE") != "build") return status;
    std::array<cl_kernel, 16> kernels{};
    cl_uint made = 0;
    below->clCreateKernelsInProgram(program, kernels.size(), kernels.data(), &made);
    for (cl_uint index = 0; index < made; ++index) {
        if (has_too_many_arguments(kernels[index])) status = CL_BUILD_PROGRAM_FAILURE;
        below->clReleaseKernel(kernels[index]);
    }
    return status;
}

/// Zero for the driver's own.
size_t group_limit() {
    return std::strtoul(setting("CLARY_LAYER_GROUP").data(), nullptr, 10);
}

cl_int group_info(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info name, size_t room,
                  void* out, size_t* size) {
    if (name == CL_KERNEL_WORK_GROUP_SIZE && group_limit() != 0)
        return Reply{room, out, size}.number(group_limit());
    return below->clGetKernelWorkGroupInfo(kernel, device, name, room, out, size);
}

bool breaks(cl_kernel kernel, std::string_view how) {
    const std::string_view wanted = setting("CLARY_LAYER_BREAK");
    if (!wanted.starts_with(how)) return false;
    std::array<char, 256> name{};
    below->clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, name.size(), name.data(), nullptr);
    return std::string_view(name.data()).ends_with(wanted.substr(how.size()));
}

cl_int launch_kernel(cl_command_queue queue, cl_kernel kernel, cl_uint rank, const size_t* offset,
                     const size_t* items, const size_t* group, cl_uint waits, const cl_event* wait_list,
                     cl_event* event) {
    if (has_too_many_arguments(kernel)) return CL_OUT_OF_RESOURCES;
    if (group_limit() != 0 && group != nullptr &&
        std::accumulate(group, group + rank, size_t{1}, std::multiplies()) > group_limit())
        return CL_INVALID_WORK_GROUP_SIZE;
    if (breaks(kernel, "drop:")) return below->clEnqueueMarkerWithWaitList(queue, waits, wait_list, event);
    if (breaks(kernel, "crash:")) std::abort();
    while (breaks(kernel, "hang:")) pause();
    return below->clEnqueueNDRangeKernel(queue, kernel, rank, offset, items, group, waits, wait_list, event);
}

/// As rusticl does, strict maps a buffer into memory that is gone once it is unmapped. The map must block.
void* map_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags, size_t offset,
                 size_t size, cl_uint waits, const cl_event* wait_list, cl_event* event, cl_int* status) {
    void* mapped = below->clEnqueueMapBuffer(queue, buffer, blocks, flags, offset, size, waits, wait_list,
                                             event, status);
    if (mapped == nullptr || !poses_as("strict")) return mapped;
    void* shadow = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const std::lock_guard lock(ledger().mutex);
    ledger().shadows[shadow] = {mapped, size};
    return std::memcpy(shadow, mapped, size);
}

cl_int unmap_buffer(cl_command_queue queue, cl_mem buffer, void* mapped, cl_uint waits,
                    const cl_event* wait_list, cl_event* event) {
    if (const std::lock_guard lock(ledger().mutex); const auto shadow = ledger().shadows.extract(mapped)) {
        const auto [original, size] = shadow.mapped();
        mapped = std::memcpy(original, shadow.key(), size);
        mprotect(shadow.key(), size, PROT_NONE);
    }
    return below->clEnqueueUnmapMemObject(queue, buffer, mapped, waits, wait_list, event);
}

void count_all() {
#define COUNT(function) count<&cl_icd_dispatch::function>(#function)
    // clang-format off
    COUNT(clGetPlatformInfo); COUNT(clGetDeviceIDs); COUNT(clGetDeviceInfo);
    COUNT(clCreateContext); COUNT(clRetainContext); COUNT(clReleaseContext); COUNT(clGetContextInfo);
    COUNT(clCreateCommandQueue); COUNT(clRetainCommandQueue); COUNT(clReleaseCommandQueue);
    COUNT(clGetCommandQueueInfo); COUNT(clFlush); COUNT(clFinish);
    COUNT(clCreateBuffer); COUNT(clCreateSubBuffer); COUNT(clRetainMemObject); COUNT(clReleaseMemObject);
    COUNT(clGetMemObjectInfo);
    COUNT(clCreateProgramWithSource); COUNT(clCreateProgramWithBinary); COUNT(clCreateProgramWithIL);
    COUNT(clRetainProgram); COUNT(clReleaseProgram); COUNT(clBuildProgram); COUNT(clGetProgramInfo);
    COUNT(clGetProgramBuildInfo);
    COUNT(clCreateKernel); COUNT(clRetainKernel); COUNT(clReleaseKernel); COUNT(clSetKernelArg);
    COUNT(clGetKernelInfo); COUNT(clGetKernelArgInfo); COUNT(clGetKernelWorkGroupInfo);
    COUNT(clWaitForEvents); COUNT(clGetEventInfo); COUNT(clRetainEvent); COUNT(clReleaseEvent);
    COUNT(clSetEventCallback); COUNT(clGetEventProfilingInfo); COUNT(clCreateUserEvent);
    COUNT(clEnqueueReadBuffer); COUNT(clEnqueueReadBufferRect); COUNT(clEnqueueWriteBuffer);
    COUNT(clEnqueueWriteBufferRect); COUNT(clEnqueueFillBuffer); COUNT(clEnqueueCopyBuffer);
    COUNT(clEnqueueMapBuffer); COUNT(clEnqueueUnmapMemObject); COUNT(clEnqueueMigrateMemObjects);
    COUNT(clEnqueueNDRangeKernel); COUNT(clEnqueueMarkerWithWaitList); COUNT(clEnqueueBarrierWithWaitList);
    // clang-format on
#undef COUNT
}

}  // namespace

EXPORTED cl_int clGetLayerInfo(cl_layer_info name, size_t room, void* out, size_t* size) {
    if (name != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
    return Reply{room, out, size}.number<cl_layer_api_version>(CL_LAYER_API_VERSION_100);
}

EXPORTED cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch* target, cl_uint* entries_out,
                            const cl_icd_dispatch** dispatch) {
    below = target;
    std::memcpy(&disguised, target, std::min(entries * sizeof(void*), sizeof disguised));
    disguised.clGetDeviceInfo = device_info;
    disguised.clGetKernelArgInfo = argument_info;
    disguised.clCreateProgramWithSource = from_source;
    disguised.clCreateProgramWithBinary = from_binary;
    disguised.clBuildProgram = build_program;
    disguised.clGetKernelWorkGroupInfo = group_info;
    disguised.clEnqueueNDRangeKernel = launch_kernel;
    disguised.clEnqueueMapBuffer = map_buffer;
    disguised.clEnqueueUnmapMemObject = unmap_buffer;
    add_ti(disguised);
    add_xrt_memory(disguised);
    add_xrt(disguised);
    above = disguised;
    count_all();
    if (const char* path = std::getenv("CLARY_LAYER_LOG")) ledger().log = std::fopen(path, "a");
    if (const char* number = std::getenv("CLARY_LAYER_FAIL")) clary_layer_fail(std::atol(number));
    *entries_out = sizeof above / sizeof(void*);
    *dispatch = &above;
    return CL_SUCCESS;
}

EXPORTED long clary_layer_calls(const char* name) {
    const std::lock_guard lock(ledger().mutex);
    return ledger().calls[name];
}

EXPORTED long clary_layer_fail(long call) {
    const std::lock_guard lock(ledger().mutex);
    return std::exchange(ledger().until_failure, call);
}

EXPORTED long clary_layer_refuse(const char* name, long times) {
    const std::lock_guard lock(ledger().mutex);
    return std::exchange(ledger().refusals[name], times);
}

EXPORTED long clary_layer_references() {
    return ledger().references;
}

EXPORTED const char* clary_layer_build_options() {
    return ledger().build_options.c_str();
}
