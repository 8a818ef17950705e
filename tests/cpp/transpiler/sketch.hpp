// Short ways to write IR by hand.
#pragma once

#include "transpiler/ir/build.hpp"

namespace clary::tests {

/// A kernel of two flat float arrays and an integer: `def sketch(out, a, n)`.
struct Sketch {
    ir::Kernel kernel{.function = {.name = "sketch"}};
    ir::Block& body = kernel.function.body;
    ir::ExprPtr out = parameter("out", ir::float32.pointer(ir::Space::Global));
    ir::ExprPtr a = parameter("a", ir::float32.pointer(ir::Space::Global));
    ir::ExprPtr n = parameter("n", ir::int64);
    ir::ExprPtr id = ir::grid_id(0);
    ir::ExprPtr one = ir::real_constant(ir::float32, 1);

    static ir::ExprPtr at(const ir::ExprPtr& array, const ir::ExprPtr& index) {
        return ir::load(ir::float32, array, index, ir::truth(true));
    }
    static ir::ExprPtr plus(const ir::ExprPtr& index, int offset) {
        return ir::add(index, ir::index_constant(offset));
    }
    static ir::Statement loop(const ir::VariablePtr& counter, const ir::ExprPtr& stop, ir::Block inside) {
        return ir::count(counter, ir::index_constant(0), stop, ir::index_constant(1), std::move(inside));
    }

private:
    ir::ExprPtr parameter(const std::string& name, const ir::Type& type) {
        const auto position = static_cast<int>(kernel.parameters.size());
        kernel.parameters.push_back(
            {.name = name,
             .kind = type.is_pointer() ? manifest::ParameterKind::Pointer : manifest::ParameterKind::Value});
        return ir::read(kernel.function.parameters.emplace_back(std::make_shared<ir::Variable>(
            ir::Variable{.name = name,
                         .type = type,
                         .fixed = true,
                         .parameter = position,
                         .step = type.is_pointer() ? -1 : kernel.formula.argument(position, type)})));
    }
};

}  // namespace clary::tests
