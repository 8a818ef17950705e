#include "transpiler/passes/ranges/ranges.hpp"

#include <algorithm>

#include "transpiler/ir/build.hpp"
#include "transpiler/ir/walk.hpp"
#include "transpiler/passes/ranges/counters.hpp"
#include "transpiler/passes/ranges/range_values.hpp"

namespace clary::passes {
namespace {

using namespace ir;
using analysis::Atom;
using analysis::Bound;
using analysis::Linear;
using analysis::Side;

/// Roughly the work in a block: its accesses to memory, with loops counting many times.
std::size_t weight_of(const Block& block) {
    std::size_t weight = 0;
    for_each_statement(block, [&](const Statement& statement) {
        weight += is_loop(statement) ? 16 : statement.writes_memory() ? 1 : 0;
    });
    for_each_expr(block, [&](const ExprPtr& expr) { weight += expr->op == Op::Load ? 1 : 0; });
    return weight;
}

std::optional<bool> busier_branch(const Statement& statement) {
    if (never_ends(statement.body) != never_ends(statement.otherwise)) return never_ends(statement.otherwise);
    const std::size_t body = weight_of(statement.body), otherwise = weight_of(statement.otherwise);
    if (body == 0 && statement.otherwise.empty()) return false;
    return body > 2 * otherwise   ? std::optional(true)
           : otherwise > 2 * body ? std::optional(false)
                                  : std::nullopt;
}

void mark_additions_as_fitting(Block& body, const VariablePtr& variable) {
    for_each_block(body, [&](Block& block) {
        for (Statement& statement : block) {
            if (statement.kind != StatementKind::Assign || statement.target() != variable) continue;
            ExprPtr& sum = statement.value();
            sum = binary(Op::Add, sum->left(), sum->right(), true);
        }
    });
}

bool has_growing_variable(const Block& body) {
    return any_statement(body,
                         [](const Statement& statement) { return trend_of(statement) == Trend::Grows; });
}

class RangeWalker {
public:
    /// `may_wrap` tells which of the variables that grow in a loop must not be assumed to keep growing.
    RangeWalker(Formula& formula, const Box& box, GoalSolver* solver,
                std::function<bool(const Variable*)> may_wrap)
        : values_(formula, box, solver),
          has_solver_(solver != nullptr),
          narrows_(has_solver_ && solver->is_last()),
          may_wrap_(std::move(may_wrap)) {}

    /// Gives the variables that it assumed to keep growing, and then could not prove to.
    VariableSet run(Block& body) {
        if (has_solver_) gather_uses(body);
        if (narrows_) values_.counters = counters_in(body);
        body = walk(std::move(body));
        narrow(body, values_.counters);
        return unproved_;
    }

private:
    using Saved = std::vector<std::pair<VariablePtr, Knowledge>>;

    void note_use(const ExprPtr& condition, ConditionUse use) {
        if (!use.outcome) return;
        if (condition->op == Op::Variable) uses_.try_emplace(condition->variable.get(), use);
        if (condition->op == Op::Not) note_use(condition->operand(), {!*use.outcome, use.is_check});
        if (condition->op == Op::Or && use.prefers_first) note_use(condition->left(), use);
        if (condition->op != (*use.outcome ? Op::And : Op::Or)) return;
        for (const ExprPtr& arg : condition->args) note_use(arg, use);
    }

    ConditionUse use_of(const Statement& statement) const {
        if (statement.kind == StatementKind::Check)
            return {true, true, statement.fault && statement.fault->kind == manifest::FaultKind::Value};
        if (statement.is_usual && has_solver_) return {.outcome = true, .is_sure = true};
        if (statement.kind == StatementKind::If)
            return {has_solver_ ? busier_branch(statement) : std::nullopt};
        const auto found =
            statement.kind == StatementKind::Assign ? uses_.find(statement.target().get()) : uses_.end();
        return found == uses_.end() ? ConditionUse{} : found->second;
    }

