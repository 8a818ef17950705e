// Bytes as a C array, in the layout of TI's `clocl -t`.
#pragma once

#include <string>
#include <string_view>

namespace clary::runtime {

/// Defines `unsigned int NAME_len` and `unsigned char NAME[]`. What a C name cannot have becomes `_`.
std::string write_c_header(std::string_view bytes, std::string_view name);

/// Whether the text defines a byte array, and no kernel.
bool looks_like_c_header(std::string_view text);

/// The array's bytes, checked against the length and any checksum. Damage is an ErrorKind::Build.
std::string read_c_header(std::string_view text, std::string_view name);

}  // namespace clary::runtime
