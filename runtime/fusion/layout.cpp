#include "runtime/fusion/layout.hpp"

#include <algorithm>
#include <functional>
#include <set>

namespace clary::runtime::fusion {
namespace {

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

/// `widest` has the view that holds the others.
Array array_of(const Cycle& cycle, const Use& widest, const std::set<std::int64_t>& steps) {
    const CycleLaunch& launch = cycle[widest.launch];
    Array array{widest.span, axes_of(launch.views[launch.nodes()[widest.node].value], steps)};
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
    Span span{view.buffer, view.offset, view.offset, size_of(element) / (is_complex ? 2 : 1), access.code};
    for (std::size_t axis = 0; axis < view.extents.size(); ++axis) {
        if (view.buffer < 0 || view.extents[axis] == 0) throw Refusal(launch, node, "is given nothing as {}");
        (view.strides[axis] < 0 ? span.first : span.last) += (view.extents[axis] - 1) * view.strides[axis];
    }
    return span;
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
        const Use* widest = &store;
        for (const Use& use : uses) {
            if (share_memory(use.span, store.span) && use.span.bytes() > widest->span.bytes()) widest = &use;
        }
        std::set<std::int64_t> steps;
        for (const auto& [position, node, span] : uses) {
            if (!share_memory(span, widest->span)) continue;
            int& array = layout.array_of[position][node];
            if (array >= 0 || span.type != widest->span.type || span.first < widest->span.first ||
                span.last > widest->span.last) {
                throw Refusal(cycle[position], node,
                              "is given a view as {} that partly overlaps another. Pass whole arrays");
            }
            array = static_cast<int>(layout.arrays.size());
            const std::vector<std::int32_t>& operands = cycle[position].nodes()[node].operands;
            for (const Piece& piece : pieces[position]) {
                const std::optional<Linear>& index = piece.values[operands[1]];
                for (int axis = 0; index && !piece.rules_out(operands[0]) && axis < 3; ++axis) {
                    if (piece.points.side(axis) > 1) steps.insert(index->factors[axis]);
                }
            }
        }
        const Array& array = layout.arrays.emplace_back(array_of(cycle, *widest, steps));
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
