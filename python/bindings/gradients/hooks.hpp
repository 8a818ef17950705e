// What the other bindings tell the traces that are under way. With none, each hook costs one test.
#pragma once

#include "python/bindings/arguments.hpp"
#include "python/bindings/gradients/operation.hpp"

namespace clary::bindings {

class Trace;

/// The traces of all threads.
std::vector<Trace*>& open_traces();

/// The trace that records this thread's work, or null. To every other one, that work is untraced: it may
/// not touch their active buffers.
inline thread_local Trace* current_trace = nullptr;

inline bool is_differentiating() {
    return current_trace != nullptr;
}

/// While it lives, no trace records this thread's work.
class Untraced {
public:
    Untraced() : outer_(std::exchange(current_trace, nullptr)) { ++depth; }
    Untraced(const Untraced&) = delete;
    Untraced& operator=(const Untraced&) = delete;
    ~Untraced() {
        current_trace = outer_;
        --depth;
    }

    static inline thread_local int depth = 0;

private:
    Trace* outer_;
};

/// In the function, or in its backward pass.
inline bool is_within_gradient() {
    return is_differentiating() || Untraced::depth > 0;
}

/// Where contents go that no trace can follow.
enum class Outside : std::uint8_t { Host, Library, Kernel, OtherTrace };

/// Before bytes are read from outside. Throws if the buffer is active, unless the trace is passive.
void note_read(const runtime::Buffer& buffer, Outside by);
/// Before bytes are written from outside. Likewise.
void note_write(const runtime::Buffer& buffer, const runtime::ByteRange& bytes, Outside by);
/// Before a launch that is not traced.
void note_launch(const manifest::Kernel& kernel, std::span<const Converted* const> values, Outside by);
/// Its contents are undefined, so no checkpoint has to keep them.
void note_allocation(const BufferPtr& buffer);

/// Runs an effect that writes some bytes of a buffer, and reads nothing.
void fill_traced(const BufferPtr& buffer, const runtime::ByteRange& bytes, const Effect& fill);

}  // namespace clary::bindings
