// Small things done to text in several places.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace clary::runtime {

inline bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

inline bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

inline bool is_name_letter(char letter) {
    return is_digit(letter) || letter == '_' || (letter >= 'a' && letter <= 'z') ||
           (letter >= 'A' && letter <= 'Z');
}

std::string_view trim(std::string_view text);

std::string join(const std::vector<std::string>& parts, std::string_view separator);

/// Splits at white space, honouring quotes and backslashes as a shell does. An open quote is an
/// ErrorKind::Value.
std::vector<std::string> split_words(std::string_view text);

/// "512 bytes", "1.5 GiB".
std::string describe_bytes(std::uint64_t bytes);

/// XXH3's 128 bits, as 32 hexadecimal digits.
std::string digest(std::string_view bytes);

}  // namespace clary::runtime
