// The terms that an index is a polynomial in, when the question is which points can share an element.
#pragma once

#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "transpiler/analysis/indices.hpp"
#include "transpiler/ir/formula.hpp"

namespace clary::analysis {

using ir::StepIndex;

/// Both ends are included. A missing one is not known.
struct StepRange {
    std::optional<StepIndex> low;
    std::optional<StepIndex> high;
};

/// Ranges of terms that hold at one statement, because of the conditions around it.
using Limits = std::map<int, StepRange>;

/// How widely a value is one and the same.
enum class Sameness : std::uint8_t {
    None,
    Group,  ///< For a work-group, from one barrier to the next.
    Grid,
};

struct IndexTerm {
    enum class Kind : std::uint8_t {
        Number,  ///< Of the launch. Its range is that one step.
        GridId,
        LocalId,
        GroupId,
        // Of `a` and `b`.
        Wrapped,
        Padded,  ///< a + a // b, which keeps work-items off each other's banks of local memory.
        Remainder,
        Quotient,
        Minimum,
        Other,
    };
    Kind kind = Kind::Other;
    Sameness sameness = Sameness::None;
    StepRange range;
    Polynomial a;
    Polynomial b;
    unsigned axes = 0;  ///< A bit for each axis of the grid that it depends on.
    bool from_data = false;

    /// Whether knowing it may help to tell which point this is.
    bool tells_point() const { return kind != Kind::Number && kind <= Kind::Quotient && axes != 0; }
};

class IndexTerms {
public:
    using Kind = IndexTerm::Kind;

    explicit IndexTerms(ir::Formula& formula);

    const IndexTerm& operator[](int term) const { return terms_[term]; }
    /// The term for GridId, LocalId or GroupId.
    static int id(Kind kind, int axis) { return 3 * (static_cast<int>(kind) - 1) + axis; }
    static Polynomial alone(int term) { return {{{term}, 1}}; }
    /// The term that the polynomial is, if it is just one.
    static std::optional<int> only_term(const Polynomial& polynomial);

    Polynomial number(StepIndex step);
    /// A new term that depends on what the operands do.
    Polynomial add(IndexTerm term, const std::vector<Polynomial>& operands = {});
    /// A term of two operands. `b` is a number of the launch, except in a Minimum.
    Polynomial apply(Kind kind, const Polynomial& a, const Polynomial& b);
    /// The sum, as one term where it is a Padded, or the grid's id spelt as group * size + local id.
    Polynomial total(const Polynomial& a, const Polynomial& b);

    /// None unless it has only numbers of the launch.
    std::optional<StepIndex> step_of(const Polynomial& polynomial) const;
    /// Takes out the multiples of each term that is less widely the same than `steady`, and gives their
    /// factors. None if two such terms are multiplied.
    std::optional<std::map<int, Polynomial>> take_strides(Polynomial& polynomial, Sameness steady) const;
    StepRange range_of(int term, const Limits& limits) const;
    StepRange range_of(const Polynomial& polynomial, const Limits& limits) const;
    /// Takes it as a fact that `value` is zero, or else that it is not negative.
    void limit(Limits& limits, Polynomial value, bool is_zero) const;

    ir::Formula& formula;

private:
    std::vector<IndexTerm> terms_;
    std::map<std::tuple<Kind, Polynomial, Polynomial>, Polynomial> operations_;
    std::map<StepIndex, Polynomial> numbers_;
};

}  // namespace clary::analysis
