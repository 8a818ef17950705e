#include "transpiler/sema/arrays/subscripts.hpp"

#include <algorithm>

#include "transpiler/sema/arrays/elementwise.hpp"
#include "transpiler/sema/arrays/storage.hpp"
#include "transpiler/sema/arrays/views.hpp"
#include "transpiler/sema/values/launch_facts.hpp"
#include "transpiler/sema/values/memory.hpp"
#include "transpiler/sema/values/promotion.hpp"
#include "transpiler/sema/values/vectors.hpp"

namespace clary::sema {
namespace {

bool is_ellipsis(const Value& item) {
    return item.is(Value::Kind::Builtin) && item.text == "builtins.Ellipsis";
}

/// One item for each integer, slice, array, None or `...` of the index.
std::vector<Value> items_of_index(Frame& frame, const Value& index) {
    std::vector<Value> items;
    for (const Value& given :
         index.is(Value::Kind::Tuple) && !index.is_list ? index.parts : std::vector{index}) {
        const Value item = fetch(frame, given);
        const std::vector<Value> parts =
            item.is_vector() ? lanes_as_tuple(frame, item).parts : std::vector{item};
        items.insert(items.end(), parts.begin(), parts.end());
    }
    return items;
}

int axes_taken(const Value& item) {
    if (item.is(Value::Kind::None) || is_ellipsis(item)) return 0;
    return item.is_array() && item.type.is_bool() ? item.rank : 1;
}

/// Builds a Selection, one item of the index at a time.
class Selector {
public:
    Selector(Frame& frame, const Value& array, const std::string& name)
        : frame_(frame), array_(array), name_(name) {}

    Selection run(std::vector<Value> items) {
        int taken = 0;
        for (Value& item : items) {
            if (is_array_like(item))
                item = item.parts.empty() ? list_elements(frame_, {constant_extent(0)}, {}, ir::int64)
                                          : as_array(frame_, item);
            taken += axes_taken(item);
        }
        if (taken > array_.rank) {
            frame_.fail(problem::bad_index,
                        fmt::format("'{}' has {} {}, and {} indices were given", name_, array_.rank,
                                    array_.rank == 1 ? "axis" : "axes", taken));
        }
        if (std::ranges::count_if(items, is_ellipsis) > 1)
            frame_.fail(problem::bad_index, "an index can have only one '...'");
        for (const Value& item : items) add(item, array_.rank - taken);
        while (next_axis() < array_.rank) keep_whole();
        if (shape_.size() > base::limits::array_axes)
            frame_.fail(problem::bad_shape,
                        fmt::format("an array has at most {} axes", base::limits::array_axes));

        Value view = remapped(frame_, guarded(frame_, array_, valid_), shape_, maps_);
        if (view.is(Value::Kind::Array)) {
            view.is_sliced = view.rank > 0 && (view.is_sliced || is_sliced_);
            view.has_gaps = view.rank > 0 && (view.has_gaps || has_gaps_);
            view.is_zero_d = view.rank == 0 && std::ranges::any_of(items, is_ellipsis);
        }
        return index_arrays_.empty() ? Selection{view, shape_} : gathering(view);
    }

private:
    int next_axis() const { return static_cast<int>(maps_.size()); }

    void keep(AxisMap map, const Value& extent) {
        map.axis = static_cast<int>(shape_.size());
        maps_.push_back(map);
        shape_.push_back(extent);
        keeps_an_axis_ = true;
    }

    void keep_whole() { keep({}, extent_of(array_, next_axis())); }

    void add(const Value& item, int spare_axes) {
        const bool picks = !item.is(Value::Kind::None) && !item.is(Value::Kind::Slice) && !is_ellipsis(item);
        if (picks && !last_picked_ && picking_runs_++ == 0) first_pick_ = shape_.size();
        last_picked_ = picks;

        if (item.is(Value::Kind::None)) return shape_.push_back(constant_extent(1));
        if (item.is(Value::Kind::Slice)) return add_slice(item);
        if (item.is_array()) return item.type.is_bool() ? add_mask(item) : add_array(item);
        if (picks) {
            const auto [position, inside] = checked_axis(frame_, array_, next_axis(), item, name_);
            maps_.push_back({.start = position});
            valid_ = ir::both(valid_, inside);
            has_gaps_ = has_gaps_ || keeps_an_axis_;
            return;
        }
        for (int count = 0; count < spare_axes; ++count) keep_whole();
    }

    void add_slice(const Value& slice) {
        const Value& extent = extent_of(array_, next_axis());
        const auto [map, count] = slice_axis(frame_, slice, extent);
        const bool is_whole = ir::same(count.expr, extent.expr) && ir::is_value(map.step, 1);
        is_sliced_ = is_sliced_ || !is_whole;
        has_gaps_ = has_gaps_ || !ir::is_value(map.step, 1) || (!is_whole && keeps_an_axis_);
        keep(map, count);
    }

    void add_array(const Value& positions) {
        if (!positions.type.is_integer() || !positions.type.is_scalar())
            frame_.expected("an array of integers or bools for an index", positions, "Use astype(int).");
        gathered_axes_.push_back(static_cast<int>(shape_.size()));
        index_arrays_.push_back(positions);
        keep_whole();
    }

    void add_mask(const Value& mask) {
        check_mask(frame_, mask, array_, next_axis(), name_);
        for (const Value& positions : nonzero(frame_, mask)) add_array(positions);
    }

