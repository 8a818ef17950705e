#include "transpiler/passes/teams/team_barriers.hpp"

#include <algorithm>

#include "transpiler/analysis/indices.hpp"
#include "transpiler/analysis/trips.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/passes/simplify/collectives.hpp"
#include "transpiler/passes/teams/team_loop.hpp"

namespace clary::passes {
namespace {
namespace team_barriers {

using namespace ir;

/// Which member reaches which element, in a shared loop.
struct Deal {
    analysis::Polynomial first;
    analysis::Polynomial leap;
    std::int64_t spread = 0;

    bool operator==(const Deal&) const = default;
};

/// Accesses to an array in global memory.
struct Touch {
    const Variable* array = nullptr;  ///< Null if it may be any.
    bool writes = false;
    bool is_by_leader = false;
    std::optional<Deal> deal;

    bool operator==(const Touch&) const = default;
    bool races_with(const Touch& other) const {
        return (writes || other.writes) &&
               (array == other.array || array == nullptr || other.array == nullptr) &&
               !(is_by_leader && other.is_by_leader) && !(deal && deal == other.deal);
    }
};
using Touches = std::vector<Touch>;

bool race(const Touches& some, const Touches& others) {
    return std::ranges::any_of(some, [&](const Touch& touch) {
        return std::ranges::any_of(others, [&](const Touch& other) { return touch.races_with(other); });
    });
}

class Orderer {
public:
    Orderer(const Block& body, const SharedLoops& loops, ExprPtr is_leader)
        : loops_(loops), is_leader_(std::move(is_leader)), definitions_(body) {
        for_each_statement(body, [&](const Statement& statement) {
            for (const VariablePtr& target : statement.targets) {
                if (is_loop(statement) || !definitions_.is_assigned_once(target))
                    unsteady_.insert(target.get());
            }
            if (is_loop(statement)) unsteady_.merge(analysis::as_set(assigned_in(statement)));
        });
    }

    /// What each member cannot do for itself, and the leader cannot do for the others.
    std::string obstacle(const Block& block) const {
        std::string reason;
        for_each_statement(block, [&](const Statement& statement) {
            if (statement.kind == StatementKind::Print || statement.kind == StatementKind::Fence)
                reason = "the kernel prints, or has a fence";
            if (statement.kind == StatementKind::Atomic && !statement.targets.empty())
                reason = "the kernel uses the result of an atomic";
            if (statement.kind != StatementKind::While && loops_.find(statement) == nullptr) return;
            Touches bounds, inside;
            note(statement, false, bounds);
            for_each_statement(statement.body, [&](const Statement& inner) { note(inner, false, inside); });
            if (race(bounds, inside)) reason = "a loop may store to its own bounds";
        });
        return reason;
    }

    /// `is_last` says that no shared loop runs after the block.
    void leave_to_leader(Block& block, bool is_last) const {
        const auto shares = [&](const Statement& statement) {
            return loops_.find(statement) != nullptr || loops_.any_in(statement.body) ||
                   loops_.any_in(statement.otherwise);
        };
        const auto tail = is_last ? std::find_if(block.rbegin(), block.rend(), shares).base() : block.end();
        Block ending(std::make_move_iterator(tail), std::make_move_iterator(block.end()));
        block.erase(tail, block.end());
        for (Statement& statement : block) {
            if (loops_.find(statement) != nullptr) continue;
            if (statement.writes_memory() && statement.pointer()->type.pointee_space() == Space::Global) {
                statement = branch(is_leader_, {statement});
                continue;
            }
            const bool ends = is_last && &statement == &block.back() && !is_loop(statement);
            leave_to_leader(statement.body, ends);
            leave_to_leader(statement.otherwise, ends);
        }
        if (!ending.empty()) block.push_back(branch(is_leader_, std::move(ending)));
    }

    /// `pending` are the touches since the last barrier.
    void place_barriers(Block& block, Touches& pending) {
        for (std::size_t position = 0; position < block.size(); ++position) {
            if (block[position].kind == StatementKind::Barrier) pending.clear();
            meet(block, position, pending);
            Statement& statement = block[position];
            if (is_whole(statement)) continue;
            if (!is_loop(statement)) {
                // The barriers of both arms will run, whichever is taken.
                place_barriers(statement.body, pending);
                place_barriers(statement.otherwise, pending);
                continue;
            }
            // The second trip meets what the first has left, and the loop may make none.
            Touches inside = pending;
            for (int trip = 0; trip < 2; ++trip) place_barriers(statement.body, inside);
            // Each only once, or the list would double at every loop.
            for (const Touch& touch : inside) {
                if (std::ranges::count(pending, touch) == 0) pending.push_back(touch);
            }
        }
    }

private:
    bool is_for_leader(const Statement& statement) const {
        return statement.kind == StatementKind::If && statement.condition() == is_leader_;
    }
    bool is_whole(const Statement& statement) const {
        return is_for_leader(statement) || loops_.find(statement) != nullptr;
    }

    void note(const Statement& statement, bool is_by_leader, Touches& touches) const {
        analysis::for_each_access(statement, [&](const Access& access, const Type& /*type*/, bool writes) {
            if (access.pointer->type.pointee_space() == Space::Global)
                touches.push_back({analysis::array_of(access.pointer, definitions_), writes, is_by_leader});
        });
    }

    std::optional<Deal> deal_of(const Statement& loop, const Variable* array) {
        const std::optional<analysis::Stripe> stripe =
            array == nullptr ? std::nullopt : analysis::find_stripe(loop, array, definitions_);
        if (!stripe || !loops_.find(loop)->keeps_its_deal()) return std::nullopt;
        const ExprPtr first = definitions_.expand(
                          add(stripe->line.base, multiply(stripe->line.slope, loop.start()))),
                      leap = definitions_.expand(multiply(stripe->line.slope, loop.step()));
        if (analysis::mentions(first, unsteady_) || analysis::mentions(leap, unsteady_)) return std::nullopt;
        return Deal{indices_.of(first), indices_.of(leap), stripe->spread};
    }

