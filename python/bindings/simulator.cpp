// What the simulator takes from C++: the typing notes, and a device's rules for arguments and grids.
#include <pybind11/stl.h>

#include <algorithm>

#include "python/bindings/dtype.hpp"
#include "python/bindings/launcher.hpp"
#include "python/bindings/view.hpp"
#include "runtime/launch/binding.hpp"
#include "runtime/launch/work_size.hpp"
#include "transpiler/transpile.hpp"

namespace clary::bindings {
namespace {

/// With the limits of a common GPU.
runtime::Hardware simulated_hardware() {
    constexpr std::size_t largest_group = 1024;
    return {.name = "Python simulator",
            .target = {.kind = manifest::DeviceKind::Other},
            .largest_group = largest_group,
            .group_limits = {largest_group, largest_group, largest_group},
            .shares_host_memory = true,
            .keeps_mappings = true};
}

/// The grid and the work-group.
py::tuple simulated_sizes(const manifest::Kernel& kernel, py::handle launcher, py::handle grid,
                          py::handle group) {
    const runtime::Hardware hardware = simulated_hardware();
    const runtime::Launch launch{read_sizes(grid.ptr(), "grid", launcher), read_group(group.ptr(), launcher)};
    runtime::check_sizes(kernel, hardware, launch);
    warn_of_rank(kernel, launch.grid);
    runtime::WorkSize sides{1, 1, 1};
    if (kernel.cooperative && std::ranges::count(launch.grid.along, 0) == 0) {
        sides = runtime::cooperative_group(kernel, hardware, launch,
                                           {hardware.largest_group, hardware.group_limits});
    }
    return py::make_tuple(tuple_of(launch.grid), py::tuple(py::cast(sides)));
}

/// The bytes of a value, or else the range of bytes in its memory that the parameter reaches.
py::object simulated_argument(const manifest::Kernel& kernel, std::size_t position, py::handle value) {
    const runtime::Formal formal(nullptr, kernel, kernel.parameters.at(position), false);
    Converted converted = convert(value.ptr());
    const View* view = as_view(converted.object.ptr());
    std::size_t size = 0;
    if (view != nullptr) {
        if (view->buffer != nullptr)
            formal.refuse(runtime::ErrorKind::Value, "expects memory on the simulator, got that of a device");
        size = py::getattr(view->memory, "size").cast<std::size_t>();
        converted.argument = runtime::BufferArgument{.writable = view->writable};
    }
    if (view != nullptr && view->element != nullptr) {
        converted.argument = runtime::ArrayArgument{.element = view->element,
                                                    .offset = view->offset,
                                                    .shape = {view->shape.data(), view->rank},
                                                    .strides = {view->strides.data(), view->rank},
                                                    .writable = view->writable};
    }
    runtime::Binding binding;
    runtime::bind_without_device(formal, converted.argument, size, binding);
    if (binding.form == runtime::Binding::Form::Value)
        return py::bytes(static_cast<const char*>(binding.value), binding.size);
    return py::make_tuple(binding.bytes.begin, view != nullptr ? binding.bytes.end : binding.size);
}

py::tuple span_tuple(const syntax::Span& span) {
    return py::make_tuple(span.line, span.column, span.end_line, span.end_column);
}

/// As the fields of `clary._simulator.notes.Type`.
py::tuple type_tuple(const transpiler::NotedType& type) {
    py::list parts;
    for (const transpiler::NotedType& part : type.parts) parts.append(type_tuple(part));
    return py::make_tuple(type.kind, dtype_of(type.element), type.rank, type.literal, type.quotient,
                          type.text, py::tuple(parts));
}

/// By key: (home, span, [(role, span, copy, name, type), ...]).
py::dict notes_of(const transpiler::SimulatedForm& form, std::size_t kernel) {
    py::dict functions;
    for (const auto& [key, function] : form.notes.at(kernel)) {
        py::list notes;
        for (const transpiler::Note& note : function.notes) {
            notes.append(py::make_tuple(note.role, span_tuple(note.span), note.copy, note.name,
                                        type_tuple(note.type)));
        }
        functions[py::str(key)] = py::make_tuple(function.home, span_tuple(function.span), notes);
    }
    return functions;
}

}  // namespace

void bind_simulator(py::module_& module) {
    using transpiler::SimulatedForm;
    py::class_<SimulatedForm>(module, "SimulatedForm")
        .def_property_readonly("kernels", [](const SimulatedForm& form) { return form.manifest.kernels; })
        .def("notes", &notes_of);
    module.def("simulated_hardware", &simulated_hardware);
    module.def("simulated_sizes", &simulated_sizes);
    module.def("simulated_argument", &simulated_argument);
}

}  // namespace clary::bindings
