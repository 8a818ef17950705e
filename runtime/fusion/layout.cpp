#include "runtime/fusion/layout.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <set>
#include <utility>

namespace clary::runtime::fusion {
namespace {

constexpr const char* partly_overlaps =
    "is given a view as {} that partly overlaps another. Pass whole arrays";

/// One load or store of the cycle.
struct Use {
    std::size_t launch;
    int node;
    Span span;
};

bool share_memory(const Span& a, const Span& b) {
    const auto start = [](const Span& span) {
        return span.first * static_cast<std::int64_t>(span.element_size);
    };
    return a.buffer == b.buffer && start(a) < start(b) + b.bytes() && start(b) < start(a) + a.bytes();
}

/// `steps` are the distances between the elements of neighbouring points. They give a flat array its shape.
std::vector<Array::Axis> axes_of(const View& view, const std::set<std::int64_t>& steps) {
    std::vector<Array::Axis> axes;
    for (std::size_t axis = 0; axis < view.extents.size(); ++axis) {
        if (view.extents[axis] > 1) axes.push_back({view.extents[axis], view.strides[axis]});
    }
    if (axes.size() == 1 && axes[0].stride == 1) {
        std::int64_t length = axes[0].extent;
        axes.clear();
        for (auto step = steps.rbegin(); step != steps.rend() && *step > 0; ++step) {
            axes.push_back({length / *step, *step});
            length = *step;
        }
        if (length > 1) axes.push_back({length, 1});
    }
    std::ranges::stable_sort(axes, std::greater{}, &Array::Axis::stride);
    return axes;
}

const View& view_of(const Cycle& cycle, const Use& use) {
    const CycleLaunch& launch = cycle[use.launch];
    return launch.views[launch.nodes()[use.node].value];
}

/// With the type and the element size of `span`.
Span span_over(const View& view, Span span) {
    span.first = span.last = view.offset;
    for (std::size_t axis = 0; axis < view.extents.size(); ++axis)
        (view.strides[axis] < 0 ? span.first : span.last) += (view.extents[axis] - 1) * view.strides[axis];
    return span;
}

/// The uses that share memory with this one, directly or through others. The widest comes first.
std::vector<Use> sharers_of(const Use& first, const std::vector<Use>& uses) {
    std::vector<Use> found;
    Span all = first.span;
    for (std::size_t before = uses.size() + 1; found.size() != before;) {
        before = std::exchange(found, {}).size();
        for (const Use& use : uses) {
            if (!share_memory(use.span, all)) continue;
            found.push_back(use);
            if (use.span.type != all.type) continue;
            all.first = std::min(all.first, use.span.first);
            all.last = std::max(all.last, use.span.last);
        }
    }
    std::ranges::stable_sort(found, std::greater{}, [](const Use& use) { return use.span.bytes(); });
    return found;
}

/// The widest view if it holds the others. Else the least that holds slices of one array, such as `u[:-2]`
/// and `u[2:]`.
View common_view(const Cycle& cycle, const std::vector<Use>& uses) {
    const Use& widest = uses.front();
    View hull = view_of(cycle, widest);
    const auto refuse = [&](const Use& use) { throw Refusal(cycle[use.launch], use.node, partly_overlaps); };
    bool holds_all = true;
    for (const Use& use : uses) {
        if (use.span.type != widest.span.type) refuse(use);
        holds_all = holds_all && use.span.first >= widest.span.first && use.span.last <= widest.span.last;
    }
    if (holds_all) return hull;
    std::vector<std::int64_t> lows(hull.strides.size(), hull.offset), ends(hull.strides.size());
    for (const Use& use : uses) {
        const View& view = view_of(cycle, use);
        if (view.strides != hull.strides || std::ranges::min(view.strides) < 1) refuse(use);
        std::int64_t rest = view.offset;
        for (std::size_t axis = 0; axis < lows.size(); ++axis) {
            lows[axis] = std::min(lows[axis], rest / view.strides[axis]);
            ends[axis] = std::max(ends[axis], rest / view.strides[axis] + view.extents[axis]);
            rest %= view.strides[axis];
        }
        if (rest != 0) refuse(use);
    }
    hull.offset = std::inner_product(lows.begin(), lows.end(), hull.strides.begin(), std::int64_t{0});
    std::ranges::transform(ends, lows, hull.extents.begin(), std::minus{});
    if ((span_over(hull, widest.span).last + 1) * static_cast<std::int64_t>(widest.span.element_size) >
        hull.buffer_bytes)
        refuse(widest);
    return hull;
}

/// The widest of the uses comes first.
Array array_of(const Cycle& cycle, const std::vector<Use>& uses, const std::set<std::int64_t>& steps) {
    const Use& widest = uses.front();
    const CycleLaunch& launch = cycle[widest.launch];
    const View view = common_view(cycle, uses);
    Array array{span_over(view, widest.span), axes_of(view, steps)};
    std::int64_t reach = 0;
    for (auto axis = array.axes.rbegin(); axis != array.axes.rend(); ++axis) {
        if (axis->stride <= reach || axis->extent < 1)
            throw Refusal(launch, widest.node,
                          "is given a reversed or repeating view as {}. Pass a plain array");
        reach += (axis->extent - 1) * axis->stride;
        if (!steps.contains(axis->stride)) continue;
        if (array.rank == 3) throw Refusal(launch, widest.node, "walks {} along more than three axes");
        array.extents[array.rank] = axis->extent;
        array.strides[array.rank] = axis->stride;
        axis->dimension = array.rank++;
    }
    return array;
}

}  // namespace

Span span_of(const CycleLaunch& launch, int node) {
    const manifest::Node& access = launch.nodes()[node];
    const View& view = launch.views[access.value];
    const manifest::Element& element = launch.kernel->parameters[access.value].element;
    const bool is_complex =
        element.scalar == manifest::Scalar::Complex64 || element.scalar == manifest::Scalar::Complex128;
    if (view.buffer < 0 || std::ranges::count(view.extents, 0) > 0)
        throw Refusal(launch, node, "is given nothing as {}");
    return span_over(view, {.buffer = view.buffer,
                            .element_size = size_of(element) / (is_complex ? 2 : 1),
                            .type = access.code});
}

std::optional<Array::Element> Array::locate(std::int64_t index) const {
    Element element;
    index -= span.first;
    if (index < 0) return std::nullopt;
    for (const auto& [extent, stride, dimension] : axes) {
        const std::int64_t along = index / stride;
        if (along >= extent) return std::nullopt;
        index -= along * stride;
        if (dimension < 0) {
            element.component += along * stride;
        } else {
            element.cell[dimension] = along;
        }
    }
    return index == 0 ? std::optional(element) : std::nullopt;
}

Layout find_layout(const Cycle& cycle, const std::vector<std::vector<Piece>>& pieces) {
    Layout layout;
    std::vector<Use> uses;
    for (std::size_t launch = 0; launch < cycle.size(); ++launch) {
        const std::vector<manifest::Node>& nodes = cycle[launch].nodes();
        layout.array_of.emplace_back(nodes.size(), -1);
        for (int node = 0; node < std::ssize(nodes); ++node) {
            if (is_access(nodes[node])) uses.push_back({launch, node, span_of(cycle[launch], node)});
        }
    }
    for (const Use& store : uses) {
        const CycleLaunch& launch = cycle[store.launch];
        if (launch.nodes()[store.node].op != manifest::NodeOp::Store ||
            layout.array_of[store.launch][store.node] >= 0)
            continue;
        const std::vector<Use> sharers = sharers_of(store, uses);
        std::set<std::int64_t> steps;
        for (const auto& [position, node, span] : sharers) {
            layout.array_of[position][node] = static_cast<int>(layout.arrays.size());
            const std::vector<std::int32_t>& operands = cycle[position].nodes()[node].operands;
            for (const Piece& piece : pieces[position]) {
                const std::optional<Linear>& index = piece.values[operands[1]];
                for (int axis = 0; index && !piece.rules_out(operands[0]) && axis < 3; ++axis) {
                    if (piece.points.side(axis) > 1) steps.insert(index->factors[axis]);
                }
            }
        }
        const Array& array = layout.arrays.emplace_back(array_of(cycle, sharers, steps));
        const auto meets_it = [&](const Use& use) {
            return layout.array_of[use.launch][use.node] + 1 != std::ssize(layout.arrays) &&
                   share_memory(use.span, array.span);
        };
        if (std::ranges::any_of(uses, meets_it)) throw Refusal(launch, store.node, partly_overlaps);
        if (layout.arrays.size() > 1 && array.rank != layout.rank) {
            throw Refusal(launch, store.node,
                          "writes {}, which has another number of axes than the loop's other results");
        }
        layout.rank = array.rank;
        for (int dimension = 0; dimension < 3; ++dimension)
            layout.extents[dimension] = std::max(layout.extents[dimension], array.extents[dimension]);
    }
    return layout;
}

}  // namespace clary::runtime::fusion
