#include "python/bindings/guard.hpp"

#include <pybind11/stl.h>

#include <algorithm>
#include <bit>

#include "python/bindings/arguments.hpp"
#include "python/bindings/bound_struct.hpp"

namespace clary::bindings {
namespace {

constexpr int max_compared_depth = 32;

/// Whether two values are sure to give the same program.
bool same_within(PyObject* first, PyObject* second, int depth) {
    if (first == second) return true;
    if (Py_TYPE(first) != Py_TYPE(second) || depth == 0) return false;
    if (PyFloat_Check(first)) {
        return std::bit_cast<std::uint64_t>(PyFloat_AS_DOUBLE(first)) ==
               std::bit_cast<std::uint64_t>(PyFloat_AS_DOUBLE(second));
    }
    if (PyLong_CheckExact(first) || PyUnicode_CheckExact(first) || PyBytes_CheckExact(first))
        return PyObject_RichCompareBool(first, second, Py_EQ) == 1;
    return PyTuple_Check(first) &&
           std::ranges::equal(items_of(first), items_of(second),
                              [&](PyObject* a, PyObject* b) { return same_within(a, b, depth - 1); });
}

/// A new reference, or null, with or without an exception.
PyObject* take_step(PyObject* holder, const Watch::Step& step) {
    static PyObject* const code_name = PyUnicode_InternFromString("__code__");
    PyObject* key = step.key.ptr();
    if (step.is_attribute) {
        if (key == code_name && PyFunction_Check(holder)) return Py_NewRef(PyFunction_GET_CODE(holder));
        return without_unwinding([&] { return PyObject_GetAttr(holder, key); });
    }
    if (PyDict_Check(holder)) return Py_XNewRef(PyDict_GetItemWithError(holder, key));
    if (!(PyTuple_Check(holder) || PyList_Check(holder)) || !PyLong_Check(key)) return nullptr;
    const Py_ssize_t index = PyLong_AsSsize_t(key);
    return index >= 0 && index < Py_SIZE(holder) ? Py_NewRef(PySequence_Fast_GET_ITEM(holder, index))
                                                 : nullptr;
}

/// -1 for anything but a dict, a tuple or a list.
Py_ssize_t length_of(PyObject* value) {
    if (PyDict_Check(value)) return PyDict_GET_SIZE(value);
    return PyTuple_Check(value) || PyList_Check(value) ? Py_SIZE(value) : -1;
}

/// In `steps`, a string is an attribute, and a tuple holds the key of an item. The watch keeps only what its
/// test needs of the value, so that it keeps no array alive.
Watch make_watch(py::object root, const py::tuple& steps, const py::object& value, std::string_view test,
                 std::optional<std::size_t> position) {
    Watch watch{.root = std::move(root), .position = position, .expected = py::none()};
    if (test == "value") {
        watch.expected = value;
    } else if (test == "items") {
        watch.test = Watch::Test::Items;
        watch.expected = py::tuple(value);
    } else if (test == "type") {
        watch.test = Watch::Test::Type;
        watch.expected = py::type::of(value);
        watch.length = length_of(value.ptr());
    } else if (test == "data") {
        watch.test = Watch::Test::Data;
        watch.key = convert(value.ptr()).key;
    } else {
        throw py::value_error("a watch tests the value, items, type or data");
    }
    for (const py::handle step : steps) {
        const bool is_attribute = py::isinstance<py::str>(step);
        watch.steps.push_back(
            {is_attribute ? py::reinterpret_borrow<py::object>(step) : py::object(step[py::int_(0)]),
             is_attribute});
    }
    return watch;
}

std::string bytes_in_c_order(const py::array& table) {
    return py::bytes(table.attr("tobytes")());
}

TableSnapshot take_snapshot(const py::array& table) {
    return {.table = table,
            .dtype = table.dtype(),
            .shape = {table.shape(), table.shape() + table.ndim()},
            .bytes = bytes_in_c_order(table)};
}

}  // namespace

py::object Watch::read(std::span<PyObject* const> arguments) const {
    if (position && *position >= arguments.size())
        return py::reinterpret_borrow<py::object>(Py_NotImplemented);
    py::object value = position ? py::reinterpret_borrow<py::object>(arguments[*position]) : root;
    for (const Step& step : steps) {
        value = py::reinterpret_steal<py::object>(take_step(value.ptr(), step));
        if (value) continue;
        if (PyErr_Occurred() != nullptr && PyErr_ExceptionMatches(PyExc_Exception) == 0)
            throw py::error_already_set();
        PyErr_Clear();
        return py::reinterpret_borrow<py::object>(Py_NotImplemented);
    }
    return value;
}

bool Watch::holds(std::span<PyObject* const> arguments) const {
    const py::object value = read(arguments);
    const auto same = [](PyObject* a, PyObject* b) { return same_within(a, b, max_compared_depth); };
    if (test == Test::Value) return same(value.ptr(), expected.ptr());
    if (test == Test::Data) return convert(value.ptr()).key == key;
    if (test == Test::Items) {
        return PyList_Check(value.ptr()) &&
               std::ranges::equal(std::span(PySequence_Fast_ITEMS(value.ptr()), Py_SIZE(value.ptr())),
                                  items_of(expected), same);
    }
    if (!py::type::handle_of(value).is(expected) || length_of(value.ptr()) != length) return false;
    int overflow = 0;
    if (PyLong_Check(value.ptr())) PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
    return overflow == 0;
}

bool TableSnapshot::holds() const {
    const std::span extents(table.shape(), static_cast<std::size_t>(table.ndim()));
    if (!table.dtype().is(dtype) || !std::ranges::equal(extents, shape)) return false;
    if ((table.flags() & py::array::c_style) == 0) return bytes_in_c_order(table) == bytes;
    return std::string_view(static_cast<const char*>(table.data()),
                            static_cast<std::size_t>(table.nbytes())) == bytes;
}

void bind_guards(py::module_& module) {
    BoundStruct<Watch>::bind(module, "clary._core.Watch", make_watch, py::arg("root"), py::arg("steps"),
                             py::arg("value"), py::arg("test") = "value", py::arg("position") = py::none());
    BoundStruct<TableSnapshot>::bind(module, "clary._core.TableSnapshot", take_snapshot, py::arg("table"));
    module.def(
        "watches_hold",
        [](const py::list& watches, const py::tuple& arguments) {
            return std::all_of(watches.begin(), watches.end(), [&](py::handle watch) {
                return BoundStruct<Watch>::of(watch).holds(items_of(arguments));
            });
        },
        py::arg("watches"), py::arg("arguments") = py::tuple());
}

}  // namespace clary::bindings
