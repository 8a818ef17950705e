// Cuts a run of operations into segments, and decides within a budget which keep what their adjoints need.
// The others keep a checkpoint, from which the backward pass runs them again.
#pragma once

#include "python/bindings/gradients/snapshots.hpp"

namespace clary::bindings {

/// A buffer's contents, which a replay takes from here just before an operation.
struct Restore {
    std::size_t operation;
    BufferId buffer;
    SnapshotPtr contents;
    /// A replay that starts at this operation or before it has the contents anyway.
    std::optional<std::size_t> known_from;
};

struct Segment {
    bool needs_replay() const { return has_needs && !is_saved; }

    std::size_t begin = 0;  ///< Operations, by their numbers.
    std::size_t end = 0;
    std::vector<Restore> checkpoint;              ///< In the order of the operations.
    std::vector<std::vector<SnapshotPtr>> saved;  ///< For each operation, and each of its uses.
    std::size_t cost = 0;                         ///< About the bytes that saving takes.
    bool is_saved = true;
    bool has_needs = false;
};

/// It watches operations run, for the first time or again.
class Segmenter {
public:
    Segmenter(std::shared_ptr<Budget> budget, std::size_t first);

    void on_allocation(BufferId id);
    /// Before a write that a replay would not repeat.
    void on_overwrite(BufferId id, const runtime::ByteRange& bytes);
    /// In a replay, other buffers take a buffer's place: a checkpoint's, and a copy of that.
    void on_restore(BufferId id, const std::shared_ptr<KeptBuffer>& kept);
    void on_move(BufferId id);
    void before(const TracedOperation& operation, Buffers buffers);
    void after(const TracedOperation& operation);

    /// Until as many calls of `resume`, nothing is saved but checkpoints.
    void pause();
    void resume();

    /// With `detached`, later writes to any buffer leave the segments as they are.
    std::vector<Segment> finish(bool detached);

private:
    struct State {
        /// A replay that starts at this operation or before it has the buffer's present contents.
        std::optional<std::size_t> known_from;
        runtime::ByteRange counted;  ///< It is in some segment's cost, and has not been written since.
        bool is_own = false;
    };

    std::size_t room() const;
    SnapshotPtr take(const Use& use, const BufferPtr& buffer, const runtime::ByteRange& bytes,
                     const runtime::ByteRange& needed);
    void before_write(BufferId id, const runtime::ByteRange& bytes);
    void cut();
    void keep_within_budget();
    void halve_checkpoints();

    std::shared_ptr<Budget> budget_;
    Snapshots snapshots_;
    std::unordered_map<BufferId, State> states_;
    std::vector<Segment> segments_;  ///< The last is open.
    std::size_t oldest_saved_ = 0;   ///< No segment before it is.
    std::size_t used_at_start_;
    std::size_t total_cost_ = 0;
    std::size_t stretch_ = 1;  ///< How many times longer segments are than at first.
    int pauses_ = 0;
    bool has_given_up_saving_ = false;
};

}  // namespace clary::bindings
