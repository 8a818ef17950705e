// A partial C preprocessor, for reading signatures with no compiler.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace clary::runtime {

/// The tokens of `code`, which has no comments, with macros that take no arguments expanded. Where only the
/// compiler could decide a condition, both branches are kept, and a macro that they define differently stays
/// a name. The tokens point into `code`.
std::vector<std::string_view> preprocess(std::string_view code);

}  // namespace clary::runtime
