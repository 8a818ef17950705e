// NumPy's functions that make arrays.

#include <algorithm>
#include "transpiler/sema/arrays/elementwise.hpp"
#include "transpiler/sema/arrays/storage.hpp"
#include "transpiler/sema/builtins/intrinsics.hpp"
#include "transpiler/sema/values/memory.hpp"
#include "transpiler/sema/values/operators.hpp"
#include "transpiler/sema/values/promotion.hpp"
#include "transpiler/sema/values/rounding.hpp"
#include "transpiler/sema/values/type_names.hpp"

namespace clary::sema {
namespace {

Type type_or(Frame& frame, const Call& call, std::size_t position, const Type& otherwise) {
    return call.has(position) ? as_type(frame, call.args[position]) : otherwise;
}

Type type_of_elements(Frame& frame, const Value& value) {
    return value.is_array() ? value.type : element_type(frame, {&value, 1});
}

Value make_from_items(Frame& frame, const Call& call) {
    const Value& given = call.args[0];
    // Python's numbers go straight to the type, with all their digits.
    if (call.has(1) && given.is(Value::Kind::Tuple) && std::ranges::none_of(given.parts, is_array_like))
        return list_elements(frame, {constant_extent(std::ssize(given.parts))}, given.parts,
                             as_type(frame, call.args[1]));
    const Value array = as_array(frame, given);
    const Type type = type_or(frame, call, 1, type_of_elements(frame, array));
    if (!array.is_array()) return convert_to_named(frame, array, type);
    const bool is_new = !given.is_array() && !array.rule;
    return type == array.type && (is_new || call.name == "asarray") ? array
                                                                    : converted_array(frame, array, type);
}

/// np.empty gives zeros too, so that every run has the same answer.
Value make_uniform(Frame& frame, const Call& call) {
    const bool is_like = call.name.ends_with("_like"), has_value = call.name.starts_with("full");
    const Value model = is_like ? as_array(frame, call.args[0]) : Value{};
    const Value value = has_value ? call.args[1] : weak_integer(call.name.starts_with("ones") ? 1 : 0);
    const Type usual = is_like     ? type_of_elements(frame, model)
                       : has_value ? type_of_elements(frame, as_array(frame, value))
                                   : frame.context.real;
    const Type type = type_or(frame, call, has_value ? 2 : 1, usual);
    const Value extents = is_like ? compound(Value::Kind::Tuple, shape_of(model)) : call.args[0];
    if (type.record && !has_value) return allocate(frame, ir::Space::Private, extents, type);
    return filled(frame, as_shape(frame, extents), value, type);
}

Value make_identity(Frame& frame, const Call& call) {
    const bool is_eye = call.name == "eye";
    const Shape shape = as_shape(
        frame, compound(Value::Kind::Tuple, {call.args[0], call.args[is_eye && call.has(1) ? 1 : 0]}));
    const Value offset = strong(frame.share(
        is_eye && call.has(2) ? as_int64(frame, call.args[2], "a diagonal") : ir::index_constant(0)));
    return compute(frame, shape, {offset},
                   {[type = type_or(frame, call, is_eye ? 3 : 1, frame.context.real)](
                        Frame& frame, std::span<const Value> operands, const Index& index) {
                       return convert_to_named(
                           frame,
                           strong(ir::binary(Op::Equal, ir::subtract(index[1], index[0]), operands[0].expr)),
                           type);
                   }});
}

Value make_steps(Frame& frame, const Call& call) {
    const Value start = frame.share(call.has(1) ? call.args[0] : weak_integer(0)),
                stop = call.args[call.has(1) ? 1 : 0];
    const Value step = frame.share(call.has(2) ? call.args[2] : weak_integer(1));
    frame.check(truth_of(frame, step),
                {manifest::FaultKind::ZeroDivision, {"arange() needs a step that is not zero"}, "the step"});
    const Value span = arithmetic(frame, "-", stop, start);
    const Value count = !call.has(2) && span.is_integral()
                            ? span
                            : round_to_integer(frame, arithmetic(frame, "/", span, step), Rounding::Ceiling);
    const Shape shape = as_shape(frame, extreme(frame, Op::Maximum, count, weak_integer(0)));
    const Type type = type_or(
        frame, call, 3,
        span.is_integral() && step.is_integral() ? ir::int64 : element_type(frame, std::array{span, step}));
    return compute(
        frame, shape, {start, step},
        {[type](Frame& frame, std::span<const Value> operands, const Index& index) {
            return convert_to_named(
                frame,
                arithmetic(frame, "+", operands[0], arithmetic(frame, "*", strong(index[0]), operands[1])),
                type);
        }});
}

constexpr Intrinsic creation_rows[] = {
    {"n:array n:asarray", 1, 2, make_from_items, "object dtype"},
    {"n:zeros n:ones n:empty", 1, 2, make_uniform, "shape dtype"},
    {"n:zeros_like n:ones_like n:empty_like", 1, 2, make_uniform, "a dtype"},
    {"n:full", 2, 3, make_uniform, "shape fill_value dtype"},
    {"n:full_like", 2, 3, make_uniform, "a fill_value dtype"},
    {"n:eye", 1, 4, make_identity, "N M k dtype"},
    {"n:identity", 1, 2, make_identity, "n dtype"},
    {"n:arange", 1, 4, make_steps, "start stop step dtype"},
};

}  // namespace

std::span<const Intrinsic> creation_intrinsics() {
    return creation_rows;
}

}  // namespace clary::sema
