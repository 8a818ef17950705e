#include "transpiler/sema/access/merge.hpp"

#include <algorithm>

#include "transpiler/sema/access/scope.hpp"
#include "transpiler/sema/values/complex.hpp"
#include "transpiler/sema/values/narrow.hpp"
#include "transpiler/sema/values/notes.hpp"

namespace clary::sema {
namespace {

struct Joiner {
    Frame& frame;
    const MakeVariable& make;
    bool at_loop_head = false;

    std::optional<Value> leaves(const Value& a, const Value& b, const std::string& suffix) const {
        if (a.weak == b.weak && is_settled(a.expr) && ir::same(a.expr, b.expr))
            return bounded(number(a.expr, a.weak), a, b);
        std::optional<Typed> common;
        if (a.expr->type.is_pointer() && b.expr->type.is_pointer()) {
            // A null pointer takes the other's address space.
            if (a.expr->type == b.expr->type || a.is_constant() || b.is_constant())
                common = {(a.is_constant() ? b : a).expr->type};
        } else {
            common = find_common_type(frame.context, at_loop_head && b.is_scalar() ? as_accumulator(a) : a, b,
                                      Widen::No);
        }
        if (!common) return std::nullopt;
        common = with_python_precision(*common, std::array{a, b});
        const bool from_arguments =
            a.expr->from_arguments && b.expr->from_arguments && (is_python_scalar(a) || is_python_scalar(b));
        return bounded(number(ir::read(make(suffix, common->type, from_arguments)), common->weak), a, b);
    }

    Value bounded(Value joined, const Value& a, const Value& b) const {
        // A sum that starts from a constant has 64 bits already.
        if (!at_loop_head || !a.weak) joined.narrow = joined_bounds(a, b, at_loop_head);
        return joined;
    }

    std::optional<Value> values(const Value& a, const Value& b, const std::string& suffix) const {
        if (a.is(Value::Kind::Number) && b.is(Value::Kind::Number)) return leaves(a, b, suffix);
        if ((a.is(Value::Kind::Complex) && b.is_scalar()) || (b.is(Value::Kind::Complex) && a.is_scalar())) {
            return values(as_complex(frame, a), as_complex(frame, b), suffix);
        }
        if (!same_form(a, b)) return std::nullopt;
        Value joined = a;
        if (joined.text.empty()) joined.text = b.text;
        for (std::size_t index = 0; index < a.parts.size(); ++index) {
            std::optional<Value> part =
                values(a.parts[index], b.parts[index], suffix + part_suffix(a, index));
            if (!part) return std::nullopt;
            joined.parts[index] = std::move(*part);
        }
        if (joined.is(Value::Kind::Pointer)) joined.type.space = joined.parts.back().expr->type.space;
        return joined;
    }
};

void add_converted(Frame& frame, const Value& source, const Value& joined, ir::Exprs& leaves) {
    if (joined.is(Value::Kind::Number)) {
        leaves.push_back(is_settled(joined.expr) ? joined.expr : convert(frame, source, joined.expr->type));
    } else if (source.kind != joined.kind) {
        add_converted(frame, as_complex(frame, source), joined, leaves);
    } else {
        for (std::size_t index = 0; index < joined.parts.size(); ++index) {
            add_converted(frame, source.parts[index], joined.parts[index], leaves);
        }
    }
}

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
                             bool at_loop_head) {
    if (a == b) return a;
    const Binding &first = a != nullptr ? *a : *b, &second = b != nullptr ? *b : *a;
    if (!first.conflict.empty()) return &first;
    if (!second.conflict.empty()) return &second;
    const MakeVariable make = [&](const std::string& suffix, const Type& type, bool from_arguments) {
        return own_variable(frame.locals[slot], suffix, type, from_arguments);
    };
    std::optional<Value> value = Joiner{frame, make, at_loop_head}.values(first.value, second.value, {});
    if (!value) return new_binding(frame, {.conflict = {describe(first.value), describe(second.value)}});
    const bool maybe_unassigned =
        a == nullptr || b == nullptr || first.maybe_unassigned || second.maybe_unassigned;
    if (a != nullptr && a->maybe_unassigned == maybe_unassigned && a->value.quotient.empty() &&
        same_value(a->value, *value)) {
        return a;
    }
    return new_binding(frame, {std::move(*value), maybe_unassigned});
}

/// Every pass through a loop gets the same memory for an array that the loop makes.
bool holds_array_of_this_loop(const Frame& frame, const Binding* binding) {
    if (binding == nullptr || frame.loops_around_array.empty()) return false;
    const ir::Exprs leaves = leaves_of(binding->value);
    return std::any_of(leaves.begin(), leaves.end(), [&](const ExprPtr& leaf) {
        const auto found = frame.loops_around_array.find(leaf->variable.get());
        return found != frame.loops_around_array.end() && found->second > frame.loops.size();
    });
}

ExprPtr select_leaf(const ExprPtr& condition, const ExprPtr& if_true, const ExprPtr& if_false) {
    if (if_true->type == ir::boolean && ir::is_value(if_false, 0)) return ir::both(condition, if_true);
    if (if_true->type == ir::boolean && ir::is_value(if_true, 1)) return ir::either(condition, if_false);
    return ir::select(condition, if_true, if_false);
}

}  // namespace

