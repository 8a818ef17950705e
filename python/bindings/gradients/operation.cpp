#include "python/bindings/gradients/operation.hpp"

#include "python/bindings/arguments.hpp"
#include "python/bindings/interpreter.hpp"
#include "python/bindings/overlap.hpp"
#include "python/bindings/verification.hpp"

namespace clary::bindings {

Use::Use(const manifest::Element& type, const Window& window, bool is_written)
    : element(&type), offset(window.offset), bytes(bytes_in(type, window)), writes(is_written) {
    axes.reserve(2 * window.rank);
    for (const auto* numbers : {&window.shape, &window.strides})
        axes.insert(axes.end(), numbers->begin(), numbers->begin() + window.rank);
    if (writes) written = bytes;
}

Window Use::window() const {
    Window window{.offset = offset};
    const std::size_t rank = axes.size() / 2;
    for (std::size_t axis = 0; axis < rank; ++axis) window.append(axes[axis], axes[rank + axis]);
    return window;
}

runtime::ByteRange Use::rows(std::int64_t first, std::int64_t last) const {
    Window part = window();
    if (first == manifest::overflowed || last == manifest::overflowed || bytes.size() == 0) return bytes;
    first = std::clamp<std::int64_t>(first, 0, part.shape[0] - 1);
    part.offset += first * part.strides[0];
    part.shape[0] = std::clamp(last, first, part.shape[0] - 1) - first + 1;
    return bytes_in(*element, part);
}

std::int64_t Use::offset_in(const Located& place) const {
    return bytes.size() == 0 ? 0 : offset + place.shift / static_cast<std::int64_t>(size_of(*element));
}

runtime::ArrayArgument Use::argument(const Located& place) const {
    const std::size_t rank = axes.size() / 2;
    return {.buffer = place.buffer.get(),
            .element = element,
            .offset = offset_in(place),
            .shape = std::span(axes).first(rank),
            .strides = std::span(axes).last(rank)};
}

template <typename Launchable>
void KernelCall::launch(Launchable& kernel, std::span<const Use> uses, std::span<const Located> places,
                        std::span<const runtime::Argument> shadows) const {
    Scratch scratch;
    auto all = scratch.list<runtime::Argument>(arguments.size() + shadows.size());
    all.assign(arguments.begin(), arguments.end());
    for (std::size_t position = 0; position < places.size(); ++position)
        all[uses[position].parameter] = uses[position].argument(places[position]);
    all.insert(all.end(), shadows.begin(), shadows.end());
    if constexpr (std::is_same_v<Launchable, runtime::Kernel>) {
        launch_kernel(kernel, {grid, group, all});
    } else {
        kernel.launch({grid, group, all});
    }
}

template void KernelCall::launch(runtime::Kernel&, std::span<const Use>, std::span<const Located>,
                                 std::span<const runtime::Argument>) const;
template void KernelCall::launch(BuiltDerivative&, std::span<const Use>, std::span<const Located>,
                                 std::span<const runtime::Argument>) const;

void Rule::call(std::span<const Use> uses, std::span<const Located> places) const {
    py::tuple arguments(uses.size());
    for (std::size_t position = 0; position < uses.size(); ++position) {
        const Located& place = places[position];
        arguments[position] = place.buffer
                                  ? py::object(py::make_tuple(place.buffer, uses[position].offset_in(place)))
                                  : py::none();
    }
    call_python(callback, arguments);
}

bool TracedOperation::is_repeatable() const {
    const auto* call = std::get_if<KernelCall>(&work);
    return call == nullptr || call->dependence->facts().is_repeatable;
}

BufferPtr allocate_buffer(const std::shared_ptr<runtime::Device>& device, std::size_t bytes) {
    const WithoutGil released;
    return std::make_shared<runtime::Buffer>(device, bytes);
}

BufferPtr allocate_zeros(const std::shared_ptr<runtime::Device>& device, std::size_t bytes) {
    BufferPtr buffer = allocate_buffer(device, bytes);
    buffer->zero();
    return buffer;
}

void copy_bytes(const Located& from, const Located& to, const runtime::ByteRange& bytes) {
    to.buffer->copy_from(*from.buffer, bytes.begin + from.shift, bytes.begin + to.shift, bytes.size());
}

runtime::ByteRange hull(const runtime::ByteRange& a, const runtime::ByteRange& b) {
    if (a.size() == 0 || b.size() == 0) return a.size() == 0 ? b : a;
    return {std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

}  // namespace clary::bindings
