#include "transpiler/passes/gathers/preimages.hpp"

#include <algorithm>
#include <bit>
#include <span>

#include "transpiler/ir/build.hpp"
#include "transpiler/ir/walk.hpp"
#include "transpiler/passes/adjoints/limits.hpp"

namespace clary::passes {

using ir::ExprPtr;
using ir::Op;
using ir::StepIndex;

namespace {

/// The ends of a range that has none. No index comes near them, and sums of a few do not overflow.
constexpr std::int64_t endless = std::int64_t{1} << 50;

/// What the variable must equal for the condition to hold, or null.
ExprPtr required_value(const ExprPtr& condition, const ir::VariablePtr& variable) {
    if (condition->op == Op::And) {
        const ExprPtr first = required_value(condition->left(), variable);
        return first ? first : required_value(condition->right(), variable);
    }
    if (condition->op != Op::Equal) return nullptr;
    const bool is_left = condition->left()->variable == variable;
    if (!is_left && condition->right()->variable != variable) return nullptr;
    const ExprPtr& other = is_left ? condition->right() : condition->left();
    const bool varies = ir::any_expr(other, [&](const ir::Expr& node) { return node.variable == variable; });
    return varies || other->reads_memory ? nullptr : other;
}

/// The same for a block that only names values, and does all else under one condition, such as `x == 0`.
ExprPtr only_value(const ir::Block& block, const ir::VariablePtr& variable, ir::Substitution named) {
    if (block.empty() || block.back().kind != ir::StatementKind::If || !block.back().otherwise.empty())
        return nullptr;
    for (const ir::Statement& statement : std::span(block).first(block.size() - 1)) {
        if (statement.kind != ir::StatementKind::Assign) return nullptr;
        const ExprPtr value = ir::substitute(statement.value(), named);
        const bool accumulates =
            ir::any_expr(value, [&](const ir::Expr& node) { return node.variable == statement.target(); });
        if (accumulates) return nullptr;
        named[statement.target().get()] = value;
    }
    const ExprPtr found = required_value(ir::substitute(block.back().condition(), named), variable);
    return found ? found : only_value(block.back().body, variable, std::move(named));
}

}  // namespace

bool mentions(const ExprPtr& expr, const ExprPtr& symbol) {
    return ir::any_expr(expr, [&](const ir::Expr& node) {
        return node.op == symbol->op && node.variable == symbol->variable && node.integer == symbol->integer;
    });
}

ir::Statement usual_branch(const ExprPtr& condition, ir::Block body, ir::Block otherwise) {
    ir::Statement branch = ir::branch(condition, std::move(body), std::move(otherwise));
    branch.is_usual = true;
    return branch;
}

bool Solution::has(const ExprPtr& symbol) const {
    return std::ranges::any_of(values, [&](const auto& entry) { return ir::same(entry.first, symbol); });
}

ExprPtr Solution::at(const ExprPtr& expr) const {
    ir::Exprs args = expr->args;
    for (ExprPtr& arg : args) arg = at(arg);
    if (!args.empty()) return ir::with_args(expr, std::move(args));
    const auto found =
        std::ranges::find_if(values, [&](const auto& entry) { return ir::same(entry.first, expr); });
    return found == values.end() ? expr : ir::cast(expr->type, found->second);
}

ExprPtr Preimages::number(StepIndex step) const {
    return ir::launch_value(formula_, "limit", step);
}

std::optional<StepInterval> Preimages::range_of(const ExprPtr& integer) const {
    const auto exactly = [](StepIndex step) { return StepInterval{step, step}; };
    if (!integer->type.is_integer() || !integer->type.is_scalar()) return std::nullopt;
    if (ir::is_constant(integer) && ir::holds(ir::int32, integer->integer))
        return exactly(formula_.constant(static_cast<std::int64_t>(integer->integer)));
    if (integer->variable && integer->variable->step >= 0) return exactly(integer->variable->step);
    if (integer->op == Op::GridSize)
        return exactly(formula_.number(ir::StepOp::GridSize, static_cast<int>(integer->integer)));
    for (const Coordinate& coordinate : coordinates_) {
        if (ir::same(coordinate.symbol, integer)) return coordinate.range;
    }
    if (integer->op != Op::Load) return integer->args.empty() ? std::nullopt : range_of_operation(*integer);
    const ir::Variable* table = integer->pointer()->variable.get();
    if (table == nullptr || table->bytes.empty() || table->type.pointee() != integer->type)
        return std::nullopt;
    ir::Integer low = 0, high = 0;  // Where its guard fails, a load gives zero.
    for (std::size_t byte = 0; byte < table->bytes.size(); byte += ir::size_of(integer->type)) {
        const ir::Integer entry = ir::constant_from_bytes(integer->type, &table->bytes[byte])->integer;
        if (!ir::holds(ir::int32, entry)) return std::nullopt;
        low = std::min(low, entry);
        high = std::max(high, entry);
    }
    return StepInterval{formula_.constant(static_cast<std::int64_t>(low)),
                        formula_.constant(static_cast<std::int64_t>(high))};
}

std::optional<StepInterval> Preimages::range_of_operation(const ir::Expr& integer) const {
    ir::Formula& f = formula_;
    const bool is_exact = integer.no_overflow || integer.op == Op::Absolute ||
                          (integer.type.is_signed() && integer.type.bits() >= 32);
    const auto a = range_of(integer.args[integer.op == Op::Select ? 1 : 0]),
               b = range_of(integer.args.back());
    if (!is_exact || !a || !b) return std::nullopt;
    const StepIndex zero = f.constant(0), one = f.constant(1);
    const auto over_corners = [&](ir::StepOp op) {
        const std::array ends{f.apply(op, a->low, b->low), f.apply(op, a->low, b->high),
                              f.apply(op, a->high, b->low), f.apply(op, a->high, b->high)};
        return StepInterval{f.minimum(f.minimum(ends[0], ends[1]), f.minimum(ends[2], ends[3])),
                            f.maximum(f.maximum(ends[0], ends[1]), f.maximum(ends[2], ends[3]))};
    };
    switch (integer.op) {
        case Op::Cast: return a;
        case Op::Negate: return StepInterval{f.subtract(zero, a->high), f.subtract(zero, a->low)};
        case Op::Absolute: return StepInterval{zero, f.maximum(a->high, f.subtract(zero, a->low))};
        case Op::Add: return StepInterval{f.add(a->low, b->low), f.add(a->high, b->high)};
        case Op::Subtract: return StepInterval{f.subtract(a->low, b->high), f.subtract(a->high, b->low)};
        case Op::Multiply: return over_corners(ir::StepOp::Multiply);
        case Op::Minimum: return StepInterval{f.minimum(a->low, b->low), f.minimum(a->high, b->high)};
        case Op::Maximum: return StepInterval{f.maximum(a->low, b->low), f.maximum(a->high, b->high)};
        case Op::Select: return StepInterval{f.minimum(a->low, b->low), f.maximum(a->high, b->high)};
        // Beyond these, the check on the index fails.
        case Op::Wrap: return StepInterval{zero, f.subtract(b->high, one)};
        case Op::BitAnd: conditions_->push_back(f.add(b->low, one)); return StepInterval{zero, b->high};
        case Op::Modulo:
        case Op::Remainder:
            conditions_->push_back(b->low);
            return StepInterval{zero, f.subtract(b->high, one)};
        case Op::Divide:
        case Op::FloorDivide: conditions_->push_back(b->low); return over_corners(ir::StepOp::FloorDivide);
        default: return std::nullopt;
    }
}

std::optional<IndexMap> Preimages::map_of(const ExprPtr& integer, const ExprPtr& symbol) const {
    analysis::Polynomial rest = atoms_.of(integer), moving;
    std::erase_if(rest, [&](const auto& term) {
        const bool moves = symbol && std::ranges::any_of(term.first, [&](int atom) {
                               return mentions(atoms_[atom], symbol);
                           });
        if (moves) moving.insert(term);
        return moves;
    });
    const ExprPtr offset = atoms_.expression(rest);
    if (moving.empty()) {
        const auto range = range_of(offset);
        return range ? std::optional(IndexMap{.operand = offset, .range = *range}) : std::nullopt;
    }
    const auto& [atoms, factor] = *moving.begin();
    std::optional<IndexMap> inner = moving.size() == 1 && atoms.size() == 1
                                        ? map_of_atom(ExprPtr(atoms_[atoms[0]]), symbol)
                                        : std::nullopt;
    if (!inner || (factor == 1 && rest.empty())) return inner;
    const auto shift = range_of(offset);
    if (!shift || factor < -limits::gathers::longest_step || factor > limits::gathers::longest_step)
        return std::nullopt;
    const StepIndex scale = formula_.constant(factor);
    StepInterval range{formula_.multiply(scale, inner->range.low),
                       formula_.multiply(scale, inner->range.high)};
    if (factor < 0) std::swap(range.low, range.high);
    return IndexMap{IndexMap::Kind::Affine,
                    offset,
                    factor,
                    {formula_.add(range.low, shift->low), formula_.add(range.high, shift->high)},
                    {*inner}};
}

std::optional<IndexMap> Preimages::map_of_atom(const ExprPtr& atom, const ExprPtr& symbol) const {
    using Kind = IndexMap::Kind;
    const std::optional<StepInterval> range = range_of(atom);
    if (ir::same(atom, symbol))
        return IndexMap{.kind = Kind::Coordinate, .operand = symbol, .range = range.value()};
    if (atom->op == Op::Cast && atom->operand()->op == Op::Absolute)
        return map_of_atom(atom->operand(), symbol);
    if (atom->args.empty() || (!range && atom->op != Op::ShiftRight)) return std::nullopt;
    if (atom->op == Op::Select)
        return choice_map(atom->condition(), atom->if_true(), atom->if_false(), symbol);
    ExprPtr value = atom->operand(), other = atom->args.back();
    if (atom->op == Op::Absolute)
        return choice_map(ir::binary(Op::GreaterEqual, value, ir::constant(value->type, 0)), value,
                          ir::unary(Op::Negate, value), symbol);
    const bool is_clamp = atom->op == Op::Minimum || atom->op == Op::Maximum;
    if (is_clamp && mentions(other, symbol)) std::swap(value, other);
    if (atom->args.size() != 2 || mentions(other, symbol)) return std::nullopt;
    const ir::Integer known =
        ir::is_constant(other) && ir::holds(ir::int32, other->integer) ? other->integer : -1;
    other = ir::cast(ir::int64, other);
    if (atom->op == Op::Wrap || atom->op == Op::Modulo || atom->op == Op::Remainder)
        return periodic_map(value, other, atom->op == Op::Wrap, symbol);
    if (atom->op == Op::BitAnd && known > 0 && std::has_single_bit(static_cast<std::uint64_t>(known + 1)))
        return periodic_map(value, ir::index_constant(known + 1), false, symbol);
    const std::optional<IndexMap> inner = map_of(value, symbol);
    if (!inner) return std::nullopt;
    if (is_clamp) {
        const StepInterval bound = range_of(other).value();
        const StepIndex clamped = atom->op == Op::Minimum ? formula_.subtract(inner->range.high, bound.low)
                                                          : formula_.subtract(bound.high, inner->range.low);
        conditions_->push_back(formula_.at_most(clamped, formula_.constant(limits::gathers::most_clamped)));
        return IndexMap{atom->op == Op::Minimum ? Kind::AtMost : Kind::AtLeast, other, 1, *range, {*inner}};
    }
    const bool divides = atom->op == Op::Divide || atom->op == Op::FloorDivide;
    const ir::Integer divisor = divides ? known
                                : atom->op == Op::ShiftRight && known >= 0 && known < 32
                                    ? ir::Integer{1} << static_cast<int>(known)
                                    : 0;
    if (divisor < 1 || divisor > limits::gathers::longest_step) return std::nullopt;
    const StepIndex step = formula_.constant(static_cast<std::int64_t>(divisor));
    return IndexMap{Kind::Quotient,
                    nullptr,
                    divisor,
                    {formula_.divide(inner->range.low, step), formula_.divide(inner->range.high, step)},
                    {*inner}};
}

std::optional<IndexMap> Preimages::periodic_map(const ExprPtr& value, const ExprPtr& period, bool wraps_once,
                                                const ExprPtr& symbol) const {
    analysis::Polynomial shifted = atoms_.of(value);
    const analysis::Polynomial whole = atoms_.of(period);
    // The `+ n` of `(i - 1 + n) % n` changes nothing.
    if (const auto found = shifted.find(whole.empty() ? std::vector<int>{} : whole.rbegin()->first);
        !wraps_once && !whole.empty() && found != shifted.end()) {
        const std::int64_t unit = whole.rbegin()->second,
                           periods = (found->second + (found->second > 0 ? unit : -unit) / 2) / unit;
        shifted = analysis::difference(shifted, analysis::product(whole, analysis::constant_term(periods)));
    }
    std::optional<IndexMap> inner = map_of(atoms_.expression(shifted), symbol);
    const std::optional<StepInterval> length = range_of(period);
    if (!inner || !length || length->low != length->high) return std::nullopt;
    const StepIndex last = formula_.subtract(length->low, formula_.constant(1));
    conditions_->push_back(length->low);
    if (wraps_once) {
        inner->range = {
            formula_.maximum(inner->range.low, formula_.subtract(formula_.constant(0), length->low)),
            formula_.minimum(inner->range.high, last)};
    } else {
        conditions_->push_back(formula_.at_most(
            formula_.subtract(inner->range.high, inner->range.low),
            formula_.multiply(length->low, formula_.constant(limits::gathers::most_periods))));
    }
    return IndexMap{IndexMap::Kind::Periodic, period, 1, {formula_.constant(0), last}, {*inner}};
}

std::optional<IndexMap> Preimages::choice_map(ExprPtr condition, const ExprPtr& if_true,
                                              const ExprPtr& if_false, const ExprPtr& symbol) const {
    std::optional<IndexMap> usual = map_of(if_true, symbol), other = map_of(if_false, symbol);
    if (!usual || !other || condition->reads_memory) return std::nullopt;
    const auto share_of = [&](const IndexMap& map) {
        return std::min(formula_.facts(map.range.high).typical, ir::Formula::typical_size) -
               std::max<std::int64_t>(formula_.facts(map.range.low).typical, 0);
    };
    if (usual->kind == IndexMap::Kind::Fixed ||
        (other->kind != IndexMap::Kind::Fixed && share_of(*other) > share_of(*usual))) {
        std::swap(usual, other);
        condition = ir::negation(condition);
    }
    const StepInterval range{formula_.minimum(usual->range.low, other->range.low),
                             formula_.maximum(usual->range.high, other->range.high)};
    return IndexMap{IndexMap::Kind::Choice, condition, 1, range, {*usual, *other}};
}

/// It takes `unusual` to lie at one end of `usual`. If it does not, fewer elements go the quick way.
void Preimages::exclude(const StepInterval& unusual, StepInterval usual, StepInterval& values) const {
    ir::Formula& f = formula_;
    const StepIndex one = f.constant(1), far = f.constant(endless);
    const StepIndex is_low = f.at_most(f.add(unusual.low, unusual.high), f.add(usual.low, usual.high));
    values.low =
        f.maximum(values.low, f.subtract(f.add(unusual.high, one), f.multiply(f.subtract(one, is_low), far)));
    values.high = f.minimum(values.high, f.add(f.subtract(unusual.low, one), f.multiply(is_low, far)));
}

void Preimages::keep_usual(const IndexMap& map, StepInterval& values) const {
    using Kind = IndexMap::Kind;
    ir::Formula& f = formula_;
    if (map.kind == Kind::Coordinate) return;
    if (map.kind == Kind::Fixed) return exclude(map.range, values, values);
    const StepIndex one = f.constant(1), lowest = f.constant(-endless), highest = f.constant(endless);
    StepInterval inner{lowest, highest};
    keep_usual(map.inner[0], inner);
    const StepIndex factor = f.constant(static_cast<std::int64_t>(map.factor));
    const auto at_least = [&](StepIndex low) { values.low = f.maximum(values.low, low); };
    const auto at_most = [&](StepIndex high) { values.high = f.minimum(values.high, high); };
    if (map.kind == Kind::Affine) {
        const StepInterval shift = range_of(map.operand).value();
        if (const StepIndex end = map.factor > 0 ? inner.low : inner.high; end != lowest && end != highest)
            at_least(f.add(f.multiply(factor, end), shift.high));
        if (const StepIndex end = map.factor > 0 ? inner.high : inner.low; end != lowest && end != highest)
            at_most(f.add(f.multiply(factor, end), shift.low));
        return;
    }
    if (inner.low != lowest) at_least(f.divide_up(inner.low, factor));
    if (inner.high != highest) at_most(f.subtract(f.divide(f.add(inner.high, one), factor), one));
    if (map.kind == Kind::Periodic) {
        at_least(f.maximum(f.subtract(map.inner[0].range.high, map.range.high), map.range.low));
        at_most(f.minimum(f.add(map.inner[0].range.low, map.range.high), map.range.high));
    }
    if (map.kind == Kind::AtMost) at_most(f.subtract(range_of(map.operand).value().low, one));
    if (map.kind == Kind::AtLeast) at_least(f.add(range_of(map.operand).value().high, one));
    if (map.kind == Kind::Choice) exclude(map.inner[1].range, map.inner[0].range, values);
}

void Preimages::enumerate(const Coordinate& coordinate, Solution solution, ir::Block& out,
                          const Continuation& next) const {
    const ir::VariablePtr counter = ir::variable(
        coordinate.symbol->variable ? coordinate.symbol->variable->name : "point", ir::int64, true);
    solution.values.emplace_back(coordinate.symbol, ir::read(counter));
    ir::Block body;
    next(solution, body);
    // Besides its cost, a loop that waits for one value has crashed NVIDIA's compiler.
    if (const ExprPtr only = only_value(body, counter, {})) {
        const ExprPtr value = ir::read(counter);
        out.push_back(ir::assign(counter, only));
        out.push_back(ir::branch(ir::both(ir::binary(Op::GreaterEqual, value, number(coordinate.range.low)),
                                          ir::binary(Op::LessEqual, value, number(coordinate.range.high))),
                                 std::move(body)));
        return;
    }
    out.push_back(ir::count(counter, number(coordinate.range.low),
                            number(formula_.add(coordinate.range.high, formula_.constant(1))),
                            ir::index_constant(1), std::move(body)));
}

void Preimages::for_congruent(const ExprPtr& remainder, const ExprPtr& period, const StepInterval& range,
                              ir::Block& out,
                              const std::function<void(const ExprPtr&, ir::Block&)>& body) const {
    const ir::VariablePtr counter = ir::variable("unwrapped", ir::int64, true);
    const ExprPtr low = number(range.low);
    ir::Block code;
    body(ir::read(counter), code);
    out.push_back(ir::count(counter,
                            ir::add(low, ir::binary(Op::Modulo, ir::subtract(remainder, low), period)),
                            number(formula_.add(range.high, formula_.constant(1))), period, std::move(code)));
    out.back().rarely_repeats = true;
}

void Preimages::solve(const IndexMap& map, const ExprPtr& value, Search search, Solution solution,
                      ir::Block& out, const Continuation& next) const {
    using Kind = IndexMap::Kind;
    const ExprPtr one = ir::index_constant(1), factor = ir::index_constant(map.factor);
    const auto within = [&](const ExprPtr& found) {
        return ir::both(ir::binary(Op::GreaterEqual, found, number(map.range.low)),
                        ir::binary(Op::LessEqual, found, number(map.range.high)));
    };
    const auto solve_inner = [&](const ExprPtr& inner, ir::Block& block) {
        solve(map.inner[0], inner, search, solution, block, next);
    };
    const auto for_inner = [&](const ExprPtr& start, const ExprPtr& stop, ir::Block& block) {
        const ir::VariablePtr counter = ir::variable("unclamped", ir::int64, true);
        ir::Block body;
        solve_inner(ir::add(start, ir::read(counter)), body);
        block.push_back(ir::count(counter, ir::index_constant(0), stop, one, std::move(body)));
    };
    const bool is_plain = search == Search::Usual && map.kind >= Kind::Periodic;
    if (map.kind == Kind::Choice) solution.conditions.push_back(map.operand);
    if (is_plain) return solve_inner(value, out);
    ir::Block body;
    switch (map.kind) {
        case Kind::Coordinate: {
            const ExprPtr found = ir::let(out, "source", value);
            solution.values.emplace_back(map.operand, found);
            next(solution, body);
            return out.push_back(usual_branch(within(found), std::move(body)));
        }
        case Kind::Fixed:
            if (search == Search::Usual) return;
            next(solution, body);
            return out.push_back(
                ir::branch(ir::binary(Op::Equal, value, solution.at(map.operand)), std::move(body)));
        case Kind::Affine: {
            const ExprPtr offset = solution.at(map.operand),
                          size = ir::index_constant(map.factor < 0 ? -map.factor : map.factor);
            const ExprPtr scaled = map.factor < 0 ? ir::subtract(offset, value) : ir::subtract(value, offset);
            if (ir::is_value(size, 1)) return solve_inner(scaled, out);
            solve_inner(ir::binary(Op::FloorDivide, scaled, size), body);
            return out.push_back(
                ir::branch(ir::binary(Op::Equal, ir::binary(Op::Modulo, scaled, size), ir::index_constant(0)),
                           std::move(body)));
        }
        case Kind::Quotient: return for_inner(ir::multiply(value, factor), factor, out);
        case Kind::Periodic:
            for_congruent(value, solution.at(map.operand), map.inner[0].range, body, solve_inner);
            return out.push_back(ir::branch(within(value), std::move(body)));
        case Kind::AtMost:
        case Kind::AtLeast: {
            const bool is_high = map.kind == Kind::AtMost;
            const ExprPtr bound = solution.at(map.operand), is_clamped = ir::binary(Op::Equal, value, bound);
            const ExprPtr far = ir::select(
                is_clamped, number(is_high ? map.inner[0].range.high : map.inner[0].range.low), value);
            const ExprPtr length =
                ir::add(is_high ? ir::subtract(far, value) : ir::subtract(value, far), one);
            for_inner(is_high ? value : far, length, body);
            return out.push_back(ir::branch(
                ir::binary(is_high ? Op::LessEqual : Op::GreaterEqual, value, bound), std::move(body)));
        }
        case Kind::Choice:
            solve_inner(value, out);
            solution.conditions.back() = ir::negation(map.operand);
            return solve(map.inner[1], value, search, solution, out, next);
    }
}

}  // namespace clary::passes
