// What the parts of the layer share.
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>

#include <cstdlib>
#include <cstring>
#include <string_view>

namespace clary::layer {

inline std::string_view setting(const char* name) {
    const char* value = std::getenv(name);
    return value == nullptr ? "" : value;
}

inline bool poses_as(std::string_view device) {
    return setting("CLARY_LAYER_DEVICE") == device;
}

/// Where a clGet...Info function puts its answer.
struct Reply {
    size_t room;
    void* out;
    size_t* size;

    cl_int bytes(const void* value, size_t length) const {
        if (out != nullptr && room < length) return CL_INVALID_VALUE;
        if (out != nullptr) std::memcpy(out, value, length);
        if (size != nullptr) *size = length;
        return CL_SUCCESS;
    }
    cl_int text(const char* value) const { return bytes(value, std::strlen(value) + 1); }
    template <typename Number>
    cl_int number(Number value) const {
        return bytes(&value, sizeof value);
    }
};

/// Has `entry` call `replacement` while `is_due`, and otherwise what it called before.
template <auto replacement, bool (*is_due)(), typename Result, typename... Arguments>
void divert(Result (*&entry)(Arguments...)) {
    static Result (*usual)(Arguments...) = nullptr;
    usual = entry;
    entry = [](Arguments... arguments) -> Result {
        return is_due() ? replacement(arguments...) : usual(arguments...);
    };
}

/// Each wraps the functions of `table`, for as long as the layer poses as that vendor's.
void add_ti(cl_icd_dispatch& table);
void add_xrt(cl_icd_dispatch& table);
void add_xrt_memory(cl_icd_dispatch& table);

/// XRT logs each call that fails. Returns the status.
cl_int log_refusal(cl_int status, const char* why);

inline bool is_xrt() {
    return poses_as("xrt");
}

}  // namespace clary::layer
