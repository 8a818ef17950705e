// Updates of elements in memory, such as `a[k] += v`, which other points may be making too.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

/// `reference op= change`, for one element of an array that is updated as a whole.
void update_element(Frame& frame, const Value& reference, std::string_view op, const Value& change,
                    const std::string& name);

/// Looks at the statements of the block in hand from `first` on, which are those of one assignment to
/// distinct elements. Each store to global or local memory whose value comes from the same element becomes an
/// ir::Update. Says whether any did.
bool mark_updates(Frame& frame, std::size_t first, const std::string& name);

}  // namespace clary::sema
