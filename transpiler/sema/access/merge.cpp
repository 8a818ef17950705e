#include "transpiler/sema/access/merge.hpp"

#include <algorithm>
#include <utility>

#include "transpiler/sema/access/moves.hpp"
#include "transpiler/sema/access/scope.hpp"
#include "transpiler/sema/arrays/either.hpp"
#include "transpiler/sema/arrays/storage.hpp"
#include "transpiler/sema/values/aliasing.hpp"
#include "transpiler/sema/values/complex.hpp"
#include "transpiler/sema/values/memory.hpp"
#include "transpiler/sema/values/narrow.hpp"
#include "transpiler/sema/values/notes.hpp"

namespace clary::sema {
namespace {

struct Joiner {
    Frame& frame;
    const MakeVariable& make;
    Join join;
    /// Set for a variable. Most are dead where paths meet, so their arrays move only once typing has learnt
    /// to.
    Lessons* remedy = nullptr;

    std::optional<Value> leaves(const Value& a, const Value& b, const std::string& suffix,
                                bool is_extent = false) const {
        if (a.weak == b.weak && is_settled(a.expr) && ir::same(a.expr, b.expr))
            return bounded(number(a.expr, a.weak), a, b, is_extent);
        std::optional<Typed> common;
        if (a.expr->type.is_pointer() && b.expr->type.is_pointer()) {
            // A null pointer takes the other's address space.
            if (a.expr->type == b.expr->type || a.is_constant() || b.is_constant())
                common = {(a.is_constant() ? b : a).expr->type};
        } else {
            common = find_common_type(
                frame.context, join.at_loop_head && b.is_scalar() ? as_accumulator(a) : a, b, Widen::No);
        }
        if (!common) return std::nullopt;
        common = with_python_precision(*common, std::array{a, b});
        const bool from_arguments =
            a.expr->from_arguments && b.expr->from_arguments && (is_python_scalar(a) || is_python_scalar(b));
        const ir::VariablePtr variable = make(suffix, common->type, from_arguments);
        for (const Value* side : {&a, &b}) frame.note_flow(variable, side->expr);
        return bounded(number(ir::read(variable), common->weak), a, b, is_extent);
    }

    Value bounded(Value joined, const Value& a, const Value& b, bool is_extent) const {
        // A sum that starts from a constant has 64 bits already.
        if (!join.at_loop_head || !a.weak) joined.narrow = joined_bounds(a, b, join.at_loop_head);
        if (!joined.is_constant() && (is_extent || a.longest >= 0 || b.longest >= 0) &&
            std::min(longest_of(a), longest_of(b)) >= 0) {
            const bool grows = join.at_loop_head && !a.is_constant() && longest_of(b) > a.longest;
            joined.longest = grows ? -1 : std::max(longest_of(a), longest_of(b));
        }
        return joined;
    }

    std::optional<Value> values(const Value& a, const Value& b, const std::string& suffix) const {
        if (a.is(Value::Kind::Number) && b.is(Value::Kind::Number)) return leaves(a, b, suffix);
        if ((a.is(Value::Kind::Complex) && b.is_scalar()) || (b.is(Value::Kind::Complex) && a.is_scalar())) {
            return values(as_complex(frame, a), as_complex(frame, b), suffix);
        }
        if (a.is_array() || b.is_array()) return arrays(a, b, suffix);
        return parts(a, b, suffix);
    }

    std::optional<Value> parts(const Value& a, const Value& b, const std::string& suffix) const {
        if (!same_form(a, b)) return std::nullopt;
        Value joined = a;
        if (joined.read_only.empty()) joined.read_only = b.read_only;
        joined.is_sliced = a.is_sliced || b.is_sliced;
        joined.has_gaps = a.has_gaps || b.has_gaps;
        // An object that is another variable's at the head of a loop is not that variable's in the next pass.
        if (a.identity != b.identity || (join.at_loop_head && is_made_at(frame, a.identity, join.point)))
            joined.identity = identity(a.identity, b.identity, suffix);
        for (std::size_t index = 0; index < a.parts.size(); ++index) {
            const std::string own = suffix + part_suffix(a, index);
            const bool is_extent = a.is_array() && &a.parts[index] >= &extent_of(a, 0) &&
                                   &a.parts[index] <= &extent_of(a, a.rank - 1);
            std::optional<Value> part = is_extent ? leaves(a.parts[index], b.parts[index], own, true)
                                                  : values(a.parts[index], b.parts[index], own);
            if (!part) return std::nullopt;
            joined.parts[index] = std::move(*part);
        }
        if (joined.is(Value::Kind::Pointer)) joined.type.space = joined.parts.back().expr->type.space;
        return joined;
    }

