// Device memory that is kept for reuse. The queue is in order, so memory that is given back may be handed
// out again at once, whatever work on it is in flight.
#pragma once

#include <cstdint>
#include <mutex>
#include <vector>

#include "runtime/buffer.hpp"
#include "runtime/queue.hpp"

namespace clary::runtime {

std::uint64_t next_allocation_serial();

class Pool {
public:
    Pool(const Hardware& hardware, cl_context context, Queue& queue)
        : hardware_(hardware), context_(context), queue_(queue) {}
    ~Pool() { trim(); }

    Allocation take(std::size_t size);
    /// Memory that others may hold is not `reusable`.
    void give_back(const Allocation& allocation, bool reusable);
    void trim();
    MemoryUse use();

private:
    cl_int allocate(Allocation& allocation);
    void release_oldest();

    const Hardware& hardware_;
    cl_context context_;
    Queue& queue_;
    std::mutex mutex_;
    std::vector<Allocation> idle_;  ///< Oldest first.
    MemoryUse use_;
};

}  // namespace clary::runtime
