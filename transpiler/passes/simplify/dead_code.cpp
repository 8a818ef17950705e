#include "transpiler/passes/simplify/dead_code.hpp"

#include <algorithm>

#include "transpiler/analysis/scopes.hpp"
#include "transpiler/ir/walk.hpp"

namespace clary::passes {
namespace {

using namespace ir;

class LiveSet {
public:
    bool contains(std::size_t index) const {
        return index / 64 < words_.size() && (words_[index / 64] >> index % 64 & 1) != 0;
    }
    void insert(std::size_t index) {
        if (index / 64 >= words_.size()) words_.resize(index / 64 + 1);
        words_[index / 64] |= std::uint64_t{1} << index % 64;
    }
    void erase(std::size_t index) {
        if (contains(index)) words_[index / 64] ^= std::uint64_t{1} << index % 64;
    }
    void merge(const LiveSet& other) {
        words_.resize(std::max(words_.size(), other.words_.size()));
        for (std::size_t word = 0; word < other.words_.size(); ++word) words_[word] |= other.words_[word];
    }

private:
    std::vector<std::uint64_t> words_;
};

/// Walks backwards. A first look at a loop only gathers what its body reads; the second removes.
class Sweeper {
public:
    bool changed_a_loop = false;

    void sweep(Block& block, LiveSet& live, bool remove) {
        std::vector<bool> dead(remove ? block.size() : 0);
        for (std::size_t index = block.size(); index-- > 0;) {
            if (!keep(block[index], live, remove)) {
                dead[index] = true;
                changed_a_loop = changed_a_loop || !loops_.empty();
            }
        }
        if (!remove) return;
        const Statement* first = block.data();
        std::erase_if(block, [&](const Statement& statement) { return dead[&statement - first]; });
    }

private:
    struct Targets {
        LiveSet on_break;
        LiveSet on_continue;
    };

    std::size_t number_of(const Variable* variable) {
        return numbers_.try_emplace(variable, numbers_.size()).first->second;
    }

    void add_reads(const Expr& expr, LiveSet& live) {
        if (expr.variable) live.insert(number_of(expr.variable.get()));
        for (const ExprPtr& arg : expr.args) add_reads(*arg, live);
    }

    void sweep_loop(Statement& loop, LiveSet& live, bool remove) {
        const bool endless = loop.kind == StatementKind::While && loop.condition()->op == Op::Constant &&
                             loop.condition()->integer != 0;
        LiveSet head = endless ? LiveSet() : live;
        for (std::size_t index = loop.kind == StatementKind::For ? 1 : 0; index < loop.args.size(); ++index)
            add_reads(*loop.args[index], head);
        LiveSet inside;
        for (int look = 0; look < (remove ? 2 : 1); ++look) {
            loops_.push_back({live, head});
            inside = head;
            sweep(loop.body, inside, look == 1);
            loops_.pop_back();
            head.merge(inside);
        }
        if (!remove || loop.kind == StatementKind::While || !loop.body.empty()) live = std::move(head);
    }

    bool keep(Statement& statement, LiveSet& live, bool remove) {
        if (statement.kind == StatementKind::Break || statement.kind == StatementKind::Continue) {
            live =
                statement.kind == StatementKind::Break ? loops_.back().on_break : loops_.back().on_continue;
        } else if (statement.kind == StatementKind::Return) {
            live = {};
        } else if (statement.kind == StatementKind::If) {
            LiveSet other = live;
            sweep(statement.body, live, remove);
            sweep(statement.otherwise, other, remove);
            live.merge(other);
        } else if (is_loop(statement)) {
            sweep_loop(statement, live, remove);
        }
        const bool is_block = statement.kind == StatementKind::If || statement.kind == StatementKind::For;
        if (remove && is_block && statement.body.empty() && statement.otherwise.empty()) return false;
        if (remove && statement.targets.size() == 1 && !is_block &&
            !live.contains(number_of(statement.target().get()))) {
            if (statement.kind == StatementKind::Assign) return false;
            statement.targets.clear();
        }
        for (const VariablePtr& target : statement.targets) live.erase(number_of(target.get()));
        for (const ExprPtr& arg : statement.args) add_reads(*arg, live);
        return true;
    }

    std::unordered_map<const Variable*, std::size_t> numbers_;
    std::vector<Targets> loops_;
};

}  // namespace

void remove_dead_code(Block& body) {
    // What a dead statement in a loop read looked live on the first look, so it may take another round.
    constexpr int most_rounds = 3;
    for (int round = 0; round < most_rounds; ++round) {
        Sweeper sweeper;
        LiveSet live;
        sweeper.sweep(body, live, true);
        if (!sweeper.changed_a_loop) break;
    }
}

void forward_results(Block& body) {
    const analysis::Scopes scopes = analysis::find_scopes(body);
    for_each_block(body, [&](Block& block) {
        Block kept;
        for (Statement& statement : block) {
            const VariablePtr source =
                statement.kind == StatementKind::Assign ? statement.value()->variable : nullptr;
            if (source && source->temporary && scopes.of.at(source.get()).reads == 1 && !kept.empty() &&
                kept.back().kind != StatementKind::For) {
                std::vector<VariablePtr>& targets = kept.back().targets;
                const auto found = std::find(targets.begin(), targets.end(), source);
                if (found != targets.end() &&
                    std::count(targets.begin(), targets.end(), statement.target()) == 0) {
                    *found = statement.target();
                    continue;
                }
            }
            kept.push_back(std::move(statement));
        }
        block = std::move(kept);
    });
}

}  // namespace clary::passes
