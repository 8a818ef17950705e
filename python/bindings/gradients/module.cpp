// The traces, as clary._gradients sees them.
#include <pybind11/stl.h>

#include "python/bindings/expressions/evaluate.hpp"
#include "python/bindings/gradients/tangents.hpp"
#include "python/bindings/gradients/tape.hpp"
#include "python/bindings/interpreter.hpp"
#include "python/bindings/view.hpp"

namespace clary::bindings {
namespace {

/// The arrays of an operation that Python describes.
struct Described {
    Use& add(py::handle array, bool writes) {
        const View& view = require_view(array);
        const ValuePtr value = writes ? settled(*view.storage) : stored(*view.storage);
        if (value->buffer == nullptr || view.element == nullptr)
            throw py::type_error("gradients need arrays on an OpenCL device, and the simulator is none");
        buffers.push_back(value->memory.cast<BufferPtr>());
        return uses.emplace_back(*view.element, view, writes);
    }

    std::vector<Use> uses;
    std::vector<BufferPtr> buffers;
};

void apply_rule(Trace& trace, const py::object& callback, const py::sequence& read,
                const py::sequence& sources, const py::sequence& results) {
    Described all;
    for (const py::handle array : read) {
        Use& use = all.add(array, false);
        use.reads = true;
        use.needed = use.passed = use.bytes;
    }
    for (const py::handle array : sources) all.add(array, false);
    for (const py::handle array : results) all.add(array, false).is_output = true;
    trace.perform({std::move(all.uses), Rule{callback, read.size(), sources.size()}}, all.buffers);
}

void run_in_place(Trace& trace, const py::object& function, py::handle array) {
    Described all;
    all.add(array, true).reads = true;
    const auto effect = [function](Buffers buffers) {
        const Untraced untraced;
        call_python(function, py::make_tuple(buffers[0]));
    };
    trace.perform({std::move(all.uses), effect}, all.buffers);
}

bool is_active(py::handle array) {
    if (!is_differentiating() || as_view(array.ptr()) == nullptr) return false;
    const runtime::Buffer* buffer = stored(*require_view(array).storage)->buffer;
    return buffer != nullptr && !current_trace->is_passive && current_trace->is_active(*buffer);
}

py::object peek(py::handle array, const py::object& read) {
    if (!is_active(array)) return call_python(read, py::tuple());
    const std::shared_ptr<Trace> trace = current_trace->shared_from_this();
    trace->is_passive = true;
    PyObject* result = without_unwinding([&] { return PyObject_CallNoArgs(read.ptr()); });
    trace->is_passive = false;
    return checked(result);
}

}  // namespace

void bind_gradients(py::module_& module) {
    bind_built_derivative(module);
    py::class_<Trace, std::shared_ptr<Trace>>(module, "Trace")
        .def("open", &Trace::open)
        .def("close", &Trace::close)
        .def_readwrite("is_passive", &Trace::is_passive)
        .def("apply_rule", &apply_rule)
        .def("run_in_place", &run_in_place);
    py::class_<Tangents, Trace, std::shared_ptr<Tangents>>(module, "Tangents").def(py::init<>());
    py::class_<Tape, Trace, std::shared_ptr<Tape>>(module, "Tape")
        .def(py::init<>())
        .def("pause_saving", [](Tape& self) { self.segmenter().pause(); })
        .def("resume_saving", [](Tape& self) { self.segmenter().resume(); })
        .def("finish", &Tape::finish)
        .def("run_backward", &Tape::run_backward);
    module.def("current_trace",
               [] { return is_differentiating() ? current_trace->shared_from_this() : nullptr; });
    module.def("is_active", &is_active);
    module.def("peek", &peek);
}

}  // namespace clary::bindings
