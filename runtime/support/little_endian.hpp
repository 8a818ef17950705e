// Integers in files.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace clary::runtime {

/// Bytes past the end count as zero.
inline std::uint64_t read_little_endian(std::string_view bytes, std::size_t at, std::size_t width) {
    std::uint64_t value = 0;
    for (std::size_t index = 0; index < width && at < bytes.size() && index < bytes.size() - at; ++index) {
        value |= std::uint64_t{static_cast<unsigned char>(bytes[at + index])} << (8 * index);
    }
    return value;
}

inline void append_little_endian(std::string& bytes, std::uint64_t value, std::size_t width) {
    for (std::size_t index = 0; index < width; ++index) bytes += static_cast<char>(value >> (8 * index));
}

}  // namespace clary::runtime
