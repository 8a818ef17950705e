#include "transpiler/sema/access/attributes.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <algorithm>
#include <cmath>

#include "transpiler/base/words.hpp"
#include "transpiler/sema/access/merge.hpp"
#include "transpiler/sema/access/sequences.hpp"
#include "transpiler/sema/arrays/elementwise.hpp"
#include "transpiler/sema/arrays/subscripts.hpp"
#include "transpiler/sema/arrays/views.hpp"
#include "transpiler/sema/values/complex.hpp"
#include "transpiler/sema/values/memory.hpp"
#include "transpiler/sema/values/pointers.hpp"
#include "transpiler/sema/values/vectors.hpp"

namespace clary::sema {
namespace {

constexpr std::string_view array_methods =
    "all any argmax argmin astype clip conj conjugate copy diagonal dot fill flatten item max mean "
    "min nonzero prod ravel reshape round squeeze sum swapaxes tolist transpose";

Value method_of(const Value& owner, const std::string& name) {
    return {.kind = Value::Kind::Builtin, .parts = {owner}, .text = "method." + name};
}

/// `.real` or `.imag`. Of complex numbers in memory, it is a view.
Value array_part(Frame& frame, const Value& array, const std::string& name) {
    if (!array.type.is_complex() && name == "real") return array;
    if (array.type.is_complex() && array.is(Value::Kind::Array)) return member_of(frame, array, name);
    Value part = elementwise(frame, {array}, [name](Frame& frame, const std::vector<Value>& elements) {
        return attribute(frame, elements[0], name);
    });
    part.read_only = "a part of an array that is not in memory";
    return part;
}

std::optional<Value> array_attribute(Frame& frame, const Value& array, const std::string& name) {
    if (name == "shape") return compound(Value::Kind::Tuple, shape_of(array));
    if (name == "ndim") return weak_integer(array.rank);
    if (name == "itemsize") return weak_integer(static_cast<ir::Integer>(ir::size_of(array.type)));
    if (name == "dtype") return Value{.kind = Value::Kind::Type, .type = array.type};
    if (name == "size") return strong(size_of(shape_of(array)));
    if (array.rank == 0) return std::nullopt;
    if (name == "T") return transposed(frame, array);
    if (name == "flat") return reshaped(frame, array, {weak_integer(-1)});
    if (name == "real" || name == "imag") return array_part(frame, array, name);
    if (std::ranges::count(base::words(array_methods), name) > 0) return method_of(array, name);
    return array.type.record && array.is(Value::Kind::Array) ? std::optional(member_of(frame, array, name))
                                                             : std::nullopt;
}

std::optional<Value> number_attribute(const Value& value, const std::string& name) {
    const bool is_complex = value.is(Value::Kind::Complex);
    if (name == "real") return is_complex ? value.parts[0] : value;
    if (name == "imag")
        return is_complex ? value.parts[1] : number(ir::constant(value.expr->type, 0), value.weak);
    if (std::ranges::count(
            base::words("conjugate conj bit_length bit_count is_integer astype item copy clip round"), name) >
        0)
        return method_of(value, name);
    if (!value.weak && (name == "ndim" || name == "size")) return weak_integer(name == "size" ? 1 : 0);
    if (!value.weak && name == "shape") return compound(Value::Kind::Tuple, {});
    if (name != "dtype" || value.weak) return std::nullopt;
    if (!is_complex) return Value{.kind = Value::Kind::Type, .type = value.expr->type};
    const bool single = value.parts[0].expr->type == ir::float32;
    return Value{.kind = Value::Kind::Type,
                 .type = {.scalar = single ? Scalar::Complex64 : Scalar::Complex128}};
}

/// Of np.finfo(type) or np.iinfo(type).
std::optional<Value> limit_of(const Type& type, const std::string& name) {
    if (name == "bits") return weak_integer(type.bits());
    if (type.is_integer()) {
        return name == "min" || name == "max"
                   ? std::optional(weak_integer(name == "min" ? lowest(type) : highest(type)))
                   : std::nullopt;
    }
    const int digits = type.bits() == 16 ? 11 : type.bits() == 32 ? 24 : 53;
    const int top = (1 << (type.bits() - digits - 1)) - 1;
    const double eps = std::ldexp(1.0, 1 - digits), largest = std::ldexp(2 - eps, top),
                 tiny = std::ldexp(1.0, 1 - top);
    const std::map<std::string_view, double> limits{
        {"eps", eps}, {"max", largest}, {"min", -largest}, {"tiny", tiny}, {"smallest_normal", tiny}};
    if (!limits.contains(name)) return std::nullopt;
    if (type == ir::float64) return weak_real(limits.at(name));
    return strong(ir::real_constant(ir::float32, limits.at(name)));
}

/// A long tuple of constants is looked up in memory, where a chain of conditions would be slow.
std::optional<Value> tuple_as_table(Frame& frame, const Value& tuple, const std::string& name) {
    constexpr std::size_t longest_chain = 8;
    const auto is_entry = [&](const Value& part) { return part.is_constant() && part.is_scalar(); };
    if (tuple.parts.size() <= longest_chain || !std::all_of(tuple.parts.begin(), tuple.parts.end(), is_entry))
        return std::nullopt;
    const Type type = common_type(frame, "[]", tuple.parts, Widen::No).type;
    std::string bytes;
    for (const Value& part : tuple.parts) bytes += ir::bytes_of(*convert(frame, part, type));
    return make_table(frame, name, type, {std::ssize(tuple.parts)}, bytes);
}

Value tuple_item(Frame& frame, const Value& tuple, const Value& index, const std::string& name) {
    const auto size = static_cast<ir::Integer>(tuple.parts.size());
    const ExprPtr given = as_index(frame, index, "an index");
    if (size == 0 || (ir::is_constant(given) && (given->integer < -size || given->integer >= size))) {
        frame.fail(problem::bad_index,
                   fmt::format("the index is out of range for '{}', which has {} items", name, size));
    }
    if (ir::is_constant(given)) return tuple.parts[static_cast<std::size_t>((given->integer + size) % size)];
    const Value whole = index.expr->type.is_bool() ? strong(given) : index;
    if (const std::optional<Value> table = tuple_as_table(frame, tuple, name)) {
        const bool weak = common_type(frame, "[]", tuple.parts, Widen::No).weak;
        return number(fetch(frame, index_array(frame, *table, {whole}, name)).expr, weak);
    }
    const ExprPtr position =
        frame.share(checked_index(frame, whole, ir::index_constant(size), true, name).first, "at");
    const Value items = frame.tuned() ? frame.share(tuple, "item") : tuple;
    Value chosen = items.parts.back();
    for (auto item = static_cast<std::size_t>(size - 1); item-- > 0;) {
        if (item % 8 == 7) chosen = frame.share(chosen, "item");
        chosen = choose(
            frame, ir::binary(Op::Equal, position, ir::index_constant(static_cast<ir::Integer>(item))),
            [&] { return items.parts[item]; }, [&] { return chosen; }, fmt::format("the item of '{}'", name));
    }
    if (chosen.identity && frame.stand_ins.contains(chosen.identity) &&
        chosen.identity != items.parts.back().identity) {
        for (ir::Integer item = 0; item < size; ++item) {
            const Handle& identity = items.parts[static_cast<std::size_t>(item)].identity;
            if (identity)
                frame.stand_ins[chosen.identity].alternatives.emplace_back(
                    ir::binary(Op::Equal, position, ir::index_constant(item)), identity);
        }
    }
    return chosen;
}

Value slice_tuple(Frame& frame, const Value& tuple, const std::vector<Value>& bounds) {
    const auto size = static_cast<ir::Integer>(tuple.parts.size());
    const ir::Integer step =
        bounds[2].is(Value::Kind::None) ? 1 : as_constant_index(frame, bounds[2], "the step of a slice");
    if (step == 0) frame.expected("a step that is not zero", bounds[2]);
    const ir::Integer lowest = step > 0 ? 0 : -1, highest = lowest + size;
    const auto bound = [&](const Value& given, ir::Integer otherwise) {
        if (given.is(Value::Kind::None)) return otherwise;
        const ir::Integer index = as_constant_index(frame, given, "the bound of a slice");
        return std::clamp(index < 0 ? index + size : index, lowest, highest);
    };
    const ir::Integer stop = bound(bounds[1], step > 0 ? highest : lowest);
    Value result = make_sequence({}, tuple.is_list);
    for (ir::Integer index = bound(bounds[0], step > 0 ? lowest : highest);
         step > 0 ? index < stop : index > stop; index += step) {
        result.parts.push_back(tuple.parts[static_cast<std::size_t>(index)]);
    }
    return result;
}

}  // namespace

Value attribute(Frame& frame, const Value& owner, const std::string& name) {
    if (const std::optional<Value> found =
            owner.is_zero_d ? array_attribute(frame, owner, name) : std::nullopt)
        return *found;
    if (is_reference(owner)) {
        const bool is_part = owner.type.is_complex() && (name == "real" || name == "imag");
        const bool is_lane = owner.type.is_vector() && name != "dtype" && name != "astype";
        return owner.type.record || is_part || is_lane ? member_of(frame, owner, name)
                                                       : attribute(frame, fetch(frame, owner), name);
    }
    if (owner.is_integral() && name == "value" && frame.names_int_enum()) return owner;
    std::optional<Value> result;
    std::vector<std::string> known;
    if (owner.is_array()) {
        result = array_attribute(frame, owner, name);
        known = {"shape", "size", "ndim", "dtype", "itemsize", "T", "real", "imag", "flat"};
        for (const std::string_view method : base::words(array_methods)) known.emplace_back(method);
    } else if (owner.is(Value::Kind::Tuple)) {
        if (name == "index" || name == "count" || (owner.is_list && name == "copy"))
            return method_of(owner, name);
        if (owner.is_list &&
            std::ranges::count(base::words("append extend insert pop remove clear"), name) > 0)
            refuse_growing_list(frame);
        if (owner.is_list && (name == "sort" || name == "reverse"))
            frame.fail(problem::unsupported, fmt::format("a list's {}()", name),
                       "Use items = sorted(items), or items = items[::-1].");
        known = {"index", "count"};
    } else if (owner.is(Value::Kind::Text) && name == "encode") {
        result = method_of(owner, name);
    } else if (owner.is(Value::Kind::Slice) && (name == "start" || name == "stop" || name == "step")) {
        result = owner.parts[name == "start" ? 0 : name == "stop" ? 1 : 2];
    } else if (owner.is_number() || owner.is(Value::Kind::Complex)) {
        result = number_attribute(owner, name);
        known = {"real", "imag", "conjugate", "dtype", "astype"};
    } else if (owner.is(Value::Kind::Type) && name == "type") {
        result = owner;
    } else if (owner.is(Value::Kind::Builtin) && owner.text == "method.limits") {
        result = limit_of(owner.type, name);
        known = {"min", "max", "bits"};
        if (owner.type.is_float()) known.insert(known.end(), {"eps", "tiny"});
    }
    if (result) return *result;
    if (owner.is_vector()) {
        const std::string lanes = swizzle_lanes(frame, owner.expr->type, name);
        return strong(ir::named(Op::Swizzle, owner.expr->type.with_lanes(static_cast<int>(lanes.size())),
                                lanes, {owner.expr}));
    }
    const std::string otherwise = owner.is_array() && name == "sample" ? "Pass a clary.Texture of it."
                                  : known.empty()                      ? "Use another value."
                                                  : fmt::format("It has {}.", fmt::join(known, ", "));
    frame.fail(problem::unknown_attribute, describe(owner), name, base::suggestion(name, known, otherwise));
}

void refuse_growing_list(Frame& frame) {
    frame.fail(problem::unsupported, "a list that grows or shrinks",
               "Write a comprehension, or make it at its full size, as in [0.0] * n or np.zeros(n), and "
               "count the items in use.");
}

Value subscript(Frame& frame, const Value& owner, const Value& index, const std::string& name) {
    if (owner.of_class != nullptr && !owner.is(Value::Kind::Class)) {
        if (const auto item = frame.context.callbacks.call_method(frame, owner, "__getitem__", {index}))
            return *item;
    }
    if (owner.is_zero_d && !index.is(Value::Kind::Text)) return subscript_array(frame, owner, index, name);
    if (is_reference(owner) && owner.type.record) {
        const auto& fields = owner.type.record->fields;
        if (index.is(Value::Kind::Text)) return member_of(frame, owner, index.text);
        Value names = compound(Value::Kind::Tuple, {});
        for (const manifest::Field& field : fields) names.parts.push_back(text_value(field.name));
        as_constant_index(frame, index, "the position of a field");
        return member_of(frame, owner, tuple_item(frame, names, index, name).text);
    }
    const Value value = fetch(frame, owner);
    switch (value.kind) {
        case Value::Kind::Array:
        case Value::Kind::Computed:
            if (!index.is(Value::Kind::Text)) return subscript_array(frame, value, index, name);
            if (!value.type.record || !value.is(Value::Kind::Array))
                frame.expected("an integer for an index", index,
                               "Only records have fields. Pick the element first, as in a[i]['x'].");
            return member_of(frame, value, index.text);
        case Value::Kind::Text: {
            const Value picked = subscript(frame, characters_of(frame, value), index, name);
            std::string text = picked.text;
            for (const Value& character : picked.parts) text += character.text;
            return text_value(text);
        }
        case Value::Kind::Pointer:
            return value.type.pointers == 1 ? pointer_element(frame, value, index, name)
                                            : read_through(frame, value, index, name);
        case Value::Kind::Tuple:
            return index.is(Value::Kind::Slice) ? slice_tuple(frame, value, index.parts)
                                                : tuple_item(frame, value, index, name);
        case Value::Kind::Range: {
            const Sequence items = sequence_of(frame, value, name);
            return items.item(
                checked_index(frame, index, frame.share(items.length, "length"), true, name).first);
        }
        default: break;
    }
    if (!value.is_vector())
        frame.expected("an array, a pointer, a tuple, a list or a vector", value,
                       "Only these can be indexed.");
    return subscript(frame, lanes_as_tuple(frame, value), index, name);
}

}  // namespace clary::sema
