// Where the statements of a body reach memory, in terms of the ids, the counters and the numbers of the
// launch.
#pragma once

#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "transpiler/analysis/indices.hpp"
#include "transpiler/ir/walk.hpp"

namespace clary::passes {

/// A load, or the store of a statement.
struct Place {
    ir::ExprPtr pointer;  ///< As written.
    ir::Access resolved;
    ir::Type type;
    std::string member;
    bool writes = false;
};

struct Position {
    struct Enclosure {
        const ir::Statement* statement = nullptr;
        bool is_otherwise = false;
    };

    int order = 0;
    std::vector<Enclosure> around;  ///< The outermost first.
    ir::Exprs args;                 ///< Resolved.
    std::vector<Place> places;
};

/// Resolves integers, bools and pointers: a variable gives way to its definition, with a select where
/// branches meet. What cannot be followed becomes an *unknown*, a new variable that stands for one value in
/// each trip of the loops around it. A counter stays as it is.
class Places {
public:
    /// The body must outlive it. Only loads through a pointer that `is_steady` are followed.
    Places(const ir::Block& body, std::function<bool(const ir::ExprPtr&)> is_steady);

    const Position& of(const ir::Statement& statement) const { return positions_.at(&statement); }
    bool is_unknown(const ir::Variable* variable) const { return unknowns_.contains(variable); }
    /// Whether a resolved expression may differ between the trips of the loop, or within one.
    bool varies_in(const ir::ExprPtr& resolved, const ir::Statement& loop) const;

private:
    ir::ExprPtr unknown(const ir::Type& type);
    ir::ExprPtr resolve(const ir::ExprPtr& expr);
    ir::ExprPtr kept(const ir::ExprPtr& value);
    void walk(const ir::Block& block);
    void walk_if(const ir::Statement& statement, const ir::ExprPtr& condition);
    void walk_loop(const ir::Statement& loop);

    std::function<bool(const ir::ExprPtr&)> is_steady_;
    std::unordered_map<const ir::Statement*, Position> positions_;
    std::unordered_map<const ir::Variable*, ir::VariablePtr> unknowns_;
    std::unordered_map<const ir::Variable*, std::vector<Position::Enclosure>>
        homes_;  ///< Of unknowns and counters.
    std::vector<Position::Enclosure> around_;
    ir::Substitution values_;
};

/// Resolved integers as polynomials. Their symbols, the *atoms*, are whatever is no sum or product.
class Atoms {
public:
    /// Whether 32-bit arithmetic is taken not to overflow.
    enum class Narrow : bool { MayWrap, Fits };

    explicit Atoms(Narrow narrow) : narrow_(narrow) {}

    analysis::Polynomial of(const ir::ExprPtr& integer);
    const ir::ExprPtr& operator[](int atom) const { return atoms_[atom]; }
    /// An int64.
    ir::ExprPtr expression(const analysis::Polynomial& polynomial) const;
    /// The positions along each axis that make up an index of an array parameter, if they can be told apart.
    std::optional<std::vector<analysis::Polynomial>> along_axes(const analysis::Polynomial& index,
                                                                const ir::Kernel& kernel,
                                                                int parameter) const;

private:
    Narrow narrow_;
    ir::Exprs atoms_;
};

/// Whether the kernel takes the array for one of another shape, so that a position may pass its axis's
/// extent.
bool is_reshaped(const ir::Kernel& kernel, int parameter);

}  // namespace clary::passes
