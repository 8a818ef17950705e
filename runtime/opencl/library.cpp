#include "runtime/opencl/library.hpp"

#include <fmt/core.h>

#include <array>
#include <tuple>
#include <type_traits>

#include "runtime/support/system.hpp"

namespace clary::runtime {
namespace {

#define CLARY_ENUMERATOR(name, count) name,
enum class OpenCLFunction : std::uint8_t { CLARY_OPENCL_FUNCTIONS(CLARY_ENUMERATOR) };

#define CLARY_NAME(name, count) #name,
constexpr std::array function_names{CLARY_OPENCL_FUNCTIONS(CLARY_NAME)};

/// The statuses of missing functions count down from here, far from those of Khronos and the vendors.
constexpr cl_int first_missing_status = -1'000'000;

OpenCLLibrary open_opencl_library() {
    if (const std::string named = system::setting("CLARY_OPENCL_LIBRARY"); !named.empty()) {
        const auto [handle, error] = system::load_library(named);
        if (handle != nullptr) return {.name = named, .handle = handle};
        return {.problem =
                    fmt::format("CLARY_OPENCL_LIBRARY names a library that does not load: {}.", error)};
    }
    // Oclgrind and tracers work by being preloaded.
    if (void* program = system::program_library();
        system::find_symbol(program, "clGetPlatformIDs") != nullptr)
        return {.name = "of this program", .handle = program};
    const auto [handle, error] = system::load_library(CLARY_DEFAULT_OPENCL_LIBRARY);
    if (handle != nullptr) return {.name = CLARY_DEFAULT_OPENCL_LIBRARY, .handle = handle};
    // Some vendors' libraries have no version in their names.
    for (const char* name : {"libOpenCL.so.1", "libOpenCL.so"}) {
        if (void* other = system::load_library(name).handle) return {.name = name, .handle = other};
    }
    return {.problem = fmt::format(
                "The OpenCL library does not load: {}. Install it (Debian and Ubuntu: sudo apt install "
                "ocl-icd-libopencl1), or set CLARY_OPENCL_LIBRARY to the path of your device maker's.",
                error)};
}

void* address_of(OpenCLFunction function) {
    static const auto addresses = [] {
        std::array<void*, function_names.size()> found{};
        for (std::size_t index = 0; index < found.size(); ++index)
            found[index] = opencl_library().find(function_names[index]);
        return found;
    }();
    return addresses[static_cast<std::size_t>(function)];
}

template <typename Function>
struct Forwarder;

template <typename Returned, typename... Parameters>
struct Forwarder<Returned(Parameters...)> {
    using Result = Returned;
    template <std::size_t position>
    using Parameter = std::tuple_element_t<position, std::tuple<Parameters...>>;

    static Result call(OpenCLFunction function, Parameters... arguments) {
        if (void* address = address_of(function)) [[likely]]
            return reinterpret_cast<Result (*)(Parameters...)>(address)(arguments...);
        const cl_int status = first_missing_status - static_cast<cl_int>(function);
        if constexpr (std::is_same_v<Result, cl_int>) {
            return status;
        } else {
            // A function that returns an object gives its status through its last parameter.
            constexpr std::size_t last = sizeof...(Parameters) - 1;
            if constexpr (std::is_same_v<Parameter<last>, cl_int*>) {
                if (cl_int* place = std::get<last>(std::tie(arguments...))) *place = status;
            }
            return nullptr;
        }
    }
};

}  // namespace

void* OpenCLLibrary::find(const char* function) const {
    return handle == nullptr ? nullptr : system::find_symbol(handle, function);
}

const OpenCLLibrary& opencl_library() {
    // Never destroyed: a user's static may release objects during exit.
    static const OpenCLLibrary& library = *new OpenCLLibrary(open_opencl_library());
    return library;
}

std::string_view missing_function(cl_int status) {
    const std::int64_t index = std::int64_t{first_missing_status} - status;
    return index >= 0 && index < std::ssize(function_names) ? function_names.at(index) : "";
}

}  // namespace clary::runtime

// Each definition takes its types from Khronos' declaration.
#define CLARY_EACH_1(F, name) F(name, 0)
#define CLARY_EACH_2(F, name) CLARY_EACH_1(F, name), F(name, 1)
#define CLARY_EACH_3(F, name) CLARY_EACH_2(F, name), F(name, 2)
#define CLARY_EACH_4(F, name) CLARY_EACH_3(F, name), F(name, 3)
#define CLARY_EACH_5(F, name) CLARY_EACH_4(F, name), F(name, 4)
#define CLARY_EACH_6(F, name) CLARY_EACH_5(F, name), F(name, 5)
#define CLARY_EACH_7(F, name) CLARY_EACH_6(F, name), F(name, 6)
#define CLARY_EACH_8(F, name) CLARY_EACH_7(F, name), F(name, 7)
#define CLARY_EACH_9(F, name) CLARY_EACH_8(F, name), F(name, 8)
#define CLARY_EACH_10(F, name) CLARY_EACH_9(F, name), F(name, 9)
#define CLARY_EACH_11(F, name) CLARY_EACH_10(F, name), F(name, 10)
#define CLARY_EACH_12(F, name) CLARY_EACH_11(F, name), F(name, 11)
#define CLARY_EACH_13(F, name) CLARY_EACH_12(F, name), F(name, 12)
#define CLARY_EACH_14(F, name) CLARY_EACH_13(F, name), F(name, 13)
#define CLARY_PARAMETER(name, position) \
    clary::runtime::Forwarder<decltype(name)>::Parameter<position> argument##position
#define CLARY_ARGUMENT(name, position) argument##position
#define CLARY_DEFINE(name, count)                                                                         \
    clary::runtime::Forwarder<decltype(name)>::Result name(CLARY_EACH_##count(CLARY_PARAMETER, name)) {   \
        return clary::runtime::Forwarder<decltype(name)>::call(clary::runtime::OpenCLFunction::name,      \
                                                               CLARY_EACH_##count(CLARY_ARGUMENT, name)); \
    }
CLARY_OPENCL_FUNCTIONS(CLARY_DEFINE)
