#include "transpiler/passes/widen/vectorize.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "transpiler/analysis/magnitudes.hpp"
#include "transpiler/analysis/variation.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/ir/fold.hpp"
#include "transpiler/ir/tiles.hpp"
#include "transpiler/passes/simplify/collectives.hpp"
#include "transpiler/passes/widen/lanes.hpp"

namespace clary::passes {
namespace {

using namespace ir;

/// Whether running the statements with no lane active is harmless, and cheaper than testing for that.
bool is_cheap(std::span<const Statement> statements, bool may_load = false) {
    constexpr int cheap_size = 60;
    int size = 0;
    return std::all_of(statements.begin(), statements.end(), [&](const Statement& statement) {
        if (statement.kind == StatementKind::Break || statement.kind == StatementKind::Continue) return true;
        if (statement.kind != StatementKind::Assign && statement.kind != StatementKind::If) return false;
        const ExprPtr& computed =
            statement.kind == StatementKind::If ? statement.condition() : statement.value();
        size += computed->size;
        const auto is_costly = [&](const Expr& expr) {
            return (expr.op == Op::Load && !may_load) || expr.op == Op::Map || expr.op == Op::Support ||
                   expr.op == Op::Call || expr.op == Op::Absolute || expr.op == Op::Reinterpret;
        };
        return size <= cheap_size && !any_expr(computed, is_costly) && is_cheap(statement.body, may_load) &&
               is_cheap(statement.otherwise, may_load);
    });
}

class Vectorizer {
public:
    Vectorizer(const Block& body, int axis, int width, Spans spans)
        : variation_(body, axis), lanes_(axis, width), mask_type_(boolean.with_lanes(width)) {
        lanes_.spans = std::move(spans);
    }

    Block nested(std::span<const Statement> statements, int deeper = 1) {
        Block out;
        Block* const outer = std::exchange(lanes_.block, &out);
        depth_ += deeper;
        for (std::size_t index = 0; index < statements.size(); ++index) {
            if (const std::size_t count = interleave_stores(statements.subspan(index)); count > 0) {
                index += count - 1;
                continue;
            }
            widen(statements[index]);
            const std::span rest = statements.subspan(index + 1);
            if (loop_mask_ >= 0 && jumps(statements[index]) && !is_cheap(rest)) {
                emit(branch(any_active(), nested(rest, 0)));
                break;
            }
        }
        depth_ -= deeper;
        lanes_.block = outer;
        return out;
    }

private:
    struct Mask {
        VariablePtr variable;
        int depth;  ///< Of the block that it governs.
    };

    void emit(Statement statement) { lanes_.block->push_back(std::move(statement)); }
    ExprPtr any_active() const { return LaneBuilder::across("any", {lanes_.mask, nullptr, boolean}); }
    ExprPtr within_mask(const ExprPtr& condition) const {
        return lanes_.mask ? both(lanes_.mask, condition) : condition;
    }

    VariablePtr new_mask(const std::string& name, const ExprPtr& value) {
        VariablePtr mask = variable(name, mask_type_, true);
        emit(assign(mask, value));
        return mask;
    }
    void push_mask(const VariablePtr& mask) {
        masks_.push_back({mask, depth_ + 1});
        lanes_.mask = read(mask);
    }
    void pop_mask() {
        masks_.pop_back();
        lanes_.mask = masks_.empty() ? nullptr : read(masks_.back().variable);
    }

    VariablePtr vector_variable(const VariablePtr& scalar) {
        const auto [entry, is_new] = lanes_.variables.try_emplace(scalar.get());
        if (is_new)
            entry->second = {read(variable(scalar->name, scalar->type.with_lanes(lanes_.width))), nullptr,
                             scalar->type};
        return entry->second.expr->variable;
    }

    void assignment(const Statement& statement) {
        const VariablePtr& target = statement.target();
        Lanes value = lanes_.widen(statement.value());
        if (!variation_.varies(*target)) return emit(assign(target, value.expr, statement.location));
        const analysis::Scope& scope = variation_.scope(target);
        if (value.stride && scope.assignments == 1 && scope.depth == depth_) {
            value.expr = let(*lanes_.block, target->name, value.expr);
            value.stride = let(*lanes_.block, target->name + "_stride", value.stride);
            lanes_.variables[target.get()] = value;
            return;
        }
        const VariablePtr vector = vector_variable(target);
        lanes_.variables[target.get()].is_nearly_ramp |= value.counts_up();
        const bool outlives_mask = !masks_.empty() && scope.depth < masks_.back().depth;
        emit(assign(
            vector,
            outlives_mask ? select(lanes_.mask, lanes_.vector(value), read(vector)) : lanes_.vector(value),
            statement.location));
    }

