#include "transpiler/sema/values/notes.hpp"

#include <fmt/format.h>

#include <algorithm>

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

NotedType noted_type(const Value& value) {
    NotedType type{.kind = kind_name(value.kind), .element = ir::element_of(value.type)};
    if (value.is(Value::Kind::Number)) {
        type.element = ir::element_of(value.expr->type);
        type.literal = value.weak && value.is_constant();
        type.quotient = !value.quotient.empty();
    } else if (value.is(Value::Kind::Complex)) {
        const auto is_single = [](const Value& part) { return part.expr->type == ir::float32; };
        type.element.scalar = std::any_of(value.parts.begin(), value.parts.end(), is_single)
                                  ? Scalar::Complex64
                                  : Scalar::Complex128;
    } else if (value.is(Value::Kind::Tuple)) {
        for (const Value& part : value.parts) type.parts.push_back(noted_type(part));
    } else if (value.is(Value::Kind::Builtin) || value.is(Value::Kind::Foreign)) {
        type.text = value.text;
    } else {
        type.rank = value.type.is_pointer() ? value.type.pointers : value.rank;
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

void add_note(Frame& frame, const Node& node, std::string_view role, std::string_view name, NotedType type) {
    own_notes(frame).notes.push_back(
        {role, node.span, frame.unrolled_path, std::string(name), std::move(type)});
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

void note(Frame& frame, std::string_view role, const Value& value, std::string_view name) {
    if (takes_notes(frame)) add_note(frame, *frame.node, role, name, noted_type(value));
}

Value noted(Frame& frame, const Node& node, std::string_view role, Value value) {
    if (takes_notes(frame)) add_note(frame, node, role, constant_spelling(value), noted_type(value));
    return value;
}

void note_types(Frame& frame, std::string_view role, std::span<const Value> values, std::string_view name) {
    if (takes_notes(frame))
        note(frame, role, compound(Value::Kind::Tuple, {values.begin(), values.end()}), name);
}

void note_comparison(Frame& frame, const Value& a, const Value& b, const Type& common) {
    if (takes_notes(frame)) note_types(frame, "compared", std::array{a, b, unknown({common})});
}

void note_lanes(Frame& frame, const Type& vector, const std::string& attribute, const std::string& lanes) {
    if (takes_notes(frame)) add_note(frame, frame.tree, "lanes", attribute + " " + lanes, noted_type(vector));
}

void note_variable(Frame& frame, std::string_view role, std::size_t slot) {
    if (!takes_notes(frame)) return;
    const Local& local = frame.locals[slot];
    add_note(frame, *frame.node, role, local.name,
             local.declared && !local.declared->record ? noted_type(*local.declared)
             : local.cell                              ? noted_type(local.cell->type.pointee())
                                                       : noted_type(frame.bindings[slot]->value));
}

void note_joins(Frame& frame, std::string_view role, std::span<const Edge> edges, const Bindings& joined) {
    for (std::size_t slot = 0; takes_notes(frame) && slot < joined.size(); ++slot) {
        const Binding* to = joined[slot];
        const auto changes = [&](const Edge& edge) {
            const Binding* from = edge.bindings[slot];
            return from != nullptr && from != to && to->conflict.empty() &&
                   noted_type(from->value) != noted_type(to->value);
        };
        if (std::any_of(edges.begin(), edges.end(), changes))
            note(frame, role, to->value, frame.locals[slot].name);
    }
}

void note_entry(Frame& frame) {
    if (!takes_notes(frame)) return;
    const auto home = static_cast<std::size_t>(&frame.home - frame.context.request.unit.functions.data());
    own_notes(frame) = {.home = home, .span = frame.tree.span};
    for (const Node& parameter : frame.tree[0].children) {
        note_variable(frame, "parameter", frame.slots.at(parameter.text));
        apply_half_annotation(frame, parameter.text);
    }
}

void note_result(Frame& frame, const Value& result) {
    if (!takes_notes(frame)) return;
    note(frame, "returned", result);
    apply_half_annotation(frame, "return");
}

std::size_t count_notes(Frame& frame) {
    return takes_notes(frame) ? own_notes(frame).notes.size() : 0;
}

void keep_notes(Frame& frame, std::size_t count) {
    if (takes_notes(frame)) own_notes(frame).notes.resize(count);
}

}  // namespace clary::sema
