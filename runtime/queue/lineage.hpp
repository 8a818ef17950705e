// Which checked launches a buffer's contents came from, so that a thread that reads another's results hears
// of their fault. The lock of the device's Faults guards all of this.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/support/error.hpp"
#include "runtime/support/system.hpp"

namespace clary::runtime {

/// How the checked launches ended that one thread made between two waits, by any thread.
struct Outcome : std::enable_shared_from_this<Outcome> {
    bool has_unseen_fault() const { return fault && !was_raised; }

    system::Thread thread = system::this_thread();
    bool is_known = false;
    std::optional<Fault> fault;
    bool was_raised = false;
};

class Lineage {
public:
    /// This alone needs no lock.
    bool is_empty() const { return is_empty_.load(std::memory_order_relaxed); }

    /// Notes that the bytes from `begin` to `end` depend on the outcome.
    void add(Outcome& outcome, std::size_t begin, std::size_t end);

    /// Extends `found` by the outcomes behind the bytes that are unknown, or have an unseen fault.
    void gather(std::size_t begin, std::size_t end, std::vector<Outcome*>& found);

private:
    struct Dependence {
        std::shared_ptr<Outcome> outcome;
        std::size_t begin;
        std::size_t end;
    };

    void forget_settled();

    std::vector<Dependence> dependences_;
    std::atomic<bool> is_empty_ = true;
};

/// The bytes of a buffer that a command uses.
struct Access {
    Lineage* lineage = nullptr;
    std::size_t begin = 0;
    std::size_t end = 0;
};

}  // namespace clary::runtime
