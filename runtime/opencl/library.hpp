// The OpenCL library, which is loaded at the first call of one of its functions.
#pragma once

#include <string>
#include <string_view>

#include "runtime/opencl/handles.hpp"

namespace clary::runtime {

struct OpenCLLibrary {
    std::string name;
    std::string problem;  ///< Why it did not load, and what to do. Empty if it loaded.
    void* handle = nullptr;

    /// For a function that is not in `functions.hpp`. Null if the library lacks it.
    void* find(const char* function) const;
};

/// The one that CLARY_OPENCL_LIBRARY names, or else one that the program has linked or preloaded, or else
/// the system's.
const OpenCLLibrary& opencl_library();

/// A call of a function that the library lacks fails with a status of that function's own. This gives the
/// function's name, and nothing for any other status.
std::string_view missing_function(cl_int status);

}  // namespace clary::runtime
