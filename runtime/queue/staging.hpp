// Transfers through pinned host memory, which a GPU with memory of its own moves many times as fast.
// They are steps of Queue::read and Queue::write, and nothing else may start one.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/opencl/opencl.hpp"
#include "runtime/queue/access.hpp"

namespace clary::runtime {

class Queue;

/// Host memory that the driver allocated, and that stays mapped.
class Pinned {
public:
    Pinned(const Queue& queue, std::size_t size);
    Pinned(const Pinned&) = delete;
    Pinned& operator=(const Pinned&) = delete;
    ~Pinned();

    std::byte* data = nullptr;
    std::size_t size;
    cl::Event last_use;  ///< The host keeps off the bytes until this has ended.

private:
    const Queue& queue_;
    cl::Buffer buffer_;
};

class Staging {
public:
    /// Up to this size, a transfer takes one step, and needs no wait before it.
    static constexpr std::size_t small_size = std::size_t{64} << 10;

    explicit Staging(Queue& queue) : queue_(queue) {}

    /// The last pieces may still be in flight when this returns, but `source` is done with.
    void upload(const Access& to, const std::byte* source);

    /// Throws faults as Queue::read does.
    void download(const Access& from, std::byte* destination);

    /// Frees the blocks that no transfer is using.
    void empty();

private:
    struct Return {
        Staging* staging;
        void operator()(Pinned* block) const;
    };
    using Lease = std::unique_ptr<Pinned, Return>;

    struct Piece;
    using Stage = std::function<void(Piece&)>;

    Lease lease(std::size_t size);
    /// Takes each piece of a large transfer through two stages, the second `lag` pieces behind. Other threads
    /// only copy: NVIDIA's driver can crash if several of them call it for one transfer.
    void pipeline(std::size_t size, std::size_t lag, const Stage& first, const Stage& second);
    void start_upload(Pinned& block, cl_mem memory, std::size_t offset, std::size_t size);
    void start_download(Pinned& block, cl_mem memory, std::size_t offset, std::size_t size);

    Queue& queue_;
    std::mutex mutex_;
    std::vector<std::unique_ptr<Pinned>> idle_;
};

}  // namespace clary::runtime
