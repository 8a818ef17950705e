#include "transpiler/ir/build.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "transpiler/ir/builtins.hpp"
#include "transpiler/ir/fold.hpp"

namespace clary::ir {

VariablePtr variable(std::string name, const Type& type, bool temporary, bool from_arguments) {
    return std::make_shared<const Variable>(Variable{
        .name = std::move(name), .type = type, .temporary = temporary, .from_arguments = from_arguments});
}

VariablePtr clone(const VariablePtr& original) {
    return std::make_shared<const Variable>(*original);
}

ExprPtr constant(const Type& type, Integer value) {
    if (type.is_float()) return real_constant(type, static_cast<double>(value));
    return std::make_shared<const Expr>(Expr{.from_arguments = true, .type = type, .integer = value});
}

ExprPtr real_constant(const Type& type, double value) {
    return std::make_shared<const Expr>(
        Expr{.from_arguments = true,
             .type = type,
             .real = type.scalar == Scalar::Float32 ? static_cast<float>(value) : value});
}

ExprPtr constant_from_bytes(const Type& type, const char* bytes) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, bytes, size_of(type));
    if (!type.is_float()) return constant(type, wrapped(type, bits));
    return real_constant(type, type.bits() == 64 ? std::bit_cast<double>(bits)
                                                 : std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
}

std::string bytes_of(const Expr& scalar) {
    auto bits = static_cast<std::uint64_t>(scalar.integer);
    if (scalar.type == float64) bits = std::bit_cast<std::uint64_t>(scalar.real);
    if (scalar.type == float32) bits = std::bit_cast<std::uint32_t>(static_cast<float>(scalar.real));
    return {reinterpret_cast<const char*>(&bits), size_of(scalar.type)};
}

ExprPtr truth(bool value) {
    static const ExprPtr yes = constant(boolean, 1), no = constant(boolean, 0);
    return value ? yes : no;
}

ExprPtr read(const VariablePtr& source) {
    return std::make_shared<const Expr>(Expr{.op = Op::Variable,
                                             .from_arguments = source->from_arguments,
                                             .type = source->type,
                                             .variable = source});
}

ExprPtr make(Expr node) {
    if (ExprPtr simpler = fold(node)) return simpler;
    constexpr int largest_size = 1 << 28;
    node.size = 1;
    node.reads_memory = node.op == Op::Load || node.op == Op::Invoke;
    if (node.op != Op::Symbol) node.from_arguments = node.op < Op::Load && !node.reads_memory;
    for (const ExprPtr& arg : node.args) {
        node.from_arguments = node.from_arguments && arg->from_arguments;
        node.size = std::min(node.size + arg->size, largest_size);
        node.reads_memory = node.reads_memory || arg->reads_memory;
    }
    return std::make_shared<const Expr>(std::move(node));
}

ExprPtr with_args(const ExprPtr& original, Exprs args) {
    return args == original->args ? original : with_type(*original, original->type, std::move(args));
}

ExprPtr with_type(const Expr& original, const Type& type, Exprs args) {
    return make({.op = original.op,
                 .no_overflow = original.no_overflow,
                 .count_in_range = original.count_in_range,
                 .aligned = original.aligned,
                 .is_old_value = original.is_old_value,
                 .type = type,
                 .args = std::move(args),
                 .integer = original.integer,
                 .text = original.text,
                 .builtin = original.builtin,
                 .function = original.function});
}

ExprPtr named(Op op, const Type& type, std::string text, Exprs args) {
    const bool is_function = op == Op::Map || op == Op::Call || op == Op::Support;
    const Builtin* builtin = is_function ? find_builtin(op == Op::Support ? "$" + text : text) : nullptr;
    return make(
        {.op = op, .type = type, .args = std::move(args), .text = std::move(text), .builtin = builtin});
}

ExprPtr grid_id(int axis) {
    return make({.op = Op::GridId, .type = int64, .integer = axis});
}

ExprPtr grid_size(int axis) {
    return make({.op = Op::GridSize, .type = int64, .integer = axis});
}

ExprPtr query(Query what, int dimension) {
    return make({.op = Op::Query, .query = what, .type = int64, .integer = dimension});
}

ExprPtr launch_value(const Formula& formula, const std::string& name, StepIndex step) {
    if (formula[step].op == StepOp::Constant) return index_constant(formula[step].a);
    return read(
        std::make_shared<Variable>(Variable{.name = name, .type = int64, .fixed = true, .step = step}));
}