    /// Puts a barrier before the statement if it needs one, and steps over that.
    void meet(Block& block, std::size_t& position, Touches& pending) {
        const Statement& statement = block[position];
        Touches touches;
        if (is_whole(statement))
            for_each_statement(statement.body, [&](const Statement& inner) {
                note(inner, is_for_leader(statement), touches);
            });
        for (Touch& touch : touches) {
            if (!touch.is_by_leader) touch.deal = deal_of(statement, touch.array);
        }
        note(statement, false, touches);
        if (race(touches, pending)) {
            block.insert(
                block.begin() + static_cast<std::ptrdiff_t>(position++),
                {.kind = StatementKind::Barrier, .args = {named(Op::Symbol, int32, "CLK_GLOBAL_MEM_FENCE")}});
            pending.clear();
        }
        pending.insert(pending.end(), touches.begin(), touches.end());
    }

    const SharedLoops& loops_;
    ExprPtr is_leader_;
    analysis::Expansions definitions_;
    VariableSet unsteady_;  ///< Variables that may have several values in one point.
    analysis::Indices indices_{analysis::Indices::Mode::Exact};
};

/// Turns the conditions around barriers into conditions on the code between them.
class Predicator {
public:
    explicit Predicator(const Block& body) : definitions_(body) {}

    void lift(Block block, const ExprPtr& is_active, Block& out) {
        Block run;
        const auto end_run = [&] {
            if (!run.empty()) out.push_back(branch(is_active, std::exchange(run, {})));
        };
        for (Statement& statement : block) {
            if (!waits_for_group(statement) && !holds_barrier(statement.body) &&
                !holds_barrier(statement.otherwise)) {
                run.push_back(std::move(statement));
                continue;
            }
            end_run();
            if (statement.kind == StatementKind::If) {
                const ExprPtr taken = let(out, "taken", both(is_active, statement.condition())),
                              not_taken = let(out, "not_taken", both(is_active, negation(taken)));
                lift(std::move(statement.body), taken, out);
                lift(std::move(statement.otherwise), not_taken, out);
            } else if (is_loop(statement)) {
                lift_loop(std::move(statement), is_active, out);
            } else {
                out.push_back(std::move(statement));
            }
        }
        end_run();
    }

    std::string refusal;

private:
    bool is_same_for_group(const ExprPtr& expr) const {
        return !any_expr(expr, [&](const Expr& part) {
            return part.op == Op::GridId || part.op == Op::Load || part.op == Op::Divide ||
                   part.op == Op::Remainder ||
                   (part.variable && part.variable->step < 0 && part.variable->parameter < 0 &&
                    !counters_.contains(part.variable.get()));
        });
    }

    void lift_loop(Statement loop, const ExprPtr& is_active, Block& out) {
        if (loop.kind == StatementKind::While || loop.direction == 0 ||
            std::ranges::any_of(loop.body, jumps)) {
            refusal = "the team would have to wait for each other inside a loop of unknown length";
            return;
        }
        Exprs bounds = loop.args;
        for (ExprPtr& bound : bounds) bound = definitions_.expand(bound);
        Block body = std::exchange(loop.body, {});
        if (std::ranges::all_of(bounds, [&](const ExprPtr& bound) { return is_same_for_group(bound); })) {
            loop.args = std::move(bounds);
            counters_.insert(loop.target().get());
            lift(std::move(body), is_active, loop.body);
            return out.push_back(std::move(loop));
        }
        // The group makes as many trips as its longest point.
        const VariablePtr own = variable("own_trips", int64), most = variable("most_trips", int64),
                          trip = variable("trip", int64);
        Block counting;
        const ExprPtr trips = count_trips(loop, counting);
        counting.push_back(
            assign(own, cast(int64, binary(Op::Minimum, trips, constant(uint64, highest(int64))))));
        out.push_back(assign(own, index_constant(0)));
        out.push_back(branch(is_active, std::move(counting)));
        out.push_back(reduce_in_group(most, Op::Maximum, read(own)));
        Block each;
        const ExprPtr goes_on = let(each, "goes_on", binary(Op::Less, read(trip), read(own)));
        body.insert(body.begin(), assign(loop.target(), counter_at(loop, read(trip))));
        lift(std::move(body), goes_on, each);
        out.push_back(count(trip, index_constant(0), read(most), index_constant(1), std::move(each)));
    }

    analysis::Expansions definitions_;
    VariableSet counters_;  ///< Of the loops that the group runs in step.
};

}  // namespace team_barriers
}  // namespace

std::string order_members(ir::Block& body, const SharedLoops& loops, const ir::ExprPtr& is_leader) {
    using namespace team_barriers;
    Orderer orderer(body, loops, is_leader);
    if (std::string reason = orderer.obstacle(body); !reason.empty()) return reason;
    orderer.leave_to_leader(body, true);
    Touches pending;
    orderer.place_barriers(body, pending);
    const bool waits_on_each_trip = any_statement(body, [&](const Statement& loop) {
        return analysis::is_long_loop(loop) && holds_barrier(loop.body) && !loops.any_in(loop.body);
    });
    return waits_on_each_trip ? "another loop reads what it stores" : "";
}

std::string keep_group_in_step(ir::Block& body, const ir::ExprPtr& is_active) {
    team_barriers::Predicator predicator(body);
    predicator.lift(std::exchange(body, {}), is_active, body);
    return predicator.refusal;
}

}  // namespace clary::passes
