#include "transpiler/sema/walk/names.hpp"

#include <fmt/format.h>

#include "transpiler/ir/spelling.hpp"
#include "transpiler/sema/access/attributes.hpp"
#include "transpiler/sema/builtins/intrinsics.hpp"
#include "transpiler/sema/values/memory.hpp"
#include "transpiler/sema/values/parameters.hpp"
#include "transpiler/sema/values/promotion.hpp"
#include "transpiler/sema/values/type_names.hpp"
#include "transpiler/sema/walk/expressions.hpp"
#include "transpiler/sema/walk/instances.hpp"

namespace clary::sema {
namespace {

using syntax::Object;

std::string dotted_name(const Node& node) {
    return node.kind == syntax::Kind::Attribute ? dotted_name(node[0]) + "." + node.text : node.text;
}

Value value_without_import(Frame& frame, const std::string& name) {
    if (const std::optional<Value> value = opencl_value(name)) return *value;
    if (frame.context.included_names.contains(name)) return {.kind = Value::Kind::Foreign, .text = name};
    if (frame.context.request.keep_free_names) {
        return number(ir::named(Op::Symbol, ir::int64, ir::identifier(name)), true);
    }
    std::vector<std::string> candidates;
    for (const Local& local : frame.locals) candidates.push_back(local.name);
    candidates.insert(candidates.end(), frame.home.visible_names.begin(), frame.home.visible_names.end());
    for (const std::string_view module : {"builtins", "cl"}) {
        for (std::string& known : intrinsic_names(module)) candidates.push_back(std::move(known));
    }
    frame.fail(problem::unknown_name, name,
               base::suggestion(name, candidates,
                                "Define or import it, pass it as an argument, or give it in constants=."));
}

Value table_value(Frame& frame, const Object& object, const std::string& name) {
    const Type element = named_type(frame, *object.type);
    ir::Integer bytes = static_cast<ir::Integer>(ir::size_of(element));
    for (const std::int64_t extent : object.shape)
        bytes = std::min<ir::Integer>(bytes * extent, ir::Integer{1} << 60);
    if (bytes != static_cast<ir::Integer>(object.bytes.size()))
        frame.fail(problem::table_too_large, name, syntax::max_table_bytes);
    return fetch(frame, make_table(frame, name, element, object.shape, object.bytes));
}

Value value_with_items(Frame& frame, const Object& object, const std::string& name) {
    frame.spend(object.items.size() / 16);
    Value value = compound(Value::Kind::Tuple, {});
    for (const Object& item : object.items) {
        // A field that no kernel can use is an error only where it is read.
        const bool is_left = object.kind == Object::Kind::Instance && item.kind == Object::Kind::Other;
        value.parts.push_back(is_left ? Value{.kind = Value::Kind::Builtin, .text = "unusable." + item.text}
                                      : value_of(frame, item, name));
    }
    if (object.kind == Object::Kind::Instance)
        value = instance_of(frame.context.request.unit.classes.at(object.position), std::move(value.parts));
    if (object.kind == Object::Kind::Range) value.kind = Value::Kind::Range;
    if (object.kind == Object::Kind::Slice) value.kind = Value::Kind::Slice;
    if (object.kind == Object::Kind::Partial) value.kind = Value::Kind::Partial;
    value.names = object.keywords;
    value.is_list = object.kind == Object::Kind::List;
    if (value.is_list ||
        (value.is(Value::Kind::Instance) && value.of_class->kind == syntax::Class::Kind::Dataclass))
        value.read_only = "an object of the host, which every work-item shares";
    return value;
}

std::string way_out_for(const Object& object, const std::string& name) {
    const auto says = [&](std::string_view words) { return object.text.find(words) != std::string::npos; };
    if (name.find("random.") != std::string::npos || says("random"))
        return "For random numbers, use the helpers in clary.random.";
    if (says("a dict") || says("a set"))
        return "Use a named tuple for names, or a NumPy array for keys that are numbers.";
    if (name.ends_with(".at")) return "Write a loop, and update each element, as in a[k] += v.";
    if (name.find("linalg.") != std::string::npos) return "Use the function of that name in np.linalg.";
    if (name.starts_with("np.") || name.starts_with("numpy.") || name.starts_with("itertools."))
        return "Write it out, with loops or slices.";
    if (says("the function"))
        return "It is not written in the kernel language. Write it as a helper, or call it on the host and "
               "pass the result.";
    if (says("the class") || says("an object of type"))
        return "Make the class a dataclass or a named tuple, or use only its attributes.";
    if (says("the module")) return "Use its attributes, as in math.pi.";
    return "A kernel can capture numbers, arrays, tuples, lists, dataclasses and Python functions.";
}

}  // namespace

bool is_free_name(const Frame& frame, const Node& node) {
    const Node* root = &node;
    while (root->kind == syntax::Kind::Attribute) root = &(*root)[0];
    return root->kind == syntax::Kind::Name && !frame.slots.contains(root->text);
}

bool is_other_object(const Frame& frame, const Node& node) {
    const auto found = frame.home.names.find(dotted_name(node));
    return is_free_name(frame, node) && found != frame.home.names.end() &&
           found->second.kind == Object::Kind::Other;
}

Value read_free_name(Frame& frame, const Node& node) {
    const std::string name = dotted_name(node);
    const auto& names = frame.home.names;
    if (const auto found = names.find(name); found != names.end())
        return value_of(frame, found->second, name);
    if (node.kind == syntax::Kind::Name) return value_without_import(frame, name);

    const std::string owner = name.substr(0, name.rfind('.'));
    if (const auto found = names.find(owner);
        found != names.end() && found->second.kind == Object::Kind::Other) {
        std::vector<std::string> candidates =
            intrinsic_names(found->second.text.find("numpy") != std::string::npos  ? "numpy"
                            : found->second.text.find("math") != std::string::npos ? "math"
                                                                                   : "cl");
        frame.fail(problem::unknown_attribute, fmt::format("'{}' ({})", owner, found->second.text), node.text,
                   base::suggestion(node.text, candidates, "Check the spelling."));
    }
    const LocationScope location(frame, node);
    return attribute_of(frame, place(frame, node[0]), node.text);
}

Value attribute_of(Frame& frame, const Value& owner, const std::string& name) {
    if (owner.of_class != nullptr) return instance_attribute(frame, owner, name);
    const auto method = frame.home.names.find("." + name);
    if (!owner.is_array() || method == frame.home.names.end()) return attribute(frame, owner, name);
    return compound(Value::Kind::Partial, {value_of(frame, method->second, name), owner});
}

Value value_of(const syntax::Literal& literal) {
    if (const auto* truth = std::get_if<bool>(&literal)) return strong(ir::truth(*truth));
    if (const auto* integer = std::get_if<syntax::Integer>(&literal)) return weak_integer(*integer);
    if (const auto* real = std::get_if<double>(&literal)) return weak_real(*real);
    if (const auto* text = std::get_if<std::string>(&literal)) return text_value(*text);
    if (const auto* pair = std::get_if<std::complex<double>>(&literal)) {
        return compound(Value::Kind::Complex, {weak_real(pair->real()), weak_real(pair->imag())});
    }
    return {};
}

Value value_of(Frame& frame, const Object& object, const std::string& name) {
    switch (object.kind) {
        case Object::Kind::Literal: {
            const Value value = value_of(object.literal);
            return object.type && !object.type->weak
                       ? convert_to_named(frame, value, named_type(frame, *object.type))
                       : value;
        }
        case Object::Kind::Tuple:
        case Object::Kind::List:
        case Object::Kind::Range:
        case Object::Kind::Slice:
        case Object::Kind::Partial:
        case Object::Kind::Instance: return value_with_items(frame, object, name);
        case Object::Kind::Class:
            return {.kind = Value::Kind::Class,
                    .of_class = &frame.context.request.unit.classes.at(object.position)};
        case Object::Kind::Table: return table_value(frame, object, name);
        case Object::Kind::Function: {
            const syntax::Function& function = frame.context.request.unit.functions.at(object.position);
            const bool is_lambda = function.tree.kind == syntax::Kind::Lambda;
            return {.kind = Value::Kind::Function,
                    .text = is_lambda ? name : function.tree.text,
                    .tree = &function.tree,
                    .home = &function};
        }
        case Object::Kind::Builtin:
            if (const auto value =
                    object.text.starts_with("cl.") ? opencl_value(object.text.substr(3)) : std::nullopt)
                return *value;
            return {.kind = Value::Kind::Builtin, .text = object.text};
        case Object::Kind::Type:
            return {.kind = Value::Kind::Type,
                    .rank = object.type->rank,
                    .type = named_type(frame, *object.type)};
        case Object::Kind::TypeString: return text_value(object.text);
        case Object::Kind::Argument: return captured_argument(frame, object.text, *object.type);
        case Object::Kind::Unreadable: frame.fail(problem::unreadable_function, name, object.text);
        case Object::Kind::Other: break;
    }
    frame.fail(problem::unusable_object, name, object.text, way_out_for(object, name));
}

}  // namespace clary::sema
