// What a schedule leaves to choose, and the traits of a kernel by which the CPU's and the GPU's are chosen.
#pragma once

#include <initializer_list>

#include "transpiler/analysis/accesses.hpp"
#include "transpiler/passes/schedule/variant.hpp"
#include "transpiler/request.hpp"

namespace clary::passes {

inline constexpr int all_levels = 100;

struct ScheduleChoice {
    /// The unit-stride axis first, and those that the kernel ignores last.
    std::array<int, 3> axes{0, 1, 2};
    int rank = 3;  ///< The axes that it does not ignore.
    Tile tile;
    int unrolled_levels = all_levels;  ///< Of short loops, from the innermost.
    int phase = 0;  ///< Tiles start at this remainder of their lanes, where that aligns their stores.
    std::array<int, 3> group{};
    bool shares_loads = false;  ///< Whether a tile loads much less than its points would on their own.
    bool transposes = false;
    bool reaches_planes = false;      ///< See tile_across_planes.
    bool interleaves_stores = false;  ///< Whether each point stores to a short row of its own.
    bool alternates = false;          ///< Whether only every other point along the first axis has work.
    int channels =
        0;  ///< If the second axis runs over those of a pixel, so that a tile should take them all.
    int row_length = 0;         ///< If the arrays' rows along the first axis are known to be short.
    std::size_t narrowest = 0;  ///< The bytes of the narrowest element that neighbours reach together.
    bool has_long_loops = false;
    bool can_widen = false;
};

using Accesses = std::vector<analysis::AccessPattern>;

/// The axes and what else holds on any device, with a tile of one point. The body has its layouts assumed.
ScheduleChoice choose_axes(const ir::Block& body, const Accesses& accesses);

/// In a 3-D stencil, neighbouring rows meet in the nearest cache anyway, so the rows of a tile save more
/// loads if they lie in different planes. That pays on a CPU, and on a GPU without wide accesses.
void tile_across_planes(ScheduleChoice& choice, const Accesses& accesses);

/// How loops differ between neighbouring points.
struct LoopTraits {
    bool diverge = false;
    bool gather = false;  ///< Whether a counted one that diverges also loads something else in each lane.
    bool search = false;  ///< The same for a while loop.
};

/// What the choice of a tile goes by.
struct Traits {
    std::size_t size = 0;
    LoopTraits loops;
    bool shares_along = false;     ///< Whether a loop loads what all the points of a row need.
    bool shares_rows = false;      ///< The same for a column, where the rows can keep in step.
    bool strides_in_loop = false;  ///< Whether each point walks through memory of its own.
    bool is_filter = false;
    bool masks_stores = false;    ///< Whether neighbours may disagree about making a store.
    bool mostly_gathers = false;  ///< Whether filling lanes one element at a time would outweigh the rest.
    int accesses = 0;             ///< Those of a point, outside long loops.
};

Traits traits_of(const ScheduleChoice& choice, const ir::Block& body, const Accesses& accesses);

/// Takes what tuning found, as far as the kernel allows.
void keep_fixed(ScheduleChoice& choice, const transpiler::Schedule& fixed);
inline bool fixes_tile(const transpiler::Schedule& fixed) {
    return fixed.lanes > 0 || fixed.rows > 0;
}

/// Makes the choice one that gives less code, if there is one.
bool scale_back(ScheduleChoice& choice, bool keeps_tile);

/// The default schedule, and then the other tiles of these widths that are worth timing.
std::vector<transpiler::Schedule> tiles_to_time(const ScheduleChoice& choice,
                                                std::initializer_list<int> widths);

}  // namespace clary::passes
