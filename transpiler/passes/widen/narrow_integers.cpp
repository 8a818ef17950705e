#include "transpiler/passes/widen/narrow_integers.hpp"

#include <algorithm>

#include "transpiler/analysis/magnitudes.hpp"
#include "transpiler/analysis/scopes.hpp"
#include "transpiler/ir/build.hpp"

namespace clary::passes {
namespace {

namespace narrowing {

using namespace ir;
using analysis::Magnitude;

/// Of a field from the index of its record.
constexpr int farthest_offset = 1024;

class Narrower {
public:
    Narrower(const Block& body, Narrowing what, const Kernel& kernel, Formula& formula,
             Precondition& precondition)
        : magnitudes_(body, formula),
          what_(what),
          kernel_(kernel),
          formula_(formula),
          precondition_(precondition) {}

    void run(Block& body) {
        VariableSet fixed;
        for_each_statement(body, [&](const Statement& statement) {
            for (const VariablePtr& target : statement.targets) {
                if (statement.kind != StatementKind::Assign) fixed.insert(target.get());
            }
        });
        for (const VariablePtr& wide : assigned_in(body)) {
            const ExprPtr value = read(wide);
            if (!fixed.contains(wide.get()) && is_wanted(value) && bits_for(value) < wide->type.bits())
                twins_[wide.get()] =
                    read(variable(wide->name, signed_type(require_fit(value), wide->type), wide->temporary));
        }
        if (what_ != Narrowing::Data) find_offsets(body);
        for_each_block(body, [&](Block& block) {
            for (Statement& statement : block) rewrite(statement);
        });
    }

private:
    static Type signed_type(int bits, const Type& like) { return like.with(integer_scalar(bits, true)); }

    bool is_wanted(const ExprPtr& expr) const {
        if (!expr->type.is_integer()) return false;
        if (what_ != Narrowing::Data) return expr->type.is_vector();
        const std::optional<Magnitude> size = magnitudes_.of(expr);
        return size && size->from_data && expr->type.is_scalar();
    }

    int bits_for(const ExprPtr& expr) const {
        const std::optional<Magnitude> size = magnitudes_.of(expr);
        if (!size) return 64;
        return what_ == Narrowing::ShortVectors && size->factors.empty() && size->constant < INT16_MAX ? 16
                                                                                                       : 32;
    }

    StepIndex absolute(StepIndex step) {
        return formula_.facts(step).low >= 0
                   ? step
                   : formula_.maximum(step, formula_.subtract(formula_.constant(0), step));
    }
    void require_int(StepIndex most) {
        precondition_.require_nonnegative(formula_.subtract(formula_.constant(INT32_MAX), most));
    }

    /// Gives the bits.
    int require_fit(const ExprPtr& expr) {
        const Magnitude size = magnitudes_.of(expr).value_or(Magnitude{});
        // Rounding the offset up lets many values share one requirement.
        StepIndex most = formula_.constant(static_cast<std::int64_t>(size.offset | 0xfffff));
        for (const auto& [step, factor] : size.factors)
            most = formula_.add(
                most,
                formula_.multiply(absolute(step), formula_.constant(static_cast<std::int64_t>(factor))));
        if (!size.factors.empty()) require_int(most);
        return bits_for(expr);
    }

    /// A vector of indices into arrays that span less than 2^31 elements needs only its low 32 bits, however
    /// large the terms of each may be.
    void find_offsets(const Block& body) {
        std::unordered_map<const Variable*, std::vector<int>> arrays;
        const auto note = [&](const Access& access) {
            const ExprPtr& index = access.index->op == Op::Add && is_constant(access.index->right())
                                       ? access.index->left()
                                       : access.index;
            const bool is_near = index == access.index || (access.index->right()->integer >= 0 &&
                                                           access.index->right()->integer < farthest_offset);
            const VariablePtr& array = access.pointer->variable;
            if (index->op == Op::Swizzle && is_near && array && array->parameter >= 0 && array->fixed)
                arrays[index->operand()->variable.get()].push_back(array->parameter);
        };
        for_each_expr(body, [&](const ExprPtr& expr) {
            if (expr->op == Op::Load) note(access_of(*expr));
        });
        for_each_statement(body, [&](const Statement& statement) {
            if (statement.writes_memory()) note(access_of(statement));
        });
        const analysis::Scopes scopes = analysis::find_scopes(body);
        for (const VariablePtr& indices : scopes.in_order) {
            const analysis::Scope& scope = scopes.of.at(indices.get());
            const std::vector<int>& uses = arrays[indices.get()];
            if (scope.assignments != 1 || uses.empty() || scope.reads != std::ssize(uses) ||
                twins_.contains(indices.get()))
                continue;
            for (const int parameter : uses) {
                for (const int sign : {1, -1})
                    require_int(formula_.add(analysis::span_of(kernel_, parameter, formula_, sign),
                                             formula_.constant(farthest_offset)));
            }
            twins_[indices.get()] = read(variable(indices->name, signed_type(32, indices->type), true));
        }
    }

