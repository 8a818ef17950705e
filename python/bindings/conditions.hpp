// Tells whether a launch is one of those that a build is for, by its sizes and by which arrays share memory.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "manifest/manifest.hpp"
#include "python/bindings/arguments.hpp"
#include "python/bindings/guard.hpp"

namespace clary::bindings {

struct LaunchSizes {
    std::optional<runtime::Sizes> grid;
    std::optional<runtime::Sizes> group;
};

/// From Python, where either may be None.
LaunchSizes read_launch_sizes(py::handle grid, py::handle group, py::handle kernel);

/// `values` are one for each parameter.
struct Conditions {
    std::vector<manifest::Parameter> parameters;
    std::vector<manifest::Assumption> assumptions;

    /// An assumption about a number that the launch does not give fails.
    bool assumptions_hold(std::span<const Converted* const> values, const LaunchSizes& sizes) const;

    /// Whether the launch writes none of the arrays that the kernel sees as copies: the tables that were
    /// compiled in, and the arrays with no axes that are passed as numbers.
    bool copies_stay_true(std::span<const Converted* const> values,
                          std::span<const TableSnapshot> tables) const;
};

void bind_conditions(py::module_& module);

}  // namespace clary::bindings
