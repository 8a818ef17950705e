// Refusing a launch that a kernel was not built for.
#pragma once

#include "runtime/launch/launch_numbers.hpp"

namespace clary::runtime {

/// Throws an ErrorKind::Value if the launch breaks an assumption that the kernel needs.
void check_assumptions(const LaunchNumbers& numbers);

}  // namespace clary::runtime
