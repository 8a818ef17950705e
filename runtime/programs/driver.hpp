// Asking a driver to build a program, and for its binary.
#pragma once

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

}  // namespace clary::runtime
