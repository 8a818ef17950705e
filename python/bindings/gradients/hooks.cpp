#include "python/bindings/gradients/hooks.hpp"

#include <fmt/format.h>

#include "python/bindings/gradients/trace.hpp"
#include "python/bindings/interpreter.hpp"

namespace clary::bindings {
namespace {

[[noreturn]] void refuse(const Trace& trace, Outside by) {
    constexpr std::array causes{
        "be taken to the host, as a number or a NumPy array, since its gradient would be lost. Keep it on "
        "the device, with clary.numpy's functions and arrays",
        "be shared with another library, which gives no gradient. Use @clary.custom_gradient to supply one",
        "go to hand-written C, a bundle or a timed launch, which give no gradient. Launch a Python kernel as "
        "kernel[grid](...), or use @clary.custom_gradient",
        "be used by another thread, or within another gradient: Clary takes first derivatives, of one "
        "thread's work. Compute it in the function itself"};
    throw py::type_error(fmt::format(
        "while a gradient is taken, an array that depends on the inputs cannot {}; or, for its value alone, "
        "take clary.stop_gradient(array).",
        causes.at(static_cast<std::size_t>(
            &trace == current_trace || by == Outside::Host ? by : Outside::OtherTrace))));
}

/// Outside::OtherTrace says that the current trace knows of the access, and only the others count.
void note_access(const runtime::Buffer& buffer, const runtime::ByteRange& written, Outside by) {
    // By position, since saving may let another thread end its trace.
    for (std::size_t position = 0; position < open_traces().size(); ++position) {
        const std::shared_ptr<Trace> trace = open_traces()[position]->shared_from_this();
        if (by == Outside::OtherTrace && trace.get() == current_trace) continue;
        if (trace->is_active(buffer)) refuse(*trace, by);
        if (written.size() != 0) trace->overwrite(buffer, written);
    }
}

}  // namespace

std::vector<Trace*>& open_traces() {
    static auto& traces = *new std::vector<Trace*>;
    return traces;
}

void note_read(const runtime::Buffer& buffer, Outside by) {
    note_access(buffer, {}, is_differentiating() && current_trace->is_passive ? Outside::OtherTrace : by);
}

void note_write(const runtime::Buffer& buffer, const runtime::ByteRange& bytes, Outside by) {
    note_access(buffer, bytes, by);
}

void note_launch(const manifest::Kernel& kernel, std::span<const Converted* const> values, Outside by) {
    if (open_traces().empty()) return;
    for (std::size_t position = 0; position < std::min(values.size(), kernel.parameters.size()); ++position) {
        if (const runtime::Buffer* buffer = buffer_of(values[position]->argument))
            note_access(*buffer, {0, kernel.parameters[position].writes ? buffer->size() : 0}, by);
    }
}

void note_allocation(const BufferPtr& buffer) {
    if (is_differentiating()) current_trace->allocate(buffer);
}

void fill_traced(const BufferPtr& buffer, const runtime::ByteRange& bytes, const Effect& fill) {
    if (is_differentiating()) {
        static const manifest::Element byte;
        Window window = Window::packed(std::array{static_cast<std::int64_t>(bytes.size())});
        window.offset = static_cast<std::int64_t>(bytes.begin);
        return current_trace->perform({{Use(byte, window, true)}, fill}, {&buffer, 1});
    }
    note_write(*buffer, bytes, Outside::Host);
    fill({&buffer, 1});
}

}  // namespace clary::bindings
