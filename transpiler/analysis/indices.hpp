// Indices as polynomials, to find their strides, their alignment and the distances between them.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <unordered_map>

#include "transpiler/ir/ir.hpp"

namespace clary::analysis {

/// Factors by product of symbols, which is sorted. Arithmetic is modulo 2^64, as addresses are.
using Polynomial = std::map<std::vector<int>, std::int64_t>;

Polynomial constant_term(std::int64_t value);
Polynomial sum(Polynomial a, const Polynomial& b);
Polynomial difference(Polynomial a, const Polynomial& b);
Polynomial product(const Polynomial& a, const Polynomial& b);
/// Whether it is small enough to compute further with.
bool is_small(const Polynomial& polynomial);
/// Removes the constant term, and gives it.
std::int64_t take_constant(Polynomial& polynomial);

/// Follows a body forwards, statement by statement.
class Indices {
public:
    struct Symbol {
        unsigned axes = 0;                      ///< A bit for each axis of the grid that it depends on.
        ir::ExprPtr launch;                     ///< If it is a number of the launch.
        const ir::Variable* counter = nullptr;  ///< If it is the distance of this counter from its start.
    };
    enum class Mode : std::uint8_t {
        Exact,       ///< The polynomial gives the value, modulo 2^64.
        NoOverflow,  ///< It gives the true value: arithmetic that may overflow is a symbol of its own.
        Guess,       ///< An index that wraps or is clamped counts as the index that it mostly is.
        /// As Exact, but it also follows an index that may be negative, and 32-bit arithmetic that may
        /// overflow. The polynomial then has the term `wrap_around`, which stands for whatever that adds.
        Wrapping,
    };

    /// The first three symbols are the grid's ids, and this is the fourth.
    static constexpr int wrap_around = 3;

    explicit Indices(Mode mode) : mode_(mode), symbols_{{1}, {2}, {4}, {}} {}

    Polynomial of(const ir::ExprPtr& expr);
    const Symbol& symbol(int index) const { return symbols_[index]; }
    unsigned axes_of(const Polynomial& polynomial) const;
    /// The polynomial as an expression, or null unless it has only numbers of the launch.
    ir::ExprPtr launch_expression(const Polynomial& polynomial) const;

    /// Calls `visit` on each block's statements in turn, before each takes effect, and `leave` at the block's
    /// end.
    void walk(ir::Block& block, const std::function<void(ir::Block&, std::size_t)>& visit,
              const std::function<void(ir::Block&)>& leave = {});
    /// Drops what is known of the variables that the statement's blocks assign. `walk` does so after `visit`,
    /// which therefore sees a while loop's condition as on the first trip only.
    void forget(const ir::Statement& statement);

private:
    Polynomial unknown(unsigned axes, ir::ExprPtr launch = {});

    Mode mode_;
    std::vector<Symbol> symbols_;
    std::array<Polynomial, 3> grid_sizes_;
    std::unordered_map<ir::VariablePtr, Polynomial> variables_;
};

}  // namespace clary::analysis
