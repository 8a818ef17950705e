// How names, text and records are spelt in C.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "manifest/element.hpp"
#include "transpiler/ir/type.hpp"

namespace clary::ir {

/// `name` with only the characters of a C identifier, and no leading underscore.
std::string identifier(std::string_view name);
/// Whether OpenCL C or a driver takes the name for a keyword, a type or a macro.
bool is_keyword(std::string_view name);
/// Whether OpenCL C may have a function of this name.
bool is_c_function(std::string_view name);
/// A C string literal.
std::string string_literal(std::string_view text);

/// ".xy" or ".s07", for lanes given as hexadecimal digits.
std::string swizzle_suffix(std::string_view lanes, int vector_lanes);

/// The C name of a record's field.
std::string field_name(const manifest::Element& record, std::size_t index);
/// The alignment that every element of an array has.
std::size_t alignment_of(const manifest::Element& element);
/// Whether a record has to be packed to match NumPy's layout.
bool is_packed(const manifest::Element& record);
/// Whether the `member` of every element, as in ".at.x", lies at a multiple of `alignment`.
bool is_aligned(const manifest::Element& element, std::string_view member, std::size_t alignment);

/// A member such as ".at.xy", in two parts.
struct MemberPath {
    std::string fields;      ///< ".at"
    std::vector<int> lanes;  ///< Those that it picks of a vector or a complex number; all, if it names none.
    Type type;               ///< Of what the fields lead to.

    bool has_lanes() const { return type.is_vector() || type.is_complex(); }
};
MemberPath split_member(const manifest::Element& element, std::string_view member);

}  // namespace clary::ir
