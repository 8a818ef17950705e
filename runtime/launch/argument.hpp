// What a caller passes to a launch. Arguments only point at their data, which must last for the call.
#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <variant>

#include "manifest/element.hpp"
#include "manifest/sampling.hpp"
#include "runtime/queue/geometry.hpp"

namespace clary::runtime {

class Buffer;

/// A view of a buffer. The offset and the strides, of any sign, count elements. A pointer parameter takes a
/// view that is contiguous in C order, of its own element type or, for a vector, of the lanes' type.
struct ArrayArgument {
    const Buffer* buffer = nullptr;
    const manifest::Element* element = nullptr;
    std::int64_t offset = 0;
    std::span<const std::int64_t> shape;
    std::span<const std::int64_t> strides;
    bool writable = true;
    std::optional<manifest::Sampling> sampling;  ///< Of a texture.
};

/// A whole buffer with no type of its own, for a pointer or a one-dimensional array.
struct BufferArgument {
    const Buffer* buffer = nullptr;
    bool writable = true;
};

/// A null pointer, which only hand-written C takes.
struct NullArgument {};

/// The size of a pointer parameter in the local space.
struct LocalArgument {
    std::size_t bytes = 0;
};

/// A typed scalar, which is converted like a plain number, or a vector or record, which must match. With no
/// element, bytes of the parameter's own type.
struct ValueArgument {
    const manifest::Element* element = nullptr;
    std::span<const std::byte> bytes;
};

/// For a sampler of hand-written C.
struct SamplerArgument {
    manifest::Sampling sampling;
    bool is_normalised = false;  ///< Whether coordinates run from 0 to 1, and not in elements.
};

/// Throws an ErrorKind::Value for one that OpenCL leaves undefined.
SamplerArgument make_sampler(const manifest::Sampling& sampling, bool is_normalised);

/// Another library's image or sampler, for hand-written C.
struct ForeignArgument {
    const void* handle = nullptr;
    const void* context = nullptr;
    bool is_sampler = false;
};

/// An integer that does not fit in 64 bits. Only a floating-point parameter takes it.
struct HugeInteger {
    double value = 0;
};

/// Something that no parameter takes, so that the error has the usual words: "a list".
struct OtherArgument {
    std::string_view description;
};

/// Numbers are converted to the parameter's type if they fit. A float never becomes an integer.
using Argument = std::variant<OtherArgument, ArrayArgument, BufferArgument, NullArgument, LocalArgument,
                              ValueArgument, SamplerArgument, ForeignArgument, bool, std::int64_t,
                              std::uint64_t, HugeInteger, double, std::complex<double>>;

struct Launch {
    Sizes grid;
    std::optional<Sizes> group;           ///< Must divide the grid.
    std::span<const Argument> arguments;  ///< One for each parameter of the manifest.
};

}  // namespace clary::runtime
