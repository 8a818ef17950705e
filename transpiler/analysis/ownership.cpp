#include "transpiler/analysis/ownership.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "transpiler/analysis/effects.hpp"
#include "transpiler/analysis/writers.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/ir/walk.hpp"

namespace clary::analysis {
namespace {

using TermKind = IndexTerm::Kind;

/// A multiple of `stride` that moves an index over `span` steps, or over any number if that is not known.
struct Digit {
    StepIndex stride = 0;  ///< Its magnitude.
    std::optional<StepIndex> span;
    int key = -1;  ///< The term that it is, if that tells something of the point.
};

/// Works out what the position of an element says about the point that updates it. A condition here is a step
/// that is 1 for the launches in which it holds, and else 0.
class OwnerFinder {
public:
    OwnerFinder(const ir::Kernel& kernel, IndexTerms& terms, const std::vector<Writer>& writers,
                bool may_overflow)
        : terms_(terms),
          formula_(terms.formula),
          writers_(writers),
          may_overflow_(may_overflow),
          is_local_(writers[0].statement->pointer()->type.space == ir::Space::Local) {
        const bool are_together =
            std::ranges::count(writers, writers[0].stretch, &Writer::stretch) == std::ssize(writers);
        steady_ = is_local_ && are_together ? Sameness::Group : Sameness::Grid;
        const ir::Variable* array = writers[0].array;
        if (array == nullptr) return;
        std::vector<Polynomial> indices;
        indices.reserve(writers.size());
        for (const Writer& writer : writers) indices.push_back(writer.index);
        if (array->parameter < 0 ||
            !read_axes(array->parameter, kernel.parameters[array->parameter].rank, indices))
            read_digits(indices, number(1));
        // A term's operands come before it.
        for (auto entry = known_.rbegin(); entry != known_.rend(); ++entry)
            read_operand(entry->first, entry->second);
    }

    /// The condition under which all the points that reach one element have the same id, and whether the
    /// kernel is written so that it is likely to hold.
    std::pair<StepIndex, bool> settles(TermKind kind, int axis) {
        const int id = IndexTerms::id(kind, axis);
        const std::optional<StepIndex> span = span_of(id);
        const StepIndex is_fixed = span ? formula_.at_most(*span, number(0)) : number(0);
        const auto found = known_.find(id);
        return found == known_.end() ? std::pair(is_fixed, is_fixed == number(1))
                                     : std::pair(formula_.maximum(is_fixed, found->second), true);
    }

    /// Terms that it has taken to be positive, which the work-items must test.
    std::set<int> assumed_positive;

private:
    StepIndex number(std::int64_t value) const { return formula_.constant(value); }
    StepIndex below(StepIndex a, StepIndex b) const {
        return formula_.subtract(number(1), formula_.at_most(b, a));
    }
    StepIndex magnitude(StepIndex step) const {
        return formula_.maximum(step, formula_.subtract(number(0), step));
    }

    /// From the lowest end of all the ranges to the highest.
    std::optional<StepIndex> span_over(const std::vector<StepRange>& ranges) const {
        std::optional<StepIndex> lowest, highest;
        for (const auto& [low, high] : ranges) {
            if (!low || !high) return std::nullopt;
            lowest = formula_.minimum(lowest.value_or(*low), *low);
            highest = formula_.maximum(highest.value_or(*high), *high);
        }
        return formula_.maximum(formula_.subtract(highest.value_or(0), lowest.value_or(0)), number(0));
    }

    std::optional<StepIndex> span_of(int term) const {
        std::vector<StepRange> ranges;
        for (const Writer& writer : writers_) ranges.push_back(terms_.range_of(term, writer.limits));
        const std::optional<StepIndex> span = span_over(ranges);
        if (!span || !is_local_ || terms_[term].kind != TermKind::GridId) return span;
        return formula_.minimum(*span,
                                formula_.subtract(formula_.number(ir::StepOp::GroupSize, term), number(1)));
    }