    /// A condition that is kept in a variable is evaluated for the purpose of its last use.
    void gather_uses(const Block& block) {
        for (auto statement = block.rbegin(); statement != block.rend(); ++statement) {
            gather_uses(statement->otherwise);
            gather_uses(statement->body);
            if (statement->kind == StatementKind::Assign) note_use(statement->value(), use_of(*statement));
            if (statement->kind == StatementKind::If || statement->kind == StatementKind::Check)
                note_use(statement->condition(), use_of(*statement));
        }
    }

    Knowledge knowledge_of(const VariablePtr& variable) {
        // Reading a variable that has no entry would take it for the launch's own.
        const auto found = values_.variables.find(variable.get());
        return found != values_.variables.end() ? found->second
               : variable->step >= 0            ? values_.evaluate(read(variable)).known
                                                : Knowledge{};
    }

    /// A branch also knows the outcome of a variable that its condition tests.
    void enter_branch(const Evaluated& condition, bool outcome, const Saved& before) {
        for (const auto& [variable, known] : before) values_.variables[variable.get()] = known;
        values_.assume(condition.known, outcome);
        const bool negated = condition.expr->op == Op::Not;
        const VariablePtr& tested = (negated ? condition.expr->operand() : condition.expr)->variable;
        const bool is_saved = std::any_of(before.begin(), before.end(),
                                          [&](const auto& saved) { return saved.first == tested; });
        if (is_saved) values_.variables[tested.get()] = {.truth = outcome != negated};
    }

    struct Outcome {
        Knowledge known;
        std::array<Bound, 2> limits;
    };

    Knowledge joined(const VariablePtr& variable, const Knowledge& condition,
                     const std::array<Outcome, 2>& arms) {
        const Knowledge &first = arms[0].known, &second = arms[1].known;
        if (variable->type != boolean) {
            return first.value == second.value
                       ? Knowledge{.value = first.value}
                       : values_.one_of(variable->type, arms[0].limits, arms[1].limits);
        }
        Knowledge known{.truth = first.truth == second.truth ? first.truth : std::nullopt,
                        .splits = condition.splits};
        for (const int arm : {0, 1}) {
            // If the other arm always gives one outcome, the opposite outcome comes from this arm.
            const std::optional<bool> other = arms[1 - arm].known.truth;
            if (!other || known.truth) continue;
            std::vector<Linear>& implied = known.facts[*other ? 0 : 1] = condition.facts[1 - arm];
            const std::vector<Linear>& own = arms[arm].known.facts[*other ? 0 : 1];
            if (implied.size() + own.size() <= 32) implied.insert(implied.end(), own.begin(), own.end());
        }
        return known;
    }

    void walk_if(Statement statement, Block& out) {
        const Evaluated condition = values_.evaluate(statement.condition(), use_of(statement));
        if (condition.known.truth)
            return append(out,
                          walk(std::move(*condition.known.truth ? statement.body : statement.otherwise)));
        statement.condition() = condition.expr;
        Saved before;
        for (const VariablePtr& variable : assigned_in(statement))
            before.emplace_back(variable, knowledge_of(variable));
        std::vector<std::array<Outcome, 2>> after(before.size());
        const std::array blocks{&statement.body, &statement.otherwise};
        values_.splits += condition.known.splits ? 1 : 0;
        for (const int arm : {0, 1}) {
            const std::size_t facts = values_.bounds.fact_count();
            enter_branch(condition, arm == 0, before);
            *blocks[arm] = walk(std::move(*blocks[arm]));
            for (std::size_t index = 0; index < before.size(); ++index) {
                Outcome& outcome = after[index][arm] = {values_.variables[before[index].first.get()]};
                const bool was_assigned =
                    before[index].second.value ||
                    (arm == 1 ? after[index][0].known.value.has_value() : !statement.otherwise.empty());
                if (outcome.known.value && was_assigned) {
                    outcome.limits = {values_.bounds.bound(*outcome.known.value, Side::Low),
                                      values_.bounds.bound(*outcome.known.value, Side::High)};
                }
            }
            values_.bounds.forget_after(facts);
        }
        values_.splits -= condition.known.splits ? 1 : 0;
        const std::array leaves{never_ends(statement.body), never_ends(statement.otherwise)};
        for (std::size_t index = 0; index < before.size(); ++index) {
            const VariablePtr& variable = before[index].first;
            values_.variables[variable.get()] = leaves[0] || leaves[1]
                                                    ? after[index][leaves[0] ? 1 : 0].known
                                                    : joined(variable, condition.known, after[index]);
        }
        if (leaves[0] != leaves[1]) values_.assume(condition.known, leaves[1]);
        out.push_back(std::move(statement));
    }

