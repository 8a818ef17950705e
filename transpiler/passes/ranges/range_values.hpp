// The part of range analysis that evaluates and rewrites expressions.
#pragma once

#include <unordered_map>

#include "transpiler/ir/walk.hpp"
#include "transpiler/passes/ranges/ranges.hpp"

namespace clary::passes {

/// What is known of a value.
struct Knowledge {
    std::optional<analysis::Linear> value;  ///< Of an integer.
    std::optional<bool> truth;              ///< Of a bool, if it is settled.
    std::array<std::vector<analysis::Linear>, 2>
        facts;            ///< What is not negative when it is false, and when true.
    bool splits = false;  ///< Whether it is an open question about ids or the launch, not about data.
};

struct Evaluated {
    ir::ExprPtr expr;
    Knowledge known;
};

/// Why a condition is evaluated.
struct ConditionUse {
    std::optional<bool> outcome;
    bool is_check = false;
    bool prefers_first = false;  ///< Whether the first operand of an `or` is the one that is likely to hold.
    bool is_sure = false;        ///< Whether the outcome is more than a guess.
};

class RangeValues {
public:
    RangeValues(ir::Formula& formula, const Box& box, GoalSolver* solver);

    Evaluated evaluate(const ir::ExprPtr& expr, ConditionUse use = {});
    /// Of any value of the type.
    Knowledge unknown(const ir::Type& type);
    /// Of a value that lies within the first pair of bounds or the second.
    Knowledge one_of(const ir::Type& type, const std::array<analysis::Bound, 2>& first,
                     const std::array<analysis::Bound, 2>& second);
    /// Whether `value` is not negative, for every launch or by the solver.
    bool attain(ProofGoal::Kind kind, const analysis::Linear& value);
    bool fits(const analysis::Linear& value, const ir::Type& type);
    void assume(const Knowledge& condition, bool outcome);

    ir::Formula& formula;
    analysis::Bounds bounds;
    std::unordered_map<const ir::Variable*, Knowledge> variables;
    ir::VariableSet counters;  ///< Variables that count in a loop, and may yet fit 32 bits.
    int splits = 0;            ///< The open conditions around that divide the grid.

private:
    using Linear = analysis::Linear;

    Evaluated leaf(const ir::ExprPtr& expr);
    Evaluated logic(const ir::ExprPtr& expr, ConditionUse use);
    Evaluated selection(const ir::ExprPtr& expr);
    /// Of any load, but it knows something only of a small table.
    Knowledge table_entry(const ir::Expr& load);
    Evaluated conversion(const ir::ExprPtr& expr, const Evaluated& operand);
    Evaluated comparison(const ir::ExprPtr& expr, const Linear& a, const Linear& b, ConditionUse use);
    Evaluated indexing(const ir::ExprPtr& expr, const Linear& index, const Linear& extent);
    Evaluated arithmetic(const ir::ExprPtr& expr, const std::optional<Linear>& result);
    Evaluated division(const ir::ExprPtr& expr, const Linear& a, const Linear& b);
    Evaluated extreme(const ir::ExprPtr& expr, const Linear& a, const Linear& b);
    Evaluated bits(const ir::ExprPtr& expr, const Linear& a, const Linear& b);
    /// A new value from zero to `largest`.
    Linear up_to(const Linear& largest);
    std::optional<bool> solve(ProofGoal::Kind kind, const Linear& value, std::optional<bool> wanted = {});

    GoalSolver* solver_;
    std::map<std::pair<ir::Query, int>, Linear> ids_;
};

}  // namespace clary::passes
