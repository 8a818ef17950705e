// A family is one way to make a variant. This is what a family must give, and the steps that families share.
#pragma once

#include <optional>
#include <span>

#include "transpiler/passes/schedule/choice.hpp"
#include "transpiler/passes/schedule/proved.hpp"
#include "transpiler/passes/schedule/work_mapping.hpp"

namespace clary::passes {

/// One kernel on its way to its variants.
struct Scheduling {
    const ir::Kernel& kernel;
    const transpiler::Schedule& fixed;
    const manifest::Target& target;
    bool chooses = false;           ///< False under `schedule=False`.
    bool is_checked = true;         ///< If not, an access with no guard has not been proved safe.
    std::optional<Proved> proved;   ///< None for a very large kernel.
    ScheduleChoice choice;          ///< The wide family scales it back, for those after it too.
    std::vector<Variant> variants;  ///< From the families so far.
    std::vector<Remark> declined;   ///< Why the families so far do not take a launch, for `explain`.

    bool has(std::string_view label) const;
    /// Whether `schedule=False` and tuning leave room for a family that suits only some kernels.
    bool allows(std::string_view label) const;
};

struct ScheduleFamily {
    std::string_view label;  ///< Ends the name of the variant's C function.
    bool (*applies)(const Scheduling&);
    /// None if the variant turns out not to be worth having.
    std::optional<Variant> (*build)(Scheduling&, const Inspector&);
    /// The first line of `explain`.
    std::string (*describe)(const Scheduling&, const Variant&);
    /// For a family that suits only some kernels: the values of Schedule::size that are worth timing.
    std::span<const int> sizes;
};

/// How a kind of device, or of kernel, is scheduled.
struct Schedules {
    /// A launch runs the first variant whose precondition holds, so the last family takes any launch.
    std::span<const ScheduleFamily> families;
    std::array<int, 3> plain_group{};  ///< For a kernel whose points stay one to a work-item.
    /// For any other. Null if there is nothing to choose.
    ScheduleChoice (*choose)(const Scheduling&, const Proved&) = nullptr;
    /// The default schedule, and then others that are worth timing.
    std::vector<transpiler::Schedule> (*alternatives)(const ScheduleChoice&) = nullptr;
};

extern const Schedules cpu_schedules;
/// Also for devices of other kinds, which get a tile only if tuning found one.
extern const Schedules gpu_schedules;
/// For a kernel that can tell how its work-items are grouped, on any device.
extern const Schedules cooperative_schedules;

/// A variant whose code is still that of grid points, and not yet of work-items.
struct Draft {
    Variant variant;
    WorkMapping mapping;
    Precondition precondition;
};

/// The proved code, for a choice that may differ from the scheduling's own. Its tile is yet to be filled.
Draft proved_draft(const Scheduling& scheduling, const ScheduleChoice& choice, const Inspector& inspector);
/// The kernel with every check in place.
Draft general_draft(const Scheduling& scheduling, const Inspector& inspector);

/// Lets the driver assume that arrays do not overlap, where that helps a loop. It adds to the precondition.
void restrict_pointers(Draft& draft, const Scheduling& scheduling);
/// Writes out the hot code's short loops, and takes what loads it can out of its branches.
void straighten(Draft& draft, const Scheduling& scheduling, const ScheduleChoice& choice,
                const Inspector& inspector);
/// Where the hot code has checks, it may leave bad indices to the edge code if `defers`. The rest move out of
/// loops, or become cheaper. The short loops have been written out.
void lighten_checks(Draft& draft, const Scheduling& scheduling, bool defers, const Inspector& inspector);
/// Gives the axis along which the lanes of the tile lie, and how many they are. Idle points get none.
std::pair<int, int> place_lanes(Draft& draft, const ScheduleChoice& choice, const Inspector& inspector);
/// Repeats the hot code for each row of the tile.
void replicate_rows(Draft& draft, const Inspector& inspector);
/// Fewer, longer work-items pay only while there are enough of them: this many tiles for each compute unit.
void require_enough_points(Draft& draft, const Scheduling& scheduling, int tiles_per_unit);

bool wants_wide_variant(const Scheduling& scheduling);
using VariantBuilder = Variant (*)(const Scheduling&, const ScheduleChoice&, const Inspector&);
/// Scales the choice back until its first build is not much longer than that of the kernel as written.
std::optional<Variant> affordable_variant(Scheduling& scheduling, const Inspector& inspector,
                                          VariantBuilder build);
/// The same axes and work-group, with one point at a time.
ScheduleChoice narrowed(ScheduleChoice choice);
inline bool always_applies(const Scheduling& /*scheduling*/) {
    return true;
}

/// "4 points", "2 x 8 points"
std::string describe_points(const Tile& tile);
/// What follows that about boundaries and shared updates.
std::string describe_extras(const Variant& variant);

}  // namespace clary::passes
