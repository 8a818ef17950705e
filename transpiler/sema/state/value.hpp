// What a Python expression stands for while a function is typed: a shape known now, over leaves of IR.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "transpiler/ir/build.hpp"
#include "transpiler/syntax/unit.hpp"

namespace clary::sema {

using ir::ExprPtr;
using ir::Op;
using ir::Scalar;
using ir::Type;
using syntax::Node;

struct Interval {
    ir::Integer low = 0;
    ir::Integer high = 0;

    bool operator==(const Interval&) const = default;
};

struct ElementRule;

/// What tells one thing that can change from another: the variable that points to an array's memory, or a
/// token that stands for a list or an instance.
using Handle = ir::VariablePtr;

struct Value {
    enum class Kind : std::uint8_t {
        None,
        Text,     ///< `text`
        Number,   ///< A leaf: `expr`, which is a scalar, a vector or a bare pointer.
        Complex,  ///< parts: real, imaginary
        Tuple,    ///< parts. Also a list, and a named tuple `of_class`.
        /// Elements of `type` in memory; see ArrayParts. With rank 0 it is a reference to one element. With a
        /// `member`, each element is that member of what memory holds.
        Array,
        /// An array of `type` that is not in memory. parts: `rank` extents, and then the operands of its
        /// `rule`, or with no rule its elements in C order. `tree` is the expression whose value it is, or is
        /// a view of.
        Computed,
        Pointer,   ///< A `type`; see PointerParts.
        Instance,  ///< Of a dataclass or an enumeration, `of_class`. parts: its fields.
        Class,     ///< `of_class`
        Partial,   ///< parts: a function and its first arguments, the last of which are for the keywords
                   ///< `names`.
        Slice,     ///< parts: start, stop, step, each of which may be None.
        Range,     ///< parts: start, stop, step
        Iterator,  ///< The built-in `text` over parts.
        Function,  ///< `tree`, written in `home`. parts: the values that `names` lists.
        Builtin,   ///< `text`
        Type,      ///< `type`
        Foreign,   ///< The C name `text`, or the result of the `call` to it. A conversion gives it a type.
    };

    Kind kind = Kind::None;
    bool weak = false;  ///< A Python number: it takes the type of the other operand.
    bool open = false;  ///< A nested function that has not yet captured the variables around it.
    int rank = 0;
    ExprPtr expr;
    std::vector<Value> parts;
    Type type;
    std::string text;
    std::string member;
    std::vector<Value> quotient;     ///< The integers whose quotient this number is, to round it exactly.
    std::optional<Interval> narrow;  ///< Of an integer that was built from bytes, shorts and bools.
    const Node* tree = nullptr;
    const syntax::Function* home = nullptr;
    std::vector<std::string> names;  ///< Captured variables, and parameters with a default as "=name".
    std::shared_ptr<ir::Block> call;

    std::string read_only;  ///< Why an array, a pointer, a list or an instance cannot be changed.
    bool is_list = false;
    bool is_zero_d = false;     ///< A reference that is an array to the user, so that a name can hold it.
    bool is_sliced = false;     ///< A view that may cover part of an axis of the array that it comes from.
    bool has_gaps = false;      ///< A view that is not contiguous even where that array is.
    bool is_held = false;       ///< A Computed that a name holds, or a view of one.
    bool is_either = false;     ///< A Computed that is one of two arrays in memory; see arrays/either.hpp.
    std::int64_t longest = -1;  ///< Of an extent that is not a constant: a bound, if one is known.
    Handle identity;            ///< Of a list, or of an instance that is not frozen.
    const syntax::Class* of_class = nullptr;
    std::shared_ptr<const ElementRule> rule;

    bool is(Kind other) const { return kind == other; }
    /// One with axes, in memory or not.
    bool is_array() const { return kind == Kind::Computed || (kind == Kind::Array && rank > 0); }
    /// One whose elements are yet to be computed, from memory as it is now.
    bool is_deferred() const { return rule && !is_either; }
    bool is_number() const { return kind == Kind::Number && expr->type.is_number(); }
    bool is_scalar() const { return is_number() && expr->type.lanes == 1; }
    bool is_vector() const { return is_number() && expr->type.lanes > 1; }
    bool is_constant() const { return kind == Kind::Number && ir::is_constant(expr); }
    bool is_float() const { return is_number() && expr->type.is_float(); }
    /// An integer or a bool, of any number of lanes.
    bool is_integral() const { return is_number() && !expr->type.is_float(); }
};

inline Value strong(ExprPtr expr) {
    return {.kind = Value::Kind::Number, .expr = std::move(expr)};
}
inline Value number(ExprPtr expr, bool weak) {
    return {.kind = Value::Kind::Number, .weak = weak, .expr = std::move(expr)};
}
/// Weak constants are held whole: an integer in 128 bits, a float in a double.
inline Value weak_integer(ir::Integer value) {
    return number(ir::index_constant(value), true);
}
inline Value weak_real(double value) {
    return number(ir::real_constant(ir::float64, value), true);
}
inline Value compound(Value::Kind kind, std::vector<Value> parts) {
    return {.kind = kind, .parts = std::move(parts)};
}
/// A token for a new list or instance.
inline Handle new_identity(std::string name) {
    return ir::variable(std::move(name), ir::boolean);
}

/// A tuple, or a new list.
inline Value make_sequence(std::vector<Value> items, bool is_list) {
    return {.kind = Value::Kind::Tuple,
            .parts = std::move(items),
            .is_list = is_list,
            .identity = is_list ? new_identity("list") : nullptr};
}

inline Value text_value(std::string text) {
    return {.kind = Value::Kind::Text, .text = std::move(text)};
}

/// The extents of an array.
using Shape = std::vector<Value>;

/// The bound on an extent, or -1.
inline std::int64_t longest_of(const Value& extent) {
    return extent.is_constant() ? static_cast<std::int64_t>(extent.expr->integer) : extent.longest;
}

/// Whether the value or anything in it passes the test.
bool any_part(const Value& value, const std::function<bool(const Value&)>& test);

/// Visits each leaf with the suffix that a variable for it takes, such as "_real" or "_shape0".
void for_each_leaf(Value& value, const std::function<void(Value&, const std::string&)>& visit,
                   const std::string& suffix = {});
std::vector<ExprPtr> leaves_of(Value value);

/// Whether the leaf is a Python number, or a bool, that the kernel works out from its scalar arguments alone.
/// Arithmetic on these has double precision.
inline bool is_python_scalar(const Value& leaf) {
    return leaf.expr->from_arguments && !leaf.is_constant() && (leaf.weak || leaf.expr->type == ir::boolean);
}
/// Whether no statement of the function can change the leaf.
bool is_settled(const ExprPtr& leaf);
/// Whether the two differ in nothing but their leaves.
bool same_form(const Value& a, const Value& b);
bool same_value(const Value& a, const Value& b);
/// Equal for values that one specialisation of a function can take.
std::string signature(const Value& value);
/// For messages: "float32", "a tuple of 2".
std::string describe(const Value& value);

}  // namespace clary::sema
