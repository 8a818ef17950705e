// Python's functions on lists, slices, iterators and instances.

#include <algorithm>

#include "transpiler/sema/access/merge.hpp"
#include "transpiler/sema/access/operations.hpp"
#include "transpiler/sema/access/sequences.hpp"
#include "transpiler/sema/arrays/elementwise.hpp"
#include "transpiler/sema/arrays/storage.hpp"
#include "transpiler/sema/builtins/intrinsics.hpp"
#include "transpiler/sema/values/promotion.hpp"

namespace clary::sema {
namespace {

Value make_list(Frame& frame, const Call& call) {
    return make_sequence(
        call.args.empty() ? std::vector<Value>{} : items_of(frame, call.args[0], "the argument of list"),
        true);
}

Value make_slice(Frame& /*frame*/, const Call& call) {
    std::vector<Value> bounds = call.args;
    if (bounds.size() == 1) bounds.insert(bounds.begin(), Value{});
    bounds.resize(3);
    return compound(Value::Kind::Slice, std::move(bounds));
}

/// A network of exchanges between neighbours, which is stable.
Value sorted_list(Frame& frame, const Call& call) {
    const bool has_key = call.has(1),
               descends = call.has(2) &&
                          as_constant_index(frame, strong(truth_of(frame, call.args[2])), "reverse") != 0;
    std::vector<Value> items = items_of(frame, call.args[0], "the argument of sorted");
    for (Value& item : items) {
        item = frame.freeze(item, "item");
        if (has_key)
            item = frame.freeze(
                compound(Value::Kind::Tuple,
                         {frame.context.callbacks.call(frame, call.args[1], {.args = {item}}), item}),
                "key");
    }
    for (std::size_t round = 0; round < items.size(); ++round) {
        for (std::size_t left = round % 2; left + 1 < items.size(); left += 2) {
            frame.spend(100);
            const Value a = items[left], b = items[left + 1], &first = has_key ? a.parts[0] : a,
                        &second = has_key ? b.parts[0] : b;
            const ExprPtr swaps = truth_of(
                frame, descends ? operate(frame, "<", first, second) : operate(frame, "<", second, first));
            const Value pair = choose(
                frame, swaps,
                [&] {
                    return compound(Value::Kind::Tuple, {b, a});
                },
                [&] {
                    return compound(Value::Kind::Tuple, {a, b});
                },
                "a sorted item");
            std::ranges::move(frame.share(pair, "sorted").parts,
                              items.begin() + static_cast<std::ptrdiff_t>(left));
        }
    }
    for (Value& item : items) item = has_key ? Value(item.parts[1]) : item;
    return make_sequence(std::move(items), true);
}

/// `index` and `count` of a tuple or a list.
Value find_item(Frame& frame, const Call& call) {
    const Value wanted = frame.share(call.args[1]);
    const std::vector<Value>& items = call.args[0].parts;
    const bool counts = call.name == "count";
    ExprPtr answer = ir::index_constant(counts ? 0 : -1);
    for (std::size_t position = items.size(); position-- > 0;) {
        const ExprPtr is_it = truth_of(frame, operate(frame, "==", items[position], wanted));
        answer = frame.share(
            counts ? ir::add(answer, ir::cast(ir::int64, is_it))
                   : ir::select(is_it, ir::index_constant(static_cast<ir::Integer>(position)), answer),
            call.name);
    }
    if (!counts)
        frame.check(ir::binary(Op::GreaterEqual, answer, ir::index_constant(0)),
                    {manifest::FaultKind::Value, {"the item is not in the sequence"}, "the search"});
    return strong(answer);
}

/// Like a generator that is not summed, it is written out.
Value map_items(Frame& frame, const Call& call) {
    const Value zipped{
        .kind = Value::Kind::Iterator, .parts = {call.args.begin() + 1, call.args.end()}, .text = "zip"};
    Value results{.kind = Value::Kind::Iterator, .text = "generator"};
    for (const Value& items : items_of(frame, zipped, "the argument of map"))
        results.parts.push_back(
            frame.freeze(frame.context.callbacks.call(frame, call.args[0], {.args = items.parts}), "item"));
    return results;
}

bool is_of_type(Frame& frame, const Value& value, const Value& type) {
    if (type.is(Value::Kind::Tuple))
        return std::ranges::any_of(type.parts,
                                   [&](const Value& one) { return is_of_type(frame, value, one); });
    if (type.is(Value::Kind::Class) && type.of_class->kind != syntax::Class::Kind::IntEnum)
        return value.of_class == type.of_class && !value.is(Value::Kind::Class);
    if (type.text == "numpy.ndarray") return value.is_array() || value.is_zero_d;
    if (type.text == "builtins.tuple" || type.text == "builtins.list")
        return value.is(Value::Kind::Tuple) && value.is_list == (type.text == "builtins.list");
    if (type.text == "builtins.str") return value.is(Value::Kind::Text);
    if (type.text == "builtins.complex") return value.is(Value::Kind::Complex);
    if (type.text == "builtins.bool") return value.is_scalar() && value.expr->type.is_bool();
    if (type.text != "builtins.int" && type.text != "builtins.float")
        frame.expected("a class that a kernel can hold", type, "Test a dtype with ==.");
    return value.is_scalar() && value.is_float() == (type.text == "builtins.float");
}

Value make_product(Frame& frame, const Call& call) {
    Value product{.kind = Value::Kind::Iterator, .text = "product"};
    std::int64_t repeats = 1;
    for (const auto& [name, value] : call.keywords) {
        if (name != "repeat" || call.name != "product")
            frame.fail(problem::bad_call, call.name, fmt::format("has no parameter '{}'", name));
        repeats = as_constant_index(frame, value, "repeat");
    }
    const bool is_shape =
        call.name == "ndindex" && call.args.size() == 1 && call.args[0].is(Value::Kind::Tuple);
    for (; repeats > 0; --repeats) {
        frame.spend(100);
        for (const Value& factor : is_shape ? call.args[0].parts : call.args) {
            if (call.name == "product") {
                product.parts.push_back(factor);
            } else {
                product.parts.push_back(compound(
                    Value::Kind::Range,
                    {constant_extent(0), strong(as_int64(frame, factor, "an extent")), constant_extent(1)}));
            }
        }
    }
    return product;
}

Value copied(Frame& frame, Value value, bool is_deep) {
    if (value.is_array()) return converted_array(frame, value, value.type);
    if (!value.is(Value::Kind::Tuple) && !value.is(Value::Kind::Instance)) return value;
    for (Value& part : value.parts) part = is_deep ? copied(frame, std::move(part), true) : std::move(part);
    const bool can_change = value.is_list || (value.is(Value::Kind::Instance) &&
                                              value.of_class->kind == syntax::Class::Kind::Dataclass &&
                                              !value.of_class->is_frozen);
    value.identity = can_change ? new_identity("copy") : nullptr;
    value.read_only.clear();
    return value;
}

/// Python keeps the sharing within what it copies, and a copy of each part would not.
Value deep_copy(Frame& frame, const Call& call) {
    std::vector<Value> seen;
    any_part(call.args[0], [&](const Value& part) {
        if (!part.identity && !part.is(Value::Kind::Array)) return false;
        if (!call.args[0].is_array() &&
            std::ranges::any_of(seen, [&](const Value& other) { return same_value(part, other); }))
            frame.fail(problem::unsupported, "deepcopy() of a value that holds one thing twice",
                       "Copy its parts yourself.");
        seen.push_back(part);
        return false;
    });
    return copied(frame, call.args[0], true);
}

Value replace_fields(Frame& frame, const Call& call) {
    const Value& given = call.args[0];
    if (given.of_class == nullptr || given.is(Value::Kind::Class))
        frame.expected("a dataclass or a named tuple", given);
    Call remade{given.of_class->name, {}, call.keywords, call.node};
    for (const std::string& name : given.of_class->parameters) {
        const auto position =
            std::ranges::find(given.of_class->fields, name) - given.of_class->fields.begin();
        if (std::ranges::count(call.keywords, name, &Keywords::value_type::first) == 0)
            remade.keywords.emplace_back(name, given.parts.at(position));
    }
    return frame.context.callbacks.call(frame, {.kind = Value::Kind::Class, .of_class = given.of_class},
                                        std::move(remade));
}

Value make_partial(Frame& frame, const Call& call) {
    Value partial = compound(Value::Kind::Partial, call.args);
    for (const auto& [name, value] : call.keywords) {
        partial.names.push_back(name);
        partial.parts.push_back(value);
    }
    return held(frame, std::move(partial), "bound");
}

constexpr Intrinsic object_rows[] = {
    {"b:list", 0, 1, make_list},
    {"b:slice", 1, 3, make_slice},
    {"b:sorted", 1, 3, sorted_list, "iterable key reverse"},
    {".:index .:count", 2, 2, find_item},
    {"b:map", 2, any_number, map_items},
    {"b:isinstance", 2, 2,
     [](Frame& frame, const Call& call) {
         return strong(ir::truth(is_of_type(frame, call.args[0], call.args[1])));
     }},
    {"itertools.product n:ndindex", 0, any_number, make_product, own_keywords},
    {"copy.copy .:copy", 1, 1,
     [](Frame& frame, const Call& call) { return copied(frame, call.args[0], false); }},
    {"copy.deepcopy", 1, 1, deep_copy},
    {"n:copy", 1, 1,
     [](Frame& frame, const Call& call) { return copied(frame, as_array(frame, call.args[0]), false); }},
    {"dataclasses.replace .:_replace", 1, 1, replace_fields, own_keywords},
    {"dataclasses.astuple", 1, 1,
     [](Frame& frame, const Call& call) {
         if (!call.args[0].is(Value::Kind::Instance)) frame.expected("a dataclass", call.args[0]);
         return copied(frame, compound(Value::Kind::Tuple, call.args[0].parts), true);
     }},
    {"functools.partial", 1, any_number, make_partial, own_keywords},
};

}  // namespace

std::span<const Intrinsic> object_intrinsics() {
    return object_rows;
}

}  // namespace clary::sema
