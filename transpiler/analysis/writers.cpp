#include "transpiler/analysis/writers.hpp"

#include <algorithm>
#include <set>
#include <string>
#include <tuple>
#include <utility>

#include "transpiler/analysis/tracer.hpp"
#include "transpiler/analysis/variation.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/ir/walk.hpp"

namespace clary::analysis {
namespace {

using ir::ExprPtr;
using ir::Op;
using ir::Statement;
using ir::StatementKind;

/// Whether the work-group waits at a barrier on every trip.
bool waits_each_trip(const Statement& loop) {
    return std::ranges::count(loop.body, StatementKind::Barrier, &Statement::kind) > 0 &&
           !ir::contains(loop.body, StatementKind::Continue);
}

class WriterFinder {
public:
    WriterFinder(ir::Kernel& kernel, IndexTerms& terms)
        : terms_(terms), tracer_(kernel, terms), variation_(kernel.function.body, [](const ir::Expr& expr) {
              return expr.op == Op::GridId || (expr.op == Op::Query && expr.query == ir::Query::LocalId);
          }) {
        walk(kernel.function.body);
    }

    Writers result() {
        std::set<ir::Space> unfollowed;
        for (const Writer& writer : writers_) {
            if (writer.array == nullptr) unfollowed.insert(space_of(writer));
        }
        std::map<std::tuple<const ir::Variable*, std::string, int>, std::size_t> positions;
        Writers found{.may_overflow = tracer_.may_overflow};
        for (int index = 0; index < std::ssize(writers_); ++index) {
            Writer& writer = writers_[index];
            if (unfollowed.contains(space_of(writer))) writer.array = nullptr;
            const auto [entry, is_new] = positions.try_emplace(
                {writer.array, fields_[index], space_of(writer) == ir::Space::Local ? leader_of(index) : -1},
                found.rivals.size());
            (is_new ? found.rivals.emplace_back() : found.rivals[entry->second]).push_back(writer);
        }
        return found;
    }

private:
    /// Writers to local memory by position, and the heads of the loops around by negative numbers.
    using Recent = std::set<int>;

    struct Loop {
        std::vector<int> first_writers;  ///< That a trip may reach before any barrier.
        Recent at_jumps;
    };

    static ir::Space space_of(const Writer& writer) { return writer.statement->pointer()->type.space; }

    int leader_of(int writer) const {
        while (leaders_[writer] != writer) writer = leaders_[writer];
        return writer;
    }

    void meet_recent(int writer) {
        for (const int other : recent_) {
            if (other >= 0 && writers_[other].array == writers_[writer].array)
                leaders_[leader_of(writer)] = leader_of(other);
        }
    }

    void assume(const Traced& condition, bool outcome) {
        for (const Fact& fact : condition.facts[outcome ? 1 : 0])
            terms_.limit(limits_, fact.value, fact.is_zero);
    }

    void add_writer(Statement& statement) {
        // A field that has a pointer of its own belongs to whoever has its record.
        const bool is_within = statement.pointer()->op == Op::Address;
        const ExprPtr& pointer = is_within ? statement.pointer()->pointer() : statement.pointer();
        const std::string& member = is_within ? statement.pointer()->text : statement.member;
        const Traced base = tracer_.of(pointer);
        Writer writer{
            &statement, base.array,
            sum(base.value, tracer_.of(is_within ? statement.pointer()->index() : statement.index()).value)};
        const Limits outer = limits_;
        assume(tracer_.of(statement.guard()), true);
        writer.limits = std::exchange(limits_, outer);
        writer.stretch = stretch_;
        const auto position = static_cast<int>(writers_.size());
        const bool is_local = pointer->type.space == ir::Space::Local;
        if (is_local) {
            for (const ir::VariablePtr& variable : in_scope_) {
                if (const auto term = IndexTerms::only_term(tracer_.variables[variable].value))
                    writer.held[*term] = ir::read(variable);
            }
        }
        writers_.push_back(std::move(writer));
        fields_.push_back(pointer->type.record ? member.substr(0, member.find('.', 1)) : "");
        leaders_.push_back(position);
        if (!is_local) return;
        meet_recent(position);
        for (const int head : recent_) {
            if (head < 0) loops_[-head - 1].first_writers.push_back(position);
        }
        recent_.insert(position);
    }

