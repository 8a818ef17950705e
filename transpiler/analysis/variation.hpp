// What differs between work-items that run together, such as those of a group or the lanes of a vector.
#pragma once

#include "transpiler/analysis/scopes.hpp"
#include "transpiler/ir/walk.hpp"

namespace clary::analysis {

/// For a body with no returns and no calls. It is most precise after split_variables.
class Variation {
public:
    using Seed = std::function<bool(const ir::Expr&)>;

    /// `differs` picks the leaves that differ to begin with. The body must outlive the analysis.
    Variation(const ir::Block& body, Seed differs);
    /// Between neighbours along an axis of the grid.
    Variation(const ir::Block& body, int axis);

    bool varies(const ir::ExprPtr& expr) const;
    bool varies(const ir::Variable& variable) const { return varying_.contains(&variable); }
    /// Whether work-items may take different ways through an if or a loop.
    bool diverges(const ir::Statement& statement) const { return causes_.contains(&statement); }
    /// The statement whose condition makes it so: itself, or the if around one of its jumps.
    const ir::Statement& cause(const ir::Statement& statement) const { return *causes_.at(&statement); }
    const Scope& scope(const ir::VariablePtr& variable) const { return scopes_.of.at(variable.get()); }

private:
    struct Control {
        int depth = 0;
        int divergent_depth = 0;  ///< Of the innermost block that only some work-items may be in.
        const ir::Statement* loop = nullptr;
        const ir::Statement* divergent_if = nullptr;  ///< Inside that loop.
    };

    bool gives_several(const ir::Statement& collective) const;
    void walk(const ir::Block& block, const Control& control);

    Seed differs_;
    Scopes scopes_;
    ir::VariableSet varying_;
    std::unordered_map<const ir::Statement*, const ir::Statement*> causes_;
    ir::VariableSet
        varying_arrays_;  ///< Private ones. Null stands for those behind a pointer that is not followed.
};

}  // namespace clary::analysis
