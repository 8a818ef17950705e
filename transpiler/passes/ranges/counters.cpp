#include "transpiler/passes/ranges/counters.hpp"

#include "transpiler/analysis/trips.hpp"
#include "transpiler/ir/build.hpp"

namespace clary::passes {
namespace {

using namespace ir;

/// The same value in 32 bits, if its leaves are.
ExprPtr in_32_bits(const ExprPtr& expr) {
    if (expr->op == Op::Cast && expr->operand()->type == int32) return expr->operand();
    return is_constant(expr) && holds(int32, expr->integer) ? cast(int32, expr) : nullptr;
}

}  // namespace

Trend trend_of(const Statement& statement) {
    if (statement.kind != StatementKind::Assign) return Trend::Unknown;
    const Expr& value = *statement.value();
    if (value.args.size() != 2 || value.left()->variable != statement.target() ||
        !is_constant(value.right()) || !value.type.is_integer())
        return Trend::Unknown;
    const Integer amount = value.right()->integer;
    if (value.op == Op::Add && value.type == int64 && amount >= 0 && amount <= 1024) return Trend::Grows;
    const bool divides = value.op == Op::FloorDivide || value.op == Op::Divide || value.op == Op::ShiftRight;
    return divides && amount > 0 ? Trend::Halves : Trend::Unknown;
}

std::unordered_map<const Variable*, Trend> trends_in(const Block& body) {
    std::unordered_map<const Variable*, Trend> trends;
    for_each_statement(body, [&](const Statement& statement) {
        for (const VariablePtr& target : statement.targets) {
            const Trend trend = trend_of(statement);
            Trend& so_far = trends.try_emplace(target.get(), trend).first->second;
            if (so_far != trend) so_far = Trend::Unknown;
        }
    });
    return trends;
}

std::optional<Integer> growth_in(const Block& body, const Variable& variable) {
    constexpr Integer largest = Integer{1} << 32;
    Integer total = 0;
    for (const Statement& statement : body) {
        if (statement.kind == StatementKind::Assign && statement.target().get() == &variable)
            total += statement.value()->right()->integer;
        for (const Block* inner : {&statement.body, &statement.otherwise}) {
            const std::optional<Integer> growth = growth_in(*inner, variable);
            if (growth == 0) continue;
            const std::optional<Integer> trips = is_loop(statement) ? analysis::constant_trips(statement) : 1;
            if (!growth || !trips) return std::nullopt;
            total += *growth * *trips;
        }
        if (total > largest) return std::nullopt;
    }
    return total;
}

VariableSet counters_in(const Block& body) {
    VariableSet counters;
    for_each_statement(body, [&](const Statement& loop) {
        if (loop.kind != StatementKind::While) return;
        for (const auto& [variable, trend] : trends_in(loop.body)) {
            if (trend == Trend::Grows) counters.insert(variable);
        }
    });
    return counters;
}

void narrow(Block& body, const VariableSet& variables) {
    if (variables.empty()) return;
    std::unordered_map<const Variable*, VariablePtr> narrowed;
    const std::vector<VariablePtr> assigned = assigned_in(body);
    for (const VariablePtr& wide : assigned) {
        if (variables.contains(wide.get())) narrowed[wide.get()] = variable(wide->name, int32);
    }
    transform(body, [&](const ExprPtr& expr) {
        if (const auto found = narrowed.find(expr->variable.get()); found != narrowed.end()) {
            return make({.op = Op::Cast, .no_overflow = true, .type = int64, .args = {read(found->second)}});
        }
        if (!is_comparison(expr->op) || expr->left()->type != int64) return expr;
        const ExprPtr left = in_32_bits(expr->left()), right = in_32_bits(expr->right());
        return left && right ? binary(expr->op, left, right) : expr;
    });
    for_each_block(body, [&](Block& block) {
        for (Statement& statement : block) {
            const auto found = statement.kind == StatementKind::Assign
                                   ? narrowed.find(statement.target().get())
                                   : narrowed.end();
            if (found == narrowed.end()) continue;
            ExprPtr& value = statement.value();
            const ExprPtr left = value->op == Op::Add ? in_32_bits(value->left()) : nullptr,
                          right = left ? in_32_bits(value->right()) : nullptr;
            value = right ? binary(Op::Add, left, right, true) : cast(int32, value);
            statement.target() = found->second;
        }
    });
}

}  // namespace clary::passes
