#include "transpiler/sema/builtins/conversions.hpp"

#include <fmt/format.h>

#include "transpiler/base/words.hpp"
#include "transpiler/sema/values/complex.hpp"
#include "transpiler/sema/values/memory.hpp"
#include "transpiler/sema/values/operators.hpp"
#include "transpiler/sema/values/pointers.hpp"
#include "transpiler/sema/values/type_names.hpp"
#include "transpiler/sema/values/vectors.hpp"

namespace clary::sema {
namespace {

constexpr std::string_view rounding_modes = "_rte _rtz _rtp _rtn";

/// Removes one of `options` from the start of `text`, or from its end, and gives it.
std::string_view take(std::string_view& text, std::string_view options, bool from_end = false) {
    for (const std::string_view option : base::words(options)) {
        if (from_end ? !text.ends_with(option) : !text.starts_with(option)) continue;
        text = from_end ? text.substr(0, text.size() - option.size()) : text.substr(option.size());
        return option;
    }
    return {};
}

std::optional<Type> c_number_named(std::string_view name) {
    const std::optional<Type> type = type_named(name);
    const bool valid = type && type->is_number() && type->scalar != Scalar::Float16 &&
                       !manifest::opencl_name(type->scalar).empty() &&
                       name == fmt::format("{}{}", manifest::opencl_name(type->scalar),
                                           type->lanes == 1 ? "" : std::to_string(type->lanes));
    return valid ? type : std::nullopt;
}

ExprPtr c_operand(Frame& frame, const Value& value) {
    const ExprPtr operand = concrete(frame, value);
    return operand->type.is_bool() ? ir::cast(operand->type.with(Scalar::Int32), operand) : operand;
}

Value convert_builtin(Frame& frame, const Call& call, const Type& type, bool has_mode) {
    if (!has_mode) return convert_to_named(frame, call.args[0], type);
    const ExprPtr operand = c_operand(frame, call.args[0]);
    return strong(ir::named(Op::Call, type, call.name,
                            {convert(frame, strong(operand), operand->type.with_lanes(type.lanes))}));
}

Value reinterpret(Frame& frame, const Value& value, const Type& type) {
    const Type literal = value.is_float() ? type.with(type.bits() == 64 ? Scalar::Float64 : Scalar::Float32)
                                          : type.with(ir::integer_scalar(type.bits(), false));
    const ExprPtr operand =
        value.weak && value.is_number() ? convert(frame, value, literal) : c_operand(frame, value);
    if (ir::size_of(operand->type) != ir::size_of(type)) {
        frame.expected(fmt::format("a value of {} bytes", ir::size_of(type)), value,
                       "Convert it first, as in uint32(x).");
    }
    return strong(ir::reinterpret(type, operand));
}

/// The reference to the first of `lanes` elements that vloadn or vstoren moves.
Value vector_place(Frame& frame, const Value& offset, const Value& memory, int lanes, int spacing,
                   bool half) {
    const bool is_array = memory.is(Value::Kind::Array);
    const Value pointer =
        is_array ? as_pointer(frame, memory, memory.type.pointer(ir::Space::Private)) : memory;
    const Type element = pointer.is(Value::Kind::Pointer) ? pointer.type.pointee() : ir::boolean;
    if (!element.is_scalar() || element.is_bool() || element.is_complex() ||
        (element.scalar == Scalar::Float16) != half) {
        frame.expected(half ? "an array of float16" : "an array of integers, float32 or float64", memory,
                       "Use vload_half and vstore_half for float16 alone.");
    }
    const ExprPtr first = ir::multiply(as_int64(frame, offset, "an offset"), ir::index_constant(spacing));
    Value reference = pointer_element(frame, pointer, strong(first), "the vector's memory", lanes);
    reference.type.lanes = lanes;
    return reference;
}

std::optional<Conversion> vector_access(std::string_view name) {
    const std::string_view verb = take(name, "vload vstore"), half = take(name, "a_half _half");
    if (verb == "vstore" && !half.empty()) take(name, "_rte", true);
    const std::string_view digits = take(name, "2 3 4 8 16");
    if (verb.empty() || !name.empty() || (digits.empty() && half != "_half")) return std::nullopt;
    const int lanes = digits.empty() ? 1 : std::stoi(std::string(digits)),
              spacing = lanes == 3 && half == "a_half" ? 4 : lanes;
    const bool is_half = !half.empty();
    if (verb == "vload") {
        return Conversion{
            2, 2, [=](Frame& frame, const Call& call) {
                return fetch(frame, vector_place(frame, call.args[0], call.args[1], lanes, spacing, is_half));
            }};
    }
    return Conversion{3, 3, [=](Frame& frame, const Call& call) {
                          store(frame,
                                vector_place(frame, call.args[1], call.args[2], lanes, spacing, is_half),
                                call.args[0], "the vector's memory");
                          return Value{};
                      }};
}

}  // namespace

Value construct(Frame& frame, const Type& type, const Call& call) {
    const std::vector<Value>& args = call.args;
    if (args.empty()) return convert_to_named(frame, weak_integer(0), type);
    if (type.is_vector()) return make_vector(frame, type, args);
    if (type.is_complex() && args.size() == 2)
        return convert_to_named(frame, make_complex(frame, args[0], args[1]), type);
    if (args.size() > 1)
        frame.fail(problem::bad_call, call.name,
                   fmt::format("takes 1 argument, and {} were given", args.size()));
    return convert_to_named(frame, args[0], type);
}

std::optional<Conversion> conversion_named(std::string_view name) {
    const std::string_view family = take(name, "new_ convert_ as_");
    if (family.empty()) return vector_access(name);
    if (family == "new_") {
        const std::optional<Type> type = type_named(name);
        if (!type) return std::nullopt;
        return Conversion{0, 16,
                          [=](Frame& frame, const Call& call) { return construct(frame, *type, call); }};
    }
    const bool rounds = family == "convert_" && !take(name, rounding_modes, true).empty();
    const bool saturates = family == "convert_" && !take(name, "_sat", true).empty();
    const std::optional<Type> type = c_number_named(name);
    if (!type || (saturates && type->is_float())) return std::nullopt;
    if (family == "as_")
        return Conversion{
            1, 1, [=](Frame& frame, const Call& call) { return reinterpret(frame, call.args[0], *type); }};
    return Conversion{1, 1, [=](Frame& frame, const Call& call) {
                          return convert_builtin(frame, call, *type, rounds || saturates);
                      }};
}

std::vector<std::string> conversion_names() {
    std::vector<std::string> names{"new_bool", "new_half", "new_size_t", "half", "ptr_half", "new_ptr_half"};
    for (const std::string_view lanes : base::words(" 2 3 4 8 16")) {
        for (const std::string_view verb :
             base::words("vload vstore vload_half vstore_half vloada_half vstorea_half")) {
            if (const std::string name = fmt::format("{}{}", verb, lanes); vector_access(name))
                names.push_back(name);
        }
        for (const std::string_view scalar :
             base::words("char uchar short ushort int uint long ulong float double")) {
            const std::string type = fmt::format("{}{}", scalar, lanes);
            if (type != "int" && type != "float") names.push_back(type);
            for (const std::string_view family : base::words("new_ ptr_ new_ptr_ as_ convert_"))
                names.push_back(fmt::format("{}{}", family, type));
            if (scalar != "float" && scalar != "double") names.push_back("convert_" + type + "_sat");
        }
    }
    return names;
}

}  // namespace clary::sema
