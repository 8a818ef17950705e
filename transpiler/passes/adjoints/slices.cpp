#include "transpiler/passes/adjoints/slices.hpp"

#include <algorithm>

#include "transpiler/passes/adjoints/normal_form.hpp"

namespace clary::passes {
namespace {
namespace slices {

using namespace ir;
using Use = Hazards::Use;

class Slicer {
public:
    Slicer(Slice& slice, const Statement& outer, const Hazards& hazards, Exit exit)
        : slice_(slice), outer_(outer), hazards_(hazards), exit_(exit) {}

    void run() {
        for (std::size_t before = 0; visit(outer_), done_.size() != before;) before = done_.size();
    }

private:
    bool is_wanted(const Statement& statement) const {
        if (slice_.keeps(statement)) return true;
        const auto is_needed = [&](const VariablePtr& target) {
            return slice_.variables.contains(target.get());
        };
        if (statement.kind != StatementKind::For && std::ranges::any_of(statement.targets, is_needed))
            return true;
        if (statement.kind == StatementKind::Barrier)
            return std::ranges::any_of(
                slice_.readers, [&](const Statement* reader) { return hazards_.reads_shared(*reader); });
        return hazards_.has(statement, Use::Write) &&
               std::ranges::any_of(slice_.readers, [&](const Statement* reader) {
                   return hazards_.follows(statement, Use::Write, *reader, Use::Read,
                                           hazards_.depth_of(outer_));
               });
    }

    void keep(const Statement& statement) {
        if (!done_.insert(&statement).second) return;
        slice_.kept.insert(&statement);
        if (hazards_.has(statement, Use::Read)) slice_.readers.push_back(&statement);
        for (const ExprPtr& arg : statement.args) {
            for_each_expr(arg, [&](const ExprPtr& node) {
                if (node->variable) slice_.variables.insert(node->variable.get());
            });
        }
        if (!is_loop(statement) || (&statement == &outer_ && exit_ == Exit::Counted)) return;
        if (const Statement* exit = exit_of(statement)) slice_.kept.insert(&exit->body.front());
    }

    bool visit(const Statement& statement) {
        bool holds_kept = false;
        for (const Block* block : {&statement.otherwise, &statement.body}) {
            for (auto inner = block->rbegin(); inner != block->rend(); ++inner)
                holds_kept = visit(*inner) || holds_kept;
        }
        if (holds_kept || is_wanted(statement)) keep(statement);
        return slice_.keeps(statement);
    }

    Slice& slice_;
    const Statement& outer_;
    const Hazards& hazards_;
    Exit exit_;
    std::unordered_set<const Statement*> done_;
};

/// `assigned` holds what every path has assigned so far.
void find_exposed(const Block& block, VariableSet& assigned, VariableSet& exposed) {
    for (const Statement& statement : block) {
        for (const ExprPtr& arg : statement.args) {
            for_each_expr(arg, [&](const ExprPtr& node) {
                if (node->variable && !assigned.contains(node->variable.get()))
                    exposed.insert(node->variable.get());
            });
        }
        for (const VariablePtr& target : statement.targets) assigned.insert(target.get());
        if (statement.body.empty() && statement.otherwise.empty()) continue;
        VariableSet in_body = assigned, in_otherwise = assigned;
        find_exposed(statement.body, in_body, exposed);
        find_exposed(statement.otherwise, in_otherwise, exposed);
        // A while loop makes at least one trip.
        std::erase_if(in_body, [&](const Variable* variable) {
            return statement.kind != StatementKind::While && !in_otherwise.contains(variable);
        });
        assigned = std::move(in_body);
    }
}

}  // namespace slices
}  // namespace

void complete(Slice& slice, const ir::Statement& outer, const Hazards& hazards, Exit exit) {
    slices::Slicer(slice, outer, hazards, exit).run();
}

std::vector<ir::VariablePtr> passed_between_trips(const ir::Statement& loop) {
    ir::VariableSet assigned, exposed;
    slices::find_exposed(loop.body, assigned, exposed);
    std::vector<ir::VariablePtr> passed = ir::assigned_in(loop.body);
    std::erase_if(passed, [&](const ir::VariablePtr& variable) { return !exposed.contains(variable.get()); });
    return passed;
}

}  // namespace clary::passes
