// Checking a caller's grid and work-group, and fitting work-groups to a device.
#pragma once

#include <array>
#include <cstddef>
#include <string>

#include "runtime/launch/argument.hpp"
#include "runtime/opencl/hardware.hpp"

namespace clary::runtime {

using WorkSize = std::array<std::size_t, 3>;

/// What one compiled function allows on one device.
struct GroupLimits {
    std::size_t total = 1;
    WorkSize along{1, 1, 1};
    WorkSize required{};  ///< Zeros unless the function was compiled for one size.
};

/// "(8, 8)".
std::string describe_sizes(const Sizes& sizes);

/// The most work-items in a group for which the kernel's private arrays are safe.
std::size_t private_memory_limit(const manifest::Kernel& kernel, const Hardware& hardware);

/// Throws an ErrorKind::Value for a bad grid, or a work-group that suits neither it nor the device.
void check_sizes(const manifest::Kernel& kernel, const Hardware& hardware, const Launch& launch);

/// The caller's work-group, or else one that divides the grid.
WorkSize cooperative_group(const manifest::Kernel& kernel, const Hardware& hardware, const Launch& launch,
                           const GroupLimits& limits);

/// Halves the longest sides until the group fits.
WorkSize shrink_group(WorkSize group, const GroupLimits& limits);

/// Throws an ErrorKind::Value if the device cannot count so many work-items or groups.
void check_countable(const manifest::Kernel& kernel, const Hardware& hardware, const WorkSize& items,
                     const WorkSize& group);

}  // namespace clary::runtime
