// Copies of the primal's code, in which each value has a name of its own.
#pragma once

#include "transpiler/passes/adjoints/slices.hpp"
#include "transpiler/passes/adjoints/snapshots.hpp"

namespace clary::passes {

/// New names for some of the primal's variables.
using Renaming = std::vector<std::pair<ir::VariablePtr, ir::ExprPtr>>;

Renaming fresh_names(const std::vector<ir::VariablePtr>& variables);

/// The primal's variables change, but their copies do not, so the values before any statement are still there
/// when the sweep comes back to it.
class Replay {
public:
    explicit Replay(ReverseContext& context);

    const ir::Substitution& names() const { return names_; }
    ir::ExprPtr renamed(const ir::ExprPtr& expr) const { return ir::substitute(expr, names_); }
    /// The variable's value, or zero if it has none yet.
    ir::ExprPtr value_of(const ir::VariablePtr& variable) const;
    /// Puts the names in force, and gives back those that were. A null one leaves its variable without.
    Renaming exchange(const Renaming& names);

    /// Code is written from its end, so this tells whether a value has to be computed at all.
    bool is_read(const ir::ExprPtr& name) const { return read_.contains(name->variable); }
    void note_reads(const ir::Block& block);

    /// The slice of a statement, which leaves its results under the names in `after`. A loop adds its trips
    /// to `trips`, unless that is null.
    ir::Block run(const ir::Statement& statement, const Slice& slice, const Renaming& after,
                  Snapshots& snapshots, const ir::VariablePtr& trips);
    /// The slice of a block, in place on the names that are in force.
    ir::Block copy(const ir::Block& block, const Slice& slice, Snapshots* snapshots);
    /// A check that costs no more values than are there anyway, or nothing.
    ir::Block cheap_check(const ir::Statement& check,
                          const std::function<bool(const ir::VariablePtr&)>& is_known) const;

private:
    void copy(const ir::Statement& statement, const Slice& slice, Snapshots* snapshots, ir::Block& out);

    ReverseContext& context_;
    bool has_while_;
    ir::Substitution names_;
    std::unordered_set<ir::VariablePtr> read_;
};

/// The kept statements within `outer` that write memory, in order.
Statements stores_in(const Slice& slice, const ir::Statement& outer, const Hazards& hazards);

}  // namespace clary::passes
