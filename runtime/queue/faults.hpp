// The records on the device in which kernels report their first failure.
//
// Threads launch with different records, so each fault has one owner, whose next wait raises it. A wait by
// any thread fetches every record in use and frees it. A fault that nobody has seen yet also stops a read,
// by any thread, of data that came from its launch. The Queue fetches them, and its lock guards this.
#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "manifest/manifest.hpp"
#include "runtime/opencl/opencl.hpp"
#include "runtime/queue/lineage.hpp"

namespace clary::runtime {

/// What it takes to word a kernel's fault, which may be read after the kernel has gone.
struct FaultSource {
    std::uint32_t token = 0;
    std::shared_ptr<const manifest::Kernel> kernel;
    const std::string* blamed = nullptr;
    int grid_rank = 3;  ///< Of its last launch.
};

/// The lines that a fault of this thread's next launches names, if the kernel is not the caller's own. The
/// text must never be freed.
inline thread_local const std::string* blamed_lines = nullptr;

class Faults {
public:
    /// The argument for a kernel's record.
    struct Handle {
        cl::Buffer memory;
        std::uint64_t serial = 0;  ///< As an Allocation's.
    };

    /// With memory banks each kernel has its own records, and none can be read before it is an argument.
    struct Wiring {
        std::uint32_t token = 0;  ///< Zero where kernels share their records.
        std::function<void(const Handle&)> connect;
    };

    /// Passes on to a command's outputs the outcomes that its inputs depend on.
    class Trace {
    public:
        explicit Trace(Faults& faults) : faults_(faults) { faults.inputs_.clear(); }

        /// Call in this order. `record` is for a command that can fail.
        const Handle& record(const Wiring& wiring);
        void reads(const Access& access) {
            if (access.lineage != nullptr && !access.lineage->is_empty())
                access.lineage->gather(access.bytes, faults_.inputs_);
        }
        void writes(const Access& access);

        /// Whether there is nothing to pass on.
        bool is_empty() const { return faults_.inputs_.empty(); }

    private:
        Faults& faults_;
    };

    explicit Faults(cl_context context) : context_(context) {}

    /// Has records fetched into this memory, as many as fit.
    void fetch_into(std::span<std::byte> host);

    std::shared_ptr<FaultSource> add_source(std::shared_ptr<const manifest::Kernel> kernel);

    bool has_records_in_use() const { return !open_.empty() || !fetching_.empty(); }
    /// Calls `read` to start fetching each open record. Returns how many fetches there have ever been.
    std::uint64_t start_fetches(const std::function<void(cl_mem record, void* host, bool is_last)>& read);
    /// Takes in the records of the first `count` fetches, which have arrived.
    void end_fetches(std::uint64_t count);

    /// Throws this thread's first Fault, or else an unseen one behind the bytes of `read`.
    /// Prints the unseen faults of threads that have ended.
    void raise(const Access& read = {});

    /// The first fault of each thread that nobody has seen.
    std::vector<Fault> take_unseen();

private:
    struct Record {
        Handle handle;
        std::uint32_t token = 0;  ///< Of its Wiring.
        std::shared_ptr<Outcome> outcome;
        std::uint64_t fetch = 0;  ///< Its number among the fetches.
        // Where its contents arrive, which must outlast a wait that is interrupted.
        manifest::FaultRecord plain_host{};
        void* host = &plain_host;
    };

    Record& open_record(const Wiring& wiring);
    Fault describe(const manifest::FaultRecord& record) const;
    /// Removes the failures that `chosen` picks, and gives each thread's first unseen fault among them.
    std::vector<Fault> take_failures(bool (*chosen)(const system::Thread& thread));

    cl_context context_;
    std::list<Record> idle_;
    std::list<Record> open_;                          ///< At most one for each thread and Wiring.
    std::list<Record> fetching_;                      ///< Oldest first.
    std::vector<std::shared_ptr<Outcome>> failures_;  ///< That their threads have not seen. Oldest first.
    std::vector<Outcome*> inputs_;                    ///< What the present command depends on.
    std::uint64_t fetches_ = 0;
    std::uint64_t last_serial_ = 0;
    std::map<std::uint32_t, std::shared_ptr<FaultSource>> sources_;
    std::uint32_t last_token_ = 0;
};

}  // namespace clary::runtime
