// Asking a driver what is in a built program.
#pragma once

#include <optional>

#include "manifest/manifest.hpp"
#include "runtime/opencl/opencl.hpp"
#include "runtime/opencl/quirks.hpp"

namespace clary::runtime {

/// The manifest of hand-written C. `known` fills in what the driver does not tell.
manifest::Program inspect_program(const cl::Program& program, const std::optional<manifest::Program>& known,
                                  const Quirks& quirks);

}  // namespace clary::runtime
