// Hardware, open devices and their memory.
#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <bit>
#include <set>

#include "python/bindings/gradients/hooks.hpp"
#include "python/bindings/interpreter.hpp"
#include "runtime/device/buffer.hpp"
#include "runtime/device/device.hpp"
#include "runtime/opencl/selection.hpp"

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

/// (count, pitch) for the rows, then for the slices, that the host's bytes are spread over.
using Steps = std::vector<std::pair<std::size_t, std::size_t>>;

runtime::Region region_for(std::size_t offset, const py::array& host, Steps steps) {
    if ((host.flags() & py::array::c_style) == 0) throw py::value_error("the host array is not contiguous");
    steps.resize(2, {1, 0});
    const std::size_t runs = std::max<std::size_t>(steps[0].first * steps[1].first, 1);
    return {.offset = offset,
            .width = static_cast<std::size_t>(host.nbytes()) / runs,
            .rows = steps[0].first,
            .row_pitch = steps[0].second,
            .slices = steps[1].first,
            .slice_pitch = steps[1].second};
}

/// Python holds handles and addresses as integers.
template <typename Handle>
Handle handle_at(std::uintptr_t address) {
    return std::bit_cast<Handle>(address);
}

template <typename Handle>
std::shared_ptr<runtime::Device> adopt_device(std::uintptr_t address) {
    return runtime::Device::adopt(handle_at<Handle>(address));
}

/// The deleter of memory that belongs to a Python object. Retaining the handle is not enough: PyOpenCL's
/// pools reuse a buffer once its object has gone.
struct Borrowed {
    void operator()(runtime::Buffer*) {
        buffer.reset();
        owner = {};
    }

    std::shared_ptr<runtime::Buffer> buffer;
    py::object owner;
};

std::shared_ptr<runtime::Buffer> owned_by(py::object owner, const std::shared_ptr<runtime::Buffer>& buffer) {
    return {buffer.get(), Borrowed{buffer, std::move(owner)}};
}

/// The mapped bytes. They keep the memory alive.
py::array map_memory(const py::object& self, std::size_t offset, std::size_t size, bool writable) {
    auto& buffer = self.cast<runtime::Buffer&>();
    note_write(buffer, {offset, writable ? offset + size : offset}, Outside::Host);
    void* mapped = nullptr;
    {
        const WithoutGil released;
        mapped = buffer.map(offset, size, writable);
    }
    return py::array_t<std::uint8_t>(static_cast<py::ssize_t>(size), static_cast<std::uint8_t*>(mapped),
                                     self);
}

