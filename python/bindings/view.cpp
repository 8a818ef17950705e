#include "python/bindings/view.hpp"

#include <fmt/format.h>

#include <bit>

#include "python/bindings/dtype.hpp"
#include "python/bindings/expressions/evaluate.hpp"
#include "python/bindings/interpreter.hpp"
#include "python/bindings/overlap.hpp"

namespace clary::bindings {
namespace {

PyTypeObject* view_type = nullptr;

View& view_at(PyObject* object) {
    return *reinterpret_cast<View*>(object);
}

void fill_view(View& view, std::shared_ptr<Storage> storage, py::handle dtype,
               const manifest::Element* element, const Window& window) {
    static_cast<Window&>(view) = window;
    std::construct_at(&view.storage, std::move(storage));
    view.element = element;
    view.writable = true;
    view.dtype = dtype.inc_ref().ptr();
}

/// The storage of a view, for another view of it.
std::shared_ptr<Storage> shared_storage(py::handle object) {
    const View& view = require_view(object);
    if (view.storage.use_count() == 1) view.storage->base = object.ptr();
    return view.storage;
}

Window read_window(std::int64_t offset, const py::tuple& shape, const py::tuple& strides) {
    require_rank(shape.size());
    Window window{.offset = offset};
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
        window.append(shape[axis].cast<std::int64_t>(), strides[axis].cast<std::int64_t>());
    return window;
}

/// `memory` may be another view, whose storage is then shared.
void initialise_view(py::handle self, const py::object& memory, const py::object& dtype, std::int64_t offset,
                     const py::tuple& shape, const py::tuple& strides, bool writable) {
    if (PyObject_TypeCheck(self.ptr(), view_type) == 0 || as_view(self.ptr()) != nullptr) {
        throw py::type_error("only a new view can be initialised");
    }
    const View* other = as_view(memory.ptr());
    View& view = view_at(self.ptr());
    fill_view(view,
              other != nullptr ? shared_storage(memory)
                               : std::make_shared<Storage>(std::make_shared<Value>(memory)),
              dtype, dtype.is_none() ? nullptr : &element_of(dtype), read_window(offset, shape, strides));
    view.writable = writable;
}

int traverse_view(PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(Py_TYPE(self));
    Py_VISIT(view_at(self).device);
    return 0;
}

void free_view(PyObject* self) {
    View& view = view_at(self);
    PyObject_GC_UnTrack(self);
    if (view.dtype != nullptr) {
        if (view.storage->base == self) view.storage->base = nullptr;
        std::destroy_at(&view.storage);
    }
    for (PyObject* held :
         {view.dtype, view.device, view.shape_tuple, view.strides_tuple, view.bound_parameter}) {
        Py_XDECREF(held);
    }
    PyTypeObject* type = Py_TYPE(self);
    type->tp_free(self);
    Py_DECREF(type);
}

py::object remembered(PyObject*& tuple, Extents numbers) {
    if (tuple == nullptr) tuple = tuple_of(numbers).release().ptr();
    return py::reinterpret_borrow<py::object>(tuple);
}

py::object object_or_none(PyObject* object) {
    return py::reinterpret_borrow<py::object>(object != nullptr ? object : Py_None);
}

template <auto read>
PyObject* get_from_view(PyObject* self, void*) {
    return slot_result([&]() -> py::object { return read(require_view(self)); });
}

template <PyObject* View::*member>
int set_in_view(PyObject* self, PyObject* value, void*) {
    Py_XSETREF(view_at(self).*member, Py_XNewRef(value));
    view_at(self).known_site = nullptr;
    return 0;
}

template <PyObject* View::*member>
PyObject* get_member(PyObject* self, void*) {
    return object_or_none(view_at(self).*member).release().ptr();
}

py::object shape_of(View& view) {
    return remembered(view.shape_tuple, view.extents());
}
void set_window(View& view, const Window& window) {
    static_cast<Window&>(view) = window;
    Py_CLEAR(view.shape_tuple);
    Py_CLEAR(view.strides_tuple);
}
/// As in NumPy, it reshapes the array itself.
int set_shape(PyObject* self, PyObject* shape, void*) {
    PyObject* result = slot_result([&]() -> py::object {
        if (shape == nullptr) throw py::attribute_error("the shape cannot be deleted");
        const py::object reshaped =
            call_python(py::handle(self).attr("_with_shape"), py::make_tuple(py::handle(shape)));
        set_window(require_view(self), require_view(reshaped));
        return py::none();
    });
    Py_XDECREF(result);
    return result != nullptr ? 0 : -1;
}
template <bool View::*flag>
py::object get_flag(const View& view) {
    return py::bool_(view.*flag);
}
template <bool View::*flag>
int set_flag(PyObject* self, PyObject* value, void*) {
    view_at(self).*flag = value == Py_True;
    return 0;
}
py::object rank_of(const View& view) {
    return py::int_(view.rank);
}
py::object size_of_view(const View& view) {
    return py::int_(view.size());
}
py::object is_contiguous(const View& view) {
    return py::bool_(view.is_packed());
}
py::object strides_of(View& view) {
    return remembered(view.strides_tuple, {view.strides.data(), view.rank});
}
py::object offset_of(const View& view) {
    return py::int_(view.offset);
}
py::object is_pending(const View& view) {
    return py::bool_(view.storage->value()->pending() != nullptr);
}
py::object is_copy(const View& view) {
    const Expression* expression = view.storage->value()->pending();
    while (expression != nullptr && expression->operation == Operation::Copy) {
        const ValuePtr& source = expression->operands[0].value;
        expression = source ? source->pending() : nullptr;
    }
    return py::bool_(expression == nullptr);
}
py::object writes_of(const View& view) {
    return view.storage->value()->is_shared() ? py::object(py::none()) : py::int_(view.storage->writes());
}
py::object base_of(const View& view) {
    return object_or_none(view.storage->base);
}
py::object has_other_views(const View& view) {
    return py::bool_(view.storage.use_count() > 1);
}
py::object memory_to_read(const View& view) {
    return stored(*view.storage)->memory;
}
py::object memory_to_write(const View& view) {
    return settled(*view.storage)->memory;
}

/// Takes over the memory and the shape of a new array of the same type.
void become(py::handle self, py::handle array) {
    View& view = require_view(self);
    const View& other = require_view(array);
    if (other.element != view.element) throw py::type_error("expected an array of the same type");
    view.storage->base = nullptr;
    set_window(view, other);
    std::exchange(view.storage, other.storage).reset();  // Freeing memory may let another thread run.
}

/// The same view in another class of array.
py::object in_class(py::handle self, const py::type& type) {
    const View& view = require_view(self);
    py::object other = make_view(require_array_type(type), view.device, shared_storage(self), view.operand());
    view_at(other.ptr()).writable = view.writable;
    return other;
}

/// With its axes in this order, or reversed if there is none. None unless these are its axes' plain numbers.
py::object permuted(py::handle self, const py::tuple& order) {
    const View& view = require_view(self);
    if (!order.empty() && order.size() != view.rank) return py::none();
    Window window{.offset = view.offset};
    std::uint32_t seen = 0;
    for (std::size_t position = 0; position < view.rank; ++position) {
        std::size_t axis = view.rank - 1 - position;
        if (!order.empty()) {
            PyObject* item = PyTuple_GET_ITEM(order.ptr(), position);
            int overflow = 0;
            axis = PyLong_CheckExact(item) ? PyLong_AsLongAndOverflow(item, &overflow) : view.rank;
        }
        if (axis >= view.rank || (seen >> axis & 1U) != 0) return py::none();
        seen |= 1U << axis;
        window.append(view.shape[axis], view.strides[axis]);
    }
    return derived_view(self, window);
}

/// None unless the view is contiguous, and these are plain extents that hold its elements. One may be -1.
py::object reshaped(py::handle self, const py::tuple& extents) {
    const View& view = require_view(self);
    std::int64_t rest = view.size();
    if (!view.is_packed() || rest == 0 || extents.size() > max_view_rank) return py::none();
    std::array<std::int64_t, max_view_rank> shape{};
    std::int64_t* unknown = nullptr;
    for (std::size_t axis = 0; axis < extents.size(); ++axis) {
        PyObject* item = PyTuple_GET_ITEM(extents.ptr(), axis);
        int overflow = 0;
        shape[axis] = PyLong_CheckExact(item) ? PyLong_AsLongAndOverflow(item, &overflow) : 0;
        if (shape[axis] == -1 && overflow == 0 && unknown == nullptr) {
            unknown = &shape[axis];
        } else if (shape[axis] > 0 && rest % shape[axis] == 0) {
            rest /= shape[axis];
        } else {
            return py::none();
        }
    }
    if (unknown != nullptr) *unknown = std::exchange(rest, 1);
    Window window = Window::packed({shape.data(), extents.size()});
    window.offset = view.offset;
    return rest == 1 ? derived_view(self, window) : py::none();
}

}  // namespace

const Site& View::site() const {
    if (known_site == nullptr) known_site = &Site::of(object_or_none(device));
    return *known_site;
}

View* as_view(PyObject* object) {
    return PyObject_TypeCheck(object, view_type) != 0 && view_at(object).dtype != nullptr ? &view_at(object)
                                                                                          : nullptr;
}

View& require_view(py::handle object) {
    View* view = as_view(object.ptr());
    if (view == nullptr) throw py::type_error("expected an array or a buffer");
    return *view;
}

void require_rank(std::size_t rank) {
    if (rank > max_view_rank)
        throw py::value_error(fmt::format("an array has at most {} dimensions, not {}", max_view_rank, rank));
}

PyTypeObject* array_type() {
    static py::handle type;
    if (!type) type = py::object(import_python("clary._array").attr("Array")).release();
    return reinterpret_cast<PyTypeObject*>(type.ptr());
}

const View* as_array(PyObject* object) {
    return PyObject_TypeCheck(object, array_type()) != 0 ? as_view(object) : nullptr;
}

const View& require_array(py::handle object) {
    const View* view = as_array(object.ptr());
    if (view == nullptr) throw py::type_error("expected a clary.Array");
    return *view;
}

PyTypeObject* require_array_type(const py::type& type) {
    auto* found = reinterpret_cast<PyTypeObject*>(type.ptr());
    if (PyType_IsSubtype(found, array_type()) == 0)
        throw py::type_error("expected clary.Array or a subclass");
    return found;
}

bool follows_numpy(PyTypeObject* type) {
    static PyObject* const name = PyUnicode_InternFromString("_follows_numpy");
    return type != array_type() &&
           checked(PyObject_GetAttr(reinterpret_cast<PyObject*>(type), name)).is(py::handle(Py_True));
}

py::object make_view(PyTypeObject* type, py::handle device, std::shared_ptr<Storage> storage,
                     const Operand& shown) {
    py::object object = checked(type->tp_alloc(type, 0));
    View& view = view_at(object.ptr());
    fill_view(view, std::move(storage), shown.object, shown.element, shown.window);
    view.device = device.inc_ref().ptr();
    return object;
}

py::object derived_view(py::handle object, const Window& window) {
    const View& whole = require_view(object);
    py::object part =
        make_view(Py_TYPE(object.ptr()), whole.device, shared_storage(object),
                  {nullptr, py::reinterpret_borrow<py::object>(whole.dtype), whole.element, window});
    view_at(part.ptr()).writable = whole.writable;
    view_at(part.ptr()).known_site = whole.known_site;
    return part;
}

py::tuple tuple_of(Extents numbers) {
    py::tuple tuple(numbers.size());
    for (std::size_t position = 0; position < numbers.size(); ++position)
        tuple[position] = py::int_(numbers[position]);
    return tuple;
}

runtime::ByteRange bytes_of(const Value& value, const manifest::Element* element, const Window& window) {
    runtime::Place place;
    if (value.buffer != nullptr) {
        place = value.buffer->place();
    } else {
        const auto [root, start] =
            value.memory.attr("place").cast<std::pair<std::uintptr_t, std::uintptr_t>>();
        place = {std::bit_cast<const void*>(root), start};
    }
    if (element == nullptr) return place.locate({0, value.bytes()});
    return window.size() == 0 ? runtime::ByteRange{} : place.locate(bytes_in(*element, window));
}

runtime::ByteRange bytes_of(py::handle object) {
    const View& view = require_view(object);
    return bytes_of(*stored(*view.storage), view.element, view);
}

void bind_views(py::module_& module) {
    static PyGetSetDef attributes[] = {
        {"dtype", get_member<&View::dtype>},
        {"device", get_member<&View::device>, set_in_view<&View::device>},
        {"shape", get_from_view<shape_of>, set_shape},
        {"ndim", get_from_view<rank_of>},
        {"size", get_from_view<size_of_view>},
        {"_is_contiguous", get_from_view<is_contiguous>},
        {"_is_scalar", get_from_view<get_flag<&View::is_scalar>>, set_flag<&View::is_scalar>},
        {"_is_weak", get_from_view<get_flag<&View::is_weak>>, set_flag<&View::is_weak>},
        {"_memory", get_from_view<memory_to_write>},
        {"_memory_to_read", get_from_view<memory_to_read>},
        {"_is_pending", get_from_view<is_pending>},
        {"_is_stored_or_copy", get_from_view<is_copy>},
        {"_writes", get_from_view<writes_of>},
        {"_offset", get_from_view<offset_of>},
        {"_strides", get_from_view<strides_of>},
        {"_writable", get_from_view<get_flag<&View::writable>>, set_flag<&View::writable>},
        {"_base", get_from_view<base_of>},
        {"_has_other_views", get_from_view<has_other_views>},
        {"_bound_parameter", get_member<&View::bound_parameter>, set_in_view<&View::bound_parameter>},
        {},
    };
    PyType_Slot slots[] = {{Py_tp_dealloc, reinterpret_cast<void*>(free_view)},
                           {Py_tp_traverse, reinterpret_cast<void*>(traverse_view)},
                           {Py_tp_getset, attributes},
                           {}};
    view_type = add_raw_type(
        module, {"clary._core.View", sizeof(View), 0, Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, slots});
    // Under the name `__init__`, pybind11 would take it for the constructor of one of its own classes.
    const py::handle type = reinterpret_cast<PyObject*>(view_type);
    type.attr("__init__") = py::cpp_function(&initialise_view, py::name("View"), py::is_method(type));
    add_method(view_type, "_view", [](py::handle self, const py::tuple& shape, const py::tuple& strides) {
        return derived_view(self, read_window(require_view(self).offset, shape, strides));
    });
    add_method(view_type, "_become", &become);
    add_method(view_type, "_in_class", &in_class);
    add_method(view_type, "_permuted", &permuted);
    add_method(view_type, "_reshaped", &reshaped);
    module.def("overlap", [](py::handle a, py::handle b) { return bytes_of(a).overlaps(bytes_of(b)); });
}

}  // namespace clary::bindings
