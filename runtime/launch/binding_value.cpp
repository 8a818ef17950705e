#include <fmt/core.h>

#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "runtime/c_source/signature.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/launch/binding.hpp"
#include "runtime/launch/image_arguments.hpp"
#include "runtime/opencl/handles.hpp"

// After handles.hpp, which sets the version.
#include <CL/cl_half.h>

namespace clary::runtime {
namespace {

using manifest::Scalar;

template <typename Number>
void store_number(Number number, Binding& binding) {
    binding.number = {};
    std::memcpy(binding.number.data(), &number, sizeof number);
    binding.value = binding.number.data();
    binding.size = sizeof number;
}

template <typename Number>
Number load_number(std::span<const std::byte> bytes) {
    Number number;
    std::memcpy(&number, bytes.data(), sizeof number);
    return number;
}

Argument plain_number(Scalar scalar, std::span<const std::byte> bytes) {
    switch (scalar) {
        case Scalar::Bool: return load_number<std::uint8_t>(bytes) != 0;
        case Scalar::Int8: return std::int64_t{load_number<std::int8_t>(bytes)};
        case Scalar::Int16: return std::int64_t{load_number<std::int16_t>(bytes)};
        case Scalar::Int32: return std::int64_t{load_number<std::int32_t>(bytes)};
        case Scalar::Int64: return load_number<std::int64_t>(bytes);
        case Scalar::UInt8: return std::int64_t{load_number<std::uint8_t>(bytes)};
        case Scalar::UInt16: return std::int64_t{load_number<std::uint16_t>(bytes)};
        case Scalar::UInt32: return std::int64_t{load_number<std::uint32_t>(bytes)};
        case Scalar::UInt64: return load_number<std::uint64_t>(bytes);
        case Scalar::Float16: return double{cl_half_to_float(load_number<cl_half>(bytes))};
        case Scalar::Float32: return double{load_number<float>(bytes)};
        case Scalar::Float64: return load_number<double>(bytes);
        case Scalar::Complex64: return std::complex<double>(load_number<std::complex<float>>(bytes));
        case Scalar::Complex128: break;
    }
    return load_number<std::complex<double>>(bytes);
}

template <typename Integer>
void bind_integer(const Formal& formal, const Argument& argument, Binding& binding,
                  Integer most = std::numeric_limits<Integer>::max()) {
    const auto refuse_range = [&](auto value) {
        formal.refuse(ErrorKind::Value,
                      fmt::format("expects {}, from {} to {}, got {}", describe(formal.parameter.element),
                                  +std::numeric_limits<Integer>::min(), +most, value));
    };
    const auto take = [&](auto value) {
        if (!std::in_range<Integer>(value) || std::cmp_greater(value, most)) refuse_range(value);
        store_number(static_cast<Integer>(value), binding);
        binding.integer =
            std::in_range<std::int64_t>(value) ? static_cast<std::int64_t>(value) : manifest::overflowed;
    };
    if (const auto* value = std::get_if<std::int64_t>(&argument)) return take(*value);
    if (const auto* value = std::get_if<std::uint64_t>(&argument)) return take(*value);
    if (const auto* value = std::get_if<bool>(&argument)) return take(*value ? 1 : 0);
    if (const auto* huge = std::get_if<HugeInteger>(&argument)) refuse_range(huge->value);
    formal.refuse_type(argument);
}

double as_real(const Formal& formal, const Argument& argument) {
    if (const auto* value = std::get_if<double>(&argument)) return *value;
    if (const auto* value = std::get_if<std::int64_t>(&argument)) return static_cast<double>(*value);
    if (const auto* value = std::get_if<std::uint64_t>(&argument)) return static_cast<double>(*value);
    if (const auto* value = std::get_if<bool>(&argument)) return *value ? 1 : 0;
    if (const auto* huge = std::get_if<HugeInteger>(&argument)) return huge->value;
    formal.refuse_type(argument);
}

std::complex<double> as_complex(const Formal& formal, const Argument& argument) {
    const auto* value = std::get_if<std::complex<double>>(&argument);
    return value != nullptr ? *value : as_real(formal, argument);
}

/// Rounds, and refuses a finite number that would become infinite.
float narrowed(const Formal& formal, double value) {
    const bool is_half = formal.parameter.element.scalar == Scalar::Float16;
    const float rounded =
        is_half ? cl_half_to_float(cl_half_from_double(value, CL_HALF_RTE)) : static_cast<float>(value);
    if (std::isinf(rounded) && std::isfinite(value)) {
        formal.refuse(ErrorKind::Value, fmt::format("expects {}, got {}, which is out of its range",
                                                    describe(formal.parameter.element), value));
    }
    return rounded;
}

void bind_number(const Formal& formal, const Argument& argument, Binding& binding) {
    switch (formal.parameter.element.scalar) {
        case Scalar::Bool: return bind_integer<std::uint8_t>(formal, argument, binding, 1);
        case Scalar::Int8: return bind_integer<std::int8_t>(formal, argument, binding);
        case Scalar::Int16: return bind_integer<std::int16_t>(formal, argument, binding);
        case Scalar::Int32: return bind_integer<std::int32_t>(formal, argument, binding);
        case Scalar::Int64: return bind_integer<std::int64_t>(formal, argument, binding);
        case Scalar::UInt8: return bind_integer<std::uint8_t>(formal, argument, binding);
        case Scalar::UInt16: return bind_integer<std::uint16_t>(formal, argument, binding);
        case Scalar::UInt32: return bind_integer<std::uint32_t>(formal, argument, binding);
        case Scalar::UInt64: return bind_integer<std::uint64_t>(formal, argument, binding);
        case Scalar::Float16:
        case Scalar::Float32: return store_number(narrowed(formal, as_real(formal, argument)), binding);
        case Scalar::Float64: return store_number(as_real(formal, argument), binding);
        case Scalar::Complex64: {
            const std::complex<double> value = as_complex(formal, argument);
            return store_number(std::array{narrowed(formal, value.real()), narrowed(formal, value.imag())},
                                binding);
        }
        case Scalar::Complex128: return store_number(as_complex(formal, argument), binding);
    }
}

/// Whether the bytes are the vector or record, or all of a vector's lanes.
bool holds_exactly(const Formal& formal, const ValueArgument& value) {
    if (std::ssize(value.bytes) != formal.element_size) return false;
    const manifest::Element& wanted = formal.parameter.element;
    if (value.element == nullptr || *value.element == wanted) return true;
    if (!wanted.fields.empty() || !value.element->fields.empty()) return false;
    const Scalar given = value.element->scalar;
    return given == wanted.scalar || (given == Scalar::Complex64 && wanted.scalar == Scalar::Float32) ||
           (given == Scalar::Complex128 && wanted.scalar == Scalar::Float64);
}

/// The driver reads such a value as a handle, so it takes no number.
void bind_handle(const Formal& formal, const Argument& argument, Binding& binding) {
    const bool wants_sampler = is_sampler(formal.parameter);
    if (const auto* sampler = std::get_if<SamplerArgument>(&argument); sampler != nullptr && wants_sampler) {
        cl_sampler handle = formal.device->state().images.sampler(sampler->sampling, sampler->is_normalised);
        return store_number(reinterpret_cast<std::uintptr_t>(handle), binding);
    }
    const auto* foreign = std::get_if<ForeignArgument>(&argument);
    if (foreign == nullptr || foreign->is_sampler != wants_sampler) formal.refuse_type(argument);
    if (foreign->context != formal.device->context())
        formal.refuse(ErrorKind::Value,
                      "expects an object of the device's own OpenCL context, got one of another");
    if (!wants_sampler) check_foreign_image(formal, foreign->handle);
    binding.value = static_cast<const void*>(&foreign->handle);
    binding.size = sizeof foreign->handle;
}

}  // namespace

void bind_value(const Formal& formal, const Argument& argument, Binding& binding) {
    const manifest::Element& wanted = formal.parameter.element;
    const auto* value = std::get_if<ValueArgument>(&argument);
    binding.form = Binding::Form::Value;
    if (wanted.fields.empty() && wanted.lanes == 1) {
        if (value == nullptr) return bind_number(formal, argument, binding);
        const manifest::Element& given = value->element != nullptr ? *value->element : wanted;
        if (!given.fields.empty() || given.lanes != 1 || size_of(given.scalar) != value->bytes.size())
            formal.refuse_type(argument);
        return bind_number(formal, plain_number(given.scalar, value->bytes), binding);
    }
    if (is_image(formal.parameter) || is_sampler(formal.parameter))
        return bind_handle(formal, argument, binding);
    if (opaque_name(wanted) == "queue_t")
        formal.refuse(ErrorKind::Type, "is of type queue_t, which Clary cannot pass");
    if (value == nullptr || (formal.opaque ? value->bytes.empty() : !holds_exactly(formal, *value)))
        formal.refuse_type(argument);
    binding.value = value->bytes.data();
    binding.size = value->bytes.size();
}

}  // namespace clary::runtime
