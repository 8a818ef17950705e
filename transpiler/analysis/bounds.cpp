#include "transpiler/analysis/bounds.hpp"

#include <algorithm>
#include <span>

namespace clary::analysis {
namespace {

using ir::StepOp;

/// These keep the work for each question constant, so that compile time stays linear.
constexpr std::size_t most_terms = 10;
constexpr std::size_t facts_per_atom = 8;
constexpr int deepest_atom = 6;

Side opposite(Side side) {
    return side == Side::Low ? Side::High : Side::Low;
}

bool fits_formula(Integer value) {
    return holds(ir::int64, value) && value != manifest::overflowed;
}

Integer factor_of(const Linear& value, int atom) {
    const auto found = std::find_if(value.terms.begin(), value.terms.end(),
                                    [&](const auto& term) { return term.first == atom; });
    return found == value.terms.end() ? 0 : found->second;
}

/// The first few and the last few: the outermost guards matter as much as the nearest.
std::vector<std::size_t> sample(const std::vector<std::size_t>& facts) {
    if (facts.size() <= facts_per_atom) return facts;
    std::vector<std::size_t> chosen(facts.begin(), facts.begin() + facts_per_atom / 2);
    chosen.insert(chosen.end(), facts.end() - facts_per_atom / 2, facts.end());
    return chosen;
}

StepOp step_of(Atom::Kind kind) {
    return kind == Atom::Kind::Product    ? StepOp::Multiply
           : kind == Atom::Kind::Quotient ? StepOp::FloorDivide
           : kind == Atom::Kind::Minimum  ? StepOp::Minimum
                                          : StepOp::Maximum;
}

}  // namespace

Linear combine(const Linear& a, const Linear& b, Integer factor) {
    Linear sum{a.constant + factor * b.constant};
    auto left = a.terms.begin();
    for (const auto& [atom, multiple] : b.terms) {
        while (left != a.terms.end() && left->first < atom) sum.terms.push_back(*left++);
        const Integer total =
            factor * multiple + (left != a.terms.end() && left->first == atom ? (left++)->second : 0);
        if (total != 0) sum.terms.emplace_back(atom, total);
    }
    sum.terms.insert(sum.terms.end(), left, a.terms.end());
    return sum;
}

bool is_manageable(const Linear& value) {
    constexpr std::int64_t largest = std::int64_t{1} << 56;
    const auto is_small = [](Integer number) { return -largest < number && number < largest; };
    return value.terms.size() <= most_terms && is_small(value.constant) &&
           std::all_of(value.terms.begin(), value.terms.end(),
                       [&](const auto& term) { return is_small(term.second); });
}

Linear Bounds::launch(StepIndex step) {
    if (formula_[step].op == StepOp::Constant) return {formula_[step].a};
    const auto [entry, is_new] = launch_atoms_.try_emplace(step, static_cast<int>(atoms_.size()));
    return is_new ? add({Atom::Kind::Launch, step, step}) : Linear{0, {{entry->second, 1}}};
}

Linear Bounds::add(Atom atom) {
    atoms_.push_back(std::move(atom));
    facts_of_atom_.emplace_back();
    remembered_.emplace_back();
    return {0, {{static_cast<int>(atoms_.size()) - 1, 1}}};
}

std::optional<Linear> Bounds::apply(Atom::Kind kind, const Linear& a, const Linear& b) {
    if (!is_manageable(a) || !is_manageable(b)) return std::nullopt;
    if (kind == Atom::Kind::Product && (a.is_constant() || b.is_constant())) {
        return a.is_constant() ? combine({}, b, a.constant) : combine({}, a, b.constant);
    }
    if (is_launch(a) && is_launch(b))
        return launch(
            formula_.apply(step_of(kind), *sum_of_terms(a, Side::Low), *sum_of_terms(b, Side::Low)));
    Atom atom{.kind = kind, .a = a, .b = b};
    for (const Linear* operand : {&a, &b}) {
        for (const auto& term : operand->terms)
            atom.depth = std::max(atom.depth, atoms_[term.first].depth + 1);
        atom.follows_id = atom.follows_id || follows(*operand, &Atom::follows_id);
        atom.follows_data = atom.follows_data || follows(*operand, &Atom::follows_data);
    }
    if (atom.depth > deepest_atom) return std::nullopt;
    const auto [entry, is_new] = operations_.try_emplace({kind, a, b}, static_cast<int>(atoms_.size()));
    return is_new ? add(std::move(atom)) : Linear{0, {{entry->second, 1}}};
}

bool Bounds::follows(const Linear& value, bool Atom::*what) const {
    return std::any_of(value.terms.begin(), value.terms.end(),
                       [&](const auto& term) { return atoms_[term.first].*what; });
}

int Bounds::varying_terms(const Linear& value) const {
    return static_cast<int>(std::count_if(value.terms.begin(), value.terms.end(), [&](const auto& term) {
        return atoms_[term.first].kind != Atom::Kind::Launch;
    }));
}

void Bounds::assume(const Linear& value) {
    if (value.is_constant() || !is_manageable(value)) return;
    const bool about_launch = is_launch(value);
    for (const auto& term : value.terms) {
        if (about_launch || atoms_[term.first].kind != Atom::Kind::Launch)
            facts_of_atom_[term.first].push_back(facts_.size());
    }
    facts_.push_back(value);
    ++epoch_;
}

void Bounds::forget_after(std::size_t count) {
    for (; facts_.size() > count; ++epoch_) {
        for (const auto& term : facts_.back().terms) {
            std::vector<std::size_t>& listed = facts_of_atom_[term.first];
            if (!listed.empty() && listed.back() == facts_.size() - 1) listed.pop_back();
        }
        facts_.pop_back();
    }
}

std::vector<Linear> Bounds::launch_facts() const {
    std::vector<Linear> found;
    const auto recent = std::span(facts_).last(std::min(facts_.size(), 4 * facts_per_atom));
    std::copy_if(recent.begin(), recent.end(), std::back_inserter(found),
                 [&](const Linear& fact) { return is_launch(fact); });
    return found;
}

Bound Bounds::bound(const Linear& value, Side side) {
    return is_manageable(value) ? search(value, side, is_launch(value) ? 0 : 2, false) : std::nullopt;
}

bool Bounds::is_never_negative(const Linear& value) {
    if (value.is_constant() || !is_manageable(value)) return value.is_constant() && value.constant >= 0;
    const Bound low = search(value, Side::Low, 2, true);
    return low && formula_.facts(*low).low >= 0;
}

Bound Bounds::tighter(Bound a, Bound b, Side side) {
    if (!a || !b) return a ? a : b;
    return formula_.apply(side == Side::Low ? StepOp::Maximum : StepOp::Minimum, *a, *b);
}

/// Taking a fact, which is not negative, from a value leaves a lower bound. That is worth trying where it
/// cancels a term, because interval arithmetic alone cannot see that i - j is positive for j below i.
Bound Bounds::search(const Linear& value, Side side, int depth, bool stop_at_zero) {
    Bound best = sum_of_terms(value, side);
    for (const auto& [atom, multiple] : value.terms) {
        if (depth == 0) break;
        for (const std::size_t index : sample(facts_of_atom_[atom])) {
            if (stop_at_zero && best && formula_.facts(*best).low >= 0) return best;
            const Linear& fact = facts_[index];
            const Integer factor = factor_of(fact, atom);
            if (multiple % factor != 0 || (multiple / factor > 0) != (side == Side::Low)) continue;
            const Linear rest = combine(value, fact, -(multiple / factor));
            const bool helps = varying_terms(fact) > 1
                                   ? varying_terms(rest) <= varying_terms(value)
                                   : stop_at_zero && rest.terms.size() < value.terms.size();
            if (helps && is_manageable(rest))
                best = tighter(best, search(rest, side, depth - 1, stop_at_zero), side);
        }
    }
    return best;
}

Bound Bounds::sum_of_terms(const Linear& value, Side side) {
    if (!fits_formula(value.constant)) return std::nullopt;
    StepIndex sum = formula_.constant(0);
    for (const auto& [atom, multiple] : value.terms) {
        const Bound part = atom_bound(atom, multiple > 0 ? side : opposite(side));
        if (!part) return std::nullopt;
        const StepIndex scaled = formula_.multiply(
            *part, formula_.constant(static_cast<std::int64_t>(multiple > 0 ? multiple : -multiple)));
        sum = formula_.apply(multiple > 0 ? StepOp::Add : StepOp::Subtract, sum, scaled);
    }
    return formula_.add(sum, formula_.constant(static_cast<std::int64_t>(value.constant)));
}

Bound Bounds::atom_bound(int index, Side side) {
    const Atom& atom = atoms_[index];
    if (atom.kind == Atom::Kind::Launch) return atom.low;
    if (const Remembered& known = remembered_[index][static_cast<int>(side)]; known.epoch == epoch_)
        return known.bound;
    // A fact about an operand may lead back to this atom, which has no bound until it is worked out.
    remembered_[index][static_cast<int>(side)] = {epoch_, std::nullopt};
    Bound best = atom.kind >= Atom::Kind::Product ? operation_bound(atom, side)
                 : side == Side::Low              ? atom.low
                                                  : atom.high;
    for (const std::size_t position : sample(facts_of_atom_[index])) {
        const Linear& fact = facts_[position];
        const Integer factor = factor_of(fact, index);
        if (varying_terms(fact) != 1 || (factor > 0) != (side == Side::Low)) continue;
        const Linear rest = combine(fact, {0, {{index, 1}}}, -factor);
        const StepIndex size = formula_.constant(static_cast<std::int64_t>(factor > 0 ? factor : -factor));
        best = tighter(best,
                       factor > 0 ? formula_.divide_up(*sum_of_terms(-rest, side), size)
                                  : formula_.divide(*sum_of_terms(rest, side), size),
                       side);
    }
    remembered_[index][static_cast<int>(side)] = {epoch_, best};
    return best;
}

Bound Bounds::operation_bound(const Atom& atom, Side side) {
    const StepOp op = step_of(atom.kind), widest = side == Side::Low ? StepOp::Minimum : StepOp::Maximum;
    const auto operand = [&](const Linear& value, Side which) { return search(value, which, 1, false); };
    if (op == StepOp::Minimum || op == StepOp::Maximum) {
        const Bound a = operand(atom.a, side), b = operand(atom.b, side);
        return op != widest ? tighter(a, b, side) : a && b ? Bound(formula_.apply(op, *a, *b)) : std::nullopt;
    }
    const std::array a{operand(atom.a, Side::Low), operand(atom.a, Side::High)};
    std::array b{operand(atom.b, Side::Low), operand(atom.b, Side::High)};
    if (op == StepOp::FloorDivide) {
        const StepIndex one = formula_.constant(1);
        b = {tighter(b[0], one, Side::Low), b[1] ? tighter(b[1], one, Side::Low) : std::nullopt};
    }
    const auto is_nonnegative = [&](const Bound& low) { return low && formula_.facts(*low).low >= 0; };
    const int near = static_cast<int>(side);
    if (is_nonnegative(a[0]) && is_nonnegative(b[0])) {
        const Bound& other = b[op == StepOp::Multiply ? near : 1 - near];
        if (a[near] && other) return formula_.apply(op, *a[near], *other);
        return side == Side::Low ? Bound(formula_.constant(0)) : std::nullopt;
    }
    if (!a[0] || !a[1] || !b[0] || !b[1]) return std::nullopt;
    Bound result;
    for (const Bound& left : a) {
        for (const Bound& right : b) {
            const StepIndex corner = formula_.apply(op, *left, *right);
            result = result ? formula_.apply(widest, *result, corner) : corner;
        }
    }
    return result;
}

}  // namespace clary::analysis
