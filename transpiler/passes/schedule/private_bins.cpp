#include "transpiler/passes/schedule/private_bins.hpp"

#include "transpiler/analysis/scopes.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/ir/walk.hpp"
#include "transpiler/passes/schedule/limits.hpp"

namespace clary::passes {
namespace {

using namespace ir;

bool is_blind_add(const Statement& statement) {
    return statement.kind == StatementKind::Atomic &&
           (statement.atomic == AtomicOp::Add || statement.atomic == AtomicOp::Subtract) &&
           statement.targets.empty() && statement.member.empty();
}

/// A work-item's position in its group, and the group's size.
std::pair<ExprPtr, ExprPtr> place_in_group() {
    ExprPtr position = index_constant(0), size = index_constant(1);
    for (int dimension = 0; dimension < 3; ++dimension) {
        position = add(position, multiply(size, query(Query::LocalId, dimension)));
        size = multiply(size, query(Query::LocalSize, dimension));
    }
    return {position, size};
}

}  // namespace

VariablePtr find_bins(const Block& body, const Kernel& kernel, Space space) {
    std::unordered_map<const Variable*, int> additions;
    for_each_statement(body, [&](const Statement& statement) {
        if (is_blind_add(statement)) ++additions[statement.pointer()->variable.get()];
    });
    if (additions.empty()) return nullptr;
    const analysis::Scopes scopes = analysis::find_scopes(body);
    for (const VariablePtr& array : scopes.in_order) {
        if (array->parameter < 0 || additions[array.get()] != scopes.of.at(array.get()).reads ||
            kernel.parameters[array->parameter].rank > 1)
            continue;
        // A GPU's local atomics are fast on 32-bit integers alone.
        const Type element = array->type.pointee();
        if (space == Space::Private || (element.is_integer() && element.bits() == 32)) return array;
    }
    return nullptr;
}

void use_private_bins(WorkMapping& mapping, const Kernel& kernel, const VariablePtr& bins, Space space,
                      Formula& formula, Precondition& precondition) {
    const bool is_private = space == Space::Private;
    const Type element = bins->type.pointee();
    const manifest::Parameter& array = kernel.parameters[bins->parameter];
    const bool has_no_axes = array.kind == manifest::ParameterKind::Array && array.rank == 0;
    const std::size_t capacity = has_no_axes ? 1 : limits::bins_bytes / size_of(element);
    const StepIndex length =
        has_no_axes ? formula.constant(1) : formula.number(StepOp::Extent, bins->parameter);
    precondition.require_nonnegative(
        formula.subtract(formula.constant(static_cast<std::int64_t>(capacity)), length));
    precondition.require_one(formula, formula.number(StepOp::Disjoint));

    const ExprPtr copy = read(std::make_shared<Variable>(Variable{
        .name = bins->name + "_copy", .type = element.pointer(space), .fixed = true, .length = capacity}));
    const auto redirect = [&](Block& block) {
        for (Statement& statement : block) {
            if (!is_blind_add(statement) || statement.pointer()->variable != bins) continue;
            statement.pointer() = copy;
            if (!is_private) continue;
            statement.value() =
                binary(statement.atomic == AtomicOp::Add ? Op::Add : Op::Subtract,
                       load(element, copy, statement.index(), truth(true)), statement.value());
            statement.kind = StatementKind::Store;
        }
    };
    for_each_block(mapping.wide, redirect);
    for_each_block(mapping.edge, redirect);

    const auto [first, step] =
        is_private ? std::pair(index_constant(0), index_constant(1)) : place_in_group();
    const ExprPtr stop = launch_value(formula, bins->name + "_length", length), zero = constant(element, 0);
    const VariablePtr cleared = variable("bin", int64), added = variable("bin", int64);
    mapping.before = {count(cleared, first, stop, step, {store(copy, read(cleared), zero)})};
    const ExprPtr total = load(element, copy, read(added), truth(true));
    const Statement flush{.kind = StatementKind::Atomic,
                          .args = {read(bins), read(added), binary(Op::NotEqual, total, zero), total},
                          .atomic = AtomicOp::Add};
    mapping.after = {count(added, first, stop, step, {flush})};
    if (is_private) return;
    mapping.persists = true;
    mapping.before.push_back(local_barrier());
    mapping.after.insert(mapping.after.begin(), local_barrier());
}

}  // namespace clary::passes
