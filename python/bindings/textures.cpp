#include "python/bindings/textures.hpp"

#include <fmt/format.h>

#include <bit>

#include "python/bindings/dtype.hpp"
#include "runtime/device/device.hpp"

namespace clary::bindings {
namespace {

std::size_t position_of(py::handle name, std::span<const std::string_view> names, const char* what) {
    for (std::size_t position = 0; py::isinstance<py::str>(name) && position < names.size(); ++position) {
        if (name.equal(py::str(names[position]))) return position;
    }
    throw py::value_error(fmt::format("the {} must be one of '{}', got {:.100}", what,
                                      fmt::join(names, "', '"), py::repr(name).cast<std::string>()));
}

void bind_sampler(py::module_& module) {
    using runtime::SamplerArgument;
    const auto parts = [](const SamplerArgument& self) {
        return py::make_tuple(self.sampling.filter_name(), self.sampling.border_name(), self.is_normalised);
    };
    py::class_<SamplerArgument>(module, "Sampler",
                                "The argument for a `sampler_t` of hand-written C. If it is `normalized`, "
                                "coordinates run from 0 to 1.")
        .def(py::init([](py::handle filter, py::handle border, bool normalized) {
                 return runtime::make_sampler(read_sampling(filter, border), normalized);
             }),
             py::arg("filter") = "linear", py::arg("border") = "clamp", py::arg("normalized") = false)
        .def_property_readonly("filter",
                               [](const SamplerArgument& self) { return self.sampling.filter_name(); })
        .def_property_readonly("border",
                               [](const SamplerArgument& self) { return self.sampling.border_name(); })
        .def_readonly("normalized", &SamplerArgument::is_normalised)
        .def(
            "__eq__",
            [=](const SamplerArgument& self, const SamplerArgument& other) {
                return parts(self).equal(parts(other));
            },
            py::is_operator())
        .def("__hash__", [=](const SamplerArgument& self) { return py::hash(parts(self)); })
        .def("__repr__",
             [=](const SamplerArgument& self) {
                 return py::str("clary.Sampler({!r}, {!r}, normalized={})").format(*parts(self));
             })
        .def("__reduce__", [=](const SamplerArgument& self) {
            return py::make_tuple(py::type::of<SamplerArgument>(), parts(self));
        });
}

}  // namespace

manifest::Sampling read_sampling(py::handle filter, py::handle border) {
    return {static_cast<manifest::Filter>(position_of(filter, manifest::filter_names, "filter")),
            static_cast<manifest::Border>(position_of(border, manifest::border_names, "border"))};
}

void bind_textures(py::module_& module) {
    bind_sampler(module);
    py::class_<runtime::ForeignArgument>(module, "ForeignHandle")
        .def(py::init(
                 [](std::uintptr_t handle, std::uintptr_t context, bool is_sampler, py::handle /*owner*/) {
                     return runtime::ForeignArgument{std::bit_cast<const void*>(handle),
                                                     std::bit_cast<const void*>(context), is_sampler};
                 }),
             py::keep_alive<1, 5>());
    module.def("make_texture", [](py::handle self, py::handle filter, py::handle border, bool has_images) {
        View& view = require_view(self);
        view.sampling = read_sampling(filter, border);
        view.is_texture = true;
        view.has_images = has_images;
    });
    module.def("sampling_of", [](py::handle object) -> py::object {
        const View* view = as_view(object.ptr());
        if (view == nullptr || !view->is_texture) return py::none();
        return py::make_tuple(view->sampling.filter_name(), view->sampling.border_name(), uses_images(*view));
    });
    module.def("longest_filtered_side", [](const runtime::Device& device, const py::dtype& dtype, int axes) {
        return device.longest_filtered_side(element_of(dtype).scalar, axes);
    });
}

}  // namespace clary::bindings
