// OpenCL's vectors.
#pragma once

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

/// The lanes that an attribute such as "xy", "s03" or "hi" names, as hexadecimal digits.
std::string swizzle_lanes(Frame& frame, const Type& vector, const std::string& attribute);
/// float4(...): from one value for all lanes, or from scalars and vectors that add up to them.
Value make_vector(Frame& frame, const Type& type, const std::vector<Value>& parts);
/// The vector with the given lanes replaced.
Value with_lanes(Frame& frame, const Value& vector, const std::string& lanes, const Value& value);
/// The vector with the lane at any index replaced.
Value with_lane_at(Frame& frame, const Value& vector, const Value& index, const Value& value,
                   const std::string& name);
Value lanes_as_tuple(Frame& frame, const Value& vector);

}  // namespace clary::sema
