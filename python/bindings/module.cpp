#include "python/bindings/module.hpp"

namespace clary::bindings {

py::object error_class(const char* name) {
    return py::module_::import("clary._base.errors").attr(name);
}

}  // namespace clary::bindings

PYBIND11_MODULE(_core, module) {
    using namespace clary::bindings;
    bind_dtypes(module);
    bind_trees(module);
    bind_transpiler(module);
    bind_interpreter(module);
    bind_devices(module);
    bind_programs(module);
    bind_views(module);
    bind_expressions(module);
    bind_nodes(module);
    bind_operators(module);
    bind_launchers(module);
    bind_guards(module);
    bind_dispatch(module);
    bind_gradients(module);
    bind_simulator(module);
    bind_profiler(module);
}
