#include "runtime/queue/fusion_plan.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "runtime/fusion/limits.hpp"

namespace clary::runtime {

FusionPlan::FusionPlan(fusion::Cycle cycle, FuseMode mode, const FusionDevice& device)
    : cycle_(std::move(cycle)), mode_(mode), kernel_(cycle_, device) {
    if (device.hardware.target.kind != manifest::DeviceKind::Cpu) return;
    try {
        plan_wavefront(device.hardware);
    } catch (const fusion::Refusal&) {  // The kernel's reason is the one that matters.
    }
    if (!wavefront_) patience_ = fusion::limits::cpu::patience_without_slabs;
}

void FusionPlan::plan_wavefront(const Hardware& hardware) {
    using namespace fusion::limits::cpu;
    const std::int64_t bytes = fusion::bytes_in_use(cycle_);
    if (bytes < least_bytes && mode_ != FuseMode::Always) return;
    const std::int64_t slab =
        std::min({slab_bytes_per_core * hardware.compute_units, most_slab_bytes, bytes / 4});
    by_slabs_.batch = wavefront_.emplace(fusion::find_dataflow(cycle_), slab).depth();
}

std::size_t FusionPlan::kernel_batch() const {
    using namespace fusion::limits::gpu;
    if (!kernel_.tiles) return kernel_.blocks ? kernel_.blocks->depth : 0;
    const std::size_t pair = 2 * kernel_.tiles->tiling.best_cycles * cycle_.size();
    return pair * std::clamp<std::size_t>(long_batch / pair, 1, most_pairs);
}

void FusionPlan::note_launches(std::size_t count) {
    launches_ += count;
    kernel_.advance(mode_ == FuseMode::Always ? std::numeric_limits<double>::infinity()
                                              : static_cast<double>(launches_) / patience_);
    by_kernel_.payoff.note_launches(count);
    by_slabs_.payoff.note_launches(count);
    way_ = nullptr;
    if (kernel_.is_ready() && !by_kernel_.payoff.is_resting()) {
        by_kernel_.batch = kernel_batch();
        way_ = &by_kernel_;
    } else if (wavefront_ && (mode_ != FuseMode::Always || !kernel_.preparation().valid())) {
        way_ = &by_slabs_;
    }
}

const std::string& FusionPlan::reason() const {
    if (kernel_.is_ready()) return by_kernel_.payoff.reason();
    return by_slabs_.payoff.is_resting() && kernel_.is_refused() ? by_slabs_.payoff.reason()
                                                                 : kernel_.reason();
}

bool FusionPlan::is_undecided() const {
    if (!kernel_.is_ready() && !kernel_.is_refused()) return true;
    return is_ready() && mode_ != FuseMode::Always && way_->payoff.gain() == 0;
}

std::size_t FusionPlan::whole_cycles(std::size_t launches) const {
    return (launches + cycle_.size() - 1) / cycle_.size() * cycle_.size();
}

std::size_t FusionPlan::fewest() const {
    if (way_ != &by_kernel_ || !kernel_.tiles)
        return std::min(batch(), whole_cycles(fusion::limits::cpu::shortest_run));
    if (mode_ == FuseMode::Always) return 2 * cycle_.size();
    const double gain = way_->payoff.gain();
    const double slack = gain > 0 ? gain / fusion::limits::least_gain : fusion::limits::gpu::trial_slack;
    return 2 * kernel_.tiles->tiling.fewest_cycles(slack) * cycle_.size();
}

std::size_t FusionPlan::launches_to_time() const {
    const bool is_due = mode_ != FuseMode::Always && way_->payoff.wants_trial();
    return is_due ? whole_cycles(fusion::limits::timed_launches) : 0;
}

}  // namespace clary::runtime
