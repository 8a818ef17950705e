// Atomics: atomic_add(array, index, value), or as in OpenCL, atomic_add(pointer, value).
#include "transpiler/ir/signatures.hpp"
#include "transpiler/ir/spelling.hpp"
#include "transpiler/sema/access/attributes.hpp"
#include "transpiler/sema/builtins/intrinsics.hpp"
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
    if (!is_reference(element))
        frame.expected("an array and one index for each of its axes", args[0],
                       "Give several indices as a tuple: (x, y).");

    const Type& type = element.type;
    const bool bitwise =
        operation == AtomicOp::And || operation == AtomicOp::Or || operation == AtomicOp::Xor;
    if (!type.is_scalar() || type.bits() < 32 || type.is_complex() || (bitwise && type.is_float())) {
        frame.expected(bitwise ? "integers of 32 or 64 bits" : "integers or floats of 32 or 64 bits", args[0],
                       "OpenCL has no atomics for other types.");
    }
    ir::Exprs access = write_access(frame, element, name);
    const bool aligned = element.member.empty() ||
                         ir::is_aligned(ir::element_of(access[0]->type), element.member, ir::size_of(type));
    if (access[0]->type.space == ir::Space::Private || !aligned) {
        frame.expected("aligned global or local memory", args[0],
                       "No other work-item sees private memory: use += there.");
    }
    for (std::size_t index = 2; index < args.size(); ++index)
        access.push_back(convert(frame, args[index], type));
    const ir::VariablePtr old = ir::variable("old", type, true);
    frame.emit_effect({.kind = ir::StatementKind::Atomic,
                       .targets = {old},
                       .args = std::move(access),
                       .atomic = operation,
                       .member = element.member});
    return strong(ir::read(old));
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
