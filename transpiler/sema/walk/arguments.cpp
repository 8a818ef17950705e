#include "transpiler/sema/walk/arguments.hpp"

#include <algorithm>
#include <utility>

#include "transpiler/sema/arrays/storage.hpp"
#include "transpiler/sema/values/memory.hpp"
#include "transpiler/sema/values/type_names.hpp"
#include "transpiler/sema/walk/names.hpp"

namespace clary::sema {
namespace {

std::string_view style_of(const Node& parameter) {
    const auto* style = std::get_if<std::string>(&parameter.literal);
    return style != nullptr ? std::string_view(*style) : "";
}

std::optional<Value> default_of(Frame& frame, const Value& function, const std::string& name) {
    if (is_top_level(function)) {
        const auto found = function.home->defaults.find(name);
        return found == function.home->defaults.end() ? std::nullopt
                                                      : std::optional(value_of(frame, found->second, name));
    }
    const auto found = std::find(function.names.begin(), function.names.end(), "=" + name);
    return found == function.names.end() ? std::nullopt
                                         : std::optional(function.parts[found - function.names.begin()]);
}

}  // namespace

Keywords match_arguments(Frame& frame, const Value& function, const Call& call) {
    const auto refuse = [&](const std::string& cause) {
        frame.fail(problem::bad_call, function.text, cause);
    };
    Keywords matched, keywords = call.keywords;
    auto next = call.args.begin();
    for (const Node& parameter : (*function.tree)[0].children) {
        const std::string_view style = style_of(parameter);
        if (style == "**")
            frame.fail(problem::unsupported, "a function with **keywords", "Name its parameters.");
        std::optional<Value> value;
        if (style == "*") {
            value = compound(Value::Kind::Tuple, {std::exchange(next, call.args.end()), call.args.end()});
        } else if (style != "=" && next != call.args.end()) {
            value = *next++;
        }
        const auto keyword = std::find_if(keywords.begin(), keywords.end(),
                                          [&](const auto& pair) { return pair.first == parameter.text; });
        if (keyword != keywords.end() && style != "/" && style != "*") {
            if (value) refuse(fmt::format("got two values for '{}'", parameter.text));
            value = keyword->second;
            keywords.erase(keyword);
        }
        if (!value) value = default_of(frame, function, parameter.text);
        if (!value) refuse(fmt::format("is missing its argument '{}'", parameter.text));
        const bool is_annotated =
            is_top_level(function) && function.home->annotations.contains(parameter.text);
        value = held(frame, is_annotated && value->is_zero_d ? fetch(frame, *value) : std::move(*value),
                     parameter.text);
        matched.emplace_back(parameter.text, is_top_level(function)
                                                 ? enforce(frame, *value, *function.home, parameter.text)
                                                 : *value);
    }
    if (next != call.args.end())
        refuse(fmt::format("takes {} positional arguments, and {} were given", next - call.args.begin(),
                           call.args.size()));
    if (!keywords.empty()) refuse(fmt::format("has no parameter '{}'", keywords.front().first));
    for (std::size_t index = 0; index < function.names.size(); ++index) {
        if (!function.names[index].starts_with('='))
            matched.emplace_back(function.names[index], function.parts[index]);
    }
    return matched;
}

}  // namespace clary::sema
