#include "transpiler/passes/derivatives/shadows.hpp"

#include <algorithm>
#include <set>
#include <stdexcept>

#include "transpiler/ir/build.hpp"

namespace clary::passes {
namespace {

/// Reverse mode writes to the shadow of what is only read.
ir::Type shadow_type(ir::Type type) {
    if (type.is_pointer() && type.space == ir::Space::Constant) type.space = ir::Space::Global;
    return type;
}

std::string shadow_name(const std::string& primal) {
    return "d_" + primal;
}

}  // namespace

Shadows::Shadows(ir::Kernel& kernel, const Activity& activity, const transpiler::Derivative& wanted)
    : activity_(activity) {
    std::set<int> shadowed(wanted.inputs.begin(), wanted.inputs.end());
    shadowed.insert(wanted.outputs.begin(), wanted.outputs.end());
    for (const int position : shadowed) {
        manifest::Parameter parameter = kernel.parameters.at(position);
        if (parameter.kind == manifest::ParameterKind::Value)
            throw std::invalid_argument("'" + parameter.name +
                                        "' is passed by value, and so has no derivative");
        const ir::VariablePtr primal =
            *std::ranges::find(kernel.function.parameters, position, &ir::Variable::parameter);
        const auto own = static_cast<int>(kernel.parameters.size());
        const auto shadow =
            std::make_shared<const ir::Variable>(ir::Variable{.name = shadow_name(primal->name),
                                                              .type = shadow_type(primal->type),
                                                              .fixed = true,
                                                              .parameter = own});
        parameter.name = shadow->name;
        parameter.space = shadow->type.space;
        kernel.parameters.push_back(std::move(parameter));
        kernel.function.parameters.push_back(shadows_[primal] = shadow);
        kernel.formula.share_layout(own, position);
    }
}

const ir::VariablePtr& Shadows::of(const ir::VariablePtr& primal) {
    ir::VariablePtr& shadow = shadows_[primal];
    if (shadow) return shadow;
    if (primal->parameter >= 0)
        throw std::invalid_argument("the derivative passes through '" + primal->name +
                                    "', which has no shadow");
    // What fits the limit on private memory has a derivative that does.
    const bool is_private_array =
        primal->length > 0 && !primal->cell && primal->type.space == ir::Space::Private;
    return shadow = std::make_shared<const ir::Variable>(ir::Variable{.name = shadow_name(primal->name),
                                                                      .type = shadow_type(primal->type),
                                                                      .temporary = primal->temporary,
                                                                      .fixed = primal->length > 0,
                                                                      .length = primal->length,
                                                                      .cell = primal->cell,
                                                                      .is_elastic = is_private_array});
}

ir::Access Shadows::of(const ir::Access& access) {
    return {pointer_to_shadow(access.pointer), access.index,
            ir::both(access.guard, has_shadow(access.pointer))};
}

ir::Block Shadows::follow(const ir::Statement& assignment) {
    const ir::VariablePtr& target = assignment.target();
    ir::Block block{ir::assign(of(target), pointer_to_shadow(assignment.value()), assignment.location)};
    if (const ir::ExprPtr flag = has_shadow(ir::read(target)); flag->variable)
        block.push_back(ir::assign(flag->variable, has_shadow(assignment.value()), assignment.location));
    return block;
}

ir::ExprPtr Shadows::pointer_to_shadow(const ir::ExprPtr& pointer) {
    if (!activity_.is_active(pointer)) return ir::constant(shadow_type(pointer->type), 0);
    if (pointer->variable) return ir::read(of(pointer->variable));
    ir::Exprs args = pointer->args;
    for (ir::ExprPtr& arg : args) arg = arg->type.is_pointer() ? pointer_to_shadow(arg) : arg;
    return ir::with_type(*pointer, shadow_type(pointer->type), std::move(args));
}

ir::ExprPtr Shadows::has_shadow(const ir::ExprPtr& pointer) {
    if (!activity_.is_active(pointer)) return ir::truth(false);
    if (std::ranges::all_of(activity_.roots_of(pointer),
                            [&](const ir::Variable* root) { return activity_.is_active(root); }))
        return ir::truth(true);
    if (pointer->op == ir::Op::Select)
        return ir::select(pointer->condition(), has_shadow(pointer->if_true()),
                          has_shadow(pointer->if_false()));
    if (!pointer->variable) return has_shadow(pointer->operand());
    ir::VariablePtr& flag = flags_[pointer->variable];
    if (!flag) flag = ir::variable(pointer->variable->name + "_has_shadow", ir::boolean);
    return ir::read(flag);
}

}  // namespace clary::passes
