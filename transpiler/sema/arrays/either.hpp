// An array that is a view of an argument on some paths, and the work-item's own on others. C has no pointer
// that reaches both, so it carries the two and a flag. It is made only where a copy could be told from the
// view.
#pragma once

#include "transpiler/sema/arrays/elements.hpp"

namespace clary::sema {

struct Either {
    ExprPtr is_view;
    Value view;  ///< Each of the two is None on a path that has only the other.
    Value own;
};

Value make_either(const Shape& shape, const Either& sides);
/// Each side has the array's shape, and touches no memory while the other is the one.
Either sides_of(Frame& frame, const Value& either);

}  // namespace clary::sema
