// The operators and subscripts of clary.Array. What they cannot record goes to its methods in Python.

#include <fmt/format.h>

#include "python/bindings/expressions/assign.hpp"
#include "python/bindings/expressions/record.hpp"
#include "python/bindings/expressions/steps.hpp"
#include "python/bindings/interpreter.hpp"

namespace clary::bindings {
namespace {

struct Operator {
    int slot;
    int in_place_slot;
    const char* ufunc;
    const char* method;  ///< Without its underscores.
};

constexpr Operator binary_operators[] = {
    {Py_nb_add, Py_nb_inplace_add, "add", "add"},
    {Py_nb_subtract, Py_nb_inplace_subtract, "subtract", "sub"},
    {Py_nb_multiply, Py_nb_inplace_multiply, "multiply", "mul"},
    {Py_nb_true_divide, Py_nb_inplace_true_divide, "true_divide", "truediv"},
    {Py_nb_floor_divide, Py_nb_inplace_floor_divide, "floor_divide", "floordiv"},
    {Py_nb_remainder, Py_nb_inplace_remainder, "remainder", "mod"},
    {Py_nb_lshift, Py_nb_inplace_lshift, "left_shift", "lshift"},
    {Py_nb_rshift, Py_nb_inplace_rshift, "right_shift", "rshift"},
    {Py_nb_and, Py_nb_inplace_and, "bitwise_and", "and"},
    {Py_nb_or, Py_nb_inplace_or, "bitwise_or", "or"},
    {Py_nb_xor, Py_nb_inplace_xor, "bitwise_xor", "xor"},
};
constexpr Operator unary_operators[] = {
    {Py_nb_negative, 0, "negative", "neg"},
    {Py_nb_positive, 0, "positive", "pos"},
    {Py_nb_absolute, 0, "absolute", "abs"},
    {Py_nb_invert, 0, "invert", "invert"},
};
/// In the order of Py_LT and the rest.
constexpr Operator comparisons[] = {
    {0, 0, "less", "lt"},      {0, 0, "less_equal", "le"}, {0, 0, "equal", "eq"},
    {0, 0, "not_equal", "ne"}, {0, 0, "greater", "gt"},    {0, 0, "greater_equal", "ge"},
};

py::object protocol_method(const std::string& name) {
    return import_python("clary._numpy_protocols").attr("NumpyProtocols").attr(name.c_str());
}

py::object call_protocol(const std::string& name, const auto*... objects) {
    return call_python(protocol_method("__" + name + "__"),
                       py::make_tuple(py::handle(const_cast<PyObject*>(objects))...));
}

PyObject* apply_binary(py::handle ufunc, const char* method, PyObject* a, PyObject* b, bool is_in_place) {
    return slot_result([&] {
        is_in_place = is_in_place && !require_view(a).is_scalar;
        if (!is_in_place) note_if_temporary(a);
        note_if_temporary(b);
        if (py::object result = record(ufunc, std::array{a, b}, is_in_place ? a : nullptr)) return result;
        if (PyObject_TypeCheck(a, array_type()) == 0) return call_protocol(std::string("r") + method, b, a);
        return call_protocol(std::string(is_in_place ? "i" : "") + method, a, b);
    });
}

template <std::size_t row, bool is_in_place>
PyObject* binary_slot(PyObject* a, PyObject* b) {
    static const py::handle ufunc = numpy_object(binary_operators[row].ufunc);
    return apply_binary(ufunc, binary_operators[row].method, a, b, is_in_place);
}

template <bool is_in_place>
PyObject* power_slot(PyObject* a, PyObject* b, PyObject* modulus) {
    static const py::handle ufunc = numpy_object("power");
    return modulus == Py_None ? apply_binary(ufunc, "pow", a, b, is_in_place) : Py_NewRef(Py_NotImplemented);
}

template <std::size_t row>
PyObject* unary_slot(PyObject* a) {
    return slot_result([&] {
        static const py::handle ufunc = numpy_object(unary_operators[row].ufunc);
        note_if_temporary(a);
        const py::object result = record(ufunc, {&a, 1});
        return result ? result : call_protocol(unary_operators[row].method, a);
    });
}

PyObject* compare_slot(PyObject* a, PyObject* b, int row) {
    static std::array<py::handle, std::size(comparisons)> ufuncs;
    if (!ufuncs.at(row)) ufuncs[row] = numpy_object(comparisons[row].ufunc);
    return apply_binary(ufuncs[row], comparisons[row].method, a, b, false);
}

/// `__array_ufunc__(ufunc, method, *inputs, **keywords)`
PyObject* array_ufunc(PyObject* self, PyObject* arguments, PyObject* keywords) {
    return slot_result([&] {
        const Objects given(PySequence_Fast_ITEMS(arguments),
                            static_cast<std::size_t>(PyTuple_GET_SIZE(arguments)));
        const Py_ssize_t keyword_count = keywords != nullptr ? PyDict_GET_SIZE(keywords) : 0;
        PyObject* outs = keyword_count == 1 ? PyDict_GetItemString(keywords, "out") : nullptr;
        PyObject* out = outs != nullptr && PyTuple_Check(outs) && PyTuple_GET_SIZE(outs) == 1
                            ? PyTuple_GET_ITEM(outs, 0)
                            : nullptr;
        if (given.size() > 2 && PyUnicode_Check(given[1]) &&
            PyUnicode_CompareWithASCIIString(given[1], "__call__") == 0 &&
            (keyword_count == 0 || out != nullptr)) {
            if (py::object result = record(given[0], given.subspan(2), out)) return result;
        }
        const py::object method = checked(PyMethod_New(protocol_method("__array_ufunc__").ptr(), self));
        return checked(without_unwinding([&] { return PyObject_Call(method.ptr(), arguments, keywords); }));
    });
}

/// What a subscript selects.
struct Selection {
    py::object view;  ///< Null if the subscript has an array, or names a field.
    bool is_element = false;
};

std::int64_t position_of(PyObject* item, std::size_t axis, std::int64_t extent) {
    const Py_ssize_t position = PyNumber_AsSsize_t(item, PyExc_IndexError);
    if (position == -1 && PyErr_Occurred() != nullptr) throw py::error_already_set();
    if (position < -extent || position >= extent)
        throw py::index_error(
            fmt::format("index {} is out of bounds for axis {} with size {}", position, axis, extent));
    return position < 0 ? position + extent : position;
}

/// The axes that the items take, or none if one is an array, or something that the class may make one of.
std::optional<std::size_t> axes_taken(Objects items, PyTypeObject* type) {
    static const py::handle integer = numpy_object("integer");
    static const py::handle ndarray = numpy_object("ndarray");
    std::size_t taken = 0;
    PyObject* refused = nullptr;
    for (PyObject* item : items) {
        if (item == Py_None || item == Py_Ellipsis) continue;
        ++taken;
        if (PySlice_Check(item) || (PyLong_Check(item) && !PyBool_Check(item)) ||
            py::isinstance(item, integer))
            continue;
        if (PyObject_TypeCheck(item, array_type()) != 0 || py::isinstance(item, ndarray)) return std::nullopt;
        refused = item;
    }
    if (refused == nullptr) return taken;
    if (follows_numpy(type)) return std::nullopt;
    throw py::index_error(
        fmt::format("a clary.Array is indexed by integers, slices, None, ... and arrays, not by {}. For a "
                    "list of positions, pass np.array(positions).",
                    py::type::handle_of(refused).attr("__name__").cast<std::string>()));
}

Selection select_part(PyObject* self, PyObject* index) {
    const View& view = require_view(self);
    if (PyUnicode_Check(index)) return {};
    const Objects items = PyTuple_Check(index)
                              ? Objects(PySequence_Fast_ITEMS(index), PyTuple_GET_SIZE(index))
                              : Objects(&index, 1);
    const std::optional<std::size_t> taken = axes_taken(items, Py_TYPE(self));
    if (!taken) return {};
    const auto ellipses = std::ranges::count(items, Py_Ellipsis);
    if (ellipses > 1) throw py::index_error("an index can only have a single ellipsis ('...')");
    if (*taken > view.rank)
        throw py::index_error(fmt::format(
            "too many indices for array: array is {}-dimensional, but {} were indexed", view.rank, *taken));
    Window part{.offset = view.offset};
    std::size_t axis = 0;
    const auto add_axis = [&](std::int64_t extent, std::int64_t stride) {
        require_rank(part.rank + 1);
        part.append(extent, stride);
    };
    const auto keep_axes = [&](std::size_t count) {
        for (const std::size_t stop = axis + count; axis < stop; ++axis)
            add_axis(view.shape[axis], view.strides[axis]);
    };
    for (PyObject* item : items) {
        if (item == Py_None) {
            add_axis(1, 0);
        } else if (item == Py_Ellipsis) {
            keep_axes(view.rank - *taken);
        } else if (PySlice_Check(item)) {
            Py_ssize_t start = 0;
            Py_ssize_t stop = 0;
            Py_ssize_t step = 0;
            if (PySlice_Unpack(item, &start, &stop, &step) != 0) throw py::error_already_set();
            const Py_ssize_t length = PySlice_AdjustIndices(view.shape[axis], &start, &stop, step);
            part.offset += start * view.strides[axis];
            add_axis(length,
                     view.strides[axis] * (length > 0 && std::abs(step) <= view.shape[axis] ? step : 1));
            ++axis;
        } else {
            part.offset += position_of(item, axis, view.shape[axis]) * view.strides[axis];
            ++axis;
        }
    }
    keep_axes(view.rank - axis);
    if (part.size() == 0) part.offset = view.offset;
    return {derived_view(self, part), part.rank == 0 && ellipses == 0};
}

PyObject* get_item_slot(PyObject* self, PyObject* index) {
    return slot_result([&] {
        const Selection selection = select_part(self, index);
        if (!selection.view)
            return call_python(py::handle(self).attr("_gather"), py::make_tuple(py::handle(index)));
        if (!selection.is_element) {
            if (!require_view(self).is_scalar) return selection.view;
            return select_part(scalar_copy(self).ptr(), index).view;  // No array shares a scalar's memory.
        }
        if (!follows_numpy(Py_TYPE(self))) return call_python(selection.view.attr("_as_scalar"), py::tuple());
        // As in NumPy, a record is a view.
        return holds_numbers(*require_view(self).element) ? scalar_copy(selection.view) : selection.view;
    });
}

int set_item_slot(PyObject* self, PyObject* index, PyObject* value) {
    PyObject* result = slot_result([&]() -> py::object {
        if (value == nullptr) throw py::value_error("cannot delete array elements");
        note_if_temporary(value);
        const Selection selection = select_part(self, index);
        if (!selection.view)
            return call_python(py::handle(self).attr("_scatter"),
                               py::make_tuple(py::handle(index), py::handle(value)));
        if (assign(*as_view(selection.view.ptr()), value)) return py::none();
        return call_python(selection.view.attr("_store"), py::make_tuple(py::handle(value)));
    });
    Py_XDECREF(result);
    return result != nullptr ? 0 : -1;
}

PyType_Slot slot_of(int number, auto function) {
    return {number, reinterpret_cast<void*>(function)};
}

template <std::size_t... binary, std::size_t... unary>
std::vector<PyType_Slot> arithmetic_slots(std::index_sequence<binary...>, std::index_sequence<unary...>) {
    return {slot_of(binary_operators[binary].slot, &binary_slot<binary, false>)...,
            slot_of(binary_operators[binary].in_place_slot, &binary_slot<binary, true>)...,
            slot_of(unary_operators[unary].slot, &unary_slot<unary>)...,
            slot_of(Py_nb_power, &power_slot<false>), slot_of(Py_nb_inplace_power, &power_slot<true>)};
}

}  // namespace

void bind_operators(py::module_& module) {
    static PyMethodDef methods[] = {
        {"__array_ufunc__", reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(array_ufunc)),
         METH_VARARGS | METH_KEYWORDS},
        {}};
    std::vector<PyType_Slot> slots = arithmetic_slots(std::make_index_sequence<std::size(binary_operators)>(),
                                                      std::make_index_sequence<std::size(unary_operators)>());
    slots.insert(slots.end(), {slot_of(Py_tp_richcompare, &compare_slot),
                               slot_of(Py_mp_subscript, &get_item_slot),
                               slot_of(Py_mp_ass_subscript, &set_item_slot),
                               {Py_tp_methods, methods},
                               {Py_tp_base, module.attr("View").ptr()},
                               {}});
    add_raw_type(module, {"clary._core.Operators", sizeof(View), 0, Py_TPFLAGS_BASETYPE, slots.data()});
}

}  // namespace clary::bindings
