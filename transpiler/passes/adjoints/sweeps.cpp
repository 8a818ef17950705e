#include "transpiler/passes/adjoints/sweeps.hpp"

#include <algorithm>

#include "transpiler/analysis/scopes.hpp"
#include "transpiler/passes/adjoints/adjoints.hpp"
#include "transpiler/passes/adjoints/checkpoints.hpp"
#include "transpiler/passes/adjoints/normal_form.hpp"
#include "transpiler/passes/adjoints/replay.hpp"

namespace clary::passes {
namespace {
namespace sweeps {

using namespace ir;
using Use = Hazards::Use;

/// What the reverse of a statement asks of the code before it, beside values.
struct Demand {
    Statements readers;  ///< Whose loads it repeats.
    // Of the statement's own run in the forward sweep.
    Statements stores;
    VariablePtr trips;
};

/// The adjoint of a variable as it passes from one trip to the one before.
struct Carried {
    VariablePtr variable;
    VariablePtr adjoint;
    ExprPtr at_end;  ///< Of the loop.
};

bool is_barrier(const Statement& statement) {
    return statement.kind == StatementKind::Barrier;
}

bool holds_barrier(const Statement& statement) {
    return any_statement(statement.body, is_barrier) || any_statement(statement.otherwise, is_barrier);
}

bool does_nothing(const Block& block) {
    return std::ranges::all_of(block, is_barrier);
}

/// For a loop with no exit.
ExprPtr trips_of(const ExprPtr& start, const ExprPtr& stop, const ExprPtr& step, int direction) {
    const ExprPtr zero = index_constant(0), stride = cast(int64, step);
    const ExprPtr sign =
        direction != 0 ? index_constant(direction)
                       : select(binary(Op::Greater, stride, zero), index_constant(1), index_constant(-1));
    const ExprPtr span = add(subtract(cast(int64, stop), cast(int64, start)), subtract(stride, sign));
    return binary(Op::Maximum, binary(Op::FloorDivide, span, stride), zero);
}

class Sweeper {
public:
    /// With `only_stores`, it makes those in place of any adjoints.
    Sweeper(ReverseContext& context, const Statements* only_stores)
        : context_(context), hazards_(context.hazards), only_stores_(only_stores) {}

    /// Adds the readers that it repeats to `readers`.
    Block reverse(const Block& block, Statements& readers) {
        std::vector<Renaming> before;
        for (const Statement& statement : block) {
            const bool has_blocks = statement.kind == StatementKind::If || is_loop(statement);
            before.push_back(
                replay_.exchange(fresh_names(has_blocks ? assigned_in(statement) : statement.targets)));
        }
        std::vector<Block> forwards;
        Block backwards;
        Statements later;
        for (std::size_t position = block.size(); position-- > 0;) {
            const Statement& statement = block[position];
            const Renaming after = replay_.exchange(before[position]);
            Demand demand;
            Block adjoint = step_back(statement, after, demand);
            replay_.note_reads(adjoint);
            forwards.push_back(step_forward(statement, after, demand, later, backwards));
            replay_.note_reads(forwards.back());
            append(backwards, std::move(adjoint));
            add_new(later, demand.readers);
        }
        add_new(readers, later);
        Block out;
        for (auto step = forwards.rbegin(); step != forwards.rend(); ++step) append(out, std::move(*step));
        append(out, std::move(backwards));
        return out;
    }

private:
    static void add_new(Statements& known, const Statements& more) {
        for (const Statement* statement : more) {
            if (std::ranges::count(known, statement) == 0) known.push_back(statement);
        }
    }

    /// Gives the code, and adds what undoes its stores to `backwards`.
    Block step_forward(const Statement& statement, const Renaming& after, const Demand& demand,
                       Statements& readers, Block& backwards) {
        if (jumps(statement)) return {};
        if (statement.kind == StatementKind::Check) {
            return replay_.cheap_check(statement, [&](const VariablePtr& variable) {
                return replay_.is_read(replay_.value_of(variable));
            });
        }
        Slice slice{.kept = {demand.stores.begin(), demand.stores.end()}, .readers = std::move(readers)};
        for (const auto& [variable, name] : after) {
            if (replay_.is_read(name)) slice.variables.insert(variable.get());
        }
        if (demand.trips) slice.kept.insert(&statement);
        complete(slice, statement, hazards_);
        readers = slice.readers;
        if (!slice.keeps(statement)) return {};
        Snapshots snapshots(context_, statement, stores_in(slice, statement, hazards_));
        Block code = replay_.run(statement, slice, after, snapshots, demand.trips), out;
        snapshots.open(out);
        snapshots.save(index_constant(0), out);
        append(out, std::move(code));
        snapshots.restore(index_constant(0), backwards);
        return out;
    }

