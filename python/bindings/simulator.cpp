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
            .quirks = {.keeps_mappings = true}};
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
        if (view->storage->value()->buffer != nullptr)
            formal.refuse(runtime::ErrorKind::Value, "expects memory on the simulator, got that of a device");
        size = view->storage->value()->bytes();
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

template <typename Noted>
py::tuple span_of(const Noted& noted) {
    return py::make_tuple(noted.span.line, noted.span.column, noted.span.end_line, noted.span.end_column);
}

void bind_notes(py::module_& module) {
    using transpiler::FunctionNotes, transpiler::Note, transpiler::NotedType, transpiler::Role;
    py::enum_<Role>(module, "Role")
        .value("REACHED", Role::Reached)
        .value("PLACE", Role::Place)
        .value("VALUE", Role::Value)
        .value("UPDATED", Role::Updated)
        .value("PARAMETER", Role::Parameter)
        .value("RETURNED", Role::Returned)
        .value("ASSIGNED", Role::Assigned)
        .value("MERGED", Role::Merged)
        .value("REPEATED", Role::Repeated)
        .value("LANES", Role::Lanes)
        .value("CALL", Role::Call)
        .value("METHOD", Role::Method)
        .value("CALLEE", Role::Callee)
        .value("MAPPED", Role::Mapped)
        .value("OUTPUT", Role::Output)
        .value("ARGUMENTS", Role::Arguments)
        .value("OPERATION", Role::Operation)
        .value("OPERANDS", Role::Operands)
        .value("COMPARED", Role::Compared);
    py::class_<NotedType>(module, "NotedType")
        .def_property_readonly("dtype", [](const NotedType& type) { return dtype_of(type.element); })
        .def_readonly("kind", &NotedType::kind)
        .def_readonly("rank", &NotedType::rank)
        .def_readonly("literal", &NotedType::literal)
        .def_readonly("quotient", &NotedType::quotient)
        .def_readonly("zero_d", &NotedType::zero_d)
        .def_readonly("computed", &NotedType::computed)
        .def_readonly("can_change", &NotedType::can_change)
        .def_readonly("of_class", &NotedType::of_class)
        .def_readonly("text", &NotedType::text)
        .def_readonly("shape", &NotedType::shape)
        .def_readonly("parts", &NotedType::parts);
    py::class_<Note>(module, "Note")
        .def_property_readonly("span", &span_of<Note>)
        .def_readonly("role", &Note::role)
        .def_readonly("copy", &Note::copy)
        .def_readonly("name", &Note::name)
        .def_readonly("type", &Note::type)
        .def_readonly("inner", &Note::inner);
    py::class_<FunctionNotes>(module, "FunctionNotes")
        .def_property_readonly("span", &span_of<FunctionNotes>)
        .def_readonly("home", &FunctionNotes::home)
        .def_readonly("notes", &FunctionNotes::notes);
}

}  // namespace

void bind_simulator(py::module_& module) {
    using transpiler::SimulatedForm;
    bind_notes(module);
    py::class_<SimulatedForm>(module, "SimulatedForm")
        .def_property_readonly("kernels", [](const SimulatedForm& form) { return form.manifest.kernels; })
        .def("notes", [](const SimulatedForm& form, std::size_t kernel) { return form.notes.at(kernel); });
    module.def("simulated_hardware", &simulated_hardware);
    module.def("simulated_sizes", &simulated_sizes);
    module.def("simulated_argument", &simulated_argument);
}

}  // namespace clary::bindings
