#include "runtime/c_source/c_tokens.hpp"

#include <algorithm>

#include "runtime/support/text.hpp"

namespace clary::runtime {
namespace {

/// Of the string or character literal at the start. One that is left open ends with its line.
std::size_t literal_length(std::string_view text) {
    std::size_t at = 1;
    while (at < text.size() && text[at] != text[0] && text[at] != '\n') at += text[at] == '\\' ? 2 : 1;
    return at < text.size() && text[at] == text[0] ? at + 1 : std::min(at, text.size());
}

}  // namespace

std::string blank_comments(std::string_view text) {
    std::string blanked(text);
    for (std::size_t at = 0; (at = text.find_first_of("/\"'", at)) != std::string_view::npos;) {
        std::string_view rest = text.substr(at);
        std::size_t length = 1;
        if (rest[0] != '/') {
            length = literal_length(rest);
        } else if (rest.starts_with("//") || rest.starts_with("/*")) {
            length =
                rest[1] == '/' ? take_line(rest).size() : std::min(rest.find("*/", 2), rest.size() - 2) + 2;
            blanked.replace(at, length, length, ' ');
        }
        at += length;
    }
    return blanked;
}

std::string_view take_line(std::string_view& text) {
    std::size_t end = text.find('\n');
    while (end != std::string_view::npos &&
           (text.substr(0, end).ends_with('\\') || text.substr(0, end).ends_with("\\\r"))) {
        end = text.find('\n', end + 1);
    }
    const std::string_view line = text.substr(0, end);
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    return line;
}

std::string_view take_token(std::string_view& text) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n\f\v\\"), text.size()));
    if (text.empty()) return {};
    std::size_t length = 1;
    if (text[0] == '"' || text[0] == '\'') {
        length = literal_length(text);
    } else if (is_name_letter(text[0])) {
        while (length < text.size() && is_name_letter(text[length])) ++length;
    }
    const std::string_view token = text.substr(0, length);
    text.remove_prefix(length);
    return token;
}

std::string_view without_byte_order_mark(std::string_view text) {
    return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

}  // namespace clary::runtime
