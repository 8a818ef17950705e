#include "transpiler/emit/stencil.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "transpiler/analysis/build_cost.hpp"
#include "transpiler/analysis/effects.hpp"
#include "transpiler/emit/expressions.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/ir/images.hpp"
#include "transpiler/ir/walk.hpp"
#include "transpiler/passes/simplify/multiply_adds.hpp"
#include "transpiler/passes/simplify/straight_line.hpp"

namespace clary::emit {
namespace {

using manifest::Node;
using manifest::NodeOp;

bool is_whole_number(const ir::Type& type) {
    return type.is_scalar() && (type.is_integer() || type.is_bool());
}

NodeOp node_op(const ir::Expr& expr) {
    using ir::Op;
    if (expr.op == Op::Select) return expr.condition()->type == ir::boolean ? NodeOp::Select : NodeOp::Opaque;
    const auto is_whole = [](const ir::ExprPtr& operand) { return is_whole_number(operand->type); };
    if (!is_whole_number(expr.type) || !std::ranges::all_of(expr.args, is_whole)) return NodeOp::Opaque;
    constexpr std::pair<Op, NodeOp> followed[] = {
        {Op::Cast, NodeOp::Convert},
        {Op::Add, NodeOp::Add},
        {Op::Subtract, NodeOp::Subtract},
        {Op::Negate, NodeOp::Subtract},
        {Op::Multiply, NodeOp::Multiply},
        {Op::Divide, NodeOp::Divide},
        {Op::Remainder, NodeOp::Remainder},
        {Op::FloorDivide, NodeOp::FloorDivide},
        {Op::Modulo, NodeOp::Modulo},
        {Op::BitAnd, NodeOp::BitAnd},
        {Op::Minimum, NodeOp::Minimum},
        {Op::Maximum, NodeOp::Maximum},
        {Op::Less, NodeOp::Less},
        {Op::Equal, NodeOp::Equal},
        {Op::Not, NodeOp::Not},
        {Op::And, NodeOp::And},
        {Op::Or, NodeOp::Or},
    };
    const auto* found = std::ranges::find(followed, expr.op, &std::pair<Op, NodeOp>::first);
    return found == std::end(followed) ? NodeOp::Opaque : found->second;
}

/// Empty if the body has only operations for which IEEE 754 leaves no choice.
std::string find_inexact_function(const ir::Block& body) {
    constexpr std::string_view exact[] = {"fma",   "sqrt",  "fabs",  "copysign", "rint",
                                          "round", "floor", "ceil",  "trunc",    "sign",
                                          "clamp", "isnan", "isinf", "isfinite", "within"};
    std::string found;
    ir::any_expr(body, [&](const ir::Expr& expr) {
        const bool is_call = expr.op == ir::Op::Map || expr.op == ir::Op::Call || expr.op == ir::Op::Support;
        const auto is_float = [](const ir::ExprPtr& operand) { return operand->type.is_float(); };
        if (is_call && std::ranges::any_of(expr.args, is_float) && std::ranges::count(exact, expr.text) == 0)
            found = expr.text;
        return !found.empty();
    });
    return found;
}

class StencilWriter {
public:
    StencilWriter(const ir::Kernel& kernel, const Options& options)
        : kernel_(kernel), formula_(kernel.formula), module_(options) {}

    manifest::Stencil write(const ir::Block& body) {
        for (const ir::Statement& statement : body) {
            if (statement.kind == ir::StatementKind::Assign) {
                definitions_[statement.target().get()] = statement.value();
                // Loads keep their place among the stores. The rest is written if something needs it.
                if (statement.value()->op == ir::Op::Load) node_of(ir::read(statement.target()));
            } else if (statement.kind == ir::StatementKind::Store) {
                access(NodeOp::Store, statement.pointer(), statement.value()->type,
                       {statement.guard(), statement.index(), statement.value()});
            } else if (!ir::is_value(statement.condition(), 1)) {
                const std::int32_t fails = inverse(node_of(statement.condition()));
                add({.op = NodeOp::Fault, .operands = {fails}}, ir::boolean);
            }
        }
        add_steps();
        stencil_.definitions = module_.definitions();
        return std::move(stencil_);
    }

private:
    std::int32_t add(Node node, const ir::Type& type) {
        node.scalar = type.scalar;
        node.type = module_.type_name(type);
        stencil_.nodes.push_back(std::move(node));
        return static_cast<std::int32_t>(stencil_.nodes.size()) - 1;
    }

