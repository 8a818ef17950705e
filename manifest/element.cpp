#include "manifest/element.hpp"

#include <array>

namespace clary::manifest {
namespace {

struct ScalarRow {
    std::string_view numpy;
    std::string_view opencl;
    std::size_t size;
};

constexpr std::array<ScalarRow, 14> scalar_rows{{
    {"bool", "", 1},
    {"int8", "char", 1},
    {"int16", "short", 2},
    {"int32", "int", 4},
    {"int64", "long", 8},
    {"uint8", "uchar", 1},
    {"uint16", "ushort", 2},
    {"uint32", "uint", 4},
    {"uint64", "ulong", 8},
    {"float16", "half", 2},
    {"float32", "float", 4},
    {"float64", "double", 8},
    {"complex64", "", 8},
    {"complex128", "", 16},
}};

constexpr std::array<std::pair<std::string_view, Scalar>, 8> scalar_aliases{{
    {"unsigned char", Scalar::UInt8},
    {"unsigned short", Scalar::UInt16},
    {"unsigned int", Scalar::UInt32},
    {"unsigned", Scalar::UInt32},
    {"unsigned long", Scalar::UInt64},
    {"signed char", Scalar::Int8},
    {"size_t", Scalar::UInt64},
    {"ptrdiff_t", Scalar::Int64},
}};

const ScalarRow& row_of(Scalar scalar) {
    return scalar_rows.at(static_cast<std::size_t>(scalar));
}

}  // namespace

bool Element::operator==(const Element& other) const = default;
bool Field::operator==(const Field& other) const = default;

std::size_t size_of(Scalar scalar) {
    return row_of(scalar).size;
}

std::size_t size_of(const Element& element) {
    if (!element.fields.empty()) return element.record_size;
    return size_of(element.scalar) * static_cast<std::size_t>(element.lanes == 3 ? 4 : element.lanes);
}

std::string_view numpy_name(Scalar scalar) {
    return row_of(scalar).numpy;
}

std::string_view opencl_name(Scalar scalar) {
    return row_of(scalar).opencl;
}

std::string describe(const Element& element) {
    if (element.fields.empty()) {
        if (element.lanes == 1) return std::string(numpy_name(element.scalar));
        const std::string name = std::string(opencl_name(element.scalar)) + std::to_string(element.lanes);
        return element.lanes >= 8 ? name + " vector" : name;  // NumPy has an int8 and a float16 too.
    }
    std::string text;
    for (const Field& field : element.fields) {
        text += (text.empty() ? "{" : ", ") + field.name + ": " + describe(field.element);
        if (field.count != 0) text += "[" + std::to_string(field.count) + "]";
    }
    return text + "}";
}

std::optional<Element> parse_element(std::string_view name) {
    for (std::size_t index = 0; index < scalar_rows.size(); ++index) {
        const std::string_view stem = scalar_rows[index].opencl;
        if (stem.empty() || !name.starts_with(stem)) continue;
        for (const int lanes : {1, 2, 3, 4, 8, 16}) {
            if (name.substr(stem.size()) == (lanes == 1 ? "" : std::to_string(lanes))) {
                return Element{.scalar = static_cast<Scalar>(index), .lanes = lanes};
            }
        }
    }
    for (std::size_t index = 0; index < scalar_rows.size(); ++index) {
        if (name == scalar_rows[index].numpy) return Element{.scalar = static_cast<Scalar>(index)};
    }
    for (const auto& [alias, scalar] : scalar_aliases) {
        if (name == alias) return Element{.scalar = scalar};
    }
    return std::nullopt;
}

}  // namespace clary::manifest
