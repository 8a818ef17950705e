// The limits past which a kernel is refused. docs/language.md states them.
#pragma once

#include <cstddef>

namespace clary::base::limits {

/// Blocks within blocks, counting each elif and those of helpers. Clang stops at 256 brackets.
inline constexpr int block_depth = 200;
/// Syntax within syntax, through all the helpers on the way. It bounds the use of the stack.
inline constexpr int syntax_depth = 990;
/// Tuples within tuples, and functions within the functions that capture them.
inline constexpr int value_depth = 100;
inline constexpr std::size_t value_parts = 100'000;
inline constexpr int call_depth = 64;
inline constexpr std::size_t operations = 2'000'000;
inline constexpr std::size_t private_bytes = std::size_t{16} << 10;
/// Or the device's own size, if that is less.
inline constexpr std::size_t local_bytes = std::size_t{1} << 20;
inline constexpr std::size_t table_bytes = std::size_t{64} << 10;

}  // namespace clary::base::limits
