#include "transpiler/sema/state/value.hpp"
#include "transpiler/sema/state/parts.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <algorithm>

namespace clary::sema {

bool any_part(const Value& value, const std::function<bool(const Value&)>& test) {
    return test(value) ||
           std::ranges::any_of(value.parts, [&](const Value& part) { return any_part(part, test); });
}

void for_each_leaf(Value& value, const std::function<void(Value&, const std::string&)>& visit,
                   const std::string& suffix) {
    if (value.is(Value::Kind::Number)) visit(value, suffix);
    for (std::size_t index = 0; index < value.parts.size(); ++index) {
        for_each_leaf(value.parts[index], visit, suffix + part_suffix(value, index));
    }
}

std::vector<ExprPtr> leaves_of(Value value) {
    std::vector<ExprPtr> leaves;
    for_each_leaf(value, [&](const Value& leaf, const std::string&) { leaves.push_back(leaf.expr); });
    return leaves;
}

bool is_settled(const ExprPtr& leaf) {
    return ir::is_constant(leaf) || leaf->op == Op::Symbol ||
           (leaf->op == Op::Variable && leaf->variable->fixed);
}

bool same_form(const Value& a, const Value& b) {
    if (a.kind != b.kind || a.parts.size() != b.parts.size()) return false;
    if (a.is(Value::Kind::Pointer)) return a.type.pointee() == b.type.pointee();
    return a.rank == b.rank && a.type == b.type && a.member == b.member && a.tree == b.tree &&
           a.names == b.names && a.open == b.open && a.call == b.call && a.text == b.text &&
           a.is_list == b.is_list && a.is_zero_d == b.is_zero_d && a.of_class == b.of_class &&
           a.rule == b.rule;
}

bool same_value(const Value& a, const Value& b) {
    if (!same_form(a, b) || a.weak != b.weak || a.read_only != b.read_only || a.narrow != b.narrow ||
        a.longest != b.longest || a.identity != b.identity || a.is_sliced != b.is_sliced ||
        a.has_gaps != b.has_gaps)
        return false;
    if (a.is(Value::Kind::Number)) return ir::same(a.expr, b.expr);
    return std::equal(a.parts.begin(), a.parts.end(), b.parts.begin(), same_value);
}

std::string signature(const Value& value) {
    const Type& type = value.expr ? value.expr->type : value.type;
    std::string text =
        fmt::format("({} {} {} {} {}:{} {} {}", static_cast<int>(value.kind), value.weak, value.rank,
                    ir::describe(type), value.text.size(), value.text, value.member, fmt::ptr(value.tree));
    if (type.record) {
        for (const manifest::Field& field : type.record->fields) text += fmt::format(" {}", field.offset);
        text += fmt::format(" {}", type.record->record_size);
    }
    if (value.is_constant()) text += fmt::format("={} {:a}", value.expr->integer, value.expr->real);
    if (value.expr && is_python_scalar(value)) text += " scalar";
    if (!value.is(Value::Kind::Number)) {
        text +=
            fmt::format(" {}:{} {:d}{:d}{:d}{:d} {} {} {}", value.read_only.size(), value.read_only,
                        value.is_list, value.is_zero_d, value.is_sliced, value.has_gaps,
                        fmt::ptr(value.of_class), fmt::ptr(value.rule.get()), fmt::join(value.names, ","));
    }
    if (value.longest >= 0) text += fmt::format(" <={}", value.longest);
    if (value.narrow) text += fmt::format(" {}..{}", value.narrow->low, value.narrow->high);
    for (const Value& part : value.parts) text += signature(part);
    return text + ")";
}

std::string describe(const Value& value) {
    constexpr const char* spaces[] = {"private ", "", "captured ", "local "};
    switch (value.kind) {
        case Value::Kind::None: return "None";
        case Value::Kind::Text: return "a string";
        case Value::Kind::Number:
            return !value.weak ? ir::describe(value.expr->type) : value.is_float() ? "float" : "int";
        case Value::Kind::Complex: return "a complex number";
        case Value::Kind::Tuple:
            if (value.of_class != nullptr) return fmt::format("the named tuple '{}'", value.of_class->name);
            return fmt::format("a {} of {}", value.is_list ? "list" : "tuple", value.parts.size());
        case Value::Kind::Computed:
            return fmt::format("a {}-D array of {}", value.rank, ir::describe(value.type));
        case Value::Kind::Instance: return fmt::format("an instance of '{}'", value.of_class->name);
        case Value::Kind::Class: return fmt::format("the class '{}'", value.of_class->name);
        case Value::Kind::Partial: return describe(value.parts[0]);
        case Value::Kind::Slice: return "a slice";
        case Value::Kind::Array:
            return value.rank == 0 && !value.is_zero_d
                       ? "the record " + ir::describe(value.type)
                       : fmt::format("a {}-D {}array of {}", value.rank,
                                     spaces[static_cast<int>(array_parts(value).base->type.space)],
                                     ir::describe(value.type));
        case Value::Kind::Pointer: return ir::describe(value.type);
        case Value::Kind::Range: return "a range";
        case Value::Kind::Iterator: return "an iterator";
        case Value::Kind::Function: return fmt::format("the function '{}'", value.text);
        case Value::Kind::Builtin:
            return fmt::format("the function '{}'", value.text.substr(value.text.rfind('.') + 1));
        case Value::Kind::Type: return "the type " + ir::describe(value.type);
        case Value::Kind::Foreign: return fmt::format("C's '{}', whose type is not known", value.text);
    }
    return {};
}

}  // namespace clary::sema
