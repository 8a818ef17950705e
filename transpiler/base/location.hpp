// Positions in the user's Python.
#pragma once

#include <string>
#include <vector>

#include "transpiler/base/error.hpp"

namespace clary::base {

/// The text of one function.
struct Source {
    std::string filename;
    std::string function;
    int first_line = 1;
    const std::vector<std::string>* lines = nullptr;
};

/// A Place that is cheap to copy. It lives no longer than its Source.
struct Location {
    const Source* source = nullptr;
    int line = 0;
    int column = 0;
    int end_column = 0;  ///< Past the line's end where the stretch goes on below.
};

Place place_of(const Location& location);

}  // namespace clary::base
