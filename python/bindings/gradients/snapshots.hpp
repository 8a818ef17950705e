// Keeps what buffers held at some moment. Bytes stay where they are until something is about to overwrite
// them, and are copied only then.
#pragma once

#include <map>
#include <unordered_map>

#include "python/bindings/gradients/operation.hpp"

namespace clary::bindings {

/// The memory that one gradient keeps for its backward pass.
class Budget {
public:
    Budget();

    std::size_t limit() const;
    std::size_t used() const { return used_; }

private:
    friend class KeptBuffer;
    friend class Snapshots;

    std::optional<std::size_t> chosen_;
    std::size_t most_ = SIZE_MAX;
    std::size_t largest_array_ = 0;
    std::size_t used_ = 0;
};

/// A buffer that snapshots keep alive. It counts against a budget, if it has one.
class KeptBuffer {
public:
    KeptBuffer(BufferPtr kept, std::shared_ptr<Budget> budget);
    KeptBuffer(const KeptBuffer&) = delete;
    KeptBuffer& operator=(const KeptBuffer&) = delete;
    ~KeptBuffer();

    const BufferPtr buffer;

private:
    std::shared_ptr<Budget> budget_;
};

struct Snapshot {
    Located place() const { return {kept->buffer, shift}; }

    runtime::ByteRange bytes;   ///< A copy has room for all of these,
    runtime::ByteRange needed;  ///< but only these are sure to be as they were.
    std::shared_ptr<KeptBuffer> kept;
    std::int64_t shift = 0;
    /// A copy moves it by a multiple of this, so that its elements stay as aligned as they were.
    std::size_t granule = 256;
    bool is_checkpoint = false;  ///< It is of the whole buffer, and a copy has a buffer to itself.
};

using SnapshotPtr = std::shared_ptr<Snapshot>;

class Snapshots {
public:
    explicit Snapshots(std::shared_ptr<Budget> budget) : budget_(std::move(budget)) {}

    /// `is_own` says that the buffer would be freed sooner without snapshots.
    SnapshotPtr take(BufferId id, const BufferPtr& buffer, const runtime::ByteRange& bytes,
                     const runtime::ByteRange& needed, bool is_own);
    void before_write(BufferId id, const runtime::ByteRange& bytes);
    /// The contents now lie in another buffer, which may be kept already. Nothing writes the old one again.
    void relocate(BufferId id, const std::shared_ptr<KeptBuffer>& kept) { in_place_[id] = {kept}; }
    /// Copies what lies in buffers that others hold too, and so could write.
    void detach();

private:
    /// The snapshots that still lie in one buffer. A history has one for each of its many rows.
    struct InPlace {
        void add(const SnapshotPtr& snapshot);
        void remove(const Snapshot& snapshot);
        /// Those that need some of the bytes.
        std::vector<SnapshotPtr> needing(const runtime::ByteRange& bytes);

        std::weak_ptr<KeptBuffer> kept;
        std::vector<std::weak_ptr<Snapshot>> recent;
        /// By a power of two that bounds the size of what they need, and then by its start.
        std::map<std::size_t, std::multimap<std::size_t, std::weak_ptr<Snapshot>>> by_need;
    };

    void move_out(std::span<const SnapshotPtr> moved);
    std::shared_ptr<KeptBuffer> allocate(const std::shared_ptr<runtime::Device>& device, std::size_t size);
    /// Room for a snapshot like this one, whose `kept` and `shift` it sets.
    void find_room(Snapshot& wanted, const std::shared_ptr<runtime::Device>& device);

    std::shared_ptr<Budget> budget_;
    std::unordered_map<BufferId, InPlace> in_place_;
    std::shared_ptr<KeptBuffer> slab_;
    std::size_t slab_used_ = 0;
};

}  // namespace clary::bindings
