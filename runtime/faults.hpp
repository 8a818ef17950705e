// The record on the device in which a kernel reports its first failure.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

#include "manifest/manifest.hpp"
#include "runtime/queue.hpp"
#include "runtime/staging.hpp"

namespace clary::runtime {

/// What it takes to word a kernel's fault, which may be read after the kernel has gone.
struct FaultSource {
    std::uint32_t token = 0;
    std::string kernel;
    std::vector<manifest::FaultSite> sites;
    std::atomic<int> grid_rank = 3;  ///< Of its last launch.
};

class Faults {
public:
    Faults(cl_context context, Queue& queue, bool pinned);

    std::shared_ptr<FaultSource> enroll(const manifest::Kernel& kernel);

    /// Exists once a kernel has enrolled.
    cl_mem record() const { return record_(); }

    /// Call after enqueueing a kernel that was given the record.
    void note_launch() { launches_.fetch_add(1, std::memory_order_release); }

    bool possible() const { return launches_ != cleared_; }

    /// Waits for the queue and reads the record. Throws a Fault that it holds, after resetting it.
    void collect();

    /// The same with blocking calls, and no hooks.
    void raise_if_recorded();

private:
    [[noreturn]] void raise(const manifest::FaultRecord& record) const;

    cl_context context_;
    Queue& queue_;
    std::atomic<std::uint64_t> launches_ = 0;
    std::atomic<std::uint64_t> cleared_ = 0;  ///< How many of the launches are accounted for.
    std::mutex mutex_;
    cl::Buffer record_;
    std::map<std::uint32_t, std::shared_ptr<FaultSource>> sources_;
    std::uint32_t last_token_ = 0;
    // Where the record's first word arrives. It must outlast a wait that is interrupted.
    std::int32_t plain_mailbox_ = 0;
    std::unique_ptr<Pinned> pinned_mailbox_;
};

}  // namespace clary::runtime