    /// The statement once for each lane.
    Block per_lane(const Statement& statement, const std::vector<Lanes>& operands) const {
        Block copies(lanes_.width, statement);
        for (int index = 0; index < lanes_.width; ++index) {
            for (std::size_t arg = 0; arg < operands.size(); ++arg)
                copies[index].args[arg] = LaneBuilder::pick(operands[arg], index);
        }
        return copies;
    }

    void write(const Statement& statement) {
        std::vector<Lanes> operands;
        for (const ExprPtr& arg : statement.args)
            operands.push_back(operands.size() == 2 ? lanes_.active(arg) : lanes_.shared(lanes_.widen(arg)));
        const Lanes &pointer = operands[0], &index = operands[1], &allowed = operands[2],
                    &value = operands[3];
        if (statement.kind == StatementKind::Store && index.is_uniform() && value.is_uniform()) {
            Statement once = statement;
            once.args = {pointer.expr, index.expr, LaneBuilder::across("any", allowed), value.expr};
            return emit(std::move(once));
        }
        Block singly = per_lane(statement, operands);
        if (statement.kind == StatementKind::Atomic) return append(*lanes_.block, std::move(singly));
        const auto stored = [&] {
            const ExprPtr vector = lanes_.vector(value);
            return value.type.is_bool() ? cast(vector->type.with(Scalar::UInt8), vector) : vector;
        };
        if (const ExprPtr is_ramp =
                lanes_.turns_out_contiguous(pointer.expr, index, allowed, statement.member))
            return emit(branch(is_ramp, {store(pointer.expr, LaneBuilder::pick(index, 0), stored())},
                               std::move(singly)));
        const bool takes_mask = LaneBuilder::takes_mask(pointer.expr, allowed);
        if (takes_mask && LaneBuilder::short_stride(pointer.expr, index, statement.member) == 2)
            return store_alternately(pointer.expr, index.expr, allowed, value);
        if (!LaneBuilder::is_contiguous(pointer.expr, index, statement.member))
            return append(*lanes_.block, std::move(singly));
        Statement whole = store(pointer.expr, index.expr, stored());
        if (!takes_mask && !allowed.is_uniform())
            return emit(branch(LaneBuilder::across("all", allowed), {whole}, std::move(singly)));
        whole.guard() = allowed.expr;
        emit(std::move(whole));
    }

    /// A masked store or two take the place of a branch for each lane.
    void store_alternately(const ExprPtr& pointer, const ExprPtr& first, const Lanes& allowed,
                           const Lanes& value) {
        const int width = std::min(2 * lanes_.width, static_cast<int>(lane_digits.size()));
        for (int start = 0; start < 2 * lanes_.width; start += width) {
            Exprs values, guards;
            for (int offset = start; offset < start + width; ++offset) {
                values.push_back(LaneBuilder::pick(value, offset / 2));
                guards.push_back(offset % 2 == 0 ? LaneBuilder::pick(allowed, offset / 2) : truth(false));
            }
            Statement half = store(pointer, add(first, index_constant(start)),
                                   construct(value.type.with_lanes(width), std::move(values)));
            half.guard() = construct(boolean.with_lanes(width), std::move(guards));
            emit(std::move(half));
        }
    }

    /// Stores to all the channels of each pixel, as order_stores leaves them, fill whole vectors. Gives how
    /// many statements that took.
    std::size_t interleave_stores(std::span<const Statement> statements) {
        const Statement& first = statements.front();
        if (lanes_.mask || first.kind != StatementKind::Store || !first.index()->variable) return 0;
        const Lanes start = lanes_.widen(first.index());
        const int channels = LaneBuilder::short_stride(first.pointer(), start, first.member).value_or(0);
        if (channels < 2 || std::ssize(statements) < channels) return 0;
        std::vector<Lanes> values;
        for (const Statement& next : statements.first(channels)) {
            if (next.kind != StatementKind::Store || !same(next.pointer(), first.pointer()) ||
                !same(next.index(), add(first.index(), index_constant(std::ssize(values)))) ||
                !is_value(next.guard(), 1) || !next.value()->args.empty())
                return 0;
            values.push_back(lanes_.widen(next.value()));
        }
        for (int piece = 0; piece < channels * lanes_.width; piece += lanes_.width) {
            Exprs parts;
            for (int offset = piece; offset < piece + lanes_.width; ++offset)
                parts.push_back(LaneBuilder::pick(values[offset % channels], offset / channels));
            emit(store(first.pointer(), add(start.expr, index_constant(piece)),
                       construct(first.value()->type.with_lanes(lanes_.width), std::move(parts))));
        }
        return values.size();
    }

