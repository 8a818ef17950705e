// Integer variables that loops change step by step.
#pragma once

#include <optional>

#include "transpiler/ir/walk.hpp"

namespace clary::passes {

enum class Trend : std::uint8_t {
    Unknown,
    Grows,   ///< An int64 to which only small constants are added. It can still wrap around.
    Halves,  ///< It is only ever divided by a constant or shifted right.
};

Trend trend_of(const ir::Statement& statement);
/// How a loop's body changes each variable that it assigns.
std::unordered_map<const ir::Variable*, Trend> trends_in(const ir::Block& body);
/// The most that one run of the block adds to a variable that grows. None if that depends on a trip count.
std::optional<ir::Integer> growth_in(const ir::Block& body, const ir::Variable& variable);
/// The variables that grow in a while loop.
ir::VariableSet counters_in(const ir::Block& body);
/// Keeps int64 variables, whose values are known to fit, in 32 bits.
void narrow(ir::Block& body, const ir::VariableSet& variables);

}  // namespace clary::passes
