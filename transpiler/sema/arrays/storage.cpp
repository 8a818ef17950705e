#include "transpiler/sema/arrays/storage.hpp"

#include <algorithm>
#include <map>

#include "transpiler/ir/walk.hpp"
#include "transpiler/sema/arrays/elements.hpp"
#include "transpiler/sema/values/launch_facts.hpp"
#include "transpiler/sema/values/memory.hpp"
#include "transpiler/sema/values/promotion.hpp"

namespace clary::sema {
namespace {

Shape constant_shape(Frame& frame, const Value& given) {
    Shape shape;
    for (const Value& part : given.is(Value::Kind::Tuple) ? given.parts : std::vector{given}) {
        const std::int64_t extent =
            as_constant_index(frame, fetch(frame, part), "the shape of a local array");
        if (extent < 1) frame.expected("a positive extent", part, "Give each axis at least one element.");
        shape.push_back(constant_extent(extent));
    }
    return shape;
}

void zero_all(Frame& frame, const Handle& storage, const ExprPtr& length) {
    const Type element = storage->type.pointee();
    const Type stored = element.scalar == Scalar::Float16 ? ir::float32
                        : element.is_complex()            ? part_type(element).with_lanes(2)
                                                          : element;
    const ir::VariablePtr counter = ir::variable("k", ir::int64);
    frame.emit(ir::count(counter, ir::index_constant(0), length, ir::index_constant(1),
                         {ir::store(ir::read(storage), ir::read(counter), ir::constant(stored, 0))}));
}

std::size_t elastic_bytes_in(const ir::Function& function,
                             std::map<const ir::Function*, std::size_t>& known) {
    if (const auto found = known.find(&function); found != known.end()) return found->second;
    std::size_t bytes = 0;
    ir::VariableSet seen;
    ir::for_each_expr(function.body, [&](const ExprPtr& expr) {
        if (expr->function) bytes += elastic_bytes_in(*expr->function, known);
        if (expr->variable && expr->variable->is_elastic && seen.insert(expr->variable.get()).second)
            bytes += ir::size_of(expr->type.pointee());
    });
    ir::for_each_statement(function.body, [&](const ir::Statement& statement) {
        if (statement.function) bytes += elastic_bytes_in(*statement.function, known);
    });
    return known[&function] = bytes;
}

}  // namespace

Handle reserve_like(Frame& frame, const ir::Variable& storage) {
    Handle made = std::make_shared<ir::Variable>(storage);
    frame.loops_around_array[made] = frame.loops.size();
    return made;
}

Handle reserve(Frame& frame, const std::string& name, const Type& element,
               std::optional<std::int64_t> capacity) {
    // Larger ones go to the elastic budget, which is larger on a CPU.
    constexpr std::size_t largest_fixed = base::limits::private_bytes / 4;
    const bool is_fixed =
        capacity && static_cast<std::size_t>(*capacity) * ir::size_of(element) <= largest_fixed;
    return reserve_like(
        frame, {.name = name,
                .type = element.pointer(ir::Space::Private),
                .fixed = true,
                .length = is_fixed ? std::max<std::size_t>(*capacity, 1) : frame.context.elastic_length,
                .is_elastic = !is_fixed});
}

Value array_in(Frame& frame, const Handle& storage, Shape shape) {
    for (Value& extent : shape) extent = frame.freeze(extent, "length");
    const auto capacity = static_cast<std::int64_t>(storage->length);
    if (largest_size(shape).value_or(capacity + 1) > capacity) {
        // Each factor is tested too, since the product could wrap around.
        const ExprPtr room = ir::index_constant(capacity);
        ExprPtr fits = ir::truth(true), size = ir::index_constant(1);
        for (const Value& extent : shape) {
            if (size->op != Op::Constant || size->integer != 1)
                fits = ir::both(fits, ir::binary(Op::LessEqual, extent.expr, room));
            size = frame.share(ir::multiply(size, extent.expr), "size");
            fits = ir::both(fits, ir::binary(Op::LessEqual, size, room));
        }
        fits = frame.share(fits, "fits");
        frame.always_check(fits,
                           {manifest::FaultKind::Value,
                            {"this array needs memory for ", " elements, and a work-item has room for ",
                             ". Pass an array to work in as an argument."},
                            "the size of the array"},
                           {size, room});
        // Until the elastic arrays have been counted, their length means nothing.
        if (frame.tuned() && (!storage->is_elastic || capacity > 1)) {
            const auto open = std::ranges::max_element(shape, {}, [](const Value& extent) {
                return static_cast<std::uint64_t>(longest_of(extent));
            });
            open->expr = frame.share(ir::select(fits, open->expr, ir::index_constant(0)), "length");
        }
    }
    ArrayParts parts{.base = ir::read(storage), .shape = std::move(shape)};
    if (frame.tuned()) parts.strides = strides_of(parts);
    for (ExprPtr& stride : parts.strides) stride = frame.share(stride, "stride");
    return make_array(parts);
}

Value allocate(Frame& frame, ir::Space space, const Value& given, const Type& element) {
    const bool is_local = space == ir::Space::Local;
    if (element.is_pointer()) frame.fail(problem::bad_type, "an array cannot hold pointers");
    const ir::Exprs leaves = leaves_of(given);
    const bool is_written_out = std::ranges::all_of(leaves, ir::is_constant);
    const bool may_come_from_launch = !frame.context.compiled_in.empty();
    const Shape shape = is_local || (is_written_out && !may_come_from_launch) ? constant_shape(frame, given)
                                                                              : as_shape(frame, given);
    if (shape.empty() || shape.size() > base::limits::array_axes)
        frame.expected("one to eight extents", given, "Change the shape.");

    const std::string name = frame.assigned_name("array");
    const std::optional<std::int64_t> length = largest_size(shape);
    if (!is_constant(shape)) {
        const Handle storage = reserve(frame, name, element, length);
        Value array = array_in(frame, storage, shape);
        zero_all(frame, storage, frame.share(size_of(shape_of(array)), "size"));
        return array;
    }
    const std::size_t limit = is_local ? base::limits::local_bytes : base::limits::private_bytes;
    if (const ir::Integer bytes = ir::Integer{*length} * ir::size_of(element);
        bytes > static_cast<ir::Integer>(limit))
        frame.fail(problem::too_much_memory, fmt::format("at least {}", bytes),
                   is_local ? "local" : "private", limit);
    const Handle storage = reserve_like(frame, {.name = name,
                                                .type = element.pointer(space),
                                                .fixed = true,
                                                .length = std::max<std::size_t>(*length, 1)});
    if (!is_local) zero_all(frame, storage, ir::index_constant(*length));
    return array_in(frame, storage, shape);
}

void initialise(Frame& frame, const Value& target, const Value& source) {
    const Shape shape = shape_of(target);
    const auto copy = [&](const Index& index) {
        store_unseen(frame, place_at(frame, target, index), element_at(frame, source, index));
    };
    if (!is_listed(source) || is_small(shape) || !is_constant(shape))
        return for_each_index(frame, shape, copy);
    for (std::int64_t position = 0; position < largest_size(shape); ++position)
        copy(index_at(frame, shape, ir::index_constant(position)));
}

Value stored_copy(Frame& frame, const Value& array, const std::string& name) {
    const Shape shape = shape_of(array);
    specialise_on(frame, shape, Need::Storage);
    Value copy = array_in(frame, reserve(frame, name, array.type, largest_size(shape)), shape);
    initialise(frame, copy, array);
    copy.read_only = array.is(Value::Kind::Computed) ? array.read_only : "";
    return copy;
}

Value indexable(Frame& frame, const Value& array) {
    if (!is_listed(array)) return array;
    const std::span<const Value> elements = operands_of(array);
    const auto is_entry = [&](const Value& element) {
        return element.is_constant() && element.is_scalar() && element.expr->type == array.type;
    };
    if (elements.empty() || !std::ranges::all_of(elements, is_entry)) return stored_copy(frame, array);
    std::string bytes;
    for (const Value& element : elements) bytes += ir::bytes_of(*element.expr);
    std::vector<std::int64_t> shape;
    for (const Value& extent : shape_of(array)) shape.push_back(longest_of(extent));
    return make_table(frame, "table", array.type, shape, bytes);
}

Value in_memory(Frame& frame, const Value& array) {
    if (!array.is(Value::Kind::Computed) || array.is_either) return array;
    if (array.tree != nullptr) frame.learn({.stored = {array.tree}});
    return stored_copy(frame, array);
}

Value held(Frame& frame, Value value, const std::string& name) {
    if (!value.is(Value::Kind::Computed)) {
        const bool may_hold_arrays = !value.is(Value::Kind::Array) && !value.is(Value::Kind::Complex);
        for (std::size_t index = 0; may_hold_arrays && index < value.parts.size(); ++index) {
            if (!value.parts[index].is(Value::Kind::Number))
                value.parts[index] =
                    held(frame, std::move(value.parts[index]), name + part_suffix(value, index));
        }
        return value;
    }
    if (value.is_either) return value;
    const bool is_short = largest_size(shape_of(value)).value_or(INT64_MAX) <= base::limits::small_array;
    // Each use of a name repeats its rules, so a chain of names would grow exponentially.
    constexpr std::size_t most_rules = 12;
    std::size_t rules = 0;
    const bool is_large =
        any_part(value, [&](const Value& part) { return part.rule && ++rules > most_rules; });
    if (value.rule && !value.rule->is_costly && !is_short && !is_large) {
        value.is_held = true;
        return with_rules_settled(frame, std::move(value));
    }
    // A view of another array must lead to that one's memory.
    if (value.is_sliced && value.tree != nullptr) frame.learn({.stored = {value.tree}});
    return stored_copy(frame, value, name);
}

Value with_rules_settled(Frame& frame, Value value) {
    if (!frame.context.has_rules) return value;
    if (!value.rule) {
        for (Value& part : value.parts) {
            if (!part.is(Value::Kind::Number)) part = with_rules_settled(frame, std::move(part));
        }
        return value;
    }
    if (value.tree != nullptr || value.is_either) return value;
    if (frame.context.lessons.stored.contains(frame.node))
        return stored_copy(frame, value, frame.assigned_name("array"));
    value.tree = frame.node;
    return value;
}

std::size_t elastic_element_bytes(const ir::Function& function) {
    std::map<const ir::Function*, std::size_t> known;
    return elastic_bytes_in(function, known);
}

}  // namespace clary::sema
