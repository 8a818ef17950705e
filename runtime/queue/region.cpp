#include "runtime/queue/region.hpp"

#include "runtime/support/error.hpp"

namespace clary::runtime {

std::size_t Region::span() const {
    if (is_empty()) return 0;
    const auto stack = [](std::size_t part, std::size_t count, std::size_t pitch) {
        std::size_t size = 0;
        if (count > 1 && pitch < part)
            throw Error(ErrorKind::Value, "The rows or slices of a region overlap.");
        if (__builtin_mul_overflow(count - 1, pitch, &size) || __builtin_add_overflow(size, part, &size))
            return SIZE_MAX;
        return size;
    };
    return stack(stack(width, rows, row_pitch), slices, slice_pitch);
}

}  // namespace clary::runtime