    Handle identity(const Handle& a, const Handle& b, const std::string& suffix) const {
        Handle token = join.owns(frame, a, suffix)   ? a
                       : join.owns(frame, b, suffix) ? b
                                                     : new_identity(join.name);
        StandIn& stand_in = frame.stand_ins[token];
        stand_in.point = join.point;
        stand_in.owner = join.owner(suffix);
        for (const Handle& side : {a, b}) {
            if (side) stand_in.origins.insert(side);
        }
        return token;
    }

    std::optional<Value> either(Value a, Value b, const std::string& suffix) const {
        // A path with only one side takes any value for the other.
        for (std::size_t side = a.parts.size() - 2; side < a.parts.size(); ++side) {
            if (a.parts[side].is(Value::Kind::None)) a.parts[side] = b.parts[side];
            if (b.parts[side].is(Value::Kind::None)) b.parts[side] = a.parts[side];
        }
        if (!can_choose_pointer(frame, a.parts.end()[-2], b.parts.end()[-2], join.key)) return std::nullopt;
        return parts(a, b, suffix);
    }

    std::optional<Value> arrays(const Value& a, const Value& b, const std::string& suffix) const {
        const auto is_one_number = [](const Value& value) {
            return value.is_scalar() || value.is(Value::Kind::Complex);
        };
        if (a.rank != b.rank && !is_one_number(a) && !is_one_number(b)) return std::nullopt;
        const bool is_settled_here =
            join.owns(frame, storage_of(a), suffix) || join.owns(frame, storage_of(b), suffix);
        const bool must_move = is_settled_here ? !same_value(a, b) : join.at_loop_head && expires(frame, b);
        if (!must_move && a.rank == b.rank &&
            ((a.is_deferred() && a.rule == b.rule) || can_choose_pointer(frame, a, b, join.key)))
            return parts(with_strides_like(a, b), with_strides_like(b, a), suffix);

        const bool is_mixed =
            a.is_either || b.is_either || is_others_memory(frame, a) != is_others_memory(frame, b);
        if (is_mixed && a.rank == b.rank && a.type == b.type && !a.type.record &&
            frame.context.lessons.aliased.contains(join.key))
            return either(as_either(frame, a), as_either(frame, b), suffix);

        if (remedy != nullptr) {
            remedy->moved.insert(join.key);
            if (!frame.context.lessons.moved.contains(join.key)) return std::nullopt;
        }
        const auto moved = moved_together(frame, a, b, join, suffix);
        return moved ? parts(moved->first, moved->second, suffix) : std::nullopt;
    }
};

/// Converts what one path has to what all the paths have.
struct Converter {
    Frame& frame;
    JoinPoint point;
    Moves moves;

