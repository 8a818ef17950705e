// What the host has to do to run the kernels of a reverse derivative.
#pragma once

#include <string>
#include <vector>

#include "manifest/element.hpp"
#include "manifest/formula.hpp"
#include "transpiler/base/error.hpp"

namespace clary::transpiler {

/// Memory that the kernels share. They take it after the shadows.
struct Workspace {
    manifest::Scalar scalar = manifest::Scalar::Float32;
    manifest::StepIndex length = 0;
    bool is_cleared = false;
};

/// Something without which a launch has no derivative.
struct Requirement {
    manifest::StepIndex holds = 0;  ///< If the step is positive.
    base::Place place;
    std::string what;  ///< Cannot be differentiated otherwise.
};

struct ReversePlan {
    std::vector<manifest::Step> steps;  ///< Over the numbers of the primal's launch.
    std::vector<Workspace> workspaces;
    std::vector<Requirement> requirements;
    /// Unless this step is positive, the launch needs the derivative that scatters. -1 if this is that one.
    manifest::StepIndex gathers = -1;
};

}  // namespace clary::transpiler
