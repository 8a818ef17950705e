#include "transpiler/passes/simplify/inline_calls.hpp"

#include <algorithm>

#include "transpiler/ir/build.hpp"
#include "transpiler/ir/walk.hpp"

namespace clary::passes {
namespace {

using namespace ir;

bool returns(const Statement& statement) {
    return statement.kind == StatementKind::Return || contains(statement.body, StatementKind::Return) ||
           contains(statement.otherwise, StatementKind::Return);
}

class ReturnRemover {
public:
    explicit ReturnRemover(std::vector<VariablePtr> results) : results_(std::move(results)) {}

    Block run(Block body) {
        Block start{assign(done_, truth(false))};
        for (const VariablePtr& result : results_) start.push_back(assign(result, constant(result->type, 0)));
        append(start, lower(std::move(body), false, 0));
        return start;
    }

private:
    /// Past this, what follows a return goes under a flag, not one level deeper.
    static constexpr int deepest_nesting = 16;

    Block lower(Block block, bool in_loop, int depth) {
        Block result;
        Block* current = &result;
        for (auto statement = block.begin(); statement != block.end(); ++statement) {
            if (!returns(*statement)) {
                current->push_back(std::move(*statement));
                continue;
            }
            if (statement->kind == StatementKind::Return) {
                for (std::size_t index = 0; index < results_.size(); ++index) {
                    current->push_back(assign(results_[index], statement->args[index], statement->location));
                }
                current->push_back(assign(done_, truth(true), statement->location));
                if (in_loop) current->push_back({.kind = StatementKind::Break});
                break;
            }
            const bool is_guard = statement->kind == StatementKind::If && !in_loop &&
                                  depth < deepest_nesting &&
                                  (never_ends(statement->body) || never_ends(statement->otherwise));
            if (is_guard) {
                Block& open = never_ends(statement->body) ? statement->otherwise : statement->body;
                open.insert(open.end(), std::make_move_iterator(statement + 1),
                            std::make_move_iterator(block.end()));
            }
            const bool is_a_loop = is_loop(*statement);
            const base::Location location = statement->location;
            statement->body = lower(std::move(statement->body), in_loop || is_a_loop, depth + 1);
            statement->otherwise = lower(std::move(statement->otherwise), in_loop, depth + 1);
            current->push_back(std::move(*statement));
            if (is_guard) break;
            if (!in_loop) {
                current = &result.emplace_back(branch(negation(read(done_)), {}, {}, location)).body;
            } else if (is_a_loop) {
                current->push_back(branch(read(done_), {{.kind = StatementKind::Break}}, {}, location));
            }
        }
        return result;
    }

    std::vector<VariablePtr> results_;
    VariablePtr done_ = variable("returned", boolean, true);
};

class Inliner {
public:
    void expand(Block& body) {
        for_each_block(body, [&](Block& block) {
            if (std::none_of(block.begin(), block.end(), [](const Statement& statement) {
                    return statement.kind == StatementKind::Invoke;
                }))
                return;
            Block expanded;
            for (Statement& statement : block) {
                statement.kind == StatementKind::Invoke ? expand_call(statement, expanded)
                                                        : expanded.push_back(std::move(statement));
            }
            block = std::move(expanded);
        });
    }

private:
    struct Flat {
        std::vector<VariablePtr> results;
        Block body;
    };

    const Flat& flattened(const Function& function) {
        if (const auto found = flat_.find(&function); found != flat_.end()) return found->second;
        Flat flat;
        for (const Type& type : function.results) flat.results.push_back(variable("result", type, true));
        flat.body = ReturnRemover(flat.results).run(function.body);
        expand(flat.body);
        return flat_[&function] = std::move(flat);
    }

    void expand_call(const Statement& call, Block& out) {
        const Flat& flat = flattened(*call.function);
        Substitution renamed;
        for (std::size_t index = 0; index < call.args.size(); ++index) {
            const VariablePtr& parameter = call.function->parameters[index];
            if (parameter->fixed && call.args[index]->args.empty()) {
                renamed[parameter.get()] = call.args[index];
                continue;
            }
            const VariablePtr copy = variable(parameter->name, parameter->type);
            out.push_back(assign(copy, call.args[index], call.location));
            renamed[parameter.get()] = read(copy);
        }
        for (std::size_t index = 0; index < call.targets.size(); ++index)
            renamed[flat.results[index].get()] = read(call.targets[index]);
        append(out, renamed_copy(flat.body, renamed, [](const Variable& found) {
                   return found.parameter < 0 && found.step < 0 && found.bytes.empty();
               }));
    }

    std::unordered_map<const Function*, Flat> flat_;
};

}  // namespace

void inline_calls(Block& body) {
    if (contains(body, StatementKind::Return)) body = ReturnRemover({}).run(std::move(body));
    Inliner().expand(body);
}

}  // namespace clary::passes
