// Finds the parameter behind each read of an image.
#pragma once

#include "transpiler/ir/ir.hpp"

namespace clary::passes {

/// OpenCL C has no variables that hold images. So once the helpers are inlined, a texture has an image only
/// if it is plainly one parameter. One that is chosen as the kernel runs is left to its arithmetic.
void find_images(ir::Kernel& kernel);

}  // namespace clary::passes
