#include "transpiler/passes/simplify/faults.hpp"

#include "transpiler/ir/build.hpp"
#include "transpiler/ir/walk.hpp"

namespace clary::passes {
namespace {

using namespace ir;

bool can_repeat(const Block& body) {
    return !never_ends(body) || contains(body, StatementKind::Continue);
}

void before_each_repeat(Block& block, const Block& code) {
    for (Statement& statement : block) {
        if (statement.kind != StatementKind::If) continue;
        before_each_repeat(statement.body, code);
        before_each_repeat(statement.otherwise, code);
    }
    if (block.empty() || block.back().kind != StatementKind::Continue) return;
    const Block copy = fresh_copy(code);
    block.insert(block.end() - 1, copy.begin(), copy.end());
}

/// Leaves the loop if any work-item of the group has faulted.
Block vote_to_leave(const ExprPtr& faulted, const ExprPtr& ballot) {
    const ExprPtr zero = index_constant(0);
    Block vote{store(ballot, zero, constant(int32, 0)), local_barrier()};
    vote.push_back(branch(faulted, {{.kind = StatementKind::Atomic,
                                     .args = {ballot, zero, truth(true), constant(int32, 1)},
                                     .atomic = AtomicOp::Or}}));
    vote.push_back(local_barrier());
    const ExprPtr leave =
        let(vote, "leave", binary(Op::NotEqual, load(int32, ballot, zero, truth(true)), constant(int32, 0)));
    vote.push_back(local_barrier());
    vote.push_back(branch(leave, {{.kind = StatementKind::Break}}));
    // One work-item clears the ballot, so that the vote is free of races.
    ExprPtr is_first = truth(true);
    for (int axis = 0; axis < 3; ++axis)
        is_first = both(is_first, binary(Op::Equal, query(Query::LocalId, axis), zero));
    vote.front().guard() = is_first;
    return vote;
}

}  // namespace

void finish_checks(Block& body) {
    const bool has_while = contains(body, StatementKind::While);
    const VariablePtr faulted = variable("faulted", boolean);
    const ExprPtr ballot = read(std::make_shared<Variable>(
        Variable{.name = "ballot", .type = int32.pointer(Space::Local), .fixed = true, .length = 1}));
    const bool has_checks = contains(body, StatementKind::Check);
    for_each_block(body, [&](Block& block) {
        Block finished;
        for (Statement& statement : block) {
            if (statement.kind == StatementKind::Check) {
                statement.args.resize(3, index_constant(0));
                for (int axis = 0; axis < 3; ++axis) statement.args.push_back(grid_id(axis));
                // NVIDIA's compiler can crash on `faulted = faulted || ...` in a loop.
                if (has_while)
                    finished.push_back(
                        branch(negation(statement.condition()), {assign(faulted, truth(true))}));
            }
            if (statement.kind == StatementKind::While && has_checks && can_repeat(statement.body)) {
                const Block leave = holds_barrier(statement.body)
                                        ? vote_to_leave(read(faulted), ballot)
                                        : Block{branch(read(faulted), {{.kind = StatementKind::Break}})};
                before_each_repeat(statement.body, leave);
                if (!never_ends(statement.body)) append(statement.body, fresh_copy(leave));
            }
            finished.push_back(std::move(statement));
        }
        block = std::move(finished);
    });
    if (has_while && has_checks) body.insert(body.begin(), assign(faulted, truth(false)));
}

}  // namespace clary::passes
