#include "transpiler/sema/arrays/reductions.hpp"

#include <algorithm>
#include <numeric>

#include "transpiler/sema/arrays/elementwise.hpp"
#include "transpiler/sema/arrays/storage.hpp"
#include "transpiler/sema/arrays/views.hpp"
#include "transpiler/sema/values/launch_facts.hpp"
#include "transpiler/sema/values/notes.hpp"
#include "transpiler/sema/values/operators.hpp"
#include "transpiler/sema/values/promotion.hpp"

namespace clary::sema {
namespace {

/// Combines the items at all the indices of a shape, from the left. They have one type, which the result
/// keeps.
struct Fold {
    std::function<Value(const Index&)> item;
    std::function<Value(const Value&, const Value&)> combine;
    std::function<Value()> start;  ///< What a loop starts from, and what no items give.

    Value over(Frame& frame, const Shape& shape, const std::string& name) const {
        return is_small(shape) && largest_size(shape) > 0 ? written_out(frame, shape, name)
                                                          : in_loops(frame, shape, name);
    }

    Value written_out(Frame& frame, const Shape& shape, const std::string& name) const {
        std::optional<Value> total;
        int count = 0;
        for_each_index(frame, shape, [&](const Index& index) {
            total = total ? combine(++count % 4 == 0 ? frame.share(*total, name) : *total, item(index))
                          : item(index);
        });
        return *total;
    }

