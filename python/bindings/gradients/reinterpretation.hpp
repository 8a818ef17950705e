// Views that take the bits of active numbers for other numbers, and so would lose their derivatives.
#pragma once

#include "python/bindings/gradients/operation.hpp"

namespace clary::bindings {

/// It, or any field beneath it.
bool has_floats(const manifest::Element& element);

/// Whether every view of one type sees another's numbers as they are.
bool always_agree(const manifest::Element& a, const manifest::Element& b);

/// Whether `use` may see a number of `active` as one of another type, or out of line with it.
bool reinterprets(const Use& use, const Use& active);

}  // namespace clary::bindings
