// NumPy's functions and methods that reduce, rearrange or copy whole arrays.

#include <algorithm>
#include <numeric>

#include "transpiler/sema/access/attributes.hpp"
#include "transpiler/sema/access/operations.hpp"
#include "transpiler/sema/access/sequences.hpp"
#include "transpiler/sema/arrays/elementwise.hpp"
#include "transpiler/sema/arrays/reductions.hpp"
#include "transpiler/sema/arrays/storage.hpp"
#include "transpiler/sema/arrays/stores.hpp"
#include "transpiler/sema/arrays/subscripts.hpp"
#include "transpiler/sema/arrays/views.hpp"
#include "transpiler/sema/builtins/intrinsics.hpp"
#include "transpiler/sema/values/launch_facts.hpp"
#include "transpiler/sema/values/memory.hpp"
#include "transpiler/sema/values/notes.hpp"
#include "transpiler/sema/values/promotion.hpp"
#include "transpiler/sema/values/type_names.hpp"

namespace clary::sema {
namespace {

Value array_argument(Frame& frame, const Call& call) {
    Value array = as_array(frame, call.args[0]);
    if (!array.is_array())
        frame.expected(fmt::format("an array for {}()", call.name), array, "Make one with np.array.");
    return array;
}

std::vector<int> axes_of(Frame& frame, const Value& given, int rank) {
    std::vector<int> axes;
    for (const Value& axis : given.is(Value::Kind::Tuple) ? given.parts : std::vector{given})
        axes.push_back(as_axis(frame, axis, rank));
    return axes;
}

bool constant_flag(Frame& frame, const Value& value, std::string_view what) {
    const ExprPtr flag = truth_of(frame, value);
    return as_constant_index(frame, strong(flag), what) != 0;
}

/// Its arguments are the array, `axis`, `dtype` and `keepdims`.
template <Reduction reduction>
Value reduction_call(Frame& frame, const Call& call) {
    const Value& given = call.args[0];
    const bool is_python_too =
        call.name == "sum" || call.name == "prod" || call.name == "any" || call.name == "all";
    const bool holds_arrays =
        given.is_array() || (given.is(Value::Kind::Tuple) && std::ranges::any_of(given.parts, is_array_like));
    if (is_python_too && call.args.size() == 1 && !holds_arrays && !given.is_scalar()) {
        const Value python{.kind = Value::Kind::Builtin,
                           .text = (call.name == "prod" ? "math." : "builtins.") + call.name};
        return call_intrinsic(frame, python, call);
    }
    Value array = as_array(frame, given);
    if (!array.is_array()) array = list_elements(frame, {constant_extent(1)}, {array});
    if (call.has(2)) array = converted_array(frame, array, as_type(frame, call.args[2]));
    std::vector<int> axes(array.rank);
    std::iota(axes.begin(), axes.end(), 0);
    if (call.has(1)) axes = axes_of(frame, call.args[1], array.rank);
    return reduce_array(frame, reduction, array, axes,
                        call.has(3) && constant_flag(frame, call.args[3], "keepdims"));
}

Value dot_product(Frame& frame, const Call& call) {
    const Value a = as_array(frame, call.args[0]), b = as_array(frame, call.args[1]);
    if (call.name == "dot" && (!a.is_array() || !b.is_array())) return operate(frame, "*", a, b);
    if (call.name == "dot" && b.rank > 2)
        frame.fail(problem::unsupported, "dot() with a right side of three axes or more",
                   "Use @ for stacks of matrices.");
    return matrix_product(frame, a, b);
}

/// The arguments after the array, which may also come as one tuple.
std::vector<Value> spread_arguments(const Call& call) {
    return call.args.size() == 2 && call.args[1].is(Value::Kind::Tuple)
               ? call.args[1].parts
               : std::vector(call.args.begin() + 1, call.args.end());
}

Value transpose(Frame& frame, const Call& call) {
    const Value array = array_argument(frame, call);
    return call.has(1)
               ? transposed(frame, array,
                            axes_of(frame, compound(Value::Kind::Tuple, spread_arguments(call)), array.rank))
               : transposed(frame, array);
}

Value swap_axes(Frame& frame, const Call& call) {
    const Value array = array_argument(frame, call);
    std::vector<int> axes(array.rank);
    std::iota(axes.begin(), axes.end(), 0);
    std::swap(axes[as_axis(frame, call.args[1], array.rank)], axes[as_axis(frame, call.args[2], array.rank)]);
    return transposed(frame, array, axes);
}

Value ravel(Frame& frame, const Call& call) {
    const Value array = array_argument(frame, call);
    if (call.name == "flatten" || array.has_gaps) return flattened(frame, array);
    return array.rank == 1 ? array : reshaped(frame, array, {weak_integer(-1)});
}

Value squeeze(Frame& frame, const Call& call) {
    Value array = array_argument(frame, call);
    const std::vector<int> named =
        call.has(1) ? axes_of(frame, call.args[1], array.rank) : std::vector<int>{};
    Shape shape;
    std::vector<AxisMap> maps(array.rank);
    for (int axis = 0; axis < array.rank; ++axis) {
        const Value extent = extent_of(array, axis);
        if (call.has(1) ? std::ranges::count(named, axis) > 0
                        : as_constant_index(frame, extent, "the shape for squeeze()") == 1) {
            array = with_extent(frame, array, axis, constant_extent(1), "cannot squeeze");
        } else {
            maps[axis].axis = static_cast<int>(shape.size());
            shape.push_back(extent);
        }
    }
    return fetch(frame, remapped(frame, array, shape, maps));
}

Value diagonal(Frame& frame, const Call& call) {
    const Value array = array_argument(frame, call);
    if (array.rank != 2) frame.expected("a matrix", array, "Index it down to two axes first.");
    const std::int64_t offset =
        call.has(1) ? as_constant_index(frame, call.args[1], "the offset of a diagonal") : 0;
    const std::vector<AxisMap> maps{{0, ir::index_constant(std::max<ir::Integer>(-ir::Integer{offset}, 0))},
                                    {0, ir::index_constant(std::max<std::int64_t>(offset, 0))}};
    const auto left = [&](int axis) { return ir::subtract(extent_of(array, axis).expr, maps[axis].start); };
    const ExprPtr length =
        ir::binary(Op::Maximum, ir::binary(Op::Minimum, left(0), left(1)), ir::index_constant(0));
    Value view = remapped(frame, array, {strong(frame.share(length, "length"))}, maps);
    view.is_sliced = view.has_gaps = true;
    view.read_only = "a diagonal";
    return view;
}

Value as_list(Frame& frame, const Value& value) {
    if (!value.is_array()) return value;
    std::vector<Value> items = items_of(frame, value, "the array");
    for (Value& item : items) item = as_list(frame, item);
    return make_sequence(std::move(items), true);
}

Value only_item(Frame& frame, const Call& call) {
    Value array = call.args[0];
    for (int axis = 0; axis < array.rank; ++axis)
        array = with_extent(frame, array, axis, constant_extent(1), "item() takes an array of one element");
    return element_at(frame, array, Index(array.rank, ir::index_constant(0)));
}

Value change_type(Frame& frame, const Call& call) {
    const Type type = as_type(frame, call.args[1]);
    if (!call.args[0].is_array()) return convert_to_named(frame, call.args[0], type);
    const bool may_share = call.has(2) && !constant_flag(frame, call.args[2], "copy");
    return may_share && call.args[0].type == type ? call.args[0] : converted_array(frame, call.args[0], type);
}

Value broadcast_to(Frame& frame, const Call& call) {
    const Shape shape = as_shape(frame, call.args[1]);
    const Value given = as_array(frame, call.args[0]);
    Value view = given.is_array() ? stretched(frame, given, shape, "the array does not fit the shape")
                                  : filled(frame, shape, given, element_type(frame, {&given, 1}));
    view.read_only = "a broadcast view";
    view.has_gaps = view.is_array();
    return view;
}

/// For Clary's library: `each(function, *arrays)` applies a function of numbers to their elements.
Value apply_to_each(Frame& frame, const Call& call) {
    return elementwise(frame, call.args, [given = call.args](Frame& frame, std::vector<Value> items) {
        for (std::size_t index = 1; index < items.size(); ++index)
            items[index] = any_element(frame, given[index], items[index]);
        return frame.context.callbacks.call(frame, items[0], {.args = {items.begin() + 1, items.end()}});
    });
}

/// For Clary's library: whether the extent is short and compiled in, as it will be if the launch is known.
Value is_short(Frame& frame, const Call& call) {
    const ExprPtr extent = as_index(frame, call.args[0], "an extent");
    specialise_on(frame, extent, Need::Speed);
    return strong(ir::truth(ir::is_constant(extent) && extent->integer <= base::limits::short_extent));
}

constexpr std::string_view sum_parameters = "a axis dtype keepdims";

constexpr Intrinsic array_rows[] = {
    {"n:sum .:sum", 1, 4, reduction_call<Reduction::Sum>, sum_parameters},
    {"n:prod .:prod", 1, 4, reduction_call<Reduction::Product>, sum_parameters},
    {"n:mean .:mean", 1, 4, reduction_call<Reduction::Mean>, sum_parameters},
    {"n:min n:amin .:min", 1, 4, reduction_call<Reduction::Minimum>, sum_parameters},
    {"n:max n:amax .:max", 1, 4, reduction_call<Reduction::Maximum>, sum_parameters},
    {"n:argmin .:argmin", 1, 4, reduction_call<Reduction::ArgMinimum>, sum_parameters},
    {"n:argmax .:argmax", 1, 4, reduction_call<Reduction::ArgMaximum>, sum_parameters},
    {"n:any .:any", 1, 4, reduction_call<Reduction::Any>, sum_parameters},
    {"n:all .:all", 1, 4, reduction_call<Reduction::All>, sum_parameters},
    {"n:dot .:dot n:matmul", 2, 2, dot_product},
    {"n:transpose n:permute_dims .:transpose", 1, any_number, transpose, "a axes"},
    {"n:swapaxes .:swapaxes", 3, 3, swap_axes, "a axis1 axis2"},
    {"n:reshape .:reshape", 2, any_number,
     [](Frame& frame, const Call& call) {
         return fetch(frame, reshaped(frame, array_argument(frame, call), spread_arguments(call)));
     },
     "a shape"},
    {"n:ravel .:ravel .:flatten", 1, 1, ravel},
    {"n:squeeze .:squeeze", 1, 2, squeeze, "a axis"},
    {"n:expand_dims", 2, 2,
     [](Frame& frame, const Call& call) {
         const Value array = array_argument(frame, call);
         return with_new_axis(frame, array, as_axis(frame, call.args[1], array.rank + 1));
     },
     "a axis"},
    {"n:diagonal .:diagonal", 1, 2, diagonal, "a offset"},
    {"n:broadcast_to", 2, 2, broadcast_to, "array shape"},
    {"n:nonzero .:nonzero", 1, 1,
     [](Frame& frame, const Call& call) {
         return compound(Value::Kind::Tuple, nonzero(frame, array_argument(frame, call)));
     }},
    {"n:real n:imag", 1, 1,
     [](Frame& frame, const Call& call) { return attribute(frame, call.args[0], call.name); }},
    {"n:shape n:size n:ndim", 1, 1,
     [](Frame& frame, const Call& call) {
         const Value array = as_array(frame, call.args[0]);
         if (array.is_array()) return attribute(frame, array, call.name);
         return call.name == "shape" ? compound(Value::Kind::Tuple, {})
                                     : weak_integer(call.name == "size" ? 1 : 0);
     }},
    {"n:astype .:astype", 2, 3, change_type, "a dtype copy"},
    {".:tolist", 1, 1, [](Frame& frame, const Call& call) { return as_list(frame, call.args[0]); }},
    {".:item", 1, 1, only_item},
    {".:fill", 2, 2,
     [](Frame& frame, const Call& call) {
         store_array(frame, call.args[0], {}, {}, call.args[1], "the array");
         return Value{};
     }},
    {"library.each", 2, any_number, apply_to_each},
    {"library.is_short", 1, 1, is_short},
};

}  // namespace

std::span<const Intrinsic> array_intrinsics() {
    return array_rows;
}

}  // namespace clary::sema