    void check(const Statement& statement) {
        if (abandons_tile(statement)) return emit(statement);
        const Lanes failed = lanes_.active(negation(statement.condition()));
        Block report;
        Block* const outer = std::exchange(lanes_.block, &report);
        std::vector<Lanes> operands{failed};
        for (std::size_t arg = 1; arg < statement.args.size(); ++arg)
            operands.push_back(lanes_.shared(lanes_.widen(statement.args[arg])));
        // One report for the first lane that failed keeps this cold path short.
        Statement first = statement;
        for (std::size_t arg = 1; arg < operands.size(); ++arg) {
            first.args[arg] = LaneBuilder::pick(operands[arg], lanes_.width - 1);
            for (int index = lanes_.width - 2; index >= 0 && !operands[arg].is_uniform(); --index) {
                first.args[arg] = select(LaneBuilder::pick(failed, index),
                                         LaneBuilder::pick(operands[arg], index), first.args[arg]);
            }
        }
        first.condition() = truth(false);
        emit(std::move(first));
        lanes_.block = outer;
        emit(branch(LaneBuilder::across("any", failed), std::move(report)));
    }

    void conditional(const Statement& statement) {
        const Lanes condition = lanes_.widen(statement.condition());
        if (!variation_.diverges(statement)) {
            Block body = nested(statement.body);
            return emit(
                branch(condition.expr, std::move(body), nested(statement.otherwise), statement.location));
        }
        const ExprPtr holds = let(*lanes_.block, "holds", lanes_.vector(condition));
        const std::array masks{new_mask("taken", within_mask(holds)),
                               new_mask("not_taken", within_mask(negation(holds)))};
        for (const int arm : {0, 1}) {
            const Block& block = arm == 0 ? statement.body : statement.otherwise;
            push_mask(masks[arm]);
            const int before = lanes_.branching_loads;
            Block wide = nested(block);
            is_cheap(block, lanes_.branching_loads == before) ? append(*lanes_.block, std::move(wide))
                                                              : emit(branch(any_active(), std::move(wide)));
            pop_mask();
        }
    }

    void jump(const Statement& statement) {
        if (loop_mask_ < 0) return emit(statement);
        // The innermost mask is cleared last, since it says which lanes leave the others.
        for (std::size_t index = loop_mask_ + (statement.kind == StatementKind::Continue ? 1 : 0);
             index < masks_.size(); ++index) {
            emit(assign(masks_[index].variable, both(read(masks_[index].variable), negation(lanes_.mask))));
        }
    }

    void shared_loop(const Statement& statement) {
        Statement loop = statement;
        // A vote must be taken again on each trip, so it cannot have temporaries.
        for (ExprPtr& arg : loop.args)
            arg = transform(
                arg, [&](const ExprPtr& expr) { return is_vote(*expr) ? lanes_.widen(expr).expr : expr; });
        const int outer = std::exchange(loop_mask_, -1);
        loop.body = nested(statement.body);
        loop_mask_ = outer;
        emit(std::move(loop));
    }

