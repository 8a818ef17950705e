// Solving an index for the id or the counter in it: which points reach this element?
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "transpiler/passes/adjoints/places.hpp"

namespace clary::passes {

/// Both ends are included.
struct StepInterval {
    ir::StepIndex low = 0;
    ir::StepIndex high = 0;
};

/// An id or a counter.
struct Coordinate {
    ir::ExprPtr symbol;
    StepInterval range;
};

/// An integer as a function of one coordinate, from the outermost operation inwards.
struct IndexMap {
    enum class Kind : std::uint8_t {
        Coordinate,
        Fixed,     ///< `operand`, whatever the coordinate is.
        Affine,    ///< `factor` times the inner value, plus `operand`.
        Quotient,  ///< By `factor`.
        Periodic,  ///< Modulo `operand`.
        AtMost,    ///< Clamped to `operand`.
        AtLeast,
        Choice,  ///< The first inner value, which is the usual one, if `operand` holds. Else the second.
    };

    Kind kind = Kind::Fixed;
    ir::ExprPtr operand;
    ir::Integer factor = 1;
    StepInterval range;  ///< Of its value.
    std::vector<IndexMap> inner;
};

/// What is known at one place in the code that enumerates the solutions.
struct Solution {
    std::vector<std::pair<ir::ExprPtr, ir::ExprPtr>> values;  ///< Of coordinates.
    ir::Exprs conditions;                                     ///< On them, still to be tested.

    bool has(const ir::ExprPtr& symbol) const;
    /// With values for the coordinates.
    ir::ExprPtr at(const ir::ExprPtr& expr) const;
};

/// Writes the code for each solution.
using Continuation = std::function<void(const Solution&, ir::Block&)>;

class Preimages {
public:
    /// Away from the ends of an array, a wrap or a clamp does nothing, and needs no search.
    enum class Search : bool { Usual, All };

    /// Steps that must be positive for the solutions to be right, and few.
    using Conditions = std::shared_ptr<std::vector<ir::StepIndex>>;

    Preimages(ir::Formula& formula, Atoms& atoms, std::vector<Coordinate> coordinates, Conditions conditions)
        : formula_(formula),
          atoms_(atoms),
          coordinates_(std::move(coordinates)),
          conditions_(std::move(conditions)) {}

    const std::vector<Coordinate>& coordinates() const { return coordinates_; }
    /// Bounds on a resolved integer, for all values of the coordinates.
    std::optional<StepInterval> range_of(const ir::ExprPtr& integer) const;
    /// With a null `symbol`, it is Fixed. The other coordinates must have values by the time that it is
    /// solved.
    std::optional<IndexMap> map_of(const ir::ExprPtr& integer, const ir::ExprPtr& symbol) const;
    /// Cuts `values` down to those of the map for which the usual search finds every solution.
    void keep_usual(const IndexMap& map, StepInterval& values) const;

    void solve(const IndexMap& map, const ir::ExprPtr& value, Search search, Solution solution,
               ir::Block& out, const Continuation& next) const;
    /// Loops over all the values of a coordinate.
    void enumerate(const Coordinate& coordinate, Solution solution, ir::Block& out,
                   const Continuation& next) const;
    /// Loops over the values in `range` that leave this remainder.
    void for_congruent(const ir::ExprPtr& remainder, const ir::ExprPtr& period, const StepInterval& range,
                       ir::Block& out, const std::function<void(const ir::ExprPtr&, ir::Block&)>& body) const;
    ir::ExprPtr number(ir::StepIndex step) const;

private:
    std::optional<StepInterval> range_of_operation(const ir::Expr& integer) const;
    std::optional<IndexMap> map_of_atom(const ir::ExprPtr& atom, const ir::ExprPtr& symbol) const;
    std::optional<IndexMap> periodic_map(const ir::ExprPtr& value, const ir::ExprPtr& period, bool wraps_once,
                                         const ir::ExprPtr& symbol) const;
    std::optional<IndexMap> choice_map(ir::ExprPtr condition, const ir::ExprPtr& if_true,
                                       const ir::ExprPtr& if_false, const ir::ExprPtr& symbol) const;
    void exclude(const StepInterval& unusual, StepInterval usual, StepInterval& values) const;

    ir::Formula& formula_;
    Atoms& atoms_;
    std::vector<Coordinate> coordinates_;
    Conditions conditions_;
};

bool mentions(const ir::ExprPtr& expr, const ir::ExprPtr& symbol);
/// An if whose condition holds for all but a few points.
ir::Statement usual_branch(const ir::ExprPtr& condition, ir::Block body, ir::Block otherwise = {});

}  // namespace clary::passes