    Knowledge counter_of(Statement& loop, const std::array<Linear, 3>& range) {
        const auto& [start, stop, step] = range;
        if (loop.direction == 0) {
            loop.direction = values_.attain(ProofGoal::Kind::Sign, step - 1) ? 1
                             : values_.bounds.is_never_negative(-step - 1)   ? -1
                                                                             : 0;
        }
        if (loop.direction == 0) return values_.unknown(int64);
        loop.step_fits = loop.step_fits || values_.fits(stop + step, int64);
        const Linear low = loop.direction > 0 ? start : stop + 1,
                     high = loop.direction > 0 ? stop - 1 : start;
        analysis::Bounds& bounds = values_.bounds;
        const Linear counter = bounds.add(
            {.kind = Atom::Kind::Counter,
             .low = bounds.bound(low, Side::Low),
             .high = bounds.bound(high, Side::High),
             .follows_id = bounds.follows(low, &Atom::follows_id) || bounds.follows(high, &Atom::follows_id),
             .follows_data =
                 bounds.follows(low, &Atom::follows_data) || bounds.follows(high, &Atom::follows_data)});
        bounds.assume(counter - low);
        bounds.assume(high - counter);
        return {.value = counter};
    }

    /// Whether the loop has too few passes for a variable that grows from `start` to overflow.
    bool stays_small(const Statement& loop, const std::array<Linear, 3>& range, const Variable& variable,
                     const Linear& start) {
        const std::optional<Integer> growth = growth_in(loop.body, variable);
        if (loop.kind != StatementKind::For || loop.direction == 0 || !growth) return false;
        const Linear span = loop.direction > 0 ? range[1] - range[0] : range[0] - range[1];
        return is_manageable(span) && values_.fits(start, int64) &&
               values_.fits(combine(start, span, *growth), int64);
    }

    void walk_loop(Statement loop, Block& out) {
        std::array<Linear, 3> range;
        for (std::size_t index = 0; loop.kind == StatementKind::For && index < range.size(); ++index) {
            const Evaluated part = values_.evaluate(loop.args[index]);
            range[index] = *part.known.value;
            loop.args[index] = has_solver_ && range[index].is_constant()
                                   ? constant(part.expr->type, range[index].constant)
                                   : part.expr;
        }
        // Each variable gets a new unknown for the top of the loop, and another for after it.
        std::vector<std::pair<VariablePtr, Atom>> changing;
        VariableSet growing;
        const std::unordered_map<const Variable*, Trend> trends = trends_in(loop.body);
        for (const VariablePtr& variable : assigned_in(loop.body)) {
            const std::optional<Linear> start = knowledge_of(variable).value;
            const Trend trend = start ? trends.at(variable.get()) : Trend::Unknown;
            Atom atom{.follows_data = true};
            if (trend == Trend::Grows && stays_small(loop, range, *variable, *start))
                mark_additions_as_fitting(loop.body, variable);
            if (trend == Trend::Grows && !may_wrap_(variable.get()))
                atom.low = values_.bounds.bound(*start, Side::Low);
            if (trend == Trend::Grows && atom.low) growing.insert(variable.get());
            if (trend == Trend::Halves && values_.bounds.is_never_negative(*start)) {
                atom.low = values_.formula.constant(0);
                atom.high = values_.bounds.bound(*start, Side::High);
            }
            changing.emplace_back(variable, atom);
        }
        const auto renew = [&] {
            for (const auto& [variable, atom] : changing) {
                values_.variables[variable.get()] =
                    atom.low ? Knowledge{.value = values_.bounds.add(atom)} : Knowledge{};
            }
        };
        renew();
        const std::size_t facts = values_.bounds.fact_count();
        if (loop.kind == StatementKind::For) {
            values_.variables[loop.target().get()] = counter_of(loop, range);
        } else {
            const Evaluated condition = values_.evaluate(loop.condition());
            loop.condition() = condition.expr;
            values_.assume(condition.known, true);
        }
        loop.body = walk(std::move(loop.body));
        values_.bounds.forget_after(facts);
        if (!growing.empty()) note_unproved(loop.body, growing);
        renew();
        if (loop.kind == StatementKind::For || !is_value(loop.condition(), 0)) out.push_back(std::move(loop));
    }

