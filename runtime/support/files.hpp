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
/// Unless it is `durable`, a power cut may leave it damaged.
void write_file(const std::filesystem::path& path, std::string_view bytes, bool durable = true);

/// Sixteen hexadecimal digits that no other process will pick.
std::string unique_name();

}  // namespace clary::runtime
