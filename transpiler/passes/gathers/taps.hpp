// The additions that points scatter to a shadow, as seen from the elements that receive them.
#pragma once

#include <optional>
#include <vector>

#include "transpiler/passes/adjoints/hazards.hpp"
#include "transpiler/passes/gathers/preimages.hpp"

namespace clary::passes {

/// An index is a sum of *digits* times strides: the positions along an array's axes, or the `y` and the `x`
/// of a flat array's `y * n + x`. The digits that move are the axes of a grid of elements, the shortest
/// stride first.
struct ElementGrid {
    std::vector<ir::ExprPtr> strides;
    std::vector<ir::StepIndex> extents;
    /// Of a flat array. Its digits may pass their extents, and carry.
    std::optional<ir::StepIndex> length;
    ir::ExprPtr unit;  ///< Of a flat array: its own stride, which multiplies the whole index.
};

/// The part of an index that is the same for all points, such as a channel.
struct Channel {
    ir::ExprPtr offset;
    ir::ExprPtr is_inside;
};

/// One addition, or one load of the primal.
struct Site {
    const ir::Statement* statement = nullptr;
    Channel channel;
};

/// Sites whose moving digits are the same, and which therefore come from the same points.
struct Tap {
    std::vector<Site> sites;
    std::vector<analysis::Polynomial> digits;
    bool wraps = false;  ///< Whether a flat index may count from the end.
    Statements loops;    ///< Those whose counters the digits have.
    ir::Exprs counters;  ///< The value of each, in the coordinates.

    Preimages preimages;
    std::vector<std::size_t> order;  ///< In which the digits are solved.
    std::vector<IndexMap> maps;      ///< For each digit.
    std::vector<Coordinate> outer;   ///< To be enumerated before the digits are solved.
    bool is_exchange = false;  ///< Whether a counter picks the element, so that a gather loops over an id.

    bool has_same_points(const Tap& other) const {
        return digits == other.digits && wraps == other.wraps && loops == other.loops;
    }
};

struct GatheredArray {
    ir::VariablePtr shadow;
    ElementGrid grid;
    std::vector<Tap> taps;
    Preimages::Conditions conditions = std::make_shared<std::vector<ir::StepIndex>>();
};

/// The `sites` add to the shadow of the kernel's `parameter`, on a grid of `rank` axes. The result leaves out
/// those that can stay as they are. There is none if the others cannot all be gathered.
std::optional<GatheredArray> find_taps(ir::Kernel& kernel, int rank, const Places& places, Atoms& atoms,
                                       int parameter, const Statements& sites, bool may_exchange);

}  // namespace clary::passes
