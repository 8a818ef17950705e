// `kernel[grid](arguments)`: finds the specialisation that fits, and launches it without running Python.

#include <pybind11/stl.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "python/bindings/bound_struct.hpp"
#include "python/bindings/conditions.hpp"
#include "python/bindings/gradients/trace.hpp"
#include "python/bindings/guard.hpp"
#include "python/bindings/launcher.hpp"

namespace clary::bindings {
namespace {

/// One specialisation of a kernel, and the calls that it serves.
struct DispatchEntry {
    std::string key;  ///< The types of the arguments and their device, from `launch_key`.
    std::vector<Watch> watches;
    std::vector<TableSnapshot> tables;
    std::vector<Watch> captured;  ///< Where to read what the launcher takes besides the call's own arguments.
    std::vector<std::size_t>
        passed;  ///< For each parameter, a position in the arguments and then in `captured`.
    std::vector<std::size_t> zero_d;  ///< The parameters that are arrays with no axes.
    Conditions conditions;
    bool has_copies;  ///< See Conditions::copies_stay_true.
    py::object launcher;
    // The rest is for `explain`, `tune` and gradients.
    py::object backend;
    py::object job;
    py::object built;
    std::shared_ptr<Dependences> dependences = std::make_shared<Dependences>();

    bool fits(std::string_view call_key, std::span<PyObject* const> objects) const {
        return call_key == key &&
               std::ranges::all_of(watches, [&](const Watch& watch) { return watch.holds(objects); }) &&
               std::ranges::all_of(tables, &TableSnapshot::holds);
    }

    bool suits(std::span<const Converted* const> values, const LaunchSizes& sizes) const {
        return (conditions.assumptions.empty() || conditions.assumptions_hold(values, sizes)) &&
               (!has_copies || conditions.copies_stay_true(values, tables));
    }

    void for_each_object(const auto& visit) const {
        for (const py::handle object : std::initializer_list<py::handle>{launcher, backend, job, built})
            visit(object);
        for (const Watch& watch : watches) watch.for_each_object(visit);
        for (const TableSnapshot& table : tables) table.for_each_object(visit);
        for (const Watch& watch : captured) watch.for_each_object(visit);
    }
};

using BoundEntry = BoundStruct<DispatchEntry>;

/// The base of clary.Kernel, which supplies `_bind` and `_specialise`.
struct Dispatcher {
    PyObject head;
    PyObject* entries;  ///< A tuple of DispatchEntry, the newest first.
    Py_ssize_t arity;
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

py::object tuple_or_none(const std::optional<runtime::Sizes>& sizes) {
    return sizes ? py::object(tuple_of(*sizes)) : py::none();
}

/// One call, with its values converted and its specialisation found.
class Call {
    Scratch scratch_;
    std::pmr::vector<Converted> given_;

    void take_values(const DispatchEntry& found, std::span<PyObject* const> objects) {
        given_.resize(objects.size());
        given_.reserve(objects.size() + found.captured.size() + found.zero_d.size());
        for (const Watch& watch : found.captured) given_.push_back(convert(watch.read(objects).ptr()));
        values.clear();
        values.reserve(found.passed.size());
        for (const std::size_t position : found.passed) values.push_back(&given_.at(position));
        for (const std::size_t position : found.zero_d) {
            if (values[position]->zero_d)
                values[position] = &given_.emplace_back(as_memory(*values[position]));
        }
    }

public:
    Call(py::handle kernel, std::span<PyObject* const> objects, const LaunchSizes& sizes)
        : given_(scratch_.list<Converted>(objects.size())) {
        for (PyObject* object : objects) given_.push_back(convert(object));
        const auto words = launch_key(scratch_, given_);
        const std::string_view key(reinterpret_cast<const char*>(words.data()),
                                   words.size() * sizeof(words[0]));
        // A watch may run a property, and so another thread, which may replace the tuple.
        const auto entries =
            py::reinterpret_borrow<py::object>(reinterpret_cast<Dispatcher*>(kernel.ptr())->entries);
        for (PyObject* candidate : entries ? items_of(entries) : std::span<PyObject* const>()) {
            const DispatchEntry& found = BoundEntry::of(candidate);
            if (!found.fits(key, objects)) continue;
            take_values(found, objects);
            if (!found.suits(values, sizes)) continue;
            entry = py::reinterpret_borrow<py::object>(candidate);
            return;
        }
        py::list arguments;
        for (const Converted& value : std::span(given_).first(objects.size()))
            arguments.append(value.zero_d ? value.zero_d : value.object);
        entry = call_python(
            kernel.attr("_specialise"),
            py::make_tuple(py::bytes(key), arguments, tuple_or_none(sizes.grid), tuple_or_none(sizes.group)));
        take_values(BoundEntry::of(entry), objects);
    }

