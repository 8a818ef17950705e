// Lists of names, written as text.
#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

namespace clary::base {

/// The pieces of `text` between single separators.
inline std::vector<std::string_view> words(std::string_view text, char separator = ' ') {
    std::vector<std::string_view> pieces;
    for (std::size_t start = 0; start <= text.size();) {
        const std::size_t end = std::min(text.find(separator, start), text.size());
        pieces.push_back(text.substr(start, end - start));
        start = end + 1;
    }
    return pieces;
}

}  // namespace clary::base
