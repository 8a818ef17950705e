#include "transpiler/passes/simplify/straight_line.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>
#include <vector>

#include "transpiler/analysis/trips.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/ir/walk.hpp"
#include "transpiler/passes/simplify/updates.hpp"

namespace clary::passes {
namespace {
namespace straight {

using namespace ir;

/// A point that does more is bound by its arithmetic, and gains nothing from fewer trips to memory.
constexpr std::size_t most_operations = 1200;

constexpr const char* too_long = "it does too much for each point to be limited by memory";
constexpr const char* long_loop =
    "it has a loop that is long, or whose length is not a constant. Make a stencil's radius a global";
constexpr const char* odd_memory =
    "it uses memory other than whole elements of its arrays, such as records, float16 or a private array";

struct Refused {
    const char* reason;
};

/// The variables' values, for the points that come this way.
struct Path {
    ExprPtr taken = truth(true);
    std::vector<std::pair<const Variable*, ExprPtr>> values;
    Exprs checked;  ///< Conditions that hold, or else the point has failed.

    ExprPtr find(const Variable* variable) const {
        const auto found = std::ranges::find(values, variable, [](const auto& entry) { return entry.first; });
        return found == values.end() ? nullptr : found->second;
    }

    void set(const Variable* variable, const ExprPtr& value) {
        std::erase_if(values, [&](const auto& entry) { return entry.first == variable; });
        values.emplace_back(variable, value);
    }
};

class Straightener {
public:
    Block run(const Block& body) {
        Path path;
        walk(body, path);
        return std::move(out_);
    }

private:
    /// A variable or a constant with the value of `expr`, whose variables are those of the result.
    ExprPtr name(const ExprPtr& expr) {
        if (expr->op == Op::Variable || expr->op == Op::Constant) return expr;
        if (expr->type.is_pointer() || expr->type.record) throw Refused{odd_memory};
        if (const ExprPtr simpler = lowered(*expr)) return name(simpler);
        Expr node = *expr;
        for (ExprPtr& operand : node.args) operand = name(operand);
        node.no_overflow = false;  // It is now computed for every point, and not only where that was proved.
        node.is_old_value = false;
        const ExprPtr single = make(std::move(node));
        if (single->op != expr->op || std::ranges::any_of(single->args, [](const ExprPtr& operand) {
                return operand->op != Op::Variable && operand->op != Op::Constant;
            })) {
            return name(single);
        }
        auto& alike = named_[{single->op, single->args.empty() ? nullptr : single->args[0]->variable.get()}];
        for (const auto& [known, result] : alike) {
            if (same(known, single)) return result;
        }
        if (out_.size() > most_operations) throw Refused{too_long};
        const ExprPtr result = let(out_, "value", single);
        definitions_[result->variable.get()] = single;
        return alike.emplace_back(single, result).second;
    }

    /// The same in the few operations on integers that the runtime follows. Null if there is no such form.
    static ExprPtr lowered(const Expr& expr) {
        if (expr.args.empty() || !expr.type.is_scalar()) return nullptr;
        const ExprPtr& a = expr.args[0];
        const ExprPtr& b = expr.args.back();
        if (a->type == boolean && expr.op == Op::BitAnd) return both(a, b);
        if (a->type == boolean && expr.op == Op::BitOr) return either(a, b);
        if (!a->type.is_integer() || !a->type.is_scalar()) return nullptr;
        const ExprPtr zero = constant(a->type, 0);
        const auto raw = [](Op op, const Type& type, Exprs args) {
            return std::make_shared<const Expr>(Expr{.op = op, .type = type, .args = std::move(args)});
        };
        const bool shifts_little = is_constant(b) && b->integer >= 0 && b->integer < a->type.bits() - 1;
        const ExprPtr power =
            shifts_little ? constant(a->type, Integer{1} << static_cast<int>(b->integer)) : nullptr;
        switch (expr.op) {
            case Op::Wrap: return select(binary(Op::Less, a, zero), add(a, b), a);
            case Op::InRange: return both(binary(Op::GreaterEqual, a, zero), binary(Op::Less, a, b));
            case Op::Absolute:
                return cast(expr.type, select(binary(Op::Less, a, zero), subtract(zero, a), a));
            case Op::ShiftLeft: return power ? multiply(a, power) : nullptr;
            case Op::ShiftRight: return power ? raw(Op::FloorDivide, a->type, {a, power}) : nullptr;
            case Op::Map:
                if (expr.text != "clamp") return nullptr;
                return binary(Op::Minimum, binary(Op::Maximum, a, expr.args[1]), b);
            default: return nullptr;
        }
    }

