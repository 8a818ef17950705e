// Typing starts from the cheapest guess about each array. Where that proves wrong, it notes a lesson and
// starts again. Lessons only accumulate, so this ends.
#pragma once

#include <map>
#include <set>
#include <tuple>

#include "transpiler/sema/state/value.hpp"

namespace clary::sema {

/// Thrown after a lesson is learnt.
struct Retype {};

/// A variable of a function, or with no name the value of a conditional expression or of a function.
using JoinKey = std::pair<const Node*, std::string>;

/// A number of the launch, as the request's facts name it.
struct LaunchNumber {
    ir::StepOp op = ir::StepOp::Extent;
    std::string parameter;
    int axis = 0;

    bool operator<(const LaunchNumber& other) const {
        return std::tie(op, parameter, axis) < std::tie(other.op, other.parameter, other.axis);
    }
};

struct Lessons {
    std::set<const Node*> stored;  ///< Expressions whose long arrays are computed at once, into memory.
    std::set<JoinKey> moved;       ///< Variables whose arrays are copied to one place where paths meet.
    std::set<JoinKey> aliased;  ///< Those for which a copy could be told apart, so that they keep a pointer.

    /// Takes over the other's lessons, and says whether any was new.
    bool add(Lessons other) {
        const std::size_t before = stored.size() + moved.size() + aliased.size();
        stored.merge(other.stored);
        moved.merge(other.moved);
        aliased.merge(other.aliased);
        return stored.size() + moved.size() + aliased.size() != before;
    }
};

/// How much a use gains from knowing a number.
enum class Need : std::uint8_t {
    Speed,     ///< Short extents are compiled in.
    Storage,   ///< So are other short numbers.
    Constant,  ///< Any number is.
};

}  // namespace clary::sema