    void rewrite(Statement& statement) {
        const auto twin =
            statement.kind == StatementKind::Assign ? twins_.find(statement.target().get()) : twins_.end();
        if (twin == twins_.end()) {
            for (ExprPtr& arg : statement.args) arg = rewritten(arg);
            return;
        }
        statement.value() = low_bits(twin->second->type, statement.value());
        statement.target() = twin->second->variable;
    }

    /// The value modulo the size of a narrower type.
    ExprPtr low_bits(const Type& type, const ExprPtr& expr) {
        const Type& wide = expr->type;
        if (is_constant(expr)) return cast(type, expr);
        if (wide.is_integer() && wide.bits() > type.bits() &&
            (wide.is_vector() || what_ == Narrowing::Data) && expr->op >= Op::Add &&
            expr->op <= Op::Multiply && bits_for(expr) >= type.bits())
            return binary(expr->op, low_bits(type, expr->left()), low_bits(type, expr->right()));
        if (expr->op == Op::Cast && wide.is_integer() && expr->operand()->type.is_integer() &&
            wide.bits() >= type.bits())
            return cast(type, low_bits(type.with_lanes(expr->operand()->type.lanes), expr->operand()));
        if ((expr->op == Op::Construct || expr->op == Op::Select) && wide.is_integer() &&
            wide.bits() > type.bits()) {
            Exprs args = expr->args;
            for (ExprPtr& arg : args)
                arg = arg->type.is_bool() ? rewritten(arg) : low_bits(type.with_lanes(arg->type.lanes), arg);
            return with_type(*expr, type, std::move(args));
        }
        return cast(type, in_fewest_bits(expr));
    }

    /// The same value, maybe in another integer type.
    ExprPtr in_fewest_bits(const ExprPtr& expr) {
        if (const auto twin = twins_.find(expr->variable.get()); twin != twins_.end()) return twin->second;
        if (expr->op == Op::Swizzle && expr->type.is_integer()) {
            const ExprPtr whole = in_fewest_bits(expr->operand());
            return with_type(*expr, whole->type.with_lanes(expr->type.lanes), {whole});
        }
        const bool compares = is_comparison(expr->op) || expr->op == Op::InRange;
        const bool computes = expr->op == Op::Negate || (expr->op >= Op::Add && expr->op <= Op::Maximum) ||
                              expr->op == Op::Wrap;
        if ((compares || computes) &&
            std::ranges::any_of(expr->args, [&](const ExprPtr& arg) { return is_wanted(arg); })) {
            Exprs values = expr->args;
            if (computes) values.push_back(expr);
            int bits = 0;
            for (const ExprPtr& value : values) bits = std::max(bits, bits_for(value));
            const bool shifts_far = (expr->op == Op::ShiftLeft || expr->op == Op::ShiftRight) &&
                                    (!is_constant(expr->right()) || expr->right()->integer >= bits);
            if (bits < expr->left()->type.bits() && !shifts_far) {
                for (const ExprPtr& value : values) require_fit(value);
                const Type type = signed_type(bits, expr->left()->type);
                Exprs args = expr->args;
                for (ExprPtr& arg : args) arg = low_bits(type, arg);
                return with_type(*expr, compares ? expr->type : type, std::move(args));
            }
        }
        const bool converts = expr->op == Op::Cast && expr->type.is_number() &&
                              expr->operand()->type.is_integer() &&
                              expr->operand()->type.lanes == expr->type.lanes;
        Exprs args = expr->args;
        for (ExprPtr& arg : args) arg = converts ? in_fewest_bits(arg) : rewritten(arg);
        return with_args(expr, std::move(args));
    }

    ExprPtr rewritten(const ExprPtr& expr) {
        const ExprPtr value = in_fewest_bits(expr);
        return value->type == expr->type ? value : cast(expr->type, value);
    }

    analysis::Magnitudes magnitudes_;
    Narrowing what_;
    const Kernel& kernel_;
    Formula& formula_;
    Precondition& precondition_;
    Substitution twins_;
};

}  // namespace narrowing

}  // namespace

void narrow_integers(ir::Block& body, Narrowing what, const ir::Kernel& kernel, ir::Formula& formula,
                     Precondition& precondition) {
    narrowing::Narrower(body, what, kernel, formula, precondition).run(body);
}

}  // namespace clary::passes
