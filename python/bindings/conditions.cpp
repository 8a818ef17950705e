#include "python/bindings/conditions.hpp"

#include <pybind11/stl.h>

#include <algorithm>

#include "manifest/layout.hpp"
#include "python/bindings/interpreter.hpp"
#include "python/bindings/view.hpp"

namespace clary::bindings {
namespace {

using Values = std::span<const Converted* const>;

/// From a NumPy array's lowest byte to its highest.
runtime::ByteRange host_bytes(py::handle object) {
    const auto array = py::reinterpret_borrow<py::array>(object);
    std::size_t begin = reinterpret_cast<std::uintptr_t>(array.data());
    std::size_t end = begin + static_cast<std::size_t>(array.itemsize());
    for (py::ssize_t axis = 0; axis < array.ndim(); ++axis) {
        if (array.shape(axis) == 0) return {};
        (array.strides(axis) < 0 ? begin : end) +=
            static_cast<std::size_t>((array.shape(axis) - 1) * array.strides(axis));
    }
    return {begin, end};
}

bool share_memory(const Converted& a, const Converted& b) {
    if (a.on_host && b.on_host) return host_bytes(a.object).overlaps(host_bytes(b.object));
    return as_view(a.object.ptr()) != nullptr && as_view(b.object.ptr()) != nullptr &&
           bytes_of(a.object).overlaps(bytes_of(b.object));
}

bool are_disjoint(std::span<const manifest::Parameter> parameters, Values values) {
    for (std::size_t written = 0; written < values.size(); ++written) {
        if (!parameters[written].writes) continue;
        for (std::size_t other = 0; other < values.size(); ++other) {
            if (other != written && share_memory(*values[written], *values[other])) return false;
        }
    }
    return true;
}

std::optional<std::int64_t> extent_of(const Converted& value, std::int64_t axis) {
    if (value.on_host) {
        const auto array = py::reinterpret_borrow<py::array>(value.object);
        if (axis < array.ndim()) return array.shape(axis);
    } else if (const View* view = as_view(value.object.ptr())) {
        if (view->element != nullptr && static_cast<std::size_t>(axis) < view->rank)
            return view->shape.at(axis);
    }
    return std::nullopt;
}

/// A NumPy array is packed on its way to the device.
manifest::Layout layout_of(const Converted& value) {
    if (value.on_host) {
        const auto array = py::reinterpret_borrow<py::array>(value.object);
        return manifest::Layout::of_packed(
            std::vector<std::int64_t>(array.shape(), array.shape() + array.ndim()));
    }
    const auto* array = std::get_if<runtime::ArrayArgument>(&value.argument);
    return array == nullptr ? manifest::Layout{} : manifest::Layout::of(array->shape, array->strides);
}

std::optional<std::int64_t> integer_of(const Converted& value) {
    if (const auto* integer = std::get_if<std::int64_t>(&value.argument)) return *integer;
    if (const auto* truth = std::get_if<bool>(&value.argument)) return *truth ? 1 : 0;
    const auto* scalar = std::get_if<runtime::ValueArgument>(&value.argument);
    if (scalar == nullptr) return std::nullopt;
    if (scalar->element->scalar == manifest::Scalar::Bool && scalar->element->fields.empty())
        return scalar->bytes[0] != std::byte{} ? 1 : 0;
    const std::int64_t integer = PyLong_AsLongLong(value.object.ptr());
    if (PyErr_Occurred() == nullptr) return integer;
    PyErr_Clear();
    return std::nullopt;
}

std::optional<std::int64_t> size_along(const std::optional<runtime::Sizes>& sizes, std::int64_t axis) {
    if (!sizes) return std::nullopt;
    return axis < sizes->rank ? sizes->along.at(axis) : 1;
}

}  // namespace

LaunchSizes read_launch_sizes(py::handle grid, py::handle group, py::handle kernel) {
    LaunchSizes sizes{.group = read_group(group.ptr(), kernel)};
    if (!grid.is_none()) sizes.grid = read_sizes(grid.ptr(), "grid", kernel);
    return sizes;
}

bool Conditions::assumptions_hold(Values values, const LaunchSizes& sizes) const {
    return std::ranges::all_of(assumptions, [&](const manifest::Assumption& assumption) {
        const manifest::Step& step = assumption.number;
        std::optional<std::int64_t> number;
        switch (step.op) {
            case manifest::StepOp::Extent: number = extent_of(*values[step.a], step.b); break;
            case manifest::StepOp::Layout: number = layout_of(*values[step.a]).code; break;
            case manifest::StepOp::Argument: number = integer_of(*values[step.a]); break;
            case manifest::StepOp::GridSize: number = size_along(sizes.grid, step.a); break;
            case manifest::StepOp::GroupSize: number = size_along(sizes.group, step.a); break;
            default: number = are_disjoint(parameters, values) ? 1 : 0;
        }
        return number && assumption.low <= *number && *number <= assumption.high;
    });
}

bool Conditions::copies_stay_true(Values values, std::span<const TableSnapshot> tables) const {
    for (std::size_t position = 0; position < values.size(); ++position) {
        if (!values[position]->on_host || !parameters[position].writes) continue;
        const runtime::ByteRange written = host_bytes(values[position]->object);
        for (const TableSnapshot& table : tables) {
            if (written.overlaps(host_bytes(table.table))) return false;
        }
        for (const Converted* value : values) {
            if (value->zero_d && !value->on_host && written.overlaps(host_bytes(value->zero_d))) return false;
        }
    }
    return true;
}

void bind_conditions(py::module_& module) {
    py::class_<manifest::Assumption>(module, "Assumption")
        .def_property_readonly("is_about_overlap", [](const manifest::Assumption& self) {
            return self.number.op == manifest::StepOp::Disjoint;
        });
    module.def("layout_of", [](py::handle array) { return layout_of(convert(array.ptr())).code; });
    module.def("assumptions_hold",
               [](std::vector<manifest::Parameter> parameters, std::vector<manifest::Assumption> assumptions,
                  const py::tuple& objects, py::handle grid, py::handle group) {
                   if (objects.size() != parameters.size())
                       throw py::type_error("expected a value for each parameter");
                   std::vector<Converted> converted;
                   std::vector<const Converted*> values;
                   converted.reserve(objects.size());
                   for (PyObject* object : items_of(objects)) {
                       Converted& value = converted.emplace_back(convert(object));
                       if (value.zero_d && parameters[values.size()].kind == manifest::ParameterKind::Array)
                           value = as_memory(value);
                       values.push_back(&value);
                   }
                   const Conditions conditions{std::move(parameters), std::move(assumptions)};
                   return conditions.assumptions_hold(values, read_launch_sizes(grid, group, py::none()));
               });
}

}  // namespace clary::bindings
