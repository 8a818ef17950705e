#include "transpiler/analysis/magnitudes.hpp"

#include <algorithm>
#include <bit>

#include "transpiler/analysis/affine.hpp"
#include "transpiler/ir/build.hpp"

namespace clary::analysis {
namespace {

namespace sizes {

using namespace ir;
using Size = std::optional<Magnitude>;

constexpr Integer highest_int = INT32_MAX;
/// With these, a launch whose numbers are below 2^27 always fits.
constexpr Integer most_offset = (Integer{1} << 30) + (1 << 20), most_factors = 4;

Size checked(Magnitude size) {
    Integer factors = 0;
    for (const auto& term : size.factors) factors += term.second;
    const bool is_likely =
        size.constant <= highest_int && size.offset <= most_offset && factors <= most_factors;
    return is_likely ? Size(std::move(size)) : std::nullopt;
}

Size larger(Size a, const Size& b) {
    if (!a || !b) return std::nullopt;
    a->constant = std::max(a->constant, b->constant);
    a->offset = std::max(a->offset, b->offset);
    for (const auto& [step, factor] : b->factors) a->factors[step] = std::max(a->factors[step], factor);
    a->from_data = a->from_data || b->from_data;
    return checked(*a);
}

Size total(Size a, const Size& b) {
    if (!a || !b) return std::nullopt;
    for (const auto& [step, factor] : b->factors) a->factors[step] += factor;
    if (!a->factors.empty()) a->offset = std::max(a->constant, a->offset) + std::max(b->constant, b->offset);
    a->constant += b->constant;
    a->from_data = a->from_data || b->from_data;
    return checked(*a);
}

Size times(Size a, const Size& b) {
    if (!a || !b) return std::nullopt;
    if (!b->factors.empty()) return a->factors.empty() ? times(b, a) : std::nullopt;
    a->constant *= b->constant;
    a->offset *= b->constant;
    for (auto& term : a->factors) term.second *= b->constant;
    a->from_data = a->from_data || b->from_data;
    return checked(*a);
}

Size of_type(const Type& type) {
    return checked({.constant = std::min(std::max(highest(type), -lowest(type)),
                                         type.bits() == 32 ? highest(type) : INT64_MAX),
                    .from_data = true});
}

}  // namespace sizes

}  // namespace

using ir::Op;

Magnitudes::Magnitudes(const ir::Block& body, ir::Formula& formula) : formula_(formula) {
    const Expansions definitions(body);
    ir::for_each_statement(body, [&](const ir::Statement& statement) {
        // A masked assignment may read lanes that have no value yet, which are zero.
        for (const ir::VariablePtr& target : statement.targets) variables_[target.get()] = Magnitude{};
        if (statement.kind != ir::StatementKind::Assign || !definitions.is_assigned_once(statement.target()))
            return;
        const ir::Expr& value = *statement.value();
        if (value.op == Op::Support && value.text == "within")
            clamped_[statement.target().get()] = value.args[2];
    });
    walk(body, false);
}

bool Magnitudes::walk(const ir::Block& block, bool is_last) {
    bool has_grown = false;
    for (const ir::Statement& statement : block) {
        for (const ir::VariablePtr& target : statement.targets) {
            if (!target->type.is_integer()) continue;
            sizes::Size given;
            if (statement.kind == ir::StatementKind::Assign) given = of(statement.value());
            if (statement.kind == ir::StatementKind::For)
                given = sizes::larger(of(statement.start()), of(statement.stop()));
            sizes::Size& known = variables_[target.get()];
            const sizes::Size grown = sizes::larger(known, given);
            if (grown == known) continue;
            known = is_last ? std::nullopt : grown;
            has_grown = true;
        }
        // The first trip gives the body's variables their sizes, and the second passes those on.
        for (int trip = 0; walk(statement.body, is_last || trip >= 2); ++trip) {
            has_grown = true;
            if (!ir::is_loop(statement)) break;
        }
        has_grown = walk(statement.otherwise, is_last) || has_grown;
    }
    return has_grown;
}

std::optional<Magnitude> Magnitudes::of(const ir::ExprPtr& integer) const {
    const ir::Expr& expr = *integer;
    if (expr.type.is_bool()) return Magnitude{.constant = 1, .from_data = true};
    if (!expr.type.is_integer()) return std::nullopt;
    sizes::Size size;
    if (expr.op == Op::Constant) {
        size = sizes::checked({.constant = std::max(expr.integer, -expr.integer)});
    } else if (expr.op == Op::GridId || expr.op == Op::GridSize) {
        size = Magnitude{
            .factors = {{formula_.number(ir::StepOp::GridSize, static_cast<int>(expr.integer)), 1}}};
    } else if (const auto found = variables_.find(expr.variable.get()); found != variables_.end()) {
        size = found->second;
    } else if (expr.variable && expr.variable->step >= 0 && expr.type.bits() == 64) {
        size = Magnitude{.factors = {{expr.variable->step, 1}}};
    } else if (!expr.args.empty()) {
        size = expr.op == Op::Cast ? of_cast(expr) : of_operation(expr);
    }
    // In a narrower type the estimate holds only if the arithmetic cannot have wrapped.
    const bool stands =
        size && (expr.type.bits() == 64 || (size->constant <= highest(expr.type) &&
                                            (size->factors.empty() || expr.no_overflow || expr.variable)));
    return stands ? size : sizes::of_type(expr.type);
}

std::optional<Magnitude> Magnitudes::of_cast(const ir::Expr& cast) const {
    const ir::Expr& operand = *cast.operand();
    if (operand.type.is_float()) {
        const auto found = clamped_.find(operand.variable.get());
        if (found == clamped_.end()) return std::nullopt;
        const ir::Expr& limit = found->second->op == Op::Cast ? *found->second->operand() : *found->second;
        return sizes::checked({.constant = static_cast<ir::Integer>(limit.real), .from_data = true});
    }
    const bool keeps_sign = cast.no_overflow || cast.type.is_signed() || !operand.type.is_signed();
    return keeps_sign ? of(cast.operand()) : std::nullopt;
}

std::optional<Magnitude> Magnitudes::of_operation(const ir::Expr& expr) const {
    using namespace sizes;
    const auto left = [&] { return of(expr.left()); };
    const auto right = [&] { return of(expr.right()); };
    const Magnitude one{.constant = 1};
    const bool by_positive =
        expr.args.size() == 2 && ir::is_constant(expr.right()) && expr.right()->integer > 0;
    switch (expr.op) {
        case Op::Subtract:
            if (expr.type.is_unsigned()) return std::nullopt;
            return total(total(left(), right()), one);
        case Op::Negate: return expr.type.is_unsigned() ? std::nullopt : total(left(), one);
        case Op::Add:
        case Op::Wrap: return total(left(), right());
        case Op::Multiply: {
            // The lowest int32, which counts as the highest, does not fit once it is multiplied by -1.
            const Size size = times(left(), right());
            return size && size->constant < highest_int ? size : std::nullopt;
        }
        case Op::Divide:
        case Op::FloorDivide:
            if (Size size = left(); by_positive && size) {
                size->constant = size->constant / expr.right()->integer + 1;
                return size;
            }
            return total(left(), one);
        case Op::Remainder:
        case Op::Modulo: return right();
        case Op::ShiftRight: return left();
        case Op::ShiftLeft:
            if (!by_positive || expr.right()->integer > 30) return std::nullopt;
            return times(left(), Magnitude{.constant = 1 << static_cast<int>(expr.right()->integer)});
        case Op::BitAnd:
            if (by_positive) return larger(right(), Magnitude{.from_data = true});
            [[fallthrough]];
        case Op::BitOr:
        case Op::BitXor: return times(larger(left(), right()), Magnitude{.constant = 2});
        case Op::Minimum:
        case Op::Maximum: return larger(left(), right());
        case Op::Select: {
            const ir::Expr& test = *expr.condition();
            const bool clamps = test.op == Op::InRange && ir::same(test.left(), expr.if_true());
            return larger(larger(of(clamps ? test.right() : expr.if_true()), of(expr.if_false())),
                          Magnitude{.from_data = clamps});
        }
        case Op::Swizzle: return left();
        case Op::Construct: {
            Size size = Magnitude{};
            for (const ir::ExprPtr& part : expr.args) size = larger(size, of(part));
            return size;
        }
        default: return std::nullopt;
    }
}

ir::StepIndex span_of(const ir::Kernel& kernel, int parameter, ir::Formula& formula, int sign) {
    using ir::StepOp;
    const manifest::Parameter& array = kernel.parameters[parameter];
    if (array.kind != manifest::ParameterKind::Array) return formula.number(StepOp::Extent, parameter);
    const ir::StepIndex one = formula.constant(1);
    ir::StepIndex span = one, is_there = one;
    for (int axis = 0; axis < array.rank; ++axis) {
        const ir::StepIndex extent = formula.number(StepOp::Extent, parameter, axis),
                            stride = formula.multiply(formula.number(StepOp::Stride, parameter, axis),
                                                      formula.constant(sign));
        span = formula.add(span, formula.multiply(formula.subtract(extent, one),
                                                  formula.maximum(stride, formula.constant(0))));
        is_there = formula.minimum(is_there, extent);
    }
    return formula.multiply(span, is_there);
}

}  // namespace clary::analysis
