// Code that brings memory back to how it was, after stores have been run again.
#pragma once

#include "transpiler/ir/build.hpp"
#include "transpiler/passes/adjoints/context.hpp"

namespace clary::passes {

/// Where each store runs at most once, variables keep the old values. Otherwise a private array is copied
/// whole, and other memory has a *journal*: the old value of each element that has changed since the last
/// save, in a list that is threaded through an array of the same size. Neither can overflow.
class Snapshots {
public:
    /// For the stores that run within `outer`. With `other_bytes`, there are as many slots as the budget
    /// allows, for that much more in each; without, there is one.
    Snapshots(ReverseContext& context, const ir::Statement& outer, const Statements& stores,
              std::optional<std::size_t> other_bytes = {});

    std::size_t most_slots() const { return most_slots_; }
    /// Those of a launch.
    const ir::ExprPtr& slots() const { return slots_; }

    /// These add to `out`. The slots are a stack: a save goes above the last, and a restore is of the top
    /// one. It may be dropped after that, if nothing has been stored since.
    void open(ir::Block& out) const;
    void save(const ir::ExprPtr& slot, ir::Block& out) const;
    void restore(const ir::ExprPtr& slot, ir::Block& out) const;
    /// Goes before `copy`, which is the store as it runs again.
    void note(const ir::Statement& store, const ir::Statement& copy, ir::Block& out);

private:
    struct Element {
        const ir::Statement* store = nullptr;
        ir::Exprs kept;  ///< The store's operands, with the old value for the new one.
    };
    struct Copy {
        ir::VariablePtr array;
        ir::VariablePtr slots;
    };
    struct Journal {
        ir::VariablePtr leader;
        ir::Scalar word = ir::Scalar::Float32;
        bool has_levels = false;   ///< One for each slot, if an element may change in several trips.
        ir::StepIndex lowest = 0;  ///< In words from the leader's first element.
        ir::StepIndex words = 0;
        ir::VariablePtr values;
        ir::VariablePtr links;  ///< Zero for an element that is not in the list, else two more than the next
                                ///< one's position.
        ir::VariablePtr head;   ///< -1 for an empty list.
        ir::VariablePtr marks;  ///< The head at each save.
    };

    void add_store(const ir::Statement& outer, const ir::Statement& store, const Statements& stores);
    void measure(Journal& journal) const;
    void choose_slots(const ir::Statement& outer, std::size_t other_bytes);
    void allocate();
    void record(const Journal& journal, const ir::Statement& copy, ir::Block& out) const;
    void rewind(const Journal& journal, const ir::ExprPtr& slot, ir::Block& out) const;
    ir::ExprPtr number(const char* name, ir::StepIndex step) const;

    ReverseContext& context_;
    Statements stores_;
    bool is_shared_;  ///< Whether the group waits within `outer`.
    std::size_t most_slots_ = 1;
    ir::StepIndex slot_count_ = 0;
    ir::ExprPtr slots_;
    ir::VariablePtr top_ = ir::variable("level", ir::int64, true);
    std::vector<Element> elements_;
    std::vector<Copy> copies_;
    std::vector<Journal> journals_;
};

}  // namespace clary::passes
