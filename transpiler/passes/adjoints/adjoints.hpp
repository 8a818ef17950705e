// The adjoints of variables and memory, and what one simple statement does to them.
#pragma once

#include "transpiler/analysis/variation.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/passes/adjoints/context.hpp"

namespace clary::passes {

class Adjoints {
public:
    explicit Adjoints(ReverseContext& context) : context_(context) {}

    /// A variable or a constant, or null for zero. Copying a value copies its adjoint's name, so a sum that a
    /// loop only adds to is seen to keep the same one.
    ir::ExprPtr of(const ir::VariablePtr& variable) const;
    void set(const ir::VariablePtr& variable, ir::ExprPtr adjoint) {
        values_[variable.get()] = std::move(adjoint);
    }

    /// Steps back over an assignment, a store, an atomic or a collective of the normal form. `names` holds
    /// the values of the variables before it, and `result` is that of its target after.
    void step_back(const ir::Statement& statement, const ir::Substitution& names, const ir::ExprPtr& result,
                   ir::Block& out);

private:
    bool is_active(const ir::ExprPtr& leaf) const;
    /// These emit into `out_`.
    ir::ExprPtr keep(const std::string& name, const ir::ExprPtr& value);
    void add(const ir::ExprPtr& leaf, const ir::ExprPtr& amount);
    ir::ExprPtr renamed(const ir::ExprPtr& expr) const { return ir::substitute(expr, *names_); }
    ir::Access shadow_of(const ir::Access& access, const ir::Type& type);
    ir::ExprPtr consume(const ir::Statement& store, bool must_clear,
                        const ir::ExprPtr& condition = ir::truth(true));
    ir::ExprPtr gather(ir::Collective collective, const ir::ExprPtr& value,
                       const ir::ExprPtr& position = nullptr);

    void undo_load(const ir::Statement& assignment, const ir::ExprPtr& adjoint);
    void undo_store(const ir::Statement& store);
    void undo_staged(const ir::Statement& update);
    void undo_collective(const ir::Statement& collective, const ir::ExprPtr& result,
                         const ir::ExprPtr& adjoint);
    void undo_broadcast(const ir::Statement& broadcast, const ir::ExprPtr& adjoint);

    ReverseContext& context_;
    ir::Substitution values_;
    std::optional<analysis::Variation> variation_;  ///< Within a group.
    /// Whether the last update has left its adjoint in place, for that of its old value to replace.
    bool is_left_in_place_ = false;

    // The statement in hand.
    const ir::Substitution* names_ = nullptr;
    ir::Block* out_ = nullptr;
    base::Location location_;
};

/// Whether it adds to an element, by an update or an atomic.
bool is_addition(const ir::Statement& statement);

}  // namespace clary::passes
