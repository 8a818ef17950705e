#include "transpiler/passes/simplify/promote_updates.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "transpiler/analysis/definitions.hpp"
#include "transpiler/analysis/effects.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/ir/spelling.hpp"
#include "transpiler/passes/simplify/collectives.hpp"

namespace clary::passes {
namespace {
namespace promotion {

using namespace ir;

constexpr std::pair<AtomicOp, Op> commuting[] = {
    {AtomicOp::Add, Op::Add},         {AtomicOp::Subtract, Op::Add},    {AtomicOp::Multiply, Op::Multiply},
    {AtomicOp::Minimum, Op::Minimum}, {AtomicOp::Maximum, Op::Maximum}, {AtomicOp::And, Op::BitAnd},
    {AtomicOp::Or, Op::BitOr},        {AtomicOp::Xor, Op::BitXor}};

struct Change {
    Op combine;
    ExprPtr amount;
};

/// Whether the guard fails only where no lane is active, and so the amount changes nothing.
bool only_spares_nothing(const ExprPtr& guard, const Change& change) {
    return change.amount->type.is_vector() && guard->op == Op::Support && guard->text == "any";
}

/// An element, in terms that can be compared.
struct Element {
    const Variable* array = nullptr;  ///< Null if it is not known.
    ExprPtr pointer;
    ExprPtr index;
    std::string member;
    bool is_scalar = true;

    bool operator==(const Element& other) const {
        return member == other.member && is_scalar == other.is_scalar && same(pointer, other.pointer) &&
               same(index, other.index);
    }
};

/// An index as a part that is not constant, or null, and the rest.
std::pair<ExprPtr, Integer> without_constant(const ExprPtr& index) {
    if (is_constant(index)) return {nullptr, index->integer};
    if (index->op != Op::Add || !is_constant(index->right())) return {index, 0};
    const auto [rest, offset] = without_constant(index->left());
    return {rest, offset + index->right()->integer};
}

bool are_apart(const Element& a, const Element& b) {
    if (a.array == nullptr || b.array == nullptr) return false;
    if (a.array != b.array) return true;
    if (!a.is_scalar || !b.is_scalar || !same(a.pointer, b.pointer)) return false;
    const MemberPath first = split_member(element_of(a.pointer->type), a.member),
                     second = split_member(element_of(b.pointer->type), b.member);
    if (first.fields != second.fields || first.lanes != second.lanes) return true;
    const auto [base, offset] = without_constant(a.index);
    const auto [other_base, other_offset] = without_constant(b.index);
    return offset != other_offset && (base && other_base ? same(base, other_base) : base == other_base);
}

/// A load, a store or an atomic in a loop.
struct Touch {
    Element element;
    std::optional<Change> change;
    Statement* site = nullptr;
    ExprPtr happens;  ///< Whether the loop makes it at all, where that can be told from outside.
};

/// The variable for one element, and the updates that go to it.
struct Total {
    std::vector<const Touch*> touches;
    VariablePtr variable;
};

class Promoter {
public:
    explicit Promoter(const Block& body) : facts_(body), everywhere_(body, facts_) {}

    void walk(Block& block) {
        Block out;
        for (Statement& statement : block) {
            Block after;
            if (is_loop(statement) && is_worth_a_look(statement)) promote(statement, out, after);
            walk(statement.body);
            walk(statement.otherwise);
            out.push_back(std::move(statement));
            append(out, std::move(after));
        }
        block = std::move(out);
    }

    VariableSet promoted;

private:
    template <typename Node>
    Element element_at(const Node& node, const Type& type, const std::string& member) const {
        const ExprPtr pointer = everywhere_.resolved(node.pointer());
        std::vector<const Variable*> origins;
        analysis::for_each_origin(pointer, [&](const Variable* origin) { origins.push_back(origin); });
        const bool is_known = origins.size() == 1 && origins[0]->parameter >= 0;
        return {is_known ? origins[0] : nullptr, pointer, everywhere_.resolved(node.index()), member,
                type.is_scalar()};
    }
    Element element_at(const Statement& write) const {
        return element_at(write, write.value()->type, write.member);
    }

