#include "transpiler/sema/values/notes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iterator>

#include "transpiler/ir/build.hpp"
#include "transpiler/sema/state/parts.hpp"
#include "transpiler/sema/values/promotion.hpp"
#include "transpiler/sema/values/type_names.hpp"

namespace clary::sema {
namespace {

using transpiler::NotedType;

std::string_view kind_name(Value::Kind kind) {
    switch (kind) {
        case Value::Kind::None: return "none";
        case Value::Kind::Text: return "text";
        case Value::Kind::Number:
        case Value::Kind::Complex: return "number";
        case Value::Kind::Tuple: return "tuple";
        case Value::Kind::Array:
        case Value::Kind::Computed: return "array";
        case Value::Kind::Instance: return "instance";
        case Value::Kind::Class: return "class";
        case Value::Kind::Partial: return "partial";
        case Value::Kind::Slice: return "slice";
        case Value::Kind::Pointer: return "pointer";
        case Value::Kind::Range: return "range";
        case Value::Kind::Iterator: return "iterator";
        case Value::Kind::Function: return "function";
        case Value::Kind::Builtin: return "builtin";
        case Value::Kind::Type: return "type";
        case Value::Kind::Foreign: return "foreign";
    }
    return {};
}

NotedType noted_type(const Type& type) {
    return {.kind = type.is_pointer() ? "pointer" : "number",
            .element = ir::element_of(type),
            .rank = type.pointers};
}

NotedType noted_type(const Frame& frame, const Value& value) {
    NotedType type{.kind = value.is_list ? "list" : kind_name(value.kind),
                   .element = ir::element_of(value.type),
                   .zero_d = value.is_zero_d,
                   .computed = value.is(Value::Kind::Computed),
                   .can_change = value.identity != nullptr};
    if (value.of_class != nullptr)
        type.of_class = static_cast<int>(value.of_class - frame.context.request.unit.classes.data());
    if (value.is(Value::Kind::Number)) {
        type.element = ir::element_of(value.expr->type);
        type.literal = value.weak && value.is_constant();
        type.quotient = !value.quotient.empty();
    } else if (value.is(Value::Kind::Complex)) {
        const auto is_single = [](const Value& part) { return part.expr->type == ir::float32; };
        type.element.scalar = std::any_of(value.parts.begin(), value.parts.end(), is_single)
                                  ? Scalar::Complex64
                                  : Scalar::Complex128;
    } else if (value.is(Value::Kind::Tuple) || value.is(Value::Kind::Instance)) {
        for (const Value& part : value.parts) type.parts.push_back(noted_type(frame, part));
    } else if (value.is(Value::Kind::Builtin) || value.is(Value::Kind::Foreign)) {
        type.text = value.text;
    } else {
        type.rank = value.type.is_pointer() ? value.type.pointers : value.rank;
        for (const Value& extent : value.is_array() ? shape_of(value) : Shape{})
            type.shape.push_back(extent.is_constant() ? longest_of(extent) : -1);
    }
    return type;
}

std::string constant_spelling(const Value& value) {
    if (!value.is_scalar()) return {};
    if (!value.is_constant()) return value.expr->op == Op::Symbol ? value.expr->text : "";
    return value.is_float() ? fmt::to_string(value.expr->real) : fmt::to_string(value.expr->integer);
}

bool takes_notes(const Frame& frame) {
    return frame.context.notes != nullptr && !frame.is_quiet;
}

transpiler::FunctionNotes& own_notes(Frame& frame) {
    return (*frame.context.notes)[frame.signature];
}

void add_note(Frame& frame, const Node& node, Role role, std::string_view name, NotedType type) {
    own_notes(frame).notes.push_back(
        {role, node.span, frame.unrolled_path, std::string(name), std::move(type), {}});
}

std::string variable_name(const Frame& frame, std::size_t slot) {
    const std::string& name = frame.locals[slot].name;
    const auto visible = frame.slots.find(name);
    return visible != frame.slots.end() && visible->second == slot ? name : "." + name;
}

/// A float16 is held in a float32, so only its annotation tells that it is rounded.
void apply_half_annotation(Frame& frame, const std::string& name) {
    if (&frame.tree != &frame.home.tree) return;
    const auto annotation = annotation_of(frame, frame.home, name);
    NotedType& type = own_notes(frame).notes.back().type;
    if (annotation && type.kind == "number" && annotation->element.scalar == Scalar::Float16)
        type.element = annotation->element;
}

}  // namespace

void note(Frame& frame, Role role, const Value& value, std::string_view name) {
    if (takes_notes(frame)) add_note(frame, *frame.node, role, name, noted_type(frame, value));
}

Value noted(Frame& frame, const Node& node, Role role, Value value) {
    if (takes_notes(frame)) add_note(frame, node, role, constant_spelling(value), noted_type(frame, value));
    return value;
}

Value noted_call(Frame& frame, Role role, const Value& callee, std::string_view name,
                 const std::function<Value()>& call) {
    if (!takes_notes(frame)) return call();
    const auto earlier = static_cast<std::ptrdiff_t>(count_notes(frame));
    Value result = call();
    std::vector<transpiler::Note>& notes = own_notes(frame).notes;
    const auto first =
        std::stable_partition(notes.begin() + earlier, notes.end(),
                              [](const transpiler::Note& one) { return one.role < Role::Call; });
    std::vector<transpiler::Note> inner(std::make_move_iterator(first), std::make_move_iterator(notes.end()));
    notes.erase(first, notes.end());
    note_types(frame, role, std::array{callee, result}, name);
    notes.back().inner = std::move(inner);
    return result;
}

Value any_element(Frame& frame, const Value& array, Value element) {
    if (frame.context.notes == nullptr ||
        !(array.is_array() || array.is(Value::Kind::Tuple) || array.is(Value::Kind::Range)))
        return element;
    for_each_leaf(element, [&](Value& leaf, const std::string&) {
        const ir::VariablePtr variable = ir::variable("item", leaf.expr->type, true);
        frame.emit(ir::assign(variable, leaf.expr));
        leaf = strong(ir::read(variable));
    });
    return element;
}

void note_types(Frame& frame, Role role, std::span<const Value> values, std::string_view name) {
    if (takes_notes(frame))
        note(frame, role, compound(Value::Kind::Tuple, {values.begin(), values.end()}), name);
}

void note_comparison(Frame& frame, const Value& a, const Value& b, const Type& common) {
    if (takes_notes(frame)) note_types(frame, Role::Compared, std::array{a, b, unknown({common})});
}

void note_lanes(Frame& frame, const Type& vector, const std::string& attribute, const std::string& lanes) {
    if (takes_notes(frame))
        add_note(frame, frame.tree, Role::Lanes, attribute + " " + lanes, noted_type(vector));
}

void note_variable(Frame& frame, Role role, std::size_t slot) {
    if (!takes_notes(frame)) return;
    const Local& local = frame.locals[slot];
    add_note(frame, *frame.node, role, variable_name(frame, slot),
             local.declared && !local.declared->record ? noted_type(*local.declared)
             : local.cell                              ? noted_type(local.cell->type.pointee())
                                                       : noted_type(frame, frame.bindings[slot]->value));
}

void note_joins(Frame& frame, Role role, std::span<const Edge> edges, const Bindings& joined) {
    for (std::size_t slot = 0; takes_notes(frame) && slot < joined.size(); ++slot) {
        const Binding* to = joined[slot];
        const auto changes = [&](const Edge& edge) {
            const Binding* from = edge.bindings[slot];
            return from != nullptr && from != to && to->conflict.empty() &&
                   noted_type(frame, from->value) != noted_type(frame, to->value);
        };
        if (std::any_of(edges.begin(), edges.end(), changes))
            note(frame, role, to->value, variable_name(frame, slot));
    }
}

void note_entry(Frame& frame) {
    if (!takes_notes(frame)) return;
    const auto home = static_cast<std::size_t>(&frame.home - frame.context.request.unit.functions.data());
    own_notes(frame) = {.home = home, .span = frame.tree.span};
    for (const Node& parameter : frame.tree[0].children) {
        note_variable(frame, Role::Parameter, frame.slots.at(parameter.text));
        apply_half_annotation(frame, parameter.text);
    }
}

void note_result(Frame& frame, const Value& result) {
    if (!takes_notes(frame)) return;
    note(frame, Role::Returned, result);
    apply_half_annotation(frame, "return");
}

std::size_t count_notes(Frame& frame) {
    return takes_notes(frame) ? own_notes(frame).notes.size() : 0;
}

void keep_notes(Frame& frame, std::size_t count) {
    if (takes_notes(frame)) own_notes(frame).notes.resize(count);
}

}  // namespace clary::sema
