// How one cycle of launches is fused on one device, for now. The queue's lock guards it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "runtime/fusion/wavefront.hpp"
#include "runtime/queue/fused_kernel.hpp"
#include "runtime/queue/payoff.hpp"
#include "runtime/support/settings.hpp"

namespace clary::runtime {

/// A fused kernel is the best way. While it has none, a CPU runs the launches themselves, in a wavefront.
class FusionPlan {
public:
    FusionPlan(fusion::Cycle cycle, FuseMode mode, const FusionDevice& device);

    /// Counts launches of the loop, and takes in what a build or a trial has come to. Only this changes the
    /// way.
    void note_launches(std::size_t count);

    FuseMode mode() const { return mode_; }
    bool is_ready() const { return way_ != nullptr && !way_->payoff.is_resting(); }
    /// Why it is not ready.
    const std::string& reason() const;
    /// Whether a build or a trial is still to come.
    bool is_undecided() const;
    const FusedKernel& kernel() const { return kernel_; }

    // The rest is for a plan that was ready at the last `note_launches`.

    /// Null if the kernel is to run.
    const fusion::Wavefront* wavefront() const {
        return way_ == &by_slabs_ && wavefront_ ? &*wavefront_ : nullptr;
    }
    Payoff& payoff() { return way_->payoff; }
    /// For CLARY_VERIFY: whether this way has yet to give the bits of single launches.
    bool& is_in_doubt() { return way_->is_in_doubt; }

    // These count launches, in whole cycles.

    std::size_t batch() const { return way_->batch; }
    /// Fewer are faster singly.
    std::size_t fewest() const;
    /// How many to run singly and time before a fused run that is timed too. Zero if no trial is due.
    std::size_t launches_to_time() const;

private:
    struct Way {
        std::size_t batch = 0;
        Payoff payoff;
        bool is_in_doubt = verifies_launches();
    };

    void plan_wavefront(const Hardware& hardware);
    std::size_t kernel_batch() const;
    std::size_t whole_cycles(std::size_t launches) const;

    fusion::Cycle cycle_;
    FuseMode mode_;
    std::uint64_t launches_ = 0;
    double patience_ = 1;  ///< How many times as long as usual the loop runs before it gets a kernel.
    std::optional<fusion::Wavefront> wavefront_;
    Way by_kernel_;
    Way by_slabs_;
    Way* way_ = nullptr;
    FusedKernel kernel_;
};

}  // namespace clary::runtime