    void add(const Value& source, const Value& joined, ir::Exprs& leaves) {
        if (source.is(Value::Kind::None)) {
            for (const ExprPtr& leaf : leaves_of(joined))
                leaves.push_back(is_settled(leaf) ? leaf : ir::constant(leaf->type, 0));
            return;
        }
        if (joined.is(Value::Kind::Number))
            return leaves.push_back(is_settled(joined.expr) ? joined.expr
                                                            : convert(frame, source, joined.expr->type));
        const Value same = is_made_at(frame, storage_of(joined), point) && !same_value(source, joined)
                               ? moves.add(frame, source, joined)
                           : joined.is_either           ? as_either(frame, source)
                           : source.kind != joined.kind ? as_complex(frame, source)
                                                        : with_strides_like(source, joined);
        for (std::size_t index = 0; index < joined.parts.size(); ++index)
            add(same.parts[index], joined.parts[index], leaves);
    }
};

void assign_leaves(Frame& frame, ir::Block& block, const Value& joined, const ir::Exprs& sources) {
    const ir::Exprs targets = leaves_of(joined);
    for (std::size_t index = 0; index < targets.size(); ++index) {
        if (is_settled(targets[index]) || (!sources.empty() && ir::same(targets[index], sources[index])))
            continue;
        const ExprPtr source = sources.empty() ? ir::constant(targets[index]->type, 0) : sources[index];
        block.push_back(ir::assign(targets[index]->variable, source, frame.location()));
    }
}

const Binding* join_bindings(Frame& frame, std::size_t slot, const Binding* a, const Binding* b,
                             JoinPoint point, bool at_loop_head) {
    if (a == b) return a;
    const Binding &first = a != nullptr ? *a : *b, &second = b != nullptr ? *b : *a;
    if (!first.conflict.empty()) return &first;
    if (!second.conflict.empty()) return &second;
    const MakeVariable make = [&](const std::string& suffix, const Type& type, bool from_arguments) {
        return own_variable(frame.locals[slot], suffix, type, from_arguments);
    };
    const std::string& name = frame.locals[slot].name;
    Lessons remedy;
    std::optional<Value> value =
        Joiner{frame, make, {point, {&frame.tree, name}, name, slot, at_loop_head}, &remedy}.values(
            first.value, second.value, {});
    if (!value)
        return new_binding(frame, {.conflict = {describe(first.value), describe(second.value)},
                                   .remedy = std::move(remedy)});
    const bool maybe_unassigned =
        a == nullptr || b == nullptr || first.maybe_unassigned || second.maybe_unassigned;
    if (a != nullptr && a->maybe_unassigned == maybe_unassigned && a->value.quotient.empty() &&
        same_value(a->value, *value)) {
        return a;
    }
    return new_binding(frame, {std::move(*value), maybe_unassigned});
}

/// Every pass through a loop gets the same memory for an array that the loop makes. A private array is copied
/// out of it in time, but that would not do for a pointer or for local memory.
bool cannot_outlive_pass(const Frame& frame, const Binding* binding) {
    return binding != nullptr && !frame.loops_around_array.empty() &&
           any_part(binding->value, [&](const Value& part) {
               const bool is_local =
                   part.is(Value::Kind::Array) && array_parts(part).base->type.space == ir::Space::Local;
               return (is_local || part.is(Value::Kind::Pointer) || is_reference(part)) &&
                      expires(frame, part);
           });
}

/// How often the stand-ins of a loop's head lead to each other. Until that settles, their sharing is not all
/// known.
std::size_t count_links(const Frame& frame, JoinPoint point) {
    std::size_t links = 0;
    for (const auto& [handle, stand_in] : frame.stand_ins) {
        if (stand_in.point != point) continue;
        links += std::ranges::count_if(origins_of(frame, handle), [&](const Handle& origin) {
            return is_made_at(frame, origin, point);
        });
    }
    return links;
}

ExprPtr select_leaf(const ExprPtr& condition, const ExprPtr& if_true, const ExprPtr& if_false) {
    if (if_true->type == ir::boolean && ir::is_value(if_false, 0)) return ir::both(condition, if_true);
    if (if_true->type == ir::boolean && ir::is_value(if_true, 1)) return ir::either(condition, if_false);
    return ir::select(condition, if_true, if_false);
}

}  // namespace

std::optional<Value> join_values(Frame& frame, const Value& a, const Value& b, const MakeVariable& make,
                                 const Join& join) {
    return Joiner{frame, make, join}.values(a, b, {});
}

ir::Exprs converted_leaves(Frame& frame, const Value& source, const Value& joined, JoinPoint point) {
    ir::Exprs leaves;
    Converter converter{frame, point};
    converter.add(source, joined, leaves);
    converter.moves.emit(frame);
    return leaves;
}

Edge leave(Frame& frame) {
    frame.reachable = false;
    return {frame.bindings, frame.emit_pending()};
}

void merge(Frame& frame, const std::vector<Edge>& edges) {
    frame.reachable = !edges.empty();
    if (edges.empty()) return;
    const JoinPoint point = frame.join_points++;
    frame.bindings = edges.front().bindings;
    for (std::size_t index = 1; index < edges.size(); ++index) {
        const Bindings& other = edges[index].bindings;
        for (std::size_t slot = 0; slot < other.size(); ++slot) {
            if (frame.bindings[slot] == other[slot]) continue;
            frame.bindings[slot] =
                join_bindings(frame, slot, frame.bindings[slot], other[slot], point, false);
        }
    }
    for (const Edge& edge : edges) conform(frame, edge, frame.bindings, point);
    note_joins(frame, Role::Merged, edges, frame.bindings);
}

bool widen_head(Frame& frame, Bindings& head, const Bindings& other, JoinPoint point) {
    const std::size_t links = count_links(frame, point);
    bool changed = false;
    for (std::size_t slot = 0; slot < head.size(); ++slot) {
        if (head[slot] == other[slot]) continue;
        const Binding* arriving = other[slot];
        if (cannot_outlive_pass(frame, arriving)) {
            arriving = new_binding(
                frame,
                {.conflict = {fmt::format("'{}' is in an array that an earlier pass through the loop made",
                                          frame.locals[slot].name)},
                 .problem = &problem::misplaced_array});
        }
        const Binding* joined = join_bindings(frame, slot, head[slot], arriving, point, true);
        changed = changed || joined != head[slot];
        head[slot] = joined;
    }
    return changed || count_links(frame, point) != links;
}

void conform(Frame& frame, const Edge& edge, const Bindings& target, JoinPoint point) {
    const BlockScope scope(frame, *edge.code, 0);
    Converter converter{frame, point};
    std::vector<std::pair<std::size_t, ir::Exprs>> converted;
    for (std::size_t slot = 0; slot < target.size(); ++slot) {
        const Binding *from = edge.bindings[slot], *to = target[slot];
        if (from == to || !to->conflict.empty()) continue;
        ir::Exprs& leaves = converted.emplace_back(slot, ir::Exprs{}).second;
        if (from != nullptr) converter.add(from->value, to->value, leaves);
    }
    converter.moves.emit(frame);
    for (const auto& [slot, leaves] : converted) {
        const Binding *from = edge.bindings[slot], *to = target[slot];
        assign_leaves(frame, *edge.code, to->value, leaves);
        if (to->maybe_unassigned && frame.context.checked && (from == nullptr || !from->maybe_unassigned)) {
            Local& local = frame.locals[slot];
            if (!local.assigned_flag)
                local.assigned_flag = ir::variable(local.name + "_assigned", ir::boolean);
            edge.code->push_back(
                ir::assign(local.assigned_flag, ir::truth(from != nullptr), frame.location()));
        }
    }
}

Value choose(Frame& frame, const ExprPtr& condition, const std::function<Value()>& if_true,
             const std::function<Value()>& if_false, std::string_view what) {
    if (ir::is_constant(condition)) return condition->integer != 0 ? if_true() : if_false();
    const Bindings before = frame.bindings;
    std::array<ir::Block, 2> blocks;
    std::array<Value, 2> values;
    std::vector<Edge> edges;
    for (const int side : {0, 1}) {
        const BlockScope scope(frame, blocks[side]);
        values[side] = side == 0 ? if_true() : if_false();
        if (frame.context.lessons.aliased.contains({frame.node, {}}))
            values[side] = held(frame, std::move(values[side]), "chosen");
        edges.push_back({std::exchange(frame.bindings, before), std::make_shared<ir::Block>()});
    }
    const JoinPoint point = frame.join_points++;
    const MakeVariable make = [](const std::string& suffix, const Type& type, bool from_arguments) {
        return ir::variable("chosen" + suffix, type, true, from_arguments);
    };
    std::optional<Value> joined = join_values(frame, values[0], values[1], make, {point, {frame.node, {}}});
    if (!joined) frame.fail(problem::no_common_type, what, describe(values[0]), describe(values[1]));
    std::array<ir::Exprs, 2> leaves;
    for (const int side : {0, 1}) {
        const BlockScope scope(frame, blocks[side]);
        leaves[side] = converted_leaves(frame, values[side], *joined, point);
    }
    merge(frame, edges);

    bool needs_branch = false;
    for (const int side : {0, 1}) {
        // Scheduling evaluates both arms of an expression, so a load that a condition protects needs a
        // statement.
        const bool loads = std::any_of(leaves[side].begin(), leaves[side].end(),
                                       [](const ExprPtr& leaf) { return leaf->reads_memory; });
        needs_branch =
            needs_branch || !blocks[side].empty() || !edges[side].code->empty() || (loads && frame.tuned());
    }
    if (needs_branch) {
        for (const int side : {0, 1}) {
            assign_leaves(frame, blocks[side], *joined, leaves[side]);
            ir::append(blocks[side], std::move(*edges[side].code));
        }
        frame.emit(ir::branch(condition, std::move(blocks[0]), std::move(blocks[1])));
        return *joined;
    }
    const ExprPtr test = leaves[0].size() > 1 ? frame.share(condition, "condition") : condition;
    std::size_t index = 0;
    for_each_leaf(*joined, [&](Value& leaf, const std::string&) {
        if (!is_settled(leaf.expr)) leaf.expr = select_leaf(test, leaves[0][index], leaves[1][index]);
        ++index;
    });
    return *joined;
}

}  // namespace clary::sema
