// Whole files. Failures are a FileError.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace clary::runtime {

/// The limit on any program, in any format.
inline constexpr std::size_t largest_file = std::size_t{1} << 30;

std::string read_file(const std::filesystem::path& path);

/// Replaces the file in one step, so that a failure or a kill never costs the old one.
void write_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace clary::runtime
