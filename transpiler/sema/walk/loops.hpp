// Types loops. A body is typed again until the types at its top stop widening.
#pragma once

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

void while_loop(Frame& frame, const Node& node);
void for_loop(Frame& frame, const Node& node);
/// break or continue.
void jump(Frame& frame, const Node& node);

}  // namespace clary::sema
