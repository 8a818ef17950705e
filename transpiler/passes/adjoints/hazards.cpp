#include "transpiler/passes/adjoints/hazards.hpp"

#include <algorithm>

#include "transpiler/ir/build.hpp"
#include "transpiler/ir/spelling.hpp"
#include "transpiler/passes/simplify/updates.hpp"

namespace clary::passes {
namespace {
namespace hazards {

using namespace ir;
using Leaders = std::unordered_map<const Variable*, const Variable*>;

Leaders find_leaders(const Kernel& kernel, const transpiler::Derivative& wanted) {
    Leaders leaders;
    const auto leader_of = [&](int parameter) {
        const Variable* root =
            std::ranges::find(kernel.function.parameters, parameter, &Variable::parameter)->get();
        return leaders.try_emplace(root, root).first->second;
    };
    for (const auto& [first, second] : wanted.aliases) {
        const Variable *one = leader_of(first), *other = leader_of(second);
        for (auto& entry : leaders) {
            if (entry.second == one || entry.second == other)
                entry.second = one->parameter < other->parameter ? one : other;
        }
    }
    return leaders;
}

/// The pointers through which a statement may change memory.
Exprs written_by(const Statement& statement) {
    if (statement.writes_memory()) return {statement.pointer()};
    Exprs pointers;
    for (const ExprPtr& arg : statement.args) {
        if (statement.kind == StatementKind::External && arg->type.is_pointer()) pointers.push_back(arg);
    }
    return pointers;
}

bool members_meet(const Variable& array, const std::string& first, const std::string& second) {
    const manifest::Element element = element_of(array.type);
    const MemberPath a = split_member(element, first), b = split_member(element, second);
    if (a.fields != b.fields)
        return (a.fields + ".").starts_with(b.fields + ".") || (b.fields + ".").starts_with(a.fields + ".");
    return std::ranges::find_first_of(a.lanes, b.lanes) != a.lanes.end();
}

/// Whether it is a constant other than zero.
bool is_gap(const analysis::Polynomial& difference) {
    return difference.size() == 1 && difference.begin()->first.empty();
}

}  // namespace hazards
}  // namespace

Hazards::Hazards(const ir::Kernel& kernel, const Activity& activity, const transpiler::Derivative& wanted)
    : kernel_(kernel),
      activity_(activity),
      has_barriers_(ir::contains(kernel.function.body, ir::StatementKind::Barrier)),
      leaders_(hazards::find_leaders(kernel, wanted)),
      written_([&] {
          ir::VariableSet written;
          ir::for_each_statement(kernel.function.body, [&](const ir::Statement& statement) {
              for (const ir::ExprPtr& pointer : hazards::written_by(statement)) {
                  for (const ir::Variable* root : activity.roots_of(pointer)) written.insert(leader_of(root));
              }
          });
          return written;
      }()),
      places_(kernel.function.body, [this](const ir::ExprPtr& pointer) {
          return std::ranges::none_of(activity_.roots_of(pointer), [&](const ir::Variable* root) {
              return written_.contains(leader_of(root));
          });
      }) {
    ir::for_each_statement(kernel.function.body, [&](const ir::Statement& statement) {
        std::vector<Reach> reaches;
        for (const Place& place : places_.of(statement).places) reaches.push_back(reach_of(place));
        if (statement.kind == ir::StatementKind::Atomic)
            reaches.emplace_back(Reach(reaches.back())).use = Use::Read;
        if (statement.kind == ir::StatementKind::External) {
            for (const ir::ExprPtr& pointer : hazards::written_by(statement)) {
                for (const bool writes : {false, true})
                    reaches.push_back(reach_of({.pointer = pointer, .writes = writes}));
            }
        }
        std::erase_if(reaches, [](const Reach& reach) { return reach.leaders.empty(); });
        if (reaches.empty()) return;
        reaches_[&statement] = std::move(reaches);
        if (has(statement, Use::Read)) readers_.push_back(&statement);
        if (has(statement, Use::Write)) writers_.push_back(&statement);
    });
}

Hazards::Reach Hazards::reach_of(const Place& place) {
    Reach reach{.use = place.writes ? Use::Write : Use::Read,
                .member = place.member,
                .is_shared = has_barriers_ && place.pointer->type.pointee_space() != ir::Space::Private};
    for (const ir::Variable* root : activity_.roots_of(place.pointer)) {
        if (written_.contains(leader_of(root))) reach.leaders.push_back(leader_of(root));
    }
    const ir::Variable* array = place.resolved.pointer ? place.resolved.pointer->variable.get() : nullptr;
    if (reach.leaders.empty() || array == nullptr || places_.is_unknown(array) || array->type.pointers > 1)
        return reach;
    // A vector of a pointer's scalars covers several elements.
    if (const ir::Type element = array->type.pointee();
        place.type.is_vector() && element.is_scalar() && !element.is_complex())
        return reach;
    reach.array = array;
    reach.positions = {atoms_.of(place.resolved.index)};
    if (array->parameter < 0) return reach;
    const auto [entry, is_new] = reshaped_.try_emplace(array->parameter, false);
    if (is_new) entry->second = is_reshaped(kernel_, array->parameter);
    if (const auto positions = atoms_.along_axes(reach.positions[0], kernel_, array->parameter);
        positions && !entry->second)
        reach.positions = *positions;
    return reach;
}

const ir::Variable* Hazards::leader_of(const ir::Variable* root) const {
    const auto found = leaders_.find(root);
    return found == leaders_.end() ? root : found->second;
}

bool Hazards::has(const ir::Statement& statement, Use use) const {
    const auto found = reaches_.find(&statement);
    return found != reaches_.end() && std::ranges::count(found->second, use, &Reach::use) > 0;
}

bool Hazards::reaches(const ir::Statement& statement, const ir::Variable* leader) const {
    const auto found = reaches_.find(&statement);
    return found != reaches_.end() && std::ranges::any_of(found->second, [&](const Reach& reach) {
               return std::ranges::count(reach.leaders, leader) > 0;
           });
}

bool Hazards::reads_shared(const ir::Statement& statement) const {
    const auto found = reaches_.find(&statement);
    return found != reaches_.end() && std::ranges::any_of(found->second, [](const Reach& reach) {
               return reach.use == Use::Read && reach.is_shared;
           });
}

Statements Hazards::within(const ir::Statement& outer, Use use) const {
    const std::size_t depth = depth_of(outer);
    Statements found = users(use);
    std::erase_if(found, [&](const ir::Statement* statement) {
        const auto& around = places_.of(*statement).around;
        return statement != &outer && (around.size() <= depth || around[depth].statement != &outer);
    });
    return found;
}

bool Hazards::are_apart_across(const analysis::Polynomial& first, const analysis::Polynomial& second,
                               const ir::Statement& loop) const {
    analysis::Polynomial gap = analysis::difference(first, second);
    const ir::Integer distance = analysis::take_constant(gap);
    if (!gap.empty()) return false;
    ir::Integer slope = 0;
    for (const auto& [atoms, factor] : first) {
        if (atoms.size() == 1 && !loop.targets.empty() && atoms_[atoms[0]]->variable == loop.target()) {
            slope = factor;
        } else if (std::ranges::any_of(atoms,
                                       [&](int atom) { return places_.varies_in(atoms_[atom], loop); })) {
            return false;
        }
    }
    if (slope == 0) return distance != 0;
    // They meet where the second's counter is `distance / slope` past the first's.
    return distance == 0 || distance % slope != 0 || distance / slope * loop.direction < 0;
}

bool Hazards::any_pair(const ir::Statement& first, Use first_use, const ir::Statement& second, Use second_use,
                       const ir::Statement* loop) const {
    const auto firsts = reaches_.find(&first), seconds = reaches_.find(&second);
    if (firsts == reaches_.end() || seconds == reaches_.end()) return false;
    const auto meet = [&](const Reach& a, const Reach& b) {
        if (a.use != first_use || b.use != second_use ||
            std::ranges::find_first_of(a.leaders, b.leaders) == a.leaders.end())
            return false;
        if (a.array == nullptr || a.array != b.array) return true;
        if (!hazards::members_meet(*a.array, a.member, b.member)) return false;
        if (a.is_shared || a.positions.size() != b.positions.size()) return true;
        for (std::size_t axis = 0; axis < a.positions.size(); ++axis) {
            if (loop != nullptr ? are_apart_across(a.positions[axis], b.positions[axis], *loop)
                                : hazards::is_gap(analysis::difference(a.positions[axis], b.positions[axis])))
                return false;
        }
        return true;
    };
    return std::ranges::any_of(firsts->second, [&](const Reach& a) {
        return std::ranges::any_of(seconds->second, [&](const Reach& b) { return meet(a, b); });
    });
}

bool Hazards::follows_across(const ir::Statement& first, Use first_use, const ir::Statement& second,
                             Use second_use, const ir::Statement& loop) const {
    return any_pair(first, first_use, second, second_use, &loop);
}

bool Hazards::follows(const ir::Statement& first, Use first_use, const ir::Statement& second, Use second_use,
                      std::size_t depth) const {
    const Position &a = places_.of(first), &b = places_.of(second);
    for (std::size_t level = 0; level < std::min(a.around.size(), b.around.size()); ++level) {
        const ir::Statement& outer = *a.around[level].statement;
        if (&outer != b.around[level].statement) break;
        // With a barrier in either arm, the whole group takes the same one. Without, no two of them meet
        // here.
        if (a.around[level].is_otherwise != b.around[level].is_otherwise) return false;
        if (level >= depth && ir::is_loop(outer) && any_pair(first, first_use, second, second_use, &outer))
            return true;
    }
    const bool is_in_order =
        &first == &second ? first_use == Use::Read && second_use == Use::Write : a.order < b.order;
    return is_in_order && any_pair(first, first_use, second, second_use, nullptr);
}

bool Hazards::follows_store(const ir::Statement& statement, Use use) const {
    return std::ranges::any_of(
        writers_, [&](const ir::Statement* store) { return follows(*store, Use::Write, statement, use); });
}

bool Hazards::is_combined_by_group(const ir::Statement& store) const {
    return has_barriers_ && (store.kind == ir::StatementKind::Atomic || is_likely_shared(store));
}

bool Hazards::must_be_undone(const ir::Statement& store) const {
    const auto [entry, is_new] = undone_.try_emplace(&store, false);
    if (!is_new) return entry->second;
    // What a group combines is read past a barrier, so only a block that holds one makes it run twice.
    const auto& around = places_.of(store).around;
    const bool runs_once = is_combined_by_group(store) &&
                           (around.empty() || (!ir::holds_barrier(around[0].statement->body) &&
                                               !ir::holds_barrier(around[0].statement->otherwise)));
    return entry->second = std::ranges::any_of(readers_, [&](const ir::Statement* reader) {
               return !(runs_once && is_combined_by_group(*reader)) &&
                      follows(*reader, Use::Read, store, Use::Write);
           });
}

}  // namespace clary::passes
