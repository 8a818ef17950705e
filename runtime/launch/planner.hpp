// From a caller's launch to a prepared one: checking the arguments, choosing the variant, and sizing the
// work.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/launch/binding.hpp"
#include "runtime/queue/prepared_launch.hpp"

namespace clary::runtime {

struct LaunchNumbers;
class Pool;

/// A prepared launch, with what its variant and geometry were worked out from.
struct PlanCache {
    PreparedLaunch prepared;
    std::vector<Binding> bindings;
    std::vector<std::int64_t> inputs;  ///< The values of the steps that depend on the arguments.
    bool is_valid = false;
};

/// Plans the launches of one kernel. Any thread may use it, with a PlanCache of its own.
class Planner {
public:
    Planner(const Device& device, cl_program program, const manifest::Kernel& kernel, bool hand_written);

    const manifest::Kernel& kernel() const { return *kernel_; }
    std::span<const Formal> formals() const { return formals_; }

    PlanCache empty_cache() const;

    /// Replaces `cache.prepared`. Its variant and geometry stay if nothing that they depend on has changed.
    void prepare(const Launch& launch, PlanCache& cache) const;
    /// As Kernel::evaluate.
    std::vector<std::int64_t> evaluate(const std::vector<manifest::Step>& steps, const Launch& launch) const;

private:
    [[noreturn]] void refuse_count(std::size_t given) const;
    bool take_inputs(const Launch& launch, const LaunchNumbers& numbers, PlanCache& cache) const;
    void plan(const Launch& launch, LaunchNumbers& numbers, PreparedLaunch& prepared) const;
    bool fits_device(PreparedLaunch& prepared) const;
    bool take_scratch(PreparedLaunch& prepared) const;
    void copy_arguments(PlanCache& cache) const;
    const EntryPoint& find_entry(PreparedLaunch& prepared) const;

    const Hardware& hardware_;
    Pool& pool_;
    cl_program program_;
    std::shared_ptr<const manifest::Kernel> kernel_;  ///< A copy, which prepared launches keep alive.
    std::vector<Formal> formals_;
    std::vector<manifest::Step> input_steps_;

    mutable std::mutex entries_mutex_;
    mutable std::vector<std::shared_ptr<EntryPoint>> entries_;  ///< By variant, made when first needed.
};

}  // namespace clary::runtime
