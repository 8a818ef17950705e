// Running a segment again from its checkpoint.
#pragma once

#include "python/bindings/gradients/backward.hpp"

namespace clary::bindings {

/// Gives one segment that is saved, or several shorter ones. It works in buffers of its own.
std::vector<Segment> replay(const Recorded& recorded, Segment segment);

}  // namespace clary::bindings