    bool is_checked(const ExprPtr& condition, const Path& path) const {
        if (is_value(condition, 1)) return true;
        if (std::ranges::any_of(path.checked, [&](const ExprPtr& known) { return same(known, condition); }))
            return true;
        const auto found = definitions_.find(condition->variable.get());
        return found != definitions_.end() && found->second->op == Op::And &&
               is_checked(found->second->left(), path) && is_checked(found->second->right(), path);
    }

    /// `reached` says when the expression is evaluated.
    ExprPtr value(const ExprPtr& expr, const Path& path, const ExprPtr& reached) {
        if (expr->op == Op::Variable) {
            if (ExprPtr known = path.find(expr->variable.get())) return known;
            const Variable& variable = *expr->variable;
            if (variable.cell || (variable.length > 0 && variable.bytes.empty())) throw Refused{odd_memory};
            const bool is_given = variable.parameter >= 0 || variable.step >= 0 || variable.length > 0;
            return is_given ? expr : constant(expr->type, 0);  // A failed check comes before its use.
        }
        if (expr->op == Op::Load) return loaded(*expr, path, reached);
        const bool is_lazy = (expr->op == Op::Select || expr->op == Op::And || expr->op == Op::Or) &&
                             expr->args[0]->type == boolean;
        Exprs operands;
        for (const ExprPtr& operand : expr->args) {
            ExprPtr when = reached;
            if (is_lazy && !operands.empty() && operand->reads_memory) {
                const bool if_true = expr->op != Op::Or && operands.size() == 1;
                when = name(both(reached, if_true ? operands[0] : negation(operands[0])));
            }
            operands.push_back(value(operand, path, when));
        }
        if (expr->op == Op::Divide || expr->op == Op::Remainder) {
            // The points that do not come this way must not divide by zero.
            if (expr->type.is_integer())
                operands[1] = name(binary(Op::Maximum, operands[1], constant(expr->type, 1)));
        }
        const ExprPtr result = operands.empty() ? expr : with_args(expr, std::move(operands));
        return result->type.is_pointer() ? result : name(result);
    }

    /// With the pointer as a parameter or a table, and the guard as true if a check has settled it.
    Access place(const Access& access, const Type& type, const std::string& member, const Path& path,
                 const ExprPtr& reached) {
        Access found{value(access.pointer, path, reached), value(access.index, path, reached),
                     value(access.guard, path, reached)};
        for (; found.pointer->op == Op::Add; found.pointer = ExprPtr(found.pointer->left()))
            found.index = name(add(cast(int64, found.index), found.pointer->right()));
        const Type held = found.pointer->type.pointee();
        const bool is_plain =
            held.is_complex() ? member == ".x" || member == ".y" : member.empty() && type.lanes == held.lanes;
        if (!found.pointer->variable || !is_plain || !held.is_number() || held.scalar == Scalar::Float16 ||
            type.lanes == 3)
            throw Refused{odd_memory};
        found.index = name(cast(int64, found.index));
        if (held.is_complex()) {
            if (found.pointer->variable->parameter < 0) throw Refused{odd_memory};
            found.index =
                name(add(multiply(found.index, index_constant(2)), index_constant(member == ".y" ? 1 : 0)));
        }
        if (is_checked(found.guard, path)) found.guard = truth(true);
        return found;
    }

