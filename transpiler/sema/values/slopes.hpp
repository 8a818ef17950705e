// Giving a value a derivative other than that of the code which computes it.
#pragma once

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

/// A real number that a result depends on, and the partial derivative by it.
struct Slope {
    Value by;
    Value slope;
};

/// The float, depending on these and on nothing else. Only a kernel that is being differentiated is told so.
Value with_slopes(Frame& frame, const Value& value, const std::vector<Slope>& slopes,
                  const std::string& helper = {});
/// The same for a complex function of `z`, whose derivative is complex too.
Value with_complex_slope(Frame& frame, const Value& value, const Value& z, const Value& slope);

}  // namespace clary::sema