    std::int32_t inverse(std::int32_t condition) {
        return add({.op = NodeOp::Not, .operands = {condition}, .code = "!$0"}, ir::boolean);
    }

    std::int32_t access(NodeOp op, const ir::ExprPtr& pointer, const ir::Type& type,
                        const ir::Exprs& operands) {
        const ir::Type held = pointer->type.pointee();
        Node node{.op = op,
                  .value = pointer->variable->parameter,
                  .code = module_.element_name(held.is_complex() ? type : held)};
        for (const ir::ExprPtr& operand : operands) node.operands.push_back(node_of(operand));
        return add(std::move(node), type);
    }

    /// Of a variable or a constant.
    std::int32_t node_of(const ir::ExprPtr& atom) {
        if (ir::is_constant(atom)) {
            const auto known = std::ranges::find_if(
                constants_, [&](const auto& entry) { return ir::same(entry.first, atom); });
            if (known != constants_.end()) return known->second;
            const bool is_followed = is_whole_number(atom->type) && ir::holds(ir::int64, atom->integer);
            const Node node{.op = is_followed ? NodeOp::Constant : NodeOp::Opaque,
                            .value = is_followed ? static_cast<std::int64_t>(atom->integer) : 0,
                            .code = ExpressionPrinter(module_).print(atom).code};
            return constants_.emplace_back(atom, add(node, atom->type)).second;
        }
        const ir::Variable* variable = atom->variable.get();
        if (const auto known = nodes_.find(variable); known != nodes_.end()) return known->second;
        const auto defined = definitions_.find(variable);
        const std::int32_t node = defined != definitions_.end() ? operation(defined->second)
                                  : variable->parameter >= 0
                                      ? add({.op = NodeOp::Value, .value = variable->parameter}, atom->type)
                                      : add({.op = NodeOp::Number, .value = variable->step}, atom->type);
        return nodes_[variable] = node;
    }

    std::int32_t operation(const ir::ExprPtr& expr) {
        using ir::Op;
        if (expr->op == Op::GridId)
            return add({.op = NodeOp::Id, .value = static_cast<std::int64_t>(expr->integer)}, expr->type);
        if (expr->op == Op::GridSize) {
            const ir::StepIndex size = formula_.number(ir::StepOp::GridSize, static_cast<int>(expr->integer));
            return add({.op = NodeOp::Number, .value = size}, expr->type);
        }
        if (expr->op == Op::Load && expr->pointer()->variable->parameter >= 0)
            return access(NodeOp::Load, expr->pointer(), expr->type, {expr->guard(), expr->index()});
        if (ir::is_comparison(expr->op) && is_whole_number(expr->left()->type)) return comparison(*expr);

        Node node{.op = node_op(*expr)};
        if (node.op == NodeOp::Opaque)
            node.extra_cost = static_cast<std::int32_t>(analysis::extra_cost(*expr));
        if (expr->op == Op::Negate && node.op == NodeOp::Subtract)
            node.operands.push_back(node_of(ir::constant(expr->type, 0)));
        ExpressionPrinter printer(module_);
        for (const ir::ExprPtr& operand : expr->args) {
            if (operand->type.is_pointer()) continue;
            if (operand->variable)
                printer.names[operand->variable.get()] = fmt::format("${}", node.operands.size());
            node.operands.push_back(node_of(operand));
        }
        node.code = printer.print(expr).code;
        return add(std::move(node), expr->type);
    }

    std::int32_t comparison(const ir::Expr& expr) {
        using ir::Op;
        std::vector operands{node_of(expr.left()), node_of(expr.right())};
        if (expr.op == Op::Greater || expr.op == Op::LessEqual) std::swap(operands[0], operands[1]);
        const bool is_order = expr.op != Op::Equal && expr.op != Op::NotEqual;
        const std::int32_t test = add({.op = is_order ? NodeOp::Less : NodeOp::Equal,
                                       .operands = std::move(operands),
                                       .code = is_order ? "$0 < $1" : "$0 == $1"},
                                      ir::boolean);
        return expr.op == Op::Less || expr.op == Op::Greater || expr.op == Op::Equal ? test : inverse(test);
    }

    void count_reals(manifest::ViewSteps& view, bool is_flat) {
        const ir::StepIndex two = formula_.constant(2);
        view.offset = formula_.multiply(view.offset, two);
        for (ir::StepIndex& step : is_flat ? view.extents : view.strides) step = formula_.multiply(step, two);
        if (is_flat) return;
        view.extents.push_back(two);
        view.strides.push_back(formula_.constant(1));
    }

