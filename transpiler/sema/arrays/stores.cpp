#include "transpiler/sema/arrays/stores.hpp"

#include <algorithm>
#include <utility>

#include "transpiler/ir/walk.hpp"
#include "transpiler/sema/arrays/either.hpp"
#include "transpiler/sema/arrays/elementwise.hpp"
#include "transpiler/sema/arrays/storage.hpp"
#include "transpiler/sema/arrays/views.hpp"
#include "transpiler/sema/values/aliasing.hpp"
#include "transpiler/sema/values/launch_facts.hpp"
#include "transpiler/sema/values/memory.hpp"
#include "transpiler/sema/values/operators.hpp"
#include "transpiler/sema/values/promotion.hpp"
#include "transpiler/sema/values/updates.hpp"

namespace clary::sema {
namespace {

/// An array in memory that a computed one reads.
struct Read {
    Value array;
    bool is_in_step;  ///< Whether each element of the result reads it only at its own index.
};

void add_reads(const Value& value, bool is_in_step, std::vector<Read>& reads) {
    if (value.is(Value::Kind::Array)) return reads.push_back({value, is_in_step && value.rank > 0});
    for (const Value& part : value.parts)
        add_reads(part, is_in_step && value.rule && value.rule->is_elementwise, reads);
}

/// Two rows of one array, for example, are the same elements or have none in common.
bool are_same_or_apart(const Frame& frame, const Value& a, const Value& b) {
    const ArrayParts first = array_parts(a), second = array_parts(b);
    const std::set<Handle> roots = roots_of(frame, first.base);
    if (roots.size() != 1 || roots.contains(any_memory(first.base->type.space)) ||
        roots != roots_of(frame, second.base))
        return false;
    if (!std::ranges::equal(strides_of(first), strides_of(second), ir::same)) return false;
    return (!a.is_sliced && !b.is_sliced) ||
           (ir::same(first.base, second.base) && ir::same(first.offset, second.offset));
}

/// In elements, from the first of one array to the first of another.
ExprPtr distance_between(const ArrayParts& from, const ArrayParts& to) {
    if (ir::same(from.base, to.base)) return ir::subtract(to.offset, from.offset);
    return ir::make({.op = Op::Distance,
                     .type = ir::int64,
                     .args = {ir::add(to.base, to.offset), ir::add(from.base, from.offset)}});
}

/// The lowest and the highest element that an array reaches, counted from its first.
std::pair<ExprPtr, ExprPtr> reach_of(Frame& frame, const ArrayParts& parts) {
    const ExprPtr zero = ir::index_constant(0);
    ExprPtr low = zero, high = zero;
    const ir::Exprs strides = strides_of(parts);
    for (std::size_t axis = 0; axis < strides.size(); ++axis) {
        const ExprPtr last = frame.share(
            ir::multiply(ir::subtract(parts.shape[axis].expr, ir::index_constant(1)), strides[axis]), "last");
        low = ir::add(low, ir::binary(Op::Minimum, last, zero));
        high = ir::add(high, ir::binary(Op::Maximum, last, zero));
    }
    return {low, high};
}

/// Whether `target` can be written in one pass while `read` is read.
ExprPtr can_stream(Frame& frame, const Value& target, const Read& read) {
    const ArrayParts to = array_parts(target), from = array_parts(read.array);
    if (!may_alias(frame, to.base, from.base, Arguments::AskTheLaunch)) return ir::truth(true);
    if (to.base->type != from.base->type) return ir::truth(false);
    if (read.is_in_step && are_same_or_apart(frame, target, read.array)) return ir::truth(true);

    const ExprPtr gap = frame.share(distance_between(to, from), "gap");
    const auto [to_low, to_high] = reach_of(frame, to);
    const auto [from_low, from_high] = reach_of(frame, from);
    ExprPtr is_apart = ir::either(ir::binary(Op::Less, ir::add(gap, from_high), to_low),
                                  ir::binary(Op::Greater, ir::add(gap, from_low), to_high));
    if (!read.is_in_step) return is_apart;

    const ir::Exprs to_strides = strides_of(to), from_strides = strides_of(from);
    ExprPtr is_safe = ir::binary(Op::Equal, gap, ir::index_constant(0));
    if (target.rank == 1) {
        // Reading ahead of the writes is safe too, and so is reading between them.
        const ExprPtr is_ahead = ir::binary(Op::GreaterEqual, ir::binary(Op::FloorDivide, gap, to_strides[0]),
                                            ir::index_constant(0));
        const ExprPtr is_between =
            ir::binary(Op::NotEqual, ir::binary(Op::Modulo, gap, to_strides[0]), ir::index_constant(0));
        is_safe = ir::either(is_ahead, is_between);
    }
    for (int axis = 0; axis < target.rank; ++axis) {
        if (!ir::same(to_strides[axis], from_strides[axis]))
            is_safe = ir::both(ir::binary(Op::Equal, to_strides[axis], from_strides[axis]), is_safe);
    }
    return ir::either(is_safe, is_apart);
}

bool may_read(Frame& frame, const Value& value, const ExprPtr& base) {
    return std::ranges::any_of(leaves_of(value), [&](const ExprPtr& leaf) {
        return ir::any_expr(leaf, [&](const ir::Expr& expr) {
            return expr.op == Op::Invoke ||
                   (expr.op == Op::Load && may_alias(frame, expr.pointer(), base, Arguments::MayOverlap));
        });
    });
}

/// One assignment, whose value has the shape of its target or is a number.
struct ArrayStore {
    Frame& frame;
    Selection target;
    std::string_view op;
    const std::string& name;
    std::optional<Value> mask;  ///< Which of the target's elements take part.