    std::optional<Change> change_by_store(const Statement& store) const {
        const Type& stored = store.value()->type;
        if (!stored.is_scalar() || stored.is_bool() || store.pointer()->type.scalar == Scalar::Float16 ||
            store.pointer()->type.record)
            return std::nullopt;
        const bool is_widened = store.value()->op == Op::Cast;
        const ExprPtr& value = is_widened ? store.value()->operand() : store.value();
        const Op combine = value->op == Op::Subtract ? Op::Add : value->op;
        const bool is_extreme = combine == Op::Minimum || combine == Op::Maximum;
        // The order of a sum is ours to choose, but not that of a product of floats.
        if (std::ranges::count(commuting, combine, &std::pair<AtomicOp, Op>::second) == 0 ||
            value->type.is_float() != stored.is_float() || value->type.bits() < stored.bits() ||
            (is_widened && is_extreme) || (combine == Op::Multiply && stored.is_float()))
            return std::nullopt;
        for (int side = 0; side < (value->op == Op::Subtract || (is_extreme && stored.is_float()) ? 1 : 2);
             ++side) {
            const ExprPtr &operand = value->args[side], &amount = value->args[1 - side];
            const ExprPtr& old = is_widened && operand->op == Op::Cast ? operand->operand() : operand;
            if (old->op == Op::Load && element_at(*old, old->type, old->text) == element_at(store) &&
                same(everywhere_.resolved(old->guard()), everywhere_.resolved(store.guard())))
                return Change{combine, value->op == Op::Subtract ? unary(Op::Negate, amount) : amount};
        }
        return std::nullopt;
    }

    std::optional<Change> change_by(const Statement& statement) const {
        if (!statement.writes_memory() || statement.pointer()->type.pointee_space() != Space::Global)
            return std::nullopt;
        if (statement.kind == StatementKind::Store) return change_by_store(statement);
        const std::optional<Op> combine = commuting_operation(statement);
        if (!combine) return std::nullopt;
        const ExprPtr amount = amount_of(statement);
        ExprPtr leaf = amount;
        while (leaf->op == *combine) leaf = leaf->left();
        const bool is_of_lanes =
            leaf->op == Op::Swizzle && same(amount, across_lanes(*combine, leaf->operand()));
        return Change{*combine, is_of_lanes ? leaf->operand() : amount};
    }

    bool is_worth_a_look(const Statement& loop) const {
        return any_statement(loop.body,
                             [&](const Statement& statement) { return change_by(statement).has_value(); }) &&
               !contains(loop.body, StatementKind::Fence);
    }

    void note_loads(const ExprPtr& operand, std::vector<Touch>& touches) const {
        for_each_expr(operand, [&](const ExprPtr& expr) {
            if (expr->op == Op::Load && expr->pointer()->type.pointee_space() == Space::Global)
                touches.push_back({element_at(*expr, expr->type, expr->text)});
        });
    }

    /// `reached` is null where it cannot be told from outside the loop whether control gets here.
    void gather(Statement& statement, const ExprPtr& reached, const analysis::Definitions& inside,
                std::vector<Touch>& touches) const {
        const auto provided = [&](const ExprPtr& condition) -> ExprPtr {
            const ExprPtr outside = reached ? inside.resolved(condition) : nullptr;
            return outside && inside.is_fixed(outside) ? both(reached, outside) : nullptr;
        };
        const std::optional<Change> change = change_by(statement);
        for (const ExprPtr& operand :
             change ? Exprs{statement.pointer(), statement.index(), statement.guard(), change->amount}
                    : statement.args)
            note_loads(operand, touches);
        if (statement.writes_memory() && statement.pointer()->type.pointee_space() == Space::Global)
            touches.push_back(
                {element_at(statement), change, &statement, change ? provided(statement.guard()) : nullptr});
        for (Block* block : {&statement.body, &statement.otherwise}) {
            ExprPtr enters;
            if (statement.kind == StatementKind::If)
                enters = provided(block == &statement.body ? statement.condition()
                                                           : negation(statement.condition()));
            if (statement.kind == StatementKind::For && statement.direction != 0)
                enters = provided(binary(statement.direction > 0 ? Op::Less : Op::Greater, statement.start(),
                                         statement.stop()));
            for (Statement& inner : *block) {
                gather(inner, enters, inside, touches);
                if (jumps(inner)) enters = nullptr;
            }
        }
    }

