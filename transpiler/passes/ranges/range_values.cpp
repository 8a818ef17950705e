#include "transpiler/passes/ranges/range_values.hpp"

#include <algorithm>
#include <bit>

#include "transpiler/ir/build.hpp"

namespace clary::passes {
namespace {

using namespace ir;
using analysis::Atom;
using analysis::Bound;
using analysis::Side;

constexpr std::size_t most_implied_facts = 16;

ExprPtr with_proof(const ExprPtr& expr, bool Expr::*proved) {
    if ((*expr).*proved || expr->args.empty()) return expr;
    Expr marked = *expr;
    marked.*proved = true;
    return make(std::move(marked));
}

/// A table of offsets, such as the directions of a lattice, is short and has small entries.
constexpr Integer farthest_offset = 32;
constexpr std::size_t longest_scanned_table = 128;

ExprPtr with_no_overflow(const ExprPtr& expr) {
    return with_proof(expr, &Expr::no_overflow);
}

Evaluated settled(bool outcome) {
    return {truth(outcome), {.truth = outcome}};
}

bool is_tracked(const Type& type) {
    return type.is_scalar() && type.is_integer();
}

}  // namespace

RangeValues::RangeValues(Formula& formula, const Box& box, GoalSolver* solver)
    : formula(formula), bounds(formula), solver_(solver) {
    for (int axis = 0; axis < 3; ++axis) {
        const Linear size = bounds.launch(formula.number(StepOp::GridSize, axis));
        const StepIndex group = formula.number(StepOp::GroupSize, axis);
        const StepIndex groups = formula.maximum(
            formula.divide(formula.number(StepOp::GridSize, axis), group), formula.constant(1));
        const Linear id = bounds.add({.kind = Atom::Kind::Id,
                                      .low = formula.maximum(box.low[axis], formula.constant(0)),
                                      .high = box.high[axis],
                                      .axis = axis,
                                      .follows_id = true});
        bounds.assume(size - id - 1);
        ids_[{Query::GlobalId, axis}] = id;
        ids_[{Query::LocalSize, axis}] = bounds.launch(group);
        ids_[{Query::GroupCount, axis}] = bounds.launch(groups);
        ids_[{Query::LocalId, axis}] = up_to(bounds.launch(group) - 1);
        ids_[{Query::GroupId, axis}] = up_to(bounds.launch(groups) - 1);
    }
}

Knowledge RangeValues::unknown(const Type& type) {
    if (!is_tracked(type)) return {};
    Atom atom{.follows_data = true};
    // A solver must not pin its goals on all 2^32 values of some data being valid indices.
    const bool bounded = type.bits() < (solver_ != nullptr ? 16 : 64);
    if (bounded || type.is_unsigned()) atom.low = formula.constant(static_cast<std::int64_t>(lowest(type)));
    if (bounded) atom.high = formula.constant(static_cast<std::int64_t>(highest(type)));
    return {.value = bounds.add(std::move(atom))};
}

analysis::Linear RangeValues::up_to(const Linear& largest) {
    Linear value = bounds.add(
        {.low = formula.constant(0), .high = bounds.bound(largest, Side::High), .follows_data = true});
    bounds.assume(largest - value);
    return value;
}

std::optional<bool> RangeValues::solve(ProofGoal::Kind kind, const Linear& value,
                                       std::optional<bool> wanted) {
    if (bounds.is_never_negative(value)) return true;
    if (kind != ProofGoal::Kind::Fits && bounds.is_never_negative(-value - 1)) return false;
    if (solver_ == nullptr || !is_manageable(value)) return std::nullopt;
    return solver_->solve(bounds, {kind, value, wanted, splits > 0});
}

bool RangeValues::attain(ProofGoal::Kind kind, const Linear& value) {
    return solve(kind, value) == true;
}

bool RangeValues::fits(const Linear& value, const Type& type) {
    if (value.is_constant()) return holds(type, value.constant);
    // Far enough inside 64 bits that the analysis itself cannot overflow.
    constexpr Integer reach = Integer{1} << 55;
    return is_manageable(value) && attain(ProofGoal::Kind::Fits, value - std::max(lowest(type), -reach)) &&
           attain(ProofGoal::Kind::Fits, -value + std::min(highest(type), reach));
}

void RangeValues::assume(const Knowledge& condition, bool outcome) {
    for (const Linear& fact : condition.facts[outcome ? 1 : 0]) bounds.assume(fact);
}

Evaluated RangeValues::leaf(const ExprPtr& expr) {
    const Type& type = expr->type;
    if (!is_tracked(type) && type != boolean) return {expr};
    if (expr->op == Op::Constant)
        return type == boolean ? settled(expr->integer != 0)
                               : Evaluated{expr, {.value = Linear{expr->integer}}};
    if (expr->op == Op::GridSize)
        return {expr,
                {.value = bounds.launch(formula.number(StepOp::GridSize, static_cast<int>(expr->integer)))}};
    if (expr->op == Op::GridId || expr->op == Op::Query)
        return {expr, {.value = ids_.at({expr->query, static_cast<int>(expr->integer)})}};
    if (expr->op != Op::Variable) return {expr, unknown(type)};
    const auto [entry, is_new] = variables.try_emplace(expr->variable.get());
    Knowledge& known = entry->second;
    if (is_new && expr->variable->step >= 0) {
        const Linear number = bounds.launch(expr->variable->step);
        known = type == boolean ? Knowledge{.facts = {{{-number}, {number - 1}}}, .splits = true}
                                : Knowledge{.value = number};
    } else if (is_tracked(type) && !known.value) {
        known = unknown(type);
    }
    if (known.truth) return settled(*known.truth);
    return {expr->variable->temporary && known.value && known.value->is_constant()
                ? constant(type, known.value->constant)
                : expr,
            known};
}

Evaluated RangeValues::logic(const ExprPtr& expr, ConditionUse use) {
    if (expr->op == Op::Not) {
        if (use.outcome) use.outcome = !*use.outcome;
        Evaluated result = evaluate(expr->operand(), use);
        if (result.known.truth) return settled(!*result.known.truth);
        std::swap(result.known.facts[0], result.known.facts[1]);
        return {with_args(expr, {result.expr}), result.known};
    }
    // `carry_on` is the outcome of the first operand with which the second counts.
    const bool carry_on = expr->op == Op::And;
    const ConditionUse first_use =
        use.outcome == carry_on || (use.prefers_first && use.outcome == true) ? use : ConditionUse{};
    if (use.outcome != carry_on) use = {};
    const Evaluated first = evaluate(expr->left(), first_use);
    if (first.known.truth) return *first.known.truth == carry_on ? evaluate(expr->right(), use) : first;
    const std::size_t facts = bounds.fact_count();
    assume(first.known, carry_on);
    const Evaluated second = evaluate(expr->right(), use);
    bounds.forget_after(facts);
    if (second.known.truth) return *second.known.truth == carry_on ? first : second;
    Knowledge known{.splits = first.known.splits || second.known.splits};
    std::vector<Linear>& implied = known.facts[carry_on ? 1 : 0] = first.known.facts[carry_on ? 1 : 0];
    for (const Linear& fact : second.known.facts[carry_on ? 1 : 0]) {
        if (implied.size() < most_implied_facts) implied.push_back(fact);
    }
    return {with_args(expr, {first.expr, second.expr}), known};
}

Evaluated RangeValues::selection(const ExprPtr& expr) {
    const bool constant_if_true = is_constant(expr->if_true()),
               constant_if_false = is_constant(expr->if_false());
    const Evaluated condition =
        evaluate(expr->condition(),
                 {constant_if_true != constant_if_false ? std::optional(constant_if_false) : std::nullopt});
    if (condition.known.truth) return evaluate(expr->args[*condition.known.truth ? 1 : 2]);
    Exprs args{condition.expr};
    std::array<std::array<Bound, 2>, 2> limits;
    for (const int arm : {0, 1}) {
        const std::size_t facts = bounds.fact_count();
        assume(condition.known, arm == 0);
        const Evaluated result = evaluate(arm == 0 ? expr->if_true() : expr->if_false());
        args.push_back(result.expr);
        if (result.known.value)
            limits[arm] = {bounds.bound(*result.known.value, Side::Low),
                           bounds.bound(*result.known.value, Side::High)};
        bounds.forget_after(facts);
    }
    return {with_args(expr, std::move(args)), one_of(expr->type, limits[0], limits[1])};
}

Knowledge RangeValues::one_of(const Type& type, const std::array<Bound, 2>& first,
                              const std::array<Bound, 2>& second) {
    if (!is_tracked(type)) return {};
    Atom atom = bounds.atom(unknown(type).value->terms[0].first);
    if (first[0] && second[0]) atom.low = formula.minimum(*first[0], *second[0]);
    if (first[1] && second[1]) atom.high = formula.maximum(*first[1], *second[1]);
    // A choice among a few offsets is as good as a window's counter, whatever decides it.
    atom.follows_data = !atom.low || !atom.high || formula.facts(*atom.low).low < -farthest_offset ||
                        formula.facts(*atom.high).high > farthest_offset;
    return {.value = bounds.add(std::move(atom))};
}

Knowledge RangeValues::table_entry(const Expr& load) {
    const Variable* table = load.pointer()->variable.get();
    if (table == nullptr || table->bytes.empty() || table->length > longest_scanned_table ||
        !is_tracked(load.type) || table->type.pointee() != load.type)
        return unknown(load.type);
    Integer low = 0, high = 0;  // Where its guard fails, a load gives zero.
    for (std::size_t byte = 0; byte < table->bytes.size(); byte += size_of(load.type)) {
        const Integer entry = constant_from_bytes(load.type, &table->bytes[byte])->integer;
        // A far entry may be a marker that is never used, and a solver must not pin its goals on that.
        if (entry < -farthest_offset || entry > farthest_offset) return unknown(load.type);
        low = std::min(low, entry);
        high = std::max(high, entry);
    }
    const std::array<Bound, 2> range{formula.constant(static_cast<std::int64_t>(low)),
                                     formula.constant(static_cast<std::int64_t>(high))};
    return one_of(load.type, range, range);
}

Evaluated RangeValues::conversion(const ExprPtr& expr, const Evaluated& operand) {
    const Type &to = expr->type, &from = operand.expr->type;
    if (from == boolean && is_tracked(to)) return {expr, {.value = up_to({1})}};
    if (!operand.known.value) return {expr, unknown(to)};
    const Linear& value = *operand.known.value;
    if (is_tracked(to)) {
        const bool kept =
            expr->no_overflow || (holds(to, lowest(from)) && holds(to, highest(from))) || fits(value, to);
        return kept ? Evaluated{with_no_overflow(expr), operand.known} : Evaluated{expr, unknown(to)};
    }
    // No vector unit before AVX-512 converts 64-bit integers, and GPUs are slow at it.
    const bool narrows = solver_ != nullptr && to.is_float() && from.bits() == 64 &&
                         !bounds.is_launch(value) && fits(value, int32);
    return {narrows ? cast(to, with_no_overflow(cast(int32, operand.expr))) : expr};
}

Evaluated RangeValues::comparison(const ExprPtr& expr, const Linear& a, const Linear& b, ConditionUse use) {
    const auto has_counter = [&](const Linear& side) {
        return !bounds.is_launch(side) && !bounds.follows(side, &Atom::follows_id);
    };
    // An id against a loop's counter is a triangle, not a boundary.
    const bool is_boundary = !has_counter(a) && !has_counter(b);
    const auto decide = [&](const Linear& value, std::optional<bool> wanted) -> std::optional<bool> {
        if (use.is_check && wanted) {
            if (attain(ProofGoal::Kind::Sign, *wanted ? value : -value - 1)) return wanted;
        } else if (is_boundary && use.is_sure && wanted == true) {
            return solve(ProofGoal::Kind::Usual, value);
        } else if (is_boundary && !use.is_check) {
            return solve(ProofGoal::Kind::Comparison, value, wanted);
        }
        return bounds.is_never_negative(value)        ? std::optional(true)
               : bounds.is_never_negative(-value - 1) ? std::optional(false)
                                                      : std::nullopt;
    };
    Knowledge known{.splits = !bounds.follows(a - b, &Atom::follows_data)};
    if (expr->op != Op::Equal && expr->op != Op::NotEqual) {
        const bool strict = expr->op == Op::Less || expr->op == Op::Greater;
        const Linear gap = (expr->op <= Op::LessEqual ? b - a : a - b) - (strict ? 1 : 0);
        if (const std::optional<bool> outcome = decide(gap, use.outcome)) return settled(*outcome);
        known.facts = {{{-gap - 1}, {gap}}};
        for (const int side : {0, 1}) {
            const Linear& limit = side == 0 ? b : a;
            if (!counters.contains(expr->args[side]->variable.get()) || !bounds.is_launch(limit) ||
                !fits(limit, int32))
                continue;
            // This folds to a 32-bit comparison if the counter turns out to fit.
            Exprs args = expr->args;
            args[1 - side] = with_no_overflow(cast(int64, with_no_overflow(cast(int32, args[1 - side]))));
            return {with_args(expr, std::move(args)), known};
        }
        return {expr, known};
    }
    const bool if_equal = expr->op == Op::Equal;
    const Linear gap = a - b;
    if (gap == Linear{} || (bounds.is_never_negative(gap) && bounds.is_never_negative(-gap)))
        return settled(if_equal);
    if (bounds.is_never_negative(gap - 1) || bounds.is_never_negative(-gap - 1)) return settled(!if_equal);
    if (use.is_check && use.outcome == if_equal && solver_ != nullptr && bounds.is_launch(gap) &&
        solver_->solve(bounds, {ProofGoal::Kind::Equality, gap}) == true) {
        bounds.assume(gap);
        bounds.assume(-gap);
        return settled(if_equal);
    }
    if (use.is_check ? use.outcome == !if_equal && attain(ProofGoal::Kind::Sign, gap - 1)
                     : is_boundary && solver_ != nullptr && use.outcome != if_equal &&
                           solver_->solve(bounds, {ProofGoal::Kind::Difference, gap, use.outcome}) == true) {
        return settled(!if_equal);
    }
    known.facts[if_equal ? 1 : 0] = {gap, -gap};
    if (bounds.is_never_negative(gap)) known.facts[if_equal ? 0 : 1] = {gap - 1};
    if (bounds.is_never_negative(-gap)) known.facts[if_equal ? 0 : 1] = {-gap - 1};
    return {expr, known};
}

Evaluated RangeValues::indexing(const ExprPtr& expr, const Linear& index, const Linear& extent) {
    const std::optional<bool> nonnegative = solve(ProofGoal::Kind::Index, index);
    if (expr->op == Op::InRange) {
        if (nonnegative == true && attain(ProofGoal::Kind::Extent, extent - index - 1)) return settled(true);
        return {expr, {.facts = {{{}, {index, extent - index - 1}}}}};
    }
    if (nonnegative == true) return {expr->left(), {.value = index}};
    if (nonnegative == false)
        return {binary(Op::Add, expr->right(), expr->left(), true), {.value = index + extent}};
    const bool inside = solver_ != nullptr && attain(ProofGoal::Kind::Index, index + extent) &&
                        attain(ProofGoal::Kind::Extent, extent - index - 1);
    return {expr, inside ? Knowledge{.value = up_to(extent - 1)} : unknown(int64)};
}

Evaluated RangeValues::arithmetic(const ExprPtr& expr, const std::optional<Linear>& result) {
    if (!result || !is_manageable(*result) || !(expr->no_overflow || fits(*result, expr->type)))
        return {expr, unknown(expr->type)};
    return {with_no_overflow(expr), {.value = result}};
}

Evaluated RangeValues::division(const ExprPtr& expr, const Linear& a, const Linear& b) {
    const Type& type = expr->type;
    const bool is_c = expr->op == Op::Divide || expr->op == Op::Remainder,
               is_quotient = expr->op == Op::Divide || expr->op == Op::FloorDivide;
    if (!is_c && !attain(ProofGoal::Kind::Sign, b - 1)) {
        // The remainder has the divisor's sign, and is zero where that is.
        return {expr,
                !is_quotient && bounds.is_never_negative(b) ? Knowledge{.value = up_to(b)} : unknown(type)};
    }
    if (!is_quotient && solver_ != nullptr) {
        // A periodic neighbour, (i + 1) % n or (i - 1 + n) % n, is just the neighbour away from the edges.
        for (const int periods : {0, 1}) {
            const Linear rest = combine(a, b, -periods);
            if (solver_->solve(bounds, {ProofGoal::Kind::Period, rest, {}, false, b}) != true) continue;
            return {periods == 0 ? expr->left() : binary(Op::Subtract, expr->left(), expr->right(), true),
                    {.value = rest}};
        }
    }
    const bool nonnegative = attain(ProofGoal::Kind::Sign, a);
    if (is_c && !nonnegative) return {expr, unknown(type)};
    ExprPtr result =
        nonnegative ? binary(is_quotient ? Op::Divide : Op::Remainder, expr->left(), expr->right()) : expr;
    const bool by_shift = b.is_constant() && std::has_single_bit(static_cast<std::uint64_t>(b.constant));
    if (nonnegative && solver_ != nullptr && type.bits() == 64 && !by_shift && fits(a, int32) &&
        fits(b, int32)) {
        const Type narrow{.scalar = Scalar::UInt32};
        result = with_no_overflow(cast(type, binary(is_quotient ? Op::Divide : Op::Remainder,
                                                    with_no_overflow(cast(narrow, expr->left())),
                                                    with_no_overflow(cast(narrow, expr->right())))));
    }
    if (!is_quotient) return {result, {.value = up_to(b - 1)}};
    const std::optional<Linear> quotient = bounds.apply(Atom::Kind::Quotient, a, b);
    return {result, quotient ? Knowledge{.value = quotient} : unknown(type)};
}

Evaluated RangeValues::extreme(const ExprPtr& expr, const Linear& a, const Linear& b) {
    const bool is_minimum = expr->op == Op::Minimum;
    const Linear first_wins = is_minimum ? b - a : a - b;
    for (const int arm : {0, 1}) {
        const Linear margin = arm == 0 ? first_wins : -first_wins;
        const bool is_limit = bounds.is_launch(arm == 0 ? b : a);
        if (is_limit ? attain(ProofGoal::Kind::Clamp, margin) : bounds.is_never_negative(margin))
            return {expr->args[arm], {.value = arm == 0 ? a : b}};
    }
    const std::optional<Linear> result =
        bounds.apply(is_minimum ? Atom::Kind::Minimum : Atom::Kind::Maximum, a, b);
    if (!result) return {expr, unknown(expr->type)};
    for (const Linear* operand : {&a, &b}) {
        if (!bounds.is_launch(*result)) bounds.assume(is_minimum ? *operand - *result : *result - *operand);
    }
    return {expr, {.value = result}};
}

Evaluated RangeValues::bits(const ExprPtr& expr, const Linear& a, const Linear& b) {
    const Type& type = expr->type;
    if (expr->op == Op::BitAnd) {
        for (const Linear* mask : {&b, &a}) {
            if (is_manageable(*mask) && (bounds.is_launch(*mask) ? attain(ProofGoal::Kind::Sign, *mask)
                                                                 : bounds.is_never_negative(*mask))) {
                return {expr, {.value = up_to(*mask)}};
            }
        }
        return {expr, unknown(type)};
    }
    if (expr->op != Op::ShiftLeft && expr->op != Op::ShiftRight) {
        // Neither | nor ^ of two nonnegative numbers can pass their sum.
        const bool nonnegative =
            bounds.is_never_negative(a) && bounds.is_never_negative(b) && fits(a + b, type);
        return {expr, nonnegative ? Knowledge{.value = up_to(a + b)} : unknown(type)};
    }
    const bool in_range = expr->count_in_range ||
                          (bounds.is_never_negative(b) && bounds.is_never_negative(-b + (type.bits() - 1)));
    const ExprPtr shift = in_range ? with_proof(expr, &Expr::count_in_range) : expr;
    if (!in_range || !b.is_constant() || b.constant < 0 || b.constant > 48) {
        return {shift, expr->op == Op::ShiftRight && is_manageable(a) && bounds.is_never_negative(a)
                           ? Knowledge{.value = up_to(a)}
                           : unknown(type)};
    }
    const Linear scale{Integer{1} << static_cast<int>(b.constant)};
    const std::optional<Linear> result =
        bounds.apply(expr->op == Op::ShiftLeft ? Atom::Kind::Product : Atom::Kind::Quotient, a, scale);
    return {shift, result && (expr->op == Op::ShiftRight || fits(*result, type)) ? Knowledge{.value = result}
                                                                                 : unknown(type)};
}

Evaluated RangeValues::evaluate(const ExprPtr& original, ConditionUse use) {
    const Op op = original->op;
    if (original->args.empty()) return leaf(original);
    if ((op == Op::And || op == Op::Or || op == Op::Not) && original->type == boolean)
        return logic(original, use);
    if (op == Op::Select && original->condition()->type == boolean) return selection(original);

    std::vector<Evaluated> operands;
    Exprs args;
    for (const ExprPtr& arg : original->args) args.push_back(operands.emplace_back(evaluate(arg)).expr);
    const ExprPtr expr = with_args(original, args);
    // A fold has left something else, whose parts have been seen already.
    if (expr->op != op || expr->args != args) {
        const auto same_as = std::find(args.begin(), args.end(), expr);
        return same_as != args.end() ? operands[same_as - args.begin()] : evaluate(expr, use);
    }
    if (op == Op::Cast) return conversion(expr, operands[0]);
    if (op == Op::Load) return {expr, table_entry(*expr)};
    if (!operands.front().known.value || !operands.back().known.value) return {expr, unknown(expr->type)};
    const Linear &a = *operands.front().known.value, &b = *operands.back().known.value;
    switch (op) {
        case Op::Negate: return arithmetic(expr, -a);
        case Op::Add: return arithmetic(expr, a + b);
        case Op::Subtract: return arithmetic(expr, a - b);
        case Op::Multiply: return arithmetic(expr, bounds.apply(Atom::Kind::Product, a, b));
        case Op::Divide:
        case Op::Remainder:
        case Op::FloorDivide:
        case Op::Modulo: return division(expr, a, b);
        case Op::Minimum:
        case Op::Maximum: return extreme(expr, a, b);
        case Op::Wrap:
        case Op::InRange: return indexing(expr, a, b);
        default: break;
    }
    if (is_comparison(op)) return comparison(expr, a, b, use);
    if (op >= Op::ShiftLeft && op <= Op::BitXor) return bits(expr, a, b);
    const std::optional<Linear> size =
        op == Op::Absolute ? bounds.apply(Atom::Kind::Maximum, a, -a) : std::nullopt;
    if (size) bounds.assume(*size);
    return {expr, size ? Knowledge{.value = size} : unknown(expr->type)};
}

}  // namespace clary::passes
