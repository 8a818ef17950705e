// Chooses a schedule from a kernel's access pattern.
#pragma once

#include "transpiler/ir/ir.hpp"
#include "transpiler/request.hpp"

namespace clary::passes {

inline constexpr int all_levels = 100;

struct ScheduleChoice {
    std::array<int, 3> axes{0, 1,
                            2};  ///< The unit-stride axis first, and those that the kernel ignores last.
    int rank = 3;                ///< The axes that it does not ignore.
    int lanes = 1;
    int rows = 1;
    int unroll = 1;                    ///< Of an inner loop, which share wide loads.
    int unrolled_levels = all_levels;  ///< Of short loops, from the innermost.
    int phase = 0;
    std::size_t access_bytes = 16;
    std::array<int, 3> group{};
    bool shares_loads = false;  ///< Whether a tile loads much less than its points would on their own.
    bool transposes = false;
    bool has_long_loops = false;
    bool can_widen = false;
    ir::VariablePtr bins;
};

/// The body has unit strides assumed, and is not cooperative. What `fixed` gives is kept where it can be.
ScheduleChoice make_plan(const ir::Block& body, const ir::Kernel& kernel, const ir::Formula& formula,
                         const manifest::Target& target, const transpiler::Schedule& fixed);
/// Makes the plan one that gives less code, if there is one. A fixed plan keeps its tile.
bool scale_back(ScheduleChoice& plan, bool is_fixed);

/// The plan's own schedule, then others that are worth timing.
std::vector<transpiler::Schedule> alternatives(const ScheduleChoice& plan, const manifest::Target& target);

}  // namespace clary::passes
