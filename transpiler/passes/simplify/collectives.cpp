#include "transpiler/passes/simplify/collectives.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <stdexcept>
#include <utility>

#include "transpiler/ir/build.hpp"
#include "transpiler/ir/walk.hpp"

namespace clary::passes {
namespace {
namespace collectives {

using namespace ir;

/// The values that local memory has room for, where the group's size is not known. A larger group takes
/// turns.
constexpr int usual_slots = 256;
/// The collectives that share barriers. Each needs slots of its own.
constexpr std::size_t largest_batch = 4;
/// The work-items that make partial results, which all the others then read.
constexpr int most_partials = 16;
/// The values that one work-item scans. It is odd, so that neighbours use different banks of memory.
constexpr int scanned_run = 17;
constexpr int warp = 32;

ExprPtr number(int value) {
    return constant(int32, value);
}
ExprPtr exact(Op op, const ExprPtr& a, const ExprPtr& b) {
    return binary(op, a, b, true);
}
ExprPtr less(const ExprPtr& a, const ExprPtr& b) {
    return binary(Op::Less, a, b);
}

/// Calls `fill` for the body of a loop, with its counter.
Statement repeat(const char* name, const ExprPtr& start, const ExprPtr& stop, const ExprPtr& step,
                 const std::function<void(Block&, const ExprPtr&)>& fill) {
    const VariablePtr counter = variable(name, int32);
    Block body;
    fill(body, read(counter));
    return count(counter, start, stop, step, std::move(body));
}

/// A stretch of local memory.
struct Slots {
    ExprPtr memory;
    int first = 0;

    ExprPtr index(const ExprPtr& at) const { return cast(int64, exact(Op::Add, at, number(first))); }
    ExprPtr get(const ExprPtr& at) const {
        return load(memory->type.pointee(), memory, index(at), truth(true));
    }
    Statement set(const ExprPtr& at, const ExprPtr& value) const { return store(memory, index(at), value); }
};

/// One collective of a batch.
struct Member {
    Op combine;
    VariablePtr value;  ///< Starts as the operand, and ends as the result.
    Slots slots;
    Slots partials;

    ExprPtr combined(Block& out, const ExprPtr& a, const ExprPtr& b) const {
        return combine_values(combine, a, a->type.is_float() && !b->args.empty() ? let(out, "other", b) : b);
    }
    void take(Block& out, const ExprPtr& other) const {
        out.push_back(assign(value, combined(out, read(value), other)));
    }
};

/// Writes the code of one batch. Each leaves the slots free for the next, and reads partials only after a
/// barrier.
class BatchWriter {
public:
    BatchWriter(std::vector<Member> members, const GroupFacts& group, int slots, Block& out)
        : members_(std::move(members)),
          group_(group),
          slots_(number(slots)),
          position_(number(0)),
          size_(number(1)) {
        for (int dimension = 0; dimension < (group.largest > 0 ? 1 : 3); ++dimension) {
            position_ = exact(Op::Add, position_,
                              exact(Op::Multiply, size_, cast(int32, query(Query::LocalId, dimension))));
            size_ = exact(Op::Multiply, size_, cast(int32, query(Query::LocalSize, dimension)));
        }
        position_ = let(out, "position", position_);
        size_ = let(out, "group_size", size_);
    }

    /// `width` is null for the whole group.
    void reduce(Block& out, const ExprPtr& width) const {
        Team team{size_, number(0), position_};
        if (width) {
            if (group_.largest == 0) throw std::logic_error("teams need a bound on the size of their group");
            team.size = let(out, "team_size", cast(int32, width));
            team.own =
                let(out, "member", binary(Op::BitAnd, position_, exact(Op::Subtract, team.size, number(1))));
            team.first = let(out, "leader", exact(Op::Subtract, position_, team.own));
        }
        if (group_.kind != manifest::DeviceKind::Gpu) return reduce_in_memory(out, team);
        Block quick, portable;
        reduce_in_warps(quick, team);
        reduce_in_memory(portable, team);
        out.push_back(
            branch(named(Op::Support, boolean, "in_warps", {size_}), std::move(quick), std::move(portable)));
    }

