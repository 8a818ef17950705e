// How far beyond a tile's middle the cells lie that it is made from.
#pragma once

#include <vector>

#include "runtime/fusion/gather.hpp"

namespace clary::runtime::fusion {

struct Halo {
    Point low{};
    Point high{};
};

/// After one cycle, after two, and so on.
std::vector<Halo> find_halos(const Dataflow& flow, const std::vector<Gather>& gathers, std::size_t cycles);

}  // namespace clary::runtime::fusion
