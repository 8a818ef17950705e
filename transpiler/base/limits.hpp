// The limits past which a kernel is refused. docs/language.md states them.
#pragma once

#include <cstddef>
#include <cstdint>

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

inline constexpr std::size_t array_axes = 8;
/// An extent up to this is compiled in where array code uses it. D3Q27 is the longest common one.
inline constexpr std::int64_t short_extent = 32;
/// An array of up to this many elements is written out element by element, and kept in registers.
inline constexpr std::int64_t small_array = 64;
/// What the arrays of unknown size in one work-item share. A GPU reserves it for every thread that it can
/// run.
inline constexpr std::size_t elastic_bytes = std::size_t{16} << 10;
/// A CPU runs few work-items at once, on stacks of some megabytes.
inline constexpr std::size_t elastic_bytes_on_cpu = std::size_t{512} << 10;

}  // namespace clary::base::limits
