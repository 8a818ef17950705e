// Errors, shapes and grids. Include <clary/clary.hpp>, not this.
#ifndef CLARY_DETAIL_BASICS_HPP
#define CLARY_DETAIL_BASICS_HPP

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "clary/clary.h"

namespace clary {

class Error : public std::runtime_error {
public:
    Error(clary_status status, const std::string& message) : std::runtime_error(message), status_(status) {}

    clary_status status() const { return status_; }

private:
    clary_status status_;
};

namespace detail {

inline void check(clary_status status) {
    if (status != CLARY_OK) throw Error(status, clary_last_error());
}

/// Calls a function of the C interface whose last parameter receives a pointer.
template <typename Made, typename Function, typename... Arguments>
Made* make(Function function, Arguments... arguments) {
    Made* made = nullptr;
    check(function(arguments..., &made));
    return made;
}

inline std::size_t product(std::size_t a, std::uint64_t b) {
    if (b != 0 && a > SIZE_MAX / b) throw Error(CLARY_ERROR_VALUE, "The size is too large to count");
    return static_cast<std::size_t>(a * b);
}

template <typename... Sizes>
using IfSizes = std::enable_if_t<sizeof...(Sizes) != 0 && (std::is_integral_v<Sizes> && ...)>;

}  // namespace detail

/// One to eight extents, of any integer type: `{rows, columns}`.
class Shape {
public:
    template <typename... Sizes, typename = detail::IfSizes<Sizes...>>
    Shape(Sizes... sizes) : rank_(sizeof...(sizes)), sizes_{static_cast<std::int64_t>(sizes)...} {
        static_assert(sizeof...(sizes) <= 8, "An array has at most eight dimensions.");
    }

    int rank() const { return rank_; }
    std::int64_t operator[](int axis) const { return sizes_.at(static_cast<std::size_t>(axis)); }
    const std::int64_t* sizes() const { return sizes_.data(); }

    /// The number of elements.
    std::size_t count() const {
        std::size_t count = 1;
        for (int axis = 0; axis < rank_; ++axis) {
            if ((*this)[axis] < 0)
                throw Error(CLARY_ERROR_VALUE, "An extent is negative: " + std::to_string((*this)[axis]));
            count = detail::product(count, static_cast<std::uint64_t>((*this)[axis]));
        }
        return count;
    }

private:
    int rank_;
    std::array<std::int64_t, 8> sizes_;
};

/// The points to launch over: `{n, m}`, a buffer's shape, or `Grid{n, m}.group({8, 8})`.
class Grid {
public:
    template <typename... Sizes, typename = detail::IfSizes<Sizes...>>
    Grid(Sizes... sizes) : points_(sizes...) {}
    Grid(const Shape& points) : points_(points) {}

    /// The same grid with a fixed work-group, which must divide it.
    Grid group(const Shape& sizes) const {
        if (sizes.rank() != rank())
            throw Error(CLARY_ERROR_VALUE, "The work-group must have as many sizes as the grid");
        Grid grouped = *this;
        grouped.group_ = sizes;
        return grouped;
    }

    int rank() const { return points_.rank(); }
    const std::int64_t* sizes() const { return points_.sizes(); }
    const std::int64_t* group_sizes() const { return group_ ? group_->sizes() : nullptr; }

private:
    Shape points_;
    std::optional<Shape> group_;
};

}  // namespace clary

#endif