std::optional<Value> join_values(Frame& frame, const Value& a, const Value& b, const MakeVariable& make) {
    return Joiner{frame, make}.values(a, b, {});
}

ir::Exprs converted_leaves(Frame& frame, const Value& source, const Value& joined) {
    ir::Exprs leaves;
    add_converted(frame, source, joined, leaves);
    return leaves;
}

Edge leave(Frame& frame) {
    frame.reachable = false;
    return {frame.bindings, frame.emit_pending()};
}

void merge(Frame& frame, const std::vector<Edge>& edges) {
    frame.reachable = !edges.empty();
    if (edges.empty()) return;
    frame.bindings = edges.front().bindings;
    for (std::size_t index = 1; index < edges.size(); ++index) {
        const Bindings& other = edges[index].bindings;
        for (std::size_t slot = 0; slot < other.size(); ++slot) {
            if (frame.bindings[slot] == other[slot]) continue;
            frame.bindings[slot] = join_bindings(frame, slot, frame.bindings[slot], other[slot], false);
        }
    }
    for (const Edge& edge : edges) conform(frame, edge, frame.bindings);
    note_joins(frame, "merged", edges, frame.bindings);
}

bool widen_head(Frame& frame, Bindings& head, const Bindings& other) {
    bool changed = false;
    for (std::size_t slot = 0; slot < head.size(); ++slot) {
        if (head[slot] == other[slot]) continue;
        const Binding* arriving = other[slot];
        if (holds_array_of_this_loop(frame, arriving)) {
            arriving =
                new_binding(frame, {.conflict = {"an array that an earlier pass through the loop made"}});
        }
        const Binding* joined = join_bindings(frame, slot, head[slot], arriving, true);
        changed = changed || joined != head[slot];
        head[slot] = joined;
    }
    return changed;
}

void conform(Frame& frame, const Edge& edge, const Bindings& target) {
    for (std::size_t slot = 0; slot < target.size(); ++slot) {
        const Binding *from = edge.bindings[slot], *to = target[slot];
        if (from == to || !to->conflict.empty()) continue;
        assign_leaves(frame, *edge.code, to->value,
                      from != nullptr ? converted_leaves(frame, from->value, to->value) : ir::Exprs{});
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
        edges.push_back({std::exchange(frame.bindings, before), std::make_shared<ir::Block>()});
    }
    const MakeVariable make = [](const std::string& suffix, const Type& type, bool from_arguments) {
        return ir::variable("chosen" + suffix, type, true, from_arguments);
    };
    std::optional<Value> joined = join_values(frame, values[0], values[1], make);
    if (!joined) frame.fail(problem::no_common_type, what, describe(values[0]), describe(values[1]));
    const std::array leaves{converted_leaves(frame, values[0], *joined),
                            converted_leaves(frame, values[1], *joined)};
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
