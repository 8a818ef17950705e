#include "transpiler/sema/walk/program.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

#include "transpiler/sema/access/scope.hpp"
#include "transpiler/sema/arrays/storage.hpp"
#include "transpiler/sema/values/parameters.hpp"
#include "transpiler/sema/values/pointers.hpp"
#include "transpiler/sema/values/promotion.hpp"
#include "transpiler/sema/values/type_names.hpp"
#include "transpiler/sema/walk/calls.hpp"
#include "transpiler/sema/walk/helpers.hpp"
#include "transpiler/sema/walk/instances.hpp"
#include "transpiler/sema/walk/names.hpp"
#include "transpiler/sema/walk/results.hpp"

namespace clary::sema {
namespace {

using ParameterTypes = std::vector<std::optional<syntax::ParameterType>>;

bool holds_one_of(const manifest::Element& element, std::initializer_list<Scalar> scalars) {
    if (element.fields.empty()) return std::ranges::count(scalars, element.scalar) > 0;
    return std::ranges::any_of(
        element.fields, [&](const manifest::Field& field) { return holds_one_of(field.element, scalars); });
}

/// With `of_elements`, each typed number stands for an array, as in an elementwise function.
Type real_type(const Context& context, const ParameterTypes& types, bool of_elements = false) {
    const auto any = [&](const auto& test) {
        return std::ranges::any_of(types, [&](const auto& type) { return type && test(*type); });
    };
    const auto is_typed_as = [](std::initializer_list<Scalar> scalars) {
        return [=](const syntax::ParameterType& type) {
            return !type.weak && holds_one_of(type.element, scalars);
        };
    };
    if (any(is_typed_as({Scalar::Float64, Scalar::Complex128}))) return ir::float64;
    if (any(is_typed_as({Scalar::Float16, Scalar::Float32, Scalar::Complex64}))) return ir::float32;
    const auto needs_digits = [&](const syntax::ParameterType& type) {
        const bool is_memory = type.rank > 0 || type.pointers > 0 || (of_elements && !type.weak);
        return type.is_numpy_double ||
               (is_memory && holds_one_of(type.element, {Scalar::Int64, Scalar::UInt64}));
    };
    return context.has_float64 && any(needs_digits) ? ir::float64 : ir::float32;
}

/// The arrays inside a tuple or an instance count for the real type as other arguments do.
void add_passed_types(const syntax::Object& object, ParameterTypes& types) {
    if (object.kind == syntax::Object::Kind::Argument && object.type->rank > 0) types.push_back(object.type);
    for (const syntax::Object& item : object.items) add_passed_types(item, types);
}

/// A texture's array has the name and the position of its parameter, where an instance's others come last.
void add_texture(Frame& frame, const std::string& name, const transpiler::Argument& argument) {
    const auto* object = std::get_if<syntax::Object>(&argument);
    if (object == nullptr || object->items.empty()) return;
    const syntax::Object& array = object->items.front();
    if (array.kind == syntax::Object::Kind::Argument && array.text == name)
        frame.context.captured_arguments[name] = add_parameter(frame, name, *array.type);
}

/// Runs `type` until it has nothing more to learn.
template <typename Typing>
auto until_settled(Context& context, const Typing& type) {
    while (true) {
        try {
            return type();
        } catch (const Retype&) {
            context.specialisations.clear();
        }
    }
}

Frame top_frame(Context& context, std::size_t function) {
    const syntax::Function& home = context.request.unit.functions.at(function);
    context.operations = 0;
    return {context, home, home.tree, source_of(context, home, home.tree)};
}

/// Lets the plain form assign to a scalar parameter, where the tuned form keeps it for the next grid point.
void reuse_parameter(Frame& frame, const std::string& name, Value& value) {
    Local& local = frame.locals[frame.slots.at(name)];
    if (frame.tuned() || !local.reassigned || !value.is_number() || value.expr->type.is_bool()) return;
    ir::VariablePtr& parameter = frame.context.kernel->function.parameters.back();
    ir::Variable changing = *parameter;
    changing.fixed = false;
    parameter = local.variables.emplace_back(std::make_shared<ir::Variable>(std::move(changing)));
    value.expr = ir::read(parameter);
}

Type type_of_call(Frame& frame, const std::vector<Value>& arguments) {
    const Value function{
        .kind = Value::Kind::Function, .text = frame.tree.text, .tree = &frame.tree, .home = &frame.home};
    const Value result = call_function(frame, function, {.args = arguments});
    const bool is_complex = result.is(Value::Kind::Complex);
    if (!is_complex && !result.is_number()) frame.expected("a function that returns a number", result);
    Type type = concrete(frame, is_complex ? result.parts[0] : result)->type;
    if (!is_complex) return type;
    return {.scalar = type == ir::float32 ? Scalar::Complex64 : Scalar::Complex128};
}

/// With `result`, the function is typed as a helper of the kernel's parameters, and the type goes there.
ir::Kernel type_kernel_once(Context& context, const transpiler::KernelRequest& request,
                            bool widen_weak_floats, Type* result) {
    Frame frame = top_frame(context, request.function);
    ir::Kernel kernel{.function = {.name = request.name}, .location = frame.location()};
    frame.block = &kernel.function.body;
    context.kernel = &kernel;
    context.checked = context.form == Form::Tuned && request.options.checked;
    context.differentiates = context.form == Form::Tuned && request.derivative.has_value();
    context.flows.clear();
    context.has_rules = false;
    if (context.notes != nullptr) context.notes->clear();
    context.weak_float_too_narrow = context.asks_for_float64 = false;
    // A helper may read the captured parameters of the kernel that it was typed for.
    if (context.form == Form::Tuned || !context.captured_arguments.empty()) context.specialisations.clear();
    context.captured_arguments.clear();
    find_locals(frame, {});

    const std::vector<Node>& parameters = frame.tree[0].children;
    std::vector<transpiler::Argument> arguments = request.arguments;
    arguments.resize(parameters.size());
    ParameterTypes types;
    for (std::size_t index = 0; index < parameters.size(); ++index) {
        const LocationScope location(frame, parameters[index]);
        const auto* style = std::get_if<std::string>(&parameters[index].literal);
        if (style != nullptr && style->starts_with('*'))
            frame.fail(problem::unsupported, "a starred parameter", "Name each of the kernel's parameters.");
        types.push_back(parameter_type(frame, parameters[index], arguments[index]));
    }
    ParameterTypes all_types = types;
    for (const transpiler::Argument& argument : arguments) {
        if (const auto* object = std::get_if<syntax::Object>(&argument)) add_passed_types(*object, all_types);
    }
    context.real = request.options.real ? Type{.scalar = *request.options.real}
                                        : real_type(context, all_types, result != nullptr);
    context.weak_float = widen_weak_floats ? ir::float64 : context.real;

    std::vector<Value> values(parameters.size());
    for (std::size_t index = 0; index < parameters.size(); ++index) {
        const LocationScope location(frame, parameters[index]);
        add_texture(frame, parameters[index].text, arguments[index]);
        if (!types[index]) continue;
        values[index] = add_parameter(frame, parameters[index].text, *types[index]);
        reuse_parameter(frame, parameters[index].text, values[index]);
    }
    // Objects come second, because those that hold captured numbers add parameters of their own.
    for (std::size_t index = 0; index < parameters.size(); ++index) {
        const LocationScope location(frame, parameters[index]);
        const std::string& name = parameters[index].text;
        const auto* object = std::get_if<syntax::Object>(&arguments[index]);
        if (!types[index])
            values[index] = value_of(frame, object != nullptr ? *object : frame.home.defaults.at(name), name);
        bind_name(frame, name, values[index]);
    }
    if (result != nullptr) {
        *result = type_of_call(frame, values);
    } else {
        type_body(frame, kernel.function);
    }
    context.kernel = nullptr;
    return kernel;
}

ir::FunctionPtr type_helper_once(Context& context, std::size_t function) {
    Frame frame = top_frame(context, function);
    ir::Kernel scratch;
    frame.block = &scratch.function.body;
    context.kernel = &scratch;
    ParameterTypes types;
    Call call;
    for (const Node& parameter : frame.tree[0].children) {
        const LocationScope location(frame, parameter);
        const auto& type = types.emplace_back(annotation_of(frame, frame.home, parameter.text));
        if (!type || type->rank > 0 || type->weak) return nullptr;
        const Type named = named_type(frame, *type);
        if (named.record || named.is_complex()) return nullptr;
        const Value value =
            unknown({named.scalar == Scalar::Float16 && !named.is_pointer() ? ir::float32 : named});
        call.keywords.emplace_back(parameter.text,
                                   named.is_pointer() ? make_pointer(frame, value.expr, nullptr) : value);
    }
    context.real = context.weak_float = real_type(context, types);
    const Value helper{
        .kind = Value::Kind::Function, .text = frame.tree.text, .tree = &frame.tree, .home = &frame.home};
    const ir::Exprs results = leaves_of(call_function(frame, helper, call));
    context.kernel = nullptr;
    // Its memory would have no length. Each kernel that calls it has its own copy.
    if (elastic_element_bytes(scratch.function) > 0) return nullptr;
    for (const ExprPtr& result : results) {
        if (result->function) return result->function;
    }
    return scratch.function.body.empty() ? nullptr : scratch.function.body.back().function;
}

}  // namespace

Context make_context(const transpiler::Request& request, Form form) {
    Context context{request, form, {call_value, call_method}};
    for (const std::string& line : request.includes) {
        std::string word;
        for (const char letter : line + " ") {
            if (std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_') {
                word += letter;
            } else if (!word.empty()) {
                context.included_names.insert(std::exchange(word, {}));
            }
        }
    }
    return context;
}

ir::Kernel type_kernel(Context& context, const transpiler::KernelRequest& request) {
    context.launch = request.launch;
    context.compiled_in.clear();
    context.elastic_length = 1;
    bool widens = false;
    return until_settled(context, [&] {
        ir::Kernel kernel = type_kernel_once(context, request, widens, nullptr);
        // A Python float met a double in a single-precision kernel, and has to keep all its digits.
        if (context.weak_float_too_narrow && !std::exchange(widens, true)) throw Retype{};
        // Arrays of unknown size get equal shares of their budget.
        const std::size_t bytes = elastic_element_bytes(kernel.function);
        const std::size_t length = bytes == 0 ? 1 : std::max<std::size_t>(context.elastic_bytes / bytes, 2);
        if (bytes > 0 && (context.elastic_length == 1 || length < context.elastic_length)) {
            context.elastic_length = length;
            throw Retype{};
        }
        return kernel;
    });
}

Type type_result(Context& context, const transpiler::KernelRequest& request) {
    Type result;
    until_settled(context, [&] { return type_kernel_once(context, request, false, &result); });
    return result;
}

ir::FunctionPtr type_helper(Context& context, std::size_t function) {
    return until_settled(context, [&] { return type_helper_once(context, function); });
}

}  // namespace clary::sema