    Value place(const Index& index) const {
        const Value reference = target.place(frame, index);
        return mask ? guarded(frame, reference, frame.share(element_at(frame, *mask, index).expr, "chosen"))
                    : reference;
    }

    void write(const Value& reference, const Value& element) const {
        op.empty() ? store(frame, reference, element, name)
                   : update_element(frame, reference, op, element, name);
    }

    /// NumPy updates an element once, however often an index array names it: the last mention wins.
    bool may_repeat() const { return target.gather && !op.empty(); }

    static ExprPtr differ(const Value& a, const Value& b) {
        const ArrayParts first = array_parts(a), second = array_parts(b);
        if (ir::same(first.base, second.base)) return ir::binary(Op::NotEqual, first.offset, second.offset);
        return ir::binary(Op::NotEqual, distance_between(first, second), ir::index_constant(0));
    }

    void write_out(const Value& value) const {
        const ExprPtr base = array_parts(target.view).base;
        std::vector<std::pair<Value, Value>> moves;
        for_each_index(frame, target.shape, [&](const Index& index) {
            Value reference = place(index), element = element_at(frame, value, index);
            if (may_repeat() || may_read(frame, reference, base)) reference = frame.freeze(reference, "at");
            if (may_read(frame, element, base)) element = frame.freeze(element, "value");
            moves.emplace_back(std::move(reference), std::move(element));
        });
        for (auto move = moves.begin(); move != moves.end(); ++move) {
            ExprPtr is_last = ir::truth(true);
            for (auto later = move + 1; may_repeat() && later != moves.end(); ++later)
                is_last = ir::both(is_last, differ(move->first, later->first));
            write(guarded(frame, move->first, frame.share(is_last, "is_last")), move->second);
        }
    }

    Value last_mention(const Index& index) const {
        const Value reference = frame.freeze(place(index), "at");
        const ir::VariablePtr is_last = ir::variable("is_last", ir::boolean);
        frame.emit(ir::assign(is_last, ir::truth(true)));
        for_each_index(frame, target.shape, [&](const Index& other) {
            const ExprPtr is_earlier = ir::binary(Op::LessEqual, flat_position(target.shape, other),
                                                  flat_position(target.shape, index));
            const ExprPtr is_apart = differ(reference, place(other));
            frame.emit(ir::assign(is_last, ir::both(ir::read(is_last), ir::either(is_earlier, is_apart))));
        });
        return guarded(frame, reference, ir::read(is_last));
    }

    void stream(const Value& value) const {
        for_each_index(frame, target.shape, [&](const Index& index) {
            const Value element = element_at(frame, value, index);
            write(may_repeat() ? last_mention(index) : place(index), element);
        });
    }

    ExprPtr can_stream_from(const Value& value, bool is_in_step) const {
        std::vector<Read> reads;
        add_reads(value, is_in_step, reads);
        ExprPtr safe = ir::truth(true);
        for (const Read& read : reads)
            safe = frame.share(ir::both(safe, can_stream(frame, target.view, read)), "in_one_pass");
        return safe;
    }

