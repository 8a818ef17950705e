// Living with the interpreter: its lock, its signals, its exceptions and its end.
#pragma once

#include "python/bindings/module.hpp"

#include <structmember.h>  // After Python.h, which it needs.

namespace clary::bindings {

/// Lets other threads run. Does nothing if this thread does not hold the lock. The process does not end
/// while one lives, since a driver that is at work would be torn down under it.
class WithoutGil {
public:
    WithoutGil();
    WithoutGil(const WithoutGil&) = delete;
    WithoutGil& operator=(const WithoutGil&) = delete;
    ~WithoutGil();

private:
    PyThreadState* state_ = nullptr;
};

/// Whether the exit handler has run. From then on nothing waits for a device.
bool is_exiting();

/// Makes the exception being handled the current Python exception.
void raise_in_python();

/// Runs the body of a C slot, which returns a py::object.
template <typename Body>
PyObject* slot_result(const Body& body) {
    try {
        return body().release().ptr();
    } catch (const std::exception&) {
        raise_in_python();
        return nullptr;
    }
}

/// Takes over the result of a call of Python's C interface.
inline py::object checked(PyObject* result) {
    if (result == nullptr) throw py::error_already_set();
    return py::reinterpret_steal<py::object>(result);
}

[[noreturn]] void sleep_until_exit();

/// Makes a call of Python's C interface that may run Python code, or take the lock. An interpreter that is
/// ending unwinds a daemon thread from there, and our destructors must not then run without the lock.
template <typename Call>
auto without_unwinding(const Call& call) {
    try {
        return call();
    } catch (...) {
        sleep_until_exit();
    }
}

inline py::object call_python(py::handle function, const py::tuple& arguments) {
    return checked(
        without_unwinding([&] { return PyObject_Call(function.ptr(), arguments.ptr(), nullptr); }));
}

inline py::object import_python(const char* name) {
    return checked(without_unwinding([&] { return PyImport_ImportModule(name); }));
}

/// Adds a type made with Python's C interface, which the launch path uses because it is several times
/// quicker to call and to unwrap than a pybind11 class.
PyTypeObject* add_raw_type(py::module_& module, PyType_Spec spec);

template <typename Function>
void add_method(PyTypeObject* type, const char* name, Function function) {
    const py::handle owner = reinterpret_cast<PyObject*>(type);
    owner.attr(name) = py::cpp_function(std::move(function), py::name(name), py::is_method(owner));
}

}  // namespace clary::bindings
