#include "transpiler/sema/values/narrow.hpp"

#include <algorithm>

#include "transpiler/ir/fold.hpp"

namespace clary::sema {
namespace {

using ir::Integer;

Interval all_of(const Type& type) {
    return {lowest(type), highest(type)};
}

bool fits(const Interval& interval, const Type& type) {
    return holds(type, interval.low) && holds(type, interval.high);
}

std::optional<Interval> operand_bounds(const Value& value) {
    const bool is_literal =
        value.weak && value.is_constant() && value.is_integral() && holds(ir::int32, value.expr->integer);
    return is_literal ? Interval{value.expr->integer, value.expr->integer} : narrow_bounds(value);
}

/// For an operation that takes its extremes at those of its operands.
std::optional<Interval> from_corners(Op op, const Interval& a, const Interval& b) {
    std::optional<Interval> result;
    for (const Integer left : {a.low, a.high}) {
        for (const Integer right : {b.low, b.high}) {
            const std::optional<Integer> corner = ir::integer_result(op, left, right);
            if (!corner) return std::nullopt;
            result = result ? Interval{std::min(result->low, *corner), std::max(result->high, *corner)}
                            : Interval{*corner, *corner};
        }
    }
    return result;
}

/// All the numbers with no more bits than the operands have.
Interval same_bits(const Interval& a, const Interval& b) {
    Integer size = 1;
    while (size <= std::max(a.high, b.high) || -size > std::min(a.low, b.low)) size *= 2;
    return {std::min(a.low, b.low) < 0 ? -size : 0, size - 1};
}

std::optional<Interval> result_bounds(Op op, const Interval& a, const Interval& b) {
    const Integer size = std::max(a.high, -a.low);
    switch (op) {
        case Op::ShiftLeft:
        case Op::ShiftRight:
            return from_corners(op, a, {std::max<Integer>(b.low, 0), std::max<Integer>(b.high, 0)});
        case Op::FloorDivide:
            if (b.low > 0) return from_corners(op, a, b);
            return Interval{a.low >= 0 && b.low == 0 ? 0 : -size, size};
        case Op::Modulo: return Interval{std::min<Integer>(b.low + 1, 0), std::max<Integer>(b.high - 1, 0)};
        case Op::BitAnd:
            if (a.low < 0 && b.low < 0) return same_bits(a, b);
            return Interval{0, a.low < 0 ? b.high : b.low < 0 ? a.high : std::min(a.high, b.high)};
        case Op::BitOr:
        case Op::BitXor: return same_bits(a, b);
        default: return from_corners(op, a, b);
    }
}

}  // namespace

std::optional<Interval> narrow_bounds(const Value& value) {
    if (!value.is_scalar() || value.is_float() || value.weak) return std::nullopt;
    if (value.expr->type.bits() >= 32) return value.narrow;
    return value.is_constant() ? Interval{value.expr->integer, value.expr->integer}
                               : all_of(value.expr->type);
}

NarrowResult narrow_result(Op op, const Value& a, const Value& b, const Type& common) {
    if (!common.is_scalar() || common.is_float() || (!narrow_bounds(a) && !narrow_bounds(b))) return {common};
    const std::optional<Interval> left = operand_bounds(a);
    std::optional<Interval> right = operand_bounds(b);
    if (!right && common == ir::int32 && (op == Op::ShiftLeft || op == Op::ShiftRight))
        right = all_of(ir::int32);
    if (!left || !right) return {common};
    const std::optional<Interval> bounds = result_bounds(op, *left, *right);
    if (bounds && fits(*bounds, common)) return {common, bounds};
    if (bounds && fits(*bounds, ir::int64)) return {ir::int64, bounds};
    // The top byte of a 64-bit word.
    if (bounds && fits(*bounds, ir::uint64) && op == Op::ShiftLeft && right->low >= 32)
        return {ir::uint64, bounds};
    const Type widest = common == ir::uint64 ? common : ir::int64;
    return {widest, all_of(widest)};
}

Interval rounded_out(const Interval& interval) {
    for (const int bits : {8, 16, 24, 31, 32, 63}) {
        const Integer size = Integer{1} << bits;
        if (-size <= interval.low && interval.high < size) return {interval.low < 0 ? -size : 0, size - 1};
    }
    return all_of(ir::uint64);
}

std::optional<Interval> joined_bounds(const Value& a, const Value& b, bool at_loop_head) {
    const std::optional<Interval> first = operand_bounds(a), second = operand_bounds(b);
    if (!first || !second || (!a.narrow && !b.narrow)) return std::nullopt;
    const Interval both{std::min(first->low, second->low), std::max(first->high, second->high)};
    return at_loop_head && both != *first ? rounded_out(both) : both;
}

Value as_word(const Value& value) {
    const bool is_word =
        value.narrow && value.narrow->low >= lowest(ir::int32) && value.narrow->high <= UINT32_MAX;
    return is_word ? strong(ir::cast(ir::int32, value.expr)) : value;
}

}  // namespace clary::sema