    void scan(Block& out) const {
        std::vector<Member> carries = members_;
        for (Member& carry : carries) {
            carry.value = variable("carry", carry.value->type);
            out.push_back(assign(carry.value, identity_of(carry.combine, carry.value->type)));
        }
        in_turns(out, [&](Block& turn, const Turn& now) {
            share_values(turn, now);
            const ExprPtr filled =
                let(turn, "filled", binary(Op::Minimum, exact(Op::Subtract, size_, now.first), slots_));
            scan_runs(turn, filled);
            turn.push_back(local_barrier());
            // Those whose turn is yet to come take all the runs.
            const ExprPtr last =
                let(turn, "last", binary(Op::Minimum, now.slot, exact(Op::Subtract, filled, number(1))));
            Block later{repeat("end", number(scanned_run - 1), last, number(scanned_run),
                               [&](Block& body, const ExprPtr& end) {
                                   for (const Member& carry : carries) carry.take(body, carry.slots.get(end));
                               })};
            for (const Member& carry : carries) carry.take(later, carry.slots.get(last));
            turn.push_back(branch(negation(less(now.slot, number(0))), std::move(later)));
            turn.push_back(local_barrier());
        });
        for (std::size_t index = 0; index < members_.size(); ++index)
            out.push_back(assign(members_[index].value, read(carries[index].value)));
    }

    void broadcast(Block& out, const ExprPtr& source) const {
        std::vector<VariablePtr> received;
        for (const Member& member : members_) {
            received.push_back(variable("received", member.value->type));
            out.push_back(assign(received.back(), constant(member.value->type, 0)));
        }
        const ExprPtr wanted =
            let(out, "source",
                select(binary(Op::InRange, source, cast(int64, size_)), cast(int32, source), number(-1)));
        in_turns(out, [&](Block& turn, const Turn& now) {
            share_values(turn, now);
            const ExprPtr slot = let(turn, "source_slot", exact(Op::Subtract, wanted, now.first));
            Block takes;
            for (std::size_t index = 0; index < members_.size(); ++index)
                takes.push_back(assign(received[index], members_[index].slots.get(slot)));
            turn.push_back(branch(is_slot(slot), std::move(takes)));
            turn.push_back(local_barrier());
        });
        for (std::size_t index = 0; index < members_.size(); ++index)
            out.push_back(assign(members_[index].value, read(received[index])));
    }

private:
    struct Team {
        ExprPtr size;
        ExprPtr first;  ///< The position of its first member in the group.
        ExprPtr own;    ///< This work-item's position in it.
    };

    /// The slots are lent to the work-items from `first` on.
    struct Turn {
        ExprPtr first;
        ExprPtr slot;
        ExprPtr is_own;
    };

    ExprPtr is_slot(const ExprPtr& slot) const {
        return both(negation(less(slot, number(0))), less(slot, slots_));
    }

    void in_turns(Block& out, const std::function<void(Block&, const Turn&)>& fill) const {
        if (group_.largest > 0) return fill(out, {number(0), position_, truth(true)});
        // PoCL copies all that follows a barrier which may be skipped, so it must see that there is a first
        // turn.
        const ExprPtr stop = select(binary(Op::Greater, size_, number(1)), size_, number(1));
        out.push_back(repeat("turn", number(0), stop, slots_, [&](Block& body, const ExprPtr& first) {
            const ExprPtr slot = let(body, "slot", exact(Op::Subtract, position_, first));
            fill(body, {first, slot, is_slot(slot)});
        }));
    }

    Block values_to(Slots Member::*place, const ExprPtr& at) const {
        Block stores;
        for (const Member& member : members_) stores.push_back((member.*place).set(at, read(member.value)));
        return stores;
    }

    static void add_if(Block& out, const ExprPtr& condition, Block body) {
        if (is_value(condition, 1)) return append(out, std::move(body));
        if (!is_value(condition, 0)) out.push_back(branch(condition, std::move(body)));
    }

    void share_values(Block& out, const Turn& now) const {
        add_if(out, now.is_own, values_to(&Member::slots, now.slot));
        out.push_back(local_barrier());
    }

    /// Makes each value the combination of the team's entries from `start` on, of which there is at least
    /// one.
    void gather(Block& out, Slots Member::*place, const Team& team, const ExprPtr& start, const ExprPtr& stop,
                const ExprPtr& step) const {
        for (const Member& member : members_)
            out.push_back(assign(member.value, (member.*place).get(exact(Op::Add, team.first, start))));
        out.push_back(
            repeat("next", exact(Op::Add, start, step), stop, step, [&](Block& body, const ExprPtr& next) {
                for (const Member& member : members_)
                    member.take(body, (member.*place).get(exact(Op::Add, team.first, next)));
            }));
    }

