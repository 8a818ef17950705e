// Device memory that is kept for reuse. The queue is in order, so memory that is given back may be handed
// out again at once, whatever work on it is in flight.
//
// The pool keeps a small multiple of the most that the program lately freed at once, and releases what lies
// idle for long. Its clock counts allocations and waits. A size that is asked for again after its release
// belongs to a long loop, so from then on it may lie idle for two passes of that loop.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "runtime/device/device.hpp"
#include "runtime/queue/queue.hpp"

namespace clary::runtime {

std::uint64_t next_allocation_serial();

/// The host's memory that arrays leave for the driver, which may abort or hang if it finds none.
inline constexpr std::size_t driver_reserve = std::size_t{32} << 20;

class Pool {
public:
    Pool(const Hardware& hardware, cl_context context, Queue& queue)
        : hardware_(hardware), context_(context), queue_(queue) {}
    ~Pool() { empty(); }

    Allocation take(std::size_t size);
    /// Memory that others may hold is not `reusable`.
    void give_back(const Allocation& allocation, bool reusable);
    /// Throws an ErrorKind::Device unless the process may allocate this much, if need be with an empty pool.
    void require_host_memory(std::size_t size, std::string_view purpose);
    /// Memory of at least this size that kernels may use while they run. Null if there is no room.
    std::shared_ptr<const Allocation> scratch(std::size_t size);
    void note_wait();
    /// Releases the oldest idle memory, until at most this much is left.
    void trim(std::uint64_t bytes);
    void empty();
    MemoryUse use();

private:
    struct Idle {
        Allocation allocation;
        std::uint64_t since;
    };
    struct Released {
        std::size_t size;
        std::uint64_t idle_since;
    };

    cl_int allocate(Allocation& allocation);
    /// Frees all that it can, and returns whether `attempt` then succeeds.
    bool make_room(const std::function<bool()>& attempt);
    [[noreturn]] void fail(std::size_t size, cl_int status);

    // These need the lock.
    void tick();
    void release(std::size_t position);
    void release_surplus(std::size_t wanted);
    std::uint64_t period_of(std::size_t size);

    const Hardware& hardware_;
    cl_context context_;
    Queue& queue_;
    std::mutex mutex_;
    std::vector<Idle> idle_;         ///< Oldest first.
    std::deque<Released> released_;  ///< The latest few.
    std::shared_ptr<const Allocation> scratch_;
    std::uint64_t scratch_used_ = 0;  ///< When it was last asked for.
    MemoryUse use_;
    std::uint64_t untrimmed_ = 0;  ///< Bytes released since the heap was last trimmed.
    std::uint64_t clock_ = 0;
    std::uint64_t peak_ = 0;  ///< The most bytes in use, in this interval.
    // The farthest that use has fallen from its peak, in this interval and in the last.
    std::uint64_t fall_ = 0;
    std::uint64_t last_fall_ = 0;
};

}  // namespace clary::runtime