    Sameness sameness_of(const ir::Variable& variable) const {
        return unsynchronised_loops_ == 0 && !variation_.varies(variable) ? Sameness::Group : Sameness::None;
    }

    void forget(const std::vector<ir::VariablePtr>& variables) {
        for (const ir::VariablePtr& variable : variables) {
            Traced& traced = tracer_.variables[variable];
            traced = {terms_.add({.sameness = sameness_of(*variable)}, {traced.value})};
        }
    }

    void walk_if(Statement& statement) {
        const Traced condition = tracer_.of(statement.condition());
        const std::vector<ir::VariablePtr> assigned = ir::assigned_in(statement);
        std::vector<Traced> before;
        before.reserve(assigned.size());
        for (const ir::VariablePtr& variable : assigned) before.push_back(tracer_.variables[variable]);
        const Limits outer = limits_;
        Recent reached = recent_;
        for (const bool outcome : {true, false}) {
            for (std::size_t index = 0; index < assigned.size(); ++index)
                tracer_.variables[assigned[index]] = before[index];
            assume(condition, outcome);
            walk(outcome ? statement.body : statement.otherwise);
            limits_ = outer;
            // Different work-items may be in both arms at once.
            const Recent after = recent_;
            recent_.insert(reached.begin(), reached.end());
            reached = after;
        }
        forget(assigned);
        if (ir::never_ends(statement.body) != ir::never_ends(statement.otherwise))
            assume(condition, ir::never_ends(statement.otherwise));
    }

    /// The most trips that a counted loop makes after its first.
    std::optional<StepIndex> most_steps(const Statement& loop, const Polynomial& start, StepIndex step) {
        if (loop.direction == 0) return std::nullopt;
        ir::Formula& formula = terms_.formula;
        const Polynomial stop = tracer_.of(loop.stop()).value, sign = constant_term(loop.direction);
        std::vector<Polynomial> stops{stop};
        if (const auto term = IndexTerms::only_term(stop);
            term && terms_[*term].kind == IndexTerm::Kind::Minimum && loop.direction > 0)
            stops = {terms_[*term].a, terms_[*term].b};
        std::optional<StepIndex> span;
        for (const Polynomial& end : stops) {
            if (const auto high = terms_.range_of(product(sign, difference(end, start)), limits_).high)
                span = formula.minimum(span.value_or(*high), *high);
        }
        if (!span) return std::nullopt;
        const StepIndex one = formula.constant(1);
        return formula.divide(formula.subtract(*span, one),
                              formula.maximum(formula.multiply(step, formula.constant(loop.direction)), one));
    }

    Polynomial stepped(const ir::Variable& variable, const Polynomial& start, const Polynomial& step,
                       std::optional<StepIndex> most) {
        return sum(start, product(step, terms_.add({.sameness = sameness_of(variable),
                                                    .range = {terms_.formula.constant(0), most}})));
    }

    /// The value at the top of a trip, where the loop only adds one number to the variable or only doubles
    /// it.
    std::optional<Polynomial> by_induction(const Statement& loop, const ir::VariablePtr& variable,
                                           const Polynomial& start) {
        std::set<Polynomial> steps;
        bool adds = variable->type.is_scalar() && variable->type.is_integer() && variable->type.bits() >= 32,
             grows = adds;
        ir::for_each_statement(loop.body, [&](const Statement& statement) {
            if ((!adds && !grows) || std::ranges::count(statement.targets, variable) == 0) return;
            const ExprPtr value = statement.kind == StatementKind::Assign ? statement.value() : nullptr;
            const bool changes_it = value && value->args.size() == 2 && value->left()->variable == variable;
            adds = adds && changes_it && (value->op == Op::Add || value->op == Op::Subtract);
            grows = grows && changes_it && (value->op == Op::Multiply || value->op == Op::ShiftLeft) &&
                    ir::is_constant(value->right()) && value->right()->integer > 0;
            if (adds)
                steps.insert(
                    product(constant_term(value->op == Op::Add ? 1 : -1), tracer_.of(value->right()).value));
        });
        if (adds && steps.size() == 1 && terms_.step_of(*steps.begin()))
            return stepped(*variable, start, *steps.begin(), std::nullopt);
        const std::optional<StepIndex> first = grows ? terms_.step_of(start) : std::nullopt;
        if (!first || terms_.formula.facts(*first).low < 1) return std::nullopt;
        return terms_.add({.sameness = sameness_of(*variable), .range = {first}});
    }

