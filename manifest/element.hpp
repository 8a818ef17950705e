// The types that cross between a host and a device: scalars, vectors and records.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace clary::manifest {

enum class Scalar : std::uint8_t {
    Bool,
    Int8,
    Int16,
    Int32,
    Int64,
    UInt8,
    UInt16,
    UInt32,
    UInt64,
    Float16,
    Float32,
    Float64,
    Complex64,
    Complex128,
};

struct Field;

/// One element of an array, or one value passed to a kernel. A bool is one byte, 0 or 1.
struct Element {
    Scalar scalar = Scalar::UInt8;
    int lanes = 1;              ///< 1, 2, 3, 4, 8 or 16. Three lanes take the room of four.
    std::vector<Field> fields;  ///< Not empty for a record, whose `scalar` and `lanes` mean nothing.
    std::size_t record_size = 0;

    bool operator==(const Element& other) const;
};

struct Field {
    std::string name;
    Element element;
    std::size_t offset = 0;
    std::size_t count = 0;  ///< The length of a one-dimensional sub-array; 0 for a single value.

    bool operator==(const Field& other) const;
};

enum class Space : std::uint8_t { Private, Global, Constant, Local };

std::size_t size_of(Scalar scalar);
std::size_t size_of(const Element& element);

/// NumPy's name: "float32", "bool", "complex64".
std::string_view numpy_name(Scalar scalar);

/// OpenCL C's name: "float", "uchar". Empty for bool and complex numbers, which it cannot store.
std::string_view opencl_name(Scalar scalar);

/// The name used in messages: NumPy's for a scalar, OpenCL's for a vector ("float4"), else the fields.
std::string describe(const Element& element);

/// Reads the name of a scalar or vector, as OpenCL C ("float", "uchar4", "unsigned int", "size_t") or
/// NumPy ("float32", "complex64") spells it. Where both have the name ("int8", "float16"), OpenCL's
/// vector wins.
std::optional<Element> parse_element(std::string_view name);

}  // namespace clary::manifest
