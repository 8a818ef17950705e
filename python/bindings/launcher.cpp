#include "python/bindings/launcher.hpp"

#include <fmt/format.h>
#include <pybind11/stl.h>

#include <algorithm>

#include "python/bindings/expressions/evaluate.hpp"
#include "python/bindings/gradients/hooks.hpp"
#include "python/bindings/interpreter.hpp"
#include "python/bindings/verification.hpp"
#include "python/bindings/view.hpp"

namespace clary::bindings {
namespace {

struct Launcher {
    PyObject head;
    vectorcallfunc call;
    runtime::Kernel* kernel;
    PyObject* program;
    PyObject* queue;
    PyObject* name;
    PyObject* parameters;
    PyObject* assumptions;
};

PyTypeObject* launcher_type = nullptr;

enum class Action : std::uint8_t { Launch, Time, Plan };

Launcher& launcher_of(py::handle self) {
    if (!Py_IS_TYPE(self.ptr(), launcher_type)) throw py::type_error("expected a kernel of a program");
    return *reinterpret_cast<Launcher*>(self.ptr());
}

py::object call_with_tuples(const py::object& function, const runtime::Sizes& grid,
                            const std::optional<runtime::Sizes>& group,
                            std::span<const Converted* const> values) {
    return call_python(function,
                       py::make_tuple(tuple_of(grid), group ? py::object(tuple_of(*group)) : py::none(),
                                      objects_of(values)));
}

/// `device.retrieve` takes the type of a buffer that has none from here.
void note_bound_parameters(const Launcher& launcher, std::span<const Converted* const> values) {
    for (std::size_t i = 0; i < values.size(); ++i) {
        if (!std::holds_alternative<runtime::BufferArgument>(values[i]->argument)) continue;
        View* view = as_view(values[i]->object.ptr());
        Py_XSETREF(view->bound_parameter, Py_NewRef(PyTuple_GET_ITEM(launcher.parameters, i)));
    }
}

py::object perform(Action action, py::handle self, const runtime::Sizes& grid,
                   const std::optional<runtime::Sizes>& group, std::span<const Converted* const> values) {
    const Launcher& launcher = launcher_of(self);
    const bool has_host_arrays = std::ranges::any_of(values, &Converted::on_host);
    if (has_host_arrays && values.size() == launcher.kernel->manifest().parameters.size()) {
        constexpr std::array methods{"launch", "_time", "variant"};
        const py::object call =
            call_python(import_python("clary._launch.host_arrays").attr("HostArrayCall"),
                        py::make_tuple(self, methods.at(static_cast<std::size_t>(action))));
        return call_with_tuples(call, grid, group, values);
    }
    Scratch scratch;
    const auto arguments = arguments_of(values, scratch);
    const runtime::Launch request{grid, group, arguments};
    if (action == Action::Plan) return py::int_(launcher.kernel->prepare(request).variant);
    warn_of_rank(launcher.kernel->manifest(), grid);
    settle_written(launcher.kernel->manifest(), values);
    note_launch(launcher.kernel->manifest(), values, Outside::Kernel);
    py::object result = py::none();
    if (action == Action::Time) {
        result = py::float_(launcher.kernel->time(request));
    } else {
        launch_kernel(*launcher.kernel, request);
    }
    note_bound_parameters(launcher, values);
    return result;
}

py::object convert_and_perform(Action action, py::handle self, PyObject* grid, PyObject* group,
                               std::span<PyObject* const> objects) {
    const ConvertedValues converted(objects, launcher_of(self).kernel->manifest().parameters);
    return perform(action, self, read_sizes(grid, "grid", self), read_group(group, self), converted.values());
}

py::object perform_declared(Action action, py::handle self, std::span<PyObject* const> objects,
                            bool has_keywords) {
    const Launcher& launcher = launcher_of(self);
    const std::string& name = launcher.kernel->manifest().name;
    if (objects.size() < 3 || has_keywords || Py_TYPE(objects[0]) != Py_TYPE(launcher.queue)) {
        throw py::type_error(
            fmt::format("kernel '{}' takes device.queue, the grid, the local size or None, and then its "
                        "arguments, all by position",
                        name));
    }
    if (objects[0] != launcher.queue) {
        throw py::value_error(
            fmt::format("kernel '{}' was built for another device than this queue's", name));
    }
    return convert_and_perform(action, self, objects[1], objects[2], objects.subspan(3));
}

PyObject* call_launcher(PyObject* self, PyObject* const* objects, std::size_t count, PyObject* keywords) {
    return slot_result([&] {
        const auto size = static_cast<std::size_t>(PyVectorcall_NARGS(count));
        perform_declared(Action::Launch, self, {objects, size}, keywords != nullptr);
        // Scripts written for PyOpenCL call `.wait()` on the result.
        return py::reinterpret_borrow<py::object>(launcher_of(self).queue);
    });
}

void free_launcher(PyObject* self) {
    const Launcher& launcher = *reinterpret_cast<Launcher*>(self);
    for (PyObject* held :
         {launcher.program, launcher.queue, launcher.name, launcher.parameters, launcher.assumptions})
        Py_XDECREF(held);
    PyObject_Free(self);
    Py_DECREF(launcher_type);
}

}  // namespace

py::tuple tuple_of(const runtime::Sizes& sizes) {
    return {py::cast(std::vector(sizes.along.begin(), sizes.along.begin() + sizes.rank))};
}

runtime::Kernel* kernel_of(py::handle launcher) {
    return Py_IS_TYPE(launcher.ptr(), launcher_type) ? launcher_of(launcher).kernel : nullptr;
}

void settle_written(const manifest::Kernel& kernel, std::span<const Converted* const> values) {
    for (std::size_t i = 0; i < std::min(values.size(), kernel.parameters.size()); ++i) {
        const View* view = kernel.parameters[i].writes ? as_view(values[i]->object.ptr()) : nullptr;
        if (view != nullptr) settled(*view->storage);
    }
}

void warn_of_rank(const manifest::Kernel& kernel, const runtime::Sizes& grid) {
    if (kernel.grid_rank == grid.rank || kernel.grid_rank <= 0) return;
    py::module_::import("clary._launch.grids")
        .attr("warn_of_rank")(kernel.name, tuple_of(grid), kernel.grid_rank);
}

py::object make_launcher(runtime::Kernel& kernel, const py::object& program, const py::object& queue) {
    py::object self = checked(PyType_GenericAlloc(launcher_type, 0));
    Launcher& launcher = launcher_of(self);
    launcher.call = call_launcher;
    launcher.kernel = &kernel;
    launcher.program = program.inc_ref().ptr();
    launcher.queue = queue.inc_ref().ptr();
    launcher.name = py::str(kernel.manifest().name).release().ptr();
    launcher.parameters = py::tuple(py::cast(std::vector(kernel.manifest().parameters))).release().ptr();
    launcher.assumptions = py::tuple(py::cast(std::vector(kernel.manifest().assumptions))).release().ptr();
    return self;
}

void launch(py::handle launcher, const runtime::Sizes& grid, const std::optional<runtime::Sizes>& group,
            std::span<const Converted* const> values) {
    if (Py_IS_TYPE(launcher.ptr(), launcher_type)) {
        perform(Action::Launch, launcher, grid, group, values);
    } else {
        call_with_tuples(launcher.attr("launch"), grid, group, values);
    }
}

void bind_launchers(py::module_& module) {
    bind_arguments(module);
    static PyMemberDef members[] = {
        {"__vectorcalloffset__", T_PYSSIZET, offsetof(Launcher, call), READONLY},
        {"__name__", T_OBJECT, offsetof(Launcher, name), READONLY},
        {"parameters", T_OBJECT, offsetof(Launcher, parameters), READONLY},
        {"assumptions", T_OBJECT, offsetof(Launcher, assumptions), READONLY},
        {"queue", T_OBJECT, offsetof(Launcher, queue), READONLY},
        {},
    };
    PyType_Slot slots[] = {{Py_tp_dealloc, reinterpret_cast<void*>(free_launcher)},
                           {Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
                           {Py_tp_members, members},
                           {}};
    launcher_type =
        add_raw_type(module, {"clary._core.Launcher", sizeof(Launcher), 0,
                              Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots});
    for (const auto& [name, action] :
         {std::pair{"launch", Action::Launch}, {"_time", Action::Time}, {"variant", Action::Plan}}) {
        add_method(
            launcher_type, name,
            [chosen = action](py::handle self, py::handle grid, py::handle group, const py::tuple& values) {
                return convert_and_perform(chosen, self, grid.ptr(), group.ptr(), items_of(values));
            });
    }
    add_method(launcher_type, "time", [](py::handle self, const py::args& objects) {
        return perform_declared(Action::Time, self, items_of(objects), false);
    });
}

}  // namespace clary::bindings
