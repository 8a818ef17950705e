// What makes a view a texture, and the arguments for the images and samplers of hand-written C.
#pragma once

#include "python/bindings/gradients/hooks.hpp"
#include "python/bindings/view.hpp"

namespace clary::bindings {

/// A derivative repeats its kernel's arithmetic, and must take the same branches. So under a gradient,
/// neither has the rounding of images.
inline bool uses_images(const View& texture) {
    return texture.has_images && !is_differentiating();
}

/// Throws a ValueError that lists the names.
manifest::Sampling read_sampling(py::handle filter, py::handle border);

void bind_textures(py::module_& module);

}  // namespace clary::bindings
