#include "transpiler/base/error.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "transpiler/base/location.hpp"

namespace clary::base {
namespace {

std::size_t characters_in(std::string_view utf8) {
    return std::count_if(utf8.begin(), utf8.end(), [](char byte) { return (byte & 0xC0) != 0x80; });
}

std::string excerpt(const Place& place) {
    std::string text =
        fmt::format("  File \"{}\", line {}, in {}\n", place.filename, place.line, place.function);
    const std::string_view line = place.source;
    const std::size_t indent = line.find_first_not_of(" \t");
    if (indent == std::string_view::npos) return text;
    const std::size_t begin = std::clamp<std::size_t>(std::max(place.column, 0), indent, line.size());
    const std::size_t end = std::clamp<std::size_t>(std::max(place.end_column, 0), begin, line.size());
    const std::size_t width = std::max<std::size_t>(characters_in(line.substr(begin, end - begin)), 1);
    return fmt::format("{}    {}\n    {}{}\n", text, line.substr(indent),
                       std::string(characters_in(line.substr(indent, begin - indent)), ' '),
                       std::string(width, '^'));
}

}  // namespace

std::string render(const Diagnostic& diagnostic) {
    std::string text = diagnostic.cause + "\n" + excerpt(diagnostic.place) + diagnostic.way_out;
    for (std::size_t index = 0; index < diagnostic.calls.size(); ++index) {
        text += (index == 0 ? "\nCalled from:\n" : "") + excerpt(diagnostic.calls[index]);
    }
    if (text.ends_with('\n')) text.pop_back();
    return text;
}

Place place_of(const Location& location) {
    Place place{.line = location.line, .column = location.column, .end_column = location.end_column};
    if (const Source* source = location.source) {
        place.filename = source->filename;
        place.function = source->function;
        const auto index = static_cast<std::size_t>(std::int64_t{location.line} - source->first_line);
        if (index < source->lines->size()) place.source = (*source->lines)[index];
        place.end_column = std::min(place.end_column, static_cast<int>(place.source.size()));
    }
    return place;
}

}  // namespace clary::base
