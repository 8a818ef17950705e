// Checking a caller's grid and work-group, and fitting work-groups to a device.
#pragma once

#include <cstddef>
#include <span>

#include "runtime/launch/argument.hpp"
#include "runtime/opencl/hardware.hpp"

namespace clary::runtime {

/// The most work-items in a group for which the kernel's private arrays are safe.
std::size_t private_memory_limit(const manifest::Kernel& kernel, const Hardware& hardware);

/// Throws an ErrorKind::Value for a bad grid, or a work-group that suits neither it nor the device.
void check_sizes(const manifest::Kernel& kernel, const Hardware& hardware, const Launch& launch);

/// The caller's work-group, or else one that divides the grid.
WorkSize cooperative_group(const manifest::Kernel& kernel, const Hardware& hardware, const Launch& launch,
                           const GroupLimits& limits);

/// Whether the variant's own work-group is within the limits.
bool holds_group(const manifest::Variant& variant, std::span<const std::int64_t> steps,
                 const GroupLimits& limits);

/// Of a kernel that is not cooperative. `steps` holds the values of the variant's.
LaunchGeometry free_geometry(const manifest::Kernel& kernel, const manifest::Variant& variant,
                             std::span<const std::int64_t> steps, const Launch& launch,
                             const GroupLimits& limits);

/// Throws an ErrorKind::Value if the device cannot count so many work-items or groups.
void check_countable(const manifest::Kernel& kernel, const Hardware& hardware,
                     const LaunchGeometry& geometry);

}  // namespace clary::runtime
