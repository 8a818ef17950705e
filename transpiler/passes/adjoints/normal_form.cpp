#include "transpiler/passes/adjoints/normal_form.hpp"

#include <algorithm>
#include <optional>

#include "transpiler/analysis/effects.hpp"
#include "transpiler/analysis/ownership.hpp"
#include "transpiler/analysis/trips.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/ir/spelling.hpp"
#include "transpiler/passes/derivatives/activity.hpp"
#include "transpiler/passes/derivatives/partials.hpp"
#include "transpiler/passes/simplify/barriers.hpp"
#include "transpiler/passes/simplify/constants.hpp"
#include "transpiler/passes/simplify/dead_code.hpp"
#include "transpiler/passes/simplify/split_variables.hpp"
#include "transpiler/passes/simplify/updates.hpp"

namespace clary::passes {
namespace {
namespace normal_form {

using namespace ir;

/// A loop over channels or coordinates is written out, so that each has an index of its own.
constexpr Integer most_unrolled_trips = 4;
/// In IR nodes.
constexpr std::size_t most_unrolled_size = 2000;

void unroll_channels(Block& body) {
    VariableSet counters;
    for_each_statement(body, [&](const Statement& loop) {
        if (analysis::is_short_loop(loop) && analysis::constant_trips(loop) <= most_unrolled_trips &&
            !any_statement(loop.body, is_loop))
            counters.insert(loop.target().get());
    });
    if (counters.empty()) return;
    if (Block unrolled = body; unroll_for_constants(unrolled, counters, most_unrolled_size))
        body = std::move(unrolled);
}

/// What follows a jump goes under a condition.
void replace_jumps(Block& block, const VariablePtr& has_jumped, const VariablePtr& is_done) {
    const auto first = std::ranges::find_if(block, jumps);
    if (first == block.end()) return;
    Block rest(std::make_move_iterator(first + 1), std::make_move_iterator(block.end()));
    block.erase(first + 1, block.end());
    Statement& last = block.back();
    if (last.kind != StatementKind::If) {
        const bool breaks = last.kind == StatementKind::Break;
        last = assign(has_jumped, truth(true));
        if (breaks) block.push_back(assign(is_done, truth(true)));
        return;
    }
    if (never_ends(last.body) || never_ends(last.otherwise))
        append(never_ends(last.body) ? last.otherwise : last.body, std::exchange(rest, {}));
    replace_jumps(last.body, has_jumped, is_done);
    replace_jumps(last.otherwise, has_jumped, is_done);
    replace_jumps(rest, has_jumped, is_done);
    if (!rest.empty())
        block.push_back(branch(negation(read(has_jumped)), std::move(rest), {}, last.location));
}

void structure_loop(Statement& loop) {
    const Statement leave{.kind = StatementKind::Break};
    if (loop.kind == StatementKind::While && !is_value(loop.condition(), 1)) {
        loop.body = block_of(branch(std::exchange(loop.condition(), truth(true)), std::move(loop.body),
                                    {leave}, loop.location));
    }
    if (std::ranges::none_of(loop.body, jumps)) return;
    const VariablePtr has_jumped = variable("jumped", boolean, true),
                      is_done = variable("done", boolean, true);
    replace_jumps(loop.body, has_jumped, is_done);
    const bool breaks = std::ranges::count(assigned_in(loop.body), is_done) > 0;
    loop.body.insert(loop.body.begin(), {assign(has_jumped, truth(false)), assign(is_done, truth(false))});
    if (breaks) loop.body.push_back(branch(read(is_done), {leave}, {}, loop.location));
}

/// Adds the stores that copy what `path` names within the record.
void copy_fields(const Statement& whole, const manifest::Element& record, const std::string& path,
                 Block& out) {
    const Expr& source = *whole.value();
    for (std::size_t position = 0; position < record.fields.size(); ++position) {
        const manifest::Field& field = record.fields[position];
        const std::string member = path + "." + field_name(record, position);
        const Type held = type_of(field.element);
        Statement copy = whole;
        copy.member += member;
        Access from = access_of(source);
        std::string from_member = source.text + member;
        Block* place = &out;
        if (field.count > 0 || (held.is_float() && held.bits() == 16)) {
            const VariablePtr item = variable("item", int64, true);
            const auto length = static_cast<Integer>(std::max<std::size_t>(field.count, 1));
            place = &out.emplace_back(
                            count(item, index_constant(0), index_constant(length), index_constant(1), {}))
                         .body;
            copy.pointer() = named(Op::Address, held.pointer(whole.pointer()->type.space),
                                   std::exchange(copy.member, {}), {whole.pointer(), whole.index()});
            from.pointer = named(Op::Address, held.pointer(from.pointer->type.space),
                                 std::exchange(from_member, {}), {from.pointer, from.index});
            copy.index() = from.index = read(item);
        }
        const std::string stem = copy.member;
        const Type value = held.is_complex() ? loaded_type(held).with_lanes(1) : loaded_type(held);
        for (const char* part : held.is_complex() ? std::vector{".x", ".y"} : std::vector{""}) {
            copy.member = stem + part;
            copy.value() = load(value, from.pointer, from.index, from.guard, from_member + part);
            held.record ? copy_fields(copy, field.element, "", *place) : place->push_back(copy);
        }
    }
}

std::optional<Op> operation_of(AtomicOp atomic) {
    switch (atomic) {
        case AtomicOp::Add: return Op::Add;
        case AtomicOp::Subtract: return Op::Subtract;
        case AtomicOp::Minimum: return Op::Minimum;
        case AtomicOp::Maximum: return Op::Maximum;
        case AtomicOp::Multiply: return Op::Multiply;
        default: return std::nullopt;
    }
}

void simplify_statement(Statement statement, Block& out) {
    if (is_loop(statement)) structure_loop(statement);
    if (statement.kind == StatementKind::Store && statement.value()->op == Op::Load &&
        statement.value()->type.record && !statement.value()->type.is_pointer()) {
        // A field's store must not change where the next one goes.
        Exprs source = statement.value()->args;
        for (Exprs* operands : {&statement.args, &source}) {
            for (int part = 0; part < 3; ++part) {
                ExprPtr& operand = (*operands)[part];
                if (operand->reads_memory) operand = let(out, "at", operand, statement.location);
            }
        }
        statement.value() = with_args(statement.value(), source);
        return copy_fields(statement, *statement.value()->type.record, "", out);
    }
    const std::optional<Op> op =
        statement.kind == StatementKind::Atomic ? operation_of(statement.atomic) : std::nullopt;
    if (op && statement.targets.empty() && statement.value()->type.is_float())
        statement =
            make_update(*op, access_of(statement), statement.member, statement.value(), statement.location);
    // The mark has find_owners look at it.
    if (statement.kind == StatementKind::Atomic && statement.value()->type.is_float() &&
        (op || statement.atomic == AtomicOp::Exchange))
        statement.update =
            make_update(Op::Add, access_of(statement), statement.member, statement.value(), {}).update;
    out.push_back(std::move(statement));
}

bool holds_old_value(const ExprPtr& expr) {
    return any_expr(expr, [](const Expr& node) { return node.is_old_value; });
}

/// What the value adds to the old one, or to one lane of it. Null if it does anything else.
ExprPtr amount_added(const ExprPtr& value, int part = -1) {
    const bool is_old = part < 0 ? value->is_old_value
                                 : value->op == Op::Swizzle && value->operand()->is_old_value &&
                                       same(value, lane(value->operand(), part));
    if (is_old) return constant(value->type, 0);
    if (!value->type.is_float()) return nullptr;
    if (value->op == Op::Cast && value->operand()->type.lanes == value->type.lanes) {
        const ExprPtr amount = amount_added(value->operand(), part);
        return amount ? cast(value->type, amount) : nullptr;
    }
    if (value->op == Op::Construct && part < 0 && std::ssize(value->args) == value->type.lanes) {
        Exprs amounts;
        for (int each = 0; each < value->type.lanes; ++each)
            amounts.push_back(amount_added(value->args[each], each));
        return std::ranges::count(amounts, nullptr) == 0 ? construct(value->type, amounts) : nullptr;
    }
    if (value->op != Op::Add && value->op != Op::Subtract) return nullptr;
    const bool is_right = holds_old_value(value->right());
    if (is_right && (value->op == Op::Subtract || holds_old_value(value->left()))) return nullptr;
    const ExprPtr amount = amount_added(value->args[is_right ? 1 : 0], part),
                  other = value->args[is_right ? 0 : 1];
    if (!amount) return nullptr;
    if (!is_constant(amount) || amount->real != 0) return binary(value->op, amount, other);
    return value->op == Op::Add ? other : unary(Op::Negate, other);
}

/// Gives each active operation a statement.
class OperationSplitter {
public:
    explicit OperationSplitter(const Activity& activity) : activity_(activity) {}

