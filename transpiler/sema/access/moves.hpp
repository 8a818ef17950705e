// Arrays where paths meet. Where a choice of pointers is impossible, or would keep small arrays out of
// registers, each path copies its array into memory that belongs to that place.
#pragma once

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

/// The record of the handle, if it was made for this place.
const StandIn* made_for(const Frame& frame, const Handle& handle, JoinPoint point);
bool is_moved_to(const Frame& frame, const Value& array, JoinPoint point);

/// Whether the value leads to memory that the next pass through the loop in hand uses for something else.
bool expires(const Frame& frame, const Value& value);
/// Whether a variable for the pointer can stand for either array.
bool can_choose_pointer(const Frame& frame, const Value& a, const Value& b, const JoinKey& key);
/// The array with strides, if `other` has them.
Value with_strides_like(const Value& array, const Value& other);

/// The two as they would lie in the memory for this place. One may be a number, which fills the other's
/// shape.
std::optional<std::pair<Value, Value>> moved_together(Frame& frame, const Value& a, const Value& b,
                                                      JoinPoint point, const JoinKey& key,
                                                      const std::string& name, bool at_loop_head);

/// The copies that one path makes. They happen at once, so arrays may swap places.
class Moves {
public:
    /// Gives the source as it will lie in the memory of `joined`.
    Value add(Frame& frame, const Value& source, const Value& joined);
    void emit(Frame& frame);

private:
    std::vector<std::pair<Value, Value>> moves_;  ///< Target and source.
};

}  // namespace clary::sema
