// Turning OpenCL's status codes into errors.
#pragma once

#include <string>
#include <string_view>

#include "runtime/opencl/handles.hpp"

namespace clary::runtime {

/// "CL_OUT_OF_RESOURCES", or "status -9999" for a vendor's own.
std::string status_name(cl_int status);

bool is_out_of_memory(cl_int status);

/// Throws an ErrorKind::Device that names the call and the status.
[[noreturn]] void fail_call(cl_int status, std::string_view call);

inline void check(cl_int status, std::string_view call) {
    if (status != CL_SUCCESS) [[unlikely]]
        fail_call(status, call);
}

}  // namespace clary::runtime
