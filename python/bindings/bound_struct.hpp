// A C++ struct that holds Python objects, as a Python object that the launch path can unwrap at no cost.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "python/bindings/interpreter.hpp"

namespace clary::bindings {

/// `Struct::for_each_object(visit)` shows the garbage collector every Python object in it. Like a tuple, it
/// never changes, so the collector breaks a cycle at some other member and never clears this one.
template <typename Struct>
class BoundStruct {
public:
    /// Calling the type calls `make`, which returns a Struct. `arguments` are pybind11's names for its own.
    template <typename... Parameters, typename... Arguments>
    static void bind(py::module_& module, const char* name, Struct (*make)(Parameters...),
                     const Arguments&... arguments) {
        const auto make_object = [make](Parameters... given) {
            return wrap(make(std::forward<Parameters>(given)...));
        };
        constructor_ = py::cpp_function(make_object, py::name(name), arguments...).release().ptr();
        PyType_Slot slots[] = {{Py_tp_new, reinterpret_cast<void*>(construct)},
                               {Py_tp_traverse, reinterpret_cast<void*>(traverse)},
                               {Py_tp_dealloc, reinterpret_cast<void*>(free)},
                               {}};
        type_ = add_raw_type(module, {name, sizeof(Object), 0, Py_TPFLAGS_HAVE_GC, slots});
    }

    /// Lets Python read a member.
    template <typename Member>
    static void expose(const char* name, Member Struct::*member) {
        const py::cpp_function get([member](py::handle self) { return of(self).*member; });
        py::setattr(reinterpret_cast<PyObject*>(type_), name,
                    py::handle(reinterpret_cast<PyObject*>(&PyProperty_Type))(get));
    }

    static const Struct& of(py::handle object) {
        if (!Py_IS_TYPE(object.ptr(), type_)) throw py::type_error(std::string("expected ") + type_->tp_name);
        return value_in(object.ptr());
    }

    static std::vector<Struct> copies_of(const py::iterable& objects) {
        std::vector<Struct> values;
        for (const py::handle object : objects) values.push_back(of(object));
        return values;
    }

private:
    struct Object {
        PyObject head;
        Struct value;
    };

    static Struct& value_in(PyObject* self) { return reinterpret_cast<Object*>(self)->value; }

    static py::object wrap(Struct value) {
        py::object self = checked(PyType_GenericAlloc(type_, 0));
        std::construct_at(&value_in(self.ptr()), std::move(value));
        return self;
    }

    static PyObject* construct(PyTypeObject*, PyObject* arguments, PyObject* keywords) {
        return PyObject_Call(constructor_, arguments, keywords);
    }

    static int traverse(PyObject* self, visitproc visit, void* arg) {
        int status = visit(reinterpret_cast<PyObject*>(type_), arg);
        value_in(self).for_each_object([&](py::handle held) {
            if (status == 0) status = visit(held.ptr(), arg);
        });
        return status;
    }

    static void free(PyObject* self) {
        PyObject_GC_UnTrack(self);
        std::destroy_at(&value_in(self));
        PyObject_GC_Del(self);
        Py_DECREF(type_);
    }

    static inline PyTypeObject* type_ = nullptr;
    static inline PyObject* constructor_ = nullptr;
};

}  // namespace clary::bindings