    void note_unproved(const Block& body, const VariableSet& growing) {
        for_each_statement(body, [&](const Statement& statement) {
            if (statement.kind != StatementKind::Assign || !growing.contains(statement.target().get()))
                return;
            const Expr& value = *statement.value();
            if (value.op == Op::Add && !value.no_overflow) unproved_.insert(statement.target().get());
        });
    }

    Block walk(Block block) {
        Block out;
        out.reserve(block.size());
        for (Statement& statement : block) {
            if (never_ends(out)) break;
            if (statement.kind == StatementKind::If) {
                walk_if(std::move(statement), out);
            } else if (is_loop(statement)) {
                walk_loop(std::move(statement), out);
            } else {
                Knowledge known;
                for (std::size_t index = 0; index < statement.args.size(); ++index) {
                    Evaluated result = values_.evaluate(statement.args[index],
                                                        index == 0 ? use_of(statement) : ConditionUse{});
                    statement.args[index] = result.expr;
                    if (statement.kind == StatementKind::Assign) known = std::move(result.known);
                }
                for (const VariablePtr& target : statement.targets) {
                    values_.variables[target.get()] = known;
                    if (values_.counters.contains(target.get()) &&
                        (!known.value || !values_.fits(*known.value, int32))) {
                        values_.counters.erase(target.get());
                    }
                }
                if (statement.kind != StatementKind::Check || !is_value(statement.condition(), 1))
                    out.push_back(std::move(statement));
            }
        }
        return out;
    }

    RangeValues values_;
    bool has_solver_;
    bool narrows_;
    std::function<bool(const Variable*)> may_wrap_;
    VariableSet unproved_;
    std::unordered_map<const Variable*, ConditionUse> uses_;
};

}  // namespace

void simplify_ranges(Block& body, Formula& formula, const Box& box, GoalSolver* solver) {
    // Induction: assume that a variable which is only added to never falls below its start, and keep the
    // result only if each of the additions then proves to fit.
    constexpr int most_retries = 2;
    const Block original = has_growing_variable(body) ? body : Block{};
    VariableSet wrapping;
    for (int retry = 0;; ++retry) {
        const auto may_wrap = [&](const Variable* variable) {
            return retry == most_retries || original.empty() || wrapping.contains(variable);
        };
        VariableSet unproved = RangeWalker(formula, box, solver, may_wrap).run(body);
        if (unproved.empty()) return;
        wrapping.merge(unproved);
        body = original;
    }
}

void simplify_ranges_without_overflow(Block& body, Formula& formula) {
    RangeWalker(formula, whole_grid(formula), nullptr, [](const Variable*) { return false; }).run(body);
}

}  // namespace clary::passes
