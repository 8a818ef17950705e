#include "python/bindings/guard.hpp"

#include <pybind11/numpy.h>

#include <algorithm>
#include <bit>

#include "python/bindings/arguments.hpp"
#include "python/bindings/interpreter.hpp"

namespace clary::bindings {
namespace {

enum WatchField : std::uint8_t { watch_root, watch_steps, watch_expected, watch_argument };

constexpr int max_compared_depth = 32;

bool same_within(PyObject* first, PyObject* second, int depth) {
    if (first == second) return true;
    if (Py_TYPE(first) != Py_TYPE(second) || depth == 0) return false;
    if (PyFloat_Check(first)) {
        return std::bit_cast<std::uint64_t>(PyFloat_AS_DOUBLE(first)) ==
               std::bit_cast<std::uint64_t>(PyFloat_AS_DOUBLE(second));
    }
    if (PyLong_CheckExact(first) || PyUnicode_CheckExact(first))
        return PyObject_RichCompareBool(first, second, Py_EQ) == 1;
    return PyTuple_Check(first) &&
           std::ranges::equal(items_of(first), items_of(second),
                              [&](PyObject* a, PyObject* b) { return same_within(a, b, depth - 1); });
}

/// A new reference, or null, with or without an exception.
PyObject* take_step(PyObject* holder, PyObject* step) {
    static PyObject* const code_name = PyUnicode_InternFromString("__code__");
    if (step == code_name && PyFunction_Check(holder)) return Py_NewRef(PyFunction_GET_CODE(holder));
    if (PyUnicode_Check(step)) return without_unwinding([&] { return PyObject_GetAttr(holder, step); });
    PyObject* key = PyTuple_GET_ITEM(step, 0);
    if (PyDict_Check(holder)) return Py_XNewRef(PyDict_GetItemWithError(holder, key));
    if (!PyTuple_Check(holder) || !PyLong_Check(key)) return nullptr;
    const Py_ssize_t index = PyLong_AsSsize_t(key);
    return index >= 0 && index < PyTuple_GET_SIZE(holder) ? Py_NewRef(PyTuple_GET_ITEM(holder, index))
                                                          : nullptr;
}

}  // namespace

bool same_constant(PyObject* first, PyObject* second) {
    return same_within(first, second, max_compared_depth);
}

py::object read_watch(py::handle watch) {
    const auto fields = items_of(watch);
    auto value = py::reinterpret_borrow<py::object>(fields[watch_root]);
    for (PyObject* step : items_of(fields[watch_steps])) {
        value = py::reinterpret_steal<py::object>(take_step(value.ptr(), step));
        if (value) continue;
        if (PyErr_Occurred() != nullptr && PyErr_ExceptionMatches(PyExc_Exception) == 0)
            throw py::error_already_set();
        PyErr_Clear();
        return py::reinterpret_borrow<py::object>(Py_NotImplemented);
    }
    return value;
}

bool watch_holds(py::handle watch) {
    const auto fields = items_of(watch);
    const py::object value = read_watch(watch);
    if (PyUnicode_GET_LENGTH(fields[watch_argument]) == 0)
        return same_constant(value.ptr(), fields[watch_expected]);
    if (Py_TYPE(value.ptr()) != Py_TYPE(fields[watch_expected])) return false;
    int overflow = 0;
    if (PyLong_Check(value.ptr())) PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
    return overflow == 0;
}

bool table_holds(py::handle snapshot) {
    const auto fields = items_of(snapshot);
    const auto table = py::reinterpret_borrow<py::array>(fields[0]);
    const auto same_extent = [](py::ssize_t now, PyObject* then) { return now == PyLong_AsSsize_t(then); };
    const std::span shape(table.shape(), static_cast<std::size_t>(table.ndim()));
    if (!table.dtype().is(py::handle(fields[1])) ||
        !std::ranges::equal(shape, items_of(fields[2]), same_extent))
        return false;
    const std::string_view bytes = py::reinterpret_borrow<py::bytes>(fields[3]);
    if ((table.flags() & py::array::c_style) == 0)
        return std::string_view(py::bytes(table.attr("tobytes")())) == bytes;
    return std::string_view(static_cast<const char*>(table.data()),
                            static_cast<std::size_t>(table.nbytes())) == bytes;
}

}  // namespace clary::bindings
