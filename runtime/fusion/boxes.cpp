#include "runtime/fusion/boxes.hpp"

#include <algorithm>
#include <tuple>

namespace clary::runtime::fusion {

std::optional<Box> intersection(const Box& a, const Box& b) {
    Box both;
    for (int axis = 0; axis < 3; ++axis) {
        both.low[axis] = std::max(a.low[axis], b.low[axis]);
        both.high[axis] = std::min(a.high[axis], b.high[axis]);
        if (both.low[axis] > both.high[axis]) return std::nullopt;
    }
    return both;
}

void merge(std::vector<Box>& boxes) {
    for (std::size_t before = 0; boxes.size() > 1 && boxes.size() != before;) {
        before = boxes.size();
        for (int axis = 0; axis < 3; ++axis) {
            const auto face = [&](const Box& box) {
                const int a = (axis + 1) % 3, b = (axis + 2) % 3;
                return std::tuple(box.low[a], box.high[a], box.low[b], box.high[b]);
            };
            std::ranges::sort(boxes, {}, [&](const Box& box) { return std::pair(face(box), box.low[axis]); });
            std::vector<Box> joined;
            for (const Box& box : boxes) {
                if (!joined.empty() && face(joined.back()) == face(box) &&
                    box.low[axis] <= joined.back().high[axis] + 1) {
                    joined.back().high[axis] = std::max(joined.back().high[axis], box.high[axis]);
                } else {
                    joined.push_back(box);
                }
            }
            boxes = std::move(joined);
        }
    }
}

}  // namespace clary::runtime::fusion