    void add(Statement statement, Block& out) {
        location_ = statement.location;
        const bool is_active = activity_.is_active(statement);
        if (statement.kind == StatementKind::Atomic && (!is_active || is_likely_shared(statement)))
            statement.update = nullptr;
        if (statement.kind == StatementKind::Assign) {
            if (is_active) statement.value() = one_operation(statement.value(), out);
        } else if (statement.update && is_active) {
            split_update(statement, out);
        } else if (statement.kind != StatementKind::Check && !statement.update) {
            const bool has_value = statement.writes_memory() || statement.kind == StatementKind::Collective;
            for (ExprPtr& arg : statement.args)
                arg = has_value && &arg == &statement.value() ? leaf(arg, out) : without_loads(arg, out);
        }
        out.push_back(std::move(statement));
    }

private:
    ExprPtr without_loads(const ExprPtr& expr, Block& out) const {
        return expr->reads_memory ? let(out, "loaded", expr, location_) : expr;
    }

    ExprPtr leaf(const ExprPtr& expr, Block& out) {
        return expr->args.empty() ? expr : let(out, "value", one_operation(expr, out), location_);
    }

    ExprPtr one_operation(const ExprPtr& expr, Block& out) {
        if (expr->args.empty() || expr->type.is_pointer() || !activity_.is_active(expr)) return expr;
        Exprs args = expr->args;
        if (expr->op == Op::Select && expr->condition()->type == boolean &&
            expr->size > expr->condition()->size + 3) {
            const VariablePtr chosen = variable("chosen", expr->type, true);
            Statement choice = branch(without_loads(expr->condition(), out), {}, {}, location_);
            for (const auto& [arm, value] :
                 {std::pair(&choice.body, args[1]), std::pair(&choice.otherwise, args[2])}) {
                const ExprPtr result = one_operation(value, *arm);
                arm->push_back(assign(chosen, result, location_));
            }
            out.push_back(std::move(choice));
            return read(chosen);
        }
        for (std::size_t position = 0; position < args.size(); ++position) {
            ExprPtr& arg = args[position];
            arg = expr->op == Op::Load                               ? without_loads(arg, out)
                  : has_partial(expr, position) || arg->args.empty() ? leaf(arg, out)
                                                                     : let(out, "value", arg, location_);
        }
        return with_args(expr, std::move(args));
    }

