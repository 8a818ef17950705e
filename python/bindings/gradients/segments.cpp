#include "python/bindings/gradients/segments.hpp"

#include <numeric>

namespace clary::bindings {
namespace {

// Of the room, what one segment saves, and what all the checkpoints take. A replay needs both at once.
constexpr double share_of_a_segment = 0.4;
constexpr double share_of_checkpoints = 1 - share_of_a_segment;
/// A run this many times the room would drop most of what it saved.
constexpr std::size_t longest_run_worth_saving = 3;

// Where a budget cannot be met, these keep the time in check: it grows as n log n.
constexpr std::size_t fewest_segments = 4;
constexpr std::size_t budget_over_least_room = 16;

void drop_saved(Segment& segment) {
    segment.is_saved = false;
    segment.saved = {};
}

void merge(Segment& first, Segment second) {
    drop_saved(first);
    first.end = second.end;
    first.cost += second.cost;
    first.has_needs = first.has_needs || second.has_needs;
    for (Restore& restore : second.checkpoint) {
        if (restore.known_from < first.begin) first.checkpoint.push_back(std::move(restore));
    }
}

}  // namespace

Segmenter::Segmenter(std::shared_ptr<Budget> budget, std::size_t first)
    : budget_(std::move(budget)),
      snapshots_(budget_),
      segments_{{.begin = first, .end = first}},
      used_at_start_(budget_->used()) {}

std::size_t Segmenter::room() const {
    const std::size_t limit = budget_->limit();
    return std::max(limit - std::min(limit, used_at_start_), limit / budget_over_least_room);
}

void Segmenter::on_allocation(BufferId id) {
    states_[id] = {.known_from = segments_.back().end, .is_own = true};
}

void Segmenter::on_overwrite(BufferId id, const runtime::ByteRange& bytes) {
    before_write(id, bytes);
    states_[id].known_from.reset();
}

void Segmenter::on_restore(BufferId id, const std::shared_ptr<KeptBuffer>& kept) {
    snapshots_.relocate(id, kept);
    states_[id] = {};
}

void Segmenter::on_move(BufferId id) {
    snapshots_.relocate(id, nullptr);
    states_[id].is_own = true;
}

void Segmenter::before_write(BufferId id, const runtime::ByteRange& bytes) {
    snapshots_.before_write(id, bytes);
    if (State& state = states_[id]; state.counted.overlaps(bytes)) state.counted = {};
}

SnapshotPtr Segmenter::take(const Use& use, const BufferPtr& buffer, const runtime::ByteRange& bytes,
                            const runtime::ByteRange& needed) {
    SnapshotPtr snapshot = snapshots_.take(use.buffer, buffer, bytes, needed, states_[use.buffer].is_own);
    snapshot->granule = std::lcm(snapshot->granule, size_of(*use.element));
    return snapshot;
}

void Segmenter::before(const TracedOperation& operation, Buffers buffers) {
    const std::vector<Use>& uses = operation.uses;
    std::size_t cost = 0;
    for (const Use& use : uses) {
        if (use.needed.size() == 0 || holds(states_[use.buffer].counted, use.needed)) continue;
        states_[use.buffer].counted = use.needed;
        cost += use.needed.size();
    }
    const auto longest = static_cast<std::size_t>(share_of_a_segment * static_cast<double>(room()));
    if (const std::size_t so_far = segments_.back().cost;
        cost != 0 && so_far != 0 && (so_far + cost) / stretch_ > longest)
        cut();
    keep_within_budget();

    Segment& segment = segments_.back();
    segment.cost += cost;
    total_cost_ += cost;
    if (segment.is_saved) {
        segment.saved.resize(segment.end - segment.begin);  // Without what a launch that failed has left.
        segment.saved.emplace_back();
    }
    for (std::size_t position = 0; position < uses.size(); ++position) {
        const Use& use = uses[position];
        const bool is_needed = use.needed.size() != 0;
        std::optional<std::size_t>& known_from = states_[use.buffer].known_from;
        if ((is_needed || (use.reads && use.bytes.size() != 0)) && known_from < segment.begin) {
            const runtime::ByteRange whole{0, buffers[position]->size()};
            SnapshotPtr contents = take(use, buffers[position], whole, whole);
            contents->is_checkpoint = true;
            segment.checkpoint.push_back({segment.end, use.buffer, std::move(contents), known_from});
            known_from = segment.end;
        }
        segment.has_needs = segment.has_needs || is_needed;
        if (!is_needed || !segment.is_saved) continue;
        segment.saved.back().resize(uses.size());
        segment.saved.back()[position] = take(use, buffers[position], use.passed, use.needed);
    }
    for (std::size_t position = 0; position < uses.size(); ++position) {
        const Use& use = uses[position];
        if (buffers[position]->allocation().is_exposed) {  // Another library may write it at any time.
            on_overwrite(use.buffer, {0, buffers[position]->size()});
        } else if (use.writes) {
            before_write(use.buffer, use.written);
        }
    }
}

void Segmenter::after(const TracedOperation& operation) {
    ++segments_.back().end;
    if (operation.is_repeatable()) return;
    for (const Use& use : operation.uses) {
        if (use.writes) states_[use.buffer].known_from.reset();
    }
}

void Segmenter::cut() {
    const std::size_t next = segments_.back().end;
    if (segments_.back().begin != next) segments_.push_back({.begin = next, .end = next});
    segments_.back().is_saved = pauses_ == 0 && !has_given_up_saving_;
}

void Segmenter::pause() {
    if (++pauses_ == 1) cut();
}

void Segmenter::resume() {
    if (--pauses_ == 0) cut();
}

void Segmenter::keep_within_budget() {
    const auto used = [&] { return budget_->used() - std::min(budget_->used(), used_at_start_); };
    has_given_up_saving_ = has_given_up_saving_ || total_cost_ / longest_run_worth_saving > room();
    while (oldest_saved_ + 1 < segments_.size() && (has_given_up_saving_ || used() > room()))
        drop_saved(segments_[oldest_saved_++]);
    if (oldest_saved_ + 1 < segments_.size() || segments_.size() <= 2 * fewest_segments) return;
    const Segment& open = segments_.back();
    const std::size_t checkpoints = used() - std::min(used(), open.is_saved ? open.cost : 0);
    if (static_cast<double>(checkpoints) > share_of_checkpoints * static_cast<double>(room()))
        halve_checkpoints();
}

void Segmenter::halve_checkpoints() {
    std::vector<Segment> halved;
    for (std::size_t position = 0; position + 1 < segments_.size(); ++position) {
        if (position % 2 == 0) {
            halved.push_back(std::move(segments_[position]));
        } else {
            merge(halved.back(), std::move(segments_[position]));
        }
    }
    oldest_saved_ = halved.size();
    halved.push_back(std::move(segments_.back()));
    segments_ = std::move(halved);
    stretch_ *= 2;
    has_given_up_saving_ = true;
    drop_saved(segments_.back());
}

std::vector<Segment> Segmenter::finish(bool detached) {
    for (Segment& segment : segments_) {
        if (!segment.needs_replay()) segment.checkpoint = {};
    }
    if (detached) snapshots_.detach();
    return std::move(segments_);
}

}  // namespace clary::bindings
