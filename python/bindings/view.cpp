#include "python/bindings/view.hpp"

#include <fmt/format.h>

#include <bit>

#include "python/bindings/dtype.hpp"
#include "python/bindings/interpreter.hpp"

namespace clary::bindings {
namespace {

PyTypeObject* view_type = nullptr;

void initialise_view(py::handle self, const py::object& memory, const py::object& dtype, std::int64_t offset,
                     const py::tuple& shape, const py::tuple& strides, bool writable) {
    if (PyObject_TypeCheck(self.ptr(), view_type) == 0 || as_view(self.ptr()) != nullptr) {
        throw py::type_error("only a new view can be initialised");
    }
    if (shape.size() > max_view_rank) {
        throw py::value_error(
            fmt::format("an array has at most {} dimensions, not {}", max_view_rank, shape.size()));
    }
    View& view = *reinterpret_cast<View*>(self.ptr());
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        view.shape[axis] = shape[axis].cast<std::int64_t>();
        view.strides[axis] = strides[axis].cast<std::int64_t>();
    }
    view.element = dtype.is_none() ? nullptr : &element_of(dtype);
    view.buffer = py::isinstance<runtime::Buffer>(memory) ? memory.cast<const runtime::Buffer*>() : nullptr;
    view.offset = offset;
    view.rank = shape.size();
    view.writable = writable;
    view.dtype = dtype.inc_ref().ptr();
    view.shape_tuple = shape.inc_ref().ptr();
    view.strides_tuple = strides.inc_ref().ptr();
    view.memory = memory.inc_ref().ptr();
}

void free_view(PyObject* self) {
    const View& view = *reinterpret_cast<View*>(self);
    for (PyObject* held :
         {view.memory, view.dtype, view.shape_tuple, view.strides_tuple, view.bound_parameter}) {
        Py_XDECREF(held);
    }
    PyTypeObject* type = Py_TYPE(self);
    type->tp_free(self);
    Py_DECREF(type);
}

}  // namespace

View* as_view(PyObject* object) {
    if (PyObject_TypeCheck(object, view_type) == 0) return nullptr;
    auto* view = reinterpret_cast<View*>(object);
    return view->memory == nullptr ? nullptr : view;
}

runtime::ByteRange bytes_of(py::handle object) {
    const View* view = as_view(object.ptr());
    if (view == nullptr) throw py::type_error("expected an array or a buffer");
    const py::handle memory = view->memory;
    runtime::Place place;
    if (view->buffer != nullptr) {
        place = view->buffer->place();
    } else {
        const auto [root, start] = memory.attr("place").cast<std::pair<std::uintptr_t, std::uintptr_t>>();
        place = {std::bit_cast<const void*>(root), start};
    }
    if (view->element == nullptr) return place.locate({0, memory.attr("size").cast<std::size_t>()});
    std::int64_t lowest = view->offset;
    std::int64_t highest = view->offset;
    for (std::size_t axis = 0; axis < view->rank; ++axis) {
        if (view->shape[axis] == 0) return {};
        (view->strides[axis] < 0 ? lowest : highest) += (view->shape[axis] - 1) * view->strides[axis];
    }
    const std::size_t size = size_of(*view->element);
    return place.locate({lowest * size, (highest + 1) * size});
}

void bind_views(py::module_& module) {
    static PyMemberDef members[] = {
        {"dtype", T_OBJECT, offsetof(View, dtype), READONLY},
        {"shape", T_OBJECT, offsetof(View, shape_tuple), READONLY},
        {"_memory", T_OBJECT, offsetof(View, memory), READONLY},
        {"_offset", T_LONGLONG, offsetof(View, offset), READONLY},
        {"_strides", T_OBJECT, offsetof(View, strides_tuple), READONLY},
        {"_writable", T_BOOL, offsetof(View, writable), READONLY},
        {"_bound_parameter", T_OBJECT, offsetof(View, bound_parameter), 0},
        {},
    };
    PyType_Slot slots[] = {{Py_tp_dealloc, reinterpret_cast<void*>(free_view)}, {Py_tp_members, members}, {}};
    view_type = add_raw_type(module, {"clary._core.View", sizeof(View), 0, Py_TPFLAGS_BASETYPE, slots});
    // Under the name `__init__`, pybind11 would take it for the constructor of one of its own classes.
    const py::handle type = reinterpret_cast<PyObject*>(view_type);
    type.attr("__init__") = py::cpp_function(&initialise_view, py::name("View"), py::is_method(type));
    module.def("overlap", [](py::handle a, py::handle b) { return bytes_of(a).overlaps(bytes_of(b)); });
}

}  // namespace clary::bindings
