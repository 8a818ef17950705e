// The strided part of a buffer that a read or a write moves.
#pragma once

#include <cstddef>

namespace clary::runtime {

/// `slices` blocks of `rows` runs of `width` bytes. The host's side of a transfer is packed. A pitch is the
/// distance between starts, and is no less than what it steps over.
struct Region {
    bool is_empty() const { return width == 0 || rows == 0 || slices == 0; }
    bool is_packed() const { return span() == width * rows * slices; }
    /// From the first byte to the last; SIZE_MAX if that overflows. Too short a pitch is an ErrorKind::Value.
    std::size_t span() const;

    std::size_t offset = 0;
    std::size_t width = 0;
    std::size_t rows = 1;
    std::size_t row_pitch = 0;
    std::size_t slices = 1;
    std::size_t slice_pitch = 0;
};

}  // namespace clary::runtime
