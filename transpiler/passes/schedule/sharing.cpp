#include "transpiler/passes/schedule/sharing.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <map>
#include <optional>

#include "transpiler/ir/build.hpp"
#include "transpiler/ir/walk.hpp"
#include "transpiler/passes/simplify/updates.hpp"

namespace clary::passes {
void assume_likely_sharing(ir::Block& body, ir::Formula& formula, Precondition& precondition,
                           const manifest::Target& target) {
    std::optional<ir::StepIndex> needs_no_atomics;
    const auto is_own = [&](const ir::Statement& statement) {
        const ir::Update& update = *statement.update;
        if (is_likely_shared(statement)) {
            needs_no_atomics = formula.minimum(needs_no_atomics.value_or(update.is_own), update.is_own);
            return ir::truth(false);
        }
        if (formula.facts(update.is_own).low < 1) precondition.require_one(formula, update.is_own);
        return update.provided;
    };
    lower_updates(body, is_own, target.has_int64_atomics);
    // Such a launch, of one point for example, is better off with the general variant.
    if (needs_no_atomics)
        precondition.require_nonnegative(formula.subtract(formula.constant(0), *needs_no_atomics));
}

void share_by_launch(ir::Block& body, const ir::Formula& formula, const manifest::Target& target) {
    std::map<ir::StepIndex, ir::ExprPtr> flags;
    const auto is_own = [&](const ir::Statement& statement) {
        ir::ExprPtr& flag = flags[statement.update->is_own];
        if (!flag) flag = ir::launch_value(formula, "is_own", statement.update->is_own);
        return ir::both(ir::binary(ir::Op::Greater, flag, ir::index_constant(0)), statement.update->provided);
    };
    lower_updates(body, is_own, target.has_int64_atomics);
}

void remark_on_updates(const ir::Kernel& kernel, bool by_launch, std::vector<Remark>& remarks) {
    ir::for_each_statement(kernel.function.body, [&](const ir::Statement& statement) {
        if (!statement.update) return;
        const ir::Update& update = *statement.update;
        if (by_launch ? kernel.formula.facts(update.is_own).low > 0 : !is_likely_shared(statement)) return;
        const std::string text = fmt::format("the update of '{}' is atomic{}{}", update.array,
                                             by_launch ? " if this launch lets points share an element" : "",
                                             is_likely_shared(statement) ? ": " + update.why_shared : "");
        const auto is_repeat = [&](const Remark& old) {
            return old.text == text && old.location.line == statement.location.line;
        };
        if (std::ranges::none_of(remarks, is_repeat)) remarks.push_back({statement.location, text});
    });
}

}  // namespace clary::passes
