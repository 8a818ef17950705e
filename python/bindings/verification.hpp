// For CLARY_VERIFY: shows Python the memory before and after the first launch of each variant.
#pragma once

#include <map>
#include <vector>

#include "python/bindings/module.hpp"
#include "runtime/launch/kernel.hpp"

namespace clary::bindings {

/// While it lives, `launch_kernel` tells a `clary._verify.Verifier` of the kernel's launches.
class Verification {
public:
    Verification(runtime::Kernel& kernel, py::object verifier);
    Verification(const Verification&) = delete;
    Verification& operator=(const Verification&) = delete;
    ~Verification();

    void launch(const runtime::Launch& launch);

    /// Null until there is one, so that other programs pay a single test.
    static inline std::map<const runtime::Kernel*, Verification*>* by_kernel = nullptr;

private:
    runtime::Kernel& kernel_;
    py::object verifier_;
    std::vector<bool> is_seen_;  ///< By variant.
};

/// Every launch from Python comes through here.
inline void launch_kernel(runtime::Kernel& kernel, const runtime::Launch& launch) {
    if (Verification::by_kernel != nullptr) [[unlikely]] {
        if (const auto found = Verification::by_kernel->find(&kernel);
            found != Verification::by_kernel->end())
            return found->second->launch(launch);
    }
    kernel.launch(launch);
}

}  // namespace clary::bindings
