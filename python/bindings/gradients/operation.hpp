// A step of a traced function, in a form that can run again on other buffers.
#pragma once

#include <functional>
#include <memory>
#include <variant>
#include <vector>

#include "python/bindings/gradients/derivatives.hpp"
#include "python/bindings/window.hpp"
#include "runtime/device/buffer.hpp"

namespace clary::bindings {

using BufferPtr = std::shared_ptr<runtime::Buffer>;
using Buffers = std::span<const BufferPtr>;

/// Stands for one buffer of the traced function, even after that is freed.
using BufferId = std::size_t;

/// Where a buffer's contents are now: each byte is `shift` further into `buffer`.
struct Located {
    BufferPtr buffer;
    std::int64_t shift = 0;
};

/// An array that an operation takes.
struct Use {
    Use(const manifest::Element& type, const Window& window, bool is_written);

    Window window() const;
    /// The bytes of some rows along its first axis, as far as it has them.
    runtime::ByteRange rows(std::int64_t first, std::int64_t last) const;
    std::int64_t offset_in(const Located& place) const;
    /// It points into this and into `place`.
    runtime::ArrayArgument argument(const Located& place) const;

    BufferId buffer = 0;
    const manifest::Element* element;
    std::int64_t offset;
    std::vector<std::int64_t> axes;  ///< The extents, and then the strides.
    runtime::ByteRange bytes;
    runtime::ByteRange written;  ///< Empty if none of them are.
    runtime::ByteRange needed;   ///< What the adjoint reads of the buffer, as it was before the operation.
    runtime::ByteRange passed;   ///< What must lie around that, for the adjoint to take its arguments.
    int parameter = 0;
    bool reads = false;
    bool writes;
    bool is_input = false;   ///< It is active before the operation.
    bool is_output = false;  ///< The operation gives it active values.
    bool activates = false;  ///< Its buffer was passive until then.
};

struct KernelCall {
    /// With these arguments for its arrays, and with more after its own.
    template <typename Launchable>
    void launch(Launchable& kernel, std::span<const Use> uses, std::span<const Located> places,
                std::span<const runtime::Argument> shadows = {}) const;

    py::object entry;  ///< It keeps the next two alive.
    runtime::Kernel* primal;
    Dependence* dependence;
    runtime::Sizes grid;
    std::optional<runtime::Sizes> group;
    std::vector<runtime::Argument> arguments;  ///< Those for arrays are stale.
    std::vector<py::object> values;            ///< What the others point into.
};

/// Work that is no kernel and has no derivative. It takes the buffer of each use.
using Effect = std::function<void(Buffers)>;

/// A derivative that Python computes. Its uses are the arrays that it reads, then its sources, and then its
/// results. The callback takes a (memory, offset) for each: of the array, or of the shadow of a source or a
/// result. A passive source has None.
struct Rule {
    py::object callback;
    std::size_t read_count;
    std::size_t source_count;

    void call(std::span<const Use> uses, std::span<const Located> places) const;
};

struct TracedOperation {
    /// Whether running it again gives the same results, to rounding.
    bool is_repeatable() const;

    std::vector<Use> uses;
    std::variant<KernelCall, Effect, Rule> work;
    std::uint64_t caller = 0;  ///< Its tag, if a profile was running.
};

BufferPtr allocate_buffer(const std::shared_ptr<runtime::Device>& device, std::size_t bytes);
BufferPtr allocate_zeros(const std::shared_ptr<runtime::Device>& device, std::size_t bytes);
void copy_bytes(const Located& from, const Located& to, const runtime::ByteRange& bytes);

/// The least range that holds both.
runtime::ByteRange hull(const runtime::ByteRange& a, const runtime::ByteRange& b);

inline bool holds(const runtime::ByteRange& outer, const runtime::ByteRange& inner) {
    return outer.begin <= inner.begin && inner.end <= outer.end;
}

}  // namespace clary::bindings
