#include "transpiler/analysis/index_terms.hpp"

#include <algorithm>
#include <utility>

namespace clary::analysis {
IndexTerms::IndexTerms(ir::Formula& formula) : formula(formula) {
    for (const Kind kind : {Kind::GridId, Kind::LocalId, Kind::GroupId}) {
        for (int axis = 0; axis < 3; ++axis) {
            StepIndex count =
                formula.number(kind == Kind::LocalId ? ir::StepOp::GroupSize : ir::StepOp::GridSize, axis);
            if (kind == Kind::GroupId)
                count = formula.divide(count, formula.number(ir::StepOp::GroupSize, axis));
            add({.kind = kind,
                 .sameness = kind == Kind::GroupId ? Sameness::Group : Sameness::None,
                 .range = {formula.constant(0), formula.subtract(count, formula.constant(1))},
                 .axes = 1U << axis});
        }
    }
}

std::optional<int> IndexTerms::only_term(const Polynomial& polynomial) {
    if (polynomial.size() != 1) return std::nullopt;
    const auto& [terms, factor] = *polynomial.begin();
    return terms.size() == 1 && factor == 1 ? std::optional(terms[0]) : std::nullopt;
}

Polynomial IndexTerms::number(StepIndex step) {
    if (formula[step].op == ir::StepOp::Constant) return constant_term(formula[step].a);
    Polynomial& known = numbers_[step];
    if (known.empty()) known = add({.kind = Kind::Number, .sameness = Sameness::Grid, .range = {step, step}});
    return known;
}

Polynomial IndexTerms::add(IndexTerm term, const std::vector<Polynomial>& operands) {
    for (const Polynomial& operand : operands) {
        for (const auto& monomial : operand) {
            for (const int source : monomial.first) {
                term.sameness = std::min(term.sameness, terms_[source].sameness);
                term.axes |= terms_[source].axes;
                term.from_data = term.from_data || terms_[source].from_data;
            }
        }
    }
    terms_.push_back(std::move(term));
    return alone(static_cast<int>(terms_.size()) - 1);
}

Polynomial IndexTerms::apply(Kind kind, const Polynomial& a, const Polynomial& b) {
    const std::optional<StepIndex> left = step_of(a), right = step_of(b);
    if (left && right && kind == Kind::Minimum) return number(formula.minimum(*left, *right));
    if (left && right && kind == Kind::Quotient && formula.facts(*right).low > 0)
        return number(formula.divide(*left, *right));
    if (const auto inner = only_term(a);
        inner && kind == Kind::Quotient && terms_[*inner].kind == Kind::Quotient) {
        const Polynomial dividend = terms_[*inner].a;
        return apply(kind, dividend, product(terms_[*inner].b, b));
    }
    Polynomial& known = operations_[{kind, a, b}];
    if (!known.empty()) return known;

    const StepIndex zero = formula.constant(0), one = formula.constant(1);
    const StepRange first = range_of(a, {}), second = range_of(b, {});
    StepRange range;
    if (kind == Kind::Minimum) {
        if (first.low && second.low) range.low = formula.minimum(*first.low, *second.low);
        range.high = first.high && second.high ? formula.minimum(*first.high, *second.high)
                     : first.high              ? first.high
                                               : second.high;
    } else if (right && kind == Kind::Wrapped) {
        range = {zero, formula.subtract(*right, one)};
    } else if (right && kind == Kind::Remainder) {
        range = {formula.minimum(formula.add(*right, one), zero),
                 formula.maximum(formula.subtract(*right, one), zero)};
    } else if (right && first.low && first.high) {
        const StepIndex start = formula.divide(*first.low, *right), end = formula.divide(*first.high, *right);
        range = {formula.minimum(start, end), formula.maximum(start, end)};
        if (kind == Kind::Padded) range = {formula.add(*first.low, start), formula.add(*first.high, end)};
    }
    return known = add({.kind = kind, .sameness = Sameness::Grid, .range = range, .a = a, .b = b}, {a, b});
}

Polynomial IndexTerms::total(const Polynomial& a, const Polynomial& b) {
    if (const auto gaps = only_term(b);
        gaps && terms_[*gaps].kind == Kind::Quotient && terms_[*gaps].a == a) {
        const Polynomial spacing = terms_[*gaps].b;
        if (const auto step = step_of(spacing); step && formula.facts(*step).low > 0)
            return apply(Kind::Padded, a, spacing);
    }
    Polynomial polynomial = sum(a, b);
    for (int axis = 0; axis < 3; ++axis) {
        const Polynomial group = alone(id(Kind::GroupId, axis)), local = alone(id(Kind::LocalId, axis));
        const auto found = polynomial.find(local.begin()->first);
        if (found == polynomial.end()) continue;
        const Polynomial factor = constant_term(found->second);
        const Polynomial spelt_out =
            product(factor, sum(product(group, number(formula.number(ir::StepOp::GroupSize, axis))), local));
        if (std::ranges::includes(polynomial, spelt_out))
            polynomial =
                sum(difference(polynomial, spelt_out), product(factor, alone(id(Kind::GridId, axis))));
    }
    return polynomial;
}

std::optional<StepIndex> IndexTerms::step_of(const Polynomial& polynomial) const {
    StepIndex whole = formula.constant(0);
    for (const auto& [terms, factor] : polynomial) {
        StepIndex part = formula.constant(factor);
        for (const int term : terms) {
            const std::optional<StepIndex> step = terms_[term].range.low;
            if (terms_[term].kind != Kind::Number || !step) return std::nullopt;
            part = formula.multiply(part, *step);
        }
        whole = formula.add(whole, part);
    }
    return whole;
}

std::optional<std::map<int, Polynomial>> IndexTerms::take_strides(Polynomial& polynomial,
                                                                  Sameness steady) const {
    std::map<int, Polynomial> strides;
    Polynomial rest;
    for (const auto& [terms, factor] : polynomial) {
        std::vector<int> still, moving;
        for (const int term : terms) (terms_[term].sameness >= steady ? still : moving).push_back(term);
        if (moving.size() > 1) return std::nullopt;
        (moving.empty() ? rest : strides[moving[0]])[still] = factor;
    }
    polynomial = std::move(rest);
    return strides;
}

StepRange IndexTerms::range_of(int term, const Limits& limits) const {
    const auto found = limits.find(term);
    return found == limits.end() ? terms_[term].range : found->second;
}

StepRange IndexTerms::range_of(const Polynomial& polynomial, const Limits& limits) const {
    Polynomial rest = polynomial;
    const auto strides = take_strides(rest, Sameness::Grid);
    StepRange whole{step_of(rest), step_of(rest)};
    if (!strides) return {};
    for (const auto& [term, stride] : *strides) {
        const std::optional<StepIndex> factor = step_of(stride);
        if (!factor) return {};
        const auto scaled = [&](const std::optional<StepIndex>& end) {
            return end ? std::optional(formula.multiply(*end, *factor)) : std::nullopt;
        };
        const StepRange own = range_of(term, limits);
        StepRange part{scaled(own.low), scaled(own.high)};
        if (formula.facts(*factor).high < 0) {
            std::swap(part.low, part.high);
        } else if (formula.facts(*factor).low < 0) {
            if (!part.low || !part.high) return {};
            part = {formula.minimum(*part.low, *part.high), formula.maximum(*part.low, *part.high)};
        }
        for (const auto end : {&StepRange::low, &StepRange::high}) {
            const std::optional<StepIndex> so_far = whole.*end, more = part.*end;
            whole.*end = so_far && more ? std::optional(formula.add(*so_far, *more)) : std::nullopt;
        }
    }
    return whole;
}

void IndexTerms::limit(Limits& limits, Polynomial value, bool is_zero) const {
    const auto strides = take_strides(value, Sameness::Grid);
    if (!strides || strides->size() != 1) return;
    const auto& [term, stride] = *strides->begin();
    const bool rises = stride == constant_term(1);
    const std::optional<StepIndex> end = step_of(rises ? difference({}, value) : value);
    if (!end || (!rises && stride != constant_term(-1))) return;
    StepRange range = range_of(term, limits);
    if (is_zero) {
        range = {end, end};
    } else if (rises) {
        range.low = formula.maximum(range.low.value_or(*end), *end);
    } else {
        range.high = formula.minimum(range.high.value_or(*end), *end);
    }
    limits[term] = range;
}

}  // namespace clary::analysis
