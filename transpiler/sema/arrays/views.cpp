#include "transpiler/sema/arrays/views.hpp"

#include <algorithm>
#include <numeric>

#include "transpiler/sema/arrays/either.hpp"
#include "transpiler/sema/arrays/storage.hpp"
#include "transpiler/sema/values/launch_facts.hpp"
#include "transpiler/sema/values/memory.hpp"
#include "transpiler/sema/values/promotion.hpp"

namespace clary::sema {
namespace {

bool is_fixed_map(const AxisMap& map) {
    return ir::is_constant(map.start) && ir::is_constant(map.step);
}

std::vector<AxisMap> same_axes(int rank, int first = 0) {
    std::vector<AxisMap> maps(rank);
    for (int axis = 0; axis < rank; ++axis) maps[axis].axis = first + axis;
    return maps;
}

Value remapped_memory(Frame& frame, const Value& array, const Shape& shape,
                      const std::vector<AxisMap>& maps) {
    const ArrayParts parts = array_parts(array);
    const ir::Exprs old = strides_of(parts);
    ExprPtr distance = ir::index_constant(0);
    ir::Exprs strides(shape.size(), ir::index_constant(0));
    for (std::size_t axis = 0; axis < maps.size(); ++axis) {
        const AxisMap& map = maps[axis];
        distance = ir::add(distance, ir::multiply(map.start, old[axis]));
        if (map.axis >= 0) strides[map.axis] = ir::add(strides[map.axis], ir::multiply(map.step, old[axis]));
    }
    if (!frame.tuned() && std::ranges::equal(strides, strides_of({.shape = shape}), ir::same))
        strides.clear();
    return moved_view(frame, array, distance, shape, strides);
}

/// Adds `factor` times the expression to a sum of terms.
void add_terms(const ExprPtr& expr, ir::Integer factor, ir::Integer& constant,
               std::vector<std::pair<ExprPtr, ir::Integer>>& terms) {
    constexpr ir::Integer largest = 1 << 20;
    if (ir::is_constant(expr)) {
        constant += factor * expr->integer;
    } else if (expr->op == Op::Add || expr->op == Op::Subtract) {
        add_terms(expr->left(), factor, constant, terms);
        add_terms(expr->right(), expr->op == Op::Add ? factor : -factor, constant, terms);
    } else if (expr->op == Op::Cast && expr->operand()->type.is_integer()) {
        add_terms(expr->operand(), factor, constant, terms);
    } else {
        for (std::size_t side = 0; expr->op == Op::Multiply && side < 2; ++side) {
            const ir::Integer scaled = factor * expr->args[side]->integer;
            if (ir::is_constant(expr->args[side]) && -largest < scaled && scaled < largest)
                return add_terms(expr->args[1 - side], scaled, constant, terms);
        }
        const auto like =
            std::ranges::find_if(terms, [&](const auto& term) { return ir::same(term.first, expr); });
        like == terms.end() ? void(terms.emplace_back(expr, factor)) : void(like->second += factor);
    }
}

/// `high - low` if it is a constant that is not negative, as for a[i - 1 : i + 2]. No slice is longer than
/// that.
std::int64_t constant_span(const ExprPtr& low, const ExprPtr& high) {
    ir::Integer span = 0;
    std::vector<std::pair<ExprPtr, ir::Integer>> terms;
    add_terms(high, 1, span, terms);
    add_terms(low, -1, span, terms);
    const bool cancels = std::ranges::all_of(terms, [](const auto& term) { return term.second == 0; });
    return cancels && span >= 0 && span <= manifest::largest_size ? static_cast<std::int64_t>(span) : -1;
}

ExprPtr slice_step(Frame& frame, const Value& given) {
    if (given.is(Value::Kind::None)) return ir::index_constant(1);
    ExprPtr step = frame.share(as_int64(frame, given, "the step of a slice"), "step");
    const ExprPtr is_zero = ir::binary(Op::Equal, step, ir::index_constant(0)),
                  far = ir::index_constant(manifest::largest_size);
    frame.check(ir::negation(is_zero),
                {manifest::FaultKind::Value, {"slice step cannot be zero"}, "the step"});
    step = ir::binary(Op::Minimum, ir::binary(Op::Maximum, step, ir::unary(Op::Negate, far)), far);
    return frame.share(ir::select(is_zero, ir::index_constant(1), step), "step");
}

/// Whether the array is contiguous, where that is known now.
std::optional<bool> is_contiguous(const ArrayParts& parts) {
    const ir::Exprs packed = strides_of({.shape = parts.shape});
    std::optional<bool> answer = true;
    for (std::size_t axis = 0; axis < parts.strides.size(); ++axis) {
        if (ir::same(parts.strides[axis], packed[axis]) || ir::is_value(parts.shape[axis].expr, 1)) continue;
        if (ir::is_constant(parts.strides[axis]) && ir::is_constant(packed[axis])) return false;
        answer = std::nullopt;
    }
    return answer;
}

/// The array with its elements counted anew, in C order.
Value recounted(Frame& frame, const Value& array, const Shape& shape) {
    if (is_listed(array) && is_constant(shape) && largest_size(shape) == largest_size(shape_of(array)) &&
        !shape.empty())
        return list_elements(frame, shape, {operands_of(array).begin(), operands_of(array).end()},
                             array.type);
    std::vector<Value> operands = shape;
    operands.push_back(array);
    return compute(
        frame, shape, operands, {[](Frame& frame, std::span<const Value> operands, const Index& index) {
            const ExprPtr position = flat_position({operands.begin(), operands.end() - 1}, index);
            return place_at(frame, operands.back(), index_at(frame, shape_of(operands.back()), position));
        }});
}

/// Fills in an extent of -1, and checks the size. Gives whether it is right.
ExprPtr resolve_extents(Frame& frame, const ExprPtr& size, std::vector<Value>& extents) {
    const auto open = std::ranges::find_if(extents,
                                           [](const Value& extent) {
                                               return extent.is_constant() && ir::is_value(extent.expr, -1);
                                           }) -
                      extents.begin();
    if (open < std::ssize(extents)) extents[open] = weak_integer(1);
    extents = as_shape(frame, compound(Value::Kind::Tuple, extents));
    // Dividing finds a product that has wrapped around.
    ExprPtr rest = size;
    for (const Value& extent : extents) rest = ir::binary(Op::FloorDivide, rest, extent.expr);
    if (open < std::ssize(extents)) extents[open] = strong(frame.share(rest, "length"));
    ExprPtr fits =
        ir::same(size_of(extents), size) ? ir::truth(true) : ir::binary(Op::Equal, size_of(extents), size);
    if (open == std::ssize(extents) && !ir::is_value(fits, 1)) {
        const auto is_zero = [](const ExprPtr& number) {
            return ir::binary(Op::Equal, number, ir::index_constant(0));
        };
        ExprPtr is_empty = ir::truth(false);
        for (const Value& extent : extents) is_empty = ir::either(is_empty, is_zero(extent.expr));
        fits = ir::both(fits, ir::either(is_empty, ir::negation(is_zero(rest))));
    }
    if (!frame.context.checked && !ir::is_constant(fits)) return ir::truth(true);
    fits = frame.share(fits, "fits");
    frame.check(fits,
                {manifest::FaultKind::Value,
                 {"cannot reshape an array of size ", " into a shape of size ", ""},
                 "the shape"},
                {size, size_of(extents)});
    return fits;
}

}  // namespace

Value remapped(Frame& frame, const Value& array, const Shape& shape, const std::vector<AxisMap>& maps) {
    if (array.is(Value::Kind::Array)) return remapped_memory(frame, array, shape, maps);
    if (array.is_either && !shape.empty()) {
        Either sides = sides_of(frame, array);
        for (Value* side : {&sides.view, &sides.own}) {
            *side = remapped_memory(frame, *side, shape, maps);
            side->is_sliced = true;
        }
        return make_either(shape, sides);
    }
    const bool is_fixed = is_small(shape) && std::ranges::all_of(maps, is_fixed_map);
    std::vector<Value> operands{is_fixed ? array : indexable(frame, array)};
    std::vector<int> axes;
    for (const AxisMap& map : maps) {
        axes.push_back(map.axis);
        operands.push_back(strong(frame.share(map.start, "start")));
        operands.push_back(strong(frame.share(map.step, "step")));
    }
    Value view = compute(
        frame, shape, operands, {[axes](Frame& frame, std::span<const Value> operands, const Index& index) {
            Index source;
            for (std::size_t axis = 0; axis < axes.size(); ++axis) {
                const ExprPtr &start = operands[1 + 2 * axis].expr, &step = operands[2 + 2 * axis].expr;
                source.push_back(axes[axis] < 0 ? start
                                                : ir::add(start, ir::multiply(index[axes[axis]], step)));
            }
            return place_at(frame, operands[0], source);
        }});
    if (view.is_array()) {
        view.tree = array.tree;
        view.is_held = array.is_held;
        view.is_sliced = true;
        view.read_only = array.read_only;
    }
    return view;
}

std::pair<AxisMap, Value> slice_axis(Frame& frame, const Value& slice, const Value& extent) {
    const bool has_start = !slice.parts[0].is(Value::Kind::None),
               has_stop = !slice.parts[1].is(Value::Kind::None);
    const ExprPtr step = slice_step(frame, slice.parts[2]), &length = extent.expr;
    if (!has_start && !has_stop && ir::is_value(step, 1)) return {{}, extent};

    const ExprPtr zero = ir::index_constant(0), one = ir::index_constant(1),
                  rises = ir::binary(Op::Greater, step, zero);
    const ExprPtr lowest = ir::select(rises, zero, ir::index_constant(-1)), highest = ir::add(length, lowest);
    const auto given = [&](int part) { return as_int64(frame, slice.parts[part], "the bound of a slice"); };
    const ExprPtr start = has_start ? given(0) : nullptr, stop = has_stop ? given(1) : nullptr;
    const auto clamped = [&](const ExprPtr& bound, const char* name) {
        ExprPtr position = ir::binary(Op::Wrap, frame.share(bound, name), length);
        if (!ir::is_constant(bound))
            return frame.share(ir::binary(Op::Minimum, ir::binary(Op::Maximum, position, lowest), highest),
                               name);
        const ir::Integer reach =
            bound->integer < 0 ? -bound->integer : bound->integer + (ir::is_value(rises, 1) ? 0 : 1);
        if (reach == 0 || (reach <= base::limits::short_extent &&
                           is_at_least(frame, length, static_cast<std::int64_t>(reach))))
            return position;
        return frame.share(bound->integer < 0 ? ir::binary(Op::Maximum, position, lowest)
                                              : ir::binary(Op::Minimum, position, highest),
                           name);
    };
    const ExprPtr first = has_start ? clamped(start, "start") : ir::select(rises, lowest, highest);
    const ExprPtr end = has_stop ? clamped(stop, "stop") : ir::select(rises, highest, lowest);

    const auto count_of = [&](const ExprPtr& span) {
        const ExprPtr size = ir::select(rises, step, ir::unary(Op::Negate, step));
        return ir::is_value(size, 1)
                   ? span
                   : ir::add(ir::binary(Op::FloorDivide, ir::subtract(span, one), size), one);
    };
    if (const std::int64_t exact = !ir::is_constant(step) ? -1
                                   : step->integer > 0    ? constant_span(first, end)
                                                          : constant_span(end, first);
        exact >= 0)
        return {{-1, first, step}, strong(count_of(ir::index_constant(exact)))};

    ExprPtr span =
        ir::binary(Op::Maximum, ir::select(rises, ir::subtract(end, first), ir::subtract(first, end)), zero);
    std::int64_t longest = -1;
    if (ir::is_constant(step) && step->integer > 0 && (has_stop || (has_start && start->integer < 0)))
        longest = constant_span(has_start ? start : zero, has_stop ? stop : zero);
    if (ir::is_constant(step) && step->integer < 0 && has_start && has_stop)
        longest = constant_span(stop, start);
    // The bounds may have wrapped around.
    if (longest >= 0) span = ir::binary(Op::Minimum, span, ir::index_constant(longest));
    if (longest < 0 || (longest_of(extent) >= 0 && longest_of(extent) < longest))
        longest = longest_of(extent);
    Value count = strong(frame.share(count_of(span), "length"));
    if (!count.is_constant() && longest >= 0)
        count.longest = ir::is_constant(step)
                            ? static_cast<std::int64_t>(count_of(ir::index_constant(longest))->integer)
                            : longest;
    return {{-1, first, step}, count};
}

Value transposed(Frame& frame, const Value& array, const std::vector<int>& axes) {
    std::vector<int> sorted = axes;
    std::ranges::sort(sorted);
    if (std::ssize(axes) != array.rank || std::ranges::adjacent_find(sorted) != sorted.end())
        frame.fail(problem::bad_shape, "the axes do not name each axis of the array once");
    if (sorted == axes) return array;
    Shape shape;
    std::vector<AxisMap> maps(array.rank);
    for (const int axis : axes) {
        maps[axis].axis = static_cast<int>(shape.size());
        shape.push_back(extent_of(array, axis));
    }
    Value view = remapped(frame, array, shape, maps);
    view.has_gaps = true;
    return view;
}

Value transposed(Frame& frame, const Value& array) {
    std::vector<int> axes(array.rank);
    std::iota(axes.rbegin(), axes.rend(), 0);
    return transposed(frame, array, axes);
}

Value with_new_axis(Frame& frame, const Value& array, int axis) {
    Shape shape = shape_of(array);
    shape.insert(shape.begin() + axis, constant_extent(1));
    std::vector<AxisMap> maps = same_axes(array.rank);
    for (AxisMap& map : maps) map.axis += map.axis >= axis ? 1 : 0;
    return remapped(frame, array, shape, maps);
}

Value stretched(Frame& frame, const Value& array, const Shape& shape, const std::string& what) {
    if (!array.is_array()) return frame.share(fetch(frame, array));
    std::vector<AxisMap> maps = same_axes(array.rank, static_cast<int>(shape.size()) - array.rank);
    ExprPtr fits = ir::truth(true);
    bool repeats = array.rank < std::ssize(shape), is_as_it_was = array.rank == std::ssize(shape);
    for (int axis = 0; axis < array.rank; ++axis) {
        AxisMap& map = maps[axis];
        const ExprPtr &own = extent_of(array, axis).expr,
                      wanted = map.axis < 0 ? ir::index_constant(1) : shape[map.axis].expr;
        if (ir::same(own, wanted)) {
            map.axis = std::max(map.axis, -1);
            continue;
        }
        if (ir::is_value(own, 1)) {
            map.axis = -1;
            repeats = true;
        } else {
            const bool may_be_one = !ir::is_constant(own) && !is_at_least(frame, own, 2);
            fits = ir::both(fits, require_extent(frame, own, wanted, what, may_be_one));
            if (may_be_one)
                map.step = ir::select(ir::binary(Op::Equal, own, wanted), map.step, ir::index_constant(0));
            map.axis = std::max(map.axis, -1);
        }
        is_as_it_was = false;
    }
    if (is_as_it_was) return array;
    Value source = array;
    if (repeats && array.rule &&
        (array.rule->is_costly ||
         (array.rule->is_slow && !ir::same(size_of(shape), size_of(shape_of(array))))))
        source = stored_copy(frame, array);
    if (repeats && is_listed(array)) source = frame.share(array);
    Value view = remapped(frame, guarded(frame, source, fits), shape, maps);
    view.is_sliced = view.is_sliced || repeats;
    return view;
}

Value with_extent(Frame& frame, const Value& array, int axis, const Value& extent, const std::string& what) {
    if (ir::same(extent_of(array, axis).expr, extent.expr)) return array;
    const ExprPtr fits = require_extent(frame, extent_of(array, axis).expr, extent.expr, what);
    Shape shape = shape_of(array);
    shape[axis] = extent;
    return remapped(frame, guarded(frame, array, fits), shape, same_axes(array.rank));
}

Value reshaped(Frame& frame, const Value& array, std::vector<Value> extents) {
    if (array.has_gaps || array.is(Value::Kind::Computed) || extents.size() > 1)
        specialise_on(frame, shape_of(array), Need::Speed);
    const std::optional<std::int64_t> largest = largest_size(shape_of(array));
    ExprPtr fits = resolve_extents(frame, frame.share(size_of(shape_of(array)), "size"), extents);
    if (extents.size() == 1 && !extents[0].is_constant() && ir::same(fits, ir::truth(true)))
        extents[0].longest = largest.value_or(-1);
    if (array.is(Value::Kind::Computed)) {
        Value view = recounted(frame, guarded(frame, array, fits), extents);
        if (array.is_either) view.read_only = "a view on some paths only";
        view.tree = array.tree;
        view.is_held = array.is_held;
        view.is_sliced = true;
        return view;
    }

    const ArrayParts parts = array_parts(array);
    ExprPtr unit = ir::index_constant(1);
    const std::optional<bool> contiguous = is_contiguous(parts);
    if (array.rank == 1) {
        unit = strides_of(parts)[0];
    } else if (!contiguous.value_or(!array.has_gaps)) {
        Value copy = recounted(frame, guarded(frame, array, fits), extents);
        copy.read_only = "a view or a copy, depending on its layout";
        return copy;
    } else if (!contiguous && frame.tuned()) {
        // An argument may have any strides. It is enough that they nest.
        unit = parts.strides.back();
        ExprPtr nests = ir::truth(true), packed = unit;
        for (int axis = array.rank; axis-- > 0;
             packed = frame.share(ir::multiply(packed, parts.shape[axis].expr), "stride")) {
            const ExprPtr is_alone = ir::binary(Op::LessEqual, parts.shape[axis].expr, ir::index_constant(1));
            if (axis + 1 < array.rank)
                nests =
                    ir::both(nests, ir::either(ir::binary(Op::Equal, parts.strides[axis], packed), is_alone));
        }
        nests =
            frame.share(ir::either(nests, ir::binary(Op::Equal, size_of(parts.shape), ir::index_constant(0))),
                        "contiguous");
        frame.always_check(
            nests, {manifest::FaultKind::Value,
                    {"this array is not contiguous, so it has no such view. Use flatten() or copy() first."},
                    "the array's layout"});
        fits = ir::both(fits, nests);
    }
    ir::Exprs strides = strides_of({.shape = extents});
    for (ExprPtr& stride : strides) stride = ir::multiply(stride, unit);
    if (!frame.tuned() && ir::is_value(unit, 1)) strides.clear();
    Value view = guarded(frame, moved_view(frame, array, ir::index_constant(0), extents, strides), fits);
    view.is_sliced = true;
    return view;
}

Value flattened(Frame& frame, const Value& array) {
    specialise_on(frame, shape_of(array), Need::Speed);
    Value size = strong(frame.share(size_of(shape_of(array)), "size"));
    if (!size.is_constant()) size.longest = largest_size(shape_of(array)).value_or(-1);
    return recounted(frame, array, {size});
}

}  // namespace clary::sema