    /// As in NumPy, the index arrays' axes go where they stand if they stand together, and else first.
    Selection gathering(const Value& view) {
        Shape picked;
        for (const Value& positions : index_arrays_) {
            specialise_on(frame_, shape_of(positions), Need::Speed);
            picked = broadcast_shape(frame_, picked, shape_of(positions));
        }
        Selection selection{indexable(frame_, view)};
        for (const Value& positions : index_arrays_)
            selection.index_arrays.push_back(
                stretched(frame_, positions, picked, "index arrays could not be broadcast together"));
        for (int axis = 0; axis < view.rank; ++axis) {
            if (std::ranges::count(gathered_axes_, axis) == 0) selection.shape.push_back(shape_[axis]);
        }
        specialise_on(frame_, selection.shape, Need::Speed);
        const auto first = static_cast<std::ptrdiff_t>(picking_runs_ == 1 ? first_pick_ : 0),
                   last = first + std::ssize(picked);
        selection.shape.insert(selection.shape.begin() + first, picked.begin(), picked.end());
        selection.gather = [first, last, axes = gathered_axes_, name = name_](
                               Frame& frame, std::span<const Value> operands, const Index& index) {
            const Index within(index.begin() + first, index.begin() + last);
            Index source = index;
            source.erase(source.begin() + first, source.begin() + last);
            ExprPtr valid = ir::truth(true);
            for (std::size_t item = 0; item < axes.size(); ++item) {
                const auto [position, inside] = checked_axis(
                    frame, operands[0], axes[item], element_at(frame, operands[item + 1], within), name);
                source.insert(source.begin() + axes[item], position);
                valid = ir::both(valid, inside);
            }
            return place_at(frame, guarded(frame, operands[0], valid), source);
        };
        return selection;
    }

    Frame& frame_;
    const Value& array_;
    const std::string& name_;
    Shape shape_;
    std::vector<AxisMap> maps_;
    ExprPtr valid_ = ir::truth(true);
    bool keeps_an_axis_ = false, is_sliced_ = false, has_gaps_ = false;
    std::vector<Value> index_arrays_;
    std::vector<int> gathered_axes_;  ///< Of the view.
    bool last_picked_ = false;        ///< Whether the last item was an integer or an array.
    int picking_runs_ = 0;
    std::size_t first_pick_ = 0;
};

std::vector<Value> gather_operands(const Selection& selection) {
    std::vector<Value> operands{selection.view};
    operands.insert(operands.end(), selection.index_arrays.begin(), selection.index_arrays.end());
    return operands;
}

}  // namespace

Value Selection::place(Frame& frame, const Index& index) const {
    return gather ? gather(frame, gather_operands(*this), index) : place_at(frame, view, index);
}

bool is_advanced(const Value& index) {
    return index.is(Value::Kind::Tuple) && !index.is_list ? std::ranges::any_of(index.parts, is_array_like)
                                                          : is_array_like(index);
}

Selection select(Frame& frame, const Value& array, const Value& index, const std::string& name) {
    return Selector(frame, array, name).run(items_of_index(frame, index));
}

Value subscript_array(Frame& frame, const Value& array, const Value& index, const std::string& name) {
    std::vector<Value> items = items_of_index(frame, index);
    if (array.is(Value::Kind::Array) && std::ranges::all_of(items, &Value::is_number))
        return index_array(frame, array, items, name);
    const Selection selection = Selector(frame, array, name).run(std::move(items));
    return selection.gather ? compute(frame, selection.shape, gather_operands(selection), {selection.gather})
                            : selection.view;
}

void check_mask(Frame& frame, const Value& mask, const Value& array, int first_axis,
                const std::string& name) {
    for (int axis = 0; axis < mask.rank; ++axis) {
        const ExprPtr &own = extent_of(mask, axis).expr, &wanted = extent_of(array, first_axis + axis).expr;
        if (ir::same(own, wanted)) continue;
        frame.check(ir::binary(Op::Equal, own, wanted),
                    {manifest::FaultKind::Index,
                     {"the mask has length ", fmt::format(" where '{}' has ", name), ""},
                     "the mask's shape"},
                    {own, wanted});
    }
}

std::vector<Value> nonzero(Frame& frame, const Value& mask) {
    const Shape shape = shape_of(mask);
    specialise_on(frame, shape, Need::Storage);
    Value room = strong(frame.share(size_of(shape), "size"));
    if (!room.is_constant()) room.longest = largest_size(shape).value_or(-1);
    std::vector<Value> positions(mask.rank);
    for (Value& array : positions)
        array = array_in(frame, reserve(frame, "positions", ir::int64, largest_size(shape)), {room});

    const ir::VariablePtr found = ir::variable("found", ir::int64);
    const ExprPtr count = ir::read(found), capacity = extent_of(positions[0], 0).expr;
    frame.emit(ir::assign(found, ir::index_constant(0)));
    const Value source = is_small(shape) ? mask : indexable(frame, mask);
    for_each_index(frame, shape, [&](const Index& index) {
        ExprPtr holds = truth_of(frame, element_at(frame, source, index));
        if (!ir::same(capacity, room.expr)) holds = ir::both(holds, ir::binary(Op::Less, count, capacity));
        ir::Block body;
        {
            const BlockScope scope(frame, body);
            for (int axis = 0; axis < mask.rank; ++axis)
                store_unseen(frame, place_at(frame, positions[axis], {count}), strong(index[axis]));
            frame.emit(ir::assign(found, ir::add(count, ir::index_constant(1))));
        }
        frame.emit(ir::branch(holds, std::move(body)));
    });
    frame.note_flow(found, ir::grid_id(0));  // It depends on data.
    Value length = strong(count);
    length.longest = longest_of(room);
    for (Value& array : positions) array = remapped(frame, array, {length}, {{0}});
    return positions;
}

}  // namespace clary::sema
