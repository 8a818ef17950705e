#include "python/bindings/gradients/tape.hpp"

#include "python/bindings/callers.hpp"
#include "python/bindings/gradients/backward.hpp"

namespace clary::bindings {

Segmenter& Tape::segmenter() {
    if (!segmenter_) throw py::value_error("the tape is finished");
    return *segmenter_;
}

void Tape::run(TracedOperation& operation, Buffers buffers) {
    segmenter().before(operation, buffers);
    if (const auto* call = std::get_if<KernelCall>(&operation.work))
        call->launch(*call->primal, operation.uses, {});
    if (const auto* effect = std::get_if<Effect>(&operation.work)) (*effect)(buffers);
    segmenter().after(operation);
    for (const Use& use : operation.uses) buffers_[use.buffer].last_use = operations_.size();
    if (runtime::has_observer.load(std::memory_order_relaxed)) operation.caller = current_tag();
    operations_.push_back(std::move(operation));
}

void Tape::finish() {
    segments_ = segmenter().finish(true);
    segmenter_.reset();
}

void Tape::run_backward() {
    std::vector<Segment> segments = segmenter_ ? segmenter_->finish(false) : segments_;
    segmenter_.reset();
    bindings::run_backward({operations_, buffers_, budget_}, std::move(segments));
}

}  // namespace clary::bindings
