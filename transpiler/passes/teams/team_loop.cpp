#include "transpiler/passes/teams/team_loop.hpp"

#include "transpiler/ir/build.hpp"
#include "transpiler/passes/simplify/collectives.hpp"

namespace clary::passes {

using namespace ir;

namespace {
namespace team_loop {

using Ranks = std::unordered_map<const Variable*, VariablePtr>;

ExprPtr is_nan(const ExprPtr& value) {
    return binary(Op::NotEqual, value, value);
}

bool is_extreme(const ExprPtr& value) {
    return value->op == Op::Minimum || value->op == Op::Maximum;
}

/// Whether the value may be a copy of a variable that has a rank.
bool may_copy(const ExprPtr& value, const Ranks& ranks) {
    if (value->op == Op::Select)
        return may_copy(value->if_true(), ranks) || may_copy(value->if_false(), ranks);
    if (is_extreme(value)) return may_copy(value->left(), ranks) || may_copy(value->right(), ranks);
    return ranks.contains(value->variable.get());
}

ExprPtr rank_of(const ExprPtr& value, const Ranks& ranks, const ExprPtr& trip) {
    if (!may_copy(value, ranks)) return trip;
    if (value->variable) return read(ranks.at(value->variable.get()));
    if (value->op == Op::Select)
        return select(value->condition(), rank_of(value->if_true(), ranks, trip),
                      rank_of(value->if_false(), ranks, trip));
    return select(binary(value->op == Op::Minimum ? Op::Less : Op::Greater, value->right(), value->left()),
                  rank_of(value->right(), ranks, trip), rank_of(value->left(), ranks, trip));
}

ExprPtr reduced(Block& out, const std::string& name, Op combine, const ExprPtr& value) {
    const VariablePtr result = variable(name, value->type, true);
    out.push_back(reduce_in_group(result, combine, value));
    return read(result);
}

Type bits_of(const Type& type) {
    return type.is_float() ? type.with(integer_scalar(type.bits(), true)) : type;
}

ExprPtr as(const Type& type, const ExprPtr& value) {
    return type == value->type ? value : reinterpret(type, value);
}

}  // namespace team_loop
}  // namespace

ExprPtr count_trips(Statement& loop, Block& out) {
    loop.start() = let(out, "start", loop.start());
    loop.stop() = let(out, "stop", loop.stop());
    loop.step() = let(out, "step", loop.step());
    const bool rises = loop.direction > 0;
    const ExprPtr &low = rises ? loop.start() : loop.stop(), &high = rises ? loop.stop() : loop.start();
    const ExprPtr span = cast(uint64, subtract(high, low)), one = constant(uint64, 1),
                  stride = cast(uint64, rises ? loop.step() : unary(Op::Negate, loop.step()));
    const ExprPtr trips =
        is_value(stride, 1)
            ? span
            : add(binary(Op::Divide, subtract(span, one), binary(Op::Maximum, stride, one)), one);
    return let(out, "trips", select(binary(Op::Less, low, high), trips, constant(uint64, 0)));
}

ExprPtr counter_at(const Statement& loop, const ExprPtr& trips) {
    const bool fits = is_value(loop.step(), 1);
    return binary(Op::Add, loop.start(), multiply(cast(int64, trips), loop.step()), fits);
}

TeamLoop::TeamLoop(Statement& loop, const SharedLoop& shared, Members members, Block& out)
    : all_trips(count_trips(loop, out)),
      loop_(loop),
      shared_(shared),
      is_in_lanes_(members == Members::Lanes) {
    std::int64_t most = most_shared_trips;
    const auto note = [&](const VariablePtr& carried) {
        own_[carried.get()] = read(variable(carried->name + "_part", carried->type));
    };
    for (const analysis::Fold& fold : shared.reductions.folds) {
        note(fold.variable);
        if (fold.reach == 0 || !is_in_lanes_ || fold.variable->type.bits() <= 32) continue;
        counts_[fold.variable.get()] = variable(fold.variable->name + "_count", int32);
        most = std::min(most, most_shared_trips / fold.reach);
    }
    const bool is_bounded = shared.exact_trips && most == most_shared_trips;
    const ExprPtr is_modest = is_bounded ? truth(true) : binary(Op::Less, all_trips, constant(uint64, most));
    is_safe = let(out, "is_safe", both(is_modest, shared.is_safe));
    trips = let(out, "shared_trips", select(is_safe, cast(int32, all_trips), constant(int32, 0)));
    for (const analysis::Pick& pick : shared.reductions.picks) {
        if (pick.key) note(pick.key);
        for (const VariablePtr& payload : pick.payloads) note(payload);
        if (pick.forgets_at_nan && !met_nan_) {
            met_nan_ = variable("met_nan", boolean);
            is_spoilt = read(variable("is_spoilt", boolean));
        }
    }
    for (const analysis::Pick& pick : shared.reductions.picks)
        find_copies(picks_.emplace_back(Ranked{&pick}));
}

void TeamLoop::find_copies(Ranked& ranked) const {
    const auto note = [&](const VariablePtr& holder) {
        ranked.ranks[holder.get()] =
            ranked.ranks_in_order.emplace_back(variable(holder->name + "_rank", int32));
    };
    note(ranked.deciding());
    for (std::size_t known = 0; std::exchange(known, ranked.ranks.size()) != ranked.ranks.size();) {
        for_each_statement(loop_.body, [&](const Statement& statement) {
            if (statement.kind == StatementKind::Assign && !ranked.ranks.contains(statement.target().get()) &&
                team_loop::may_copy(statement.value(), ranked.ranks))
                note(statement.target());
        });
    }
}

VariablePtr TeamLoop::part_of(const VariablePtr& total) const {
    const auto found = counts_.find(total.get());
    return found == counts_.end() ? own(total)->variable : found->second;
}

Block TeamLoop::start() const {
    Block out;
    ExprPtr starts_at_nan = truth(false);
    for (const auto& [total, combine, reach] : shared_.reductions.folds) {
        // A proof about the loop may rest on how an extreme starts.
        const bool is_extreme = combine == Op::Minimum || combine == Op::Maximum;
        const VariablePtr part = part_of(total);
        out.push_back(assign(part, is_extreme ? read(total) : identity_of(combine, part->type)));
    }
    for (const Ranked& ranked : picks_) {
        const analysis::Pick& pick = *ranked.pick;
        if (pick.key) out.push_back(assign(own(pick.key)->variable, read(pick.key)));
        for (const VariablePtr& payload : pick.payloads)
            out.push_back(assign(own(payload)->variable, read(payload)));
        for (const VariablePtr& rank : ranked.ranks_in_order)
            out.push_back(assign(rank, constant(int32, -1)));
        if (pick.forgets_at_nan) starts_at_nan = either(starts_at_nan, team_loop::is_nan(read(pick.key)));
    }
    if (met_nan_) out.push_back(assign(met_nan_, starts_at_nan));
    return out;
}

Block TeamLoop::with_ranks(Block body, const ExprPtr& rank) const {
    for_each_block(body, [&](Block& block) {
        Block out;
        for (Statement& statement : block) {
            Block after;
            for (const Ranked& ranked : picks_) {
                const auto found = statement.kind == StatementKind::Assign
                                       ? ranked.ranks.find(statement.target().get())
                                       : ranked.ranks.end();
                if (found == ranked.ranks.end()) continue;
                ExprPtr& value = statement.value();
                if (team_loop::is_extreme(value)) {
                    Exprs operands = value->args;
                    for (ExprPtr& operand : operands) {
                        if (!team_loop::may_copy(operand, ranked.ranks))
                            operand = let(out, "candidate", operand);
                    }
                    value = with_args(value, std::move(operands));
                }
                out.push_back(assign(found->second, team_loop::rank_of(value, ranked.ranks, rank)));
                if (ranked.pick->forgets_at_nan && statement.target() == ranked.pick->key)
                    after.push_back(assign(
                        met_nan_, either(read(met_nan_), team_loop::is_nan(read(statement.target())))));
            }
            out.push_back(std::move(statement));
            append(out, std::move(after));
        }
        block = std::move(out);
    });
    return body;
}

Block TeamLoop::body_at(const Block& body, const ExprPtr& counter, const ExprPtr& rank) const {
    Block out;
    Substitution renamed = own_;
    renamed[loop_.target().get()] = let(out, loop_.target()->name, counter);
    Block after;
    for (const analysis::Fold& fold : shared_.reductions.folds) {
        if (!counts_.contains(fold.variable.get())) continue;
        const VariablePtr count = part_of(fold.variable);
        out.push_back(assign(own(fold.variable)->variable, constant(fold.variable->type, 0)));
        after.push_back(assign(count, add(read(count), cast(int32, own(fold.variable)))));
    }
    const VariableSet assigned = analysis::as_set(assigned_in(body));
    append(out, renamed_copy(with_ranks(body, rank), renamed,
                             [&](const Variable& found) { return assigned.contains(&found); }));
    append(out, std::move(after));
    return out;
}

Block TeamLoop::checked_trip(const ExprPtr& number) const {
    return body_at(loop_.body, counter_at(loop_, number),
                   shared_.exact_trips ? cast(int32, number) : constant(int32, 0));
}

Block TeamLoop::trip(const ExprPtr& number, const ExprPtr& is_new) const {
    Block body = body_at(shared_.unchecked.body, counter_at(loop_, number), number);
    if (!is_new) return body;
    // A repeated trip finds the same candidates and stores the same values, unless it reads what it stored.
    const bool differs = shared_.works_in_place();
    std::vector<VariablePtr> kept;
    for (const auto& [total, combine, reach] : shared_.reductions.folds) {
        if (differs || combine == Op::Add || combine == Op::Multiply || combine == Op::BitXor)
            kept.push_back(part_of(total));
    }
    for (const Ranked& ranked : picks_) {
        if (!differs) break;
        if (ranked.pick->key) kept.push_back(own(ranked.pick->key)->variable);
        for (const VariablePtr& payload : ranked.pick->payloads) kept.push_back(own(payload)->variable);
        kept.push_back(ranked.rank());
    }
    for_each_block(body, [&](Block& block) {
        for (Statement& statement : block) {
            if (differs && statement.kind == StatementKind::Store)
                statement.guard() = both(is_new, statement.guard());
            if (differs && statement.kind == StatementKind::Check)
                statement.condition() = either(negation(is_new), statement.condition());
        }
    });
    Block out;
    for (const VariablePtr& part : kept)
        body.push_back(assign(part, select(is_new, read(part), let(out, "before", read(part)))));
    append(out, std::move(body));
    return out;
}

/// The rounds find the best key, the trip that it came from, and that trip's payloads.
void TeamLoop::merge_pick(const Ranked& ranked, std::array<Block, 3>& rounds, Block& results) const {
    using namespace team_loop;
    const analysis::Pick& pick = *ranked.pick;
    const Op by_rank = pick.takes_ties ? Op::Maximum : Op::Minimum;
    const ExprPtr one = constant(int32, 1);
    ExprPtr rank = read(ranked.rank()), best, contends = truth(true);
    const bool is_real = pick.key && pick.key->type.is_float();
    if (pick.key) {
        const ExprPtr key = own(pick.key);
        best = reduced(rounds[0], pick.key->name, pick.order, key);
        contends = binary(Op::Equal, key, best);
        if (is_real) {
            // The two zeros are equal, so the winner's sign travels with its rank.
            const ExprPtr bits = as(bits_of(key->type), key);
            rank = add(add(rank, rank),
                       select(binary(Op::Less, bits, constant(bits->type, 0)), one, constant(int32, 0)));
            contends = either(contends, is_nan(key));
        }
    }
    const ExprPtr winner =
        reduced(rounds[1], "winner", by_rank, select(contends, rank, identity_of(by_rank, int32)));
    if (is_real) {
        const ExprPtr size = named(Op::Map, best->type, "fabs", {best});
        best = select(binary(Op::Equal, binary(Op::BitAnd, winner, one), one), unary(Op::Negate, size), size);
    }
    if (pick.key) results.push_back(assign(pick.key, best));
    for (const VariablePtr& payload : pick.payloads) {
        if (const auto found = pick.by_counter.find(payload.get());
            found != pick.by_counter.end() && (shared_.exact_trips || is_in_lanes_)) {
            const ExprPtr trip = is_real ? binary(Op::ShiftRight, winner, one, true) : winner;
            const ExprPtr value =
                substitute(found->second, {{loop_.target().get(), counter_at(loop_, trip)}});
            results.push_back(
                assign(payload, select(binary(Op::Less, winner, constant(int32, 0)), read(payload), value)));
            continue;
        }
        const ExprPtr bits = as(bits_of(payload->type), own(payload));
        const ExprPtr won = reduced(rounds[2], payload->name, payload->type.is_bool() ? Op::Or : Op::BitOr,
                                    select(binary(Op::Equal, rank, winner), bits, constant(bits->type, 0)));
        results.push_back(assign(payload, as(payload->type, won)));
    }
}

Block TeamLoop::merge() const {
    std::array<Block, 3> rounds;
    Block results;
    for (const auto& [total, combine, reach] : shared_.reductions.folds) {
        const ExprPtr parts = team_loop::reduced(rounds[0], total->name, combine, read(part_of(total)));
        results.push_back(assign(total, binary(combine, read(total), cast(total->type, parts))));
    }
    for (const Ranked& ranked : picks_) merge_pick(ranked, rounds, results);
    if (met_nan_) rounds[0].push_back(reduce_in_group(is_spoilt->variable, Op::Or, read(met_nan_)));
    Block out;
    for (Block& round : rounds) append(out, std::move(round));
    append(out, met_nan_ ? block_of(branch(negation(is_spoilt), std::move(results))) : std::move(results));
    return out;
}

}  // namespace clary::passes
