// Types loops. A body is typed again until the types at its top stop widening.
#pragma once

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

void while_loop(Frame& frame, const Node& node);
void for_loop(Frame& frame, const Node& node);

/// A for statement, or a clause of a comprehension. Both begin with a target and an iterable.
struct ForLoop {
    const Node& node;
    std::function<void()> body;
    const Node& statements;  ///< Those of the body, if it has any.
    const Node& otherwise;
};

/// The iterable, safe from what the loop assigns and stores.
Value settled_iterable(Frame& frame, const ForLoop& loop);
void loop_over(Frame& frame, const ForLoop& loop, const Value& iterable);

/// break or continue.
void jump(Frame& frame, const Node& node);

}  // namespace clary::sema
