// Bounds on integer values, as formulas over the numbers of a launch.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "transpiler/ir/formula.hpp"

namespace clary::analysis {

using ir::Integer;
using ir::StepIndex;

/// A constant plus multiples of atoms, in exact arithmetic.
struct Linear {
    Integer constant = 0;
    std::vector<std::pair<int, Integer>> terms;  ///< Atoms in order, with their factors.

    bool is_constant() const { return terms.empty(); }
    bool operator==(const Linear&) const = default;
    bool operator<(const Linear& other) const {
        return std::tie(constant, terms) < std::tie(other.constant, other.terms);
    }
};

/// a + factor * b
Linear combine(const Linear& a, const Linear& b, Integer factor);
inline Linear operator+(const Linear& a, const Linear& b) {
    return combine(a, b, 1);
}
inline Linear operator-(const Linear& a, const Linear& b) {
    return combine(a, b, -1);
}
inline Linear operator+(Linear a, Integer b) {
    a.constant += b;
    return a;
}
inline Linear operator-(const Linear& a, Integer b) {
    return a + -b;
}
inline Linear operator-(const Linear& a) {
    return combine({}, a, -1);
}
/// Whether it is small enough to compute further with.
bool is_manageable(const Linear& value);

using Bound = std::optional<StepIndex>;
enum class Side : bool { Low, High };

/// A value that is not a sum. It never changes: a variable that does stands for one atom after another.
struct Atom {
    enum class Kind : std::uint8_t { Launch, Id, Counter, Unknown, Product, Quotient, Minimum, Maximum };

    Kind kind = Kind::Unknown;
    Bound low;
    Bound high;
    Linear a;  ///< Operands, whose bounds are taken again at each use. A divisor is positive.
    Linear b;
    int axis = 0;  ///< Of an Id.
    int depth = 0;
    bool follows_id = false;    ///< Whether it depends on a grid id.
    bool follows_data = false;  ///< Whether it depends on an Unknown.
};

/// Atoms, and the facts about them that hold at the point in hand.
class Bounds {
public:
    explicit Bounds(ir::Formula& formula) : formula_(formula) {}

    Linear launch(StepIndex step);
    Linear add(Atom atom);
    /// A Product, a Quotient (rounded down), a Minimum or a Maximum. None if it would nest too deeply.
    std::optional<Linear> apply(Atom::Kind kind, const Linear& a, const Linear& b);
    const Atom& atom(int index) const { return atoms_[index]; }
    bool is_launch(const Linear& value) const { return varying_terms(value) == 0; }
    bool follows(const Linear& value, bool Atom::*what) const;

    /// Takes it as a fact that `value` is not negative.
    void assume(const Linear& value);
    std::size_t fact_count() const { return facts_.size(); }
    void forget_after(std::size_t count);
    /// The facts in force that involve only the launch's numbers.
    std::vector<Linear> launch_facts() const;

    Bound bound(const Linear& value, Side side);
    /// Whether `value` is not negative, whatever the launch.
    bool is_never_negative(const Linear& value);

private:
    int varying_terms(const Linear& value) const;
    Bound search(const Linear& value, Side side, int depth, bool stop_at_zero);
    Bound sum_of_terms(const Linear& value, Side side);
    Bound atom_bound(int index, Side side);
    Bound operation_bound(const Atom& atom, Side side);
    Bound tighter(Bound a, Bound b, Side side);

    struct Remembered {
        std::size_t epoch = 0;
        Bound bound;
    };

    ir::Formula& formula_;
    std::vector<Atom> atoms_;
    std::vector<std::vector<std::size_t>> facts_of_atom_;
    std::vector<std::array<Remembered, 2>> remembered_;
    std::map<StepIndex, int> launch_atoms_;
    std::map<std::tuple<Atom::Kind, Linear, Linear>, int> operations_;
    std::vector<Linear> facts_;
    std::size_t epoch_ = 1;  ///< Changes with the facts.
};

}  // namespace clary::analysis
