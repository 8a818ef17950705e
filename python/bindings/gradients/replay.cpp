#include "python/bindings/gradients/replay.hpp"

#include "python/bindings/interpreter.hpp"

namespace clary::bindings {
namespace {

class Replay {
public:
    Replay(const Recorded& recorded, std::size_t first)
        : recorded_(recorded), segmenter_(recorded.budget, first) {}

    /// The checkpoint's own buffer serves until something writes it.
    void restore(const Restore& restore) {
        segmenter_.on_restore(restore.buffer, restore.contents->kept);
        held_[restore.buffer] = {restore.contents->kept->buffer, true};
    }

    void run(std::size_t number) {
        const TracedOperation& operation = recorded_.operations[number];
        for (const Use& use : operation.uses) {
            if (use.writes || !held_.contains(use.buffer)) make_own(use.buffer);
        }
        std::vector<BufferPtr> buffers;
        std::vector<Located> places;
        for (const Use& use : operation.uses)
            places.push_back({buffers.emplace_back(held_[use.buffer].buffer)});
        segmenter_.before(operation, buffers);
        if (const auto* call = std::get_if<KernelCall>(&operation.work); call && operation.is_repeatable())
            call->launch(*call->primal, operation.uses, places);
        if (const auto* effect = std::get_if<Effect>(&operation.work)) (*effect)(buffers);
        segmenter_.after(operation);
        for (const Use& use : operation.uses) {
            if (recorded_.buffers[use.buffer].last_use == number) held_.erase(use.buffer);
        }
    }

    std::vector<Segment> finish() { return segmenter_.finish(false); }

private:
    struct Held {
        BufferPtr buffer;
        bool is_borrowed = false;
    };

    void make_own(BufferId id) {
        Held& held = held_[id];
        if (held.buffer && !held.is_borrowed) return;
        const TracedBuffer& traced = recorded_.buffers[id];
        const BufferPtr own = allocate_buffer(traced.device, traced.size);
        if (held.buffer) {
            copy_bytes({held.buffer}, {own}, {0, traced.size});
            segmenter_.on_move(id);
        } else {
            segmenter_.on_allocation(id);
        }
        held = {own};
    }

    const Recorded& recorded_;
    Segmenter segmenter_;
    std::unordered_map<BufferId, Held> held_;
};

}  // namespace

std::vector<Segment> replay(const Recorded& recorded, Segment segment) {
    Replay replay(recorded, segment.begin);
    auto next = segment.checkpoint.begin();
    for (std::size_t number = segment.begin; number < segment.end; ++number) {
        if (PyErr_CheckSignals() != 0) throw py::error_already_set();
        for (; next != segment.checkpoint.end() && next->operation == number; ++next) replay.restore(*next);
        replay.run(number);
    }
    return replay.finish();
}

}  // namespace clary::bindings
