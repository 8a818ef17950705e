// Work-group functions: group_sum(v), group_scan(v), group_broadcast(v, local_id) and their like.

#include <fmt/format.h>

#include "transpiler/ir/build.hpp"
#include "transpiler/sema/access/sequences.hpp"
#include "transpiler/sema/arrays/elements.hpp"
#include "transpiler/sema/arrays/shapes.hpp"
#include "transpiler/sema/arrays/views.hpp"
#include "transpiler/sema/builtins/intrinsics.hpp"
#include "transpiler/sema/values/launch_facts.hpp"
#include "transpiler/sema/values/memory.hpp"
#include "transpiler/sema/values/parameters.hpp"
#include "transpiler/sema/values/promotion.hpp"

namespace clary::sema {
namespace {

/// What has several numbers takes a collective on each.
struct GroupCall {
    Frame& frame;
    ir::Collective collective;
    Op combine;
    ExprPtr source;  ///< Of a broadcast.

    bool tests() const { return combine == Op::And || combine == Op::Or; }
    bool adds() const { return combine == Op::Add && collective != ir::Collective::Broadcast; }

    ExprPtr on_scalar(const ExprPtr& value) const {
        const ir::VariablePtr result = ir::variable("gathered", value->type, true);
        frame.emit_effect({.kind = ir::StatementKind::Collective,
                           .targets = {result},
                           .args = source ? ir::Exprs{value, source} : ir::Exprs{value},
                           .collective = collective,
                           .combine = combine});
        return ir::read(result);
    }

    Value on_number(const Value& value) const {
        if (tests() && !value.is_vector()) return strong(on_scalar(truth_of(frame, value)));
        if (value.is(Value::Kind::Complex) && combine == Op::Add)
            return compound(Value::Kind::Complex, {on_number(value.parts[0]), on_number(value.parts[1])});
        if (!value.is_number())
            frame.expected(
                combine == Op::Add ? "a number or a small array" : "a real number or a small array of them",
                value);
        // As in NumPy, integers are summed in 64 bits.
        Type type = value.weak && value.is_integral() && adds() ? ir::int64 : concrete(frame, value)->type;
        if (adds() && !type.is_float() && type.scalar != Scalar::UInt64) type.scalar = Scalar::Int64;
        const ExprPtr whole = frame.share(convert(frame, value, type), "value");
        ir::Exprs lanes;
        for (int lane = 0; lane < type.lanes; ++lane) {
            const ExprPtr part = ir::lane(whole, lane);
            lanes.push_back(on_scalar(tests() ? truth_of(frame, strong(part)) : part));
        }
        return strong(type.lanes == 1 ? lanes[0]
                                      : ir::construct(lanes[0]->type.with_lanes(type.lanes), lanes));
    }

    Value on_value(const Value& value) const {
        if (!value.is_array()) return on_number(fetch(frame, value));
        const Shape shape = shape_of(value);
        specialise_on(frame, shape, Need::Speed);
        if (!is_small(shape) || largest_size(shape) == 0)
            frame.expected("a number, or a small array whose shape is a constant", value,
                           "Take its elements in a loop.");
        std::vector<Value> results;
        for_each_index(frame, shape, [&](const Index& index) {
            results.push_back(on_number(element_at(frame, value, index)));
        });
        return list_elements(frame, shape, results);
    }
};

template <ir::Collective collective, Op combine>
Value across_group(Frame& frame, const Call& call) {
    return GroupCall{frame, collective, combine, nullptr}.on_value(call.args[0]);
}

/// `size` gives the bound as a number of the launch, so that the check asks about no further axis of the
/// grid.
ExprPtr checked_local_id(Frame& frame, const Value& id,
                         const std::function<ir::StepIndex(ir::Formula&)>& size, const std::string& what) {
    ExprPtr given = frame.share(as_index(frame, id, "a local id"), "local_id");
    if (!frame.context.checked || !frame.tuned()) return given;
    const ExprPtr bound = launch_number(frame, "group_size", size(frame.context.kernel->formula));
    frame.check(ir::binary(Op::InRange, given, bound),
                {manifest::FaultKind::Index,
                 {"local id ", fmt::format(" is out of bounds for {} with size ", what), ""},
                 "the local id",
                 id.expr->type == ir::uint64},
                {given, bound});
    return given;
}

/// The place in the group that one number gives, or a tuple with a local id for each axis.
ExprPtr position_in_group(Frame& frame, const Value& id) {
    if (!id.is(Value::Kind::Tuple)) {
        const auto volume = [](ir::Formula& formula) {
            const auto side = [&](int axis) { return formula.number(ir::StepOp::GroupSize, axis); };
            return formula.multiply(side(0), formula.multiply(side(1), side(2)));
        };
        return checked_local_id(frame, id, volume, "the work-group");
    }
    if (id.parts.empty() || id.parts.size() > 3) frame.expected("one to three local ids", id);
    ExprPtr position = ir::index_constant(0), stride = ir::index_constant(1);
    for (int axis = 0; axis < std::ssize(id.parts); ++axis) {
        const auto side = [axis](ir::Formula& formula) {
            return formula.number(ir::StepOp::GroupSize, axis);
        };
        position = ir::add(
            position, ir::multiply(stride, checked_local_id(frame, id.parts[axis], side,
                                                            fmt::format("axis {} of the work-group", axis))));
        stride = ir::multiply(stride, ir::query(ir::Query::LocalSize, axis));
    }
    return frame.share(position, "source");
}

Value broadcast_in_group(Frame& frame, const Call& call) {
    return GroupCall{frame, ir::Collective::Broadcast, Op::Add, position_in_group(frame, call.args[1])}
        .on_value(call.args[0]);
}

constexpr Intrinsic group_rows[] = {
    {"c:group_sum", 1, 1, across_group<ir::Collective::Reduce, Op::Add>, "value"},
    {"c:group_min", 1, 1, across_group<ir::Collective::Reduce, Op::Minimum>, "value"},
    {"c:group_max", 1, 1, across_group<ir::Collective::Reduce, Op::Maximum>, "value"},
    {"c:group_any", 1, 1, across_group<ir::Collective::Reduce, Op::Or>, "value"},
    {"c:group_all", 1, 1, across_group<ir::Collective::Reduce, Op::And>, "value"},
    {"c:group_scan", 1, 1, across_group<ir::Collective::Scan, Op::Add>, "value"},
    {"c:group_broadcast", 2, 2, broadcast_in_group, "value local_id"},
};

}  // namespace

std::span<const Intrinsic> group_intrinsics() {
    return group_rows;
}

}  // namespace clary::sema