    void enter_loop(const Statement& loop, const std::vector<ir::VariablePtr>& assigned) {
        const Polynomial start =
            loop.kind == StatementKind::For ? tracer_.of(loop.start()).value : Polynomial{};
        std::vector<Polynomial> before;
        before.reserve(assigned.size());
        for (const ir::VariablePtr& variable : assigned) before.push_back(tracer_.variables[variable].value);
        forget(assigned);
        for (std::size_t index = 0; index < assigned.size(); ++index) {
            if (const auto value = by_induction(loop, assigned[index], before[index]))
                tracer_.variables[assigned[index]] = {*value};
        }
        if (loop.kind == StatementKind::While) return assume(tracer_.of(loop.condition()), true);
        const Polynomial step = tracer_.of(loop.step()).value;
        const std::optional<StepIndex> number = terms_.step_of(step);
        tracer_.variables[loop.target()] = {
            stepped(*loop.target(), start, step, number ? most_steps(loop, start, *number) : std::nullopt)};
    }

    void walk_loop(Statement& loop) {
        const std::vector<ir::VariablePtr> assigned = ir::assigned_in(loop.body);
        const Limits outer = limits_;
        const Recent before = recent_;
        const int unsynchronised = waits_each_trip(loop) ? 0 : 1;
        unsynchronised_loops_ += unsynchronised;
        enter_loop(loop, assigned);
        loops_.emplace_back();
        const int head = -static_cast<int>(loops_.size());
        recent_.insert(head);
        stretch_ += 1 - unsynchronised;
        walk(loop.body);
        stretch_ += 1 - unsynchronised;
        recent_.merge(loops_.back().at_jumps);
        for (const int writer : loops_.back().first_writers) meet_recent(writer);
        loops_.pop_back();
        recent_.erase(head);
        recent_.insert(before.begin(), before.end());
        unsynchronised_loops_ -= unsynchronised;
        limits_ = outer;
        forget(assigned);
    }

    void walk(ir::Block& block) {
        const std::size_t outer = in_scope_.size();
        for (Statement& statement : block) {
            if (statement.kind == StatementKind::If) {
                walk_if(statement);
            } else if (ir::is_loop(statement)) {
                walk_loop(statement);
            } else if (statement.kind == StatementKind::Barrier) {
                recent_.clear();
                ++stretch_;
            } else if (ir::jumps(statement)) {
                loops_.back().at_jumps.insert(recent_.begin(), recent_.end());
            } else if (statement.kind == StatementKind::Assign) {
                tracer_.variables[statement.target()] = tracer_.of(statement.value());
                if (statement.target()->type.is_scalar() && statement.target()->type.is_integer())
                    in_scope_.push_back(statement.target());
            } else {
                if (statement.update || statement.kind == StatementKind::Atomic) add_writer(statement);
                for (const ir::VariablePtr& target : statement.targets)
                    tracer_.variables[target] = {terms_.add({.from_data = true})};
            }
        }
        in_scope_.resize(outer);
    }

    IndexTerms& terms_;
    Tracer tracer_;
    Variation variation_;
    Limits limits_;
    std::vector<ir::VariablePtr> in_scope_;  ///< The integers that every path to here has assigned.
    std::vector<Loop> loops_;
    int unsynchronised_loops_ = 0;
    int stretch_ = 0;
    Recent recent_;  ///< What may have run since the last barrier.

    // For each writer.
    std::vector<Writer> writers_;
    std::vector<std::string> fields_;
    std::vector<int> leaders_;  ///< Links it to the writers that may run at the same time.
};

}  // namespace

Writers find_writers(ir::Kernel& kernel, IndexTerms& terms) {
    return WriterFinder(kernel, terms).result();
}

}  // namespace clary::analysis
