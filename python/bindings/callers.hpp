// The line of the user's program on whose behalf a thread is at work.
#pragma once

#include "python/bindings/module.hpp"
#include "runtime/queue/observer.hpp"

namespace clary::bindings {

/// A caller, and its thread. It takes the interpreter's lock if need be, and gives zero for a thread that is
/// not Python's.
runtime::Tag current_tag();

/// A position in `callers()`.
inline std::uint32_t caller_of(runtime::Tag tag) {
    return static_cast<std::uint32_t>(tag >> 1U) & 0x7fff'ffffU;
}
/// Whether the caller asked for an array operation, and not for a kernel of its own.
inline bool is_array_operation(runtime::Tag tag) {
    return (tag & 1U) != 0;
}
/// The operating system's number.
inline std::uint32_t thread_of(runtime::Tag tag) {
    return static_cast<std::uint32_t>(tag >> 32U);
}

/// The (filename, line) of each caller so far. The first stands for none.
py::list callers();

}  // namespace clary::bindings
