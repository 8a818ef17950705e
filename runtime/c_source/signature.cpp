#include "runtime/c_source/signature.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <span>

#include "runtime/c_source/c_tokens.hpp"
#include "runtime/c_source/includes.hpp"
#include "runtime/c_source/preprocessor.hpp"
#include "runtime/c_source/texels.hpp"
#include "runtime/support/text.hpp"

namespace clary::runtime {
namespace {

using TokenSpan = std::span<const std::string_view>;

constexpr std::size_t most_bytes_read = std::size_t{8} << 20;  // Tokens take many times their text's room.
constexpr std::size_t longest_declaration = 64;
constexpr std::size_t most_c_parameters = 1024;

/// A name with its type, as a parameter or a typedef declares it.
struct Declaration {
    std::string name;
    std::string type;
    manifest::Space space = manifest::Space::Private;
    bool is_const = false;
    int stars = 0;
    bool reads_image = true;
    bool writes_image = false;

    bool operator==(const Declaration&) const = default;
};

/// Removes `__attribute__((...))` and all that stands in braces, but for the braces themselves.
std::vector<std::string_view> outline(TokenSpan tokens) {
    std::vector<std::string_view> kept;
    int braces = 0;
    for (std::size_t at = 0; at < tokens.size(); ++at) {
        if (tokens[at] == "__attribute__") {
            for (int depth = 0; at + 1 < tokens.size() && (depth > 0 || tokens[at + 1] == "(");) {
                ++at;
                depth += tokens[at] == "(" ? 1 : tokens[at] == ")" ? -1 : 0;
            }
            continue;
        }
        if (tokens[at] == "}") braces = std::max(braces - 1, 0);
        if (braces == 0) kept.push_back(tokens[at]);
        if (tokens[at] == "{") ++braces;
    }
    return kept;
}

class SignatureReader {
public:
    manifest::Program read(TokenSpan tokens) {
        // At the outermost level, a semicolon or a function's body ends each thing.
        std::size_t start = 0;
        for (std::size_t at = 0; at < tokens.size(); ++at) {
            const bool opens_body = tokens[at] == "{" && at > start && tokens[at - 1] == ")";
            if (tokens[at] != ";" && !opens_body) continue;
            const TokenSpan item = tokens.subspan(start, at - start);
            if (opens_body) {
                read_function(item);
                ++at;
            } else if (!item.empty() && item[0] == "typedef") {
                read_typedef(item.subspan(1));
            }
            start = at + 1;
        }
        manifest::Program program;
        for (const std::string& name : order_) {
            const auto& declarations = kernels_.at(name);
            if (!declarations) continue;
            std::vector<manifest::Parameter> parameters;
            for (const Declaration& declared : *declarations) {
                parameters.push_back(
                    c_parameter(declared.name, declared.type, declared.space, declared.is_const));
                if (!is_image(parameters.back())) continue;
                parameters.back().reads = declared.reads_image;
                parameters.back().writes = declared.writes_image;
            }
            program.kernels.push_back(c_kernel(name, std::move(parameters)));
        }
        return program;
    }

private:
    std::optional<Declaration> read_declaration(TokenSpan tokens) const {
        static const std::set<std::string_view> ignored{"volatile", "restrict", "restrict__", "private",
                                                        "struct",   "union",    "enum",       "read_only"};
        static const std::map<std::string_view, manifest::Space> spaces{
            {"global", manifest::Space::Global},
            {"constant", manifest::Space::Constant},
            {"local", manifest::Space::Local}};
        if (tokens.size() > longest_declaration) return std::nullopt;
        Declaration declared;
        std::vector<std::string> words;
        for (const std::string_view token : tokens) {
            const std::string_view keyword = token.substr(token.starts_with("__") ? 2 : 0);
            if (token == "*" || token == "[") {
                ++declared.stars;
                if (token == "[") break;
            } else if (token == "const") {
                declared.is_const |= declared.stars == 0;
            } else if (keyword == "write_only" || keyword == "read_write") {
                declared.reads_image = keyword == "read_write";
                declared.writes_image = true;
            } else if (const auto space = spaces.find(keyword); space != spaces.end()) {
                declared.space = space->second;
            } else if (!is_name_letter(token[0])) {
                return std::nullopt;
            } else if (!ignored.contains(keyword)) {
                words.emplace_back(token);
            }
        }
        if (words.size() < 2) return std::nullopt;
        declared.name = words.back();
        words.pop_back();
        if (words.size() > 1 && words.back() == "int" && words.end()[-2] != "unsigned") words.pop_back();
        if (words.size() > 1 && words[0] == "signed") words.erase(words.begin());
        declared.type = words == std::vector<std::string>{"signed"} ? "int" : join(words, " ");

        if (const auto alias = typedefs_.find(declared.type); alias != typedefs_.end() && alias->second) {
            declared.type = alias->second->type;
            declared.is_const = alias->second->is_const || (declared.is_const && alias->second->stars == 0);
            declared.stars += alias->second->stars;
            declared.reads_image &= alias->second->reads_image;
            declared.writes_image |= alias->second->writes_image;
            if (alias->second->space != manifest::Space::Private) declared.space = alias->second->space;
        }
        return declared;
    }

