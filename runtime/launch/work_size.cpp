#include "runtime/launch/work_size.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "runtime/support/error.hpp"
#include "runtime/support/text.hpp"

namespace clary::runtime {
namespace {

constexpr std::size_t usual_group = 256;
/// A CPU driver keeps a whole group's private arrays on one thread's stack.
constexpr std::size_t private_bytes_per_group = std::size_t{1} << 20;

[[noreturn]] void refuse_sizes(const manifest::Kernel& kernel, std::string_view problem) {
    throw Error(ErrorKind::Value, fmt::format("{}(): {}", kernel.name, problem));
}

/// As a double, which cannot overflow.
template <typename Number>
double volume(const std::array<Number, 3>& sides, int rank = 3) {
    double product = 1;
    for (int axis = 0; axis < rank; ++axis) product *= static_cast<double>(sides.at(axis));
    return product;
}

Sizes as_sizes(const WorkSize& size, int rank) {
    Sizes sizes{.rank = rank};
    std::copy(size.begin(), size.end(), sizes.along.begin());
    return sizes;
}

void check_group(const manifest::Kernel& kernel, const Hardware& hardware, const Sizes& grid,
                 const Sizes& group) {
    if (group.rank != grid.rank) {
        refuse_sizes(kernel, fmt::format("the work-group must have as many sizes as the grid, {}, got {}",
                                         grid.rank, group.rank));
    }
    for (int axis = 0; axis < grid.rank; ++axis) {
        if (group.along.at(axis) < 1 || grid.along.at(axis) % group.along.at(axis) != 0) {
            refuse_sizes(kernel, fmt::format("the work-group must be positive and divide the grid {}, got {}",
                                             describe_sizes(grid), describe_sizes(group)));
        }
    }
    const double items = volume(group.along, group.rank);
    if (items > static_cast<double>(hardware.largest_group)) {
        refuse_sizes(kernel, fmt::format("a work-group holds at most {} work-items on {}, got {}",
                                         hardware.largest_group, hardware.name, describe_sizes(group)));
    }
    if (const std::size_t limit = private_memory_limit(kernel, hardware);
        items > static_cast<double>(limit)) {
        refuse_sizes(
            kernel,
            fmt::format("with {} of private arrays each, a work-group holds at most {} work-items, got {}",
                        describe_bytes(kernel.private_bytes), limit, describe_sizes(group)));
    }
}

/// A divisor of `size` up to `most`. PoCL compiles again for each new work-group, so `tidy` ones are powers
/// of two.
std::size_t dividing_side(std::size_t size, std::size_t most, bool tidy) {
    std::size_t side = 1;
    while (side * 2 <= most && size % (side * 2) == 0) side *= 2;
    if (tidy || side >= 32) return side;
    for (side = std::min(most, size); size % side != 0;) --side;
    return side;
}

/// Halves the longest sides until the group fits.
WorkSize shrink_group(WorkSize group, const GroupLimits& limits) {
    if (limits.required[0] != 0) return limits.required;
    for (std::size_t axis = 0; axis < group.size(); ++axis)
        group[axis] = std::clamp<std::size_t>(group[axis], 1, limits.along[axis]);
    while (volume(group) > static_cast<double>(limits.total))
        *std::max_element(group.rbegin(), group.rend()) /= 2;
    return group;
}

}  // namespace

std::size_t private_memory_limit(const manifest::Kernel& kernel, const Hardware& hardware) {
    if (kernel.private_bytes == 0 || hardware.kind != manifest::DeviceKind::Cpu) return SIZE_MAX;
    return std::max<std::size_t>(private_bytes_per_group / kernel.private_bytes, 1);
}

void check_sizes(const manifest::Kernel& kernel, const Hardware& hardware, const Launch& launch) {
    const Sizes& grid = launch.grid;
    if (grid.rank < 1 || grid.rank > 3)
        refuse_sizes(kernel, fmt::format("the grid must have 1 to 3 sizes, got {}", grid.rank));
    for (int axis = 0; axis < grid.rank; ++axis) {
        if (grid.along.at(axis) < 0 || grid.along.at(axis) > manifest::largest_size) {
            refuse_sizes(
                kernel, fmt::format("the grid's sizes must be from 0 to 2^48, got {}", describe_sizes(grid)));
        }
    }
    // OpenCL counts work-items in the host's size_t, and rounding up to whole groups needs some room.
    constexpr int most_bits = std::min(62, std::numeric_limits<std::ptrdiff_t>::digits);
    if (volume(grid.along, grid.rank) > static_cast<double>(std::int64_t{1} << most_bits)) {
        refuse_sizes(kernel, fmt::format("the grid must have at most 2^{} points, got {}", most_bits,
                                         describe_sizes(grid)));
    }
    if (launch.group) check_group(kernel, hardware, grid, *launch.group);
}

WorkSize cooperative_group(const manifest::Kernel& kernel, const Hardware& hardware, const Launch& launch,
                           const GroupLimits& limits) {
    const Sizes& grid = launch.grid;
    WorkSize group{1, 1, 1};
    if (launch.group) std::copy_n(launch.group->along.begin(), grid.rank, group.begin());
    if (limits.required[0] != 0) {
        const Sizes required = as_sizes(limits.required, 3);
        const bool suits_rank = volume(required.along, grid.rank) == volume(required.along);
        if (!suits_rank || (launch.group && group != limits.required)) {
            refuse_sizes(kernel,
                         fmt::format("it was compiled for the work-group {}, got {} {}",
                                     describe_sizes(required), launch.group ? "the work-group" : "the grid",
                                     describe_sizes(launch.group.value_or(grid))));
        }
        check_group(kernel, hardware, grid, as_sizes(limits.required, grid.rank));
        return limits.required;
    }
    // Small work on a CPU takes less time than a compile.
    const bool tidy = hardware.kind == manifest::DeviceKind::Cpu && volume(grid.along, grid.rank) < 0x1p20;
    std::size_t room = std::min(limits.total, usual_group);
    for (int axis = 0; axis < grid.rank; ++axis) {
        if (!launch.group) {
            group.at(axis) = dividing_side(grid.along.at(axis), std::min(room, limits.along.at(axis)), tidy);
            room /= group.at(axis);
        } else if (group.at(axis) > limits.along.at(axis)) {
            throw GroupTooLarge(fmt::format("{}(): a work-group is at most {} on {}, got {}", kernel.name,
                                            describe_sizes(as_sizes(limits.along, grid.rank)), hardware.name,
                                            describe_sizes(*launch.group)),
                                limits.along.at(axis));
        }
    }
    return group;
}

bool holds_group(const manifest::Variant& variant, std::span<const std::int64_t> steps,
                 const GroupLimits& limits) {
    WorkSize group{};
    for (std::size_t dimension = 0; dimension < 3; ++dimension)
        group[dimension] = steps[variant.group[dimension]];
    return shrink_group(group, limits) == group;
}

LaunchGeometry free_geometry(const manifest::Kernel& kernel, const manifest::Variant& variant,
                             std::span<const std::int64_t> steps, const Launch& launch,
                             const GroupLimits& limits) {
    WorkSize group{};
    for (std::size_t dimension = 0; dimension < 3; ++dimension) {
        const int axis = variant.axes[dimension];
        std::int64_t side = steps[variant.group[dimension]];
        if (launch.group && !variant.needs_group)
            side = axis < launch.grid.rank ? launch.group->along[axis] : 1;
        group[dimension] = std::max<std::int64_t>(side, 1);
    }
    LaunchGeometry geometry{.dimensions = 3, .group = shrink_group(group, limits)};
    for (std::size_t dimension = 0; dimension < 3; ++dimension) {
        const std::int64_t items = steps[variant.items[dimension]];
        if (items == manifest::overflowed || items > std::numeric_limits<std::ptrdiff_t>::max())
            refuse_sizes(kernel, fmt::format("the grid {} is too large", describe_sizes(launch.grid)));
        if (items <= 0) geometry.dimensions = 0;
        const std::size_t side = geometry.group[dimension];
        geometry.items[dimension] = (std::max<std::int64_t>(items, 0) + side - 1) / side * side;
    }
    return geometry;
}

void check_countable(const manifest::Kernel& kernel, const Hardware& hardware,
                     const LaunchGeometry& geometry) {
    const auto& [dimensions, items, group] = geometry;
    constexpr double most = std::numeric_limits<std::uint32_t>::max();
    if ((hardware.address_bits == 32 && volume(items) > most) ||
        (hardware.quirks.counts_groups_in_32_bits && volume(items) / volume(group) > most)) {
        refuse_sizes(
            kernel,
            fmt::format("the grid is too large for {}: it takes {} work-items in groups of {}", hardware.name,
                        describe_sizes(as_sizes(items, 3)), describe_sizes(as_sizes(group, 3))));
    }
}

}  // namespace clary::runtime