    /// The condition under which the digit's stride steps over all that the shorter ones add up to.
    StepIndex stands_clear(const Digit& digit, const std::vector<Digit>& digits) const {
        StepIndex reach = number(0), is_bounded = number(1);
        for (const Digit& other : digits) {
            if (&other == &digit) continue;
            const StepIndex is_shorter = formula_.at_most(other.stride, digit.stride);
            if (other.span) {
                reach = formula_.add(
                    reach, formula_.multiply(formula_.multiply(is_shorter, other.stride), *other.span));
            } else {
                is_bounded = formula_.minimum(is_bounded, formula_.subtract(number(1), is_shorter));
            }
        }
        return formula_.minimum(is_bounded, below(reach, digit.stride));
    }

    /// The condition under which the sum of the digits gives each of the keys among them.
    StepIndex tells_keys(const std::vector<Digit>& digits) const {
        StepIndex all = number(1);
        for (const Digit& digit : digits) {
            // Digits that are shorter than every key may overlap each other.
            StepIndex is_harmless = number(digit.key < 0 ? 1 : 0);
            for (const Digit& key : digits) {
                if (key.key >= 0)
                    is_harmless = formula_.minimum(is_harmless, below(digit.stride, key.stride));
            }
            if (digit.span)
                is_harmless = formula_.maximum(is_harmless, formula_.at_most(*digit.span, number(0)));
            all = formula_.minimum(all, formula_.maximum(is_harmless, stands_clear(digit, digits)));
        }
        return all;
    }

    /// Whether a key collides with another digit in any launch but one that leaves either of them at rest.
    bool is_hopeless(const std::vector<Digit>& digits) const {
        const auto moves = [&](const Digit& digit) { return digit.span != number(0); };
        return std::ranges::any_of(digits, [&](const Digit& key) {
            const auto ties = [&](const Digit& other) {
                return &other != &key && other.stride == key.stride && moves(other);
            };
            return key.key >= 0 && moves(key) &&
                   (stands_clear(key, digits) == number(0) || std::ranges::any_of(digits, ties));
        });
    }

    /// Reads each axis of an array on its own, so that `counts[i, k]` is point i's whatever k is.
    bool read_axes(int parameter, int rank, std::vector<Polynomial> indices) {
        std::vector<Digit> axes;
        std::vector<std::vector<Polynomial>> positions(rank, std::vector<Polynomial>(indices.size()));
        for (int axis = 0; axis < rank; ++axis) {
            const StepIndex stride = formula_.number(ir::StepOp::Stride, parameter, axis);
            axes.push_back(
                {magnitude(stride),
                 formula_.subtract(formula_.number(ir::StepOp::Extent, parameter, axis), number(1)), axis});
            const int term = terms_.number(stride).begin()->first[0];
            for (std::size_t writer = 0; writer < indices.size(); ++writer) {
                std::erase_if(indices[writer], [&](const auto& monomial) {
                    std::vector<int> others = monomial.first;
                    if (std::erase(others, term) != 1) return false;
                    positions[axis][writer][others] = monomial.second;
                    return true;
                });
            }
        }
        if (rank == 0 || !std::ranges::all_of(indices, &Polynomial::empty)) return false;
        const StepIndex has_no_overlap = tells_keys(axes);
        for (std::vector<Polynomial>& along : positions) read_digits(std::move(along), has_no_overlap);
        return true;
    }

    /// A lower bound of at least `least`, if one is known, or can be tested by a group as a whole.
    std::optional<ir::Integer> bound_from(int term, ir::Integer least) {
        ir::Integer known = highest(ir::int32);
        for (const Writer& writer : writers_) {
            const std::optional<StepIndex> low = terms_.range_of(term, writer.limits).low;
            known = std::min(known, low ? formula_.facts(*low).low : -1);
        }
        if (known >= least) return known;
        const bool can_test =
            terms_[term].sameness >= steady_ &&
            std::ranges::all_of(writers_, [&](const Writer& writer) { return writer.held.contains(term); });
        if (!can_test) return std::nullopt;
        assumed_positive.insert(term);
        return 1;
    }