    ExprPtr loaded(const Expr& expr, const Path& path, const ExprPtr& reached) {
        const auto [pointer, index, guard] = place(access_of(expr), expr.type, expr.text, path, reached);
        const ExprPtr zero = constant(expr.type, 0);
        if (const std::size_t length = pointer->variable->length; length > 0) {
            const ExprPtr inside = binary(Op::Minimum, binary(Op::Maximum, index, index_constant(0)),
                                          index_constant(static_cast<Integer>(length) - 1));
            return name(select(guard, load(expr.type, pointer, inside, truth(true)), zero));
        }
        ExprPtr result = name(load(expr.type, pointer, index, name(both(reached, guard))));
        for (const Statement& earlier : stores_) {
            if (earlier.pointer()->variable != pointer->variable) continue;
            const ExprPtr is_same =
                same(earlier.index(), index) ? truth(true) : binary(Op::Equal, earlier.index(), index);
            result = name(select(both(earlier.guard(), is_same), earlier.value(), result));
        }
        return name(select(guard, result, zero));
    }

    void stored(const Statement& statement, const Path& path) {
        if (is_likely_shared(statement)) throw Refused{"several of its points update one element"};
        if (!statement.targets.empty()) throw Refused{"it exchanges an element"};
        const ExprPtr result = value(statement.value(), path, path.taken);
        const Access to = place(access_of(statement), result->type, statement.member, path, path.taken);
        Statement plain = store(to.pointer, to.index, result);
        plain.guard() = name(both(path.taken, to.guard));
        stores_.push_back(plain);
        out_.push_back(std::move(plain));
        // Another parameter may be the same array, so the runtime has to see which loads come later.
        std::erase_if(named_, [](const auto& entry) { return entry.first.first == Op::Load; });
    }

    /// Makes `path` stand for the points of `other` too. Of all these, `is_first` holds for its own.
    void join(Path& path, Path other, const ExprPtr& is_first, const ExprPtr& taken) {
        if (is_value(other.taken, 0)) return;
        if (is_value(path.taken, 0)) {
            path = std::move(other);
            return;
        }
        for (auto& [variable, known] : path.values) {
            const ExprPtr second = other.find(variable);
            if (!second || same(known, second)) continue;
            const ExprPtr chosen = select(is_first, known, second);
            known = chosen->type.is_pointer() ? chosen : name(chosen);
        }
        for (const auto& [variable, known] : other.values) {
            if (!path.find(variable)) path.set(variable, known);
        }
        std::erase_if(path.checked, [&](const ExprPtr& known) { return !is_checked(known, other); });
        path.taken = taken ? taken : name(either(path.taken, other.taken));
    }

    void branch(const Statement& statement, Path& path) {
        const ExprPtr condition = value(statement.condition(), path, path.taken), before = path.taken;
        // A parameter that only one arm assigns has a value in the other too.
        for (const VariablePtr& variable : assigned_in(statement)) keep_given(variable, path);
        Path other = path;
        const ExprPtr first = path.taken = name(both(before, condition));
        const ExprPtr second = other.taken = name(both(before, negation(condition)));
        walk(statement.body, path);
        walk(statement.otherwise, other);
        const bool all_arrive = same(path.taken, first) && same(other.taken, second);
        join(path, std::move(other), condition, all_arrive ? before : nullptr);
    }

    static void keep_given(const VariablePtr& variable, Path& path) {
        if ((variable->parameter >= 0 || variable->step >= 0) && !path.find(variable.get()))
            path.set(variable.get(), read(variable));
    }

    void rejoin(Path& path, std::vector<Path>& others) {
        for (Path& other : others) join(path, std::move(other), path.taken, nullptr);
    }

