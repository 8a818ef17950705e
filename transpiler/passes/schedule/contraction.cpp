#include "transpiler/passes/schedule/contraction.hpp"

#include <algorithm>
#include <limits>
#include <span>
#include <utility>

#include "transpiler/analysis/accesses.hpp"
#include "transpiler/analysis/effects.hpp"
#include "transpiler/analysis/scopes.hpp"
#include "transpiler/analysis/trips.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/ir/walk.hpp"
#include "transpiler/passes/schedule/choice.hpp"
#include "transpiler/passes/simplify/faults.hpp"
#include "transpiler/passes/simplify/high_halves.hpp"
#include "transpiler/passes/simplify/loops.hpp"
#include "transpiler/passes/widen/split_vectors.hpp"

namespace clary::passes {
namespace {

using namespace ir;

namespace contracting {

/// Writing out a chain of variables can double an expression at each link.
constexpr int largest_definition = 300;

struct Refusal {
    const char* reason;
};

void demand(bool holds, const char* reason) {
    if (!holds) throw Refusal{reason};
}

/// The step of the formula that computes an integer or a comparison, if it follows from the launch alone.
/// What it assumes of narrowed numbers and of dividends goes into the precondition.
std::optional<StepIndex> as_step(Proved& proved, const ExprPtr& expr) {
    Formula& formula = proved.formula;
    if (!expr || !expr->type.is_scalar() || expr->type.is_float()) return std::nullopt;
    if (expr->op == Op::GridSize) return formula.number(StepOp::GridSize, static_cast<int>(expr->integer));
    if (expr->op == Op::Constant && holds(int64, expr->integer))
        return formula.constant(static_cast<std::int64_t>(expr->integer));
    if (expr->variable && expr->variable->step >= 0) return expr->variable->step;
    if (expr->args.empty()) return std::nullopt;
    const std::optional<StepIndex> a = as_step(proved, expr->args.front()),
                                   b = as_step(proved, expr->args.back());
    if (!a || !b) return std::nullopt;
    const bool fits = expr->no_overflow || expr->type == int64;  // An overflow fails the precondition.
    const StepIndex one = formula.constant(1);
    switch (expr->op) {
        case Op::Cast:
            if (fits) return a;
            if (expr->type.bits() != 32) return std::nullopt;
            proved.precondition.require_nonnegative(*a);
            proved.precondition.require_nonnegative(
                formula.subtract(formula.constant(std::numeric_limits<std::int32_t>::max()), *a));
            return a;
        case Op::Add: return fits ? std::optional(formula.add(*a, *b)) : std::nullopt;
        case Op::Subtract: return fits ? std::optional(formula.subtract(*a, *b)) : std::nullopt;
        case Op::Multiply: return fits ? std::optional(formula.multiply(*a, *b)) : std::nullopt;
        case Op::Divide: proved.precondition.require_nonnegative(*a); return formula.divide(*a, *b);
        case Op::FloorDivide: return formula.divide(*a, *b);
        case Op::And:
        case Op::Minimum: return formula.minimum(*a, *b);
        case Op::Or:
        case Op::Maximum: return formula.maximum(*a, *b);
        case Op::Less: return formula.subtract(one, formula.at_most(*b, *a));
        case Op::LessEqual: return formula.at_most(*a, *b);
        case Op::Greater: return formula.subtract(one, formula.at_most(*a, *b));
        case Op::GreaterEqual: return formula.at_most(*b, *a);
        case Op::Equal: return formula.equal(*a, *b);
        case Op::NotEqual: return formula.subtract(one, formula.equal(*a, *b));
        default: return std::nullopt;
    }
}

bool holds_long_loop(const Statement& statement) {
    return analysis::is_long_loop(statement) || any_statement(statement.body, analysis::is_long_loop) ||
           any_statement(statement.otherwise, analysis::is_long_loop);
}

bool has_effects(const Block& block) {
    return any_statement(block, [](const Statement& statement) {
        return statement.writes_memory() || statement.kind == StatementKind::Check;
    });
}

bool follows_axis(const ExprPtr& expr, int axis) {
    return any_expr(expr, [&](const Expr& part) { return part.op == Op::GridId && part.integer == axis; });
}

VariableSet arrays_written(const Block& block) {
    const Function function{.body = block};
    return analysis::find_memory_use({&function}).written;
}

bool loads_from(const ExprPtr& expr, const VariableSet& arrays) {
    return any_expr(expr, [&](const Expr& part) { return arrays.contains(part.variable.get()); });
}

class Finder {
public:
    Finder(const Kernel& kernel, Proved& proved, Block body)
        : kernel_(kernel),
          proved_(proved),
          formula_(proved.formula),
          body_(std::move(body)),
          written_(arrays_written(body_)) {
        for_each_statement(body_, [&](const Statement& statement) {
            for (const VariablePtr& target : statement.targets) ++assignments_[target.get()];
        });
    }

