#include "transpiler/passes/widen/lanes.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "transpiler/ir/build.hpp"
#include "transpiler/ir/tiles.hpp"
#include "transpiler/passes/widen/vector_maths.hpp"

namespace clary::passes {

using namespace ir;

namespace {

/// Whether an operation mostly leaves lanes that count up by one doing so.
bool keeps_counting(const Expr& expr, const std::vector<Lanes>& operands) {
    constexpr int shortest_period = 64;  // Most vectors would wrap round a shorter one.
    if (!expr.type.is_integer() || operands.empty()) return false;
    const Lanes &a = operands.front(), &b = operands.back();
    switch (expr.op) {
        case Op::Cast:
        case Op::Absolute: return a.counts_up();
        case Op::Add:
        case Op::Minimum:
        case Op::Maximum: return (a.counts_up() && b.is_uniform()) || (a.is_uniform() && b.counts_up());
        case Op::Subtract:
        case Op::Wrap: return a.counts_up() && b.is_uniform();
        case Op::Modulo:
        case Op::Remainder:
            return a.counts_up() && b.is_uniform() &&
                   (!is_constant(b.expr) || b.expr->integer > shortest_period);
        case Op::Select: return operands[1].counts_up() || b.counts_up();
        default: return false;
    }
}

}  // namespace

bool Lanes::counts_up() const {
    return stride ? is_value(stride, 1) : is_nearly_ramp;
}

ExprPtr LaneBuilder::vector(const Lanes& lanes) const {
    const Type type = lanes.type.with_lanes(width);
    if (!lanes.stride) return cast(type, lanes.expr);
    Exprs steps;
    for (int index = 0; index < width; ++index) steps.push_back(constant(lanes.type, index));
    return add(cast(type, lanes.expr), multiply(construct(type, std::move(steps)), cast(type, lanes.stride)));
}

Lanes LaneBuilder::shared(Lanes lanes, const std::string& name) {
    if (!lanes.expr->args.empty()) lanes.expr = let(*block, name, lanes.expr);
    if (lanes.stride && !lanes.stride->args.empty())
        lanes.stride = let(*block, name + "_stride", lanes.stride);
    return lanes;
}

ExprPtr LaneBuilder::pick(const Lanes& lanes, int index) {
    if (lanes.stride) return cast(lanes.type, add(lanes.expr, multiply(lanes.stride, index_constant(index))));
    return lanes.is_uniform() ? lanes.expr : lane(lanes.expr, index);
}

Lanes LaneBuilder::active(const ExprPtr& guard) {
    const Lanes condition = widen(guard);
    return shared(mask ? Lanes{both(mask, vector(condition)), nullptr, boolean} : condition, "active");
}

ExprPtr LaneBuilder::across(const char* quantifier, const Lanes& condition) {
    return condition.is_uniform() ? condition.expr
                                  : named(Op::Support, boolean, quantifier, {condition.expr});
}

bool LaneBuilder::is_contiguous(const ExprPtr& pointer, const Lanes& index, const std::string& member) {
    const Type element = pointer->type.pointee();
    // PoCL 3's vload_half8 crashes unless its address is aligned as a vector.
    return index.stride && is_value(index.stride, 1) && member.empty() && element.is_scalar() &&
           element.scalar != Scalar::Float16;
}

bool LaneBuilder::takes_mask(const ExprPtr& pointer, const Lanes& allowed) {
    return !allowed.is_uniform() && pointer->type.space == Space::Global;
}

std::optional<int> LaneBuilder::short_stride(const ExprPtr& pointer, const Lanes& index,
                                             const std::string& member) {
    // Past this, a vector holds too few of the elements to be worth its shuffles.
    constexpr int longest = 4;
    const bool is_short = index.stride && is_constant(index.stride) && index.stride->integer != 0 &&
                          -longest <= index.stride->integer && index.stride->integer <= longest;
    if (!is_short || !is_contiguous(pointer, {index.expr, index_constant(1), index.type}, member) ||
        pointer->type.pointee().is_bool())
        return std::nullopt;
    return static_cast<int>(index.stride->integer);
}

ExprPtr LaneBuilder::turns_out_contiguous(const ExprPtr& pointer, const Lanes& index, const Lanes& allowed,
                                          const std::string& member) {
    const Lanes ramp{pick(index, 0), index_constant(1), int64};
    if (!index.is_nearly_ramp || !is_contiguous(pointer, ramp, member) || pointer->type.pointee().is_bool())
        return nullptr;
    const ExprPtr in_line = binary(Op::Equal, index.expr, vector(ramp));
    return let(*block, "is_contiguous", across("all", {both(in_line, vector(allowed)), nullptr, boolean}));
}

ExprPtr LaneBuilder::load_strided(const ExprPtr& pointer, const ExprPtr& first, int stride,
                                  const ExprPtr& guard) {
    const Type type = pointer->type.pointee().with_lanes(width);
    if (type.is_bool()) {
        const Type bytes = type.with(Scalar::UInt8);
        return binary(Op::NotEqual, ir::load(bytes, pointer, first, guard), constant(bytes, 0));
    }
    if (stride == 1) return ir::load(type, pointer, first, guard);
    const int lowest = std::min(stride * (width - 1), 0), span = std::abs(stride) * (width - 1) + 1;
    std::map<int, ExprPtr> pieces;
    Exprs parts;
    for (int part = 0; part < width; ++part) {
        // The last piece moves back, so that none reaches past the lanes' own elements.
        const int offset = stride * part - lowest, start = std::min(offset / width * width, span - width);
        ExprPtr& piece = pieces[start];
        if (!piece)
            piece = let(*block, "piece",
                        ir::load(type, pointer, add(first, index_constant(lowest + start)), guard));
        parts.push_back(lane(piece, offset - start));
    }
    return construct(type, std::move(parts));
}

Lanes LaneBuilder::load(const ExprPtr& expr) {
    const ExprPtr& pointer = expr->pointer();
    const Type& type = expr->type;
    // The loads of a record's neighbouring fields then share the work of taking their index apart.
    const Expr& sum = *expr->index();
    const bool has_offset = sum.op == Op::Add && is_constant(sum.right());
    Lanes index = widen(has_offset ? sum.left() : expr->index());
    ExprPtr offset = has_offset ? sum.right() : index_constant(0);
    if (index.stride || index.is_uniform())
        index.expr = binary(Op::Add, index.expr, std::exchange(offset, index_constant(0)),
                            !index.stride && sum.no_overflow);
    const Lanes guard = widen(expr->guard());
    const std::optional<int> stride =
        is_contiguous(pointer, index, expr->text) ? 1 : short_stride(pointer, index, expr->text);
    const ExprPtr span = stride && spans && pointer->variable ? spans(*pointer->variable) : nullptr;
    branching_loads += span ? 0 : 1;
    if (index.is_uniform() && guard.is_uniform())
        return {with_args(expr, {pointer, index.expr, guard.expr}), nullptr, type};
    index = shared(index, "at");
    const Lanes allowed = active(expr->guard());
    if (is_contiguous(pointer, index, expr->text) && takes_mask(pointer, allowed) && type.bits() >= 32)
        return {ir::load(type.with_lanes(width), pointer, index.expr, allowed.expr), nullptr, type};
    const auto gather = [&](const Lanes& guards) {
        Exprs parts;
        for (int part = 0; part < width; ++part)
            parts.push_back(with_args(expr, {pointer, add(pick(index, part), offset), pick(guards, part)}));
        return construct(type.with_lanes(width), std::move(parts));
    };
    const ExprPtr gathered = gather(allowed);
    if (const ExprPtr is_ramp = turns_out_contiguous(pointer, index, allowed, expr->text)) {
        const ExprPtr whole = load_strided(pointer, add(pick(index, 0), offset), 1, truth(true));
        return {select(is_ramp, whole, gathered), nullptr, type};
    }
    if (allowed.is_uniform())
        return {stride ? load_strided(pointer, index.expr, *stride, allowed.expr) : gathered, nullptr, type};
    // Checks and boundary guards nearly always pass, so one test saves a branch for each lane.
    ExprPtr is_safe = across("all", allowed);
    if (!stride) return {select(is_safe, gather({truth(true), nullptr, boolean}), gathered), nullptr, type};

    // Other conditions may go either way. But an idle lane may load too, if its element is in the array.
    if (span) {
        is_safe =
            both(binary(Op::InRange, index.expr, span),
                 binary(Op::InRange, add(index.expr, index_constant(Integer{*stride} * (width - 1))), span));
    }
    is_safe = let(*block, "is_safe", is_safe);
    const ExprPtr whole = load_strided(pointer, index.expr, *stride, is_safe);
    const ExprPtr guarded =
        select(guard.is_uniform() ? guard.expr : vector(guard), whole, constant(whole->type, 0));
    return {select(is_safe, guarded, gathered), nullptr, type};
}

std::optional<Lanes> LaneBuilder::ramp(const ExprPtr& expr, const std::vector<Lanes>& operands) const {
    const auto is_line = [](const Lanes& lanes) {
        return lanes.type.is_integer() && (lanes.stride || lanes.is_uniform());
    };
    if (!expr->type.is_integer() || (!expr->no_overflow && expr->type.bits() < 64) ||
        !std::all_of(operands.begin(), operands.end(), is_line))
        return std::nullopt;
    const Lanes &a = operands.front(), &b = operands.back();
    const auto first = [](const Lanes& lanes) { return cast(int64, lanes.expr); };
    const auto stride = [](const Lanes& lanes) { return lanes.stride ? lanes.stride : index_constant(0); };
    switch (expr->op) {
        case Op::Cast: return Lanes{a.expr, a.stride, expr->type};
        case Op::Negate: return Lanes{unary(Op::Negate, a.expr), unary(Op::Negate, a.stride), expr->type};
        case Op::Add:
        case Op::Subtract:
            return Lanes{binary(expr->op, first(a), first(b)), binary(expr->op, stride(a), stride(b)),
                         expr->type};
        case Op::Multiply:
            if (a.stride && b.stride) return std::nullopt;
            return Lanes{multiply(first(a), first(b)),
                         a.stride ? multiply(a.stride, first(b)) : multiply(first(a), b.stride), expr->type};
        default: return std::nullopt;
    }
}

ExprPtr LaneBuilder::divide_neighbours(const ExprPtr& general, const Lanes& dividend, const Lanes& divisor) {
    const ExprPtr first = let(*block, "first", cast(int64, dividend.expr)),
                  size = let(*block, "divisor", cast(int64, divisor.expr));
    const ExprPtr rests = let(*block, "rests",
                              vector({binary(Op::Remainder, first, size), dividend.stride, int64})),
                  sizes = cast(rests->type, size),
                  quotient = cast(rests->type, binary(Op::Divide, first, size));
    const ExprPtr carries = binary(Op::GreaterEqual, rests, sizes),
                  result = general->op == Op::Divide
                               ? select(carries, add(quotient, constant(rests->type, 1)), quotient)
                               : select(carries, subtract(rests, sizes), rests);
    const ExprPtr carries_once = both(binary(Op::GreaterEqual, first, index_constant(0)),
                                      binary(Op::GreaterEqual, size, index_constant(width)));
    return select(carries_once, cast(general->type, result), general);
}

ExprPtr LaneBuilder::near_modulo(const ExprPtr& general, const ExprPtr& divisor) {
    const ExprPtr period = let(*block, "period", divisor), periods = cast(general->type, period),
                  value = let(*block, "value", general->left());
    const ExprPtr moved =
        let(*block, "moved",
            select(binary(Op::Less, value, constant(value->type, 0)), add(value, periods),
                   select(binary(Op::Less, value, periods), value, subtract(value, periods))));
    const ExprPtr is_near = both(binary(Op::Greater, period, index_constant(0)),
                                 across("all", {binary(Op::InRange, moved, periods), nullptr, boolean}));
    return select(is_near, moved, with_args(general, {value, periods}));
}

Lanes LaneBuilder::widen(const ExprPtr& expr) {
    const Type& type = expr->type;
    if (expr->op == Op::GridId && expr->integer == axis_) return {expr, index_constant(1), type};
    if (const auto found = variables.find(expr->variable.get()); found != variables.end())
        return found->second;
    if (expr->op == Op::Load) return load(expr);
    if (is_vote(*expr)) {
        const Lanes own = widen(expr->operand());
        return {across("all", mask ? Lanes{either(negation(mask), vector(own)), nullptr, type} : own),
                nullptr, type};
    }
    std::vector<Lanes> operands;
    for (const ExprPtr& arg : expr->args) operands.push_back(widen(arg));
    const bool is_near = keeps_counting(*expr, operands);
    Lanes result = operation(expr, std::move(operands));
    result.is_nearly_ramp = is_near && !result.stride && !result.is_uniform();
    return result;
}

Lanes LaneBuilder::operation(const ExprPtr& expr, std::vector<Lanes> operands) {
    const Type& type = expr->type;
    const bool divides = (expr->op == Op::Divide || expr->op == Op::Remainder) && type.is_integer() &&
                         !is_constant(expr->right());
    if (divides) {
        // The divisor is positive only in the lanes that get here.
        const ExprPtr divisor = operands[1].is_uniform() ? operands[1].expr : vector(operands[1]);
        operands[1] = {binary(Op::Maximum, divisor, constant(divisor->type, 1)), nullptr, type};
    }
    Exprs args;
    if (std::all_of(operands.begin(), operands.end(),
                    [](const Lanes& lanes) { return lanes.is_uniform(); })) {
        for (const Lanes& operand : operands) args.push_back(operand.expr);
        return {with_args(expr, std::move(args)), nullptr, type};
    }
    if (const std::optional<Lanes> line = ramp(expr, operands)) return *line;

    if (expr->op == Op::Call || (expr->op == Op::Support && expr->text != "within")) {
        for (Lanes& operand : operands) operand = shared(operand);
        for (int index = 0; index < width; ++index) {
            Exprs scalars;
            for (const Lanes& operand : operands) scalars.push_back(pick(operand, index));
            args.push_back(with_args(expr, std::move(scalars)));
        }
        return {construct(type.with_lanes(width), std::move(args)), nullptr, type};
    }
    for (const Lanes& operand : operands) {
        const bool is_shared_condition = expr->op == Op::Select && args.empty() && operand.is_uniform();
        args.push_back(is_shared_condition ? operand.expr : vector(operand));
    }
    Expr operation = *expr;
    // A lane that is masked off may overflow, but a float that is known to fit has been clamped in all.
    operation.no_overflow = expr->no_overflow && expr->op == Op::Cast && expr->operand()->type.is_float();
    const ExprPtr wide = with_type(operation, type.with_lanes(width), std::move(args));
    if (divides && type != uint64 && operands[0].stride && is_value(operands[0].stride, 1) &&
        operands[1].is_uniform())
        return {divide_neighbours(wide, operands[0], operands[1]), nullptr, type};
    const bool may_wrap_round = (expr->op == Op::Modulo || expr->op == Op::Remainder) && type == int64 &&
                                operands[1].is_uniform() && !is_constant(expr->right());
    return {may_wrap_round ? near_modulo(wide, operands[1].expr) : reliable_form(wide, *block), nullptr,
            type};
}

}  // namespace clary::passes
