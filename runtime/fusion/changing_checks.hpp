// The checks of a kernel that follow from a number which changes, such as that on `wavelet[step]`. No plan
// can rule those out for a whole loop, so each launch is tested as it comes.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "runtime/fusion/cycle.hpp"

namespace clary::runtime::fusion {

class ChangingChecks {
public:
    /// Gives a launch's value of an integer input.
    using Input = std::function<std::int64_t(const manifest::Node&)>;

    /// Takes those that this launch passes.
    ChangingChecks(CycleLaunch launch, const Input& input);

    /// Their Fault nodes.
    const std::vector<int>& checks() const { return checks_; }
    bool are_passed_by(const Input& input);

private:
    std::vector<int> passed_by(const Input& input);
    void find_needed();

    CycleLaunch launch_;
    std::vector<int> checks_;
    std::vector<int> needed_;  ///< The nodes that they follow from, in order.
};

}  // namespace clary::runtime::fusion
