// Reverse mode's second pass: the adjoint of each operation, from the last to the first.
#pragma once

#include "python/bindings/gradients/segments.hpp"
#include "python/bindings/gradients/trace.hpp"

namespace clary::bindings {

struct Recorded {
    const std::deque<TracedOperation>& operations;
    const TracedBuffers& buffers;
    std::shared_ptr<Budget> budget;
};

/// Adjoints come in and go out through rules: one with no results always runs. It writes none of the traced
/// function's buffers.
void run_backward(const Recorded& recorded, std::vector<Segment> segments);

}  // namespace clary::bindings