    py::object entry;
    std::pmr::vector<const Converted*> values = scratch_.list<const Converted*>(0);  ///< As in the manifest.
};

py::tuple bind_in_python(py::handle kernel, std::span<PyObject* const> positional, const py::dict& keywords) {
    py::list objects;
    for (PyObject* object : positional) objects.append(object);
    return call_python(kernel.attr("_bind"), py::make_tuple(objects, keywords));
}

void launch_entry(py::handle object, const runtime::Sizes& grid, const std::optional<runtime::Sizes>& group,
                  std::span<const Converted* const> values) {
    const DispatchEntry& entry = BoundEntry::of(object);
    runtime::Kernel* kernel = is_differentiating() ? kernel_of(entry.launcher) : nullptr;
    if (kernel == nullptr) return launch(entry.launcher, grid, group, values);
    if (std::ranges::any_of(values, &Converted::on_host)) {
        call_python(import_python("clary._gradients.host_arrays").attr("launch"),
                    py::make_tuple(object, tuple_of(grid), tuple_or_none(group), objects_of(values)));
        return;
    }
    warn_of_rank(kernel->manifest(), grid);
    settle_written(kernel->manifest(), values);
    note_launch(kernel->manifest(), values, Outside::OtherTrace);
    current_trace->launch({object, *kernel, *entry.dependences, grid, group, values});
}

void launch_with_values(py::handle entry, py::handle grid, py::handle group, const py::tuple& objects) {
    const DispatchEntry& found = BoundEntry::of(entry);
    if (objects.size() != found.passed.size()) throw py::type_error("expected a value for each parameter");
    const ConvertedValues converted(items_of(objects), found.conditions.parameters);
    launch_entry(entry, read_sizes(grid.ptr(), "grid", found.launcher),
                 read_group(group.ptr(), found.launcher), converted.values());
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
        const Call call(kernel, positional, {grid_launch.grid, group});
        launch_entry(call.entry, grid_launch.grid, group, call.values);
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

DispatchEntry make_entry(std::string key, const py::iterable& watches, const py::iterable& tables,
                         const py::iterable& captured, std::vector<std::size_t> passed, bool has_copies,
                         py::object launcher, py::object backend, py::object job, py::object built) {
    Conditions conditions{launcher.attr("parameters").cast<std::vector<manifest::Parameter>>(),
                          launcher.attr("assumptions").cast<std::vector<manifest::Assumption>>()};
    if (passed.size() != conditions.parameters.size())
        throw py::type_error("expected a position for each parameter");
    std::vector<std::size_t> zero_d;
    for (std::size_t position = 0; position < passed.size(); ++position) {
        const manifest::Parameter& parameter = conditions.parameters[position];
        if (parameter.kind == manifest::ParameterKind::Array && parameter.rank == 0)
            zero_d.push_back(position);
    }
    return {.key = std::move(key),
            .watches = BoundStruct<Watch>::copies_of(watches),
            .tables = BoundStruct<TableSnapshot>::copies_of(tables),
            .captured = BoundStruct<Watch>::copies_of(captured),
            .passed = std::move(passed),
            .zero_d = std::move(zero_d),
            .conditions = std::move(conditions),
            .has_copies = has_copies,
            .launcher = std::move(launcher),
            .backend = std::move(backend),
            .job = std::move(job),
            .built = std::move(built)};
}

void bind_entry(py::module_& module) {
    using py::arg;
    BoundEntry::bind(module, "clary._core.DispatchEntry", make_entry, py::kw_only(), arg("key"),
                     arg("watches"), arg("tables"), arg("captured"), arg("passed"), arg("has_copies"),
                     arg("launcher"), arg("backend"), arg("job"), arg("built"));
    BoundEntry::expose("launcher", &DispatchEntry::launcher);
    BoundEntry::expose("backend", &DispatchEntry::backend);
    BoundEntry::expose("job", &DispatchEntry::job);
    BoundEntry::expose("built", &DispatchEntry::built);
    module.def("launch_entry", &launch_with_values);
}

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
    bind_conditions(module);
    bind_entry(module);
    bind_grid_launch(module);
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
    add_method(type, "_prepare",
               [type](py::handle self, const py::tuple& objects, py::handle grid, py::handle group) {
                   if (PyObject_TypeCheck(self.ptr(), type) == 0) throw py::type_error("expected a kernel");
                   const Call call(self, items_of(objects), read_launch_sizes(grid, group, self));
                   return py::make_tuple(call.entry, objects_of(call.values));
               });
}

}  // namespace clary::bindings
