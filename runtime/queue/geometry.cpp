#include "runtime/queue/geometry.hpp"

#include <fmt/core.h>

namespace clary::runtime {

std::string describe_sizes(const Sizes& sizes) {
    std::string text;
    for (int axis = 0; axis < sizes.rank; ++axis)
        text += fmt::format("{}{}", axis == 0 ? "(" : ", ", sizes.along.at(axis));
    return text + ")";
}

}  // namespace clary::runtime
