// What the parts of reverse mode share while they write one kernel.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "transpiler/passes/adjoints/hazards.hpp"
#include "transpiler/passes/derivatives/shadows.hpp"
#include "transpiler/reverse_plan.hpp"

namespace clary::passes {

/// One launch of a derivative.
struct Stage {
    std::string role;  ///< Ends the name of its kernel.
    ir::Block body;
    std::optional<std::array<ir::StepIndex, 3>> grid;  ///< If it is not the primal's.
};

struct Refusal {
    base::Location location;
    std::string what;
    std::string way_out;
};

class ReverseContext {
public:
    /// The kernel is in normal form. It gets its shadows, and its active pointers are followed by theirs.
    ReverseContext(ir::Kernel& primal, const transpiler::Derivative& request);

    /// Notes the first thing that cannot be differentiated. The code is then good only for telling what it
    /// reads.
    void refuse(const ir::Statement& statement, std::string what, std::string way_out);
    /// Whether the adjoint of this memory before the launch is wanted.
    bool is_input(const ir::ExprPtr& pointer) const;

    enum class Rivals : bool { Updates, AllStores };
    /// Who owns the element of a store, among the updates of its array or all the stores to it.
    const ir::Update& ownership(const ir::Statement& store, Rivals rivals);
    /// Has the host refuse the launches in which several points reach the update's element.
    void require_own(const ir::Statement& update);

    /// Appends a parameter for global memory of this many elements.
    ir::VariablePtr add_workspace(const std::string& name, ir::Scalar scalar, ir::StepIndex length,
                                  bool is_cleared);
    /// Private or local memory.
    ir::VariablePtr add_array(const std::string& name, const ir::Type& element, ir::Space space,
                              std::size_t length);
    /// Has a local array set to zero before all else.
    void clear_at_start(const ir::VariablePtr& array);
    /// Does so for the shadows of the private and local memory that the pointer may reach.
    void prepare_shadows(const ir::ExprPtr& pointer);
    /// An elastic array is far longer than the part in use, so only that is cleared and copied. This goes
    /// before each store to the primal's `pointer` and each access to its shadow.
    void extend_use(const ir::ExprPtr& pointer, const ir::Access& access, const ir::Type& type,
                    ir::Block& out);
    ir::ExprPtr length_in_use(const ir::VariablePtr& array);
    /// The variable that is known by this address.
    const ir::VariablePtr& root(const ir::Variable* address) const { return variables_.at(address); }

    ir::Kernel& kernel;
    const transpiler::Derivative& wanted;
    const Activity activity;
    Shadows shadows;
    const Hazards hazards;

    ir::Block prologue;
    transpiler::ReversePlan plan;
    std::optional<Refusal> refusal;
    // See shared_updates.hpp.
    Statements staged;
    std::unordered_map<const ir::Variable*, ir::VariablePtr> zero_counts;

private:
    /// Null unless the array is elastic, and is reached only through its own name.
    const ir::VariablePtr& used_length(const ir::VariablePtr& array);

    std::unordered_map<const ir::Variable*, ir::VariablePtr> variables_;
    std::unordered_map<const ir::Variable*, ir::VariablePtr> used_lengths_;
    ir::VariableSet cleared_;
    std::size_t private_bytes_ = 0;
    std::map<std::pair<const ir::Statement*, Rivals>, ir::Update> ownership_;
};

/// The work-item's position in its group, and the size of that.
ir::ExprPtr position_in_group();
ir::ExprPtr size_of_group();
/// Orders local and global memory.
ir::Statement full_barrier();

/// One number of a load or a store.
struct Lane {
    ir::Access access;
    std::string member;
};
std::vector<Lane> lanes_of(const ir::Access& access, const ir::Type& type, const std::string& member);
/// Only scalars can be widened, and these reach memory by nothing else.
ir::ExprPtr load_lanes(const ir::Access& access, const ir::Type& type, const std::string& member);
void store_lanes(const ir::Access& access, const std::string& member, const ir::ExprPtr& value,
                 const base::Location& location, ir::Block& out);

}  // namespace clary::passes