    void read_typedef(TokenSpan tokens) {
        const std::optional<Declaration> declared = read_declaration(tokens);
        if (!declared) return;
        const auto [entry, is_new] = typedefs_.emplace(declared->name, declared);
        if (entry->second != declared) entry->second.reset();
    }

    void read_function(TokenSpan head) {
        const auto open = std::find(head.begin(), head.end(), "(");
        const auto is_kernel = [](std::string_view token) {
            return token == "kernel" || token == "__kernel";
        };
        if (open == head.end() || std::none_of(head.begin(), open, is_kernel)) return;
        const std::string name(open[-1]);
        std::optional<std::vector<Declaration>> parameters = read_parameters({open + 1, head.end() - 1});
        const auto [entry, is_new] = kernels_.emplace(name, parameters);
        if (is_new) order_.push_back(name);
        if (entry->second != parameters) entry->second.reset();
    }

    std::optional<std::vector<Declaration>> read_parameters(TokenSpan list) const {
        std::vector<Declaration> parameters;
        if (list.size() == 1 && list[0] == "void") return parameters;
        while (!list.empty()) {
            const std::size_t length = std::find(list.begin(), list.end(), ",") - list.begin();
            const std::optional<Declaration> declared = read_declaration(list.first(length));
            // A pointer with no space, or the reverse, means that a macro hides something.
            if (!declared || (declared->stars == 0) != (declared->space == manifest::Space::Private) ||
                parameters.size() == most_c_parameters) {
                return std::nullopt;
            }
            parameters.push_back(*declared);
            list = list.subspan(std::min(length + 1, list.size()));
        }
        return parameters;
    }

    // Empty where two branches of a condition disagree.
    std::map<std::string, std::optional<Declaration>> typedefs_;
    std::map<std::string, std::optional<std::vector<Declaration>>> kernels_;
    std::vector<std::string> order_;
};

}  // namespace

manifest::Program read_signatures(std::string_view source, std::string_view options) {
    std::string text;
    for (const std::string& definition : option_values(split_words(options), "-D")) {
        const std::size_t equals = definition.find('=');
        text += fmt::format("#define {} {}\n", definition.substr(0, equals),
                            equals == std::string::npos ? "1" : definition.substr(equals + 1));
    }
    const std::string code = blank_comments(text.append(without_byte_order_mark(source), 0, most_bytes_read));
    const auto tokens = preprocess(code);
    manifest::Program program = SignatureReader().read(outline(tokens));
    const TexelReader texels(tokens);
    const bool prints = contains(code, "printf");
    for (manifest::Kernel& kernel : program.kernels) {
        kernel.prints = prints;
        for (std::size_t position = 0; position < kernel.parameters.size(); ++position) {
            manifest::Parameter& parameter = kernel.parameters[position];
            if (is_image(parameter)) parameter.texels = texels.texels_of(kernel.name, position);
        }
    }
    return program;
}

manifest::Element opaque_element(std::string type_name) {
    return {.fields = {{.name = std::move(type_name)}}};
}

manifest::Parameter undescribed_parameter(std::size_t position) {
    return {.name = fmt::format("arg{}", position),
            .kind = manifest::ParameterKind::Pointer,
            .element = opaque_element(""),
            .reads = true,
            .writes = true};
}

manifest::Parameter c_parameter(std::string name, const std::string& type, manifest::Space space,
                                bool is_const) {
    const bool is_value = space == manifest::Space::Private;
    // A NumPy name such as float32 is somebody's typedef here, and size_t differs between devices.
    std::optional<manifest::Element> element = manifest::parse_element(type);
    const bool is_numpys = element && element->lanes == 1 && type == numpy_name(element->scalar);
    // A half by value takes two bytes in C, and the manifest would pass it as a float.
    if (is_numpys || type.ends_with("_t") || (is_value && type == "half")) element.reset();
    const char* unnamed = is_value ? "number or struct" : "any type";
    manifest::Parameter parameter{
        .name = std::move(name),
        .kind = is_value ? manifest::ParameterKind::Value : manifest::ParameterKind::Pointer,
        .element = element.value_or(opaque_element(type.empty() ? unnamed : type)),
        .space = space,
        .reads = true,
        .writes = !is_value && !is_const && space != manifest::Space::Constant};
    if (is_image(parameter))
        parameter.rank = (contains(type, "3d")   ? 3
                          : contains(type, "2d") ? 2
                                                 : 1) +
                         (contains(type, "array") ? 1 : 0);
    return parameter;
}

manifest::Kernel c_kernel(const std::string& name, std::vector<manifest::Parameter> parameters) {
    manifest::Variant variant{.entry = name, .schedule = "as written"};
    for (const manifest::Parameter& parameter : parameters) {
        const bool is_value = parameter.kind == manifest::ParameterKind::Value;
        variant.slots.push_back({is_value ? manifest::SlotKind::Value : manifest::SlotKind::Memory,
                                 static_cast<std::int32_t>(variant.slots.size())});
    }
    return {.name = name,
            .parameters = std::move(parameters),
            .cooperative = true,
            .variants = {std::move(variant)}};
}

}  // namespace clary::runtime
