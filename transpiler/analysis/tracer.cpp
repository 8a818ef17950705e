#include "transpiler/analysis/tracer.hpp"

#include <algorithm>
#include <bit>

#include "transpiler/analysis/effects.hpp"
#include "transpiler/ir/build.hpp"

namespace clary::analysis {
namespace {

using ir::ExprPtr;
using ir::Op;

std::array<std::vector<Fact>, 2> facts_of(const ir::Expr& expr, const std::vector<Traced>& operands) {
    constexpr std::size_t most_facts = 32;
    std::array<std::vector<Fact>, 2> facts;
    if (expr.type != ir::boolean || operands.empty()) return facts;
    const Traced &a = operands.front(), &b = operands.back();
    if (expr.op == Op::Not) return {a.facts[1], a.facts[0]};
    if (expr.op == Op::And || expr.op == Op::Or) {
        const int outcome = expr.op == Op::And ? 1 : 0;
        facts[outcome] = a.facts[outcome];
        if (facts[outcome].size() < most_facts)
            facts[outcome].insert(facts[outcome].end(), b.facts[outcome].begin(), b.facts[outcome].end());
    }
    // An unsigned difference may have wrapped around, and then it is not the polynomial that was compared.
    const auto subtracts = [](const Traced& side) {
        return std::ranges::any_of(side.value, [](const auto& term) { return term.second < 0; });
    };
    if (!expr.left()->type.is_integer() ||
        (expr.left()->type.is_unsigned() && (subtracts(a) || subtracts(b))))
        return facts;
    const Polynomial rise = difference(b.value, a.value), fall = difference(a.value, b.value);
    const auto positive = [](const Polynomial& value) { return Fact{difference(value, constant_term(1))}; };
    switch (expr.op) {
        case Op::Less: return {{{Fact{fall}}, {positive(rise)}}};
        case Op::LessEqual: return {{{positive(fall)}, {Fact{rise}}}};
        case Op::Greater: return {{{Fact{rise}}, {positive(fall)}}};
        case Op::GreaterEqual: return {{{positive(rise)}, {Fact{fall}}}};
        case Op::InRange: facts[1] = {Fact{a.value}, positive(rise)}; break;
        case Op::Equal:
        case Op::NotEqual: facts[expr.op == Op::Equal ? 1 : 0].push_back({rise, true}); break;
        default: break;
    }
    return facts;
}

}  // namespace

Tracer::Tracer(const ir::Kernel& kernel, IndexTerms& terms)
    : terms_(terms), written_(find_memory_use({&kernel.function}).written) {}

Traced Tracer::of(const ExprPtr& expr) {
    const auto axis = static_cast<int>(expr->integer);
    if (expr->op == Op::Constant)
        return {expr->type.is_float() ? Polynomial{}
                                      : constant_term(static_cast<std::int64_t>(expr->integer))};
    if (expr->op == Op::GridId) return {IndexTerms::alone(IndexTerms::id(Kind::GridId, axis))};
    if (expr->op == Op::GridSize) return {terms_.number(terms_.formula.number(ir::StepOp::GridSize, axis))};
    if (expr->op == Op::Query) return {of_query(expr->query, axis)};
    if (expr->op == Op::Variable) return of_variable(expr->variable);

    std::vector<Traced> operands;
    std::vector<Polynomial> values;
    for (const ExprPtr& arg : expr->args) values.push_back(operands.emplace_back(of(arg)).value);
    if (expr->type.is_pointer() && expr->op == Op::Add)
        return {.value = sum(values[0], values[1]), .array = operands[0].array};
    if (expr->type.is_scalar() && expr->type.is_integer() && !values.empty()) {
        if (const std::optional<Polynomial> value = arithmetic(*expr, values); value && is_small(*value))
            return {*value};
    }
    const bool is_load = expr->op == Op::Load;
    const bool may_change = is_load && (operands[0].array == nullptr || written_.contains(operands[0].array));
    const IndexTerm term{.sameness = may_change ? Sameness::None : Sameness::Grid,
                         .range = range_by_form(*expr, values),
                         .from_data = is_load};
    return {terms_.add(term, values), facts_of(*expr, operands)};
}

Polynomial Tracer::of_query(ir::Query query, int axis) {
    if (query == ir::Query::LocalId || query == ir::Query::GroupId)
        return IndexTerms::alone(
            IndexTerms::id(query == ir::Query::LocalId ? Kind::LocalId : Kind::GroupId, axis));
    ir::Formula& formula = terms_.formula;
    const StepIndex size = formula.number(ir::StepOp::GroupSize, axis);
    return terms_.number(query == ir::Query::LocalSize
                             ? size
                             : formula.divide(formula.number(ir::StepOp::GridSize, axis), size));
}

Traced Tracer::of_variable(const ir::VariablePtr& variable) {
    const auto [entry, is_new] = variables.try_emplace(variable);
    if (is_new && variable->type.is_pointer()) {
        entry->second.array = variable.get();
    } else if (is_new) {
        entry->second.value =
            variable->step >= 0 ? terms_.number(variable->step) : terms_.add({.sameness = Sameness::Grid});
    }
    return entry->second;
}

std::optional<Polynomial> Tracer::arithmetic(const ir::Expr& expr, const std::vector<Polynomial>& values) {
    const Polynomial &a = values.front(), &b = values.back();
    const ir::Type& from = expr.args[0]->type;
    const bool widens = expr.op == Op::Cast && from.is_integer() && holds(expr.type, lowest(from)) &&
                        holds(expr.type, highest(from));
    if (widens) return a;
    if (!from.is_integer() || (expr.type.bits() < 32 && !expr.no_overflow)) return std::nullopt;
    const ir::Integer count = ir::is_constant(expr.args.back()) ? expr.args.back()->integer : -1;
    const Polynomial power =
        count >= 0 && count < 31 ? constant_term(std::int64_t{1} << static_cast<int>(count)) : Polynomial{};
    const bool by_number = terms_.step_of(b).has_value();
    const auto modular = [&](Polynomial value) {
        may_overflow = may_overflow || (expr.type.bits() < 64 && !expr.no_overflow);
        return value;
    };
    const auto applied = [&](bool applies, Kind kind, const Polynomial& right) {
        return applies ? std::optional(terms_.apply(kind, a, right)) : std::nullopt;
    };
    switch (expr.op) {
        case Op::Cast: return modular(a);
        case Op::Negate: return modular(difference({}, a));
        case Op::Add: return modular(terms_.total(a, b));
        case Op::Subtract: return modular(difference(a, b));
        case Op::Multiply: return modular(product(a, b));
        case Op::ShiftLeft: return power.empty() ? std::nullopt : std::optional(modular(product(a, power)));
        case Op::ShiftRight: return applied(!power.empty(), Kind::Quotient, power);
        case Op::BitAnd:
            if (count < 0 || !holds(ir::int32, count) ||
                !std::has_single_bit(static_cast<std::uint64_t>(count + 1)))
                return std::nullopt;
            return terms_.apply(Kind::Remainder, a, constant_term(static_cast<std::int64_t>(count + 1)));
        case Op::Divide:
        case Op::FloorDivide: return applied(by_number, Kind::Quotient, b);
        case Op::Remainder:
        case Op::Modulo: return applied(by_number, Kind::Remainder, b);
        case Op::Wrap: return applied(by_number, Kind::Wrapped, b);
        case Op::Minimum: return terms_.apply(Kind::Minimum, a, b);
        case Op::Maximum:
            return difference({}, terms_.apply(Kind::Minimum, difference({}, a), difference({}, b)));
        default: return std::nullopt;
    }
}

StepRange Tracer::range_by_form(const ir::Expr& expr, const std::vector<Polynomial>& values) {
    const auto number = [&](ir::Integer value) {
        return terms_.formula.constant(static_cast<std::int64_t>(value));
    };
    if (expr.op == Op::Cast && expr.operand()->type == ir::boolean) return {number(0), number(1)};
    if (expr.op == Op::ShiftLeft && ir::is_value(expr.left(), 1)) return {number(1)};
    if (expr.op == Op::BitAnd && expr.type.is_integer()) {
        const std::optional<StepIndex> mask = terms_.step_of(values[1]);
        if (mask && terms_.formula.facts(*mask).low >= 0) return {number(0), mask};
    }
    return expr.type.is_integer() && expr.type.bits() < 32
               ? StepRange{number(lowest(expr.type)), number(highest(expr.type))}
               : StepRange{};
}

}  // namespace clary::analysis
