#include "runtime/c_source/includes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "runtime/c_source/c_tokens.hpp"
#include "runtime/support/error.hpp"
#include "runtime/support/files.hpp"
#include "runtime/support/text.hpp"

namespace clary::runtime {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t largest_source = std::size_t{64} << 20;
constexpr std::size_t deepest_include = 200;
constexpr std::size_t most_includes = 20000;

class Inliner {
public:
    explicit Inliner(const std::vector<fs::path>& folders) : folders_(folders) {}

    /// `label` names the text in the compiler's messages.
    void append(std::string_view text, std::string_view label) {
        text = without_byte_order_mark(text);
        const std::string blanked = blank_comments(text);
        std::size_t line_number = 1;
        bool has_guard = false;
        for (std::string_view rest = blanked; !rest.empty();) {
            const std::size_t start = blanked.size() - rest.size();
            std::string_view line = take_line(rest);
            const std::string_view original = text.substr(start, blanked.size() - rest.size() - start);
            line_number += std::count(original.begin(), original.end(), '\n');
            const std::string_view directive = take_token(line) == "#" ? take_token(line) : "";
            if (directive == "pragma" && trim(line) == "once" && !open_.empty() && !has_guard) {
                has_guard = true;
                result.source += fmt::format("#ifndef ONCE_{0}\n#define ONCE_{0}\n", digest(text));
            } else if (directive != "include" || !include(trim(line))) {
                result.source += original;
                continue;
            }
            result.source += fmt::format("\n#line {} \"{}\"\n", line_number, label);
        }
        if (has_guard) result.source += "\n#endif";
    }

    Inlined result;

private:
    std::optional<fs::path> find(const fs::path& name) const {
        std::vector<fs::path> places = folders_;
        if (!open_.empty()) places.insert(places.begin(), open_.back().parent_path());
        for (const fs::path& folder : places) {
            std::error_code missing;
            if (fs::is_regular_file(folder / name, missing))
                return fs::weakly_canonical(folder / name, missing);
        }
        return std::nullopt;
    }

    bool include(std::string_view quoted) {
        if (quoted.size() < 3 || (quoted[0] != '"' && quoted[0] != '<')) return result.complete = false;
        const std::string_view name = quoted.substr(1, quoted.size() - 2);
        const std::optional<fs::path> path = find(name);
        if (!path) return false;
        // A file that includes itself has a guard, which would leave nothing of it.
        if (std::find(open_.begin(), open_.end(), *path) != open_.end()) return true;
        if (open_.size() >= deepest_include || ++count_ > most_includes ||
            result.source.size() > largest_source) {
            throw Error(ErrorKind::Build,
                        fmt::format("At {}, the source passes a limit: 64 MiB, or {} includes, {} deep.",
                                    name, most_includes, deepest_include));
        }
        std::string label(name);
        std::replace_if(
            label.begin(), label.end(), [](char letter) { return letter == '"' || letter == '\\'; }, '_');
        open_.push_back(*path);
        result.source += fmt::format("#line 1 \"{}\"\n", label);
        append(read_file(*path), label);
        open_.pop_back();
        return true;
    }

    const std::vector<fs::path>& folders_;
    std::vector<fs::path> open_;
    std::size_t count_ = 0;
};

}  // namespace

Inlined inline_includes(std::string_view source, const std::vector<fs::path>& folders) {
    if (source.size() > largest_source)
        throw Error(ErrorKind::Build, "The source is past the limit of 64 MiB.");
    if (!contains(source, "include")) return {std::string(without_byte_order_mark(source))};
    Inliner inliner(folders);
    inliner.append(source, "source");
    return std::move(inliner.result);
}

std::vector<std::string> option_values(const std::vector<std::string>& words, std::string_view option) {
    std::vector<std::string> values;
    for (std::size_t at = 0; at < words.size(); ++at) {
        if (words[at] == option && at + 1 < words.size()) {
            values.push_back(words[++at]);
        } else if (words[at].starts_with(option)) {
            values.push_back(words[at].substr(option.size()));
        }
    }
    return values;
}

}  // namespace clary::runtime
