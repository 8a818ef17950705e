#include "python/bindings/guard.hpp"

#include <algorithm>
#include <bit>

#include "python/bindings/arguments.hpp"
#include "python/bindings/bound_struct.hpp"

namespace clary::bindings {
namespace {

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
PyObject* take_step(PyObject* holder, const Watch::Step& step) {
    static PyObject* const code_name = PyUnicode_InternFromString("__code__");
    PyObject* key = step.key.ptr();
    if (step.is_attribute) {
        if (key == code_name && PyFunction_Check(holder)) return Py_NewRef(PyFunction_GET_CODE(holder));
        return without_unwinding([&] { return PyObject_GetAttr(holder, key); });
    }
    if (PyDict_Check(holder)) return Py_XNewRef(PyDict_GetItemWithError(holder, key));
    if (!PyTuple_Check(holder) || !PyLong_Check(key)) return nullptr;
    const Py_ssize_t index = PyLong_AsSsize_t(key);
    return index >= 0 && index < PyTuple_GET_SIZE(holder) ? Py_NewRef(PyTuple_GET_ITEM(holder, index))
                                                          : nullptr;
}

/// In `steps`, a string is an attribute, and a tuple holds the key of an item.
Watch make_watch(py::object root, const py::tuple& steps, py::object expected, std::string argument) {
    Watch watch{.root = std::move(root), .expected = std::move(expected), .argument = std::move(argument)};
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

bool same_constant(PyObject* first, PyObject* second) {
    return same_within(first, second, max_compared_depth);
}

py::object Watch::read() const {
    py::object value = root;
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

bool Watch::holds() const {
    const py::object value = read();
    if (argument.empty()) return same_constant(value.ptr(), expected.ptr());
    if (Py_TYPE(value.ptr()) != Py_TYPE(expected.ptr())) return false;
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
                             py::arg("expected"), py::arg("argument") = "");
    BoundStruct<Watch>::expose("argument", &Watch::argument);
    BoundStruct<TableSnapshot>::bind(module, "clary._core.TableSnapshot", take_snapshot, py::arg("table"));
    module.def("watches_hold", [](const py::list& watches) {
        return std::all_of(watches.begin(), watches.end(),
                           [](py::handle watch) { return BoundStruct<Watch>::of(watch).holds(); });
    });
}

}  // namespace clary::bindings
