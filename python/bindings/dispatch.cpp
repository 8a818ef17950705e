// `kernel[grid](arguments)`: finds the specialisation that fits, and launches it without running Python.

#include <algorithm>
#include <cstdlib>

#include "python/bindings/guard.hpp"
#include "python/bindings/interpreter.hpp"
#include "python/bindings/launcher.hpp"

namespace clary::bindings {
namespace {

/// The base of clary.Kernel, which supplies `_bind` and `_specialise`.
struct Dispatcher {
    PyObject head;
    PyObject* entries;  ///< A tuple of `clary._launch.specialise.Entry`.
    Py_ssize_t arity;
};

enum EntryField : std::uint8_t {
    entry_key,
    entry_constants,
    entry_watches,
    entry_tables,
    entry_passed,
    entry_captured,
    entry_launcher,
};

/// `kernel[grid]`
struct GridLaunch {
    PyObject head;
    vectorcallfunc call;
    PyObject* kernel;
    runtime::Sizes grid;
};

PyTypeObject* grid_launch_type = nullptr;

/// Arrays choose the device. Without any, CLARY_DEVICE does.
std::pmr::vector<std::uintptr_t> launch_key(Scratch& scratch, std::span<const Converted> values) {
    auto key = scratch.list<std::uintptr_t>(values.size() + 1);
    std::uintptr_t device = 0;
    for (const Converted& value : values) {
        key.push_back(value.key[0]);
        if (device == 0) device = value.key[1];
    }
    if (device == 0) {
        if (const char* selector = std::getenv("CLARY_DEVICE"))
            device = std::hash<std::string_view>{}(selector);
    }
    key.push_back(device);
    return key;
}

bool entry_fits(py::handle entry, std::string_view key, std::span<const Converted> values) {
    const auto fields = items_of(entry);
    if (std::string_view(PyBytes_AS_STRING(fields[entry_key]), PyBytes_GET_SIZE(fields[entry_key])) != key)
        return false;
    const auto constants = items_of(fields[entry_constants]);
    for (std::size_t i = 0; i < values.size(); ++i) {
        if (values[i].key == compiled_in && !same_constant(values[i].object.ptr(), constants[i]))
            return false;
    }
    return std::ranges::all_of(items_of(fields[entry_watches]), watch_holds) &&
           std::ranges::all_of(items_of(fields[entry_tables]), table_holds);
}

py::object find_entry(py::handle kernel, Scratch& scratch, std::span<const Converted> values) {
    const auto words = launch_key(scratch, values);
    const std::string_view key(reinterpret_cast<const char*>(words.data()), words.size() * sizeof(words[0]));
    // A watch may run a property, and so another thread, which may replace the tuple.
    const auto entries =
        py::reinterpret_borrow<py::object>(reinterpret_cast<Dispatcher*>(kernel.ptr())->entries);
    if (entries) {
        for (PyObject* entry : items_of(entries)) {
            if (entry_fits(entry, key, values)) return py::reinterpret_borrow<py::object>(entry);
        }
    }
    py::list objects;
    for (const Converted& value : values) objects.append(value.object);
    return call_python(kernel.attr("_specialise"), py::make_tuple(py::bytes(key), objects));
}

/// One call, with its values converted and its specialisation found.
class Call {
    Scratch scratch_;
    std::pmr::vector<Converted> given_;

public:
    Call(py::handle kernel, std::span<PyObject* const> objects)
        : given_(scratch_.list<Converted>(objects.size())) {
        for (PyObject* object : objects) given_.push_back(convert(object));
        entry = find_entry(kernel, scratch_, given_);
        const auto fields = items_of(entry);
        const auto captured = items_of(fields[entry_captured]);
        for (PyObject* watch : captured) given_.push_back(convert(read_watch(watch).ptr()));
        values.reserve(given_.size());
        for (PyObject* position : items_of(fields[entry_passed]))
            values.push_back(&given_.at(PyLong_AsSize_t(position)));
        for (std::size_t i = objects.size(); i < given_.size(); ++i) values.push_back(&given_[i]);
    }