    Contraction find(const std::array<int, 3>& axes) {
        const Statement loop = cut();
        demand(!contains(loop.body, StatementKind::Store) && !contains(loop.body, StatementKind::Atomic),
               "the loop stores to memory; keep the total in a variable, and store it after the loop");
        demand(!contains(loop.body, StatementKind::Check), "a check remains in the loop");
        make_step(loop);
        visit_loads(found_.step, false, [&](const ExprPtr& load, bool is_conditional) {
            loads_.push_back({written_out(load), is_conditional});
            demand(loads_.back().load != nullptr, "an index in the loop depends on earlier trips");
            return load;
        });
        choose_axes(axes);
        visit_loads(found_.step, false, [&](const ExprPtr& load, bool) { return stand_in(load); });
        find_kept();
        return std::move(found_);
    }

    const base::Location& location() const { return found_.location; }

private:
    struct Load {
        ExprPtr load;
        bool is_conditional = false;
    };
    using LoadVisit = std::function<ExprPtr(const ExprPtr&, bool is_conditional)>;

    /// The expression with no variable that the code assigns, or null.
    ExprPtr written_out(const ExprPtr& expr) const {
        const ExprPtr result = substitute(expr, definitions_);
        const bool is_open =
            any_expr(result, [&](const Expr& part) { return assignments_.contains(part.variable.get()); });
        return is_open ? nullptr : result;
    }

    bool define(const Statement& statement) {
        if (statement.kind != StatementKind::Assign || assignments_.at(statement.target().get()) > 1)
            return false;
        const ExprPtr value = written_out(statement.value());
        if (!value || value->size > largest_definition ||
            (value->reads_memory && loads_from(value, written_)))
            return false;
        definitions_[statement.target().get()] = value;
        return true;
    }

    /// Fills the code before and after the loop, and gives the loop. Ifs around it that the numbers of the
    /// launch decide go into the precondition.
    Statement cut() {
        Block rest = std::move(body_);
        for (std::size_t index = 0;; ++index) {
            Statement statement = std::move(rest.at(index));
            if (!holds_long_loop(statement)) {
                if (define(statement)) found_.setup.push_back(statement);
                found_.before.push_back(std::move(statement));
                continue;
            }
            found_.location = statement.location;
            const auto next = rest.begin() + static_cast<std::ptrdiff_t>(index) + 1;
            demand(std::none_of(next, rest.end(), holds_long_loop), "a second long loop follows this one");
            if (is_loop(statement)) {
                found_.after.assign(next, rest.end());
                return statement;
            }
            const std::optional<StepIndex> taken = as_step(proved_, written_out(statement.condition()));
            const bool in_body = any_statement(statement.body, analysis::is_long_loop);
            if (!taken) throw Refusal{"only some points run the loop"};
            proved_.precondition.require_one(
                formula_, in_body ? *taken : formula_.subtract(formula_.constant(1), *taken));
            const Block& arm = in_body ? statement.body : statement.otherwise;
            rest.insert(next, arm.begin(), arm.end());
        }
    }

    /// The start of a loop, and its trips.
    std::pair<StepIndex, StepIndex> range_of(const Statement& loop) {
        demand(loop.kind == StatementKind::For && is_constant(loop.step()), "the loop has no fixed step");
        demand(std::ranges::none_of(loop.body, jumps), "the loop can be left early");
        const std::optional<StepIndex> start = as_step(proved_, written_out(loop.start())),
                                       stop = as_step(proved_, written_out(loop.stop())),
                                       step = as_step(proved_, loop.step());
        if (!start || !stop || !step)
            throw Refusal{"the loop's bounds do not follow from the numbers of the launch alone"};
        const StepIndex zero = formula_.constant(0),
                        rounded_up =
                            formula_.subtract(zero, formula_.divide(formula_.subtract(*start, *stop), *step));
        return {*start, formula_.maximum(rounded_up, zero)};
    }

