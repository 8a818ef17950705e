// Build options by which the transpiler tells the runtime of a wish. Every compiler accepts them as they are.
#pragma once

#include <string_view>

namespace clary::manifest {

/// A number follows: the most registers that a work-item should take.
inline constexpr std::string_view register_limit_option = "-DCLARY_REGISTERS=";

}  // namespace clary::manifest
