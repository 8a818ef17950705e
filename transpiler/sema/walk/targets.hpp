// What can stand on the left of an assignment.
#pragma once

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

/// A target whose owner and index have been evaluated, once.
struct Target {
    std::function<Value()> read;
    std::function<void(const Value&)> write;
    std::optional<Value> reference;  ///< If it is an element in memory, or an array.
    std::optional<Value> index;      ///< If index arrays pick from that array.
};

Target target_of(Frame& frame, const Node& node);
/// An element or an array in memory. `name` is for faults.
Target memory_target(Frame& frame, const Value& reference, const std::string& name);

}  // namespace clary::sema
