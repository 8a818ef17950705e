// Work-items, barriers, memory, pointers, and the OpenCL built-ins that need a rule of their own.
#include "transpiler/ir/signatures.hpp"
#include "transpiler/sema/arrays/storage.hpp"
#include "transpiler/sema/builtins/intrinsics.hpp"
#include "transpiler/sema/builtins/printing.hpp"
#include "transpiler/sema/values/aliasing.hpp"
#include "transpiler/sema/values/launch_facts.hpp"
#include "transpiler/sema/values/memory.hpp"
#include "transpiler/sema/values/parameters.hpp"
#include "transpiler/sema/values/pointers.hpp"
#include "transpiler/sema/values/promotion.hpp"
#include "transpiler/sema/values/type_names.hpp"

namespace clary::sema {
namespace {

Value work_item(Frame& frame, const Call& call) {
    const ExprPtr axis = frame.share(as_index(frame, call.args[0], "a dimension"), "axis");
    if (!ir::is_constant(axis)) frame.context.kernel->takes_any_rank = true;
    const std::optional<ir::Query> asked = ir::query_named(call.name);
    if (!asked) return strong(ir::index_constant(0));  // The global offset.
    const bool is_size =
        asked == ir::Query::GlobalSize || asked == ir::Query::LocalSize || asked == ir::Query::GroupCount;
    ExprPtr result = ir::index_constant(is_size ? 1 : 0);
    for (int dimension = 2; dimension >= 0; --dimension) {
        const ir::StepOp size = asked == ir::Query::GlobalSize ? ir::StepOp::GridSize : ir::StepOp::GroupSize;
        const auto known = is_size && asked != ir::Query::GroupCount
                               ? compiled_in(frame, {size, {}, dimension})
                               : std::nullopt;
        const ExprPtr answer = known                            ? ir::index_constant(*known)
                               : asked == ir::Query::GlobalId   ? ir::grid_id(dimension)
                               : asked == ir::Query::GlobalSize ? ir::grid_size(dimension)
                                                                : ir::query(*asked, dimension);
        // PoCL 7 cannot link a choice between two of these calls.
        result = ir::select(
            ir::binary(Op::Equal, axis, ir::index_constant(dimension)),
            ir::is_constant(axis) ? answer : ir::let(*frame.block, "along", answer, frame.location()),
            result);
    }
    return strong(result);
}

Value grid_rank(Frame& frame, const Call& call) {
    frame.context.kernel->takes_any_rank = true;
    if (!frame.tuned())
        return strong(ir::cast(ir::int64, ir::named(Op::Call, {.scalar = Scalar::UInt32}, call.name)));
    return strong(
        launch_number(frame, "grid_rank", frame.context.kernel->formula.number(ir::StepOp::GridRank)));
}

Value synchronise(Frame& frame, const Call& call) {
    const ExprPtr flags = call.args.empty() ? ir::binary(Op::BitOr, opencl_value("CLK_LOCAL_MEM_FENCE")->expr,
                                                         opencl_value("CLK_GLOBAL_MEM_FENCE")->expr)
                                            : convert(frame, call.args[0], ir::int32);
    // Other work-items may write while this one waits.
    for (const ir::Space space : {ir::Space::Global, ir::Space::Local})
        before_change(frame, any_memory(space), "shared memory");
    frame.emit_effect({.kind = call.name == "barrier" ? ir::StatementKind::Barrier : ir::StatementKind::Fence,
                       .args = {flags},
                       .fence = call.name.starts_with("read")    ? ir::Fence::Reads
                                : call.name.starts_with("write") ? ir::Fence::Writes
                                                                 : ir::Fence::All});
    return {};
}

Value new_array(Frame& frame, const Call& call) {
    const Type element = call.args.size() == 2 ? as_type(frame, call.args[1]) : frame.context.real;
    return allocate(frame, call.name == "local_array" ? ir::Space::Local : ir::Space::Private, call.args[0],
                    element);
}

Value dereference(Frame& frame, const Call& call) {
    if (!call.args[0].is(Value::Kind::Pointer))
        frame.expected("a pointer", call.args[0], "Use ADDR(x) to get one.");
    return read_through(frame, call.args[0], weak_integer(0), frame.text_of(call.node->children.back()));
}

Value c_cast(Frame& frame, const Call& call) {
    const Type type = as_type(frame, call.args[0]);
    return type.is_pointer() ? cast_pointer(frame, call.args[1], type)
                             : convert_to_named(frame, call.args[1], type);
}

/// A vector's lanes hold where their top bit is set, as in OpenCL.
ExprPtr mask_of(Frame& frame, const Value& value) {
    if (!value.is_vector()) return truth_of(frame, value);
    const Type& type = value.expr->type;
    if (type.is_float()) frame.expected("a vector of bools or integers", value, "Compare it first.");
    if (type.is_bool()) return value.expr;
    const Type with_sign = type.with(ir::integer_scalar(type.bits(), true));
    return ir::binary(Op::Less, ir::cast(with_sign, value.expr), ir::constant(with_sign, 0));
}

Value select(Frame& frame, const Call& call) {
    const ExprPtr mask = mask_of(frame, call.args[2]);
    auto [type, weak] = common_type(frame, call.name, std::span(call.args).first(2), Widen::No);
    if (mask->type.is_vector()) type.lanes = mask->type.lanes;
    return number(ir::select(mask, convert(frame, call.args[1], type), convert(frame, call.args[0], type)),
                  weak && type.lanes == 1);
}

Value any_or_all_lanes(Frame& frame, const Call& call) {
    const ExprPtr mask = mask_of(frame, call.args[0]);
    return strong(mask->type.is_vector() ? ir::named(Op::Call, ir::boolean, call.name, {mask}) : mask);
}

Value upsample(Frame& frame, const Call& call) {
    const ExprPtr high = concrete(frame, call.args[0]);
    const Type& type = high->type;
    if (!type.is_integer() || type.bits() == 64 || !call.args[1].is_integral())
        refuse_operands(frame, call.name, call.args);
    return strong(
        ir::named(Op::Map, type.with(ir::integer_scalar(2 * type.bits(), type.is_signed())), call.name,
                  {high, convert(frame, call.args[1], type.with(ir::integer_scalar(type.bits(), false)))}));
}

Value shuffle(Frame& frame, const Call& call) {
    const std::span<const Value> sources = std::span(call.args).first(call.args.size() - 1);
    const Type type = common_type(frame, call.name, sources, Widen::No).type;
    const Value& order = call.args.back();
    const auto is_even = [](int lanes) { return lanes % 2 == 0; };
    if (type.is_bool() || !order.is_integral() || !is_even(type.lanes) || !is_even(order.expr->type.lanes))
        refuse_operands(frame, call.name, call.args);
    ir::Exprs operands;
    for (const Value& source : sources) operands.push_back(convert(frame, source, type));
    operands.push_back(convert(frame, order, order.expr->type.with(ir::integer_scalar(type.bits(), false))));
    return strong(
        ir::named(Op::Call, type.with_lanes(order.expr->type.lanes), call.name, std::move(operands)));
}

Value quiet_nan(Frame& frame, const Call& call) {
    const Type type = concrete(frame, call.args[0])->type;
    return strong(ir::real_constant(type.with(type == ir::uint64 ? Scalar::Float64 : Scalar::Float32),
                                    std::numeric_limits<double>::quiet_NaN()));
}

constexpr Intrinsic opencl_rows[] = {
    {"c:get_global_id c:get_global_size c:get_global_offset c:get_local_id c:get_local_size c:get_group_id "
     "c:get_num_groups",
     1, 1, work_item},
    {"c:get_work_dim", 0, 0, grid_rank},
    {"c:barrier c:mem_fence c:read_mem_fence c:write_mem_fence", 0, 1, synchronise},
    {"c:local_array c:private_array", 1, 2, new_array, "shape dtype"},
    // ADDR needs its argument's syntax, so only a call by another name comes here.
    {"c:ADDR", 1, 1,
     [](Frame& frame, const Call& call) -> Value {
         frame.expected("a variable or an element", call.args[0]);
     }},
    {"c:REFD", 1, 1, dereference},
    {"c:CAST", 2, 2, c_cast},
    {"c:printf", 1, any_number, printf_call},
    {"c:select", 3, 3, select},
    {"c:any c:all", 1, 1, any_or_all_lanes},
    {"c:upsample", 2, 2, upsample},
    {"c:shuffle", 2, 2, shuffle},
    {"c:shuffle2", 3, 3, shuffle},
    {"c:nan", 1, 1, quiet_nan},
};

}  // namespace

std::span<const Intrinsic> opencl_intrinsics() {
    return opencl_rows;
}

}  // namespace clary::sema
