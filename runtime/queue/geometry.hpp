// The sizes of a launch, as the caller gives them and as the driver takes them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

namespace clary::runtime {

/// The sizes of a grid or a work-group. A rank other than 1 to 3 is refused at the launch.
struct Sizes {
    int rank = 0;
    std::array<std::int64_t, 3> along{1, 1, 1};

    /// By the word, since std::array's operator calls memcmp.
    bool operator==(const Sizes& other) const {
        return rank == other.rank && along[0] == other.along[0] && along[1] == other.along[1] &&
               along[2] == other.along[2];
    }
};

/// "(8, 8)".
std::string describe_sizes(const Sizes& sizes);

using WorkSize = std::array<std::size_t, 3>;

/// What one compiled function allows on one device.
struct GroupLimits {
    std::size_t total = 1;
    WorkSize along{1, 1, 1};
    WorkSize required{};  ///< Zeros unless the function was compiled for one size.
};

/// OpenCL's NDRange.
struct LaunchGeometry {
    unsigned dimensions = 0;  ///< Zero for an empty grid, which launches nothing.
    WorkSize items{1, 1, 1};
    WorkSize group{1, 1, 1};

    bool operator==(const LaunchGeometry&) const = default;
};

}  // namespace clary::runtime