    void reduce_in_memory(Block& out, const Team& team) const {
        in_turns(out, [&](Block& turn, const Turn& now) {
            Block earlier;
            for (const Member& member : members_) member.take(earlier, member.slots.get(now.slot));
            add_if(turn, both(less(number(0), now.first), now.is_own), std::move(earlier));
            share_values(turn, now);
        });
        const ExprPtr filled = let(out, "filled", binary(Op::Minimum, team.size, slots_));
        // A CPU runs the work-items one after another, so it gains nothing from several partial results.
        const ExprPtr parts =
            group_.kind == manifest::DeviceKind::Cpu
                ? number(1)
                : let(out, "parts",
                      binary(Op::Minimum, binary(Op::Divide, exact(Op::Add, filled, number(7)), number(8)),
                             number(most_partials)));
        Block partial;
        gather(partial, &Member::slots, team, team.own, filled, parts);
        append(partial, values_to(&Member::partials, position_));
        out.push_back(branch(less(team.own, parts), std::move(partial)));
        out.push_back(local_barrier());
        gather(out, &Member::partials, team, number(0), parts, number(1));
    }

    void reduce_in_warps(Block& out, const Team& team) const {
        for (int distance = 1; distance < warp; distance *= 2) {
            Block step;
            for (const Member& member : members_) {
                const Type& type = member.value->type;
                const ExprPtr word = cast(type.bits() < 32 ? int32 : type, read(member.value));
                member.take(step, cast(type, let(step, "swapped",
                                                 named(Op::Support, word->type, "swap_in_warp",
                                                       {word, number(distance)}))));
            }
            add_if(out, team.size == size_ ? truth(true) : less(number(distance), team.size),
                   std::move(step));
        }
        const auto in_warps = [](const ExprPtr& items) { return binary(Op::Divide, items, number(warp)); };
        Block across{branch(binary(Op::Equal, binary(Op::BitAnd, position_, number(warp - 1)), number(0)),
                            values_to(&Member::slots, in_warps(position_))),
                     local_barrier()};
        gather(across, &Member::slots, {.first = in_warps(team.first)}, number(0), in_warps(team.size),
               number(1));
        across.push_back(local_barrier());
        add_if(out, team.size == size_ ? truth(true) : less(number(warp), team.size), std::move(across));
    }

    /// Leaves each slot with the combination of its run so far.
    void scan_runs(Block& out, const ExprPtr& filled) const {
        const ExprPtr start = let(out, "run", exact(Op::Multiply, position_, number(scanned_run)));
        const ExprPtr stop =
            let(out, "run_end", binary(Op::Minimum, exact(Op::Add, start, number(scanned_run)), filled));
        out.push_back(repeat(
            "next", exact(Op::Add, start, number(1)), stop, number(1), [&](Block& body, const ExprPtr& next) {
                for (const Member& member : members_) {
                    const ExprPtr before = member.slots.get(exact(Op::Subtract, next, number(1)));
                    body.push_back(
                        member.slots.set(next, member.combined(body, before, member.slots.get(next))));
                }
            }));
    }

    std::vector<Member> members_;
    const GroupFacts& group_;
    ExprPtr slots_;
    ExprPtr position_;
    ExprPtr size_;
};

class Lowering {
public:
    explicit Lowering(const GroupFacts& group)
        : group_(group), slots_(group.largest > 0 ? group.largest : usual_slots) {}

    void lower(Block& block) {
        Block out;
        for (Statement& statement : block) {
            if (statement.kind == StatementKind::Collective) {
                if (statement.targets.empty()) continue;
                if (!members_.empty() && !fits_batch(statement)) finish_batch(out);
                add_member(statement, out);
                continue;
            }
            const bool is_simple =
                statement.kind == StatementKind::Assign || statement.kind == StatementKind::Check;
            if (!members_.empty() && !is_simple) finish_batch(out);
            depends_on_batch(statement) ? postpone(std::move(statement))
                                        : out.push_back(std::move(statement));
        }
        if (!members_.empty()) finish_batch(out);
        block = std::move(out);
    }

private:
    bool reads_postponed(const Statement& statement) const {
        return std::ranges::any_of(statement.args, [&](const ExprPtr& arg) {
            return any_expr(arg,
                            [&](const Expr& expr) { return assigned_later_.contains(expr.variable.get()); });
        });
    }

    /// Checks keep their order, so that the first fault stays the first.
    bool depends_on_batch(const Statement& statement) const {
        return reads_postponed(statement) ||
               (statement.kind == StatementKind::Check && contains(postponed_, StatementKind::Check)) ||
               std::ranges::any_of(statement.targets, [&](const VariablePtr& target) {
                   return assigned_later_.contains(target.get()) || read_later_.contains(target.get());
               });
    }

    void postpone(Statement statement) {
        for (const VariablePtr& target : statement.targets) assigned_later_.insert(target.get());
        for (const ExprPtr& arg : statement.args) note_reads(arg);
        postponed_.push_back(std::move(statement));
    }

