// The parts of the module `clary._core`.
#pragma once

#include <pybind11/pybind11.h>

namespace clary::bindings {

namespace py = pybind11;

void bind_dtypes(py::module_& module);
void bind_trees(py::module_& module);
void bind_transpiler(py::module_& module);
void bind_interpreter(py::module_& module);
void bind_devices(py::module_& module);
void bind_programs(py::module_& module);
void bind_views(py::module_& module);
void bind_expressions(py::module_& module);
void bind_nodes(py::module_& module);
void bind_operators(py::module_& module);
void bind_launchers(py::module_& module);
void bind_guards(py::module_& module);
void bind_dispatch(py::module_& module);
void bind_gradients(py::module_& module);
void bind_simulator(py::module_& module);
void bind_profiler(py::module_& module);

/// One of the exception classes in `clary._base.errors`.
py::object error_class(const char* name);

}  // namespace clary::bindings