    py::object entry;
    std::pmr::vector<const Converted*> values = scratch_.list<const Converted*>(0);  ///< As in the manifest.
};

py::tuple bind_in_python(py::handle kernel, std::span<PyObject* const> positional, const py::dict& keywords) {
    py::list objects;
    for (PyObject* object : positional) objects.append(object);
    return call_python(kernel.attr("_bind"), py::make_tuple(objects, keywords));
}

PyObject* call_grid_launch(PyObject* self, PyObject* const* objects, std::size_t count, PyObject* names) {
    return slot_result([&] {
        const GridLaunch& grid_launch = *reinterpret_cast<GridLaunch*>(self);
        PyObject* kernel = grid_launch.kernel;
        std::span positional(objects, static_cast<std::size_t>(PyVectorcall_NARGS(count)));
        std::optional<runtime::Sizes> group;
        std::optional<py::dict> keywords;
        for (Py_ssize_t i = 0; names != nullptr && i < PyTuple_GET_SIZE(names); ++i) {
            PyObject* name = PyTuple_GET_ITEM(names, i);
            PyObject* value = objects[positional.size() + i];
            if (PyUnicode_CompareWithASCIIString(name, "local_size") == 0) {
                group = read_group(value, kernel);
            } else {
                (keywords ? *keywords : keywords.emplace())[name] = py::handle(value);
            }
        }
        py::object bound;
        if (keywords || std::ssize(positional) != reinterpret_cast<Dispatcher*>(kernel)->arity) {
            bound = bind_in_python(kernel, positional, keywords.value_or(py::dict()));
            positional = items_of(bound);
        }
        const Call call(kernel, positional);
        launch(items_of(call.entry)[entry_launcher], grid_launch.grid, group, call.values);
        return py::none();
    });
}

PyObject* subscript_kernel(PyObject* kernel, PyObject* grid) {
    return slot_result([&] {
        const runtime::Sizes sizes = read_sizes(grid, "grid", kernel);
        py::object self = checked(PyType_GenericAlloc(grid_launch_type, 0));
        GridLaunch& grid_launch = *reinterpret_cast<GridLaunch*>(self.ptr());
        grid_launch.call = call_grid_launch;
        grid_launch.kernel = Py_NewRef(kernel);
        grid_launch.grid = sizes;
        return self;
    });
}

/// The slots of a type that holds one object, at `member`.
template <typename Holder, PyObject* Holder::*member>
struct HoldsOne {
    static int traverse(PyObject* self, visitproc visit, void* arg) {
        Py_VISIT(Py_TYPE(self));
        Py_VISIT(reinterpret_cast<Holder*>(self)->*member);
        return 0;
    }
    static int clear(PyObject* self) {
        Py_XDECREF(std::exchange(reinterpret_cast<Holder*>(self)->*member, nullptr));
        return 0;
    }
    static void free(PyObject* self) {
        PyTypeObject* type = Py_TYPE(self);
        PyObject_GC_UnTrack(self);
        clear(self);
        type->tp_free(self);
        Py_DECREF(type);
    }
};

void bind_grid_launch(py::module_& module) {
    using Slots = HoldsOne<GridLaunch, &GridLaunch::kernel>;
    static PyMemberDef members[] = {
        {"__vectorcalloffset__", T_PYSSIZET, offsetof(GridLaunch, call), READONLY}, {}};
    PyType_Slot slots[] = {{Py_tp_dealloc, reinterpret_cast<void*>(Slots::free)},
                           {Py_tp_traverse, reinterpret_cast<void*>(Slots::traverse)},
                           {Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
                           {Py_tp_members, members},
                           {}};
    constexpr auto flags =
        Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_DISALLOW_INSTANTIATION;
    grid_launch_type = add_raw_type(module, {"clary._core.Launch", sizeof(GridLaunch), 0, flags, slots});
    for (const std::string name : {"explain", "time", "tune"}) {
        add_method(grid_launch_type, name.c_str(),
                   [name](py::handle self, const py::args& args, const py::kwargs& kwargs) {
                       if (!Py_IS_TYPE(self.ptr(), grid_launch_type))
                           throw py::type_error("expected kernel[grid]");
                       const GridLaunch& grid_launch = *reinterpret_cast<GridLaunch*>(self.ptr());
                       return call_python(py::getattr(grid_launch.kernel, ("_" + name).c_str()),
                                          py::make_tuple(tuple_of(grid_launch.grid), args, kwargs));
                   });
    }
}

}  // namespace

void bind_dispatch(py::module_& module) {
    bind_grid_launch(module);
    module.def("watches_hold", [](const py::list& watches) {
        return std::all_of(watches.begin(), watches.end(), watch_holds);
    });
    using Slots = HoldsOne<Dispatcher, &Dispatcher::entries>;
    static PyMemberDef members[] = {{"_entries", T_OBJECT_EX, offsetof(Dispatcher, entries), 0},
                                    {"_arity", T_PYSSIZET, offsetof(Dispatcher, arity), 0},
                                    {}};
    PyType_Slot slots[] = {{Py_tp_dealloc, reinterpret_cast<void*>(Slots::free)},
                           {Py_tp_traverse, reinterpret_cast<void*>(Slots::traverse)},
                           {Py_tp_clear, reinterpret_cast<void*>(Slots::clear)},
                           {Py_mp_subscript, reinterpret_cast<void*>(subscript_kernel)},
                           {Py_tp_members, members},
                           {}};
    PyTypeObject* type = add_raw_type(module, {"clary._core.Dispatcher", sizeof(Dispatcher), 0,
                                               Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, slots});
    add_method(type, "_prepare", [type](py::handle self, const py::tuple& objects) {
        if (PyObject_TypeCheck(self.ptr(), type) == 0) throw py::type_error("expected a kernel");
        const Call call(self, items_of(objects));
        return py::make_tuple(call.entry, objects_of(call.values));
    });
}

}  // namespace clary::bindings
