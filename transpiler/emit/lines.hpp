// Breaks long statements into lines.
#pragma once

#include <string>
#include <string_view>

namespace clary::emit {

/// The statement, indented, in lines of at most 100 columns where it has places to break. It breaks after the
/// loosest operator or comma that fits.
std::string broken_into_lines(std::string_view code, std::size_t indent);

}  // namespace clary::emit
