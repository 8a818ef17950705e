#include "transpiler/sema/values/parameters.hpp"

#include <fmt/format.h>

#include "transpiler/sema/values/launch_facts.hpp"
#include "transpiler/sema/values/memory.hpp"
#include "transpiler/sema/values/pointers.hpp"
#include "transpiler/sema/values/promotion.hpp"
#include "transpiler/sema/values/type_names.hpp"

namespace clary::sema {
namespace {

using manifest::ParameterKind;

ExprPtr receive(Frame& frame, ir::Variable variable) {
    variable.fixed = true;
    return ir::read(frame.context.kernel->function.parameters.emplace_back(
        std::make_shared<ir::Variable>(std::move(variable))));
}

Value value_parameter(Frame& frame, const std::string& name, int index, const Type& type, bool weak) {
    ir::Kernel& kernel = *frame.context.kernel;
    const bool is_python = frame.tuned() && (weak || type == ir::boolean);
    if (type.record) {
        const ExprPtr cell = receive(frame, {.name = name,
                                             .type = type.pointer(ir::Space::Private),
                                             .length = 1,
                                             .cell = true,
                                             .parameter = index});
        return make_array({cell}, "a record that is passed by value");
    }
    if (type.is_complex()) {
        const ExprPtr pair = receive(frame, {.name = name,
                                             .type = part_type(type).with_lanes(2),
                                             .from_arguments = is_python,
                                             .parameter = index});
        return compound(Value::Kind::Complex,
                        {number(ir::lane(pair, 0), weak), number(ir::lane(pair, 1), weak)});
    }
    ir::Variable variable{.name = name,
                          .type = type.scalar == Scalar::Float16 ? ir::float32 : type,
                          .from_arguments = is_python,
                          .parameter = index};
    if (type.is_scalar() && !type.is_float()) variable.step = kernel.formula.argument(index, type);
    const ExprPtr received = receive(frame, std::move(variable));
    const std::optional<std::int64_t> known = compiled_in(frame, {ir::StepOp::Argument, name}, index);
    return number(known ? ir::constant(type, *known) : received, weak);
}

std::optional<syntax::ParameterType> python_type_of(const syntax::Object& object) {
    if (object.kind != syntax::Object::Kind::Literal || object.type)
        return object.kind == syntax::Object::Kind::Literal ? object.type : std::nullopt;
    constexpr std::optional<Scalar> scalars[] = {
        {}, Scalar::Bool, Scalar::Int64, Scalar::Float64, Scalar::Complex128, {}};
    const std::optional<Scalar> scalar = scalars[object.literal.index()];
    if (!scalar) return std::nullopt;
    return syntax::ParameterType{.element = {.scalar = *scalar}, .weak = scalar != Scalar::Bool};
}

}  // namespace

std::optional<syntax::ParameterType> parameter_type(Frame& frame, const Node& parameter,
                                                    const transpiler::Argument& argument) {
    if (std::holds_alternative<syntax::Object>(argument)) return std::nullopt;
    if (auto annotation = annotation_of(frame, frame.home, parameter.text)) return annotation;
    if (const auto* given = std::get_if<syntax::ParameterType>(&argument)) return *given;
    const auto fallback = frame.home.defaults.find(parameter.text);
    if (fallback == frame.home.defaults.end()) frame.fail(problem::untyped_parameter, parameter.text);
    return python_type_of(fallback->second);
}

ExprPtr launch_number(Frame& frame, const std::string& name, ir::StepIndex step) {
    return receive(frame, {.name = name, .type = ir::int64, .step = step});
}

Value add_parameter(Frame& frame, const std::string& name, const syntax::ParameterType& given) {
    ir::Kernel& kernel = *frame.context.kernel;
    const auto index = static_cast<int>(kernel.parameters.size());
    Type type = named_type(frame, given);
    // The plain form's host passes a C float, and not a Python one.
    if (given.weak && !frame.tuned() && frame.context.weak_float == ir::float32 && !type.is_integer())
        type.scalar = type.is_complex() ? Scalar::Complex64 : Scalar::Float32;
    if (given.pointers > 1)
        frame.fail(problem::bad_type,
                   fmt::format("'{}' is a pointer to a pointer, which OpenCL cannot pass to a kernel", name));
    const ParameterKind kind = given.rank > 0 || given.is_zero_d ? ParameterKind::Array
                               : given.pointers > 0              ? ParameterKind::Pointer
                                                                 : ParameterKind::Value;
    if (kind == ParameterKind::Array) type = type.pointer(ir::Space::Global);
    kernel.parameters.push_back({.name = name,
                                 .kind = kind,
                                 .element = ir::element_of(type),
                                 .space = type.space,
                                 .rank = given.rank,
                                 .sampling = given.sampling});
    if (kind == ParameterKind::Value) return value_parameter(frame, name, index, type, given.weak);

    const ExprPtr base =
        receive(frame, {.name = name, .type = type, .read_only = given.is_const, .parameter = index});
    const std::string read_only = type.space == ir::Space::Constant ? "in constant memory"
                                  : given.is_const                  ? "declared const"
                                                                    : "";
    const auto number_of = [&](std::string_view suffix, ir::StepOp op, int axis) {
        return launch_number(frame, fmt::format(fmt::runtime("{}" + std::string(suffix)), name, axis),
                             kernel.formula.number(op, index, axis));
    };
    if (kind == ParameterKind::Pointer) {
        return make_pointer(frame, base,
                            frame.tuned() ? number_of("_length", ir::StepOp::Extent, 0) : nullptr, read_only);
    }
    ArrayParts parts{base};
    for (int axis = 0; axis < given.rank; ++axis) {
        const ExprPtr received = number_of("_shape{}", ir::StepOp::Extent, axis);
        const std::optional<std::int64_t> known = compiled_in(frame, {ir::StepOp::Extent, name, axis}, index);
        parts.shape.push_back(strong(known ? ir::index_constant(*known) : received));
    }
    for (int axis = 0; axis < given.rank && frame.tuned(); ++axis)
        parts.strides.push_back(number_of("_stride{}", ir::StepOp::Stride, axis));
    Value array = make_array(parts, read_only);
    array.is_zero_d = given.is_zero_d;
    return array;
}

Value captured_argument(Frame& frame, const std::string& name, const syntax::ParameterType& type) {
    auto& captured = frame.context.captured_arguments;
    if (!captured.contains(name)) {
        captured[name] = add_parameter(frame, name, type);
        frame.context.kernel->parameters.back().captured = true;
    }
    return captured.at(name);
}

}  // namespace clary::sema
