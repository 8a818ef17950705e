#include "transpiler/passes/gathers/contributions.hpp"

#include <algorithm>

#include "transpiler/analysis/effects.hpp"
#include "transpiler/analysis/reductions.hpp"
#include "transpiler/analysis/trips.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/passes/simplify/dead_code.hpp"

namespace clary::passes {

using ir::ExprPtr;
using ir::Op;
using ir::StatementKind;

/// Copies the body with a stand-in for each value that is out of reach. Dead code then shows which of them
/// matter.
class Contributions::Cutter {
public:
    Cutter(Contributions& owner, const Statements& loops, const Sums& sums, const ir::VariableSet& steady,
           bool hands_over_amounts)
        : owner_(owner),
          loops_(loops),
          sums_(sums),
          steady_(steady),
          hands_over_amounts_(hands_over_amounts) {}

    ir::Block copy(const ir::Block& block) {
        ir::Block out;
        for (const ir::Statement& statement : block) copy(statement, out);
        return out;
    }

    std::vector<Handover> offered;
    std::vector<ir::VariablePtr> lost;  ///< Stand-ins for what cannot be handed over.

private:
    bool is_steady(const ExprPtr& pointer) const {
        bool all = pointer->op != Op::Load;
        analysis::for_each_origin(pointer,
                                  [&](const ir::Variable* origin) { all = all && steady_.contains(origin); });
        return all;
    }

    bool reads_unsteady(const ir::Exprs& args) const {
        return std::ranges::any_of(args, [&](const ExprPtr& arg) {
            return ir::any_expr(
                arg, [&](const ir::Expr& node) { return node.op == Op::Load && !is_steady(node.pointer()); });
        });
    }

    ExprPtr lose(const ir::Type& type) { return ir::read(lost.emplace_back(ir::variable("lost", type))); }

    ExprPtr handed_over(const ir::Statement& source, const ir::VariablePtr& variable, const ir::Type& type) {
        if (open_loops_ > 0 || !type.is_number()) return lose(type);
        Handover& handover = owner_.handovers_[{&source, variable.get()}];
        if (!handover.source)
            handover = {&source, variable, ir::variable(variable ? variable->name : "amount", type)};
        offered.push_back(handover);
        return ir::read(handover.stand_in);
    }

    void cut(const ir::Statement& source, const std::vector<ir::VariablePtr>& variables, ir::Block& out) {
        for (const ir::VariablePtr& variable : variables)
            out.push_back(ir::assign(variable, handed_over(source, variable, variable->type)));
    }

    bool holds_site(const ir::Statement& statement) const {
        const auto is_site = [&](const ir::Statement& inner) { return sums_.contains(&inner); };
        return ir::any_statement(statement.body, is_site) || ir::any_statement(statement.otherwise, is_site);
    }

    /// Those that it does not assign, and which therefore have the same values after it.
    static std::vector<ir::VariablePtr> floats_read_by(const ir::Statement& loop) {
        const analysis::Scopes scopes = analysis::find_scopes(loop.body);
        std::vector<ir::VariablePtr> found = scopes.in_order;
        std::erase_if(found, [&](const ir::VariablePtr& variable) {
            return !variable->type.is_float() || variable->parameter >= 0 || variable->step >= 0 ||
                   scopes.of.at(variable.get()).assignments > 0;
        });
        return found;
    }

