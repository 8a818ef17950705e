#include "runtime/launch/binding.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "runtime/c_source/signature.hpp"
#include "runtime/launch/image_arguments.hpp"
#include "runtime/support/text.hpp"

namespace clary::runtime {
namespace {

using manifest::Element;
using manifest::ParameterKind;
using manifest::Scalar;
using manifest::Space;

std::string describe_expected(const Formal& formal) {
    const manifest::Parameter& parameter = formal.parameter;
    if (is_undescribed(parameter))
        return "an array, or a value of an exact type, as the binary names no types";
    if (is_image(parameter))
        return fmt::format(
            "a texture or an array of {} axes, and perhaps one more of up to 4 channels, for its {}",
            parameter.rank, opaque_name(parameter.element));
    if (is_sampler(parameter)) return "a sampler";
    std::string type = formal.opaque ? parameter.element.fields.front().name : describe(parameter.element);
    if (parameter.space == Space::Local) return "a size of local memory";
    if (parameter.kind == ParameterKind::Array)
        return fmt::format("a {}-D {} of {}", parameter.rank, parameter.sampling ? "texture" : "array", type);
    if (parameter.kind == ParameterKind::Pointer) return fmt::format("a buffer or an array of {}", type);
    if (formal.opaque)
        return fmt::format("a {}, given as a value of an exact type such as a NumPy scalar", type);
    return type;
}

struct DescribeArgument {
    std::string operator()(const OtherArgument& other) const { return std::string(other.description); }
    std::string operator()(const ArrayArgument& array) const {
        return fmt::format("a {}-D {} of {}", array.shape.size(), array.sampling ? "texture" : "array",
                           describe(*array.element));
    }
    std::string operator()(const BufferArgument&) const { return "a buffer"; }
    std::string operator()(NullArgument) const { return "None"; }
    std::string operator()(const LocalArgument&) const { return "a size of local memory"; }
    std::string operator()(const ValueArgument& value) const {
        if (value.element == nullptr || size_of(*value.element) != value.bytes.size()) {
            return fmt::format("a value of {} bytes", value.bytes.size());
        }
        return "a value of " + describe(*value.element);
    }
    std::string operator()(const SamplerArgument&) const { return "a sampler"; }
    std::string operator()(const ForeignArgument& other) const {
        return other.is_sampler ? "a sampler" : "an image";
    }
    std::string operator()(bool) const { return "a bool"; }
    std::string operator()(std::int64_t value) const { return fmt::format("the integer {}", value); }
    std::string operator()(std::uint64_t value) const { return fmt::format("the integer {}", value); }
    std::string operator()(HugeInteger) const { return "an integer"; }
    std::string operator()(double value) const { return fmt::format("the float {}", value); }
    std::string operator()(std::complex<double>) const { return "a complex number"; }
};

/// What C sees in the memory.
Scalar stored_scalar(Scalar scalar) {
    if (scalar == Scalar::Complex64) return Scalar::Float32;
    return scalar == Scalar::Complex128 ? Scalar::Float64 : scalar;
}

bool is_byte(Scalar scalar) {
    return scalar == Scalar::Int8 || scalar == Scalar::UInt8;
}

bool pointer_takes(const Element& wanted, const Element& given) {
    if (!wanted.fields.empty() || !given.fields.empty()) return wanted == given;
    return wanted.scalar == given.scalar || wanted.scalar == stored_scalar(given.scalar) ||
           (given.scalar == Scalar::Bool && is_byte(wanted.scalar));
}

bool is_contiguous(const ArrayArgument& array, std::int64_t& count) {
    count = 1;
    for (std::size_t axis = array.shape.size(); axis-- > 0;) {
        if (array.shape[axis] != 1 && array.strides[axis] != count) return false;
        count *= array.shape[axis];  // No overflow: the view is packed so far, and lies in its buffer.
    }
    return true;
}

/// Finds the bytes that the view spans, and makes sure that they are all in its buffer.
void measure_view(const Formal& formal, const ArrayArgument& array, std::int64_t element_size,
                  std::size_t buffer_size, Binding& binding) {
    const auto is_sane = [](std::int64_t number) {
        return number >= -manifest::largest_size && number <= manifest::largest_size;
    };
    std::int64_t lowest = array.offset;
    std::int64_t highest = array.offset;
    bool empty = false;
    bool sane = is_sane(array.offset) && array.shape.size() == array.strides.size();
    bool overflows = false;
    for (std::size_t axis = 0; sane && axis < array.shape.size(); ++axis) {
        sane = array.shape[axis] >= 0 && is_sane(array.shape[axis]) && is_sane(array.strides[axis]);
        if (!sane) break;
        empty |= array.shape[axis] == 0;
        std::int64_t reach = 0;
        std::int64_t& side = array.strides[axis] < 0 ? lowest : highest;
        overflows |= __builtin_mul_overflow(array.shape[axis] - 1, array.strides[axis], &reach) ||
                     __builtin_add_overflow(side, reach, &side);
    }
    if (!sane)
        formal.refuse(ErrorKind::Value, "has a negative extent, or an extent, stride or offset past 2^48");
    binding.bytes = {};
    if (empty) return;
    std::int64_t end = 0;
    if (overflows || lowest < 0 || !is_sane(highest) ||
        __builtin_mul_overflow(highest + 1, element_size, &end) || std::cmp_greater(end, buffer_size)) {
        formal.refuse(ErrorKind::Value,
                      fmt::format("is a view that reaches outside its buffer of {} bytes", buffer_size));
    }
    binding.bytes.begin = lowest * element_size;
    binding.bytes.end = end;
}

/// Data may be regrouped into other vectors only where no row is split and no padding is taken for a lane.
void check_lanes(const Formal& formal, const ArrayArgument& array, std::int64_t given_size) {
    const int wanted = formal.parameter.element.lanes;
    if (wanted == array.element->lanes && given_size == formal.element_size) return;
    const std::int64_t last = array.shape.empty() ? 1 : array.shape.back();
    const bool fits =
        wanted == 3 ? last * given_size == formal.element_size : last * given_size % formal.element_size == 0;
    if (fits && array.element->lanes != 3) return;
    formal.refuse(
        ErrorKind::Type,
        fmt::format("expects {}, of {} bytes each, got {} in rows of {}.{}",
                    describe(formal.parameter.element), formal.element_size, describe(*array.element), last,
                    wanted == 3 || array.element->lanes == 3
                        ? " Three lanes take the room of four: pad each vector to a row of 4"
                        : " A row must hold whole vectors"));
}

void bind_array(const Formal& formal, const Argument& argument, std::size_t buffer_size, Binding& binding) {
    const auto& array = std::get<ArrayArgument>(argument);
    const manifest::Parameter& parameter = formal.parameter;
    if (parameter.kind == ParameterKind::Array) {
        if (std::ssize(array.shape) != parameter.rank || *array.element != parameter.element)
            formal.refuse_type(argument);
        if (parameter.sampling && array.sampling && parameter.sampling != array.sampling) {
            formal.refuse(
                ErrorKind::Value,
                fmt::format(
                    "was built for the filter '{}' and the border '{}', got a texture with '{}' and '{}'",
                    parameter.sampling->filter_name(), parameter.sampling->border_name(),
                    array.sampling->filter_name(), array.sampling->border_name()));
        }
        measure_view(formal, array, formal.element_size, buffer_size, binding);
        binding.offset = binding.bytes.end == 0 ? 0 : array.offset;
        binding.shape = array.shape;
        binding.strides = array.strides;
        return;
    }
    if (!formal.opaque && !pointer_takes(parameter.element, *array.element)) formal.refuse_type(argument);
    const auto given_size = static_cast<std::int64_t>(size_of(*array.element));
    measure_view(formal, array, given_size, buffer_size, binding);
    if (binding.bytes.end == 0) return;
    if (!is_contiguous(array, binding.length)) {
        formal.refuse(ErrorKind::Value,
                      "is a pointer, so it expects an array that is contiguous in C order, got a strided "
                      "view. Pass a copy");
    }
    binding.offset = array.offset;
    if (!formal.opaque) check_lanes(formal, array, given_size);
    if (given_size == formal.element_size) return;
    if (binding.bytes.begin % formal.element_size != 0) {
        formal.refuse(ErrorKind::Value,
                      fmt::format("expects a view that starts at a whole {}, got one at byte {}",
                                  describe(parameter.element), binding.bytes.begin));
    }
    binding.offset = static_cast<std::int64_t>(binding.bytes.begin) / formal.element_size;
    binding.length = binding.length * given_size / formal.element_size;
}

void check_writable(const Formal& formal, bool writable) {
    // Nothing is known of what an undescribed parameter is used for.
    if (formal.parameter.writes && !writable && !is_undescribed(formal.parameter)) {
        formal.refuse(ErrorKind::Value, "expects memory that the kernel may write, got read-only memory");
    }
}

bool takes_whole_buffer(const manifest::Parameter& parameter) {
    return parameter.kind == ParameterKind::Pointer || parameter.rank == 1;
}

void bind_buffer(const Formal& formal, const Buffer& buffer, bool writable, Binding& binding) {
    if (buffer.device().get() != formal.device) {
        formal.refuse(ErrorKind::Value,
                      fmt::format("expects memory on {}, got memory of another device or context ({})",
                                  formal.device->hardware().name, buffer.device()->hardware().name));
    }
    check_writable(formal, writable && buffer.writable());
    // Of hand-written C, only a pointer that cannot be written is known to be read.
    if (formal.parameter.reads && !buffer.readable() && !(formal.hand_written && formal.parameter.writes)) {
        formal.refuse(ErrorKind::Value, "expects memory that the kernel may read, got write-only memory");
    }
    if (buffer.is_mapped()) formal.refuse(ErrorKind::Value, "is still mapped. Unmap it before the launch");
    if (formal.parameter.space == Space::Constant &&
        buffer.size() > formal.device->hardware().constant_bytes) {
        formal.refuse(
            ErrorKind::Value,
            fmt::format(
                "is in constant memory, which holds {} on this device, got a buffer of {}. Make it global",
                describe_bytes(formal.device->hardware().constant_bytes), describe_bytes(buffer.size())));
    }
    binding.form = Binding::Form::Memory;
    binding.buffer = &buffer;
    binding.offset = binding.length = 0;
    binding.shape = binding.strides = {};
}

void bind_image(const Formal& formal, const ArrayArgument& array, Binding& binding) {
    bind_buffer(formal, *array.buffer, array.writable, binding);
    measure_view(formal, array, static_cast<std::int64_t>(size_of(*array.element)), array.buffer->size(),
                 binding);
    binding.form = Binding::Form::Image;
    binding.shape = array.shape;
    binding.strides = array.strides;
    binding.element = array.element;
    image_layout(formal, binding, formal.parameter.rank);
}

void bind_local(const Formal& formal, std::size_t bytes, Binding& binding) {
    const std::size_t limit =
        (formal.device != nullptr ? formal.device->hardware().target : manifest::Target{}).local_bytes;
    if (bytes == 0 || bytes > limit) {
        formal.refuse(ErrorKind::Value,
                      fmt::format("expects 1 to {} bytes of local memory, got {}", limit, bytes));
    }
    binding = {.form = Binding::Form::Local,
               .size = bytes,
               .length = static_cast<std::int64_t>(bytes) / formal.element_size};
}

}  // namespace

Formal::Formal(const Device* device, const manifest::Kernel& kernel, const manifest::Parameter& parameter,
               bool hand_written)
    : device(device),
      kernel(kernel),
      parameter(parameter),
      element_size(static_cast<std::int64_t>(std::max<std::size_t>(size_of(parameter.element), 1))),
      opaque(is_opaque(parameter.element)),
      hand_written(hand_written) {}

void Formal::refuse(ErrorKind kind, std::string_view problem) const {
    refuse_argument(kind, kernel, parameter, problem);
}

void Formal::refuse_type(const Argument& argument) const {
    refuse(ErrorKind::Type, fmt::format("expects {}, got {}", describe_expected(*this),
                                        std::visit(DescribeArgument{}, argument)));
}

void bind_argument(const Formal& formal, const Argument& argument, Binding& binding) {
    const manifest::Parameter& parameter = formal.parameter;
    if (parameter.kind == ParameterKind::Value) {
        const auto* array = std::get_if<ArrayArgument>(&argument);
        if (array != nullptr && is_image(parameter)) return bind_image(formal, *array, binding);
        return bind_value(formal, argument, binding);
    }
    if (const auto* local = std::get_if<LocalArgument>(&argument)) {
        if (parameter.space == Space::Local || is_undescribed(parameter))
            return bind_local(formal, local->bytes, binding);
    }
    if (parameter.space == Space::Local) formal.refuse_type(argument);
    if (formal.hand_written && std::holds_alternative<NullArgument>(argument)) {
        binding = {.form = Binding::Form::Null};
        return;
    }
    if (const auto* array = std::get_if<ArrayArgument>(&argument)) {
        if (array->sampling && is_undescribed(parameter))
            formal.refuse(ErrorKind::Type,
                          "cannot take a texture, since the binary does not say which parameters are images. "
                          "Load a bundle");
        bind_buffer(formal, *array->buffer, array->writable, binding);
        return bind_array(formal, argument, array->buffer->size(), binding);
    }
    const auto* whole = std::get_if<BufferArgument>(&argument);
    if (whole != nullptr && takes_whole_buffer(parameter)) {
        bind_buffer(formal, *whole->buffer, whole->writable, binding);
        binding.bytes = {0, whole->buffer->size()};
        binding.length = static_cast<std::int64_t>(binding.bytes.end) / formal.element_size;
        return;
    }
    if (!is_undescribed(parameter)) formal.refuse_type(argument);
    bind_value(formal, argument, binding);
}

void bind_without_device(const Formal& formal, const Argument& argument, std::size_t size, Binding& binding) {
    const auto* array = std::get_if<ArrayArgument>(&argument);
    const auto* whole = std::get_if<BufferArgument>(&argument);
    const manifest::Parameter& parameter = formal.parameter;
    const bool is_memory = array != nullptr || (whole != nullptr && takes_whole_buffer(parameter));
    if (!is_memory || parameter.kind == ParameterKind::Value || parameter.space == Space::Local)
        return bind_argument(formal, argument, binding);
    check_writable(formal, array != nullptr ? array->writable : whole->writable);
    binding = {.form = Binding::Form::Memory, .bytes = {0, size}};
    if (array != nullptr) bind_array(formal, argument, size, binding);
}

}  // namespace clary::runtime
