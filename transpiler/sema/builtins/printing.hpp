// print and printf. Each call becomes one printf, so that the lines of work-items do not mix.
#pragma once

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

/// A part of what one call of print shows.
struct Printed {
    Value value;
    std::string format;  ///< As in an f-string.
    bool is_quoted = false;
    const Node* node = nullptr;  ///< For errors, if it has its own.
};

void print_line(Frame& frame, const std::vector<Printed>& pieces);
Value printf_call(Frame& frame, const Call& call);

}  // namespace clary::sema