    void run(const Value& value) {
        if (is_small(target.shape) && !target.view.type.record) return write_out(value);
        for (Value& positions : target.index_arrays) {
            const bool is_safe = !is_listed(positions) && ir::is_value(can_stream_from(positions, false), 1);
            if (!is_safe) positions = stored_copy(frame, positions, "positions");
        }
        if (mask && (is_listed(*mask) || !ir::is_value(can_stream_from(*mask, true), 1)))
            mask = stored_copy(frame, *mask, "mask");
        if (!value.is_array()) return stream(frame.freeze(value, "value"));

        const Value source = indexable(frame, value);
        const ExprPtr safe = can_stream_from(source, !target.gather);
        if (ir::is_value(safe, 1)) return stream(source);
        std::array<ir::Block, 2> blocks;
        if (!ir::is_constant(safe)) {
            const BlockScope scope(frame, blocks[0]);
            stream(source);
        }
        {
            const BlockScope scope(frame, blocks[1]);
            const Value copy = stored_copy(frame, source, "saved");
            // A copy that did not fit is empty.
            const ExprPtr is_whole = ir::binary(Op::Equal, size_of(shape_of(copy)), size_of(target.shape));
            stream(ir::same(size_of(shape_of(copy)), size_of(target.shape))
                       ? copy
                       : guarded(frame, copy, frame.share(is_whole, "fits")));
        }
        frame.emit(ir::branch(safe, std::move(blocks[0]), std::move(blocks[1])));
    }
};

void refuse_lossy_update(Frame& frame, const Value& array, std::string_view op, const Value& value,
                         const std::string& name) {
    const Type type = value.is_array() ? value.type : element_type(frame, {&value, 1});
    const bool is_whole = array.type.is_integer() || array.type.is_bool();
    if ((is_whole && (type.is_float() || op == "/")) || (type.is_complex() && !array.type.is_complex())) {
        frame.fail(
            problem::wrong_type, fmt::format("a result that fits '{}', which is {}", name, describe(array)),
            op == "/" ? "a quotient" : describe(value),
            "NumPy does not convert in place either. Write a = a + b, or give the array a wider dtype.");
    }
}

/// A stand-in that is written back to the very row that it may be has the same elements afterwards.
Handle spared_by(const Frame& frame, const Value& target, const Value& value) {
    if (!value.is(Value::Kind::Array) || value.is_sliced || value.has_gaps) return nullptr;
    Handle root = array_parts(value).base->variable;
    for (const Handle& origin : origins_of(frame, root)) {
        const auto found = frame.stand_ins.find(origin);
        if (found == frame.stand_ins.end()) continue;
        for (const Value& view : found->second.views) {
            if (!are_same_or_apart(frame, target, view)) return nullptr;
        }
    }
    return root;
}

}  // namespace

void store_array(Frame& frame, const Value& array, const std::optional<Value>& index, std::string_view op,
                 const Value& given, const std::string& name) {
    if (array.is_either) {
        const Either sides = sides_of(frame, array);
        std::array<ir::Block, 2> blocks;
        for (const int side : {0, 1}) {
            const BlockScope scope(frame, blocks[side]);
            store_array(frame, side == 0 ? sides.view : sides.own, index, op, given, name);
        }
        return frame.emit(ir::branch(sides.is_view, std::move(blocks[0]), std::move(blocks[1])));
    }
    const Value whole = in_memory(frame, array);
    const bool fills_an_element =
        given.is(Value::Kind::Tuple) && !given.is_list && (whole.type.record || whole.type.is_vector());
    const bool is_spread =
        (is_array_like(given) && !fills_an_element) || (given.is_vector() && !whole.type.is_vector());
    const Value value = is_spread ? as_array(frame, given) : fetch(frame, given);
    if (!op.empty() && !fills_an_element) refuse_lossy_update(frame, whole, op, value, name);

    ArrayStore store{frame, {whole, shape_of(whole)}, op, name};
    if (index && index->is_array() && index->type.is_bool() && index->rank == whole.rank &&
        !value.is_array()) {
        check_mask(frame, *index, whole, 0, name);
        store.mask = *index;
        for (int axis = 0; axis < whole.rank; ++axis)
            store.mask = with_extent(frame, *store.mask, axis, extent_of(whole, axis),
                                     "the mask does not fit the array");
    } else if (index) {
        store.target = select(frame, whole, *index, name);
    }
    specialise_on(frame, store.target.shape, Need::Speed);
    if (value.is_array()) specialise_on(frame, shape_of(value), Need::Speed);

    // Where only the value's extents are known, they decide the shape, so that its elements stay in
    // registers.
    Selection& target = store.target;
    for (int axis = 0;
         !target.gather && value.is_array() && value.rank == target.view.rank && axis < value.rank; ++axis) {
        const Value& extent = extent_of(value, axis);
        if (!extent.is_constant() || longest_of(extent) == 1 || target.shape[axis].is_constant()) continue;
        target.view = with_extent(frame, target.view, axis, extent, "the target does not fit the value");
        target.shape = shape_of(target.view);
    }
    const Handle spared = op.empty() && !target.gather ? spared_by(frame, target.view, value) : nullptr;
    const Value source = stretched(frame, value, target.shape, "the value does not fit the target");
    frame.spared = spared;
    store.run(source);
    frame.spared = nullptr;
}

}  // namespace clary::sema
