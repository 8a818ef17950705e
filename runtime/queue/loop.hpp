// Noticing that launches repeat, and following them round their cycle.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/fusion/changing_checks.hpp"
#include "runtime/fusion/cycle.hpp"
#include "runtime/fusion/limits.hpp"
#include "runtime/queue/prepared_launch.hpp"

namespace clary::runtime {

/// A hash of the kernel, the grid and the memory, but not of the scalars.
std::uint64_t signature_of(const PreparedLaunch& launch);

/// Appends the launch's inputs to its stencil, in the order of the nodes.
void append_inputs(const PreparedLaunch& launch, std::vector<std::uint64_t>& words);

class LoopFinder {
public:
    /// Returns the length of a cycle if the launches have come to repeat, and else zero.
    std::size_t add(std::uint64_t signature);
    std::vector<std::uint64_t> latest(std::size_t count) const;
    /// Launches since the last `clear`.
    std::size_t count() const { return count_; }
    void clear() { count_ = 0; }

private:
    static constexpr std::size_t longest = fusion::limits::longest_cycle;

    std::array<std::uint64_t, longest> latest_{};
    std::array<std::size_t, longest + 1>
        repeats_{};  ///< By length of cycle: how many launches in a row fit it.
    std::size_t count_ = 0;
};

/// It points into the buffers of its launches, so it must go before any of them does.
class Loop {
public:
    explicit Loop(const std::vector<std::uint64_t>& signatures);

    enum class Fit : std::uint8_t {
        None,     ///< The launch is not of this loop.
        Jumped,   ///< It is, but another was due.
        Changed,  ///< It has told something new, so `cycle` will differ.
        Next,
    };

    Fit follow(const PreparedLaunch& launch, std::uint64_t signature);

    std::size_t length() const { return members_.size(); }
    /// Whether the last launch was the first of `cycle`.
    bool is_at_start() const { return position_ == start_; }
    /// Whether a whole cycle has passed with nothing new.
    bool is_settled() const { return unchanged_ >= length(); }

    bool uses(cl_mem memory) const;

    /// These are for a loop that has settled. Equal keys mean equal cycles.
    fusion::Cycle cycle() const;
    std::string key() const;

private:
    struct SteadyInput {
        int node;
        std::uint64_t value;
    };

    struct Member {
        std::uint64_t signature = 0;
        PreparedLaunch first{};  ///< With no entry until it has been seen.
        std::vector<SteadyInput> steady{};
        std::optional<fusion::ChangingChecks> checks{};
    };

    bool learn(Member& member, const PreparedLaunch& launch);
    /// Without its views.
    static fusion::CycleLaunch describe(const Member& member);

    std::vector<Member> members_;
    std::size_t position_;
    std::size_t start_ = 0;
    std::size_t unchanged_ = 0;
};

/// The buffers of the launches, in the order in which a Cycle numbers them.
void add_buffers(const PreparedLaunch& launch, std::vector<cl_mem>& buffers);

}  // namespace clary::runtime
