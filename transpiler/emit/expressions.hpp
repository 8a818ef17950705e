// Prints expressions, with only the parentheses and casts that they need.
#pragma once

#include <cstdint>

#include "transpiler/emit/module.hpp"

namespace clary::emit {

/// C's levels of precedence, loosest first.
enum class Level : std::uint8_t {
    Conditional,
    Or,
    And,
    BitOr,
    BitXor,
    BitAnd,
    Equality,
    Order,
    Shift,
    Sum,
    Product,
    Unary,
    Primary
};

struct Text {
    std::string code;
    Level level = Level::Primary;

    /// As the operand of something that binds at `least`.
    std::string at(Level least) const { return level < least ? "(" + code + ")" : code; }
};

class ExpressionPrinter {
public:
    explicit ExpressionPrinter(Module& module) : module_(module) {}

    /// With exactly the expression's type, short of C's promotion of small integers.
    Text print(const ir::ExprPtr& expr);
    /// For where C converts to the expression's type anyway, such as the right of an assignment.
    Text loosely(const ir::ExprPtr& expr);
    /// Arguments for an overloaded function.
    std::string arguments(const ir::Exprs& args);
    /// The right of `target op= ...`, with the operator, if `value` has that form.
    std::optional<std::string> update(const ir::ExprPtr& given,
                                      const std::function<bool(const ir::ExprPtr&)>& is_target);

    /// `pointer[index]` with its member.
    std::string element(const ir::ExprPtr& pointer, const ir::ExprPtr& index, const std::string& member);
    /// A pointer to `pointer[index]`.
    Text address(const ir::ExprPtr& pointer, const ir::ExprPtr& index);
    /// Neighbouring scalars as one aligned vector, which can be read or assigned.
    std::string vector_at(const ir::ExprPtr& pointer, const ir::ExprPtr& index, const ir::Type& vector,
                          bool is_aligned);
    /// Whether only vload and vstore can reach neighbouring elements as this vector.
    bool needs_vload(const ir::Type& vector, bool is_aligned) const;
    bool is_const(const ir::ExprPtr& pointer) const;

    std::unordered_map<const ir::Variable*, std::string> names;

private:
    Text constant(const ir::Expr& expr, bool exactly);
    Text variable(const ir::Variable& variable);
    Text cast(const ir::ExprPtr& expr);
    Text infix(const ir::ExprPtr& expr);
    Text modular(const ir::ExprPtr& expr);
    Text select(const ir::ExprPtr& expr);
    Text load(const ir::ExprPtr& expr);
    Text support(std::string_view name, const ir::ExprPtr& expr);
    Text builtin(const ir::ExprPtr& expr);
    Text as_mask(Text test, const ir::Type& tested);
    bool may_overflow(const ir::Expr& expr) const;

    Module& module_;
};

/// Whether memory of `pointer`'s type holds float16, which only vload_half and vstore_half can reach.
inline bool points_to_half(const ir::Type& pointer) {
    return pointer.pointers == 1 && pointer.scalar == ir::Scalar::Float16;
}
/// Whether an access of type `value` spans several of the pointer's scalars.
inline bool spans_elements(const ir::Type& pointer, const ir::Type& value, const std::string& member) {
    return member.empty() && value.is_vector() && pointer.pointee().is_scalar() &&
           !pointer.pointee().is_complex();
}

}  // namespace clary::emit