    void promote(Statement& loop, Block& before, Block& after) {
        const analysis::Definitions inside(loop, facts_);
        std::vector<Touch> touches;
        gather(loop, truth(true), inside, touches);
        std::vector<Total> totals;
        for (const Touch& touch : touches) {
            if (!touch.change || !inside.is_fixed(inside.resolved(touch.site->index())) ||
                !inside.is_fixed(inside.resolved(touch.site->pointer())))
                continue;
            const auto commutes = [&](const Touch& other) {
                return are_apart(touch.element, other.element) ||
                       (other.change && other.change->combine == touch.change->combine &&
                        other.element.array != nullptr &&
                        other.element.pointer->type == touch.element.pointer->type);
            };
            if (touch.element.array == nullptr || !std::ranges::all_of(touches, commutes)) continue;
            const auto joins = [&](const Total& total) {
                const Touch& first = *total.touches[0];
                return first.element == touch.element && first.site->kind == touch.site->kind &&
                       first.change->amount->type == touch.change->amount->type;
            };
            const auto found = std::ranges::find_if(totals, joins);
            (found == totals.end() ? totals.emplace_back() : *found).touches.push_back(&touch);
        }
        Block starts;
        for (Total& total : totals) {
            const auto is_apart = [&](const Touch& other) {
                return std::ranges::count(total.touches, &other) > 0 ||
                       are_apart(total.touches[0]->element, other.element);
            };
            write_total(total, inside, std::ranges::all_of(touches, is_apart) ? &before : nullptr, starts,
                        after);
        }
        append(before, std::move(starts));
    }

    /// The store at the end of the block that gives the element its value, if nothing since has needed that.
    Statement* last_store_to(const Element& element, Block& block) const {
        for (auto statement = block.rbegin(); statement != block.rend(); ++statement) {
            const bool stores = statement->kind == StatementKind::Store;
            if (stores && element_at(*statement) == element)
                return is_value(statement->guard(), 1) ? &*statement : nullptr;
            if (!stores && statement->kind != StatementKind::Assign) return nullptr;
            std::vector<Touch> touches;
            for (const ExprPtr& operand : statement->args) note_loads(operand, touches);
            if (stores) touches.push_back({element_at(*statement)});
            const auto is_assigned = [&](const Expr& expr) {
                return !stores && expr.variable == statement->target();
            };
            if (any_expr(element.index, is_assigned) || any_expr(element.pointer, is_assigned) ||
                !std::ranges::all_of(touches,
                                     [&](const Touch& touch) { return are_apart(element, touch.element); }))
                return nullptr;
        }
        return nullptr;
    }

    void note_arrays(const Exprs& moved) {
        for (const ExprPtr& root : moved) {
            for_each_expr(root, [&](const ExprPtr& expr) {
                if (expr->variable && expr->variable->parameter >= 0 && expr->type.is_pointer())
                    promoted.insert(expr->variable.get());
            });
        }
    }