    /// For the products of variables that ranges do not reach, such as `s * (2 * i + 2) - 1`.
    bool is_never_negative(Polynomial value) {
        ir::Integer least = take_constant(value);
        for (const auto& [terms, factor] : value) {
            ir::Integer part = factor;
            for (const int term : terms) {
                const std::optional<ir::Integer> low = factor > 0 ? bound_from(term, 0) : std::nullopt;
                if (!low) return false;
                part *= std::min<ir::Integer>(*low, 1);
            }
            least += part;
        }
        return least >= 0;
    }

    /// Takes out the wrapping of indices that are likely never to be negative. Gives the condition for that.
    StepIndex unwrap(Polynomial& index, const Limits& limits) {
        StepIndex holds = number(1);
        Polynomial rest = index;
        for (const auto& [term, stride] :
             terms_.take_strides(rest, steady_).value_or(std::map<int, Polynomial>{})) {
            if (terms_[term].kind != TermKind::Wrapped || !terms_[term].tells_point()) continue;
            const std::optional<StepIndex> low = terms_.range_of(terms_[term].a, limits).low;
            if (low ? formula_.facts(*low).typical < 0 : !is_local_ || !is_never_negative(terms_[term].a))
                continue;
            index = sum(index, product(stride, difference(terms_[term].a, IndexTerms::alone(term))));
            if (low) holds = formula_.minimum(holds, formula_.at_most(number(0), *low));
        }
        return holds;
    }

    /// The digits by which the writers' fixed offsets differ, as those of `p[3 * i]` and `p[3 * i + 2]` do.
    static void add_offsets(const std::vector<Polynomial>& rests,
                            std::map<Polynomial, std::vector<Polynomial>>& multiples) {
        std::map<std::vector<int>, std::int64_t> units;
        for (const Polynomial& rest : rests) {
            for (const auto& [terms, factor] : difference(rest, rests[0]))
                units[terms] = factor == INT64_MIN ? 1 : std::gcd(units[terms], factor);
        }
        for (std::size_t writer = 0; writer < rests.size(); ++writer) {
            for (const auto& [terms, factor] : difference(rests[writer], rests[0])) {
                std::vector<Polynomial>& counts = multiples[{{terms, units[terms]}}];
                counts.resize(rests.size());
                counts[writer] = sum(counts[writer], constant_term(factor / units[terms]));
            }
        }
    }

    void learn(int term, StepIndex condition) {
        const auto entry = known_.try_emplace(term, condition).first;
        entry->second = formula_.maximum(entry->second, condition);
    }

    /// One digit needs only a stride that is not zero, such as the `2 * s` of a reduction in a tree.
    void read_lone_digit(int key, const Polynomial& stride, StepIndex given) {
        const auto is_positive = [&](int term) { return bound_from(term, 1).has_value(); };
        if (is_local_ && stride.size() == 1 && std::ranges::all_of(stride.begin()->first, is_positive))
            learn(key, given);
    }

