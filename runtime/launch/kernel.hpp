// Launching one kernel of a program.
#pragma once

#include <array>
#include <cstddef>
#include <memory>

#include "manifest/manifest.hpp"
#include "runtime/device/device.hpp"
#include "runtime/launch/argument.hpp"

namespace clary::runtime {

/// How a launch reaches the driver.
struct Plan {
    std::size_t variant = 0;  ///< A position in the manifest's list.
    unsigned dimensions = 0;  ///< Zero for an empty grid, which launches nothing.
    std::array<std::size_t, 3> items{1, 1, 1};
    std::array<std::size_t, 3> group{1, 1, 1};
};

/// Each function first checks the launch, and throws an Error that names the kernel and the parameter.
class Kernel {
public:
    Kernel(Device& device, cl_program program, const manifest::Kernel& manifest, bool hand_written);
    ~Kernel();

    const manifest::Kernel& manifest() const;

    /// Does not wait, unless thousands of launches are already in flight.
    void launch(const Launch& launch);

    /// Launches alone and waits. Returns the seconds that the device measured.
    double time(const Launch& launch);

    /// What `launch` would do.
    Plan plan(const Launch& launch);

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace clary::runtime
