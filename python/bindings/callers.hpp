// The line of the user's program on whose behalf a thread is at work.
#pragma once

#include "python/bindings/module.hpp"
#include "runtime/queue/observer.hpp"

namespace clary::bindings {

/// A caller, and its thread. It takes the interpreter's lock if need be, and gives zero for a thread that is
/// not Python's.
runtime::Tag current_tag();

/// While it lives, this thread's work belongs to the line that recorded it. With zero, it belongs to the
/// present line.
class Attribution {
public:
    explicit Attribution(runtime::Tag recorded, bool is_array_operation = true);
    Attribution(const Attribution&) = delete;
    Attribution& operator=(const Attribution&) = delete;
    ~Attribution();

private:
    std::uint32_t outer_;
};

/// The present caller, as a position in `callers()`.
std::uint32_t users_line();

/// While it lives, the faults of this thread's launches name these callers, if there are any.
class Blame {
public:
    explicit Blame(std::vector<std::uint32_t> lines);
    Blame(const Blame&) = delete;
    Blame& operator=(const Blame&) = delete;
    ~Blame();

private:
    const std::string* outer_;
};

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
