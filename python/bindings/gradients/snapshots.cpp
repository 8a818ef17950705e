#include "python/bindings/gradients/snapshots.hpp"

#include <bit>
#include <numeric>

#include "runtime/support/settings.hpp"

namespace clary::bindings {
namespace {

/// With it, 10,000 steps of a solver on 1024² floats are computed twice and no more.
constexpr std::size_t usual_budget = std::size_t{1280} << 20U;
/// With room for fewer of its arrays, a run is computed again many times.
constexpr std::size_t arrays_in_budget = 32;

/// Small copies share a buffer, since a GPU's driver takes longer over an allocation than over a launch.
constexpr std::size_t largest_slab = std::size_t{32} << 20U;
constexpr std::size_t slabs_in_budget = 32;

/// The arrays that the pool may keep for the function's own use, beyond the budget.
constexpr std::size_t temporaries = 8;

/// How far back to look for a snapshot that serves again.
constexpr std::size_t recent_snapshots = 8;

}  // namespace

Budget::Budget() : chosen_(runtime::gradient_memory_bytes()) {}

std::size_t Budget::limit() const {
    return chosen_.value_or(std::min(most_, std::max(usual_budget, arrays_in_budget * largest_array_)));
}

KeptBuffer::KeptBuffer(BufferPtr kept, std::shared_ptr<Budget> budget)
    : buffer(std::move(kept)), budget_(std::move(budget)) {
    if (budget_) budget_->used_ += buffer->size();
}

KeptBuffer::~KeptBuffer() {
    if (budget_) budget_->used_ -= buffer->size();
}

void Snapshots::InPlace::add(const SnapshotPtr& snapshot) {
    by_need[std::bit_ceil(snapshot->needed.size())].emplace(snapshot->needed.begin, snapshot);
}

void Snapshots::InPlace::remove(const Snapshot& snapshot) {
    auto& by_start = by_need[std::bit_ceil(snapshot.needed.size())];
    auto [each, end] = by_start.equal_range(snapshot.needed.begin);
    while (each != end && each->second.lock().get() != &snapshot) ++each;
    if (each != end) by_start.erase(each);
}

std::vector<SnapshotPtr> Snapshots::InPlace::needing(const runtime::ByteRange& bytes) {
    std::vector<SnapshotPtr> found;
    for (auto& [size, by_start] : by_need) {
        auto each = by_start.lower_bound(bytes.begin - std::min(bytes.begin, size - 1));
        while (each != by_start.end() && each->first < bytes.end) {
            SnapshotPtr snapshot = each->second.lock();
            each = snapshot ? std::next(each) : by_start.erase(each);
            if (snapshot && snapshot->needed.overlaps(bytes)) found.push_back(std::move(snapshot));
        }
    }
    return found;
}

SnapshotPtr Snapshots::take(BufferId id, const BufferPtr& buffer, const runtime::ByteRange& bytes,
                            const runtime::ByteRange& needed, bool is_own) {
    InPlace& known = in_place_[id];
    for (const auto& recent : known.recent) {
        SnapshotPtr same = recent.lock();
        if (!same || !holds(same->bytes, bytes)) continue;
        if (holds(same->needed, needed)) return same;
        known.remove(*same);
        same->needed = hull(same->needed, needed);
        known.add(same);
        return same;
    }
    std::shared_ptr<KeptBuffer> kept = known.kept.lock();
    if (!kept) {
        known = {};
        known.kept = kept = std::make_shared<KeptBuffer>(buffer, is_own ? budget_ : nullptr);
        budget_->most_ = buffer->device()->hardware().global_bytes / 2;
        if (is_own) budget_->largest_array_ = std::max(budget_->largest_array_, buffer->size());
    }
    auto snapshot = std::make_shared<Snapshot>(Snapshot{bytes, needed, std::move(kept)});
    known.add(snapshot);
    known.recent.push_back(snapshot);
    if (known.recent.size() > recent_snapshots) known.recent.erase(known.recent.begin());
    return snapshot;
}

void Snapshots::before_write(BufferId id, const runtime::ByteRange& bytes) {
    const auto found = in_place_.find(id);
    if (found == in_place_.end()) return;
    InPlace& known = found->second;
    const std::vector<SnapshotPtr> hit = known.needing(bytes);
    if (hit.empty()) return;
    move_out(hit);
    for (const SnapshotPtr& snapshot : hit) known.remove(*snapshot);
    const std::shared_ptr<KeptBuffer> original = known.kept.lock();
    std::erase_if(known.recent, [&](const auto& each) {
        const SnapshotPtr snapshot = each.lock();
        return !snapshot || snapshot->kept != original;
    });
}

void Snapshots::detach() {
    for (const auto& [id, known] : in_place_) {
        const std::shared_ptr<KeptBuffer> kept = known.kept.lock();
        if (kept && kept->buffer.use_count() > 1) before_write(id, {0, kept->buffer->size()});
    }
}

void Snapshots::move_out(std::span<const SnapshotPtr> moved) {
    const Located from = moved.front()->place();
    Snapshot all;
    for (const SnapshotPtr& snapshot : moved) {
        all.bytes = hull(all.bytes, snapshot->bytes);
        all.granule = std::lcm(all.granule, snapshot->granule);
        all.is_checkpoint = all.is_checkpoint || snapshot->is_checkpoint;
    }
    budget_->largest_array_ = std::max(budget_->largest_array_, all.bytes.size());
    find_room(all, from.buffer->device());
    copy_bytes(from, all.place(), all.bytes);
    for (const SnapshotPtr& snapshot : moved) {
        snapshot->kept = all.kept;
        snapshot->shift = all.shift;
    }
}

std::shared_ptr<KeptBuffer> Snapshots::allocate(const std::shared_ptr<runtime::Device>& device,
                                                std::size_t size) {
    auto kept = std::make_shared<KeptBuffer>(allocate_buffer(device, size), budget_);
    // What was dropped lies in the pool, perhaps in sizes that are not wanted again.
    const std::size_t limit = budget_->limit();
    device->trim_pool(limit - std::min(limit, budget_->used()) + temporaries * budget_->largest_array_);
    return kept;
}

void Snapshots::find_room(Snapshot& wanted, const std::shared_ptr<runtime::Device>& device) {
    const std::size_t padding = wanted.bytes.begin % wanted.granule;
    const std::size_t size = padding + wanted.bytes.size();
    const std::size_t slab_size = std::min(largest_slab, budget_->limit() / slabs_in_budget);
    std::size_t start = 0;
    // A checkpoint outlives its neighbours, and would keep their slab.
    if (wanted.is_checkpoint || 2 * size > slab_size) {
        wanted.kept = allocate(device, size);
    } else {
        start = (slab_used_ + wanted.granule - 1) / wanted.granule * wanted.granule;
        if (!slab_ || slab_->buffer->device() != device || start + size > slab_->buffer->size()) {
            slab_ = allocate(device, slab_size);
            start = 0;
        }
        slab_used_ = start + size;
        wanted.kept = slab_;
    }
    wanted.shift = static_cast<std::int64_t>(start + padding) - static_cast<std::int64_t>(wanted.bytes.begin);
}

}  // namespace clary::bindings
