// Follows which buffers depend on a function's inputs, as that function runs.
#pragma once

#include <deque>
#include <map>
#include <tuple>
#include <unordered_map>

#include "python/bindings/gradients/hooks.hpp"

namespace clary::bindings {

/// Null if the argument is no memory.
const runtime::Buffer* buffer_of(const runtime::Argument& argument);

/// Arrays of one type: by a power of two that bounds their span, then by its start, and then by their axes.
using ActiveParts = std::map<std::tuple<std::size_t, std::size_t, std::vector<std::int64_t>>, Use>;

/// What a trace knows of a buffer.
struct TracedBuffer {
    std::weak_ptr<runtime::Buffer> original;
    std::shared_ptr<runtime::Device> device;
    std::size_t size = 0;
    bool is_new = false;  ///< The traced function allocated it.
    /// Where active values were written, for each type. A buffer that has had any stays active.
    std::unordered_map<const manifest::Element*, ActiveParts> active_parts;
    std::size_t last_use = 0;  ///< The operation's number.
};

using TracedBuffers = std::deque<TracedBuffer>;

/// One launch of a Python kernel.
struct KernelLaunch {
    py::handle entry;
    runtime::Kernel& kernel;
    Dependences& dependences;
    const runtime::Sizes& grid;
    const std::optional<runtime::Sizes>& group;
    std::span<const Converted* const> values;
};

class Trace : public std::enable_shared_from_this<Trace> {
public:
    Trace() = default;
    Trace(const Trace&) = delete;
    Trace& operator=(const Trace&) = delete;
    virtual ~Trace();

    /// Between these two it is this thread's current trace.
    void open();
    void close();

    bool is_active(const runtime::Buffer& buffer) const;
    /// While this is set, what operations write is passive.
    bool is_passive = false;

    void launch(const KernelLaunch& launch);
    /// Runs an Effect, or applies a Rule. `buffers` are those of its uses.
    void perform(TracedOperation operation, Buffers buffers);
    void allocate(const BufferPtr& buffer);
    /// Before something that is not traced writes these bytes.
    void overwrite(const runtime::Buffer& buffer, const runtime::ByteRange& bytes);

protected:
    /// Runs the operation, whose uses are all worked out. If it throws, the operation has not happened.
    virtual void run(TracedOperation& operation, Buffers buffers) = 0;
    virtual void on_allocation(BufferId id) = 0;
    virtual void on_overwrite(BufferId id, const runtime::ByteRange& bytes) = 0;

    TracedBuffers buffers_;

private:
    std::optional<BufferId> find(const runtime::Buffer& buffer) const;
    BufferId identify(const BufferPtr& buffer);
    /// Fills in which buffer each use has, and whether it is an input.
    void find_inputs(std::vector<Use>& uses, Buffers buffers);
    void run_and_activate(TracedOperation& operation, Buffers buffers);

    std::unordered_map<const runtime::Buffer*, BufferId> ids_;
    Trace* outer_ = nullptr;
};

}  // namespace clary::bindings
