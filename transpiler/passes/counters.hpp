// Integer variables that loops change step by step.
#pragma once

#include "transpiler/ir/walk.hpp"

namespace clary::passes {

enum class Trend : std::uint8_t {
    Unknown,
    Grows,   ///< An int64, by small constants, so that it cannot overflow in any real time.
    Halves,  ///< It is only ever divided by a constant or shifted right.
};

/// How a loop's body changes each variable that it assigns.
std::unordered_map<const ir::Variable*, Trend> trends_in(const ir::Block& body);
/// The variables that grow in a while loop.
ir::VariableSet counters_in(const ir::Block& body);
/// Keeps int64 variables, whose values are known to fit, in 32 bits.
void narrow(ir::Block& body, const ir::VariableSet& variables);

}  // namespace clary::passes
