// Khronos' C++ wrappers, which own the handles. They are slow to compile, so only private files include this.
#pragma once

#include "runtime/opencl/handles.hpp"
#include "runtime/opencl/status.hpp"

#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <CL/opencl.hpp>

namespace clary::runtime {

/// One answer of a clGet...Info function, which is named by `call`.
template <cl_uint name, typename Object>
auto query(const Object& object, std::string_view call) {
    cl_int status = CL_SUCCESS;
    auto value = object.template getInfo<name>(&status);
    check(status, call);
    return value;
}

}  // namespace clary::runtime
