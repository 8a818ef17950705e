// Constructors for the IR. Those for expressions fold constants and identities.
#pragma once

#include "transpiler/ir/ir.hpp"

namespace clary::ir {

VariablePtr variable(std::string name, const Type& type, bool temporary = false, bool from_arguments = false);
/// Another variable with the same name and properties.
VariablePtr clone(const VariablePtr& original);

/// A constant of any number type, or a null pointer. An integer is not reduced to the type's range.
ExprPtr constant(const Type& type, Integer value);
ExprPtr real_constant(const Type& type, double value);
/// The scalar that memory holds at `bytes`, which is no float16 or complex number.
ExprPtr constant_from_bytes(const Type& type, const char* bytes);
/// The reverse.
std::string bytes_of(const Expr& scalar);
ExprPtr truth(bool value);
inline ExprPtr index_constant(Integer value) {
    return constant(int64, value);
}
ExprPtr read(const VariablePtr& source);

/// Finishes `node`: the general constructor.
ExprPtr make(Expr node);
ExprPtr with_args(const ExprPtr& original, Exprs args);
/// The same operation, giving another type.
ExprPtr with_type(const Expr& original, const Type& type, Exprs args);
ExprPtr named(Op op, const Type& type, std::string text, Exprs args = {});

ExprPtr grid_id(int axis);
ExprPtr grid_size(int axis);
ExprPtr query(Query what, int dimension);
/// A step of the formula: a constant, or a hidden parameter.
ExprPtr launch_value(const Formula& formula, const std::string& name, StepIndex step);

ExprPtr cast(const Type& type, const ExprPtr& value);
ExprPtr reinterpret(const Type& type, const ExprPtr& value);
ExprPtr absolute(const ExprPtr& value);
ExprPtr unary(Op op, const ExprPtr& operand);
/// `in_range` promises that a shift's count is, or that any other operation does not overflow.
ExprPtr binary(Op op, const ExprPtr& left, const ExprPtr& right, bool in_range = false);
ExprPtr select(const ExprPtr& condition, const ExprPtr& if_true, const ExprPtr& if_false);
ExprPtr lane(const ExprPtr& vector, int index);
ExprPtr construct(const Type& type, Exprs parts);
ExprPtr load(const Type& type, const ExprPtr& pointer, const ExprPtr& index, const ExprPtr& guard,
             std::string member = {});

inline ExprPtr add(const ExprPtr& a, const ExprPtr& b) {
    return binary(Op::Add, a, b);
}
inline ExprPtr subtract(const ExprPtr& a, const ExprPtr& b) {
    return binary(Op::Subtract, a, b);
}
inline ExprPtr multiply(const ExprPtr& a, const ExprPtr& b) {
    return binary(Op::Multiply, a, b);
}
inline ExprPtr both(const ExprPtr& a, const ExprPtr& b) {
    return binary(Op::And, a, b);
}
inline ExprPtr either(const ExprPtr& a, const ExprPtr& b) {
    return binary(Op::Or, a, b);
}
inline ExprPtr negation(const ExprPtr& a) {
    return unary(Op::Not, a);
}

inline bool is_comparison(Op op) {
    return op >= Op::Less && op <= Op::NotEqual;
}
inline bool is_constant(const ExprPtr& expr) {
    return expr->op == Op::Constant;
}
/// Whether `expr` is this integer or bool.
inline bool is_value(const ExprPtr& expr, Integer value) {
    return is_constant(expr) && !expr->type.is_float() && expr->integer == value;
}
bool same(const ExprPtr& a, const ExprPtr& b);

Statement assign(const VariablePtr& target, const ExprPtr& value, const base::Location& location = {});
Statement store(const ExprPtr& pointer, const ExprPtr& index, const ExprPtr& value);
Statement branch(const ExprPtr& condition, Block body, Block otherwise = {},
                 const base::Location& location = {});
/// A loop with a positive step that cannot overflow.
Statement count(const VariablePtr& counter, const ExprPtr& start, const ExprPtr& stop, const ExprPtr& step,
                Block body);
Statement local_barrier();

/// Assigns `value` to a new temporary at the end of `block`, unless it is a constant, and reads it.
ExprPtr let(Block& block, std::string name, const ExprPtr& value, const base::Location& location = {});
void append(Block& block, Block more);

/// A block that takes over these statements, where an initializer list would copy them.
template <typename... Statements>
Block block_of(Statements... statements) {
    Block block;
    (block.push_back(std::move(statements)), ...);
    return block;
}

}  // namespace clary::ir
