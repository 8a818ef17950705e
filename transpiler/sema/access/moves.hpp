// Arrays where paths meet. Where a choice of pointers is impossible, or would keep small arrays out of
// registers, each path copies its array into memory that belongs to that place.
#pragma once

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

/// One value at one place where paths meet.
struct Join {
    JoinPoint point = -1;
    JoinKey key;
    std::string name = "chosen";  ///< For memory that it needs.
    std::size_t position = 0;     ///< Among the values there.
    bool at_loop_head = false;

    std::string owner(const std::string& suffix) const { return std::to_string(position) + suffix; }
    /// Whether the handle was made for this part of the value.
    bool owns(const Frame& frame, const Handle& handle, const std::string& suffix) const;
};

/// Whether the handle was made for any value at this place.
bool is_made_at(const Frame& frame, const Handle& handle, JoinPoint point);
/// The memory that an array starts at, if a variable owns it.
Handle storage_of(const Value& array);

/// Whether the value leads to memory that the next pass through the loop in hand uses for something else.
bool expires(const Frame& frame, const Value& value);
/// Whether a variable for the pointer can stand for either array.
bool can_choose_pointer(const Frame& frame, const Value& a, const Value& b, const JoinKey& key);
/// Whether it is in memory that the function does not own.
bool is_others_memory(const Frame& frame, const Value& array);
/// The array as one that is either such memory or the function's own.
Value as_either(const Frame& frame, const Value& array);
/// The array with strides, if `other` has them.
Value with_strides_like(const Value& array, const Value& other);

/// The two as they would lie in the memory for this place. One may be a number, which fills the other's
/// shape.
std::optional<std::pair<Value, Value>> moved_together(Frame& frame, const Value& a, const Value& b,
                                                      const Join& join, const std::string& suffix);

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
