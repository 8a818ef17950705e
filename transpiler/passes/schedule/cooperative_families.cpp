// The schedules of a kernel that can tell how work-items are grouped. Its grid and work-group stay as given.
#include "transpiler/ir/build.hpp"
#include "transpiler/ir/walk.hpp"
#include "transpiler/passes/schedule/family.hpp"

namespace clary::passes {
namespace {

namespace cooperative {

using namespace ir;

/// After a barrier that only some groups reach, PoCL 7's get_global_id may give a neighbour's id.
void derive_grid_ids(Block& body) {
    transform(body, [](const ExprPtr& expr) {
        if (expr->op != Op::GridId) return expr;
        const auto ask = [&](Query what) { return query(what, static_cast<int>(expr->integer)); };
        return binary(Op::Add, binary(Op::Multiply, ask(Query::GroupId), ask(Query::LocalSize), true),
                      ask(Query::LocalId), true);
    });
}

Variant finish(Draft draft, const Scheduling& scheduling, const Inspector& inspector) {
    Variant& variant = draft.variant;
    variant.body = std::move(draft.mapping.edge);
    if (scheduling.target.kind == manifest::DeviceKind::Cpu && holds_barrier(variant.body))
        inspector.run("derive-grid-ids", derive_grid_ids, variant.body);
    variant.items.fill(variant.formula.constant(1));
    variant.group = variant.items;
    return std::move(variant);
}

/// With no precondition there would be two variants for every launch, so only the general one is built.
bool wants_proved(const Scheduling& scheduling) {
    return scheduling.proved && !scheduling.proved->precondition.is_empty();
}

std::optional<Variant> build_proved(Scheduling& scheduling, const Inspector& inspector) {
    Draft draft = proved_draft(scheduling, scheduling.choice, inspector);
    draft.variant.precondition = draft.precondition.step(draft.variant.formula);
    return finish(std::move(draft), scheduling, inspector);
}

std::optional<Variant> build_general(Scheduling& scheduling, const Inspector& inspector) {
    return finish(general_draft(scheduling, inspector), scheduling, inspector);
}

std::string describe(const Scheduling& /*scheduling*/, const Variant& /*variant*/) {
    return "the grid and work-group as given, since the kernel uses barriers, local memory, group ids or C";
}

std::vector<transpiler::Schedule> alternatives(const ScheduleChoice& /*choice*/) {
    return {{}};
}

constexpr ScheduleFamily families[] = {
    {"proved", wants_proved, build_proved, describe},
    {"general", always_applies, build_general, describe},
};

}  // namespace cooperative

}  // namespace

const Schedules cooperative_schedules{.families = cooperative::families,
                                      .alternatives = cooperative::alternatives};

}  // namespace clary::passes
