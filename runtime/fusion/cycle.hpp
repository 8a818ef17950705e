// A cycle: the launches that a loop makes until its buffers are back in their first places.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "manifest/manifest.hpp"
#include "runtime/fusion/boxes.hpp"

namespace clary::runtime::fusion {

/// What a memory parameter is given. Its offset, extents and strides count elements.
struct View {
    bool operator==(const View&) const = default;

    int buffer = -1;  ///< Buffers are numbered as the cycle meets them. Negative if there is none.
    std::int64_t buffer_bytes = 0;
    std::int64_t offset = 0;
    std::vector<std::int64_t> extents;
    std::vector<std::int64_t> strides;
};

struct CycleLaunch {
    const std::vector<manifest::Node>& nodes() const { return kernel->stencil.nodes; }

    std::shared_ptr<const manifest::Kernel> kernel;
    Point grid{1, 1, 1};
    /// The kernel's ids, as factors of the axes of `grid`. They differ from those where the grid is folded.
    std::array<Point, 3> ids{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    std::vector<View> views;  ///< By parameter.
    /// By node: the value of each integer input that is the same in every cycle.
    std::vector<std::optional<std::int64_t>> steady;
    bool may_fault = false;          ///< Whether its variant has checks.
    std::vector<int> tested_checks;  ///< Fault nodes that each launch is known to pass. See ChangingChecks.
    int window_axis = -1;            ///< As in manifest::Window.
    std::int64_t window_unit = 1;
};

using Cycle = std::vector<CycleLaunch>;

/// An input is a number that the launch gives to the stencil.
inline bool is_input(const manifest::Node& node) {
    return node.op == manifest::NodeOp::Number || node.op == manifest::NodeOp::Value;
}

inline bool is_integer(manifest::Scalar scalar) {
    return scalar <= manifest::Scalar::UInt64;
}

/// Says why a cycle cannot be fused, in words for people.
struct Refusal : std::runtime_error {
    using std::runtime_error::runtime_error;

    Refusal(const CycleLaunch& launch, const std::string& problem)
        : std::runtime_error(launch.kernel->name + "() " + problem) {}

    /// "{}" in the problem stands for the parameter that the node loads or stores.
    Refusal(const CycleLaunch& launch, int node, std::string problem)
        : Refusal(launch,
                  problem.replace(problem.find("{}"), 2,
                                  "'" + launch.kernel->parameters[launch.nodes()[node].value].name + "'")) {}
};

}  // namespace clary::runtime::fusion
