// How a command names memory.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/opencl/handles.hpp"
#include "runtime/support/byte_range.hpp"

namespace clary::runtime {

class Lineage;

/// Memory as the driver gave it.
struct Allocation {
    cl_mem memory = nullptr;
    std::size_t size = 0;
    std::uint64_t serial = 0;  ///< Never used twice, as the value of a handle may be. Zero if empty.
    std::uint64_t period = 0;  ///< The pool's: the length of a loop that is known to need it.
    bool is_exposed = false;   ///< Whether the host or another library may use it unseen.
};

/// The bytes of a buffer that a command uses. It points into the Buffer, and is all null where there is none.
struct Access {
    cl_mem memory() const { return allocation->memory; }

    bool operator==(const Access&) const = default;

    const Allocation* allocation = nullptr;
    Lineage* lineage = nullptr;
    ByteRange bytes;
};

/// Bytes of a buffer that the host may use at `data`.
struct Mapping {
    void* data;
    ByteRange bytes;
    bool writable;
};

}  // namespace clary::runtime
