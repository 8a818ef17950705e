#include "python/bindings/verification.hpp"

#include <pybind11/complex.h>
#include <pybind11/stl.h>

#include <algorithm>

#include "python/bindings/dtype.hpp"
#include "python/bindings/gradients/trace.hpp"
#include "python/bindings/interpreter.hpp"
#include "python/bindings/launcher.hpp"
#include "python/bindings/view.hpp"

namespace clary::bindings {
namespace {

/// The buffers of one launch, each once.
class LaunchMemory {
public:
    LaunchMemory(const manifest::Kernel& kernel, const runtime::Launch& launch) {
        for (std::size_t position = 0; position < launch.arguments.size(); ++position) {
            const runtime::Buffer* buffer = buffer_of(launch.arguments[position]);
            if (buffer == nullptr) continue;
            if (number_of(buffer) == all_.size()) all_.push_back(buffer);
            if (kernel.parameters[position].writes) written_.push_back(buffer);
        }
    }

    std::size_t number_of(const runtime::Buffer* buffer) const {
        return std::ranges::find(all_, buffer) - all_.begin();
    }

    /// Not if two of them share bytes that are written, as another library's buffers may.
    bool can_be_copied() const {
        const auto whole = [](const runtime::Buffer* buffer) {
            return buffer->place().locate({0, buffer->size()});
        };
        return std::ranges::none_of(written_, [&](const runtime::Buffer* written) {
            return std::ranges::any_of(all_, [&](const runtime::Buffer* other) {
                return other != written && whole(other).overlaps(whole(written));
            });
        });
    }

    // The bytes of each, by its number. None if they came from a launch that failed.
    py::object peek_all() const { return peek(all_); }
    py::object peek_written() const { return peek(written_); }

private:
    py::object peek(const std::vector<const runtime::Buffer*>& buffers) const {
        py::dict contents;
        for (const runtime::Buffer* buffer : buffers) {
            const py::int_ number(number_of(buffer));
            if (contents.contains(number)) continue;
            py::array_t<std::uint8_t> bytes(static_cast<py::ssize_t>(buffer->size()));
            if (buffer->peek(bytes.mutable_data())) return py::none();
            contents[number] = bytes;
        }
        return contents;
    }

    std::vector<const runtime::Buffer*> all_;
    std::vector<const runtime::Buffer*> written_;
};

/// An argument as a launcher takes it, but an array as the fields of `clary._verify.recorded.Placed`.
struct ArgumentInPython {
    py::object operator()(const runtime::ArrayArgument& array) const {
        py::object sampling = py::none();
        if (array.sampling)
            sampling = py::make_tuple(array.sampling->filter_name(), array.sampling->border_name());
        return py::make_tuple(memory.number_of(array.buffer), dtype_of(*array.element), array.offset,
                              tuple_of(array.shape), tuple_of(array.strides), sampling);
    }
    py::object operator()(const runtime::BufferArgument& bytes) const {
        const std::size_t length = bytes.buffer->size() / manifest::size_of(parameter.element);
        return py::make_tuple(memory.number_of(bytes.buffer), dtype_of(parameter.element), 0,
                              py::make_tuple(length), py::make_tuple(1));
    }
    py::object operator()(const runtime::ValueArgument& value) const {
        const manifest::Element& element = value.element != nullptr ? *value.element : parameter.element;
        return py::array(dtype_of(element), std::vector<py::ssize_t>{1}, value.bytes.data())[py::int_(0)];
    }
    py::object operator()(const runtime::HugeInteger& huge) const { return py::float_(huge.value); }
    /// A number or local memory. The planner has refused the kinds that only hand-written C takes.
    template <typename Plain>
    py::object operator()(const Plain& plain) const {
        return py::cast(plain, py::return_value_policy::copy);
    }

    const LaunchMemory& memory;
    const manifest::Parameter& parameter;
};

}  // namespace

Verification::Verification(runtime::Kernel& kernel, py::object verifier)
    : kernel_(kernel), verifier_(std::move(verifier)), is_seen_(kernel.manifest().variants.size()) {
    if (by_kernel == nullptr) by_kernel = new std::map<const runtime::Kernel*, Verification*>;
    (*by_kernel)[&kernel] = this;
}

Verification::~Verification() {
    if (const auto found = by_kernel->find(&kernel_); found != by_kernel->end() && found->second == this)
        by_kernel->erase(found);
}

void Verification::launch(const runtime::Launch& launch) {
    const runtime::PreparedLaunch prepared = kernel_.prepare(launch);
    if (prepared.is_empty() || is_seen_[prepared.variant]) return kernel_.launch(launch);
    const LaunchMemory memory(kernel_.manifest(), launch);
    const py::tuple grid = tuple_of(launch.grid);
    const bool is_wanted =
        memory.can_be_copied() && call_python(verifier_.attr("wants"), py::make_tuple(grid)).cast<bool>();
    const py::object before = is_wanted ? memory.peek_all() : py::none();
    kernel_.launch(launch);
    if (before.is_none()) return;
    is_seen_[prepared.variant] = true;
    py::list values;
    for (std::size_t position = 0; position < launch.arguments.size(); ++position)
        values.append(std::visit(ArgumentInPython{memory, kernel_.manifest().parameters[position]},
                                 launch.arguments[position]));
    call_python(verifier_.attr("verify"),
                py::make_tuple(prepared.variant, grid,
                               launch.group ? py::object(tuple_of(*launch.group)) : py::none(), values,
                               before, memory.peek_written()));
}

}  // namespace clary::bindings
