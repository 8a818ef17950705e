#include "transpiler/analysis/trips.hpp"

#include <algorithm>

#include "transpiler/ir/build.hpp"
#include "transpiler/ir/walk.hpp"

namespace clary::analysis {

std::optional<ir::Integer> constant_trips(const ir::Statement& loop) {
    if (loop.kind != ir::StatementKind::For ||
        !std::all_of(loop.args.begin(), loop.args.end(), ir::is_constant) || loop.step()->integer == 0)
        return std::nullopt;
    const ir::Integer step = loop.step()->integer, span = loop.stop()->integer - loop.start()->integer;
    return std::max<ir::Integer>((span + step - (step > 0 ? 1 : -1)) / step, 0);
}

bool is_short_loop(const ir::Statement& statement) {
    const std::optional<ir::Integer> trips = constant_trips(statement);
    return trips && *trips <= short_loop_trips;
}

bool is_long_loop(const ir::Statement& statement) {
    return ir::is_loop(statement) && !is_short_loop(statement);
}

}  // namespace clary::analysis
