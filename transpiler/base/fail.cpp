#include "transpiler/base/fail.hpp"

#include <algorithm>
#include <numeric>

namespace clary::base {
namespace {

/// Insertions, deletions, replacements and swaps of neighbours.
std::size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<std::size_t> older(b.size() + 1), old(b.size() + 1), row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (std::size_t i = 1; i <= a.size(); ++i) {
        older.swap(old);
        old.swap(row);
        row[0] = i;
        for (std::size_t j = 1; j <= b.size(); ++j) {
            row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
                row[j] = std::min(row[j], older[j - 2] + 1);
            }
        }
    }
    return row.back();
}

}  // namespace

void raise(const Problem& problem, const Location& location, const std::vector<Location>& calls,
           fmt::format_args arguments) {
    Diagnostic diagnostic{.kind = std::string(problem.kind),
                          .place = place_of(location),
                          .cause = fmt::vformat(problem.cause, arguments),
                          .way_out = fmt::vformat(problem.way_out, arguments)};
    for (const Location& call : calls) diagnostic.calls.push_back(place_of(call));
    throw CompileError(std::move(diagnostic));
}

std::string suggestion(std::string_view name, const std::vector<std::string>& candidates,
                       std::string_view otherwise) {
    constexpr std::size_t longest_name = 64;
    std::size_t best = (name.size() + 1) / 3 + 1;
    std::string text(otherwise);
    for (const std::string& candidate : candidates) {
        if (candidate == name || std::max(name.size(), candidate.size()) > longest_name) continue;
        if (const std::size_t distance = edit_distance(name, candidate); distance < best) {
            best = distance;
            text = fmt::format("Did you mean '{}'?", candidate);
        }
    }
    return text;
}

}  // namespace clary::base
