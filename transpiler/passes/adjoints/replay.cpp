#include "transpiler/passes/adjoints/replay.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "transpiler/ir/build.hpp"

namespace clary::passes {

using ir::ExprPtr;
using ir::StatementKind;

Renaming fresh_names(const std::vector<ir::VariablePtr>& variables) {
    Renaming names;
    for (const ir::VariablePtr& variable : variables)
        names.emplace_back(variable,
                           ir::read(ir::variable(variable->name, variable->type, variable->temporary)));
    return names;
}

Statements stores_in(const Slice& slice, const ir::Statement& outer, const Hazards& hazards) {
    Statements stores = hazards.within(outer, Hazards::Use::Write);
    std::erase_if(stores, [&](const ir::Statement* store) { return !slice.keeps(*store); });
    return stores;
}

Replay::Replay(ReverseContext& context)
    : context_(context), has_while_(ir::contains(context.kernel.function.body, StatementKind::While)) {}

ExprPtr Replay::value_of(const ir::VariablePtr& variable) const {
    const auto found = names_.find(variable.get());
    return found == names_.end() ? ir::constant(variable->type, 0) : found->second;
}

Renaming Replay::exchange(const Renaming& names) {
    Renaming before;
    for (const auto& [variable, name] : names) {
        before.emplace_back(variable, std::exchange(names_[variable.get()], name));
        if (!name) names_.erase(variable.get());
    }
    return before;
}

void Replay::note_reads(const ir::Block& block) {
    ir::for_each_expr(block, [&](const ExprPtr& node) {
        if (node->variable) read_.insert(node->variable);
    });
}

ir::Block Replay::run(const ir::Statement& statement, const Slice& slice, const Renaming& after,
                      Snapshots& snapshots, const ir::VariablePtr& trips) {
    ir::Block out;
    if (statement.kind != StatementKind::If && !ir::is_loop(statement)) {
        copy(statement, slice, &snapshots, out);
        if (!out.back().targets.empty()) out.back().target() = after[0].second->variable;
        return out;
    }
    for (const auto& [variable, name] : after) {
        if (slice.variables.contains(variable.get()))
            out.push_back(ir::assign(name->variable, value_of(variable)));
    }
    if (trips) out.push_back(ir::assign(trips, ir::index_constant(0)));
    const Renaming before = exchange(after);
    copy(statement, slice, &snapshots, out);
    exchange(before);
    if (trips) {
        ir::Block& body = out.back().body;
        body.insert(body.begin(),
                    ir::assign(trips, ir::binary(ir::Op::Add, ir::read(trips), ir::index_constant(1), true)));
    }
    return out;
}

ir::Block Replay::copy(const ir::Block& block, const Slice& slice, Snapshots* snapshots) {
    ir::Block out;
    for (const ir::Statement& statement : block) {
        if (slice.keeps(statement)) {
            copy(statement, slice, snapshots, out);
        } else if (statement.kind == StatementKind::Check) {
            ir::append(out, cheap_check(statement, [&](const ir::VariablePtr& variable) {
                           return slice.variables.contains(variable.get());
                       }));
        }
    }
    return out;
}

ir::Block Replay::cheap_check(const ir::Statement& check,
                              const std::function<bool(const ir::VariablePtr&)>& is_known) const {
    // The guards keep the code safe, and the primal reports the fault. But only a check ends a while loop
    // that a fault has left without the value that it waits for.
    if (!has_while_ || check.condition()->reads_memory || ir::is_constant(check.condition())) return {};
    const auto is_missing = [&](const ir::Expr& node) {
        return node.variable && names_.contains(node.variable.get()) && !is_known(node.variable);
    };
    if (ir::any_expr(check.condition(), is_missing)) return {};
    ir::Statement copy = check;
    for (ExprPtr& arg : copy.args)
        arg = arg->reads_memory || ir::any_expr(arg, is_missing) ? ir::constant(arg->type, 0) : renamed(arg);
    return {copy};
}

void Replay::copy(const ir::Statement& statement, const Slice& slice, Snapshots* snapshots, ir::Block& out) {
    ir::Statement head{.kind = statement.kind};
    if (statement.body.empty() && statement.otherwise.empty()) head = statement;
    head.args.clear();
    for (const ExprPtr& arg : statement.args) head.args.push_back(renamed(arg));
    head.direction = statement.direction;
    head.step_fits = statement.step_fits;
    head.location = statement.location;
    const Renaming outer = exchange(fresh_names(
        statement.kind == StatementKind::For ? statement.targets : decltype(statement.targets){}));
    head.targets.clear();
    for (const ir::VariablePtr& target : statement.targets)
        head.targets.push_back(value_of(target)->variable);
    head.body = copy(statement.body, slice, snapshots);
    head.otherwise = copy(statement.otherwise, slice, snapshots);
    exchange(outer);

    if (statement.kind == StatementKind::Atomic && !statement.targets.empty()) {
        if (slice.variables.contains(statement.target().get())) {
            context_.refuse(statement,
                            "code that uses the value of an atomic, since a second run may get another",
                            "Store that value in one launch, and use it in the next.");
        }
        head.targets.clear();
    }
    if (statement.kind == StatementKind::External &&
        std::ranges::any_of(statement.args, [](const ExprPtr& arg) { return arg->type.is_pointer(); })) {
        context_.refuse(
            statement,
            fmt::format("code that uses the C function '{}', which takes a pointer and may not run twice",
                        statement.text),
            "Store its results in one launch, and use them in the next.");
    }
    if (statement.kind == StatementKind::Assign && statement.value()->is_old_value)
        head.value() = load_lanes(ir::access_of(*head.value()), head.value()->type, head.value()->text);
    if (!statement.writes_memory()) return out.push_back(std::move(head));
    context_.extend_use(statement.pointer(), ir::access_of(head), head.value()->type, out);
    snapshots->note(statement, head, out);
    if (statement.update && statement.value()->args.empty()) {
        const ExprPtr value = head.value();
        return store_lanes(ir::access_of(head), head.member, value, head.location, out);
    }
    if (statement.update)
        head.update = std::make_shared<const ir::Update>(ir::Update{statement.update->array});
    out.push_back(std::move(head));
}

}  // namespace clary::passes
