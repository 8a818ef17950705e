// Launches index by a manifest's numbers with no further checks, so every manifest passes through here.
#pragma once

#include "manifest/manifest.hpp"

namespace clary::runtime {

/// Throws an ErrorKind::Build that names the first inconsistency.
void check_manifest(const manifest::Program& program);

}  // namespace clary::runtime