    void add_steps() {
        stencil_.views.resize(kernel_.parameters.size());
        std::vector<ir::StepIndex*> roots;
        for (int index = 0; index < std::ssize(kernel_.parameters); ++index) {
            const manifest::Parameter& parameter = kernel_.parameters[index];
            if (parameter.kind == manifest::ParameterKind::Value) continue;
            manifest::ViewSteps& view = stencil_.views[index];
            view.offset = formula_.number(ir::StepOp::Offset, index);
            const bool is_flat = parameter.kind == manifest::ParameterKind::Pointer;
            for (int axis = 0; axis < (is_flat ? 1 : parameter.rank); ++axis) {
                view.extents.push_back(formula_.number(ir::StepOp::Extent, index, axis));
                view.strides.push_back(is_flat ? formula_.constant(1)
                                               : formula_.number(ir::StepOp::Stride, index, axis));
            }
            if (ir::type_of(parameter.element).is_complex()) count_reals(view, is_flat);
            roots.push_back(&view.offset);
            for (ir::StepIndex& step : view.extents) roots.push_back(&step);
            for (ir::StepIndex& step : view.strides) roots.push_back(&step);
        }
        std::vector<ir::StepIndex> numbers(stencil_.nodes.size());
        for (std::size_t index = 0; index < numbers.size(); ++index) {
            if (stencil_.nodes[index].op != NodeOp::Number) continue;
            numbers[index] = static_cast<ir::StepIndex>(stencil_.nodes[index].value);
            roots.push_back(&numbers[index]);
        }
        stencil_.steps = formula_.extract(roots);
        for (std::size_t index = 0; index < numbers.size(); ++index) {
            if (stencil_.nodes[index].op == NodeOp::Number) stencil_.nodes[index].value = numbers[index];
        }
    }

    const ir::Kernel& kernel_;
    ir::Formula formula_;
    Module module_;
    manifest::Stencil stencil_;
    std::unordered_map<const ir::Variable*, ir::ExprPtr> definitions_;
    std::unordered_map<const ir::Variable*, std::int32_t> nodes_;
    std::vector<std::pair<ir::ExprPtr, std::int32_t>> constants_;
};

const char* refusal_of(const ir::Kernel& kernel, const transpiler::KernelOptions& wanted,
                       const Options& options) {
    const ir::Block& body = kernel.function.body;
    if (!wanted.schedule) return "it was compiled with schedule=False";
    if (wanted.fast_math) return "with fast_math=True, fused steps might round differently. Leave that out";
    if (!options.includes.empty()) return "it includes C";
    if (ir::any_expr(body, ir::is_image_read)) return "it samples a texture";
    if (analysis::is_cooperative(body))
        return "it uses barriers, local memory or work-groups. Write it for one point, with none of them";
    const bool takes_vector = ir::any_expr(body, [](const ir::Expr& expr) {
        return expr.variable && expr.variable->parameter >= 0 && expr.type.is_vector();
    });
    return takes_vector ? "it takes a vector as an argument. Pass its lanes as numbers" : nullptr;
}

}  // namespace

manifest::Stencil describe_stencil(ir::Kernel& kernel, const transpiler::KernelOptions& wanted,
                                   const manifest::Target& target, const Options& options) {
    if (target.kind == manifest::DeviceKind::Other) return {.refusal = "it was not built for a CPU or a GPU"};
    if (const char* refusal = refusal_of(kernel, wanted, options)) return {.refusal = refusal};
    ir::Block body = kernel.function.body;
    // A CPU with narrower vectors may lack the instruction, and its library's fma is slow.
    if (!wanted.rounds_as_written && (target.kind == manifest::DeviceKind::Gpu || target.float_lanes >= 8))
        passes::place_multiply_adds(body);
    const passes::StraightLine line = passes::straighten(body);
    if (!line.refusal.empty()) return {.refusal = line.refusal};
    if (!ir::contains(line.body, ir::StatementKind::Store)) return {.refusal = "it writes no array"};
    manifest::Stencil stencil = StencilWriter(kernel, options).write(line.body);
    // A CPU runs most points in vectors, and the rest singly.
    if (target.kind == manifest::DeviceKind::Cpu) stencil.inexact_function = find_inexact_function(line.body);
    kernel.function.body = std::move(body);
    kernel.keeps_order = true;
    return stencil;
}

}  // namespace clary::emit
