// Raising a CompileError.
#pragma once

#include <fmt/core.h>

#include <vector>

#include "transpiler/base/location.hpp"
#include "transpiler/base/problems.hpp"

namespace clary::base {

[[noreturn]] void raise(const Problem& problem, const Location& location, const std::vector<Location>& calls,
                        fmt::format_args arguments);

template <typename... Arguments>
[[noreturn]] void fail(const Location& location, const Problem& problem, const Arguments&... arguments) {
    raise(problem, location, {}, fmt::make_format_args(arguments...));
}

/// "Did you mean 'x'?" for the nearest candidate, or `otherwise` if none is near.
std::string suggestion(std::string_view name, const std::vector<std::string>& candidates,
                       std::string_view otherwise);

}  // namespace clary::base