    Block step_back(const Statement& statement, const Renaming& after, Demand& demand) {
        if (is_barrier(statement)) return {statement};
        if (jumps(statement)) return {};
        Block out;
        if (only_stores_ != nullptr) {
            std::ranges::copy_if(
                hazards_.within(statement, Use::Write), std::back_inserter(demand.stores),
                [&](const Statement* store) { return std::ranges::count(*only_stores_, store) > 0; });
            if (holds_barrier(statement)) out.push_back(full_barrier());
            return out;
        }
        if (statement.kind != StatementKind::If && !is_loop(statement)) {
            adjoints_.step_back(statement, replay_.names(), after.empty() ? nullptr : after[0].second, out);
            return out;
        }
        if (holds_barrier(statement)) out.push_back(full_barrier());
        const std::size_t first = out.size();
        is_loop(statement) ? reverse_loop(statement, demand, out) : reverse_branch(statement, demand, out);
        if (first > 0 && out.size() > first) out.push_back(full_barrier());
        return out;
    }

    std::vector<VariablePtr> active_floats_in(const Statement& statement) const {
        std::vector<VariablePtr> found;
        VariableSet seen;
        for (const Block* block : {&statement.body, &statement.otherwise}) {
            for (const VariablePtr& variable : analysis::find_scopes(*block).in_order) {
                if (variable->type.is_float() && context_.activity.is_active(variable.get()) &&
                    seen.insert(variable.get()).second)
                    found.push_back(variable);
            }
        }
        return found;
    }

    static ExprPtr or_zero(const ExprPtr& adjoint, const VariablePtr& variable) {
        return adjoint ? adjoint : constant(variable->type, 0);
    }

    void reverse_branch(const Statement& statement, Demand& demand, Block& out) {
        const std::vector<VariablePtr> variables = active_floats_in(statement);
        Exprs in_body;
        for (const VariablePtr& variable : variables) in_body.push_back(adjoints_.of(variable));
        Block body = reverse(statement.body, demand.readers);
        for (std::size_t position = 0; position < variables.size(); ++position)
            adjoints_.set(variables[position],
                          std::exchange(in_body[position], adjoints_.of(variables[position])));
        Block otherwise = reverse(statement.otherwise, demand.readers);
        for (std::size_t position = 0; position < variables.size(); ++position) {
            const VariablePtr& variable = variables[position];
            if (adjoints_.of(variable) == in_body[position]) continue;
            const VariablePtr joined = ir::variable("d_" + variable->name, variable->type, true);
            body.push_back(assign(joined, or_zero(in_body[position], variable)));
            otherwise.push_back(assign(joined, or_zero(adjoints_.of(variable), variable)));
            adjoints_.set(variable, read(joined));
        }
        if (does_nothing(body) && does_nothing(otherwise)) return;
        out.push_back(branch(replay_.renamed(statement.condition()), std::move(body), std::move(otherwise),
                             statement.location));
    }

    /// Adds the end of a trip's reverse to `trip`, and the start of the loop's to `out`. Says whether the
    /// trips may go in any order, which is so if each only adds to the adjoints of what the loop leaves
    /// alone.
    bool carry_adjoints(const Statement& loop, const std::vector<Carried>& carried, Block& trip, Block& out) {
        const std::vector<VariablePtr> assigned = assigned_in(loop.body);
        bool commutes = true;
        Block last;
        for (const auto& [variable, adjoint, at_end] : carried) {
            out.push_back(assign(adjoint, or_zero(at_end, variable)));
            const ExprPtr at_start = adjoints_.of(variable);
            const bool is_kept = at_start && at_start->variable == adjoint;
            adjoints_.set(variable, is_kept ? at_end : read(adjoint));
            if (is_kept) continue;
            commutes = commutes && std::ranges::count(assigned, variable) == 0;
            const bool is_anothers =
                at_start && std::ranges::count(carried, at_start->variable, &Carried::adjoint) > 0;
            last.push_back(assign(
                adjoint, is_anothers ? let(trip, adjoint->name, at_start) : or_zero(at_start, variable)));
        }
        append(trip, std::move(last));
        return commutes;
    }