    void split_update(Statement& update, Block& out) {
        for (int part = 0; part < 3; ++part) update.args[part] = without_loads(update.args[part], out);
        const ExprPtr value = update.value();
        const auto old_value = [&](const Type& type) {
            return make({.op = Op::Load,
                         .is_old_value = true,
                         .type = type,
                         .args = {update.pointer(), update.index(), update.guard()},
                         .text = update.member});
        };
        if (update.kind == StatementKind::Atomic) {
            const ExprPtr operand = leaf(value, out);
            const VariablePtr old =
                update.targets.empty() ? variable("old", value->type, true) : update.target();
            out.push_back(assign(old, old_value(value->type), location_));
            const std::optional<Op> op = operation_of(update.atomic);
            update.value() = op ? let(out, "value", binary(*op, read(old), operand), location_) : operand;
            update.kind = StatementKind::Store;
            update.targets.clear();
            return;
        }
        if (const ExprPtr amount = amount_added(value)) {
            update.value() = ir::add(old_value(value->type), leaf(amount, out));
            return;
        }
        if (is_likely_shared(update)) {
            // Whatever is not brought into the form is refused later.
            ExprPtr inner = value->op == Op::Cast ? value->operand() : value;
            if (inner->op == Op::Divide && inner->type.is_float())
                inner = multiply(inner->left(), binary(Op::Divide, constant(inner->type, 1), inner->right()));
            if (inner->op != Op::Minimum && inner->op != Op::Maximum && inner->op != Op::Multiply) return;
            for (const int side : {0, 1}) {
                const ExprPtr &old = inner->args[side], &operand = inner->args[1 - side];
                if ((old->op == Op::Cast ? old->operand() : old)->is_old_value && !holds_old_value(operand))
                    update.value() =
                        binary(inner->op, old_value(value->type), leaf(cast(value->type, operand), out));
            }
            return;
        }
        ExprPtr old;
        for_each_expr(value,
                      [&](const ExprPtr& node) { old = node->is_old_value ? old_value(node->type) : old; });
        if (!old) {
            update.update = nullptr;
            update.value() = leaf(value, out);
            return;
        }
        const ExprPtr before = let(out, "old", old, location_);
        // The activity knows the load, and not the new variable.
        Block steps;
        const ExprPtr result = leaf(value, steps);
        const Rewrite with_before = [&](const ExprPtr& node) { return node->is_old_value ? before : node; };
        transform(steps, with_before);
        append(out, std::move(steps));
        update.value() = result;
    }

