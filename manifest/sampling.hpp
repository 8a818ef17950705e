// How a texture or an image is read between its elements, and past its edges.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace clary::manifest {

enum class Filter : std::uint8_t { Nearest, Linear };
enum class Border : std::uint8_t { Clamp, Zero, Wrap, Mirror };

inline constexpr std::array<std::string_view, 2> filter_names{"nearest", "linear"};
inline constexpr std::array<std::string_view, 4> border_names{"clamp", "zero", "wrap", "mirror"};

struct Sampling {
    Filter filter = Filter::Linear;
    Border border = Border::Clamp;

    std::string_view filter_name() const { return filter_names.at(static_cast<std::size_t>(filter)); }
    std::string_view border_name() const { return border_names.at(static_cast<std::size_t>(border)); }
    /// OpenCL repeats an image only under coordinates that run from 0 to 1.
    bool repeats() const { return border == Border::Wrap || border == Border::Mirror; }

    bool operator==(const Sampling&) const = default;
};

/// What hand-written C takes the elements of an image for: by `read_imagef`, `read_imagei` or `read_imageui`.
enum class Texels : std::uint8_t { Unknown, Float, Signed, Unsigned };

}  // namespace clary::manifest