    /// Learns from a value for each writer, which is the same for all that reach one element if `given`
    /// holds. With a `period`, it is the same only up to multiples of that.
    void read_digits(std::vector<Polynomial> values, StepIndex given, std::optional<StepIndex> period = {}) {
        std::vector<std::map<int, Polynomial>> strides;
        for (std::size_t writer = 0; writer < values.size(); ++writer) {
            given = formula_.minimum(given, unwrap(values[writer], writers_[writer].limits));
            const auto found = terms_.take_strides(values[writer], steady_);
            if (!found) return;
            strides.push_back(*found);
        }
        std::map<int, Polynomial> keys = strides[0];
        std::erase_if(keys, [&](const auto& key) {
            return !terms_[key.first].tells_point() || std::ranges::any_of(strides, [&](const auto& own) {
                return !own.contains(key.first) || own.at(key.first) != key.second;
            });
        });
        if (keys.empty()) return;
        std::map<Polynomial, std::vector<Polynomial>> multiples;
        add_offsets(values, multiples);
        for (std::size_t writer = 0; writer < values.size(); ++writer) {
            for (const auto& [term, stride] : strides[writer]) {
                if (keys.contains(term)) continue;
                std::vector<Polynomial>& counts = multiples[stride];
                counts.resize(values.size());
                counts[writer] = sum(counts[writer], IndexTerms::alone(term));
            }
        }

        std::vector<Digit> digits;
        for (const auto& [key, stride] : keys) {
            const std::optional<StepIndex> step = terms_.step_of(stride);
            if (!step && keys.size() == 1 && multiples.empty() && !period)
                read_lone_digit(key, stride, given);
            if (!step) return;
            digits.push_back({magnitude(*step), span_of(key), key});
        }
        for (const auto& [stride, counts] : multiples) {
            const std::optional<StepIndex> step = terms_.step_of(stride);
            if (!step) return;
            std::vector<StepRange> ranges;
            for (std::size_t writer = 0; writer < counts.size(); ++writer)
                ranges.push_back(terms_.range_of(counts[writer], writers_[writer].limits));
            digits.push_back({magnitude(*step), span_over(ranges)});
        }
        // The formula grows with the square of their number.
        constexpr std::size_t most_digits = 12;
        if (digits.size() > most_digits || is_hopeless(digits)) return;
        given = formula_.minimum(given, tells_keys(digits));

        StepIndex reach = number(0);
        for (const Digit& digit : digits) {
            if (!digit.span && period) return;
            if (digit.span) reach = formula_.add(reach, formula_.multiply(digit.stride, *digit.span));
        }
        if (period) given = formula_.minimum(given, below(reach, *period));
        if (may_overflow_) given = formula_.minimum(given, below(reach, number(INT32_MAX)));
        for (const auto& key : keys) learn(key.first, given);
    }

    /// Learns about x from x % n, from x padded or counted from the end, or from x // n with x % n.
    void read_operand(int known, StepIndex given) {
        const IndexTerm term = terms_[known];
        const std::optional<StepIndex> divisor = terms_.step_of(term.b);
        if (term.kind < TermKind::Wrapped || !divisor) return;
        const std::vector<Polynomial> operands(writers_.size(), term.a);
        given = formula_.minimum(given, formula_.at_most(number(1), *divisor));
        if (term.kind == TermKind::Padded) return read_digits(operands, given);
        if (term.kind != TermKind::Wrapped) {
            const auto partner = IndexTerms::only_term(terms_.apply(
                term.kind == TermKind::Quotient ? TermKind::Remainder : TermKind::Quotient, term.a, term.b));
            if (partner && known_.contains(*partner))
                return read_digits(operands, formula_.minimum(given, known_.at(*partner)));
        }
        // A remainder mostly deals points out to bins, unless it is that of a neighbour on a ring.
        const bool is_ring = !IndexTerms::only_term(term.a) && formula_[*divisor].op != ir::StepOp::Constant;
        if (term.kind == TermKind::Wrapped || (term.kind == TermKind::Remainder && (is_ring || is_local_)))
            read_digits(operands, given, divisor);
    }