    /// A constant, or the constant that it is the minimum with, as the length of a slice is. Else null.
    ExprPtr ceiling_of(const ExprPtr& atom) const {
        if (is_constant(atom)) return atom;
        const auto found = definitions_.find(atom->variable.get());
        if (found == definitions_.end() || found->second->op != Op::Minimum) return nullptr;
        const auto limit = std::ranges::find_if(found->second->args, is_constant);
        return limit != found->second->args.end() ? *limit : nullptr;
    }

    void loop(const Statement& statement, Path& path) {
        if (statement.kind != StatementKind::For) throw Refused{long_loop};
        Statement longest{.kind = StatementKind::For};
        for (const ExprPtr& bound : statement.args) longest.args.push_back(value(bound, path, path.taken));
        const ExprPtr stop = longest.stop(), ceiling = ceiling_of(stop);
        if (ceiling && is_value(longest.step(), 1)) longest.stop() = ceiling;
        if (!analysis::is_short_loop(longest)) throw Refused{long_loop};
        for (const VariablePtr& variable : assigned_in(statement)) keep_given(variable, path);
        const Integer trips = analysis::constant_trips(longest).value_or(0);
        const ExprPtr before = path.taken;
        std::vector<Path> outer_breaks = std::exchange(breaks_, {});
        std::vector<Path> outer_continues = std::exchange(continues_, {});
        for (Integer trip = 0; trip < trips && !is_value(path.taken, 0); ++trip) {
            const Integer counter = longest.start()->integer + trip * longest.step()->integer;
            if (!is_constant(stop)) {
                const ExprPtr goes_on = name(binary(Op::Less, constant(stop->type, counter), stop));
                breaks_.emplace_back(path).taken = name(both(path.taken, negation(goes_on)));
                path.taken = name(both(path.taken, goes_on));
            }
            path.set(statement.target().get(), constant(statement.target()->type, counter));
            walk(statement.body, path);
            rejoin(path, continues_);
            continues_.clear();
        }
        rejoin(path, breaks_);
        path.taken = before;
        breaks_ = std::move(outer_breaks);
        continues_ = std::move(outer_continues);
    }

    void walk(const Block& block, Path& path) {
        for (const Statement& statement : block) {
            if (is_value(path.taken, 0)) return;
            switch (statement.kind) {
                case StatementKind::Assign:
                    path.set(statement.target().get(), value(statement.value(), path, path.taken));
                    break;
                case StatementKind::Store: stored(statement, path); break;
                case StatementKind::If: branch(statement, path); break;
                case StatementKind::For:
                case StatementKind::While: loop(statement, path); break;
                case StatementKind::Break:
                case StatementKind::Continue:
                    (statement.kind == StatementKind::Break ? breaks_ : continues_).push_back(path);
                    path.taken = truth(false);
                    break;
                case StatementKind::Check: {
                    const ExprPtr holds = value(statement.condition(), path, path.taken);
                    const ExprPtr passes = name(either(negation(path.taken), holds));
                    out_.push_back({.kind = StatementKind::Check, .args = {passes}});
                    path.checked.push_back(holds);
                    break;
                }
                case StatementKind::Atomic: throw Refused{"it uses atomics"};
                case StatementKind::Print: throw Refused{"it prints"};
                default: throw Refused{"it does more than read and write its arrays"};
            }
        }
    }

    Block out_;
    Block stores_;
    /// Operations and their results, by kind and first operand.
    std::map<std::pair<Op, const Variable*>, std::vector<std::pair<ExprPtr, ExprPtr>>> named_;
    std::unordered_map<const Variable*, ExprPtr> definitions_;
    std::vector<Path> breaks_;
    std::vector<Path> continues_;
};

}  // namespace straight
}  // namespace

StraightLine straighten(const ir::Block& body) {
    if (ir::size_of(body) > 8 * straight::most_operations) return {.refusal = straight::too_long};
    try {
        return {.body = straight::Straightener().run(body)};
    } catch (const straight::Refused& refused) {
        return {.refusal = refused.reason};
    }
}

}  // namespace clary::passes