    /// A nest counts as one loop, whose trips are those of the innermost.
    void make_step(const Statement& outermost) {
        std::vector<const Statement*> nest{&outermost};
        while (!nest.back()->body.empty() && is_loop(nest.back()->body.back()))
            nest.push_back(&nest.back()->body.back());
        found_.is_nest = nest.size() > 1;
        found_.trip = variable("trip", int64);
        found_.trips = formula_.constant(1);
        ExprPtr rest = read(found_.trip);
        const auto define_all = [&] {
            for_each_statement(outermost.body, [&](const Statement& statement) { define(statement); });
        };
        define_all();  // For the inner bounds. What follows the counters has to wait for them.
        for (std::size_t level = nest.size(); level-- > 0;) {
            const Statement* loop = nest[level];
            const auto [start, trips] = range_of(*loop);
            const ExprPtr length = launch_value(formula_, "inner_trips", trips),
                          own = level == 0 ? rest : binary(Op::Remainder, rest, length),
                          distance = binary(Op::Multiply, own, cast(int64, loop->step()), true),
                          counter =
                              binary(Op::Add, launch_value(formula_, "first_trip", start), distance, true);
            found_.step.push_back(assign(loop->target(), cast(loop->target()->type, counter)));
            define(found_.step.back());
            found_.trips = formula_.multiply(found_.trips, trips);
            if (length->variable && level > 0) lengths_.insert(length->variable.get());
            if (level > 0) rest = binary(Op::Divide, rest, length);
        }
        constexpr const char* imperfect = "the loop holds another, and does more than run it";
        for (const Statement* loop : std::span(nest).first(nest.size() - 1)) {
            for (const Statement& statement : std::span(loop->body).first(loop->body.size() - 1)) {
                demand(define(statement), imperfect);
                found_.step.push_back(statement);
            }
        }
        const Block& body = nest.back()->body;
        demand(!any_statement(body, is_loop), imperfect);
        define_all();
        append(found_.step, body);
    }

    /// Replaces each load that is not inside another.
    static ExprPtr visit_loads(const ExprPtr& expr, bool is_conditional, const LoadVisit& visit) {
        if (expr->op == Op::Load) return visit(expr, is_conditional);
        Exprs args = expr->args;
        for (ExprPtr& arg : args) {
            arg = visit_loads(arg, is_conditional, visit);
            is_conditional |= expr->op == Op::Select || expr->op == Op::And || expr->op == Op::Or;
        }
        return with_args(expr, std::move(args));
    }

    static void visit_loads(Block& block, bool is_conditional, const LoadVisit& visit) {
        for (Statement& statement : block) {
            for (ExprPtr& arg : statement.args) arg = visit_loads(arg, is_conditional, visit);
            visit_loads(statement.body, true, visit);
            visit_loads(statement.otherwise, true, visit);
        }
    }

    bool follows_trip(const ExprPtr& expr) const {
        return any_expr(expr, [&](const Expr& part) { return part.variable == found_.trip; });
    }

    /// Whether the loop loads something for each id along either axis, and nothing for each pair of them.
    bool pairs(int column, int row) const {
        const auto loads = [&](bool by_column, bool by_row) {
            return std::ranges::any_of(loads_, [&](const Load& each) {
                return follows_trip(each.load) && follows_axis(each.load, column) == by_column &&
                       follows_axis(each.load, row) == by_row;
            });
        };
        return loads(true, false) && loads(false, true) && !loads(true, true);
    }

    void choose_axes(std::array<int, 3> axes) {
        // The loop's loads are copied in any order, so only the stores need to be contiguous along a row.
        for (const analysis::AccessPattern& access : analysis::find_accesses(proved_.hot, formula_)) {
            if (!access.writes) continue;
            std::stable_partition(axes.begin(), axes.end(), [&](int axis) {
                return access.strides[axis] != analysis::Stride::None &&
                       access.strides[axis] != analysis::Stride::Far;
            });
            break;
        }
        for (const auto& [column, row, batch] : {std::array{0, 1, 2}, {0, 2, 1}, {1, 2, 0}}) {
            found_.axes = {axes[column], axes[row], axes[batch]};
            if (pairs(axes[column], axes[row])) return;
        }
        const bool has_own_loads = std::ranges::any_of(loads_, [&](const Load& each) {
            return follows_trip(each.load) && follows_axis(each.load, axes[0]) &&
                   follows_axis(each.load, axes[1]);
        });
        throw Refusal{has_own_loads ? "each point loads elements of its own in the loop" : ""};
    }

    /// Whether an index reaches memory between the first and the last elements of an array.
    ExprPtr within_array(const ExprPtr& pointer, const ExprPtr& index) {
        if (pointer->op == Op::Add) return within_array(pointer->left(), add(pointer->right(), index));
        const VariablePtr& array = pointer->variable;
        demand(array && (array->length > 0 || array->parameter >= 0), "the loop chooses among arrays");
        if (array->length > 0) return binary(Op::InRange, index, index_constant(array->length));
        const manifest::Parameter& parameter = kernel_.parameters[array->parameter];
        const bool is_flat = parameter.kind == manifest::ParameterKind::Pointer;
        const StepIndex zero = formula_.constant(0), one = formula_.constant(1);
        StepIndex low = zero, high = zero, has_elements = one;
        for (int axis = 0; axis < (is_flat ? 1 : parameter.rank); ++axis) {
            const StepIndex extent = formula_.number(StepOp::Extent, array->parameter, axis),
                            stride = is_flat ? one : formula_.number(StepOp::Stride, array->parameter, axis),
                            reach = formula_.multiply(formula_.subtract(extent, one), stride);
            low = formula_.add(low, formula_.minimum(reach, zero));
            high = formula_.add(high, formula_.maximum(reach, zero));
            has_elements = formula_.minimum(has_elements, extent);
        }
        const StepIndex span =
            formula_.multiply(formula_.add(formula_.subtract(high, low), one), has_elements);
        return binary(Op::InRange, subtract(index, launch_value(formula_, array->name + "_low", low)),
                      launch_value(formula_, array->name + "_span", span));
    }

