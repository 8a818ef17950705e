// The built-ins whose names hold a type or a width: new_int, convert_int4_sat, as_float, vload4, vstore_half.
#pragma once

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

struct Conversion {
    std::size_t least = 1;
    std::size_t most = 1;
    std::function<Value(Frame&, const Call&)> handler;
};

std::optional<Conversion> conversion_named(std::string_view name);
/// The usual ones, and the names of types. More can be spelt, with further ptr_ or rounding modes.
std::vector<std::string> conversion_names();

/// A call of a type, or of new_<type>.
Value construct(Frame& frame, const Type& type, const Call& call);

}  // namespace clary::sema
