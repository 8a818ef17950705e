#include "transpiler/analysis/describe_kernel.hpp"

#include <algorithm>

#include "transpiler/analysis/effects.hpp"
#include "transpiler/ir/images.hpp"

namespace clary::analysis {

int axes_asked(const ir::Block& body) {
    int count = 0;
    ir::for_each_expr(body, [&](const ir::ExprPtr& expr) {
        if (expr->op == ir::Op::GridId || expr->op == ir::Op::GridSize || expr->op == ir::Op::Query)
            count = std::max(count, static_cast<int>(expr->integer) + 1);
    });
    return count;
}

manifest::Kernel describe_kernel(const ir::Kernel& kernel) {
    manifest::Kernel described{.name = kernel.function.name, .parameters = kernel.parameters};
    const ir::Block& body = kernel.function.body;
    const MemoryUse use = find_memory_use({&kernel.function});
    for (const ir::VariablePtr& variable : kernel.function.parameters) {
        if (variable->parameter < 0) continue;
        manifest::Parameter& parameter = described.parameters[variable->parameter];
        const bool is_value = parameter.kind == manifest::ParameterKind::Value;
        parameter.reads = is_value || use.read.contains(variable.get());
        parameter.writes = !is_value && use.written.contains(variable.get());
    }
    ir::for_each_expr(body, [&](const ir::ExprPtr& expr) {
        if (ir::is_image_read(*expr))
            described.parameters[static_cast<std::size_t>(expr->integer)].reads = true;
    });
    const bool calls_c = ir::contains(body, ir::StatementKind::External);
    const int axes = axes_asked(body);
    described.cooperative = is_cooperative(body);
    described.prints = calls_c || ir::contains(body, ir::StatementKind::Print);
    described.one_dimensional = !calls_c && axes <= 1;
    described.grid_rank = calls_c || kernel.takes_any_rank ? 0 : axes;
    described.assumptions = kernel.assumptions;
    described.local_bytes = owned_bytes(body, ir::Space::Local);
    described.private_bytes = owned_bytes(body, ir::Space::Private);
    return described;
}

}  // namespace clary::analysis