    /// A load that was proved safe only where its conditions hold, made safe anywhere.
    ExprPtr speculated(const ExprPtr& load) {
        return transform(load, [&](const ExprPtr& expr) {
            const bool divides = expr->op == Op::Divide || expr->op == Op::Remainder;
            demand(!divides || expr->type.is_float() || is_constant(expr->right()) ||
                       lengths_.contains(expr->right()->variable.get()),
                   "an index in the loop divides under a condition");
            if (expr->no_overflow) {
                Expr wrapping = *expr;
                wrapping.no_overflow = false;
                return make(std::move(wrapping));
            }
            if (expr->op != Op::Load) return expr;
            return with_args(expr, {expr->pointer(), expr->index(),
                                    both(expr->guard(), within_array(expr->pointer(), expr->index()))});
        });
    }

    /// What the step reads in place of a load.
    ExprPtr stand_in(const ExprPtr& original) {
        const ExprPtr load = written_out(original);
        for (const auto& [known, value] : stand_ins_) {
            if (same(known, load)) return value;
        }
        const bool is_always_made = std::ranges::any_of(
            loads_, [&](const Load& each) { return !each.is_conditional && same(each.load, load); });
        const bool by_row = follows_axis(load, found_.axes[1]);
        const bool is_operand = follows_trip(load) && (by_row || follows_axis(load, found_.axes[0]));
        // Other points load an operand too, so it would race with any store after the loop as it is.
        demand(!loads_from(load, is_operand && is_always_made ? arrays_written(found_.before) : written_),
               "the loop loads from an array that the kernel stores to");
        demand(!is_operand || load->type.is_scalar(), "the loop loads whole records");
        ExprPtr value = is_always_made ? load : speculated(load);
        if (is_operand) {
            std::string name = "operand";
            analysis::for_each_origin(load->pointer(), [&](const Variable* array) { name = array->name; });
            found_.operands.push_back({variable(name + "_value", load->type, true), value, by_row ? 1 : 0});
            value = read(found_.operands.back().value);
        }
        return stand_ins_.emplace_back(load, value).second;
    }

    void find_kept() {
        const analysis::Scopes before = analysis::find_scopes(found_.before),
                               step = analysis::find_scopes(found_.step),
                               after = analysis::find_scopes(found_.after);
        Block earlier = found_.before;
        append(earlier, found_.step);
        for (const VariablePtr& each : assigned_in(earlier)) {
            const bool in_loop = step.of.contains(each.get()), in_before = before.of.contains(each.get());
            const bool is_handed_on = after.of.contains(each.get()) || (in_loop && in_before);
            if (!is_handed_on || (in_before && definitions_.contains(each.get()))) continue;
            demand(each->type.is_scalar(), "a record or a view lasts through the loop");
            found_.kept.push_back({each, in_loop});
        }
        found_.before_is_pure =
            !has_effects(found_.before) && !any_expr(found_.before, [&](const Expr& expr) {
                return written_.contains(expr.variable.get());
            });
    }

    const Kernel& kernel_;
    Proved& proved_;
    Formula& formula_;
    Block body_;
    VariableSet written_;
    VariableSet lengths_;  ///< Of the inner loops of a nest, which are positive wherever there are trips.
    std::unordered_map<const Variable*, int> assignments_;
    Substitution definitions_;
    std::vector<Load> loads_;
    std::vector<std::pair<ExprPtr, ExprPtr>> stand_ins_;
    Contraction found_;
};

}  // namespace contracting

}  // namespace

std::variant<Contraction, Remark> find_contraction(const Kernel& kernel, Proved& proved,
                                                   const std::array<int, 3>& axes,
                                                   const Inspector& inspector) {
    Block body = proved.hot;
    inspector.run("unroll-short-loops", unroll_short_loops, body, all_levels);
    inspector.run("split-vectors", split_vectors, body);
    clean(body, inspector);
    inspector.run("finish-checks", finish_checks, body);
    inspector.run("drop-high-halves", drop_high_halves, body);
    if (!any_statement(body, analysis::is_long_loop)) return Remark{};
    const Block kept_alive = body;  // The finder knows variables by their addresses.
    contracting::Finder finder(kernel, proved, std::move(body));
    try {
        return finder.find(axes);
    } catch (const contracting::Refusal& refusal) {
        return Remark{finder.location(), refusal.reason};
    }
}

}  // namespace clary::passes