    Value in_loops(Frame& frame, const Shape& shape, const std::string& name) const {
        Value total = start();
        for_each_leaf(total, [&](Value& leaf, const std::string& suffix) {
            const ir::VariablePtr variable = ir::variable(name + suffix, leaf.expr->type, true);
            frame.emit(ir::assign(variable, leaf.expr));
            leaf = strong(ir::read(variable));
        });
        const ir::Exprs targets = leaves_of(total);
        for_each_index(frame, shape, [&](const Index& index) {
            const Value next = combine(total, item(index));
            const ir::Exprs values = leaves_of(targets.size() > 1 ? frame.freeze(next, "next") : next);
            for (std::size_t leaf = 0; leaf < targets.size(); ++leaf)
                frame.emit(ir::assign(targets[leaf]->variable, ir::cast(targets[leaf]->type, values[leaf])));
        });
        return total;
    }
};

/// As in NumPy, integers are summed in 64 bits.
Type total_type(const Frame& frame, Reduction reduction, const Type& element) {
    if (reduction == Reduction::Any || reduction == Reduction::All) return ir::boolean;
    if (element.scalar == Scalar::Float16) return ir::float32;
    if (reduction > Reduction::Mean || element.is_float() || element.is_complex()) return element;
    if (reduction == Reduction::Mean) return element.with(frame.context.real.scalar);
    return element.with(element.scalar == Scalar::UInt64 ? Scalar::UInt64 : Scalar::Int64);
}

/// Of two pairs of a value and its position, the first unless the second is better. As in NumPy, nan is best.
Value better_pair(Frame& frame, Reduction reduction, const Value& first, const Value& second) {
    const Value best = frame.share(first, "best"), other = frame.share(second, "item");
    const ExprPtr &old = best.parts[0].expr, &value = other.parts[0].expr;
    ExprPtr is_better =
        compare(frame, reduction == Reduction::ArgMinimum ? "<" : ">", other.parts[0], best.parts[0]).expr;
    if (old->type.is_float())
        is_better = ir::either(
            is_better, ir::both(ir::binary(Op::NotEqual, value, value), ir::binary(Op::Equal, old, old)));
    is_better = frame.share(is_better, "better");
    return compound(Value::Kind::Tuple,
                    {strong(ir::select(is_better, value, old)),
                     strong(ir::select(is_better, other.parts[1].expr, best.parts[1].expr))});
}

Value combined(Frame& frame, Reduction reduction, const Value& total, const Value& item) {
    switch (reduction) {
        case Reduction::Sum:
        case Reduction::Mean: return arithmetic(frame, "+", total, item);
        case Reduction::Product: return arithmetic(frame, "*", total, item);
        case Reduction::Minimum: return propagating_extreme(frame, Op::Minimum, total, item);
        case Reduction::Maximum: return propagating_extreme(frame, Op::Maximum, total, item);
        case Reduction::Any: return arithmetic(frame, "|", total, item);
        case Reduction::All: return arithmetic(frame, "&", total, item);
        default: return better_pair(frame, reduction, total, item);
    }
}

bool needs_an_item(Reduction reduction) {
    return reduction >= Reduction::Minimum && reduction <= Reduction::ArgMaximum;
}

/// One element of the result: the reduction over the last axes of `array`, at `outer` along the others.
Value reduce_last_axes(Frame& frame, Reduction reduction, const Value& array, const Index& outer) {
    Shape shape = shape_of(array);
    shape.erase(shape.begin(), shape.begin() + std::ssize(outer));
    const Type type = total_type(frame, reduction, array.type);
    const bool finds_position = reduction == Reduction::ArgMinimum || reduction == Reduction::ArgMaximum;
    const auto item_of = [&](const Value& source, const Index& inner) {
        Index index = outer;
        index.insert(index.end(), inner.begin(), inner.end());
        const Value item = convert_to_named(frame, element_at(frame, source, index), type);
        return finds_position ? compound(Value::Kind::Tuple, {item, strong(flat_position(shape, inner))})
                              : item;
    };
    const Fold fold{
        .item = [&](const Index& inner) { return item_of(array, inner); },
        .combine = [&](const Value& total,
                       const Value& item) { return combined(frame, reduction, total, item); },
        .start =
            [&] {
                if (!needs_an_item(reduction))
                    return convert_to_named(
                        frame,
                        weak_integer(reduction == Reduction::Product || reduction == Reduction::All ? 1 : 0),
                        type);
                const ExprPtr has_items =
                    frame.share(ir::binary(Op::Greater, size_of(shape), ir::index_constant(0)), "has_items");
                frame.check(
                    has_items,
                    {manifest::FaultKind::Value, {"an empty array has no minimum or maximum"}, "the length"});
                return item_of(frame.context.checked ? guarded(frame, array, has_items) : array,
                               Index(shape.size(), ir::index_constant(0)));
            }};
    const Value total = fold.over(frame, shape, needs_an_item(reduction) ? "best" : "total");
    if (reduction == Reduction::Mean) return arithmetic(frame, "/", total, strong(size_of(shape)));
    return finds_position ? total.parts[1] : total;
}

}  // namespace

Value reduce_array(Frame& frame, Reduction reduction, const Value& array, std::vector<int> axes,
                   bool keeps_axes) {
    if (array.type.record || (needs_an_item(reduction) && array.type.is_complex()))
        frame.expected("an array of real numbers", array, "Pick a field, or take .real or abs().");
    specialise_on(frame, shape_of(array), Need::Speed);
    std::ranges::sort(axes);
    std::vector<int> order;
    Shape shape;
    for (int axis = 0; axis < array.rank; ++axis) {
        if (std::ranges::count(axes, axis) > 0) continue;
        order.push_back(axis);
        shape.push_back(extent_of(array, axis));
    }
    order.insert(order.end(), axes.begin(), axes.end());
    const Value source = transposed(frame, array, order);

    Value result =
        compute(frame, shape, {source},
                {.element =
                     [reduction](Frame& frame, std::span<const Value> operands, const Index& index) {
                         return reduce_last_axes(frame, reduction, operands[0], index);
                     },
                 .is_costly = true});
    if (!keeps_axes) return result;
    if (shape.empty()) return list_elements(frame, Shape(axes.size(), constant_extent(1)), {result});
    for (const int axis : axes) result = with_new_axis(frame, result, axis);
    return result;
}

Value reduce_array(Frame& frame, Reduction reduction, const Value& array) {
    std::vector<int> axes(array.rank);
    std::iota(axes.begin(), axes.end(), 0);
    return reduce_array(frame, reduction, array, axes);
}

Value matrix_product(Frame& frame, const Value& a, const Value& b) {
    Value left = as_array(frame, a), right = as_array(frame, b);
    for (const Value* operand : {&left, &right}) {
        if (!operand->is_array()) frame.expected("an array for @", *operand, "To scale an array, use *.");
        specialise_on(frame, shape_of(*operand), Need::Speed);
    }
    // Both get the summed axis last, and an axis of length 1 for each of the other's rows or columns.
    if (right.rank > 1) {
        std::vector<int> order(right.rank);
        std::iota(order.begin(), order.end(), 0);
        std::swap(order[right.rank - 1], order[right.rank - 2]);
        right = transposed(frame, right, order);
    }
    const Value &first = extent_of(left, left.rank - 1), &second = extent_of(right, right.rank - 1);
    const Value length = second.is_constant() && !first.is_constant() ? second : first;
    left = with_extent(frame, left, left.rank - 1, length, "the operands of @ do not match");
    right = with_extent(frame, right, right.rank - 1, length, "the operands of @ do not match");
    if (left.rank > 1 && right.rank > 1) {
        left = with_new_axis(frame, left, left.rank - 1);
        right = with_new_axis(frame, right, right.rank - 2);
    }
    const bool is_logical = left.type.is_bool() && right.type.is_bool();
    const Value products =
        elementwise(frame, {left, right}, [is_logical](Frame& frame, const std::vector<Value>& factors) {
            return arithmetic(frame, is_logical ? "&" : "*", factors[0], factors[1]);
        });
    note(frame, Role::Operands, products);
    return reduce_array(frame, is_logical ? Reduction::Any : Reduction::Sum, products, {products.rank - 1});
}

}  // namespace clary::sema
