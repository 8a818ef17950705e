// Reverse mode's first pass: it lists the operations as they run.
#pragma once

#include "python/bindings/gradients/segments.hpp"
#include "python/bindings/gradients/trace.hpp"

namespace clary::bindings {

class Tape : public Trace {
public:
    /// Only until the first call of `finish`.
    Segmenter& segmenter();

    /// Runs the adjoints. Unless the tape was finished, it frees what was saved as it goes.
    void run_backward();
    /// After this, `run_backward` may be called often, and whatever becomes of the function's arrays.
    void finish();

private:
    void run(TracedOperation& operation, Buffers buffers) override;
    void on_allocation(BufferId id) override { segmenter().on_allocation(id); }
    void on_overwrite(BufferId id, const runtime::ByteRange& bytes) override {
        segmenter().on_overwrite(id, bytes);
    }

    std::shared_ptr<Budget> budget_ = std::make_shared<Budget>();
    std::optional<Segmenter> segmenter_{std::in_place, budget_, 0};
    std::deque<TracedOperation> operations_;
    std::vector<Segment> segments_;
};

}  // namespace clary::bindings
