// The arrays that a kernel updates with atomics, and how those updates could be combined first.
#pragma once

#include <string>
#include <vector>

#include "transpiler/ir/walk.hpp"
#include "transpiler/passes/schedule/family.hpp"

namespace clary::passes {

/// The scalar of each element that some updates change, and how.
struct UpdatedField {
    std::string member;
    ir::Type type;
    ir::Op combine;
};

struct SharedArray {
    ir::VariablePtr variable;
    base::Location location;  ///< Of its first update.
    std::vector<UpdatedField> fields;
    std::string why_no_copies;  ///< Empty if its updates may go to a copy, which is later merged into it.
    /// A bit for each dimension of the launch along which some update stays on one element: for each such
    /// update. Those are its totals.
    std::vector<unsigned> totals;
    bool moves_along_rows = false;  ///< Whether some update is no total along the first dimension.
    bool scatters = false;          ///< Whether data or a loop picks the element for some update.
};

/// Whether a schedule that combines updates has any to work on.
bool has_shared_updates(const Scheduling& scheduling);

/// The variants that combine updates, in the order in which a launch tries them.
enum class Combined : std::uint8_t {
    Wide,       ///< Proved, with a tile if one suits.
    Unaligned,  ///< The same with no wide accesses, on a GPU.
    AnyLayout,  ///< With every check in place, for strided arrays and the like.
};

/// A copy of the scheduling in which the atomics are in their simplest form, and the arrays that they update.
struct SharedUpdates {
    SharedUpdates(const Scheduling& original, Combined form);

    /// Whether some array has a total, or may have copies.
    bool is_promising() const;

    Scheduling scheduling;
    std::vector<SharedArray> arrays;
};

/// The elements from an array's first to its last. It is negative if a stride is.
ir::StepIndex span_of(const ir::Kernel& kernel, const ir::Variable& array, ir::Formula& formula);

/// A guess at the work of a whole launch.
struct Effort {
    ir::StepIndex operations = 0;  ///< In IR nodes.
    ir::StepIndex updates = 0;     ///< Of the arrays asked about.
};
Effort effort_of(const ir::Block& point, const ir::VariableSet& arrays, ir::Formula& formula);

/// Sets the fields of one element of a copy to what no update has changed.
ir::Block cleared_element(const SharedArray& array, const ir::ExprPtr& copy, const ir::ExprPtr& index);

/// Adds to the variant's precondition that the step is positive.
void require_positive(Variant& variant, ir::StepIndex step);

/// "'a' is " or "'a' and 'b' are ", for those of the arrays that are in the set.
std::string name_arrays(const std::vector<SharedArray>& arrays, const ir::VariableSet& chosen);

/// What `explain` says of a launch that passed over a variant with totals.
inline constexpr const char* why_not_totalled =
    "updates are not totalled first: their array overlaps another, or the launch is too small for that";

/// Tells `explain` why the updates of the arrays that are not `combined` stay atomics on the array itself.
void remark_on_the_rest(const std::vector<SharedArray>& arrays, const ir::VariableSet& combined,
                        std::vector<Remark>& remarks);

}  // namespace clary::passes
