// The values of a manifest's steps for one launch.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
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

    /// A parameter that the kernel writes, and another that reaches some of the same bytes.
    std::optional<std::pair<std::size_t, std::size_t>> overlap() const;

    const manifest::Kernel& kernel;
    std::span<const Binding> bindings;
    const Sizes& grid;
    std::int64_t compute_units;
    WorkSize group{1, 1, 1};
};

/// The steps of the kernel's variants, stencil and needed assumptions that depend on its arguments, each
/// once.
std::vector<manifest::Step> argument_steps(const manifest::Kernel& kernel);

}  // namespace clary::runtime
