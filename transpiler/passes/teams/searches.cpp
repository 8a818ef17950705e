#include "transpiler/passes/teams/searches.hpp"

#include <algorithm>

#include "transpiler/analysis/loop_accesses.hpp"
#include "transpiler/analysis/trips.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/passes/simplify/constants.hpp"
#include "transpiler/passes/simplify/reuse_loads.hpp"

namespace clary::passes {
namespace {
namespace searches {

using namespace ir;

/// Puts what `rewrite` gives in place of each innermost loop that counts by ones and has no effects, for the
/// case that it makes a trip. Says whether it gave anything.
bool rewrite_searches(Block& body, const std::function<Block(const Statement&)>& rewrite) {
    const auto disturbs = [](const Statement& statement) {
        return statement.writes_memory() || analysis::is_long_loop(statement) || jumps(statement);
    };
    bool has_changed = false;
    for_each_block(body, [&](Block& block) {
        for (Statement& loop : block) {
            if (loop.kind != StatementKind::For || !analysis::is_long_loop(loop) ||
                !is_value(loop.step(), 1) || any_statement(loop.body, disturbs) ||
                analysis::mentions(loop.start(), analysis::as_set(assigned_in(loop))))
                continue;
            Block rewritten = rewrite(loop);
            if (rewritten.empty()) continue;
            loop =
                branch(binary(Op::Less, loop.start(), loop.stop()), std::move(rewritten), {}, loop.location);
            has_changed = true;
        }
    });
    return has_changed;
}

std::vector<const Statement*> assignments_to(const Variable* variable, const Block& block) {
    std::vector<const Statement*> found;
    for_each_statement(block, [&](const Statement& statement) {
        if (!statement.targets.empty() && statement.target().get() == variable) found.push_back(&statement);
    });
    return found;
}

Block peeled(const Statement& loop) {
    Substitution flags;
    for (const Statement& statement : loop.body) {
        if (statement.kind == StatementKind::Assign && statement.value()->type == boolean &&
            is_constant(statement.value()) && assignments_to(statement.target().get(), loop.body).size() == 1)
            flags[statement.target().get()] = statement.value();
    }
    Statement rest = loop;
    bool differs = false;
    transform(rest.body, [&](const ExprPtr& expr) {
        const bool tests_counter = (expr->op == Op::Equal || expr->op == Op::NotEqual) &&
                                   expr->left()->variable == loop.target() &&
                                   same(expr->right(), loop.start());
        if (!tests_counter && !flags.contains(expr->variable.get())) return expr;
        differs = true;
        return tests_counter ? truth(expr->op == Op::NotEqual) : flags.at(expr->variable.get());
    });
    if (!differs) return {};
    Block out;
    Substitution first{{loop.target().get(), let(out, loop.target()->name, loop.start())}};
    append(out, renamed_copy(loop.body, first, [](const Variable&) { return false; }));
    rest.start() = binary(Op::Add, loop.start(), loop.step(), true);
    out.push_back(std::move(rest));
    return out;
}

/// A load that every trip makes.
struct SureLoad {
    std::size_t position;
    ExprPtr load;
    ExprPtr resolved;
};

/// Which element a load names, if it is valid.
bool name_one_element(const ExprPtr& a, const ExprPtr& b) {
    const auto unwrapped = [](const ExprPtr& index) {
        return transform(index,
                         [](const ExprPtr& part) { return part->op == Op::Wrap ? part->left() : part; });
    };
    return a->type == b->type && a->text == b->text && same(a->pointer(), b->pointer()) &&
           same(unwrapped(a->index()), unwrapped(b->index()));
}

class BestElement {
public:
    BestElement(const Statement& loop, VariablePtr best, const analysis::Expansions& definitions,
                const Formula& formula)
        : loop_(loop),
          best_(std::move(best)),
          definitions_(definitions),
          formula_(formula),
          changing_(analysis::as_set(assigned_in(loop))) {
        changing_.insert(loop.target().get());
        changing_.erase(best_.get());
    }