ExprPtr reinterpret(const Type& type, const ExprPtr& value) {
    return make({.op = Op::Reinterpret, .type = type, .args = {value}});
}

ExprPtr absolute(const ExprPtr& value) {
    const Type& type = value->type;
    return make({.op = Op::Absolute, .type = type.with(integer_scalar(type.bits(), false)), .args = {value}});
}

ExprPtr cast(const Type& type, const ExprPtr& value) {
    if (value->type == type) return value;
    const bool fills = type.is_vector() && value->type.is_scalar();
    return make({.op = Op::Cast, .type = type, .args = {fills ? cast(type.with_lanes(1), value) : value}});
}

ExprPtr unary(Op op, const ExprPtr& operand) {
    return make({.op = op, .type = operand->type, .args = {operand}});
}

ExprPtr binary(Op op, const ExprPtr& left, const ExprPtr& right, bool in_range) {
    const Type type = is_comparison(op) || op == Op::InRange ? left->type.with(Scalar::Bool) : left->type;
    const bool shifts = op == Op::ShiftLeft || op == Op::ShiftRight;
    return make({.op = op,
                 .no_overflow = in_range && !shifts,
                 .count_in_range = in_range && shifts,
                 .type = type,
                 .args = {left, right}});
}

ExprPtr select(const ExprPtr& condition, const ExprPtr& if_true, const ExprPtr& if_false) {
    return make({.op = Op::Select, .type = if_true->type, .args = {condition, if_true, if_false}});
}

ExprPtr lane(const ExprPtr& vector, int index) {
    if (vector->type.lanes == 1) return vector;
    return named(Op::Swizzle, vector->type.with_lanes(1), std::string(1, lane_digits[index]), {vector});
}

ExprPtr construct(const Type& type, Exprs parts) {
    return make({.op = Op::Construct, .type = type, .args = std::move(parts)});
}

ExprPtr load(const Type& type, const ExprPtr& pointer, const ExprPtr& index, const ExprPtr& guard,
             std::string member) {
    return named(Op::Load, type, std::move(member), {pointer, index, guard});
}

bool same(const ExprPtr& a, const ExprPtr& b) {
    if (a == b) return true;
    return a->op == b->op && a->query == b->query && a->size == b->size && a->variable == b->variable &&
           a->integer == b->integer &&
           std::bit_cast<std::uint64_t>(a->real) == std::bit_cast<std::uint64_t>(b->real) &&
           a->type == b->type && a->text == b->text && a->function == b->function &&
           std::equal(a->args.begin(), a->args.end(), b->args.begin(), b->args.end(), same);
}

Statement assign(const VariablePtr& target, const ExprPtr& value, const base::Location& location) {
    return {.kind = StatementKind::Assign, .targets = {target}, .args = {value}, .location = location};
}

Statement store(const ExprPtr& pointer, const ExprPtr& index, const ExprPtr& value) {
    return {.kind = StatementKind::Store, .args = {pointer, index, truth(true), value}};
}

Statement branch(const ExprPtr& condition, Block body, Block otherwise, const base::Location& location) {
    return {.kind = StatementKind::If,
            .args = {condition},
            .body = std::move(body),
            .otherwise = std::move(otherwise),
            .location = location};
}

Statement count(const VariablePtr& counter, const ExprPtr& start, const ExprPtr& stop, const ExprPtr& step,
                Block body) {
    return {.kind = StatementKind::For,
            .targets = {counter},
            .args = {start, stop, step},
            .body = std::move(body),
            .direction = 1,
            .step_fits = true};
}

Statement local_barrier() {
    return {.kind = StatementKind::Barrier, .args = {named(Op::Symbol, int32, "CLK_LOCAL_MEM_FENCE")}};
}

ExprPtr let(Block& block, std::string name, const ExprPtr& value, const base::Location& location) {
    if (is_constant(value)) return value;
    const VariablePtr target = variable(std::move(name), value->type, true, value->from_arguments);
    block.push_back(assign(target, value, location));
    return read(target);
}

void append(Block& block, Block more) {
    block.insert(block.end(), std::make_move_iterator(more.begin()), std::make_move_iterator(more.end()));
}

}  // namespace clary::ir
