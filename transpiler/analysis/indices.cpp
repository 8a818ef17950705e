#include "transpiler/analysis/indices.hpp"

#include <algorithm>

#include "transpiler/ir/build.hpp"
#include "transpiler/ir/walk.hpp"

namespace clary::analysis {
namespace {

using ir::Op;

constexpr std::size_t most_monomials = 16;
constexpr std::size_t highest_degree = 5;

void add_term(Polynomial& terms, const std::vector<int>& symbols, std::uint64_t factor) {
    std::int64_t& total = terms[symbols];
    total = static_cast<std::int64_t>(static_cast<std::uint64_t>(total) + factor);
    if (total == 0) terms.erase(symbols);
}

}  // namespace

bool is_small(const Polynomial& polynomial) {
    return polynomial.size() <= most_monomials &&
           std::all_of(polynomial.begin(), polynomial.end(),
                       [](const auto& term) { return term.first.size() <= highest_degree; });
}

Polynomial constant_term(std::int64_t value) {
    return value == 0 ? Polynomial{} : Polynomial{{{}, value}};
}

Polynomial sum(Polynomial a, const Polynomial& b) {
    for (const auto& [symbols, factor] : b) add_term(a, symbols, static_cast<std::uint64_t>(factor));
    return a;
}

Polynomial difference(Polynomial a, const Polynomial& b) {
    for (const auto& [symbols, factor] : b) add_term(a, symbols, -static_cast<std::uint64_t>(factor));
    return a;
}

Polynomial product(const Polynomial& a, const Polynomial& b) {
    Polynomial result;
    for (const auto& [left, left_factor] : a) {
        for (const auto& [right, right_factor] : b) {
            std::vector<int> symbols;
            std::merge(left.begin(), left.end(), right.begin(), right.end(), std::back_inserter(symbols));
            add_term(result, symbols,
                     static_cast<std::uint64_t>(left_factor) * static_cast<std::uint64_t>(right_factor));
        }
    }
    return result;
}

std::int64_t take_constant(Polynomial& polynomial) {
    const auto term = polynomial.extract(std::vector<int>{});
    return term ? term.mapped() : 0;
}

Polynomial Indices::unknown(unsigned axes, ir::ExprPtr launch) {
    symbols_.push_back({axes, std::move(launch)});
    return {{{static_cast<int>(symbols_.size()) - 1}, 1}};
}

unsigned Indices::axes_of(const Polynomial& polynomial) const {
    unsigned axes = 0;
    for (const auto& term : polynomial) {
        for (const int index : term.first) axes |= symbols_[index].axes;
    }
    return axes;
}

ir::ExprPtr Indices::launch_expression(const Polynomial& polynomial) const {
    ir::ExprPtr sum = ir::index_constant(0);
    for (const auto& [symbols, factor] : polynomial) {
        ir::ExprPtr term = ir::index_constant(factor);
        for (const int index : symbols) {
            if (!symbols_[index].launch) return nullptr;
            term = ir::multiply(term, ir::cast(ir::int64, symbols_[index].launch));
        }
        sum = ir::add(sum, term);
    }
    return sum;
}

Polynomial Indices::of(const ir::ExprPtr& expr) {
    const bool is_integer = expr->type.is_scalar() && expr->type.is_integer();
    if (expr->op == Op::GridId) return {{{static_cast<int>(expr->integer)}, 1}};
    if (expr->op == Op::Constant) {
        return is_integer && expr->integer != 0 ? Polynomial{{{}, static_cast<std::int64_t>(expr->integer)}}
                                                : Polynomial{};
    }
    if (expr->op == Op::GridSize) {
        Polynomial& size = grid_sizes_.at(static_cast<std::size_t>(expr->integer));
        return size.empty() ? size = unknown(0, expr) : size;
    }
    if (expr->op == Op::Variable) {
        const auto [entry, is_new] = variables_.try_emplace(expr->variable);
        if (is_new) entry->second = unknown(0, expr->variable->step >= 0 && is_integer ? expr : nullptr);
        return entry->second;
    }
    std::vector<Polynomial> operands;
    unsigned axes = 0;
    for (const ir::ExprPtr& arg : expr->args) axes |= axes_of(operands.emplace_back(of(arg)));
    const bool guesses = mode_ == Mode::Guess;
    const bool is_exact = expr->no_overflow || (mode_ != Mode::NoOverflow && expr->type.bits() == 64);
    const bool follows_wraps = mode_ == Mode::Wrapping && expr->type.bits() >= 32;
    bool wraps = follows_wraps && (!is_exact || expr->op == Op::Wrap);
    if (mode_ == Mode::Wrapping) {
        for (Polynomial& operand : operands) wraps = operand.erase({wrap_around}) > 0 || wraps;
    }
    std::optional<Polynomial> result;
    if (is_integer && (guesses || is_exact || follows_wraps)) {
        switch (expr->op) {
            case Op::Add: result = sum(operands[0], operands[1]); break;
            case Op::Subtract: result = difference(operands[0], operands[1]); break;
            case Op::Negate: result = difference({}, operands[0]); break;
            case Op::Multiply: result = product(operands[0], operands[1]); break;
            case Op::Cast:
                if (expr->operand()->type.is_integer()) result = operands[0];
                break;
            case Op::Wrap:
                if (guesses || follows_wraps) result = operands[0];
                break;
            case Op::Absolute:
            case Op::Modulo:
            case Op::Remainder:
                if (guesses) result = operands[0];
                break;
            case Op::Minimum:
            case Op::Maximum:
                if (guesses) result = operands[axes_of(operands[0]) != 0 ? 0 : 1];
                break;
            default: break;
        }
    }
    if (result && wraps) (*result)[{wrap_around}] = 1;
    return result && is_small(*result) ? *result : unknown(axes);
}

void Indices::forget(const ir::Statement& statement) {
    for (const ir::VariablePtr& variable : ir::assigned_in(statement)) {
        Polynomial& value = variables_[variable];
        if (mode_ != Mode::Guess || value.empty()) value = unknown(axes_of(value));
    }
}

void Indices::walk(ir::Block& block, const std::function<void(ir::Block&, std::size_t)>& visit,
                   const std::function<void(ir::Block&)>& leave) {
    for (std::size_t index = 0; index < block.size(); ++index) {
        visit(block, index);
        ir::Statement& statement = block[index];
        for (const ir::VariablePtr& target : statement.targets) {
            Polynomial value = statement.kind == ir::StatementKind::Assign ? of(statement.value())
                               : statement.kind == ir::StatementKind::For  ? of(statement.start())
                                                                           : unknown(0);
            variables_[target] =
                statement.kind == ir::StatementKind::For ? sum(value, unknown(0)) : std::move(value);
            if (statement.kind == ir::StatementKind::For) symbols_.back().counter = target.get();
        }
        if (statement.kind != ir::StatementKind::If && !ir::is_loop(statement)) continue;
        if (ir::is_loop(statement)) forget(statement);
        walk(statement.body, visit, leave);
        forget(statement);
        if (statement.otherwise.empty()) continue;
        walk(statement.otherwise, visit, leave);
        forget(statement);
    }
    if (leave) leave(block);
}

}  // namespace clary::analysis