    void copy_loop(const ir::Statement& loop, ir::Block& out) {
        const std::vector<ir::VariablePtr> carried = analysis::carried_by(loop, owner_.scopes_);
        const auto is_out_of_reach = [&](const ir::Statement& inner) {
            if (inner.writes_memory()) return !inner.targets.empty() && !is_steady(inner.pointer());
            return analysis::is_long_loop(inner) || reads_unsteady(inner.args);
        };
        const bool is_costly =
            open_loops_ == 0 && (is_out_of_reach(loop) || ir::any_statement(loop.body, is_out_of_reach));
        // With no checks, a while loop might not end after a fault.
        if (!holds_site(loop) && (is_costly || loop.kind == StatementKind::While))
            return cut(loop, carried, out);
        if (hands_over_amounts_ && open_loops_ == 0 && holds_site(loop)) cut(loop, floats_read_by(loop), out);
        const bool is_one_trip = std::ranges::count(loops_, &loop) > 0;
        ir::Statement head{.kind = loop.kind,
                           .targets = loop.targets,
                           .args = loop.args,
                           .direction = loop.direction,
                           .step_fits = loop.step_fits,
                           .location = loop.location};
        if (loop.kind == StatementKind::While || reads_unsteady(loop.args))
            head.args[0] = lose(head.args[0]->type);
        ++open_loops_;
        if (is_one_trip) {
            for (const ir::VariablePtr& variable : carried)
                head.body.push_back(ir::assign(variable, lose(variable->type)));
        }
        ir::append(head.body, copy(loop.body));
        --open_loops_;
        if (!is_one_trip) return out.push_back(std::move(head));
        const ExprPtr counter = ir::read(loop.target());
        const bool ascends = ir::is_value(loop.step(), 1);
        out.push_back(usual_branch(
            ir::both(ir::binary(ascends ? Op::GreaterEqual : Op::LessEqual, counter, head.start()),
                     ir::binary(ascends ? Op::Less : Op::Greater, counter, head.stop())),
            std::move(head.body)));
        for (const ir::VariablePtr& variable : carried)
            out.push_back(ir::assign(variable, lose(variable->type)));
    }

    void copy(const ir::Statement& statement, ir::Block& out) {
        if (const auto site = sums_.find(&statement); site != sums_.end()) {
            ExprPtr amount = statement.value()->right();
            if (hands_over_amounts_ && open_loops_ == 0)
                amount = handed_over(statement, nullptr, amount->type);
            const ExprPtr added = ir::select(statement.guard(), amount, ir::constant(amount->type, 0));
            return out.push_back(
                ir::assign(site->second, ir::add(ir::read(site->second), added), statement.location));
        }
        if (ir::is_loop(statement)) return copy_loop(statement, out);
        if (statement.kind == StatementKind::If) {
            out.push_back(
                ir::branch(reads_unsteady(statement.args) ? lose(ir::boolean) : statement.condition(),
                           copy(statement.body), copy(statement.otherwise), statement.location));
        } else if (ir::jumps(statement) ||
                   (statement.kind == StatementKind::Assign && !reads_unsteady(statement.args))) {
            out.push_back(statement);
        } else if (statement.update && !statement.targets.empty() && is_steady(statement.pointer())) {
            const ir::VariablePtr& target = statement.target();
            out.push_back(ir::assign(target,
                                     ir::load(target->type, statement.pointer(), statement.index(),
                                              statement.guard(), statement.member),
                                     statement.location));
        } else {
            cut(statement, statement.targets, out);
        }
    }

    Contributions& owner_;
    const Statements& loops_;
    const Sums& sums_;
    const ir::VariableSet& steady_;
    bool hands_over_amounts_;
    int open_loops_ = 0;
};

Contributions::Contributions(const ir::Block& body) : body_(body), scopes_(analysis::find_scopes(body)) {}

std::optional<Contribution> Contributions::of(const Statements& loops, const Sums& sums,
                                              const ir::VariableSet& steady, bool hands_over_amounts) {
    Cutter cutter(*this, loops, sums, steady, hands_over_amounts);
    Contribution found{cutter.copy(body_)};
    ir::Statement use{.kind = StatementKind::Print};
    for (const auto& entry : sums) use.args.push_back(ir::read(entry.second));
    found.code.push_back(std::move(use));
    remove_dead_code(found.code);
    found.code.pop_back();
    ir::VariableSet read;
    ir::for_each_expr(found.code, [&](const ExprPtr& node) { read.insert(node->variable.get()); });
    if (std::ranges::any_of(cutter.lost,
                            [&](const ir::VariablePtr& lost) { return read.contains(lost.get()); }))
        return std::nullopt;
    std::ranges::copy_if(cutter.offered, std::back_inserter(found.handovers),
                         [&](const Handover& handover) { return read.contains(handover.stand_in.get()); });
    return found;
}

std::size_t float_work(const ir::Block& code) {
    std::size_t work = 0;
    ir::for_each_expr(
        code, [&](const ExprPtr& node) { work += node->type.is_float() && !node->args.empty() ? 1 : 0; });
    return work;
}

}  // namespace clary::passes
