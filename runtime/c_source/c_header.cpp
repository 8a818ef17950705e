#include "runtime/c_source/c_header.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "runtime/c_source/c_tokens.hpp"
#include "runtime/support/error.hpp"
#include "runtime/support/text.hpp"

namespace clary::runtime {
namespace {

constexpr std::string_view checksum_label = "XXH3-128: ";
constexpr std::size_t bytes_per_row = 13;

std::optional<std::uint64_t> c_integer(std::string_view token) {
    const bool is_hex = token.starts_with("0x") || token.starts_with("0X");
    token = token.substr(is_hex ? 2 : 0);
    token = token.substr(0, token.find_last_not_of("uUlL") + 1);
    std::uint64_t value = 0;
    const int base = is_hex ? 16 : token.starts_with('0') ? 8 : 10;
    const auto [end, failure] = std::from_chars(token.data(), token.data() + token.size(), value, base);
    return failure == std::errc() && end == token.data() + token.size() ? std::optional(value) : std::nullopt;
}

[[noreturn]] void fail_header(std::string_view name, std::string_view cause) {
    throw Error(ErrorKind::Build, fmt::format("{} is damaged: {}. Build or copy it again.", name, cause));
}

/// Reads from after the opening brace to after the closing one.
std::string take_byte_list(std::string_view& code, std::string_view name) {
    std::string bytes;
    for (std::string_view token = take_token(code); token != "}";) {
        const bool negative = token == "-";
        if (negative) token = take_token(code);
        const auto value = c_integer(token);
        const std::string_view next = take_token(code);
        if (next.empty()) fail_header(name, "its array is cut short");
        if (!value || *value > 255 || (next != "," && next != "}")) {
            fail_header(name, fmt::format("item {} of its array is not a byte", bytes.size()));
        }
        bytes += static_cast<char>(negative ? 256 - *value : *value);
        token = next == "," ? take_token(code) : next;
    }
    return bytes;
}

}  // namespace

std::string write_c_header(std::string_view bytes, std::string_view name) {
    if (bytes.empty()) throw Error(ErrorKind::Value, "A C array cannot be empty.");
    std::string symbol(name);
    std::replace_if(
        symbol.begin(), symbol.end(), [](char letter) { return !is_name_letter(letter); }, '_');
    if (symbol.empty() || is_digit(symbol[0])) symbol.insert(0, "program_");

    // Where char is signed, C++ refuses 0x80 and above in its initialiser.
    std::string text =
        fmt::format("/* Written by Clary. {0}{1} */\nunsigned int {2}_len = {3};\nunsigned char {2}[] = {{ ",
                    checksum_label, digest(bytes), symbol, bytes.size());
    constexpr std::string_view digits = "0123456789abcdef";
    for (std::size_t index = 0; index < bytes.size(); ++index) {
        const auto byte = static_cast<unsigned char>(bytes[index]);
        if (index % bytes_per_row == 1) text += '\n';
        text += index == 0 ? "0x" : ", 0x";
        text += {digits[byte / 16], digits[byte % 16]};
    }
    return text + "\n};\n";
}

bool looks_like_c_header(std::string_view text) {
    const std::string blanked = blank_comments(text);
    std::string_view code = blanked;
    bool has_char = false;
    bool has_list = false;
    for (std::string_view token, last; !(token = take_token(code)).empty(); last = token) {
        // A function's body, whatever macro makes it a kernel.
        if (token == "kernel" || token == "__kernel" || (last == ")" && token == "{")) return false;
        has_char |= token == "char" || token == "uint8_t";
        has_list |= has_char && last == "=" && token == "{";
    }
    return has_list;
}

std::string read_c_header(std::string_view text, std::string_view name) {
    const std::string blanked = blank_comments(text);
    std::string_view code = blanked;
    std::optional<std::string> bytes;
    std::optional<std::uint64_t> length;
    for (std::string_view token, last; !(token = take_token(code)).empty(); last = token) {
        if (token != "=") continue;
        const std::string_view value = take_token(code);
        if (value == "{") {
            if (bytes)
                throw Error(
                    ErrorKind::Build,
                    fmt::format("{} has more than one array, so which is the program is unclear.", name));
            bytes = take_byte_list(code, name);
        } else if (last.ends_with("len") || last.ends_with("size") || last.ends_with("length")) {
            length = c_integer(value);
            if (!length) fail_header(name, "its length is not a number");
        }
    }
    if (!bytes || bytes->empty()) fail_header(name, "it has no array of bytes");
    if (length && *length != bytes->size()) {
        fail_header(name, fmt::format("its array should have {} bytes, and has {}", *length, bytes->size()));
    }
    const std::size_t label = text.find(checksum_label);
    if (label != std::string_view::npos &&
        !text.substr(label + checksum_label.size()).starts_with(digest(*bytes))) {
        fail_header(name, "its checksum does not match");
    }
    return std::move(*bytes);
}

}  // namespace clary::runtime
