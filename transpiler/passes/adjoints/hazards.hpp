// Which statements of a kernel may reach the same element, and in which order.
#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "transpiler/passes/adjoints/places.hpp"
#include "transpiler/passes/derivatives/activity.hpp"

namespace clary::passes {

using Statements = std::vector<const ir::Statement*>;

/// Points do not race, so it is about one point, or with barriers about one work-group.
class Hazards {
public:
    enum class Use : bool { Read, Write };

    /// The kernel is in normal form, and must outlive it.
    Hazards(const ir::Kernel& kernel, const Activity& activity, const transpiler::Derivative& wanted);

    /// The first of the parameters that may overlap this root, or else itself.
    const ir::Variable* leader_of(const ir::Variable* root) const;
    bool is_aliased(const ir::Variable* root) const { return leaders_.contains(root); }
    /// Whether the statement writes memory, or reads any that the kernel writes.
    bool has(const ir::Statement& statement, Use use) const;
    bool reaches(const ir::Statement& statement, const ir::Variable* leader) const;
    /// Whether it reads such memory that the rest of the group can reach.
    bool reads_shared(const ir::Statement& statement) const;
    /// The statements that do, in order.
    const Statements& users(Use use) const { return use == Use::Read ? readers_ : writers_; }
    /// The blocks around the statement.
    std::size_t depth_of(const ir::Statement& statement) const { return places_.of(statement).around.size(); }
    /// The statements within a loop or a branch that have the use.
    Statements within(const ir::Statement& outer, Use use) const;

    /// Whether `second` may reach an element after `first` has, within one trip of the `depth` outermost
    /// blocks. A statement's own loads come before its store.
    bool follows(const ir::Statement& first, Use first_use, const ir::Statement& second, Use second_use,
                 std::size_t depth = 0) const;
    /// Whether it may in a later trip of the loop, which holds both.
    bool follows_across(const ir::Statement& first, Use first_use, const ir::Statement& second,
                        Use second_use, const ir::Statement& loop) const;
    /// Whether a store may come before the statement's use of an element.
    bool follows_store(const ir::Statement& statement, Use use) const;
    /// Whether the store may replace what some load has read, and so must be undone before that is repeated.
    bool must_be_undone(const ir::Statement& store) const;
    /// Whether work-items combine their values in the element, and then wait to read it.
    bool is_combined_by_group(const ir::Statement& store) const;

private:
    struct Reach {
        Use use = Use::Read;
        std::vector<const ir::Variable*> leaders;
        const ir::Variable* array = nullptr;  ///< Null unless the rest is known.
        std::vector<analysis::Polynomial> positions;
        std::string member;
        bool is_shared = false;  ///< With the rest of the group, between barriers.
    };

    Reach reach_of(const Place& place);
    bool any_pair(const ir::Statement& first, Use first_use, const ir::Statement& second, Use second_use,
                  const ir::Statement* loop) const;
    bool are_apart_across(const analysis::Polynomial& first, const analysis::Polynomial& second,
                          const ir::Statement& loop) const;

    const ir::Kernel& kernel_;
    const Activity& activity_;
    bool has_barriers_;
    std::unordered_map<const ir::Variable*, const ir::Variable*> leaders_;
    ir::VariableSet written_;  ///< Leaders.
    Places places_;
    Atoms atoms_{Atoms::Narrow::MayWrap};
    std::unordered_map<const ir::Statement*, std::vector<Reach>> reaches_;
    Statements readers_;
    Statements writers_;
    mutable std::map<int, bool> reshaped_;
    mutable std::unordered_map<const ir::Statement*, bool> undone_;
};

}  // namespace clary::passes