    /// The same for the adjoints in memory.
    bool memory_commutes(const Statement& loop) const {
        for (const Statement* store : hazards_.within(loop, Use::Write)) {
            if (!context_.activity.is_active(*store)) continue;
            for (const Use use : {Use::Read, Use::Write}) {
                for (const Statement* other : hazards_.within(loop, use)) {
                    if (!context_.activity.is_active(*other) || (is_addition(*store) && is_addition(*other)))
                        continue;
                    if (hazards_.follows_across(*store, Use::Write, *other, use, loop) ||
                        hazards_.follows_across(*other, use, *store, Use::Write, loop))
                        return false;
                }
            }
        }
        return true;
    }

    /// What takes the state from one trip to the next, as far as the reverse of a trip reads it. Stores that
    /// nothing overwrites can be left to the forward sweep.
    Slice advance_for(const Statement& loop, const Renaming& state, Demand& demand, Exit exit) const {
        Slice slice;
        for (const auto& [variable, name] : state) {
            if (replay_.is_read(name)) slice.variables.insert(variable.get());
        }
        for (const Statement* store : hazards_.within(loop, Use::Write)) {
            const auto sees_it = [&](const Statement* reader) {
                return hazards_.follows_across(*store, Use::Write, *reader, Use::Read, loop);
            };
            if (std::ranges::none_of(demand.readers, sees_it)) continue;
            hazards_.must_be_undone(*store) ? void(slice.kept.insert(store)) : demand.stores.push_back(store);
        }
        if (exit == Exit::Tested && exit_of(loop) != nullptr) slice.kept.insert(&loop);
        complete(slice, loop, hazards_, exit);
        if (!stores_in(slice, loop, hazards_).empty()) {
            slice.kept.insert(demand.stores.begin(), demand.stores.end());
            demand.stores.clear();
            complete(slice, loop, hazards_, exit);
        }
        return slice;
    }

    /// The slice of one trip, on the state's names.
    Block advance(const Statement& loop, const Slice& slice, const Renaming& state, const Renaming& counter,
                  Snapshots* snapshots) {
        const Renaming outer = replay_.exchange(fresh_names(assigned_in(loop.body))),
                       outer_counter = replay_.exchange(counter);
        replay_.exchange(state);
        Block code = slice.keeps(loop) ? replay_.copy(loop.body, slice, snapshots) : Block{};
        replay_.exchange(outer_counter);
        replay_.exchange(outer);
        return code;
    }

    /// Starts a trip of a counted loop.
    Trip numbered(const Statement& loop, const Renaming& counter, Block body) const {
        Trip trip{variable("trip", int64, true), std::move(body)};
        if (counter.empty()) return trip;
        const VariablePtr& target = counter[0].second->variable;
        const ExprPtr distance = multiply(cast(target->type, read(trip.trip)), replay_.renamed(loop.step()));
        trip.body.insert(trip.body.begin(),
                         assign(target, add(replay_.renamed(loop.start()), distance), loop.location));
        return trip;
    }

