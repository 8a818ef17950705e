#include "transpiler/sema/arrays/shapes.hpp"

#include <algorithm>

#include "transpiler/sema/values/launch_facts.hpp"
#include "transpiler/sema/values/memory.hpp"
#include "transpiler/sema/values/promotion.hpp"

namespace clary::sema {
namespace {

void visit_written_out(const Shape& shape, Index& index, const std::function<void(const Index&)>& visit) {
    if (index.size() == shape.size()) return visit(index);
    for (std::int64_t position = 0; position < longest_of(shape[index.size()]); ++position) {
        index.push_back(ir::index_constant(position));
        visit_written_out(shape, index, visit);
        index.pop_back();
    }
}

void visit_in_loops(Frame& frame, const Shape& shape, Index& index,
                    const std::function<void(const Index&)>& visit) {
    if (index.size() == shape.size()) return visit(index);
    const ExprPtr& extent = shape[index.size()].expr;
    if (ir::is_value(extent, 1)) {
        index.push_back(ir::index_constant(0));
        return visit_in_loops(frame, shape, index, visit);
    }
    const ir::VariablePtr counter = ir::variable("k", ir::int64);
    index.push_back(ir::read(counter));
    ir::Block body;
    {
        const BlockScope scope(frame, body);
        visit_in_loops(frame, shape, index, visit);
    }
    frame.emit(ir::count(counter, ir::index_constant(0), extent, ir::index_constant(1), std::move(body)));
}

Value broadcast_extent(Frame& frame, const Value& a, const Value& b) {
    if (ir::same(a.expr, b.expr) || ir::is_value(b.expr, 1)) return a;
    if (ir::is_value(a.expr, 1) || (b.is_constant() && !a.is_constant())) return b;
    if (a.is_constant() || is_at_least(frame, a.expr, 2)) return a;
    if (is_at_least(frame, b.expr, 2)) return b;
    Value extent = strong(frame.share(
        ir::select(ir::binary(Op::Equal, a.expr, ir::index_constant(1)), b.expr, a.expr), "length"));
    if (a.longest >= 0 && b.longest >= 0) extent.longest = std::max(a.longest, b.longest);
    return extent;
}

}  // namespace

ExprPtr size_of(const Shape& shape) {
    ExprPtr size = ir::index_constant(1);
    for (const Value& extent : shape) size = ir::multiply(size, extent.expr);
    return size;
}

std::optional<std::int64_t> largest_size(const Shape& shape) {
    ir::Integer size = 1;
    for (const Value& extent : shape) {
        if (longest_of(extent) < 0) return std::nullopt;
        size = std::min<ir::Integer>(size * longest_of(extent), manifest::largest_size);
    }
    return static_cast<std::int64_t>(size);
}

bool is_constant(const Shape& shape) {
    return std::ranges::all_of(shape, &Value::is_constant);
}

bool is_small(const Shape& shape) {
    const auto is_short = [](const Value& extent) { return longest_of(extent) <= base::limits::small_array; };
    return is_constant(shape) && std::ranges::all_of(shape, is_short) &&
           largest_size(shape) <= base::limits::small_array;
}

Shape as_shape(Frame& frame, const Value& value) {
    Shape shape;
    for (const Value& given : value.is(Value::Kind::Tuple) ? value.parts : std::vector{value}) {
        const ExprPtr extent = frame.share(as_index(frame, fetch(frame, given), "the shape of an array"),
                                           "length"),
                      zero = ir::index_constant(0);
        specialise_on(frame, extent, Need::Storage);
        const bool is_an_extent =
            given.longest >= 0 ||
            (extent->variable && extent->variable->step >= 0 &&
             frame.context.kernel->formula[extent->variable->step].op == ir::StepOp::Extent);
        if (!is_an_extent)
            frame.check(ir::binary(Op::GreaterEqual, extent, zero),
                        {manifest::FaultKind::Value, {"negative dimensions are not allowed"}, "the shape"});
        shape.push_back(
            strong(is_an_extent ? extent : frame.share(ir::binary(Op::Maximum, extent, zero), "length")));
        if (!shape.back().is_constant()) shape.back().longest = given.longest;
    }
    if (shape.size() > base::limits::array_axes)
        frame.fail(problem::bad_shape, fmt::format("an array has at most {} axes", base::limits::array_axes));
    return shape;
}

int as_axis(Frame& frame, const Value& value, int rank) {
    const std::int64_t axis = as_constant_index(frame, value, "an axis");
    if (axis < -rank || axis >= rank)
        frame.fail(problem::bad_shape,
                   fmt::format("axis {} is out of bounds for an array of {} dimensions", axis, rank));
    return static_cast<int>(axis < 0 ? axis + rank : axis);
}

ExprPtr flat_position(const Shape& shape, const Index& index) {
    ExprPtr position = ir::index_constant(0);
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
        position = ir::add(ir::multiply(position, shape[axis].expr), index[axis]);
    return position;
}

Index index_at(Frame& frame, const Shape& shape, const ExprPtr& position) {
    Index index(shape.size());
    ExprPtr rest = position;
    for (std::size_t axis = shape.size(); axis-- > 1;) {
        rest = frame.share(rest, "at");
        index[axis] = frame.share(ir::binary(Op::Modulo, rest, shape[axis].expr), "at");
        rest = ir::binary(Op::FloorDivide, rest, shape[axis].expr);
    }
    if (!shape.empty()) index[0] = frame.share(rest, "at");
    return index;
}

void for_each_index(Frame& frame, const Shape& shape, const std::function<void(const Index&)>& visit) {
    Index index;
    if (!is_small(shape)) return visit_in_loops(frame, shape, index, visit);
    visit_written_out(shape, index, [&](const Index& at) {
        frame.spend(10);
        visit(at);
    });
}

ExprPtr require_extent(Frame& frame, const ExprPtr& found, const ExprPtr& wanted, const std::string& what,
                       bool may_be_one) {
    if (ir::same(found, wanted) || !frame.context.checked)
        return ir::truth(ir::same(found, wanted) || !ir::is_constant(found) || !ir::is_constant(wanted));
    ExprPtr fits = ir::binary(Op::Equal, found, wanted);
    if (may_be_one) fits = ir::either(fits, ir::binary(Op::Equal, found, ir::index_constant(1)));
    fits = frame.share(fits, "fits");
    frame.check(
        fits,
        {manifest::FaultKind::Value, {what + ": an axis has length ", " where ", " is needed"}, "the shape"},
        {found, wanted});
    return fits;
}

Shape broadcast_shape(Frame& frame, const Shape& a, const Shape& b) {
    Shape shape = a.size() >= b.size() ? a : b;
    for (std::size_t back = 1; back <= std::min(a.size(), b.size()); ++back)
        shape[shape.size() - back] = broadcast_extent(frame, a[a.size() - back], b[b.size() - back]);
    return shape;
}

}  // namespace clary::sema
