// Asking a driver to build a program, and to tell what is in one.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "runtime/device/device.hpp"
#include "runtime/formats/image.hpp"
#include "runtime/opencl/opencl.hpp"

namespace clary::runtime {

/// The options that `build_with_driver` gives the driver.
std::string driver_options(const Hardware& hardware, const Image& image);

/// Builds source, or loads a binary that suits the device. A refusal is an ErrorKind::Build with the log.
cl::Program build_with_driver(const Device& device, const Image& image, std::string_view name);

/// The built program as a Driver image, with no manifest.
Image fetch_binary(const Device& device, const cl::Program& program);

/// The manifest of hand-written C. `known` fills in what the driver does not tell.
manifest::Program inspect_program(const cl::Program& program, const std::optional<manifest::Program>& known);

}  // namespace clary::runtime
