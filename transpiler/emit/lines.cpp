#include "transpiler/emit/lines.hpp"

#include <algorithm>
#include <optional>
#include <vector>

#include "transpiler/base/words.hpp"

namespace clary::emit {
namespace {

constexpr std::size_t line_width = 100, least_room = 48, continuation = 8;

struct Gap {
    std::size_t position;           ///< Of a space.
    std::pair<int, int> tightness;  ///< The brackets around it, and the precedence of what it follows.
};

std::optional<int> precedence_of(std::string_view word) {
    if (word.ends_with(',') || word.ends_with(';')) return 0;
    constexpr std::string_view levels[] = {
        ":", "?", "||", "&&", "| ^ &", "== != < <= > >=", "<< >>", "+ -", "* / %"};
    for (int level = 0; level < std::ssize(levels); ++level) {
        const std::vector<std::string_view> symbols = base::words(levels[level]);
        if (std::find(symbols.begin(), symbols.end(), word) != symbols.end()) return level + 1;
    }
    return std::nullopt;
}

std::vector<Gap> gaps_in(std::string_view code) {
    std::vector<Gap> gaps;
    int depth = 0;
    bool quoted = false;
    for (std::size_t at = 0, word = 0; at < code.size(); ++at) {
        const char letter = code[at];
        if (letter == '\\') ++at;
        if (letter == '"') quoted = !quoted;
        if (quoted) continue;
        if (letter == '(' || letter == '[') ++depth;
        if (letter == ')' || letter == ']') --depth;
        if (letter != ' ') continue;
        const std::string_view before = code.substr(word, at - word);
        if (const std::optional<int> precedence = precedence_of(before))
            gaps.push_back({at, {depth, *precedence}});
        word = at + 1;
    }
    return gaps;
}

}  // namespace

std::string broken_into_lines(std::string_view code, std::size_t indent) {
    const std::vector<Gap> gaps = indent + code.size() > line_width ? gaps_in(code) : std::vector<Gap>{};
    std::string text(indent, ' ');
    std::size_t start = 0;
    for (auto next = gaps.begin(); next != gaps.end(); ++next) {
        const std::size_t margin = start == 0 ? indent : indent + continuation;
        const std::size_t end = start + (margin + least_room < line_width ? line_width - margin : least_room);
        if (code.size() <= end) break;
        for (auto other = next + 1; other != gaps.end() && other->position <= end; ++other) {
            if (other->tightness <= next->tightness) next = other;
        }
        text.append(code.substr(start, next->position - start))
            .append("\n")
            .append(indent + continuation, ' ');
        start = next->position + 1;
    }
    return text.append(code.substr(start)).append("\n");
}

}  // namespace clary::emit
