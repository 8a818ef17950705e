#include "transpiler/sema/walk/loops.hpp"

#include <algorithm>
#include <utility>

#include "transpiler/ir/walk.hpp"
#include "transpiler/sema/access/merge.hpp"
#include "transpiler/sema/access/objects.hpp"
#include "transpiler/sema/access/scope.hpp"
#include "transpiler/sema/access/sequences.hpp"
#include "transpiler/sema/arrays/storage.hpp"
#include "transpiler/sema/values/aliasing.hpp"
#include "transpiler/sema/values/notes.hpp"
#include "transpiler/sema/values/promotion.hpp"
#include "transpiler/sema/walk/assignment.hpp"
#include "transpiler/sema/walk/expressions.hpp"
#include "transpiler/sema/walk/statements.hpp"

namespace clary::sema {
namespace {

using syntax::Kind;

/// Makes `edges` the target of break and continue while it lives.
class InLoop {
public:
    InLoop(Frame& frame, LoopEdges& edges) : frame_(frame), provisional_(edges.unrolled ? 0 : 1) {
        frame.loops.push_back(&edges);
        frame.provisional += provisional_;
    }
    ~InLoop() {
        frame_.loops.pop_back();
        frame_.provisional -= provisional_;
    }
    InLoop(const InLoop&) = delete;
    InLoop& operator=(const InLoop&) = delete;

private:
    Frame& frame_;
    int provisional_;
};

/// Fills in the loop's statement and types its body. Gives the bindings with which it can end by itself.
using LoopBuilder = std::function<std::optional<Bindings>(ir::Statement&)>;

ir::VariablePtr break_flag(ir::Block& before) {
    ir::VariablePtr flag = ir::variable("broke", ir::boolean);
    before.push_back(ir::assign(flag, ir::truth(false)));
    return flag;
}

/// Runs the else clause where the loop has ended by itself, and meets the paths that broke out.
void finish_loop(Frame& frame, const Node& otherwise, const std::optional<Bindings>& ended,
                 std::vector<Edge> breaks, const ir::VariablePtr& broke) {
    frame.reachable = ended.has_value();
    if (ended) frame.bindings = *ended;
    if (breaks.empty()) return statements(frame, otherwise);
    for (const Edge& edge : breaks) edge.code->push_back(ir::assign(broke, ir::truth(true)));
    ir::Block tail;
    {
        const BlockScope scope(frame, tail);
        statements(frame, otherwise);
        if (frame.reachable) breaks.push_back(leave(frame));
    }
    frame.emit(ir::branch(ir::negation(ir::read(broke)), std::move(tail)));
    merge(frame, breaks);
}

/// A counter ends with its loop, so a path that breaks out takes a copy.
void keep_counter(Frame& frame, Edge& edge, const ir::VariablePtr& counter) {
    for (std::size_t slot = 0; slot < edge.bindings.size(); ++slot) {
        const Binding* binding = edge.bindings[slot];
        if (binding == nullptr || !binding->value.expr || binding->value.expr->variable != counter) continue;
        const ir::VariablePtr own = own_variable(frame.locals[slot], {}, counter->type);
        edge.code->push_back(ir::assign(own, ir::read(counter), frame.location()));
        edge.bindings[slot] = new_binding(frame, {strong(ir::read(own))});
    }
}

/// Whether a binding at the head of a loop holds what the next look at the loop will make anew: an object, or
/// memory from before the loop.
bool is_short_lived(const Frame& frame, const Binding* head, const Binding* entry) {
    if (head == nullptr) return false;
    const std::set<Handle> earlier = entry != nullptr ? handles_of(frame, entry->value) : std::set<Handle>{};
    return std::ranges::any_of(handles_of(frame, head->value), [&](const Handle& handle) {
        return !handle->fixed || (is_owned(handle) && earlier.contains(handle));
    });
}

/// `level` tells apart the loops that one statement makes.
void loop(Frame& frame, const Node& node, const Node& otherwise, const LoopBuilder& build,
          std::size_t level = 0) {
    const Edge entry = leave(frame);
    Bindings head = entry.bindings;
    // Start from what an earlier look at an outer loop found, or nested loops would take exponential time.
    const std::pair key{&node, frame.unrolled_path + std::string(level, '+')};
    const JoinPoint point = frame.loop_points.try_emplace(key, frame.join_points++).first->second;
    Bindings& remembered = frame.loop_heads[key];
    for (std::size_t slot = 0; slot < remembered.size(); ++slot) {
        if (remembered[slot] == nullptr) remembered[slot] = head[slot];
    }
    if (!remembered.empty()) widen_head(frame, head, remembered, point);

    const std::optional<base::CompileError> earlier_error = frame.deferred;
    const std::size_t earlier_exits = frame.exits.size(), earlier_notes = count_notes(frame);
    ir::Statement statement;
    LoopEdges edges;
    std::optional<Bindings> ended;
    for (bool changed = true; changed;) {
        statement = {};
        edges = {};
        ended = frame.bindings = head;
        frame.reachable = true;
        frame.deferred = earlier_error;
        frame.exits.resize(earlier_exits);
        keep_notes(frame, earlier_notes);
        {
            const InLoop in_loop(frame, edges);
            const BlockScope scope(frame, statement.body);
            attempt(frame, [&] { ended = build(statement); });
            if (frame.reachable) edges.continues.push_back(leave(frame));
        }
        changed = false;
        for (const Edge& edge : edges.continues)
            changed = widen_head(frame, head, edge.bindings, point) || changed;
    }
    if (frame.provisional == 0 && frame.deferred) throw base::CompileError(frame.deferred->diagnostic);
    remembered = frame.provisional > 0 ? head : Bindings{};
    for (std::size_t slot = 0; slot < remembered.size(); ++slot) {
        if (head[slot] == entry.bindings[slot] || is_short_lived(frame, head[slot], entry.bindings[slot]))
            remembered[slot] = nullptr;
    }
    note_joins(frame, Role::Repeated, {&entry, 1}, head);
    note_joins(frame, Role::Repeated, edges.continues, head);
    conform(frame, entry, head, point);
    for (const Edge& edge : edges.continues) conform(frame, edge, head, point);
    for (Edge& edge : edges.breaks) {
        if (statement.kind == ir::StatementKind::For) keep_counter(frame, edge, statement.target());
    }
    const ir::VariablePtr broke = break_flag(*entry.code);
    frame.emit(std::move(statement));
    finish_loop(frame, otherwise, ended, std::move(edges.breaks), broke);
}

/// Whether the statements hold a break, or a continue, of the loop that they are the body of.
bool has_jump(const Node& node, Kind kind) {
    if (node.kind == Kind::For || node.kind == Kind::While) return has_jump(node.children.back(), kind);
    return node.kind == kind ||
           std::ranges::any_of(node.children, [&](const Node& child) { return has_jump(child, kind); });
}

/// Whether each break ends a side of an if, so that what follows the if can move into its other side.
bool breaks_are_guards(const ir::Block& block, int& allowance) {
    return std::all_of(block.begin(), block.end(), [&](const ir::Statement& statement) {
        if (statement.kind != ir::StatementKind::If || !ir::jumps(statement)) return true;
        return --allowance >= 0 && (ir::never_ends(statement.body) || ir::never_ends(statement.otherwise)) &&
               breaks_are_guards(statement.body, allowance) &&
               breaks_are_guards(statement.otherwise, allowance);
    });
}

void remove_breaks(ir::Block& block) {
    const auto first = std::find_if(block.begin(), block.end(), ir::jumps);
    if (first == block.end()) return;
    if (first->kind == ir::StatementKind::Break) return void(block.erase(first, block.end()));
    ir::append(ir::never_ends(first->body) ? first->otherwise : first->body,
               {std::make_move_iterator(first + 1), std::make_move_iterator(block.end())});
    block.erase(first + 1, block.end());
    remove_breaks(block.back().body);
    remove_breaks(block.back().otherwise);
}

/// Emits a loop that never repeats, as plain statements where that nests them only a little.
void emit_once(Frame& frame, ir::Statement once) {
    int allowance = 6;
    if (!breaks_are_guards(once.body, allowance)) return frame.emit(std::move(once));
    remove_breaks(once.body);
    if (ir::is_constant(once.condition())) return ir::append(*frame.block, std::move(once.body));
    frame.emit(ir::branch(once.condition(), std::move(once.body)));
}

void unrolled_loop(Frame& frame, const ForLoop& loop, const Value& iterable, const Sequence& sequence) {
    const Node& node = loop.node;
    const std::string outer_path = frame.unrolled_path;
    const ir::VariablePtr broke = break_flag(*frame.block);
    const bool jumps = has_jump(loop.statements, Kind::Break) || has_jump(loop.statements, Kind::Continue);
    LoopEdges edges{.unrolled = true};
    for (ir::Integer position = 0; position < sequence.length->integer && frame.reachable; ++position) {
        const InLoop in_loop(frame, edges);
        frame.unrolled_path = outer_path + "." + std::to_string(static_cast<std::int64_t>(position));
        frame.spend(100);
        const bool may_have_broken = !edges.breaks.empty();
        ir::Statement once{.kind = ir::StatementKind::While,
                           .args = {may_have_broken ? ir::negation(ir::read(broke)) : ir::truth(true)}};
        {
            std::optional<BlockScope> scope;
            if (jumps) scope.emplace(frame, once.body);
            // The body may have changed an item that is still to come.
            const Sequence present =
                frame.has_changed_objects
                    ? sequence_of(frame, refreshed(frame, iterable), frame.text_of(node[1]))
                    : Sequence{};
            assign_to(frame, node[0], (present.item ? present : sequence).item(ir::index_constant(position)));
            loop.body();
            if (!jumps) continue;
            if (frame.reachable) {
                edges.continues.push_back(leave(frame));
                frame.emit({.kind = ir::StatementKind::Break});
            }
        }
        emit_once(frame, std::move(once));
        merge(frame, std::exchange(edges.continues, {}));
    }
    frame.unrolled_path = outer_path;
    finish_loop(frame, loop.otherwise, frame.reachable ? std::optional(frame.bindings) : std::nullopt,
                std::move(edges.breaks), broke);
}

void add_assigned_names(const Node& node, bool is_target, std::set<std::string>& names) {
    if (is_target && node.kind == Kind::Name) names.insert(node.text);
    if (node.kind == Kind::Pattern && node.text == "as") names.insert(node[0].text);
    for (std::size_t index = 0; index < node.children.size(); ++index) {
        const bool leads = node.kind == Kind::AugAssign || node.kind == Kind::AnnAssign ||
                           node.kind == Kind::For || node.kind == Kind::NamedExpr;
        const bool is_index = node.kind == Kind::Subscript && index == 1;
        add_assigned_names(node[index],
                           node.kind == Kind::Assign ? index > 0
                           : leads                   ? index == 0
                                                     : is_target && !is_index,
                           names);
    }
}

void count_with(ir::Statement& statement, const ir::VariablePtr& counter, const ir::Exprs& range) {
    const ir::Integer step = ir::is_constant(range[2]) ? range[2]->integer : 0;
    statement.kind = ir::StatementKind::For;
    statement.targets = {counter};
    statement.args = range;
    statement.direction = step > 0 ? 1 : step < 0 ? -1 : 0;
    statement.step_fits = step == 1 || step == -1;
}

/// A product of sequences as the nest of loops that it stands for, from the one after `positions` inwards.
void nested_loops(Frame& frame, const ForLoop& whole, const std::vector<Sequence>& factors,
                  const ir::Exprs& positions) {
    const std::size_t level = positions.size();
    if (level == factors.size()) {
        Value items = compound(Value::Kind::Tuple, {});
        for (std::size_t index = 0; index < level; ++index)
            items.parts.push_back(factors[index].item(positions[index]));
        assign_to(frame, whole.node[0], items);
        return whole.body();
    }
    static const Node nothing;
    loop(
        frame, whole.node, level == 0 ? whole.otherwise : nothing,
        [&](ir::Statement& statement) -> std::optional<Bindings> {
            const Bindings head = frame.bindings;
            count_with(statement, ir::variable("k", ir::int64),
                       {ir::index_constant(0), factors[level].length, ir::index_constant(1)});
            ir::Exprs inner = positions;
            inner.push_back(ir::read(statement.target()));
            nested_loops(frame, whole, factors, inner);
            return head;
        },
        level);
}

}  // namespace

Value settled_iterable(Frame& frame, const ForLoop& loop) {
    const Node& node = loop.node;
    Value iterable = expression(frame, node[1]);
    any_part(iterable, [&](const Value& part) {
        if (part.is(Value::Kind::Iterator) && part.text == "generator")
            frame.fail(problem::unsupported, "a loop over a generator",
                       "Put its for and its if in the statement, or make it a list.");
        if (part.is_deferred() && loop.statements) frame.learn({.stored = {part.tree}});
        return false;
    });
    std::set<std::string> names;
    add_assigned_names(node[0], true, names);
    add_assigned_names(loop.statements, false, names);
    ir::VariableSet changing;
    for (const std::string& name : names) {
        const auto slot = frame.slots.find(name);
        if (slot == frame.slots.end()) continue;
        for (const ir::VariablePtr& variable : frame.locals[slot->second].variables)
            changing.insert(variable.get());
    }
    // Changing an object assigns its variables too.
    const bool holds_object = std::ranges::any_of(frame.bindings, [](const Binding* binding) {
        return binding != nullptr &&
               any_part(binding->value, [](const Value& part) { return part.identity != nullptr; });
    });
    for_each_leaf(iterable, [&](Value& leaf, const std::string& suffix) {
        // A range's start is read once anyway.
        if (iterable.is(Value::Kind::Range) && suffix == "_0") return;
        const bool changes =
            holds_object || leaf.expr->reads_memory || ir::any_expr(leaf.expr, [&](const ir::Expr& part) {
                return changing.contains(part.variable.get());
            });
        if (changes || !leaf.quotient.empty())
            leaf = frame.freeze(leaf, iterable.is(Value::Kind::Range) && suffix == "_1" ? "stop" : "item");
    });
    return iterable;
}

void while_loop(Frame& frame, const Node& node) {
    // The parts of `a and b` are tested in turn, so that those that need no statement stay in the loop's
    // head.
    constexpr std::size_t most_parts = 8;
    std::set<std::string> assigned;
    add_assigned_names(node[0], false, assigned);
    const bool splits = node[0].kind == Kind::BoolOp && node[0].text == "and" && assigned.empty() &&
                        node[0].children.size() <= most_parts;
    const std::vector<const Node*> parts = splits ? children_of(node[0]) : std::vector{&node[0]};
    loop(frame, node, node[2], [&](ir::Statement& statement) -> std::optional<Bindings> {
        statement.kind = ir::StatementKind::While;
        statement.args = {ir::truth(true)};
        bool can_end = false;
        for (const Node* part : parts) {
            const ExprPtr test = condition(frame, *part);
            if (statement.body.empty()) {
                statement.condition() = ir::both(statement.condition(), test);
            } else {
                frame.emit(ir::branch(ir::negation(test), {{.kind = ir::StatementKind::Break}}));
            }
            can_end = can_end || !ir::is_value(test, 1);
            frame.reachable = !ir::is_value(test, 0);
            if (!frame.reachable) break;
        }
        const Bindings tested = frame.bindings;
        statements(frame, node[1]);
        return can_end ? std::optional(tested) : std::nullopt;
    });
}

void for_loop(Frame& frame, const Node& node) {
    const ForLoop whole{node, [&] { statements(frame, node[2]); }, node[2], node[3]};
    loop_over(frame, whole, settled_iterable(frame, whole));
}

void loop_over(Frame& frame, const ForLoop& whole, const Value& iterable) {
    const Node& node = whole.node;
    const bool backwards = iterable.is(Value::Kind::Iterator) && iterable.text == "reversed" &&
                           iterable.parts[0].is(Value::Kind::Range) &&
                           ir::is_value(iterable.parts[0].parts[2].expr, 1);
    ir::Exprs range;
    Sequence sequence;
    {
        const LocationScope location(frame, node[1]);
        if (backwards || iterable.is(Value::Kind::Range)) {
            for (const Value& part : (backwards ? iterable.parts[0] : iterable).parts)
                range.push_back(as_index(frame, part, "a range"));
            const ExprPtr one = ir::index_constant(1);
            // The lowest int64 has no predecessor.
            if (backwards && frame.tuned()) range[1] = ir::binary(Op::Maximum, range[1], range[0]);
            if (backwards)
                range = {ir::subtract(range[1], one), ir::subtract(range[0], one), ir::index_constant(-1)};
        } else {
            sequence = sequence_of(frame, iterable, frame.text_of(node[1]));
            range = {ir::index_constant(0), sequence.length, ir::index_constant(1)};
        }
    }
    if (sequence.unroll) return unrolled_loop(frame, whole, iterable, sequence);
    if (iterable.is(Value::Kind::Iterator) && iterable.text == "product" && !iterable.parts.empty() &&
        !has_jump(whole.statements, Kind::Break)) {
        std::vector<Sequence> factors;
        for (const Value& factor : iterable.parts)
            factors.push_back(sequence_of(frame, factor, frame.text_of(node[1])));
        return nested_loops(frame, whole, factors, {});
    }
    const bool counts = !sequence.item && node[0].kind == Kind::Name;
    loop(frame, node, whole.otherwise, [&](ir::Statement& statement) -> std::optional<Bindings> {
        const Bindings head = frame.bindings;
        const ir::VariablePtr counter =
            ir::variable(counts && node[0].text != "_" ? node[0].text : "k", ir::int64);
        count_with(statement, counter, range);
        if (counts) {
            bind_name(frame, node[0].text, strong(ir::read(counter)));
        } else {
            assign_to(frame, node[0],
                      sequence.item ? sequence.item(ir::read(counter)) : strong(ir::read(counter)));
        }
        whole.body();
        return head;
    });
}

void jump(Frame& frame, const Node& node) {
    if (frame.loops.empty())
        frame.fail(problem::unsupported, "break or continue outside a loop", "Use return.");
    LoopEdges& edges = *frame.loops.back();
    const bool is_break = node.kind == Kind::Break;
    (is_break ? edges.breaks : edges.continues).push_back(leave(frame));
    frame.emit({.kind = is_break || edges.unrolled ? ir::StatementKind::Break : ir::StatementKind::Continue});
}

}  // namespace clary::sema
