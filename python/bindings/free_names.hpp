#pragma once

#include <set>
#include <string>

#include "transpiler/syntax/tree.hpp"

namespace clary::bindings {

/// The names that a function's body reads from outside, each with the attributes that follow it ("np.pi").
std::set<std::string> free_names(const syntax::Node& function);

}  // namespace clary::bindings