    /// `earlier` is the code before the loop, if nothing else in the loop may reach the element.
    void write_total(Total& total, const analysis::Definitions& inside, Block* earlier, Block& starts,
                     Block& after) {
        const Touch& first = *total.touches[0];
        const Statement site = *first.site;
        const Op combine = first.change->combine;
        const Type type = first.change->amount->type, stored = site.value()->type;
        const Access access{inside.resolved(site.pointer()), inside.resolved(site.index()), truth(true)};
        total.variable = variable(first.element.array->name + "_total", type);
        const ExprPtr sum = read(total.variable);

        note_arrays({access.pointer, access.index, first.element.pointer, first.element.index});

        ExprPtr happens = truth(false);
        for (const Touch* touch : total.touches) {
            happens = !happens || !touch->happens     ? nullptr
                      : same(happens, touch->happens) ? happens
                                                      : either(happens, touch->happens);
            Statement step =
                assign(total.variable, binary(combine, sum, touch->change->amount), touch->site->location);
            const ExprPtr guard = touch->site->guard();
            *touch->site = is_value(guard, 1) || only_spares_nothing(guard, touch->change.value())
                               ? step
                               : branch(guard, {step}, {}, step.location);
        }

        Statement write{.kind = StatementKind::Store,
                        .args = {access.pointer, access.index, access.guard, sum},
                        .member = site.member,
                        .location = site.location};
        const bool is_plain = site.kind == StatementKind::Store;
        if (Statement* start = is_plain && earlier != nullptr && type == stored
                                   ? last_store_to(first.element, *earlier)
                                   : nullptr) {
            write.pointer() = first.element.pointer;
            write.index() = first.element.index;
            *start = assign(total.variable, start->value(), start->location);
            return after.push_back(std::move(write));
        }
        starts.push_back(assign(total.variable, identity_of(combine, type)));
        const ExprPtr amount = type.is_vector() ? let(after, "total", across_lanes(combine, sum)) : sum;
        if (is_plain) {
            write.value() =
                cast(stored,
                     binary(combine,
                            cast(type, load(stored, access.pointer, access.index, access.guard, site.member)),
                            amount));
        } else {
            write = commuting_atomic(combine, access, site.member, amount);
            write.location = site.location;
        }
        // The element need not exist unless the loop got to it, and a total that has changed shows that it
        // did.
        if (!happens || !is_plain) happens = binary(Op::NotEqual, amount, identity_of(combine, amount->type));
        note_arrays({happens});
        after.push_back(is_value(happens, 1) ? write : branch(happens, {write}, {}, site.location));
    }

    analysis::BodyFacts facts_;
    analysis::Definitions everywhere_;
};

}  // namespace promotion
}  // namespace

std::optional<ir::Op> commuting_operation(const ir::Statement& statement) {
    if (statement.kind != ir::StatementKind::Atomic || !statement.targets.empty()) return std::nullopt;
    const auto* row =
        std::ranges::find(promotion::commuting, statement.atomic, &std::pair<ir::AtomicOp, ir::Op>::first);
    return row == std::end(promotion::commuting) ? std::nullopt : std::optional(row->second);
}

ir::ExprPtr amount_of(const ir::Statement& atomic) {
    return atomic.atomic == ir::AtomicOp::Subtract ? ir::unary(ir::Op::Negate, atomic.value())
                                                   : atomic.value();
}

ir::Statement commuting_atomic(ir::Op combine, const ir::Access& access, const std::string& member,
                               const ir::ExprPtr& amount) {
    return {
        .kind = ir::StatementKind::Atomic,
        .args = {access.pointer, access.index, access.guard, amount},
        .atomic =
            std::ranges::find(promotion::commuting, combine, &std::pair<ir::AtomicOp, ir::Op>::second)->first,
        .member = member};
}

ir::ExprPtr across_lanes(ir::Op combine, const ir::ExprPtr& vector) {
    const std::function<ir::ExprPtr(int, int)> part = [&](int first, int count) {
        return count == 1
                   ? ir::lane(vector, first)
                   : ir::binary(combine, part(first, count / 2), part(first + count / 2, count - count / 2));
    };
    return part(0, vector->type.lanes);
}

ir::VariableSet promote_updates(ir::Block& body) {
    if (!ir::any_statement(body, ir::is_loop)) return {};
    promotion::Promoter promoter(body);
    promoter.walk(body);
    return std::move(promoter.promoted);
}

ir::StepIndex overlap_no_other(const ir::VariableSet& arrays, ir::Formula& formula) {
    std::set<int> parameters;  // In order, so that the manifest is the same each time.
    for (const ir::Variable* array : arrays) parameters.insert(array->parameter);
    ir::StepIndex all = formula.constant(1);
    for (const int parameter : parameters)
        all = formula.minimum(all, formula.number(ir::StepOp::Disjoint, parameter + 1));
    return all;
}

}  // namespace clary::passes