    Block rewritten() {
        const std::vector<const Statement*> sites = assignments_to(best_.get(), loop_.body);
        if (sites.size() != 1 || sites[0]->kind != StatementKind::Assign) return {};
        follow_trip();
        const ExprPtr offered = resolved(sites[0]->value());
        const auto old =
            std::ranges::find_if(loads_, [&](const SureLoad& each) { return follows_best(each.resolved); });
        if (old == loads_.end() || analysis::mentions(old->resolved, changing_) || follows_best(offered) ||
            offered->reads_memory || any_expr(offered, [&](const Expr& part) {
                return part.variable && !definitions_.is_assigned_once(part.variable);
            }))
            return {};
        const ExprPtr next = substitute(old->resolved, {{best_.get(), offered}});
        const auto tested = std::ranges::find_if(
            loads_, [&](const SureLoad& each) { return name_one_element(each.resolved, next); });
        Block out;
        for (const std::size_t position : checks_) {
            Statement& check = out.emplace_back(loop_.body[position]);
            for (ExprPtr& arg : check.args) arg = resolved(arg);
            if (!guards_whole_axis(check.condition(), old->resolved)) return {};
        }
        if (tested == loads_.end()) return {};
        const VariablePtr key = variable(best_->name + "_element", old->load->type);
        out.push_back(assign(key, old->resolved));
        out.push_back(with_key(key, *old, *tested));
        return out;
    }

private:
    ExprPtr resolved(const ExprPtr& expr) const { return definitions_.expand(substitute(expr, values_)); }
    bool follows_best(const ExprPtr& expr) const { return analysis::mentions(expr, {best_.get()}); }

    /// As far as the statement that may assign `best`.
    void follow_trip() {
        // In IR nodes: an index is far smaller.
        constexpr int largest = 100;
        for (std::size_t position = 0; position < loop_.body.size(); ++position) {
            const Statement& statement = loop_.body[position];
            if (statement.kind == StatementKind::Check && follows_best(resolved(statement.condition())))
                checks_.push_back(position);
            if (statement.kind == StatementKind::Assign || statement.kind == StatementKind::If) {
                for (const ExprPtr& load : sure_loads(statement.args[0]))
                    loads_.push_back({position, load, resolved(load)});
            }
            if (!assignments_to(best_.get(), {statement}).empty()) return;
            if (statement.kind != StatementKind::Assign || !definitions_.is_assigned_once(statement.target()))
                continue;
            const ExprPtr value = resolved(statement.value());
            const auto is_unsteady = [&](const Expr& part) {
                return part.variable && part.variable != best_ &&
                       !definitions_.is_assigned_once(part.variable);
            };
            if (!value->reads_memory && value->size <= largest && !any_expr(value, is_unsteady))
                values_[statement.target().get()] = value;
        }
    }

    /// Such a check passes for any index at which the loop has already loaded.
    bool guards_whole_axis(const ExprPtr& condition, const ExprPtr& load) const {
        const Variable *array = analysis::array_of(load->pointer(), definitions_),
                       *extent = condition->op == Op::InRange ? condition->right()->variable.get() : nullptr;
        return array != nullptr && extent != nullptr && extent->step >= 0 &&
               formula_[extent->step].op == StepOp::Extent && formula_[extent->step].a == array->parameter &&
               !analysis::mentions(condition, changing_) && any_expr(load->guard(), [&](const Expr& part) {
                   return part.op == Op::InRange && same(part.left(), condition->left());
               });
    }

    Statement with_key(const VariablePtr& key, const SureLoad& old, const SureLoad& tested) const {
        Statement loop = loop_;
        loop.body.clear();
        ExprPtr element;
        for (std::size_t position = 0; position < loop_.body.size(); ++position) {
            if (std::ranges::count(checks_, position) > 0) continue;
            if (position == tested.position) element = let(loop.body, "element", tested.load);
            Statement& statement = loop.body.emplace_back(loop_.body[position]);
            if (position != tested.position && position != old.position) continue;
            statement.args[0] = transform(statement.args[0], [&](const ExprPtr& part) {
                return position == old.position && same(part, old.load) ? read(key)
                       : element && same(part, tested.load)             ? element
                                                                        : part;
            });
        }
        for_each_block(loop.body, [&](Block& block) {
            const auto site = std::ranges::find_if(block, [&](const Statement& each) {
                return !each.targets.empty() && each.target() == best_;
            });
            if (site != block.end()) block.insert(site + 1, assign(key, element));
        });
        return loop;
    }

    const Statement& loop_;
    VariablePtr best_;
    const analysis::Expansions& definitions_;
    const Formula& formula_;
    VariableSet changing_;  ///< From trip to trip, apart from `best_`.
    Substitution values_;
    std::vector<SureLoad> loads_;
    std::vector<std::size_t> checks_;  ///< The positions of those on `best_`.
};

}  // namespace searches
}  // namespace

void peel_first_trips(ir::Block& body) {
    if (searches::rewrite_searches(body, searches::peeled)) propagate_constants(body);
}

void keep_best_elements(ir::Block& body, const ir::Formula& formula) {
    const analysis::Expansions definitions(body);
    searches::rewrite_searches(body, [&](const ir::Statement& loop) {
        for (const ir::VariablePtr& best : assigned_in(loop)) {
            if (!best->type.is_integer() || definitions.is_assigned_once(best)) continue;
            if (ir::Block out = searches::BestElement(loop, best, definitions, formula).rewritten();
                !out.empty())
                return out;
        }
        return ir::Block();
    });
}

}  // namespace clary::passes
