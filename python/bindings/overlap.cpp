#include "python/bindings/overlap.hpp"

#include <numeric>

namespace clary::bindings {
namespace {

/// Takes the axes with shorter strides than `least` as part of each run, and the others as a period.
bool interleave(const Runs& a, const Runs& b, std::int64_t least) {
    std::int64_t period = 0;
    const auto length_of = [&](const Runs& runs) {
        std::int64_t length = runs.length;
        for (std::size_t axis = 0; axis < runs.starts.rank; ++axis) {
            const std::int64_t stride = std::abs(runs.starts.strides[axis]),
                               steps = runs.starts.shape[axis] - 1;
            if (stride < least) {
                length += steps * stride;
            } else if (steps > 0) {
                period = std::gcd(period, stride);
            }
        }
        return length;
    };
    const std::int64_t a_length = length_of(a), b_length = length_of(b);
    if (period == 0) return false;
    const std::int64_t gap = ((b.starts.bounds().first - a.starts.bounds().first) % period + period) % period;
    return gap >= a_length && period - gap >= b_length;
}

}  // namespace

runtime::ByteRange bytes_in(const manifest::Element& element, const Window& window) {
    if (window.size() == 0) return {};
    const auto [lowest, highest] = window.bounds();
    return {static_cast<std::size_t>(lowest) * size_of(element),
            static_cast<std::size_t>(highest + 1) * size_of(element)};
}

Runs::Runs(const manifest::Element& element, const Window& window)
    : starts(window), length(static_cast<std::int64_t>(size_of(element))) {
    starts.offset *= length;
    for (std::size_t axis = 0; axis < starts.rank; ++axis) starts.strides[axis] *= length;
}

bool may_share_bytes(const Runs& a, const Runs& b) {
    if (a.starts.size() == 0 || b.starts.size() == 0) return false;
    const auto [a_low, a_high] = a.starts.bounds();
    const auto [b_low, b_high] = b.starts.bounds();
    if (a_high + a.length <= b_low || b_high + b.length <= a_low) return false;
    for (const Window* window : {&a.starts, &b.starts}) {
        for (std::size_t axis = 0; axis < window->rank; ++axis) {
            if (interleave(a, b, std::abs(window->strides[axis]))) return false;
        }
    }
    return true;
}

}  // namespace clary::bindings
