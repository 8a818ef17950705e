#include "transpiler/passes/ranges/interior.hpp"

#include <algorithm>
#include <set>
#include "transpiler/passes/ranges/prove.hpp"

namespace clary::passes {
namespace {

using analysis::Atom;
using analysis::Bounds;
using analysis::Linear;
using analysis::Side;

/// A threshold this close to an end of the grid is a boundary.
constexpr int margin = 64;

/// A value that is `factor * id + rest`, where `rest` has bounds that do not depend on any id.
struct Line {
    int axis = 0;
    ir::Integer factor = 0;
    Linear rest;
};

std::optional<Line> as_line(Bounds& bounds, const Linear& value) {
    Line line{.rest = {value.constant}};
    for (const auto& term : value.terms) {
        const Atom& atom = bounds.atom(term.first);
        if (atom.kind == Atom::Kind::Id && line.factor == 0) {
            line.axis = atom.axis;
            line.factor = term.second;
        } else if (atom.follows_id || atom.follows_data) {
            return std::nullopt;
        } else {
            line.rest.terms.push_back(term);
        }
    }
    const bool usable =
        line.factor != 0 && bounds.bound(line.rest, Side::Low) && bounds.bound(line.rest, Side::High);
    return usable ? std::optional(line) : std::nullopt;
}

Line negated(const Line& line, ir::Integer less) {
    return {line.axis, -line.factor, -line.rest - less};
}

class InteriorFinder : public Prover {
public:
    using Prover::Prover;

    std::optional<bool> solve(Bounds& bounds, const ProofGoal& goal) override {
        if (goal.kind == ProofGoal::Kind::Fits || goal.kind == ProofGoal::Kind::Equality)
            return Prover::solve(bounds, goal);
        const std::optional<Line> line = as_line(bounds, goal.value);
        if (!line) return goal.kind == ProofGoal::Kind::Sign ? Prover::solve(bounds, goal) : std::nullopt;
        const Edge edge = edge_of(bounds, *line);
        const bool rises = line->factor > 0;
        switch (goal.kind) {
            case ProofGoal::Kind::Comparison: {
                const std::optional<bool> outcome = edge == Edge::Low    ? rises
                                                    : edge == Edge::High ? !rises
                                                                         : goal.wanted;
                if (outcome) shrink(bounds, *outcome ? *line : negated(*line, 1));
                return outcome;
            }
            case ProofGoal::Kind::Usual: shrink(bounds, *line); return true;
            case ProofGoal::Kind::Difference: {
                const bool is_last = edge == Edge::High || edge == Edge::LastOfArgument ||
                                     (goal.wanted && line->rest.is_constant());
                if (edge != Edge::Low && !is_last) return std::nullopt;
                shrink(bounds, (edge == Edge::Low) == rises ? Line{line->axis, line->factor, line->rest - 1}
                                                            : negated(*line, 1));
                return true;
            }
            case ProofGoal::Kind::Period: return solve_period(bounds, *line, goal.period);
            case ProofGoal::Kind::Sign:
                if (edge != Edge::Low || !rises) return Prover::solve(bounds, goal);
                break;
            default: break;
        }
        // Keeping only the first few points, or those on one side of a split, would empty the box.
        if ((edge == Edge::Low && !rises) || (goal.split && goal.kind != ProofGoal::Kind::Clamp))
            return std::nullopt;
        shrink(bounds, *line);
        return true;
    }

    bool is_last() const override { return false; }

    /// Whether it met `x % n` before the neighbours that show it to be periodic.
    bool has_missed_a_period() const {
        return std::ranges::any_of(passed_over_, [&](const Ring& ring) { return rings_.contains(ring); });
    }

    Box box = whole_grid(formula);

private:
    enum class Edge : std::uint8_t { Low, High, LastOfArgument, Unknown };

    bool is_small(Bounds& bounds, const Linear& value) const {
        return formula.facts(*bounds.bound(value, Side::Low)).low >= -margin &&
               formula.facts(*bounds.bound(value, Side::High)).high <= margin;
    }

    /// Which end of the grid the line crosses zero at.
    Edge edge_of(Bounds& bounds, const Line& line) const {
        if (is_small(bounds, line.rest)) return Edge::Low;
        const Linear crossing = line.factor > 0 ? -line.rest : line.rest;
        const analysis::Bound low = bounds.bound(crossing, Side::Low),
                              high = bounds.bound(crossing, Side::High);
        const ir::Formula::Facts first = formula.facts(*low), last = formula.facts(*high);
        constexpr std::int64_t size = ir::Formula::typical_size;
        if (crossing.is_constant() || first.typical < size - margin || last.typical > size + margin)
            return Edge::Unknown;
        // An argument may be a size or a radius, but one less than it is a last index.
        return !first.uses_argument ? Edge::High : last.typical < size ? Edge::LastOfArgument : Edge::Unknown;
    }

    std::optional<bool> solve_period(Bounds& bounds, const Line& line, const Linear& period) {
        if (line.factor != 1 || !is_small(bounds, line.rest) || !bounds.is_launch(period) ||
            (period.is_constant() && period.constant <= margin))
            return std::nullopt;
        // An id modulo a width on its own picks a column of a flat grid. It is periodic only beside its
        // neighbours.
        const Ring ring{line.axis, *bounds.bound(period, Side::Low)};
        if (line.rest == Linear{} && !rings_.contains(ring)) {
            passed_over_.insert(ring);
            return std::nullopt;
        }
        rings_.insert(ring);
        shrink(bounds, line);
        shrink(bounds, {line.axis, -1, period - line.rest - 1});
        return true;
    }

    /// Keeps the points at which the line is not negative.
    void shrink(Bounds& bounds, const Line& line) {
        const ir::StepIndex least = *bounds.bound(line.rest, Side::Low);
        const ir::StepIndex slope =
            formula.constant(static_cast<std::int64_t>(line.factor > 0 ? line.factor : -line.factor));
        const ir::StepIndex reach = formula.divide(least, slope);
        if (line.factor > 0) {
            box.low[line.axis] =
                formula.maximum(box.low[line.axis], formula.subtract(formula.constant(0), reach));
        } else {
            box.high[line.axis] = formula.minimum(box.high[line.axis], reach);
        }
    }

    using Ring = std::pair<int, ir::StepIndex>;  ///< An axis, and its period.
    std::set<Ring> rings_;
    std::set<Ring> passed_over_;
};

}  // namespace

Box specialise_for_interior(ir::Block& body, ir::Formula& formula, Precondition& precondition) {
    InteriorFinder finder(formula, precondition);
    simplify_ranges(body, formula, whole_grid(formula), &finder);
    if (finder.has_missed_a_period()) simplify_ranges(body, formula, whole_grid(formula), &finder);
    for (int axis = 0; axis < 3; ++axis) {
        for (const ir::StepIndex end : {finder.box.low[axis], finder.box.high[axis]}) {
            if (manifest::is_operation(formula[end].op))
                precondition.require_one(formula, formula.is_defined(end));
        }
    }
    Prover prover(formula, precondition);
    simplify_ranges(body, formula, finder.box, &prover);
    return finder.box;
}

}  // namespace clary::passes
