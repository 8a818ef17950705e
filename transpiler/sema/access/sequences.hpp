// What a for loop can walk: ranges, arrays, tuples, vectors, strings, and iterators over them.
#pragma once

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

struct Sequence {
    ExprPtr length;
    std::function<Value(const ExprPtr&)> item;  ///< At a position below the length.
    bool unroll = false;                        ///< Whether its items may differ in type.
};

/// The iterable's leaves must not change while the sequence is in use.
Sequence sequence_of(Frame& frame, const Value& iterable, const std::string& name);
/// The items of an iterable whose length is a constant.
std::vector<Value> items_of(Frame& frame, const Value& iterable, const std::string& name);

/// A tuple of strings.
Value characters_of(Frame& frame, const Value& text);

}  // namespace clary::sema
