// What the GPU's and the CPU's schedules for a contraction share.
//
// Every tile is whole: the last one along an axis is moved back until it fits, and so overlaps the one
// before. Its loop runs for all of its points, but only those that it owns run the code before and after the
// loop.
#pragma once

#include "transpiler/ir/walk.hpp"
#include "transpiler/passes/schedule/contraction.hpp"
#include "transpiler/passes/schedule/family.hpp"

namespace clary::passes {

/// Whether the kernel has enough axes and loops to be worth looking at.
bool may_contract(const Scheduling& scheduling);

/// Dimension 0 counts columns and 1 counts rows, from the corner of the box.
class ProductTiles {
public:
    using Point = std::array<ir::ExprPtr, 2>;

    /// None if the kernel has no contraction, and then `explain` says why if this family `explains`.
    static std::optional<ProductTiles> find(Scheduling& scheduling, bool explains,
                                            const Inspector& inspector);
    /// Tells `explain` why a launch runs a later variant.
    void decline(Scheduling& scheduling, const std::string& reason) const;

    ir::Formula& formula() { return proved_.formula; }
    Precondition& precondition() { return proved_.precondition; }
    const Contraction& contraction() const { return contraction_; }
    /// The box's points along a dimension, of which the third is the batch.
    ir::StepIndex extent(int dimension) const { return extents_[dimension]; }
    const ir::ExprPtr& trips() const { return trips_; }
    /// 1 for the launches in which the other families would load along rows, and so do well too; else 0.
    ir::StepIndex has_rival() const { return has_rival_; }

    /// Requires this many columns, rows and trips: the first where there is a rival, and else the second.
    void require_sizes(const std::array<int, 3>& against_rival, const std::array<int, 3>& alone);

    /// The first point of a tile that owns those from `owned` on.
    ir::ExprPtr first_point(int dimension, const ir::ExprPtr& owned, int side) const;

    /// An operand at a position along its own dimension, in the type in which memory holds it.
    ir::ExprPtr fetch(const Contraction::Operand& operand, const ir::ExprPtr& position,
                      const ir::ExprPtr& trip) const;
    /// Whether it is nearer in memory to that of the next trip than to that of the next point.
    ir::ExprPtr runs_along_trips(const Contraction::Operand& operand) const;

    /// Makes private arrays for the variables that are kept, with this many slots.
    void reserve_slots(int count);
    ir::Block clear_slots() const;
    /// Gives each slot the values of the one that is this much later.
    ir::Block shift_slots(int distance) const;
    /// A point's code before the loop, which fills its slot, and that after the loop.
    ir::Block start_point(const Point& point, const ir::ExprPtr& is_owned, const ir::ExprPtr& slot) const;
    ir::Block finish_point(const Point& point, const ir::ExprPtr& is_owned, const ir::ExprPtr& slot) const;
    /// One trip, with these values of the operands as memory holds them.
    ir::Block step(const Point& point, const ir::ExprPtr& trip, const ir::Exprs& operands) const;
    /// Trips that are made of `step`, between loading a point's variables from its slot and storing them.
    ir::Block resume_point(const Point& point, const ir::ExprPtr& slot, ir::Block trips) const;

    /// The position along a dimension of a point within a tile. Code that reads it is widened along the same
    /// axis, and is then settled on the tile's first point.
    ir::ExprPtr offset(int dimension) const;
    static void settle_offsets(ir::Block& block);

    /// The variant, whose work-items also share out the points that lie outside the box. The batch is the
    /// launch's third dimension.
    Variant finish(ir::Block body, const Tile& tile, const std::array<ir::StepIndex, 2>& items, int group,
                   const Inspector& inspector);

private:
    ProductTiles(Proved proved, Contraction contraction);

    ir::Rewrite ids_at(const Point& point) const;
    ir::Block at(ir::Block block, const Point& point) const;
    ir::Statement edge_points();

    Proved proved_;
    Contraction contraction_;
    std::array<ir::StepIndex, 3> extents_{};
    std::array<ir::ExprPtr, 3> sizes_;  ///< Of the grid, by its own axes.
    Point lows_;
    Point sides_;
    ir::ExprPtr trips_;
    ir::StepIndex has_rival_ = 0;
    int slot_count_ = 0;
    ir::Exprs slots_;  ///< An array for each variable that is kept.
    std::vector<Remark> remarks_;
};

/// The type in which memory holds a value.
ir::Type held_type(const ir::Type& type);
/// A new array that the kernel owns.
ir::ExprPtr owned_array(const std::string& name, const ir::Type& element, ir::Space space, int length);

/// Arithmetic on positions, which cannot overflow.
namespace positions {

ir::ExprPtr operator+(const ir::ExprPtr& a, const ir::ExprPtr& b);
ir::ExprPtr operator+(const ir::ExprPtr& a, int b);
ir::ExprPtr operator-(const ir::ExprPtr& a, const ir::ExprPtr& b);
ir::ExprPtr operator*(const ir::ExprPtr& a, const ir::ExprPtr& b);
ir::ExprPtr operator*(const ir::ExprPtr& a, int b);
ir::ExprPtr operator/(const ir::ExprPtr& a, const ir::ExprPtr& b);
ir::ExprPtr operator/(const ir::ExprPtr& a, int b);
ir::ExprPtr operator%(const ir::ExprPtr& a, int b);

}  // namespace positions

}  // namespace clary::passes