    void reverse_loop(const Statement& loop, Demand& demand, Block& out) {
        const std::vector<VariablePtr> passed = passed_between_trips(loop), assigned = assigned_in(loop.body);
        std::vector<Carried> carried;
        for (const VariablePtr& variable : active_floats_in(loop)) {
            const ExprPtr at_end = adjoints_.of(variable);
            if (!at_end && std::ranges::count(passed, variable) == 0 &&
                std::ranges::count(assigned, variable) > 0)
                continue;
            carried.push_back({variable, ir::variable("d_" + variable->name, variable->type, true), at_end});
            adjoints_.set(variable, read(carried.back().adjoint));
        }
        Renaming nameless;
        for (const VariablePtr& variable : assigned) nameless.emplace_back(variable, nullptr);
        const Renaming state = fresh_names(passed), counter = fresh_names(loop.targets);
        const Renaming outer = replay_.exchange(nameless), outer_counter = replay_.exchange(counter);
        replay_.exchange(state);
        Block trip = reverse(loop.body, demand.readers), start;
        replay_.exchange(outer_counter);
        replay_.exchange(outer);
        for (const VariablePtr& variable : assigned) {
            if (std::ranges::count(carried, variable, &Carried::variable) == 0)
                adjoints_.set(variable, nullptr);
        }
        const bool commutes =
            carry_adjoints(loop, carried, trip, start) && !holds_barrier(loop) && memory_commutes(loop);
        if (does_nothing(trip)) return;
        if (holds_barrier(loop)) trip.push_back(full_barrier());
        append(out, std::move(start));
        write_trips(loop, state, counter, std::move(trip), commutes, demand, out);
    }

    /// Forwards if the trips commute, else backwards, and with checkpoints if they need a state.
    void write_trips(const Statement& loop, const Renaming& state, const Renaming& counter, Block trip,
                     bool commutes, Demand& demand, Block& out) {
        Slice slice = advance_for(loop, state, demand, commutes ? Exit::Tested : Exit::Counted);
        if (commutes && !stores_in(slice, loop, hazards_).empty()) {
            commutes = false;
            demand.stores.clear();
            slice = advance_for(loop, state, demand, Exit::Counted);
        }
        add_new(demand.readers, slice.readers);
        std::vector<VariablePtr> saved;
        for (const auto& [variable, name] : state) {
            if (!slice.variables.contains(variable.get())) continue;
            saved.push_back(name->variable);
            out.push_back(assign(name->variable, replay_.value_of(variable)));
        }
        Exprs bounds = loop.args;
        for (ExprPtr& bound : bounds) bound = replay_.renamed(bound);
        if (commutes) {
            append(trip, advance(loop, slice, state, counter, nullptr));
            out.push_back({.kind = loop.kind,
                           .args = bounds,
                           .body = std::move(trip),
                           .direction = loop.direction,
                           .step_fits = loop.step_fits,
                           .location = loop.location});
            if (!counter.empty()) out.back().targets = {counter[0].second->variable};
            return;
        }
        const bool is_counted = loop.kind == StatementKind::For && exit_of(loop) == nullptr;
        if (!slice.keeps(loop) && is_counted && is_value(loop.step(), 1)) {
            const ExprPtr last = subtract(bounds[1], loop.step());
            out.push_back(count_down(counter[0].second->variable, last, bounds[0], std::move(trip)));
            out.back().location = loop.location;
            return;
        }
        if (!is_counted) demand.trips = variable("trips", int64, true);
        const ExprPtr trips =
            is_counted ? let(out, "trips", trips_of(bounds[0], bounds[1], bounds[2], loop.direction))
                       : read(demand.trips);
        Trip backwards = numbered(loop, counter, std::move(trip));
        if (saved.empty() && stores_in(slice, loop, hazards_).empty()) {
            out.push_back(count_down(backwards.trip, subtract(trips, index_constant(1)), index_constant(0),
                                     std::move(backwards.body)));
            out.back().location = loop.location;
            return;
        }
        Snapshots snapshots(context_, loop, stores_in(slice, loop, hazards_), bytes_of_checkpoint(saved));
        const Renaming ahead = fresh_names(loop.targets);
        Trip forwards = numbered(loop, ahead, advance(loop, slice, state, ahead, &snapshots));
        append(out, reverse_with_checkpoints(context_, trips, saved, snapshots, std::move(forwards),
                                             std::move(backwards)));
        out.back().location = loop.location;
    }

    ReverseContext& context_;
    const Hazards& hazards_;
    const Statements* only_stores_;
    Adjoints adjoints_{context_};
    Replay replay_{context_};
};

}  // namespace sweeps
}  // namespace

ir::Block reverse_of_body(ReverseContext& context) {
    Statements readers;
    return sweeps::Sweeper(context, nullptr).reverse(context.kernel.function.body, readers);
}

ir::Block replay_of(ReverseContext& context, const Statements& stores) {
    Statements readers;
    return sweeps::Sweeper(context, &stores).reverse(context.kernel.function.body, readers);
}

}  // namespace clary::passes
