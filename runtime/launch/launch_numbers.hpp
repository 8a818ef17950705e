// The values of a manifest's steps for one launch.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "manifest/manifest.hpp"
#include "runtime/launch/binding.hpp"
#include "runtime/launch/work_size.hpp"

namespace clary::runtime {

struct LaunchNumbers {
    /// The value of a step that is no operation.
    std::int64_t leaf(const manifest::Step& step) const;

    /// Fills `values`, which has room for every step.
    void evaluate(const std::vector<manifest::Step>& steps, std::span<std::int64_t> values) const;

    const manifest::Kernel& kernel;
    std::span<const Binding> bindings;
    const Sizes& grid;
    std::int64_t compute_units;
    WorkSize group{1, 1, 1};
};

/// The steps of all the kernel's variants that depend on its arguments, each once.
std::vector<manifest::Step> argument_steps(const manifest::Kernel& kernel);

}  // namespace clary::runtime
