#include "runtime/c_source/texels.hpp"

#include "runtime/c_source/c_tokens.hpp"

namespace clary::runtime {
namespace {

manifest::Texels texels_taken_by(std::string_view function) {
    if (!function.starts_with("read_image") && !function.starts_with("write_image"))
        return manifest::Texels::Unknown;
    const std::string_view suffix = function.substr(function.find("image") + 5);
    return suffix == "f" || suffix == "h" ? manifest::Texels::Float
           : suffix == "i"                ? manifest::Texels::Signed
           : suffix == "ui"               ? manifest::Texels::Unsigned
                                          : manifest::Texels::Unknown;
}

}  // namespace

TexelReader::TexelReader(std::span<const std::string_view> tokens) {
    std::map<std::string_view, Parameter> parameters;  // Of the function in hand, by name.
    std::vector<Parameter> lists;                      // What each open parenthesis is at.
    int braces = 0;
    for (std::size_t at = 1; at + 1 < tokens.size(); ++at) {
        const std::string_view token = tokens[at];
        if (token == "(") {
            const bool is_call = is_name_letter(tokens[at - 1][0]) || lists.empty();
            lists.push_back(is_call ? Parameter{tokens[at - 1], 0} : lists.back());
        } else if (token == "{" || token == "}" || token == ";") {
            braces += token == "{" ? 1 : token == "}" ? -1 : 0;
            if (braces == 0) parameters.clear();
        } else if (lists.empty()) {
            continue;
        } else if (token == ")") {
            lists.pop_back();
        } else if (token == ",") {
            ++lists.back().second;
        } else if (tokens[at + 1] == "," || tokens[at + 1] == ")") {
            if (braces == 0) {
                parameters[token] = lists.back();
            } else if (const auto found = parameters.find(token); found != parameters.end()) {
                passed_to_[found->second].insert(lists.back());
            }
        }
    }
}

manifest::Texels TexelReader::texels_of(std::string_view function, std::size_t position) const {
    std::set<manifest::Texels> kinds;
    std::set<Parameter> seen;
    for (std::vector<Parameter> pending{{function, position}}; !pending.empty();) {
        const Parameter parameter = pending.back();
        pending.pop_back();
        if (!seen.insert(parameter).second) continue;
        if (parameter.second == 0) kinds.insert(texels_taken_by(parameter.first));
        if (const auto found = passed_to_.find(parameter); found != passed_to_.end())
            pending.insert(pending.end(), found->second.begin(), found->second.end());
    }
    kinds.erase(manifest::Texels::Unknown);
    return kinds.size() == 1 ? *kinds.begin() : manifest::Texels::Unknown;
}

}  // namespace clary::runtime