    IndexTerms& terms_;
    ir::Formula& formula_;
    const std::vector<Writer>& writers_;
    bool may_overflow_;
    bool is_local_;
    Sameness steady_ = Sameness::Grid;  ///< What is the same for all the work-items that may collide.
    std::map<int, StepIndex> known_;    ///< The condition under which the element gives each of these terms.
};

bool asks_for(const ir::Block& body, TermKind kind, int axis) {
    return ir::any_expr(body, [&](const ir::Expr& expr) {
        const ir::Query query = kind == TermKind::LocalId ? ir::Query::LocalId : ir::Query::GroupId;
        return expr.integer == axis &&
               (expr.op == ir::Op::GridId ||
                (kind != TermKind::GridId && expr.op == ir::Op::Query && expr.query == query));
    });
}

std::string why_shared(const IndexTerms& terms, const Writer& writer, int axis) {
    if (writer.array == nullptr) return "its pointer cannot be followed";
    unsigned axes = 0;
    for (const auto& monomial : writer.index) {
        for (const int term : monomial.first) {
            if (terms[term].from_data) return "its index comes from data";
            axes |= terms[term].axes;
        }
    }
    return (axes >> axis & 1) == 0 ? fmt::format("its index leaves out axis {} of the grid", axis)
                                   : "other points may update the same element";
}

/// What tells the points apart that may meet in a space: the grid's ids, or their two parts.
std::vector<TermKind> ids_for(ir::Space space, bool cooperates) {
    if (space == ir::Space::Local) return {TermKind::LocalId};
    return cooperates ? std::vector{TermKind::LocalId, TermKind::GroupId} : std::vector{TermKind::GridId};
}

}  // namespace

bool has_updates(const ir::Block& body) {
    return ir::any_statement(body,
                             [](const ir::Statement& statement) { return statement.update != nullptr; });
}

void find_owners(ir::Kernel& kernel) {
    const ir::Block& body = kernel.function.body;
    if (!has_updates(body)) return;
    ir::Formula& formula = kernel.formula;
    IndexTerms terms(formula);
    const Writers writers = find_writers(kernel, terms);
    const bool cooperates = is_cooperative(body);
    ir::VariableSet arguments;
    for (const std::vector<Writer>& rivals : writers.rivals) {
        if (rivals[0].statement->pointer()->type.space == ir::Space::Global)
            arguments.insert(rivals[0].array);
    }

    for (const std::vector<Writer>& rivals : writers.rivals) {
        if (std::ranges::none_of(rivals,
                                 [](const Writer& writer) { return writer.statement->update != nullptr; }))
            continue;
        const ir::Space space = rivals[0].statement->pointer()->type.space;
        OwnerFinder finder(kernel, terms, rivals, writers.may_overflow);
        // Two arguments may be views of the same memory, which only the launch can tell.
        StepIndex is_own = space == ir::Space::Global && arguments.size() > 1
                               ? formula.number(ir::StepOp::Disjoint)
                               : formula.constant(1);
        int shared_axis = -1;
        for (int axis = 2; axis >= 0; --axis) {
            const auto [by_grid_id, is_likely] = finder.settles(TermKind::GridId, axis);
            for (const TermKind kind : ids_for(space, cooperates)) {
                const auto [by_part, is_part_likely] = finder.settles(kind, axis);
                is_own = formula.minimum(is_own, formula.maximum(by_grid_id, by_part));
                if (!is_likely && !is_part_likely && asks_for(body, kind, axis)) shared_axis = axis;
            }
        }
        for (const Writer& writer : rivals) {
            if (!writer.statement->update) continue;
            ir::Update update{.array = writer.statement->update->array,
                              .only_claims = writer.statement->update->only_claims,
                              .is_own = is_own,
                              .provided = ir::truth(true)};
            for (const int term : finder.assumed_positive) {
                const ir::ExprPtr& stride = writer.held.at(term);
                update.provided = ir::both(
                    update.provided, ir::binary(ir::Op::Greater, stride, ir::constant(stride->type, 0)));
            }
            if (shared_axis >= 0) update.why_shared = why_shared(terms, writer, shared_axis);
            writer.statement->update = std::make_shared<const ir::Update>(std::move(update));
        }
    }
}

}  // namespace clary::analysis
