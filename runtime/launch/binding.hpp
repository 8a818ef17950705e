// Checking one argument against its parameter, and reducing it to what the driver and the steps need.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "manifest/manifest.hpp"
#include "runtime/device/buffer.hpp"
#include "runtime/launch/argument.hpp"

namespace clary::runtime {

struct Binding {
    enum class Form : std::uint8_t { Value, Memory, Null, Local, Image };

    Form form = Form::Value;
    std::size_t size = 0;  ///< Of a value or of local memory, in bytes.

    const void* value = nullptr;  ///< Points at `number`, or at the caller's bytes.
    alignas(8) std::array<std::byte, 16> number{};
    std::int64_t integer = 0;  ///< What StepOp::Argument gives.

    const Buffer* buffer = nullptr;
    std::int64_t offset = 0;
    std::int64_t length = 0;  ///< Of a pointer or a whole buffer, which has no `shape`.
    std::span<const std::int64_t> shape;
    std::span<const std::int64_t> strides;
    ByteRange bytes;                             ///< The part of the buffer that the view spans.
    const manifest::Element* element = nullptr;  ///< Of the array for an image of hand-written C.
};

/// One parameter of a kernel, with what every launch would otherwise work out again.
struct Formal {
    Formal(const Device* device, const manifest::Kernel& kernel, const manifest::Parameter& parameter,
           bool hand_written);

    /// As `refuse_argument` does.
    [[noreturn]] void refuse(ErrorKind kind, std::string_view problem) const;
    /// Throws an ErrorKind::Type that says what was expected and what came.
    [[noreturn]] void refuse_type(const Argument& argument) const;

    const Device* device;  ///< Null in the simulator.
    const manifest::Kernel& kernel;
    const manifest::Parameter& parameter;
    std::int64_t element_size;  ///< 1 for an opaque type.
    bool opaque;
    bool hand_written;
};

void bind_argument(const Formal& formal, const Argument& argument, Binding& binding);

/// The same for the simulator, whose arguments have no Buffer: `size` is that of the memory behind a view.
void bind_without_device(const Formal& formal, const Argument& argument, std::size_t size, Binding& binding);

/// The part of `bind_argument` for scalars, vectors and records.
void bind_value(const Formal& formal, const Argument& argument, Binding& binding);

}  // namespace clary::runtime
