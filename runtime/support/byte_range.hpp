// The one test of whether memory overlaps.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace clary::runtime {

/// The bytes from `begin` up to `end`.
struct ByteRange {
    std::size_t size() const { return end - begin; }

    /// An empty range overlaps nothing.
    bool overlaps(const ByteRange& other) const {
        return root == other.root && std::max(begin, other.begin) < std::min(end, other.end);
    }

    bool operator==(const ByteRange&) const = default;

    std::uintptr_t begin = 0;
    std::uintptr_t end = 0;
    /// What the bytes are counted in. Null for the host's addresses, and among the ranges of one buffer.
    const void* root = nullptr;
};

}  // namespace clary::runtime
