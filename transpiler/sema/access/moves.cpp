#include "transpiler/sema/access/moves.hpp"

#include <algorithm>

#include "transpiler/sema/arrays/either.hpp"
#include "transpiler/sema/arrays/elementwise.hpp"
#include "transpiler/sema/arrays/storage.hpp"
#include "transpiler/sema/values/aliasing.hpp"
#include "transpiler/sema/values/launch_facts.hpp"
#include "transpiler/sema/values/promotion.hpp"

namespace clary::sema {
namespace {

bool is_small_and_owned(const Frame& frame, const Value& array) {
    return std::ranges::any_of(roots_of(frame, array_parts(array).base), [](const Handle& root) {
        return is_owned(root) && root->type.space == ir::Space::Private && !root->is_elastic &&
               root->length <= base::limits::small_array;
    });
}

Value sample_element(const Value& value) {
    if (!value.is_array()) return value;
    if (!value.type.is_complex())
        return unknown({value.type.scalar == Scalar::Float16 ? ir::float32 : value.type});
    return compound(Value::Kind::Complex, std::vector(2, unknown({part_type(value.type)})));
}

/// That of the value, or for a number, one that broadcasts to the array's.
Shape shape_beside(const Value& value, const Value& array) {
    Shape shape = shape_of(value.is_array() ? value : array);
    for (Value& extent : shape)
        extent = value.is_array() || extent.is_constant() ? extent : constant_extent(1);
    return shape;
}

/// The memory for two arrays: that which one of them has here already, if it will do.
Handle storage_for(Frame& frame, std::span<const Value> sides, std::span<const Shape> shapes,
                   const Type& type, const Join& join, const std::string& suffix) {
    std::optional<std::int64_t> capacity = 0;
    bool has_grown = false;
    for (const Shape& shape : shapes)
        capacity = capacity && largest_size(shape) ? std::max(capacity, largest_size(shape)) : std::nullopt;
    for (const Value& side : sides) {
        if (!join.owns(frame, storage_of(side), suffix)) continue;
        Handle own = storage_of(side);
        const bool is_enough =
            own->is_elastic || capacity.value_or(INT64_MAX) <= static_cast<std::int64_t>(own->length);
        if (is_enough && own->type.pointee() == type) return own;
        has_grown = !is_enough;
    }
    // An array that grows in a loop might never stop.
    Handle storage =
        reserve(frame, join.name + suffix, type, has_grown && join.at_loop_head ? std::nullopt : capacity);
    if (join.at_loop_head) ++frame.loops_around_array[storage];
    return storage;
}

}  // namespace

Handle storage_of(const Value& array) {
    return array.is(Value::Kind::Array) ? array_parts(array).base->variable : nullptr;
}

bool is_made_at(const Frame& frame, const Handle& handle, JoinPoint point) {
    const auto found = frame.stand_ins.find(handle);
    return point >= 0 && found != frame.stand_ins.end() && found->second.point == point;
}

bool Join::owns(const Frame& frame, const Handle& handle, const std::string& suffix) const {
    return is_made_at(frame, handle, point) && frame.stand_ins.at(handle).owner == owner(suffix);
}

bool expires(const Frame& frame, const Value& value) {
    return !frame.loops_around_array.empty() &&
           std::ranges::any_of(handles_of(frame, value), [&](const Handle& root) {
               const auto found = frame.loops_around_array.find(root);
               return found != frame.loops_around_array.end() && found->second > frame.loops.size();
           });
}

bool can_choose_pointer(const Frame& frame, const Value& a, const Value& b, const JoinKey& key) {
    if (!a.is(Value::Kind::Array) || !b.is(Value::Kind::Array) || a.member != b.member) return false;
    const ExprPtr first = array_parts(a).base, second = array_parts(b).base;
    if (first->type != second->type) return false;
    if (roots_of(frame, first) == roots_of(frame, second) || frame.context.lessons.aliased.contains(key))
        return true;
    return !is_small_and_owned(frame, a) && !is_small_and_owned(frame, b);
}

bool is_others_memory(const Frame& frame, const Value& array) {
    return array.is(Value::Kind::Array) && (array_parts(array).base->type.space != ir::Space::Private ||
                                            std::ranges::none_of(handles_of(frame, array), is_owned));
}

Value as_either(const Frame& frame, const Value& array) {
    if (array.is_either) return array;
    const bool is_view = is_others_memory(frame, array);
    return make_either(shape_of(array),
                       {ir::truth(is_view), is_view ? array : Value{}, is_view ? Value{} : array});
}

Value with_strides_like(const Value& array, const Value& other) {
    if (!array.is(Value::Kind::Array) || array.parts.size() >= other.parts.size()) return array;
    ArrayParts parts = array_parts(array);
    parts.strides = strides_of(parts);
    return with_parts(array, parts);
}

std::optional<std::pair<Value, Value>> moved_together(Frame& frame, const Value& a, const Value& b,
                                                      const Join& join, const std::string& suffix) {
    if ((a.type.record || b.type.record) && a.type != b.type) return std::nullopt;
    const std::array sides{a, b};
    const std::array shapes{shape_beside(a, b), shape_beside(b, a)};
    for (const Value& side : sides) specialise_on(frame, shape_of(side), Need::Storage);
    const bool has_number = !a.is_array() || !b.is_array();
    const Type type = !has_number && a.type == b.type
                          ? a.type
                          : element_type(frame, std::array{sample_element(a), sample_element(b)});

    const Handle storage = storage_for(frame, sides, shapes, type, join, suffix);
    StandIn& stand_in = frame.stand_ins[storage];
    stand_in.point = join.point;
    stand_in.owner = join.owner(suffix);
    stand_in.key = join.key;
    for (const Value& side : sides) {
        // A name holds the same rule, and only memory has an identity.
        if (side.is_deferred() && side.is_held) frame.learn({.stored = {side.tree}});
        if (!side.is(Value::Kind::Array) && !side.is_either) continue;
        stand_in.origins.merge(handles_of(frame, side));
        if (side.is_either || is_others_memory(frame, side))
            stand_in.views.push_back(side.is_either ? operands_of(side)[1] : side);
    }
    stand_in.may_be_number = stand_in.may_be_number || has_number;
    ir::Block unused;
    const BlockScope scope(frame, unused, 0);
    return std::pair(array_in(frame, storage, shapes[0]), array_in(frame, storage, shapes[1]));
}

Value Moves::add(Frame& frame, const Value& source, const Value& joined) {
    const Handle storage = storage_of(joined);
    Value target = array_in(frame, storage, shape_beside(source, joined));
    moves_.emplace_back(target, source);
    return target;
}

void Moves::emit(Frame& frame) {
    for (auto& move : moves_) {
        Value& source = move.second;
        const std::set<Handle> read = handles_of(frame, source);
        const auto overwrites_it = [&](const auto& other) { return read.contains(storage_of(other.first)); };
        if (!source.is_array() || std::ranges::none_of(moves_, overwrites_it)) continue;
        const bool fits_registers = is_small(shape_of(source)) && !source.type.record;
        source = fits_registers ? frame.freeze(converted_array(frame, source, source.type), "next")
                                : stored_copy(frame, source, "next");
    }
    for (const auto& [target, source] : moves_) initialise(frame, target, source);
}

}  // namespace clary::sema
