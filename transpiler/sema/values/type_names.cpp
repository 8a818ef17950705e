#include "transpiler/sema/values/type_names.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "transpiler/base/words.hpp"
#include "transpiler/sema/values/complex.hpp"

namespace clary::sema {
namespace {

constexpr int most_pointers = 4;

bool take_prefix(std::string_view& text, std::string_view prefix) {
    if (!text.starts_with(prefix)) return false;
    text.remove_prefix(prefix.size());
    return true;
}

void check_layout(Frame& frame, const manifest::Element& element) {
    std::size_t end = 0;
    for (const manifest::Field& field : element.fields) {
        if (field.offset < end)
            frame.fail(
                problem::bad_type,
                fmt::format("the field '{}' overlaps the one before it, or is out of order", field.name));
        end = field.offset + manifest::size_of(field.element) * std::max<std::size_t>(field.count, 1);
        check_layout(frame, field.element);
    }
    if (element.fields.empty() && element.scalar == Scalar::Float16 && element.lanes > 1) {
        frame.fail(problem::bad_type,
                   "vectors of half cannot be stored; use float16 elements with vload_half");
    }
}

Value enforce_python_type(Frame& frame, const Value& value, const Type& type, const std::string& what) {
    if (type.is_complex()) return as_complex(frame, value);
    if (!value.is_scalar() || (type.is_integer() && value.is_float())) {
        frame.expected(fmt::format("{} for {}", type.is_float() ? "a float" : "an int", what), value);
    }
    if (type.is_integer() || value.is_float()) return value;
    return make_complex(frame, value, weak_real(0)).parts[0];
}

}  // namespace

syntax::ParameterType parse_type_string(const std::string& text) {
    const auto refuse = [&](const std::string& cause) {
        return std::invalid_argument(fmt::format("bad type string '{}': {}", text.substr(0, 200), cause));
    };
    syntax::ParameterType type;
    std::string_view rest = text;
    for (const auto& [prefix, space] :
         {std::pair{"global:", ir::Space::Global}, std::pair{"local:", ir::Space::Local},
          std::pair{"constant:", ir::Space::Constant}}) {
        if (!type.space && take_prefix(rest, prefix)) type.space = space;
    }
    type.is_const = take_prefix(rest, "const:");
    while (take_prefix(rest, "ptr_")) ++type.pointers;
    if (rest.find(':') != std::string_view::npos) {
        throw refuse("it may start with one of global:, local: and constant:, and then const:");
    }
    if (type.pointers > most_pointers)
        throw refuse(fmt::format("it has more than {} of ptr_", most_pointers));
    if (type.space && type.pointers == 0) throw refuse("only a pointer has an address space; add ptr_");
    if (rest == "void") throw refuse("void has no size; name the type of the elements");
    const std::optional<manifest::Element> element = manifest::parse_element(rest);
    if (!element) {
        std::vector<std::string> names;
        for (const std::string_view name :
             base::words("char uchar short ushort int uint long ulong half float double bool")) {
            for (const char* prefix : {"", "ptr_"}) names.push_back(prefix + std::string(name));
        }
        throw refuse(fmt::format("'{}' is not an OpenCL C type. {}", rest.substr(0, 200),
                                 base::suggestion(rest, names, "Use one such as int, float or float4.")));
    }
    type.element = *element;
    return type;
}

std::optional<Type> type_named(std::string_view name) {
    int pointers = 0;
    while (take_prefix(name, "ptr_")) ++pointers;
    const std::optional<manifest::Element> element = manifest::parse_element(name);
    if (!element || pointers > most_pointers) return std::nullopt;
    Type type = ir::type_of(*element);
    type.pointers = pointers;
    return type;
}

Type named_type(Frame& frame, const syntax::ParameterType& type) {
    check_layout(frame, type.element);
    Type result = ir::type_of(type.element);
    result.pointers = type.pointers;
    if (type.pointers > 0) result.space = type.space.value_or(ir::Space::Global);
    return result;
}

Type as_type(Frame& frame, const Value& value) {
    if (value.text == "builtins.bool") return ir::boolean;
    if (value.is(Value::Kind::Type) && value.rank == 0) return value.type;
    if (value.is(Value::Kind::Text) || value.is(Value::Kind::Builtin)) {
        const std::string name = value.text.substr(value.text.rfind('.') + 1);
        if (value.text == "builtins.float") return frame.context.real;
        if (value.text == "builtins.int") return ir::int64;
        if (name == "complex")
            return {.scalar = frame.context.real == ir::float32 ? Scalar::Complex64 : Scalar::Complex128};
        // In a dtype, these two are NumPy's and not OpenCL's vectors.
        if (name == "int8" || name == "uint8" || name == "float16") {
            return {.scalar = name == "int8"    ? Scalar::Int8
                              : name == "uint8" ? Scalar::UInt8
                                                : Scalar::Float16};
        }
        if (const std::optional<Type> type = type_named(name)) return *type;
        // NumPy's codes, in the order of Scalar.
        const std::vector<std::string_view> codes = base::words("? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16");
        if (const auto code = std::ranges::find(codes, name); code != codes.end())
            return {.scalar = static_cast<Scalar>(code - codes.begin())};
    }
    // A name with no value, which the plain form keeps for a constant that is given later.
    if (value.is_number() && value.expr->op == Op::Symbol)
        frame.fail(problem::bad_type, fmt::format("'{}' is not a type", value.expr->text));
    frame.fail(problem::bad_type,
               fmt::format("{} is not a type",
                           value.is(Value::Kind::Text) ? "'" + value.text + "'" : describe(value)));
}

std::optional<syntax::ParameterType> annotation_of(Frame& frame, const syntax::Function& function,
                                                   const std::string& name) {
    const auto found = function.annotations.find(name);
    if (found == function.annotations.end()) return std::nullopt;
    const syntax::Object& object = found->second;
    if (object.kind == syntax::Object::Kind::TypeString) {
        try {
            return parse_type_string(object.text);
        } catch (const std::invalid_argument& error) {
            frame.fail(problem::bad_type, fmt::format("'{}' has a {}", name, error.what()));
        }
    }
    for (const auto& [python, scalar] :
         {std::pair{"builtins.bool", Scalar::Bool}, std::pair{"builtins.int", Scalar::Int64},
          std::pair{"builtins.float", Scalar::Float64}, std::pair{"builtins.complex", Scalar::Complex128}}) {
        if (object.text == python)
            return syntax::ParameterType{.element = {.scalar = scalar}, .weak = scalar != Scalar::Bool};
    }
    return object.kind == syntax::Object::Kind::Type ? object.type : std::nullopt;
}

Value enforce(Frame& frame, const Value& value, const syntax::Function& function, const std::string& name) {
    const std::optional<syntax::ParameterType> annotation = annotation_of(frame, function, name);
    if (!annotation) return value;
    const Type type = named_type(frame, *annotation);
    const std::string what = name == "return" ? "the result" : "'" + name + "'";
    if (annotation->weak) return enforce_python_type(frame, value, type, what);
    if (annotation->rank > 0) {
        if (!value.is_array() || value.rank != annotation->rank || value.type != type) {
            frame.expected(
                fmt::format("a {}-D array of {} for {}", annotation->rank, ir::describe(type), what), value,
                "Pass such an array, or change the annotation.");
        }
        return value;
    }
    // A type string converts as C does. An annotation does not drop a fraction.
    const bool is_string = function.annotations.at(name).kind == syntax::Object::Kind::TypeString;
    if (!is_string && type.is_integer() && value.is_float())
        frame.expected(ir::describe(type) + " for " + what, value, "Use int().");
    Value result = convert_to_named(frame, value, type);
    if (annotation->space && result.type.space != type.space && !result.parts.back().is_constant()) {
        frame.expected(ir::describe(type) + " for " + what, value,
                       "Leave the address space out of the type string to take any.");
    }
    if (type.is_pointer() && annotation->is_const) result.read_only = "declared const";
    return result;
}

}  // namespace clary::sema
