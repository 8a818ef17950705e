// Hardware, open devices and their memory.
#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <set>

#include "python/bindings/interpreter.hpp"
#include "runtime/buffer.hpp"
#include "runtime/device.hpp"

namespace clary::bindings {
namespace {

std::shared_ptr<runtime::Device> open_for_good(const std::string& selector) {
    // Never closed: opening is slow, and closing would wait for work that Ctrl-C has abandoned.
    static auto& opened = *new std::set<std::shared_ptr<runtime::Device>>;
    std::shared_ptr<runtime::Device> device;
    {
        const WithoutGil released;
        device = runtime::Device::open(selector);
    }
    opened.insert(device);
    return device;
}

runtime::Region region_for(std::size_t offset, const py::array& host) {
    if ((host.flags() & py::array::c_style) == 0) throw py::value_error("the host array is not contiguous");
    return {.offset = offset, .width = static_cast<std::size_t>(host.nbytes())};
}

void bind_hardware(py::module_& module) {
    using runtime::Hardware;
    py::class_<Hardware>(module, "Hardware")
        .def_readonly("name", &Hardware::name)
        .def_readonly("version", &Hardware::version)
        .def_readonly("driver", &Hardware::driver)
        .def_readonly("platform", &Hardware::platform)
        .def_readonly("compute_units", &Hardware::compute_units)
        .def_readonly("global_bytes", &Hardware::global_bytes)
        .def_readonly("has_compiler", &Hardware::has_compiler)
        .def_readonly("holds_one_program", &Hardware::holds_one_program)
        .def_property_readonly("has_float64", [](const Hardware& self) { return self.target.has_float64; })
        .def_property_readonly("kind",
                               [](const Hardware& self) { return runtime::kind_name(self.target.kind); });
    module.def("list_hardware", &runtime::list_hardware, py::return_value_policy::copy,
               py::call_guard<WithoutGil>());
    module.def("select_hardware", &runtime::select_hardware, py::call_guard<WithoutGil>());
    module.def("diagnose_drivers", &runtime::diagnose_drivers);
}

}  // namespace

void bind_devices(py::module_& module) {
    using runtime::Buffer;
    using runtime::Device;
    bind_hardware(module);

    py::class_<Device, std::shared_ptr<Device>>(module, "Queue")
        .def_property_readonly("hardware", &Device::hardware)
        .def("finish", &Device::finish, py::call_guard<WithoutGil>())
        .def("wait", &Device::finish, py::call_guard<WithoutGil>())
        .def("memory_use", [](const Device& self) {
            const runtime::MemoryUse use = self.memory_use();
            return py::make_tuple(use.live_bytes, use.pooled_bytes, use.allocations);
        });
    module.def("open_queue", &open_for_good);

    py::class_<Buffer, std::shared_ptr<Buffer>>(module, "Memory")
        .def(py::init([](const std::shared_ptr<Device>& device, std::size_t size) {
            const WithoutGil released;
            return std::make_shared<Buffer>(device, size);
        }))
        .def_property_readonly("size", &Buffer::size)
        .def("zero", &Buffer::zero, py::call_guard<WithoutGil>())
        .def("copy_from", &Buffer::copy_from, py::call_guard<WithoutGil>())
        .def("read",
             [](const Buffer& self, std::size_t offset, py::array destination) {
                 const runtime::Region region = region_for(offset, destination);
                 void* data = destination.mutable_data();
                 const WithoutGil released;
                 self.read(region, data);
             })
        .def("write", [](Buffer& self, std::size_t offset, const py::array& source) {
            const runtime::Region region = region_for(offset, source);
            const void* data = source.data();
            const WithoutGil released;
            self.write(region, data);
        });
}

}  // namespace clary::bindings
