// Atomics: atomic_add(array, index, value), or as in OpenCL, atomic_add(pointer, value).
#include "transpiler/ir/signatures.hpp"
#include "transpiler/ir/spelling.hpp"
#include "transpiler/sema/access/attributes.hpp"
#include "transpiler/sema/access/sequences.hpp"
#include "transpiler/sema/arrays/elements.hpp"
#include "transpiler/sema/arrays/elementwise.hpp"
#include "transpiler/sema/arrays/shapes.hpp"
#include "transpiler/sema/arrays/storage.hpp"
#include "transpiler/sema/arrays/views.hpp"
#include "transpiler/sema/builtins/intrinsics.hpp"
#include "transpiler/sema/values/aliasing.hpp"
#include "transpiler/sema/values/complex.hpp"
#include "transpiler/sema/values/launch_facts.hpp"
#include "transpiler/sema/values/memory.hpp"
#include "transpiler/sema/values/promotion.hpp"

namespace clary::sema {
namespace {

using ir::AtomicOp;

AtomicOp operation_named(std::string_view verb) {
    if (verb == "inc" || verb == "dec") return verb == "inc" ? AtomicOp::Add : AtomicOp::Subtract;
    return ir::atomic_named(verb).value_or(verb == "exchange" ? AtomicOp::Exchange
                                                              : AtomicOp::CompareExchange);
}

/// What has several numbers takes an atomic on each, so another work-item may see only some of them changed.
struct AtomicCall {
    Frame& frame;
    AtomicOp operation;
    const Value& array;
    const std::string& name;

    Value on_scalar(const Value& element, const std::vector<Value>& values) const {
        const Type& type = element.type;
        const bool bitwise =
            operation == AtomicOp::And || operation == AtomicOp::Or || operation == AtomicOp::Xor;
        if (!type.is_scalar() || type.bits() < 32 || type.is_complex() || (bitwise && type.is_float())) {
            frame.expected(
                bitwise ? "integers of 32 or 64 bits" : "integers or floats of 32 or 64 bits", array,
                "OpenCL has no atomics for other types. An update such as a[k] += v works for all of them.");
        }
        ir::Exprs access = write_access(frame, element, name);
        const bool aligned = element.member.empty() || ir::is_aligned(ir::element_of(access[0]->type),
                                                                      element.member, ir::size_of(type));
        if (access[0]->type.space == ir::Space::Private || !aligned) {
            frame.expected("aligned global or local memory", array,
                           "No other work-item sees private memory: use += there.");
        }
        for (const Value& value : values) access.push_back(convert(frame, value, type));
        const ir::VariablePtr old = ir::variable("old", type, true);
        frame.emit_effect({.kind = ir::StatementKind::Atomic,
                           .targets = {old},
                           .args = std::move(access),
                           .atomic = operation,
                           .member = element.member});
        return strong(ir::read(old));
    }

    Value on_element(const Value& reference, const std::vector<Value>& values) const {
        const Type& type = reference.type;
        const bool adds = operation == AtomicOp::Add || operation == AtomicOp::Subtract;
        if (!(type.is_complex() && adds) && !(type.is_vector() && values.size() == 1))
            return on_scalar(reference, values);
        const Value element = frame.freeze(reference, "element");
        if (type.is_complex()) {
            const Value z = frame.freeze(as_complex(frame, values[0], {part_type(type)}), "z");
            return compound(Value::Kind::Complex,
                            {on_scalar(member_of(frame, element, "real"), {z.parts[0]}),
                             on_scalar(member_of(frame, element, "imag"), {z.parts[1]})});
        }
        const Value lanes = values[0].is_array()
                                ? compound(Value::Kind::Tuple, items_of(frame, values[0], "the array"))
                                : values[0];
        const ExprPtr vector = frame.freeze(strong(convert(frame, lanes, type)), "change").expr;
        ir::Exprs old;
        for (int lane = 0; lane < type.lanes; ++lane)
            old.push_back(on_scalar(member_of(frame, element, fmt::format("s{:x}", lane)),
                                    {strong(ir::lane(vector, lane))})
                              .expr);
        return strong(ir::construct(type, std::move(old)));
    }

    /// Gives the old values only if the array is small.
    Value on_array(const Value& view, const Value& given) const {
        const Value target = frame.freeze(view, "row");
        const Shape shape = shape_of(target);
        specialise_on(frame, shape, Need::Speed);
        const bool is_spread = is_array_like(given) || (given.is_vector() && !target.type.is_vector());
        Value source = stretched(frame, is_spread ? as_array(frame, given) : given, shape,
                                 "the value does not fit the target");
        // As in an assignment, the value is read before the target changes.
        const auto is_target = [&](const Value& part) {
            return part.is(Value::Kind::Array) &&
                   may_alias(frame, array_parts(part).base, array_parts(target).base, Arguments::AreDisjoint);
        };
        source = any_part(source, is_target) ? stored_copy(frame, source, "saved")
                                             : frame.freeze(source, "change");
        std::vector<Value> old;
        for_each_index(frame, shape, [&](const Index& index) {
            old.push_back(on_element(place_at(frame, target, index), {element_at(frame, source, index)}));
        });
        return is_small(shape) ? list_elements(frame, shape, old, target.type) : Value{};
    }
};

Value atomic(Frame& frame, const Call& call) {
    const std::string verb = call.name.substr(call.name.find('_') + 1);
    const AtomicOp operation = operation_named(verb);
    std::vector<Value> args = call.args;
    if (verb == "inc" || verb == "dec") args.push_back(weak_integer(1));
    const std::size_t operands = operation == AtomicOp::CompareExchange ? 2 : 1;
    if (args.size() == operands + 1) {
        if (!args[0].is(Value::Kind::Pointer))
            frame.fail(problem::bad_call, call.name, "takes an array, an index and then its values");
        args.insert(args.begin() + 1, weak_integer(0));
    }
    const std::string name = frame.text_of((*call.node)[1]);
    const bool in_memory = args[0].is(Value::Kind::Array) || args[0].is(Value::Kind::Pointer);
    const Value element = in_memory ? subscript(frame, args[0], args[1], name) : args[0];
    if (!element.is(Value::Kind::Array) || (element.is_array() && operation == AtomicOp::CompareExchange))
        frame.expected("an array and one index for each of its axes", args[0],
                       "Give several indices as a tuple: (x, y).");
    const AtomicCall atomic_call{frame, operation, args[0], name};
    return element.is_array() ? atomic_call.on_array(element, args[2])
                              : atomic_call.on_element(element, {args.begin() + 2, args.end()});
}

constexpr Intrinsic atomic_rows[] = {
    {"c:atomic_add c:atomic_sub c:atomic_min c:atomic_max c:atomic_and c:atomic_or c:atomic_xor "
     "c:atomic_exchange c:atomic_xchg",
     2, 3, atomic, "array index value"},
    {"c:atomic_compare_exchange c:atomic_cas c:atomic_cmpxchg", 3, 4, atomic, "array index expected value"},
    {"c:atomic_inc c:atomic_dec", 1, 2, atomic, "array index"},
};

}  // namespace

std::span<const Intrinsic> atomic_intrinsics() {
    return atomic_rows;
}

}  // namespace clary::sema
