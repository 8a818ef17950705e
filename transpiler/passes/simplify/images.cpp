#include "transpiler/passes/simplify/images.hpp"

#include "transpiler/ir/images.hpp"
#include "transpiler/ir/walk.hpp"

namespace clary::passes {

void find_images(ir::Kernel& kernel) {
    ir::Block& body = kernel.function.body;
    if (!ir::any_expr(body, ir::is_image_test)) return;
    // What each pointer is a copy of. Null if it is assigned in several places.
    ir::Substitution sources;
    ir::for_each_statement(body, [&](const ir::Statement& statement) {
        if (statement.kind != ir::StatementKind::Assign || !statement.target()->type.is_pointer()) return;
        const auto [entry, is_new] = sources.emplace(statement.target().get(), statement.value());
        if (!is_new) entry->second = nullptr;
    });
    const auto parameter_of = [&](ir::ExprPtr pointer) {
        for (std::size_t steps = 0;
             steps < sources.size() && pointer && sources.contains(pointer->variable.get()); ++steps)
            pointer = sources.at(pointer->variable.get());
        const int position = pointer && pointer->variable ? pointer->variable->parameter : -1;
        return position >= 0 && kernel.parameters[position].sampling ? position : -1;
    };
    ir::transform(body, [&](const ir::ExprPtr& expr) {
        if (ir::is_image_test(*expr)) return ir::truth(parameter_of(expr->operand()) >= 0);
        if (!ir::is_image_read(*expr)) return expr;
        ir::Expr read = *expr;
        read.integer = parameter_of(expr->operand());
        read.args.erase(read.args.begin());
        return read.integer < 0 ? ir::constant(read.type, 0) : ir::make(std::move(read));
    });
}

}  // namespace clary::passes
