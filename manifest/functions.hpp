// Functions of doubles that the host evaluates: on constants as a kernel is typed, and on arguments at a
// launch.
#pragma once

#include <cstdint>
#include <string_view>

namespace clary::manifest {

/// Operands and results are 64 bits each: a double's, unless the function says otherwise.
struct HostFunction {
    std::string_view name;  ///< OpenCL's, where it has one. Bundles store it.
    std::int64_t (*apply)(std::int64_t, std::int64_t);
};

/// Null if there is none.
const HostFunction* find_host_function(std::string_view name);

/// Python's `%` and `//`, with NumPy's results for a divisor of zero.
double python_modulo(double a, double b);
double python_floor_divide(double a, double b);

}  // namespace clary::manifest
