#include "transpiler/passes/teams/shared_loop.hpp"

#include <fmt/format.h>

#include "transpiler/passes/ranges/loop_checks.hpp"
#include "transpiler/passes/simplify/reuse_loads.hpp"

namespace clary::passes {

using namespace ir;

const SharedLoop* SharedLoops::find(const Statement& statement) const {
    const auto found =
        statement.kind == StatementKind::For ? by_counter.find(statement.target().get()) : by_counter.end();
    return found == by_counter.end() ? nullptr : &found->second;
}

bool SharedLoops::any_in(const Block& block) const {
    return any_statement(block, [&](const Statement& statement) { return find(statement) != nullptr; });
}

void SharedLoops::replace(Block& body,
                          const std::function<void(Statement, const SharedLoop&, Block&)>& share) const {
    for_each_block(body, [&](Block& block) {
        Block out;
        for (Statement& statement : block) {
            const SharedLoop* shared = find(statement);
            shared == nullptr ? out.push_back(std::move(statement))
                              : share(std::move(statement), *shared, out);
        }
        block = std::move(out);
    });
}

LoopExaminer::LoopExaminer(const Block& body, const analysis::TripEstimates& estimates, Formula& formula,
                           Members members)
    : estimates_(estimates),
      formula_(formula),
      members_(members),
      scopes_(analysis::find_scopes(body)),
      definitions_(body) {}

/// It is not negative if a step clears the stripe, and is too short for the index to wrap round.
std::optional<StepIndex> LoopExaminer::room_between_trips(const Statement& loop,
                                                          const analysis::Stripe& stripe) const {
    const std::optional<StepIndex> slope = estimates_.exactly(stripe.line.slope);
    if (!slope) return std::nullopt;
    const StepIndex sign = formula_.constant(loop.direction),
                    step = formula_.multiply(estimates_.exactly(loop.step()).value_or(sign), sign),
                    leap = formula_.multiply(
                        formula_.maximum(*slope, formula_.subtract(formula_.constant(0), *slope)), step),
                    room = formula_.minimum(formula_.subtract(leap, formula_.constant(stripe.spread + 1)),
                                            formula_.subtract(formula_.constant(most_shared_trips), leap));
    return formula_.facts(room).high >= 0 ? std::optional(room) : std::nullopt;
}

/// Notes the stripes of the arrays that the loop writes, unless two trips may reach one element of them.
std::string LoopExaminer::separate_trips(const Statement& loop, SharedLoop& shared) const {
    shared.stripes.clear();
    shared.needs.clear();
    std::string reason;
    for_each_statement(loop.body, [&](const Statement& store) {
        if (!store.writes_memory() || !reason.empty()) return;
        const Variable* array = analysis::array_of(store.pointer(), definitions_);
        if (std::ranges::count(shared.stripes, array, &analysis::Stripe::array) > 0) return;
        const auto stripe =
            array == nullptr ? std::nullopt : analysis::find_stripe(loop, array, definitions_);
        const StepIndex room = stripe ? room_between_trips(loop, *stripe).value_or(-1) : -1;
        if (members_ == Members::WorkItems && store.pointer()->type.pointee_space() == Space::Private) {
            reason = "it fills an array of the point's own";
        } else if (!stripe || room < 0) {
            reason = fmt::format("two passes may reach one element of {}",
                                 array == nullptr ? "an array" : "'" + array->name + "'");
        } else {
            shared.stripes.push_back(*stripe);
            shared.needs.push_back(room);
        }
    });
    return reason;
}

/// `loop` may have fewer checks than the body's own.
std::string LoopExaminer::find_independence(Statement loop, const std::vector<VariablePtr>& carried,
                                            SharedLoop& shared) const {
    auto found = analysis::find_reductions(loop, carried);
    if (std::string* reason = std::get_if<std::string>(&found)) return std::move(*reason);
    shared.reductions = std::get<analysis::Reductions>(std::move(found));
    // Its indices may no longer be wrapped, which the definitions of the whole body do not know.
    const analysis::Expansions own(block_of(loop));
    VariableSet named;
    for (const VariablePtr& variable : assigned_in(loop.body)) {
        if (definitions_.is_assigned_once(variable)) named.insert(variable.get());
    }
    for_each_block(loop.body, [&](Block& block) {
        for (Statement& statement : block) {
            for (ExprPtr& arg : statement.args) arg = own.expand(arg, &named);
        }
    });
    return separate_trips(loop, shared);
}

std::variant<SharedLoop, std::string> LoopExaminer::examine(const Statement& loop) const {
    if (loop.direction == 0 || loop.target()->type != int64) return "its step may have either sign";
    if (contains(loop.body, StatementKind::Print) || contains(loop.body, StatementKind::Fence))
        return "it prints, or has a fence";
    if (contains(loop.body, StatementKind::Atomic)) return "it makes atomic updates";
    const std::vector<VariablePtr> carried = analysis::carried_by(loop, scopes_);
    SharedLoop shared;
    std::string reason = find_independence(loop, carried, shared);
    shared.is_independent_if_unsafe = reason.empty();
    // Checks may be all that stands in the way.
    for (const Checks which : {Checks::OfEveryTrip, Checks::All}) {
        Block hoisted;
        shared.unchecked = loop;
        shared.is_safe = hoist_checks(shared.unchecked, definitions_, hoisted, which);
        if (!reason.empty() && !hoisted.empty())
            reason = find_independence(shared.unchecked, carried, shared);
        if (reason.empty()) break;
    }
    if (!reason.empty()) return reason;
    if (!shared.stripes.empty() && shared.may_start_again())
        return "it stores, and a nan would restart its search";
    VariableSet written;
    for (const analysis::Stripe& stripe : shared.stripes) written.insert(stripe.array);
    reuse_tested_loads(shared.unchecked.body, definitions_, written);
    if (const std::optional<StepIndex> trips = estimates_.exact_trips(loop)) {
        shared.exact_trips = trips;
        shared.needs.push_back(formula_.subtract(formula_.constant(most_shared_trips - 1), *trips));
    }
    return shared;
}

}  // namespace clary::passes
