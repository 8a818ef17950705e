#include "runtime/c_source/preprocessor.hpp"

#include <algorithm>
#include <cstdint>
#include <map>

#include "runtime/c_source/c_tokens.hpp"
#include "runtime/support/text.hpp"

namespace clary::runtime {
namespace {

using Tokens = std::vector<std::string_view>;

enum class Truth : std::uint8_t { No, Maybe, Yes };

Truth negated(Truth truth) {
    return truth == Truth::Maybe ? truth : truth == Truth::No ? Truth::Yes : Truth::No;
}

Tokens tokens_of(std::string_view line) {
    Tokens tokens;
    for (std::string_view token; !(token = take_token(line)).empty();) tokens.push_back(token);
    return tokens;
}

class Preprocessor {
public:
    explicit Preprocessor(std::size_t code_size) : expansions_left_(code_size + 10000) {}

    void read_line(std::string_view line) {
        std::string_view rest = line;
        if (take_token(rest) == "#") return directive(rest);
        if (reached() == Truth::No) return;
        for (std::string_view token; !(token = take_token(line)).empty();) expand(token, 0, output);
    }

    Tokens output;

private:
    struct Macro {
        Tokens body;
        Truth defined = Truth::No;
        bool expands = true;
    };

    struct Conditional {
        Truth reached;    ///< This branch.
        Truth remaining;  ///< A later branch.
    };

    Truth reached() const { return conditionals_.empty() ? Truth::Yes : conditionals_.back().reached; }

    void expand(std::string_view token, int depth, Tokens& out) {
        const auto found = macros_.find(token);
        if (found == macros_.end() || found->second.defined == Truth::No || !found->second.expands ||
            depth > 16 || found->second.body.size() >= expansions_left_) {
            return out.push_back(token);
        }
        expansions_left_ -= found->second.body.size();
        for (const std::string_view part : found->second.body) expand(part, depth + 1, out);
    }

    Truth is_defined(std::string_view name) const {
        if (const auto found = macros_.find(name); found != macros_.end()) return found->second.defined;
        const bool is_the_compilers = name.starts_with("__") || name.starts_with("cl_") ||
                                      name.starts_with("CL_") || name.starts_with("FP_FAST");
        return is_the_compilers ? Truth::Maybe : Truth::No;
    }

    /// Decides `defined NAME`, a number or a name, perhaps after `!`.
    Truth decide(std::string_view condition) {
        Tokens tokens = tokens_of(condition);
        std::erase_if(tokens, [](std::string_view token) { return token == "(" || token == ")"; });
        const bool inverted = !tokens.empty() && tokens[0] == "!";
        if (inverted) tokens.erase(tokens.begin());
        Truth truth = Truth::Maybe;
        if (tokens.size() == 2 && tokens[0] == "defined") {
            truth = is_defined(tokens[1]);
        } else if (tokens.size() == 1 && is_defined(tokens[0]) != Truth::Maybe) {
            Tokens value;
            expand(tokens[0], 0, value);
            if (value.size() == 1 && std::all_of(value[0].begin(), value[0].end(), is_digit)) {
                truth = value[0].find_first_not_of('0') == std::string_view::npos ? Truth::No : Truth::Yes;
            } else if (is_defined(tokens[0]) == Truth::No && !is_digit(tokens[0][0])) {
                truth = Truth::No;
            }
        }
        return inverted ? negated(truth) : truth;
    }

    void enter_branch(Truth condition) {
        Conditional& conditional = conditionals_.back();
        conditional.reached = std::min(conditional.remaining, condition);
        conditional.remaining = std::min(conditional.remaining, negated(condition));
    }

    void define(std::string_view rest) {
        Macro& macro = macros_[take_token(rest)];
        const Tokens body = tokens_of(rest);
        const bool conflicts =
            macro.defined != Truth::No && reached() == Truth::Maybe && (macro.body != body || !macro.expands);
        macro = {body, std::max(macro.defined, reached()), !rest.starts_with('(') && !conflicts};
    }

    void directive(std::string_view rest) {
        const std::string_view name = take_token(rest);
        if (name == "if" || name == "ifdef" || name == "ifndef") {
            const Truth truth = name == "if" ? decide(rest) : is_defined(take_token(rest));
            conditionals_.push_back({.remaining = reached()});
            enter_branch(name == "ifndef" ? negated(truth) : truth);
        } else if ((name == "elif" || name == "else") && !conditionals_.empty()) {
            enter_branch(name == "else" ? Truth::Yes : decide(rest));
        } else if (name == "endif" && !conditionals_.empty()) {
            conditionals_.pop_back();
        } else if (name == "define" && reached() != Truth::No) {
            define(rest);
        } else if (name == "undef") {
            Macro& macro = macros_[take_token(rest)];
            macro.defined = std::min(macro.defined, negated(reached()));
        }
    }

    std::map<std::string_view, Macro> macros_;
    std::vector<Conditional> conditionals_;
    std::size_t expansions_left_;  ///< Macros that double each other must not fill the memory.
};

}  // namespace

std::vector<std::string_view> preprocess(std::string_view code) {
    Preprocessor preprocessor(code.size());
    while (!code.empty()) preprocessor.read_line(take_line(code));
    return std::move(preprocessor.output);
}

}  // namespace clary::runtime
