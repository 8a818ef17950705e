// Reads of the device's images. Typing names the array, and passes/simplify/images.hpp finds its parameter.
#pragma once

#include "transpiler/ir/build.hpp"

namespace clary::ir {

/// Whether the pointer is to the array of a texture that the kernel takes, and so has an image.
inline ExprPtr has_image(const ExprPtr& pointer) {
    return named(Op::Call, boolean, "has_image", {pointer});
}

inline bool is_image_test(const Expr& expr) {
    return expr.op == Op::Call && expr.text == "has_image";
}

/// Four channels, interpolated. The operands are the pointer, and then float32 coordinates as OpenCL has
/// them. Later the pointer is dropped, and `integer` is the parameter.
inline ExprPtr image_read(Exprs operands) {
    return named(Op::Call, float32.with_lanes(4), "read_image", std::move(operands));
}

inline bool is_image_read(const Expr& expr) {
    return expr.op == Op::Call && expr.text == "read_image";
}

}  // namespace clary::ir
