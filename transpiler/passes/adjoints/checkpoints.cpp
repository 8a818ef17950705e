#include "transpiler/passes/adjoints/checkpoints.hpp"

namespace clary::passes {
namespace {
namespace checkpoints {

using namespace ir;

/// Sets `distance` to the trips from one checkpoint to the next, where `length` trips are left from it on,
/// and `slots` with its own. For the least r with C(slots + r, r) >= length, that is the share r / (slots +
/// r) of them.
void choose_distance(const VariablePtr& distance, const ExprPtr& length, const ExprPtr& slots, Block& out) {
    const VariablePtr repeats = variable("repeats", float32, true), reach = variable("reach", float32, true);
    Block search;
    const ExprPtr room = let(search, "room", cast(float32, slots)),
                  wanted = let(search, "wanted", cast(float32, length));
    const ExprPtr both_counts = add(room, read(repeats));
    search.push_back(assign(repeats, constant(float32, 1)));
    search.push_back(assign(reach, both_counts));
    search.push_back(
        {.kind = StatementKind::While,
         .args = {binary(Op::Less, read(reach), wanted)},
         .body = {assign(repeats, add(read(repeats), constant(float32, 1))),
                  assign(reach, binary(Op::Divide, multiply(read(reach), both_counts), read(repeats)))}});
    const ExprPtr share = cast(int64, binary(Op::Divide, multiply(wanted, read(repeats)), both_counts));
    search.push_back(assign(distance, add(share, index_constant(1))));
    out.push_back(
        assign(distance, select(binary(Op::Greater, slots, index_constant(1)), index_constant(1), length)));
    out.push_back(
        branch(both(binary(Op::Greater, slots, index_constant(1)), binary(Op::Greater, length, slots)),
               std::move(search)));
}

}  // namespace checkpoints
}  // namespace

std::size_t bytes_of_checkpoint(const std::vector<ir::VariablePtr>& state) {
    std::size_t bytes = sizeof(std::int64_t);
    for (const ir::VariablePtr& variable : state) bytes += ir::size_of(variable->type);
    return bytes;
}

ir::Statement count_down(const ir::VariablePtr& counter, const ir::ExprPtr& first, const ir::ExprPtr& last,
                         ir::Block body) {
    ir::Statement loop = ir::count(counter, first, ir::subtract(last, ir::constant(last->type, 1)),
                                   ir::constant(last->type, -1), std::move(body));
    loop.direction = -1;
    return loop;
}

ir::Block reverse_with_checkpoints(ReverseContext& context, const ir::ExprPtr& trips,
                                   const std::vector<ir::VariablePtr>& state, const Snapshots& snapshots,
                                   Trip advance, Trip reverse) {
    using namespace ir;
    const auto slots_for = [&](const std::string& name, const Type& type) {
        return read(context.add_array(name, type, Space::Private, snapshots.most_slots()));
    };
    const ExprPtr zero = index_constant(0), one = index_constant(1),
                  positions = slots_for("checkpoint_trips", int64);
    Exprs saved;
    for (const VariablePtr& variable : state)
        saved.push_back(slots_for(variable->name + "_saved", variable->type));
    const VariablePtr top = variable("checkpoint", int64, true),
                      next = variable("next_checkpoint", int64, true),
                      distance = variable("distance", int64, true);
    const ExprPtr position = load(int64, positions, read(top), truth(true)), target = read(reverse.trip);
    const auto save = [&](const ExprPtr& trip, Block& out) {
        out.push_back(store(positions, read(top), trip));
        for (std::size_t index = 0; index < state.size(); ++index)
            out.push_back(store(saved[index], read(top), read(state[index])));
        snapshots.save(read(top), out);
    };

    Block step;
    step.push_back(branch(binary(Op::Greater, position, target), {assign(top, subtract(read(top), one))}));
    for (std::size_t index = 0; index < state.size(); ++index)
        step.push_back(assign(state[index], load(state[index]->type, saved[index], read(top), truth(true))));
    snapshots.restore(read(top), step);
    const ExprPtr start = let(step, "resumed", position), trip = read(advance.trip);
    step.push_back(assign(next, start));

    Block push{assign(top, add(read(top), one))};
    save(trip, push);
    Block plan = block_of(branch(binary(Op::Greater, trip, start), std::move(push)));
    const ExprPtr length = let(plan, "length", subtract(add(target, one), trip));
    checkpoints::choose_distance(distance, length,
                                 let(plan, "free_slots", subtract(snapshots.slots(), read(top))), plan);
    plan.push_back(assign(next, add(trip, read(distance))));
    advance.body.insert(advance.body.begin(), branch(binary(Op::Equal, trip, read(next)), std::move(plan)));
    step.push_back(count(advance.trip, start, target, one, std::move(advance.body)));
    step.back().rarely_repeats = true;
    append(step, std::move(reverse.body));

    Block out{assign(top, zero)};
    snapshots.open(out);
    save(zero, out);
    out.push_back(count_down(reverse.trip, subtract(trips, one), zero, std::move(step)));
    out.back().rarely_repeats = true;
    return out;
}

}  // namespace clary::passes