void bind_memory(py::module_& module) {
    using runtime::Buffer;
    using DevicePtr = std::shared_ptr<runtime::Device>;
    py::class_<Buffer, std::shared_ptr<Buffer>>(module, "Memory")
        .def(py::init([](const DevicePtr& device, std::size_t size) {
            BufferPtr buffer = allocate_buffer(device, size);
            note_allocation(buffer);
            return buffer;
        }))
        .def_static("adopt",
                    [](const DevicePtr& device, std::uintptr_t address, py::object owner) {
                        return owned_by(std::move(owner), Buffer::adopt(device, handle_at<cl_mem>(address)));
                    })
        .def_static("over_host",
                    [](const DevicePtr& device, std::uintptr_t address, std::size_t size, py::object owner) {
                        return owned_by(std::move(owner),
                                        Buffer::over_host(device, handle_at<void*>(address), size));
                    })
        .def_property_readonly("owner",
                               [](const std::shared_ptr<Buffer>& self) -> py::object {
                                   const auto* borrowed = std::get_deleter<Borrowed>(self);
                                   return borrowed != nullptr ? borrowed->owner : py::none();
                               })
        .def("keep_images", &Buffer::keep_images)
        .def("update_host", &Buffer::update_host, py::call_guard<WithoutGil>())
        .def("share",
             [](Buffer& self) {
                 note_write(self, {0, self.size()}, Outside::Library);
                 return std::bit_cast<std::uintptr_t>(self.share());
             })
        .def("lend",
             [](Buffer& self) {
                 const auto [queue, memory] = self.lend();
                 return std::pair(std::bit_cast<std::uintptr_t>(queue),
                                  std::bit_cast<std::uintptr_t>(memory));
             })
        .def_property_readonly("size", &Buffer::size)
        .def_property_readonly("writable", &Buffer::writable)
        .def_property_readonly("place",
                               [](const Buffer& self) {
                                   return std::pair(std::bit_cast<std::uintptr_t>(self.place().root),
                                                    self.place().start);
                               })
        .def("zero",
             [](const BufferPtr& self) {
                 fill_traced(self, {0, self->size()}, [](Buffers buffers) {
                     const WithoutGil released;
                     buffers[0]->zero();
                 });
             })
        .def("fill",
             [](const BufferPtr& self, std::size_t offset, std::size_t size, const std::string& pattern) {
                 fill_traced(self, {offset, offset + size}, [=](Buffers buffers) {
                     const WithoutGil released;
                     buffers[0]->fill(offset, size, std::as_bytes(std::span(pattern)));
                 });
             })
        .def("copy_from",
             [](Buffer& self, const Buffer& source, std::size_t from, std::size_t offset, std::size_t size) {
                 note_read(source, Outside::Kernel);
                 note_write(self, {offset, offset + size}, Outside::Kernel);
                 const WithoutGil released;
                 self.copy_from(source, from, offset, size);
             })
        .def(
            "read",
            [](const Buffer& self, std::size_t offset, py::array destination, const Steps& steps) {
                const runtime::Region region = region_for(offset, destination, steps);
                void* data = destination.mutable_data();
                note_read(self, Outside::Host);
                const WithoutGil released;
                self.read(region, data);
            },
            py::arg("offset"), py::arg("destination"), py::arg("steps") = py::tuple())
        .def(
            "write",
            [](Buffer& self, std::size_t offset, const py::array& source, const Steps& steps) {
                const runtime::Region region = region_for(offset, source, steps);
                const void* data = source.data();
                note_write(self, {offset, offset + region.span()}, Outside::Host);
                const WithoutGil released;
                self.write(region, data);
            },
            py::arg("offset"), py::arg("source"), py::arg("steps") = py::tuple())
        .def("map", &map_memory)
        .def("unmap", [](Buffer& self, py::array mapped) {
            void* data = mapped.mutable_data();
            const WithoutGil released;
            self.unmap(data);
        });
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
        .def_readonly("alignment", &Hardware::alignment)
        .def_readonly("largest_group", &Hardware::largest_group)
        .def_readonly("shares_host_memory", &Hardware::shares_host_memory)
        .def_property_readonly("keeps_mappings",
                               [](const Hardware& self) { return self.quirks.keeps_mappings; })
        .def_readonly("has_compiler", &Hardware::has_compiler)
        .def_property_readonly("holds_one_program",
                               [](const Hardware& self) { return self.quirks.holds_one_program; })
        .def_readonly("outdates_loader", &Hardware::outdates_loader)
        .def_property_readonly("has_float64", [](const Hardware& self) { return self.target.has_float64; })
        .def_property_readonly("local_bytes", [](const Hardware& self) { return self.target.local_bytes; })
        .def_property_readonly("scheduled_as",
                               [](const Hardware& self) { return runtime::kind_name(self.target.kind); })
        .def_property_readonly("kind", [](const Hardware& self) { return runtime::kind_name(self.kind); });
    module.def("list_hardware", &runtime::list_hardware, py::return_value_policy::copy,
               py::call_guard<WithoutGil>());
    module.def("select_hardware", &runtime::select_hardware, py::call_guard<WithoutGil>());
    module.def("diagnose_drivers", &runtime::diagnose_drivers);
}

}  // namespace

void bind_devices(py::module_& module) {
    using runtime::Device;
    bind_hardware(module);

    py::class_<Device, std::shared_ptr<Device>>(module, "OpenDevice")
        .def_property_readonly("hardware", &Device::hardware)
        .def_property_readonly(
            "handle", [](Device& self) { return std::bit_cast<std::uintptr_t>(self.export_queue()); })
        .def("finish", &Device::finish, py::call_guard<WithoutGil>())
        .def("wait", &Device::finish, py::call_guard<WithoutGil>())
        .def("empty_pool", &Device::empty_pool, py::call_guard<WithoutGil>())
        .def("fusion_status",
             [](Device& self) {
                 const runtime::FusionStatus status = self.fusion_status();
                 return py::make_tuple(status.launches, status.is_undecided, status.reason);
             })
        .def("most_memory_used", [](const Device& self) { return self.memory_use().most_bytes; })
        .def("memory_use", [](const Device& self) {
            const runtime::MemoryUse use = self.memory_use();
            return py::make_tuple(use.live_bytes, use.pooled_bytes, use.allocations);
        });
    module.def("open_device", &open_for_good);
    module.def("adopt_queue", &adopt_device<cl_command_queue>);
    module.def("adopt_context", &adopt_device<cl_context>);
    bind_memory(module);
}

}  // namespace clary::bindings
