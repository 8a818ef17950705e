// What a binary's own bytes tell: whether it is whole, and which devices it is for. Drivers crash on damage.
#pragma once

#include <string>
#include <string_view>

#include "runtime/formats/image.hpp"
#include "runtime/opencl/hardware.hpp"

namespace clary::runtime {

/// Source for text that is not PTX, and Vendor for bytes of an unknown format.
ImageFormat format_of(std::string_view bytes);

/// Throws an ErrorKind::Build if the format's own lengths show damage.
void check_binary(std::string_view bytes, std::string_view name);

/// What the image is for, if that is not this hardware: "PTX, for NVIDIA GPUs". Empty if it may suit.
std::string mismatch(const Image& image, const Hardware& hardware);

}  // namespace clary::runtime
