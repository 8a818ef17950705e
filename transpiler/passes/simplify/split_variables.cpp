#include "transpiler/passes/simplify/split_variables.hpp"

#include "transpiler/ir/build.hpp"
#include "transpiler/ir/walk.hpp"

namespace clary::passes {
namespace {

using namespace ir;

/// First gives each assignment and each meeting of paths a version, then unites those that a read ties
/// together.
class Splitter {
public:
    void run(Block& body) {
        walk(body);
        for (std::size_t index = 0; index < read_.size(); ++index) {
            const int version = read_[index];
            for (const int input : versions_[version].inputs) {
                versions_[root(input)].parent = root(version);
                mark_read(input);
            }
        }
        Substitution united;
        for (int version = 0; version < std::ssize(versions_); ++version) {
            if (root(version) != version)
                united[versions_[version].value->variable.get()] = versions_[root(version)].value;
        }
        if (!united.empty()) body = renamed_copy(body, united, [](const Variable&) { return false; });
    }

private:
    struct Version {
        ExprPtr value;
        int parent;
        bool is_read = false;
        std::vector<int> inputs;
    };
    /// The versions that stand for a loop's or an if's variables where its paths meet.
    using Meeting = std::vector<std::pair<const Variable*, int>>;

    int root(int version) {
        while (versions_[version].parent != version)
            version = versions_[version].parent = versions_[versions_[version].parent].parent;
        return version;
    }

    void mark_read(int version) {
        if (!std::exchange(versions_[version].is_read, true)) read_.push_back(version);
    }

    int new_version(const VariablePtr& original) {
        versions_.push_back({read(clone(original)), static_cast<int>(versions_.size())});
        return versions_.back().parent;
    }

    Meeting meeting_for(const std::vector<VariablePtr>& variables) {
        Meeting meeting;
        for (const VariablePtr& variable : variables)
            meeting.emplace_back(variable.get(), new_version(variable));
        return meeting;
    }

    void arrive(const Meeting& meeting) {
        for (const auto& [variable, version] : meeting) {
            const auto found = current_.find(variable);
            if (found != current_.end() && found->second >= 0)
                versions_[version].inputs.push_back(found->second);
        }
    }

    void depart(const Meeting& meeting) {
        for (const auto& [variable, version] : meeting) current_[variable] = version;
    }

    ExprPtr renamed(const ExprPtr& expr) {
        if (expr->args.empty()) {
            const auto found = current_.find(expr->variable.get());
            if (found == current_.end() || found->second < 0) return expr;
            mark_read(found->second);
            return versions_[found->second].value;
        }
        Exprs args = expr->args;
        for (ExprPtr& arg : args) arg = renamed(arg);
        return with_args(expr, std::move(args));
    }

    void walk_if(Statement& statement) {
        const std::vector<VariablePtr> assigned = assigned_in(statement);
        Meeting before;
        for (const VariablePtr& variable : assigned)
            before.emplace_back(variable.get(), current_.try_emplace(variable.get(), -1).first->second);
        const Meeting after = meeting_for(assigned);
        for (Block* block : {&statement.body, &statement.otherwise}) {
            depart(before);
            walk(*block);
            if (!never_ends(*block)) arrive(after);
        }
        depart(after);
    }

    void walk_loop(Statement& loop) {
        const std::vector<VariablePtr> assigned = assigned_in(loop.body);
        const Meeting head = meeting_for(assigned), after = meeting_for(assigned);
        arrive(head);
        depart(head);
        if (loop.kind == StatementKind::While) loop.condition() = renamed(loop.condition());
        if (loop.kind == StatementKind::For || !is_value(loop.condition(), 1)) arrive(after);
        loops_.emplace_back(&head, &after);
        walk(loop.body);
        loops_.pop_back();
        if (!never_ends(loop.body)) arrive(head);
        depart(after);
    }

    void walk(Block& block) {
        for (Statement& statement : block) {
            if (statement.kind != StatementKind::While) {
                for (ExprPtr& arg : statement.args) arg = renamed(arg);
            }
            for (VariablePtr& target : statement.targets) {
                const int version = current_[target.get()] = new_version(target);
                originals_.push_back(std::exchange(target, versions_[version].value->variable));
            }
            if (statement.kind == StatementKind::If) walk_if(statement);
            if (is_loop(statement)) walk_loop(statement);
            if (statement.kind == StatementKind::Break) arrive(*loops_.back().second);
            if (statement.kind == StatementKind::Continue) arrive(*loops_.back().first);
        }
    }

    std::vector<Version> versions_;
    std::vector<int> read_;
    std::unordered_map<const Variable*, int> current_;
    std::vector<VariablePtr> originals_;  ///< Keeps the keys of `current_` from being reused.
    std::vector<std::pair<const Meeting*, const Meeting*>> loops_;
};

}  // namespace

void split_variables(Block& body) {
    Splitter().run(body);
}

}  // namespace clary::passes
