#include "transpiler/analysis/loop_accesses.hpp"

#include <algorithm>

#include "transpiler/analysis/indices.hpp"
#include "transpiler/ir/build.hpp"

namespace clary::analysis {

using namespace ir;

void for_each_access(const Statement& statement,
                     const std::function<void(const Access&, const Type&, bool)>& visit) {
    for (const ExprPtr& arg : statement.args) {
        if (!arg->reads_memory) continue;
        for_each_expr(arg, [&](const ExprPtr& expr) {
            if (expr->op == Op::Load) visit(access_of(*expr), expr->type, false);
        });
    }
    if (statement.writes_memory()) visit(access_of(statement), statement.value()->type, true);
}

const Variable* array_of(const ExprPtr& pointer, const Expansions& definitions) {
    ExprPtr origin = definitions.expand(pointer);
    while (origin->op == Op::Add) origin = origin->left();
    const Variable* array = origin->variable.get();
    return array != nullptr && (array->parameter >= 0 || array->length > 0) ? array : nullptr;
}

Paces::Paces(const Block& body, ExprPtr moving) : moving_(std::move(moving)) {
    for (bool has_changed = true; std::exchange(has_changed, false);) {
        for_each_statement(body, [&](const Statement& statement) {
            if (statement.targets.empty() || statement.args.empty()) return;
            const Pace pace = of(statement.args[0]);
            Pace& known = variables_[statement.target().get()];
            has_changed = has_changed || pace > known;
            known = std::max(known, pace);
        });
    }
}

Pace Paces::of(const ExprPtr& expr) const {
    // The channels of a pixel.
    constexpr int nearest_factor = 4;
    if (expr->args.empty()) {
        const auto found = variables_.find(expr->variable.get());
        return same(expr, moving_) ? Pace::Near : found == variables_.end() ? Pace::Still : found->second;
    }
    Pace pace = Pace::Still;
    for (const ExprPtr& arg : expr->op == Op::Select ? Exprs{expr->if_true(), expr->if_false()} : expr->args)
        pace = std::max(pace, of(arg));
    const auto is_small = [](const ExprPtr& factor) {
        return is_constant(factor) && -nearest_factor <= factor->integer && factor->integer <= nearest_factor;
    };
    const bool keeps_pace = expr->op == Op::Multiply ? std::ranges::any_of(expr->args, is_small)
                                                     : expr->op < Op::Map && expr->op != Op::ShiftLeft;
    return pace == Pace::Still || (keeps_pace && !expr->type.is_float()) ? pace : Pace::Far;
}

std::optional<Stripe> find_stripe(const Statement& loop, const Variable* array,
                                  const Expansions& definitions) {
    // Offsets further apart than this are left alone, so that their differences cannot overflow.
    constexpr std::int64_t furthest = std::int64_t{1} << 32;
    const VariableSet changing = as_set(assigned_in(loop.body));
    Indices indices(Indices::Mode::Exact);
    std::optional<Stripe> stripe;
    bool is_in_step = true;
    const auto note = [&](const Access& access, const Type& type, bool writes) {
        const Variable* reached = array_of(access.pointer, definitions);
        is_in_step = is_in_step && reached != nullptr;
        if (reached != array || !is_in_step) return;
        ExprPtr index = definitions.expand(access.index);
        for (ExprPtr pointer = definitions.expand(access.pointer); pointer->op == Op::Add;
             pointer = pointer->left())
            index = add(pointer->right(), index);
        const std::optional<Line> line = line_in(index, read(loop.target()), changing);
        is_in_step = line.has_value();
        if (!line) return;
        if (!stripe) stripe = Stripe{array, *line};
        Polynomial distance = difference(indices.of(line->base), indices.of(stripe->line.base));
        const std::int64_t first = take_constant(distance);
        is_in_step = distance.empty() && -furthest < first && first < furthest &&
                     same(line->slope, stripe->line.slope);
        if (!is_in_step) return;
        const std::int64_t last = first + (access.pointer->type.pointee().is_scalar() ? type.lanes - 1 : 0);
        stripe->spread = std::max(stripe->spread, last) - std::min<std::int64_t>(first, 0);
        if (first < 0) stripe->line = *line;
        (writes ? stripe->is_written : stripe->is_read) = true;
    };
    for_each_statement(loop.body, [&](const Statement& statement) { for_each_access(statement, note); });
    return is_in_step ? stripe : std::nullopt;
}

}  // namespace clary::analysis