    /// Runs until no lane is left in it.
    void masked_loop(const Statement& statement) {
        Statement loop{.kind = StatementKind::While, .args = {truth(true)}, .location = statement.location};
        ExprPtr test = statement.kind == StatementKind::While ? statement.condition() : nullptr;
        Block step;
        if (statement.kind == StatementKind::For) {
            const VariablePtr& counter = statement.target();
            const bool varies = variation_.varies(*counter);
            const auto widened = [&](const ExprPtr& expr) {
                return varies ? lanes_.vector(expr) : lanes_.widen(expr).expr;
            };
            const VariablePtr held = varies ? vector_variable(counter) : counter;
            emit(assign(held, widened(statement.start())));
            step.push_back(
                assign(held, add(read(held), let(*lanes_.block, "step", widened(statement.step())))));
            test = binary(statement.direction > 0 ? Op::Less : Op::Greater, read(counter), statement.stop());
        }
        const VariablePtr running = new_mask("running", within_mask(constant(mask_type_, 1)));
        const int outer_mask = std::exchange(loop_mask_, static_cast<int>(masks_.size()));
        Block* const outer = std::exchange(lanes_.block, &loop.body);
        push_mask(running);
        const auto leave_unless = [&](const ExprPtr& condition) {
            emit(branch(negation(condition), {{.kind = StatementKind::Break}}));
        };
        if (test->reads_memory) leave_unless(any_active());
        const Lanes continues = lanes_.widen(test);
        continues.is_uniform() ? leave_unless(continues.expr)
                               : emit(assign(running, both(read(running), continues.expr)));
        leave_unless(any_active());
        push_mask(new_mask("this_pass", read(running)));
        append(loop.body, nested(statement.body));
        append(loop.body, std::move(step));
        pop_mask();
        pop_mask();
        lanes_.block = outer;
        loop_mask_ = outer_mask;
        emit(std::move(loop));
    }

    void reduce_lanes(Statement collective) {
        ExprPtr value = lanes_.vector(collective.value());
        if (value->type.is_bool())
            value =
                LaneBuilder::across(collective.combine == Op::And ? "all" : "any", {value, nullptr, boolean});
        for (int half = value->type.lanes / 2; half > 0; half /= 2) {
            const ExprPtr whole = let(*lanes_.block, "halves", value);
            const auto part = [&](int first) {
                return named(Op::Swizzle, whole->type.with_lanes(half),
                             std::string(lane_digits.substr(first, half)), {whole});
            };
            value = combine_values(collective.combine, part(0), part(half));
        }
        collective.value() = value;
        emit(std::move(collective));
    }

    void widen(const Statement& statement) {
        switch (statement.kind) {
            case StatementKind::Collective: return reduce_lanes(statement);
            case StatementKind::Assign: return assignment(statement);
            case StatementKind::Store:
            case StatementKind::Atomic: return write(statement);
            case StatementKind::Check: return check(statement);
            case StatementKind::If: return conditional(statement);
            case StatementKind::Break:
            case StatementKind::Continue: return jump(statement);
            default: return variation_.diverges(statement) ? masked_loop(statement) : shared_loop(statement);
        }
    }

    analysis::Variation variation_;
    LaneBuilder lanes_;
    Type mask_type_;
    std::vector<Mask> masks_;
    /// The position in `masks_` of the innermost loop's running lanes, if it is masked.
    int loop_mask_ = -1;
    int depth_ = -1;
};

}  // namespace

bool can_vectorize(const Block& body, int axis) {
    const analysis::Variation variation(body, axis);
    return !any_statement(body, [&](const Statement& statement) {
        if (statement.kind == StatementKind::For && variation.diverges(statement) &&
            (statement.direction == 0 || !statement.step_fits))
            return true;
        const auto is_wide = [&](const VariablePtr& target) {
            return !target->type.is_scalar() && variation.varies(*target);
        };
        bool found = std::any_of(statement.targets.begin(), statement.targets.end(), is_wide);
        for (const ExprPtr& arg : statement.args) {
            for_each_expr(arg, [&](const ExprPtr& expr) {
                const bool mixes = expr->op != Op::Load && std::any_of(expr->args.begin(), expr->args.end(),
                                                                       [](const ExprPtr& operand) {
                                                                           return !operand->type.is_scalar();
                                                                       });
                found = found || ((!expr->type.is_scalar() || mixes) && variation.varies(expr));
            });
        }
        return found || (statement.kind == StatementKind::Store && !statement.value()->type.is_scalar());
    });
}

void vectorize(Block& body, int axis, int width) {
    if (width > 1) body = Vectorizer(body, axis, width, {}).nested(body);
}

void vectorize_within_arrays(Block& body, int axis, int width, const Kernel& kernel, Formula& formula) {
    Substitution known;
    const auto spans = [&](const Variable& array) -> ExprPtr {
        if (array.parameter < 0 || !array.fixed || array.type.space != Space::Global) return nullptr;
        ExprPtr& span = known[&array];
        if (!span)
            span = launch_value(formula, array.name + "_span",
                                analysis::span_of(kernel, array.parameter, formula));
        return binary(Op::Maximum, span,
                      index_constant(0));  // It may have overflowed, if the array is empty.
    };
    if (width > 1) body = Vectorizer(body, axis, width, spans).nested(body);
}

}  // namespace clary::passes