    void note_reads(const ExprPtr& arg) {
        for_each_expr(arg, [&](const ExprPtr& expr) {
            if (expr->variable) read_later_.insert(expr->variable.get());
        });
    }

    bool fits_batch(const Statement& statement) const {
        const ExprPtr extra = statement.args.size() > 1 ? statement.args[1] : nullptr;
        return members_.size() < largest_batch && statement.collective == kind_ &&
               !reads_postponed(statement) && (extra && extra_ ? same(extra, extra_) : extra == extra_);
    }

    void add_member(const Statement& statement, Block& out) {
        kind_ = statement.collective;
        extra_ = statement.args.size() > 1 ? statement.args[1] : nullptr;
        if (extra_) note_reads(extra_);
        const Type& type = statement.value()->type;
        const auto earlier = static_cast<int>(
            std::ranges::count_if(members_, [&](const Member& other) { return other.value->type == type; }));
        const int partials = group_.largest > 0 ? slots_ : most_partials;
        const Member member{statement.combine, variable("shared", type, true),
                            reserve("group_slots", type, earlier, slots_),
                            reserve("group_partials", type, earlier, partials)};
        out.push_back(assign(member.value, statement.value(), statement.location));
        postpone(assign(statement.target(), read(member.value), statement.location));
        members_.push_back(member);
    }

    Slots reserve(const std::string& name, const Type& type, int earlier, int length) {
        std::shared_ptr<Variable>& memory = memory_[{name, type.scalar}];
        if (!memory)
            memory = std::make_shared<Variable>(
                Variable{.name = name, .type = type.pointer(Space::Local), .fixed = true});
        memory->length = std::max(memory->length, static_cast<std::size_t>(earlier + 1) * length);
        return {read(memory), earlier * length};
    }

    void finish_batch(Block& out) {
        const BatchWriter writer(std::exchange(members_, {}), group_, slots_, out);
        switch (kind_) {
            case Collective::Reduce: writer.reduce(out, extra_); break;
            case Collective::Scan: writer.scan(out); break;
            case Collective::Broadcast: writer.broadcast(out, extra_); break;
        }
        append(out, std::exchange(postponed_, {}));
        assigned_later_.clear();
        read_later_.clear();
    }

    const GroupFacts& group_;
    int slots_;
    std::map<std::pair<std::string, Scalar>, std::shared_ptr<Variable>> memory_;

    // The batch in hand.
    std::vector<Member> members_;
    Collective kind_ = Collective::Reduce;
    ExprPtr extra_;    ///< Its width or its source.
    Block postponed_;  ///< What has to wait for its results.
    VariableSet assigned_later_;
    VariableSet read_later_;
};

}  // namespace collectives
}  // namespace

ir::ExprPtr identity_of(ir::Op combine, const ir::Type& type) {
    using ir::Op;
    const ir::Type lane = type.with_lanes(1);
    const bool is_least = combine == Op::Minimum, is_extreme = is_least || combine == Op::Maximum;
    if (type.is_bool())
        return ir::constant(
            type, is_least || combine == Op::And || combine == Op::BitAnd || combine == Op::Multiply ? 1 : 0);
    if (combine == Op::Multiply) return ir::constant(type, 1);
    if (type.is_float()) {
        constexpr double infinity = std::numeric_limits<double>::infinity();
        return ir::real_constant(type, !is_extreme ? -0.0 : is_least ? infinity : -infinity);
    }
    if (is_extreme) return ir::constant(type, is_least ? highest(lane) : lowest(lane));
    return ir::constant(type, combine == Op::BitAnd ? wrapped(lane, -1) : 0);
}

ir::ExprPtr combine_values(ir::Op combine, const ir::ExprPtr& a, const ir::ExprPtr& b) {
    ir::ExprPtr plain = ir::binary(combine, a, b);
    if (!a->type.is_float() || (combine != ir::Op::Minimum && combine != ir::Op::Maximum)) return plain;
    return ir::select(ir::binary(ir::Op::NotEqual, b, b), b, plain);
}

ir::Statement reduce_in_group(const ir::VariablePtr& target, ir::Op combine, const ir::ExprPtr& value,
                              const ir::ExprPtr& width) {
    return {.kind = ir::StatementKind::Collective,
            .targets = {target},
            .args = width ? ir::Exprs{value, width} : ir::Exprs{value},
            .combine = combine};
}

void lower_collectives(ir::Block& body, const GroupFacts& group) {
    if (!ir::contains(body, ir::StatementKind::Collective)) return;
    collectives::Lowering lowering(group);
    ir::for_each_block(body, [&](ir::Block& block) { lowering.lower(block); });
}

}  // namespace clary::passes
