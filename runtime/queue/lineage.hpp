// Which checked launches a buffer's contents came from, so that a thread that reads another's results hears
// of their fault. The lock of the device's Queue guards all of this.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "runtime/queue/access.hpp"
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
    bool is_empty() const { return dependences_.empty(); }

    /// Notes that the bytes depend on the outcome.
    void add(Outcome& outcome, const ByteRange& bytes);

    /// Extends `found` by the outcomes behind the bytes that are unknown, or have an unseen fault.
    void gather(const ByteRange& bytes, std::vector<Outcome*>& found);

private:
    struct Dependence {
        std::shared_ptr<Outcome> outcome;
        ByteRange bytes;
    };

    void forget_harmless();

    std::vector<Dependence> dependences_;
};

}  // namespace clary::runtime
