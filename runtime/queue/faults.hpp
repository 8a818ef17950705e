// The records on the device in which kernels report their first failure.
//
// Threads launch with different records, so each fault has one owner, whose next wait raises it. A wait by
// any thread fetches every record in use and frees it. A fault that nobody has seen yet also stops a read,
// by any thread, of data that came from its launch.
#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "manifest/manifest.hpp"
#include "runtime/queue/lineage.hpp"
#include "runtime/queue/queue.hpp"
#include "runtime/queue/staging.hpp"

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
    /// The argument for a kernel's record.
    struct Handle {
        cl::Buffer memory;
        std::uint64_t serial = 0;  ///< As an Allocation's.
    };

    /// Lives while a command is enqueued, so that no record is fetched and freed ahead of its kernel.
    class Command {
    public:
        explicit Command(Faults& faults) : faults_(faults), lock_(faults.mutex_) { faults.inputs_.clear(); }

        /// Call in this order.
        const Handle& record();
        void reads(const Access& access) {
            access.lineage->gather(access.begin, access.end, faults_.inputs_);
        }
        void writes(const Access& access);

    private:
        Faults& faults_;
        std::lock_guard<std::mutex> lock_;
    };

    Faults(cl_context context, Queue& queue, bool pinned);

    std::shared_ptr<FaultSource> enroll(const manifest::Kernel& kernel);

    /// If a record is in use, fetches them all with one wait for the queue, and returns true.
    bool collect();
    /// The same with a blocking call, and no hooks.
    void collect_plainly();

    /// After `collect`, throws this thread's first Fault, or else an unseen one behind the bytes of `read`.
    /// Prints the unseen faults of threads that have ended.
    void raise(const Access& read = {});

    /// After `collect`, the first fault of each thread that nobody has seen.
    std::vector<Fault> take_unseen();

private:
    struct Record {
        Handle handle;
        std::shared_ptr<Outcome> outcome;
        std::uint64_t fetch = 0;  ///< Its number among the fetches.
        // Where its contents arrive, which must outlast a wait that is interrupted.
        manifest::FaultRecord plain_mailbox{};
        void* mailbox = &plain_mailbox;
    };
    struct Fetches {
        std::uint64_t count;
        cl::Event last;  ///< Null if another wait started them all.
    };

    Record& open_record();
    std::optional<Fetches> start_fetches();
    void end_fetches(std::uint64_t count);
    Fault describe(const manifest::FaultRecord& record) const;
    /// Removes the failures that `chosen` picks, and gives each thread's first unseen fault among them.
    std::vector<Fault> take_failures(bool (*chosen)(const system::Thread& thread));

    cl_context context_;
    Queue& queue_;
    std::unique_ptr<Pinned> pinned_mailboxes_;

    std::mutex mutex_;  ///< Guards the rest. Nothing waits for the device with it.
    std::list<Record> idle_;
    std::list<Record> open_;                          ///< At most one for each thread.
    std::list<Record> fetching_;                      ///< Oldest first.
    std::vector<std::shared_ptr<Outcome>> failures_;  ///< That their threads have not seen. Oldest first.
    std::vector<Outcome*> inputs_;                    ///< What the present command depends on.
    std::uint64_t fetches_ = 0;
    std::uint64_t last_serial_ = 0;
    std::map<std::uint32_t, std::shared_ptr<FaultSource>> sources_;
    std::uint32_t last_token_ = 0;
};

}  // namespace clary::runtime
