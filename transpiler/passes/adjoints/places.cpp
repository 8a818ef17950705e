#include "transpiler/passes/adjoints/places.hpp"

#include <algorithm>

#include "transpiler/ir/build.hpp"

namespace clary::passes {

using analysis::Polynomial;
using ir::ExprPtr;
using ir::Op;

Places::Places(const ir::Block& body, std::function<bool(const ExprPtr&)> is_steady)
    : is_steady_(std::move(is_steady)) {
    walk(body);
}

bool Places::varies_in(const ExprPtr& resolved, const ir::Statement& loop) const {
    return ir::any_expr(resolved, [&](const ir::Expr& node) {
        const auto home = homes_.find(node.variable.get());
        return home != homes_.end() &&
               std::ranges::count(home->second, &loop, &Position::Enclosure::statement) > 0;
    });
}

ExprPtr Places::unknown(const ir::Type& type) {
    const ir::VariablePtr made = ir::variable("unknown", type);
    unknowns_[made.get()] = made;
    homes_[made.get()] = around_;
    return ir::read(made);
}

ExprPtr Places::resolve(const ExprPtr& expr) {
    if (expr->args.empty()) {
        const auto found = values_.find(expr->variable.get());
        return found == values_.end() ? expr : found->second;
    }
    ir::Exprs args = expr->args;
    for (ExprPtr& arg : args) arg = resolve(arg);
    return expr->op == Op::Load && !is_steady_(expr->pointer()) ? unknown(expr->type)
                                                                : ir::with_args(expr, std::move(args));
}

ExprPtr Places::kept(const ExprPtr& value) {
    // In IR nodes. A chain of definitions may double at each link.
    constexpr int largest = 200;
    return value->size > largest || value->type.is_float() ? unknown(value->type) : value;
}

void Places::walk(const ir::Block& block) {
    for (const ir::Statement& statement : block) {
        Position& position = positions_[&statement];
        position = {static_cast<int>(positions_.size()), around_};
        const auto add_place = [&](const ir::Access& access, const ir::Type& type,
                                   const std::string& member) {
            Place place{access.pointer,
                        {resolve(access.pointer), resolve(access.index), resolve(access.guard)},
                        type,
                        member};
            if (const ExprPtr moved = place.resolved.pointer; moved->op == Op::Add)
                place.resolved = {moved->left(), ir::add(moved->right(), place.resolved.index),
                                  place.resolved.guard};
            position.places.push_back(std::move(place));
        };
        for (const ExprPtr& arg : statement.args) {
            position.args.push_back(resolve(arg));
            ir::for_each_expr(arg, [&](const ExprPtr& node) {
                if (node->op == Op::Load) add_place(ir::access_of(*node), node->type, node->text);
            });
        }
        if (statement.writes_memory()) {
            add_place(ir::access_of(statement), statement.value()->type, statement.member);
            position.places.back().writes = true;
        }
        if (statement.kind == ir::StatementKind::If) {
            walk_if(statement, position.args[0]);
        } else if (ir::is_loop(statement)) {
            walk_loop(statement);
        } else {
            for (const ir::VariablePtr& target : statement.targets) {
                values_[target.get()] = statement.kind == ir::StatementKind::Assign ? kept(position.args[0])
                                                                                    : unknown(target->type);
            }
        }
    }
}

void Places::walk_if(const ir::Statement& statement, const ExprPtr& condition) {
    const std::vector<ir::VariablePtr> assigned = ir::assigned_in(statement);
    // What each variable is in the arm that is not in hand.
    ir::Exprs other(assigned.size());
    const auto exchange_values = [&](bool keeps_current) {
        for (std::size_t position = 0; position < assigned.size(); ++position) {
            const ir::Variable* variable = assigned[position].get();
            const auto found = values_.find(variable);
            const ExprPtr before =
                std::exchange(other[position], found == values_.end() ? nullptr : found->second);
            if (keeps_current) continue;
            before ? void(values_[variable] = before) : void(values_.erase(variable));
        }
    };
    for (const bool is_otherwise : {false, true}) {
        exchange_values(!is_otherwise);
        around_.push_back({&statement, is_otherwise});
        walk(is_otherwise ? statement.otherwise : statement.body);
        around_.pop_back();
    }
    for (std::size_t position = 0; position < assigned.size(); ++position) {
        if (!other[position]) continue;
        const auto [entry, is_new] = values_.try_emplace(assigned[position].get(), other[position]);
        if (!is_new && !ir::same(entry->second, other[position]))
            entry->second = kept(ir::select(condition, other[position], entry->second));
    }
}

void Places::walk_loop(const ir::Statement& loop) {
    const std::vector<ir::VariablePtr> assigned = ir::assigned_in(loop.body);
    const auto forget = [&] {
        for (const ir::VariablePtr& variable : assigned) values_[variable.get()] = unknown(variable->type);
    };
    around_.push_back({&loop});
    forget();
    for (const ir::VariablePtr& counter : loop.targets) {
        values_.erase(counter.get());
        homes_[counter.get()] = around_;
    }
    walk(loop.body);
    around_.pop_back();
    forget();
}

Polynomial Atoms::of(const ExprPtr& integer) {
    const ir::Type& type = integer->type;
    if (ir::is_constant(integer) && ir::holds(ir::int64, integer->integer))
        return analysis::constant_term(static_cast<std::int64_t>(integer->integer));
    const bool is_exact =
        integer->no_overflow || type == ir::int64 || (narrow_ == Narrow::Fits && type == ir::int32);
    std::optional<Polynomial> result;
    if (is_exact && !integer->args.empty() && integer->operand()->type.is_integer() && type.is_scalar()) {
        const auto operand = [&](int position) { return of(integer->args[position]); };
        if (integer->op == Op::Cast && integer->operand()->type != ir::uint64) result = operand(0);
        if (integer->op == Op::Negate) result = analysis::difference({}, operand(0));
        if (integer->op >= Op::Add && integer->op <= Op::Multiply) {
            const Polynomial left = operand(0), right = operand(1);
            result = integer->op == Op::Add        ? analysis::sum(left, right)
                     : integer->op == Op::Subtract ? analysis::difference(left, right)
                                                   : analysis::product(left, right);
        }
    }
    // A position along each of several axes, each with a few terms.
    constexpr std::size_t most_terms = 48;
    if (result && result->size() <= most_terms) return *result;
    const auto found =
        std::ranges::find_if(atoms_, [&](const ExprPtr& atom) { return ir::same(atom, integer); });
    const auto atom = static_cast<int>(found - atoms_.begin());
    if (found == atoms_.end()) atoms_.push_back(integer);
    return {{{atom}, 1}};
}

ExprPtr Atoms::expression(const Polynomial& polynomial) const {
    ExprPtr sum = ir::index_constant(0);
    // The constant comes first in a polynomial, and last in code.
    for (auto term = polynomial.rbegin(); term != polynomial.rend(); ++term) {
        const bool subtracts = term->second < 0 && !ir::is_value(sum, 0);
        ExprPtr product = ir::index_constant(subtracts ? -ir::Integer{term->second} : term->second);
        for (const int atom : term->first) product = ir::multiply(product, ir::cast(ir::int64, atoms_[atom]));
        sum = ir::binary(subtracts ? Op::Subtract : Op::Add, sum, product);
    }
    return sum;
}

namespace {

/// The axis of the parameter whose stride this is, or -1.
int stride_axis(const ir::Expr& expr, const ir::Kernel& kernel, int parameter) {
    if (!expr.variable || expr.variable->step < 0) return -1;
    const ir::Step& step = kernel.formula[expr.variable->step];
    return step.op == ir::StepOp::Stride && step.a == parameter ? static_cast<int>(step.b) : -1;
}

}  // namespace

std::optional<std::vector<Polynomial>> Atoms::along_axes(const Polynomial& index, const ir::Kernel& kernel,
                                                         int parameter) const {
    if (kernel.parameters[parameter].kind != manifest::ParameterKind::Array) return std::nullopt;
    std::vector<Polynomial> positions(static_cast<std::size_t>(kernel.parameters[parameter].rank));
    const auto is_stride = [&](int atom) { return stride_axis(*atoms_[atom], kernel, parameter) >= 0; };
    for (const auto& [atoms, factor] : index) {
        if (std::ranges::count_if(atoms, is_stride) != 1) return std::nullopt;
        std::vector<int> others = atoms;
        std::erase_if(others, is_stride);
        positions[stride_axis(*atoms_[*std::ranges::find_if(atoms, is_stride)], kernel, parameter)][others] =
            factor;
    }
    return positions;
}

bool is_reshaped(const ir::Kernel& kernel, int parameter) {
    // Such a view is the only code that compares strides, to see that they nest.
    return ir::any_expr(kernel.function.body, [&](const ir::Expr& node) {
        return ir::is_comparison(node.op) && std::ranges::any_of(node.args, [&](const ExprPtr& side) {
                   return ir::any_expr(side, [&](const ir::Expr& part) {
                       return part.op != Op::Load && !side->reads_memory &&
                              stride_axis(part, kernel, parameter) >= 0;
                   });
               });
    });
}

}  // namespace clary::passes
