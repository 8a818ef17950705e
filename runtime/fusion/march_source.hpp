// Writes the loop of a GPU's kernel whose tiles march. See pipeline.hpp.
#pragma once

#include <string>

#include "runtime/fusion/patch_source.hpp"

namespace clary::runtime::fusion {

/// Adds the local memory that it needs to `slots`.
std::string write_march(const TilePlan& plan, Slots& slots);

}  // namespace clary::runtime::fusion
