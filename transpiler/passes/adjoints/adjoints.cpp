#include "transpiler/passes/adjoints/adjoints.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "transpiler/ir/build.hpp"
#include "transpiler/ir/slopes.hpp"
#include "transpiler/passes/adjoints/normal_form.hpp"
#include "transpiler/passes/adjoints/shared_updates.hpp"
#include "transpiler/passes/derivatives/partials.hpp"
#include "transpiler/passes/simplify/updates.hpp"

namespace clary::passes {

using ir::ExprPtr;
using ir::Op;
using ir::StatementKind;

bool is_addition(const ir::Statement& statement) {
    return update_operation(statement) == Op::Add ||
           (statement.kind == StatementKind::Atomic &&
            (statement.atomic == ir::AtomicOp::Add || statement.atomic == ir::AtomicOp::Subtract));
}

ExprPtr Adjoints::of(const ir::VariablePtr& variable) const {
    const auto found = values_.find(variable.get());
    return found == values_.end() ? nullptr : found->second;
}

bool Adjoints::is_active(const ExprPtr& leaf) const {
    if (!context_.activity.is_active(leaf)) return false;
    if (!leaf->variable) throw std::logic_error("an active operand is not in normal form");
    return true;
}

ExprPtr Adjoints::keep(const std::string& name, const ExprPtr& value) {
    return value->args.empty() ? value : ir::let(*out_, name, value, location_);
}

void Adjoints::add(const ExprPtr& leaf, const ExprPtr& amount) {
    const ExprPtr so_far = of(leaf->variable);
    set(leaf->variable, keep("d_" + leaf->variable->name, so_far ? ir::add(so_far, amount) : amount));
}

ir::Access Adjoints::shadow_of(const ir::Access& access, const ir::Type& type) {
    context_.prepare_shadows(access.pointer);
    context_.extend_use(access.pointer,
                        {renamed(access.pointer), renamed(access.index), renamed(access.guard)}, type, *out_);
    const ir::Access shadow = context_.shadows.of(access);
    return {renamed(shadow.pointer), renamed(shadow.index), renamed(shadow.guard)};
}

void Adjoints::step_back(const ir::Statement& statement, const ir::Substitution& names, const ExprPtr& result,
                         ir::Block& out) {
    names_ = &names;
    out_ = &out;
    location_ = statement.location;
    ExprPtr adjoint;
    if (!statement.targets.empty()) adjoint = std::exchange(values_[statement.target().get()], nullptr);
    if (statement.writes_memory()) {
        if (adjoint) {
            context_.refuse(statement,
                            "the value that an atomic returns, which depends on the order of the work-items",
                            "Use stop_gradient on it, or read the total in a later launch.");
        }
        if (context_.activity.is_active(statement)) undo_store(statement);
        return;
    }
    if (statement.kind == StatementKind::Assign && statement.value()->op == Op::Load)
        return undo_load(statement, adjoint);
    if (!adjoint || !context_.activity.is_active(statement.value())) return;
    if (statement.kind == StatementKind::Collective) return undo_collective(statement, result, adjoint);
    const ExprPtr& value = statement.value();
    if (value->variable) return add(value, adjoint);
    ir::Expr node = *value;
    for (ExprPtr& arg : node.args) arg = renamed(arg);
    const auto with_names = std::make_shared<const ir::Expr>(std::move(node));
    if (ir::is_singular(*with_names)) out.push_back(ir::check_of_singular(*with_names, location_));
    for (std::size_t operand = 0; operand < value->args.size(); ++operand) {
        if (has_partial(value, operand) && is_active(value->args[operand]))
            add(value->args[operand], pull_back(with_names, operand, result, adjoint));
    }
}

void Adjoints::undo_load(const ir::Statement& assignment, const ExprPtr& adjoint) {
    const ir::Expr& load = *assignment.value();
    const bool replaces = load.is_old_value && std::exchange(is_left_in_place_, false);
    if ((!adjoint && !replaces) || !context_.activity.is_active(assignment.value())) return;
    if (!context_.is_input(load.pointer()) && !context_.hazards.follows_store(assignment, Hazards::Use::Read))
        return;
    const ir::Access shadow = shadow_of(ir::access_of(load), load.type);
    if (replaces)
        return store_lanes(shadow, load.text, adjoint ? adjoint : ir::constant(load.type, 0), location_,
                           *out_);
    int part = 0;
    for (const auto& [access, member] : lanes_of(shadow, load.type, load.text)) {
        ir::Statement update = make_update(Op::Add, access, member, ir::lane(adjoint, part++), location_);
        if (access.pointer->type.space == ir::Space::Private) {
            update.update = nullptr;
            update.value() =
                ir::add(load_lanes(access, update.value()->type, member), update.value()->right());
        }
        out_->push_back(std::move(update));
    }
}

/// Where several points have stored to the element, the first of them to get here takes its adjoint.
ExprPtr Adjoints::consume(const ir::Statement& store, bool must_clear, const ExprPtr& condition) {
    const ir::Type& type = store.value()->type;
    ir::Access shadow = shadow_of(ir::access_of(store), type);
    shadow.guard = ir::both(shadow.guard, condition);
    const ExprPtr zero = ir::constant(type.with_lanes(1), 0);
    ir::Exprs parts;
    for (const auto& [access, member] : lanes_of(shadow, type, store.member)) {
        if (access.pointer->type.space == ir::Space::Private) {
            parts.push_back(keep("d_stored", load_lanes(access, zero->type, member)));
            if (must_clear) store_lanes(access, member, zero, location_, *out_);
            continue;
        }
        ir::Statement& taking = out_->emplace_back(make_update(Op::Add, access, member, zero, location_));
        taking.value() = zero;
        taking.targets = {ir::variable("d_stored", zero->type, true)};
        taking.update = std::make_shared<const ir::Update>(
            ir::Update{.array = taking.update->array, .only_claims = !must_clear});
        parts.push_back(ir::read(taking.target()));
    }
    return type.is_vector() ? ir::construct(type, parts) : parts[0];
}

void Adjoints::undo_store(const ir::Statement& store) {
    const ir::Type& type = store.value()->type;
    const auto peek = [&] { return load_lanes(shadow_of(ir::access_of(store), type), type, store.member); };
    if (!type.is_float()) {
        return context_.refuse(store, "a store of another type over floats that have derivatives",
                               "Store them through a pointer to their own type.");
    }
    if (is_addition(store)) {
        const ExprPtr& amount = store.update ? store.value()->right() : store.value();
        const bool subtracts = !store.update && store.atomic == ir::AtomicOp::Subtract;
        if (is_active(amount)) add(amount, subtracts ? ir::unary(Op::Negate, peek()) : peek());
        return;
    }
    if (std::ranges::count(context_.staged, &store) > 0) return undo_staged(store);
    if (store.kind == StatementKind::Atomic || is_likely_shared(store)) {
        return context_.refuse(store, "this update of an element that several points share",
                               "Sums have gradients anywhere. So do min, max and real products, in a global "
                               "array that the kernel uses for nothing else.");
    }
    const Hazards& hazards = context_.hazards;
    const bool must_clear =
        context_.is_input(store.pointer()) || hazards.follows_store(store, Hazards::Use::Write);
    if (store.update) {
        context_.require_own(store);
        is_left_in_place_ =
            std::ranges::all_of(hazards.users(Hazards::Use::Read), [&](const ir::Statement* reader) {
                return (reader->kind == StatementKind::Assign && reader->value()->is_old_value) ||
                       !hazards.follows(*reader, Hazards::Use::Read, store, Hazards::Use::Write,
                                        hazards.depth_of(store));
            });
    }
    if (is_active(store.value())) {
        add(store.value(), is_left_in_place_ ? peek() : consume(store, must_clear));
    } else if (must_clear && !is_left_in_place_) {
        store_lanes(shadow_of(ir::access_of(store), type), store.member, ir::constant(type, 0), location_,
                    *out_);
    }
}

void Adjoints::undo_staged(const ir::Statement& update) {
    const ExprPtr& operand = update.value()->right();
    const ir::Type& type = operand->type;
    const ir::Access element{update.pointer(), renamed(update.index()), renamed(update.guard())};
    const ExprPtr result = keep("result", load_lanes(element, type, update.member));
    ExprPtr adjoint;
    if (update_operation(update) == Op::Multiply) {
        adjoint = ir::times(load_lanes(shadow_of(ir::access_of(update), type), type, ""),
                            slope_of_product(context_, element, result, renamed(operand)));
    } else {
        adjoint = consume(update, true, keep("wins", ir::binary(Op::Equal, renamed(operand), result)));
    }
    if (is_active(operand)) add(operand, adjoint);
}

/// A sum or a broadcast over the group.
ExprPtr Adjoints::gather(ir::Collective collective, const ExprPtr& value, const ExprPtr& position) {
    const ir::VariablePtr result = ir::variable("d_gathered", value->type, true);
    out_->push_back({.kind = StatementKind::Collective,
                     .targets = {result},
                     .args = position ? ir::Exprs{value, position} : ir::Exprs{value},
                     .collective = collective,
                     .location = location_});
    return ir::read(result);
}

void Adjoints::undo_collective(const ir::Statement& collective, const ExprPtr& result,
                               const ExprPtr& adjoint) {
    using ir::Collective;
    if (collective.collective == Collective::Broadcast) return undo_broadcast(collective, adjoint);
    const ExprPtr& value = collective.value();
    if (collective.collective == Collective::Scan) {
        // A scan from the other end. The total less the scan would lose small adjoints beside large ones.
        const ExprPtr mirror =
            keep("mirror",
                 ir::subtract(ir::subtract(size_of_group(), ir::index_constant(1)), position_in_group()));
        const ExprPtr scanned = gather(Collective::Scan, gather(Collective::Broadcast, adjoint, mirror));
        return add(value, gather(Collective::Broadcast, scanned, mirror));
    }
    const ExprPtr total = gather(Collective::Reduce, adjoint), zero = ir::constant(value->type, 0);
    if (collective.combine == Op::Add) return add(value, total);
    const ExprPtr wins = keep("wins", ir::binary(Op::Equal, renamed(value), result));
    const ExprPtr winners = gather(Collective::Reduce, ir::select(wins, ir::constant(value->type, 1), zero));
    add(value, ir::select(wins, ir::binary(Op::Divide, total, winners), zero));
}

void Adjoints::undo_broadcast(const ir::Statement& broadcast, const ExprPtr& adjoint) {
    if (!variation_) {
        variation_.emplace(context_.kernel.function.body, [](const ir::Expr& expr) {
            return expr.op == Op::GridId || (expr.op == Op::Query && expr.query == ir::Query::LocalId);
        });
    }
    const ExprPtr source = renamed(broadcast.args[1]), own = position_in_group(),
                  zero = ir::constant(adjoint->type, 0);
    if (!variation_->varies(broadcast.args[1])) {
        const ExprPtr total = gather(ir::Collective::Reduce, adjoint);
        return add(broadcast.value(), ir::select(ir::binary(Op::Equal, source, own), total, zero));
    }
    // Each work-item has asked for another's value, so each gets a sum of its own.
    const ir::VariablePtr owner = ir::variable("owner", ir::int64, true),
                          received = ir::variable("received", adjoint->type, true);
    ir::Block body;
    ir::Block* const outer = std::exchange(out_, &body);
    const ExprPtr total = gather(ir::Collective::Reduce,
                                 ir::select(ir::binary(Op::Equal, source, ir::read(owner)), adjoint, zero));
    body.push_back(ir::assign(
        received, ir::select(ir::binary(Op::Equal, own, ir::read(owner)), total, ir::read(received))));
    out_ = outer;
    out_->push_back(ir::assign(received, zero));
    out_->push_back(
        ir::count(owner, ir::index_constant(0), size_of_group(), ir::index_constant(1), std::move(body)));
    add(broadcast.value(), ir::read(received));
}

}  // namespace clary::passes
