// A program as the structure that names its kernel, and the arguments of one launch.
#pragma once

#include <optional>

#include "python/bindings/expressions/program.hpp"

namespace clary::bindings {

/// The whole of some memory, as a box a little larger than a program's result. A kernel over the frame writes
/// new memory, and copies the margins from the old.
struct Frame {
    /// None unless the result leaves only narrow margins of the value.
    static std::optional<Frame> around(const Program& program, const ValuePtr& old);

    bool has_margins() const { return before != PerCounter{} || after != PerCounter{}; }

    ValuePtr old;
    PerCounter before{};
    PerCounter after{};
};

struct Signature {
    /// Rows of numbers, which clary/_expressions/structure.py reads. No size and no scalar is among them.
    std::vector<std::int64_t> structure;
    std::vector<Operand> arrays;  ///< The result is the first. Its value is null.
    std::vector<py::object> scalars;
    std::vector<std::int64_t> grid;
    std::size_t argument_bytes = 0;  ///< At most, for any variant of the kernel.
};

/// `updated` is the value that the result is written to in place, if any.
Signature signature_of(const Program& program, const Frame* frame, const Value* updated);

}  // namespace clary::bindings
