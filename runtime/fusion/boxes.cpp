#include "runtime/fusion/boxes.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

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

std::vector<Box> difference(const std::vector<Box>& boxes, std::vector<Box> holes) {
    std::vector<Box> result;
    for (const Box& whole : boxes) {
        std::vector<Box> left{whole};
        for (const Box& hole : holes) {
            for (Box box : std::exchange(left, {})) {
                const std::optional<Box> both = intersection(box, hole);
                if (!both) left.push_back(box);
                // The slowest axis first, which keeps rows whole.
                for (int axis = 2; both && axis >= 0; --axis) {
                    if (box.low[axis] < both->low[axis])
                        left.emplace_back(box).high[axis] = both->low[axis] - 1;
                    if (box.high[axis] > both->high[axis])
                        left.emplace_back(box).low[axis] = both->high[axis] + 1;
                    box.low[axis] = both->low[axis];
                    box.high[axis] = both->high[axis];
                }
            }
        }
        result.insert(result.end(), left.begin(), left.end());
        holes.push_back(whole);
    }
    merge(result);
    return result;
}

std::vector<Box> on_circles(const Box& box, const Point& extents) {
    std::vector<Box> parts{box};
    for (int axis = 0; axis < 3; ++axis) {
        const std::int64_t low = modulo(box.low[axis], extents[axis]), high = low + box.side(axis) - 1;
        for (std::size_t index = parts.size(); index-- > 0;) {
            parts[index].low[axis] = low;
            parts[index].high[axis] = std::min(high, extents[axis] - 1);
            if (high < extents[axis]) continue;
            Box beyond = parts[index];
            beyond.low[axis] = 0;
            beyond.high[axis] = high - extents[axis];
            parts.push_back(beyond);
        }
    }
    return parts;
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
