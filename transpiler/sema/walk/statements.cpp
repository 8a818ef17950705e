#include "transpiler/sema/walk/statements.hpp"

#include "transpiler/ir/walk.hpp"
#include "transpiler/sema/access/merge.hpp"
#include "transpiler/sema/access/scope.hpp"
#include "transpiler/sema/values/notes.hpp"
#include "transpiler/sema/values/promotion.hpp"
#include "transpiler/sema/walk/assignment.hpp"
#include "transpiler/sema/walk/calls.hpp"
#include "transpiler/sema/walk/expressions.hpp"
#include "transpiler/sema/walk/loops.hpp"
#include "transpiler/sema/walk/match.hpp"
#include "transpiler/sema/walk/names.hpp"
#include "transpiler/sema/walk/results.hpp"

namespace clary::sema {
namespace {

using syntax::Kind;

/// The message of an assert, with room for two integers from an f-string. Other values appear as written.
void add_assert_message(Frame& frame, const Node& node, std::vector<std::string>& message,
                        ir::Exprs& values) {
    if (node.kind == Kind::JoinedStr) {
        for (const Node& part : node.children) add_assert_message(frame, part, message, values);
        return;
    }
    const Node& shown = node.kind == Kind::FormattedValue ? node[0] : node;
    const bool simple = shown.kind == Kind::Constant || shown.kind == Kind::Name;
    const bool maybe_unassigned = shown.kind == Kind::Name && frame.slots.contains(shown.text) &&
                                  (frame.bindings[frame.slots.at(shown.text)] == nullptr ||
                                   frame.bindings[frame.slots.at(shown.text)]->maybe_unassigned);
    const Value value = simple && !maybe_unassigned ? expression(frame, shown) : Value{};
    if (value.is(Value::Kind::Text)) {
        message.back() += value.text;
    } else if (value.is_scalar() && value.expr->type.is_integer() && value.expr->type != ir::uint64 &&
               values.size() < 2) {
        values.push_back(convert(frame, value, ir::int64));
        message.emplace_back();
    } else {
        message.back() += "{" + frame.text_of(shown) + "}";
    }
}

/// A work-item goes on after a fault, since its group may wait for it. But at the end of a helper it needs no
/// result.
void end_after_fault(Frame& frame) {
    if (frame.caller != nullptr && frame.last_statements.contains(frame.node))
        leave_function(frame, {}, true);
}

void assert_statement(Frame& frame, const Node& node) {
    const ExprPtr holds = condition(frame, node[0]);
    std::vector<std::string> message{node[1] ? "" : "assertion failed"};
    ir::Exprs values;
    if (node[1]) add_assert_message(frame, node[1], message, values);
    frame.check(holds, {manifest::FaultKind::Assertion, message, "the assertion"}, values);
    if (node[0].kind == Kind::Constant && ir::is_value(holds, 0)) end_after_fault(frame);
}

void raise_statement(Frame& frame, const Node& node) {
    const bool is_call = node[0].kind == Kind::Call;
    const Node& named = is_call ? node[0][0] : node[0];
    const std::string type = named && !is_other_object(frame, named) ? expression(frame, named).text : "";
    if (!(type.starts_with("builtins.") || type.starts_with("numpy.")) ||
        !(type.ends_with("Error") || type.ends_with("Exception")))
        frame.fail(problem::unsupported, "raising anything but a built-in error",
                   "Raise one such as ValueError('what is wrong').");

    ir::Fault fault{manifest::FaultKind::Value, {""}, "the raise", false, type};
    ir::Exprs values;
    if (is_call && node[0].children.size() > 1) add_assert_message(frame, node[0][1], fault.message, values);
    using manifest::FaultKind;
    for (const auto& [name, kind] : {std::pair{"Index", FaultKind::Index},
                                     {"ZeroDivision", FaultKind::ZeroDivision},
                                     {"Value", FaultKind::Value},
                                     {"Assertion", FaultKind::Assertion}}) {
        if (type == fmt::format("builtins.{}Error", name)) fault = {kind, fault.message, fault.subject};
    }
    frame.always_check(ir::truth(false), std::move(fault), values);
    end_after_fault(frame);
}

void statement(Frame& frame, const Node& node) {
    const LocationScope location(frame, node);
    note(frame, Role::Reached);
    switch (node.kind) {
        case Kind::Assign:
        case Kind::AugAssign:
        case Kind::AnnAssign: return assignment_statement(frame, node);
        case Kind::If:
            return branch_on(
                frame, condition(frame, node[0]), [&] { statements(frame, node[1]); },
                [&] { statements(frame, node[2]); });
        case Kind::Match: return match_statement(frame, node);
        case Kind::Raise: return raise_statement(frame, node);
        case Kind::While: return while_loop(frame, node);
        case Kind::For: return for_loop(frame, node);
        case Kind::Break:
        case Kind::Continue: return jump(frame, node);
        case Kind::Return:
            return leave_function(frame, node[0] ? expression(frame, node[0], ZeroD::Keep) : Value{});
        case Kind::Assert: return assert_statement(frame, node);
        case Kind::FunctionDef: return assign_name(frame, node.text, nested_function(frame, node));
        case Kind::Pass: return;
        case Kind::Expression: expression(frame, node[0]); return;
        default: refuse_syntax(frame, node);
    }
}

}  // namespace

void branch_on(Frame& frame, const ExprPtr& test, const std::function<void()>& if_true,
               const std::function<void()>& if_false) {
    if (ir::is_constant(test)) return test->integer != 0 ? if_true() : if_false();
    const Bindings before = frame.bindings;
    std::array<ir::Block, 2> blocks;
    std::vector<Edge> edges;
    for (const int side : {0, 1}) {
        const BlockScope scope(frame, blocks[side]);
        frame.bindings = before;
        frame.reachable = true;
        side == 0 ? if_true() : if_false();
        if (frame.reachable) edges.push_back(leave(frame));
    }
    frame.emit(ir::branch(test, std::move(blocks[0]), std::move(blocks[1])));
    merge(frame, edges);
}

void attempt(Frame& frame, const std::function<void()>& work) {
    if (frame.provisional == 0) return work();
    try {
        work();
    } catch (const base::CompileError& error) {
        const std::string& kind = error.diagnostic.kind;
        if (kind == problem::too_large.kind || kind == problem::too_deep.kind) throw;
        if (!frame.deferred) frame.deferred = error;
        frame.reachable = true;
        frame.spend(100);
    }
}

void statements(Frame& frame, const Node& block) {
    for (const Node& node : block.children) {
        if (frame.reachable) attempt(frame, [&] { statement(frame, node); });
    }
}

void resolve_pending(ir::Block& block) {
    ir::for_each_block(block, [](ir::Block& inner) {
        ir::Block resolved;
        resolved.reserve(inner.size());
        for (ir::Statement& statement : inner) {
            if (statement.kind == ir::StatementKind::Pending) {
                resolve_pending(*statement.pending);
                ir::append(resolved, std::move(*statement.pending));
            } else {
                resolved.push_back(std::move(statement));
            }
        }
        inner = std::move(resolved);
    });
}

}  // namespace clary::sema