    const Activity& activity_;
    base::Location location_;
};

void rebuild(Block& body, const std::function<void(Statement, Block&)>& add_to) {
    for_each_block(body, [&](Block& block) {
        Block out;
        for (Statement& statement : block) add_to(std::move(statement), out);
        block = std::move(out);
    });
}

}  // namespace normal_form
}  // namespace

void put_in_normal_form(ir::Kernel& kernel, const transpiler::Derivative& wanted) {
    ir::Block& body = kernel.function.body;
    make_barriers_uniform(body);  // While the conditions are as the user wrote them.
    normal_form::unroll_channels(body);
    normal_form::rebuild(body, normal_form::simplify_statement);
    remove_dead_code(body);
    split_variables(body);
    analysis::find_owners(kernel);
    const Activity activity(kernel, wanted);
    normal_form::OperationSplitter splitter(activity);
    // The activity's keys must outlive the statements that are replaced.
    ir::Block split = body;
    normal_form::rebuild(
        split, [&](ir::Statement statement, ir::Block& out) { splitter.add(std::move(statement), out); });
    body = std::move(split);
}

ir::Type loaded_type(const ir::Type& element) {
    if (element.is_complex())
        return (element.scalar == ir::Scalar::Complex128 ? ir::float64 : ir::float32).with_lanes(2);
    return element.is_float() && element.bits() == 16 ? element.with(ir::Scalar::Float32) : element;
}

ir::Op update_operation(const ir::Statement& statement) {
    if (!statement.update) return ir::Op::Constant;
    const ir::Expr& value = *statement.value();
    return value.args.size() == 2 && value.left()->is_old_value && value.right()->args.empty()
               ? value.op
               : ir::Op::Constant;
}

ir::Statement make_update(ir::Op op, const ir::Access& access, const std::string& member,
                          const ir::ExprPtr& operand, const base::Location& location) {
    std::string name;
    analysis::for_each_origin(access.pointer, [&](const ir::Variable* origin) { name = origin->name; });
    const ir::ExprPtr old = ir::make({.op = ir::Op::Load,
                                      .is_old_value = true,
                                      .type = operand->type,
                                      .args = {access.pointer, access.index, access.guard},
                                      .text = member});
    return {.kind = ir::StatementKind::Store,
            .args = {access.pointer, access.index, access.guard, ir::binary(op, old, operand)},
            .member = member,
            .update = std::make_shared<const ir::Update>(ir::Update{name}),
            .location = location};
}

const ir::Statement* exit_of(const ir::Statement& loop) {
    return !loop.body.empty() && ir::jumps(loop.body.back()) ? &loop.body.back() : nullptr;
}

}  // namespace clary::passes
