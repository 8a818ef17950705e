#include "transpiler/analysis/reductions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "transpiler/analysis/affine.hpp"
#include "transpiler/ir/build.hpp"

namespace clary::analysis {
namespace {
namespace reductions {

using namespace ir;

/// In IR nodes. A larger value gets a name if it is the trip's own, and is given up on if not.
constexpr int largest_own_value = 100;
constexpr int largest_carried_value = 3000;

ExprPtr unknown(const Type& type) {
    return read(variable("unknown", type));
}

/// Evaluates one trip symbolically. A read of a carried variable stands for its value before the trip.
class Trip {
public:
    explicit Trip(const std::vector<VariablePtr>& carried) : carried_(carried), old_(as_set(carried)) {
        old_.insert(tangled_.get());
    }

    /// The first is that of the whole trip, in which each inner loop runs at most once. The others are of
    /// those loops' own trips. Empty if an effect depends on an earlier trip.
    std::vector<Transfer> transfers_of(const Block& body) {
        run(body);
        transfers_.insert(transfers_.begin(), transfer());
        return is_refused_ ? std::vector<Transfer>() : transfers_;
    }

    /// The variable that the first such effect depends on, if that is known.
    VariablePtr culprit;

private:
    bool is_old(const ExprPtr& value) const { return mentions(value, old_); }

    void refuse_if_old(const ExprPtr& value) {
        if (is_refused_ || !is_old(value)) return;
        is_refused_ = true;
        for (const VariablePtr& variable : carried_) {
            if (mentions(value, {variable.get()})) culprit = variable;
        }
    }

    /// Loads on either side of a store differ.
    ExprPtr value_of(const ExprPtr& expr) const {
        const ExprPtr dated = transform(expr, [&](const ExprPtr& node) {
            return node->op != Op::Load
                       ? node
                       : with_args(node, {node->pointer(), node->index(), both(node->guard(), epoch_)});
        });
        return substitute(dated, values_);
    }

    ExprPtr current(const VariablePtr& variable, const Substitution& values) const {
        const auto found = values.find(variable.get());
        return found == values.end() ? read(variable) : found->second;
    }

    ExprPtr tangle(const Type& type) const { return named(Op::Call, type, "tangled", {read(tangled_)}); }

    void bind(const VariablePtr& target, const ExprPtr& value) {
        const bool depends = is_old(value);
        values_[target.get()] = value->size <= (depends ? largest_carried_value : largest_own_value) ? value
                                : depends ? tangle(value->type)
                                          : unknown(value->type);
    }

    Transfer transfer() const {
        Transfer after;
        for (const VariablePtr& variable : carried_) after[variable.get()] = current(variable, values_);
        return after;
    }

    void run_if(const Statement& statement) {
        const ExprPtr condition = value_of(statement.condition()), outer = control_;
        if (is_old(condition)) control_ = condition;
        Substitution taken = values_;
        run(statement.body);
        std::swap(taken, values_);
        run(statement.otherwise);
        control_ = outer;
        for (const VariablePtr& variable : assigned_in(statement)) {
            const ExprPtr first = current(variable, taken), second = current(variable, values_);
            bind(variable, same(first, second) ? first : select(condition, first, second));
        }
    }

    void run_loop(const Statement& loop) {
        const Substitution before = values_;
        const std::vector<VariablePtr> assigned = assigned_in(loop);
        for (const ExprPtr& bound : loop.args) refuse_if_old(value_of(bound));
        // Inside, nothing may be used that holds an earlier trip's value, but for what this loop updates.
        Substitution start = before;
        for (const VariablePtr& variable : carried_) start[variable.get()] = current(variable, before);
        for (auto& [variable, value] : start) value = is_old(value) ? tangle(value->type) : value;
        for (const VariablePtr& counter : loop.targets) start[counter.get()] = unknown(counter->type);
        for (const VariablePtr& variable : assigned) {
            const bool is_carried = old_.contains(variable.get());
            start[variable.get()] = is_carried                          ? read(variable)
                                    : is_old(current(variable, before)) ? tangle(variable->type)
                                                                        : unknown(variable->type);
        }
        if (std::ranges::any_of(loop.body, jumps)) {
            for (const VariablePtr& variable : find_scopes(loop.body).in_order)
                refuse_if_old(current(variable, start));
        }
        // Another variable may take such a value into the next trip, or out of the loop.
        for (bool has_grown = true; has_grown && !is_refused_;) {
            values_ = start;
            if (loop.kind == StatementKind::While) refuse_if_old(value_of(loop.condition()));
            run(loop.body);
            has_grown = false;
            for (const VariablePtr& variable : assigned) {
                if (is_old(start[variable.get()]) || !is_old(current(variable, values_))) continue;
                start[variable.get()] = tangle(variable->type);
                has_grown = true;
            }
        }
        const Substitution after = std::exchange(values_, before);
        const ExprPtr runs = unknown(boolean);
        Transfer own;
        for (const VariablePtr& variable : carried_) own[variable.get()] = read(variable);
        for (const VariablePtr& variable : assigned) {
            if (!old_.contains(variable.get())) {
                bind(variable,
                     is_old(start[variable.get()]) ? tangle(variable->type) : unknown(variable->type));
                continue;
            }
            own[variable.get()] = current(variable, after);
            bind(variable, select(runs, substitute(own[variable.get()], before), current(variable, before)));
        }
        transfers_.push_back(std::move(own));
    }

    void run(const Block& block) {
        for (const Statement& statement : block) {
            if (is_refused_) return;
            if (statement.kind == StatementKind::Assign) {
                bind(statement.target(), value_of(statement.value()));
            } else if (statement.kind == StatementKind::If) {
                run_if(statement);
            } else if (is_loop(statement)) {
                refuse_if_old(control_);
                run_loop(statement);
            } else {
                refuse_if_old(control_);
                for (const ExprPtr& arg : statement.args) refuse_if_old(value_of(arg));
                for (const VariablePtr& target : statement.targets) bind(target, unknown(target->type));
                if (statement.writes_memory()) epoch_ = unknown(boolean);
            }
        }
    }

    const std::vector<VariablePtr>& carried_;
    /// Stands for any dependence on an earlier trip that is not followed further.
    VariablePtr tangled_ = variable("tangled", boolean);
    VariableSet old_;
    Substitution values_;
    ExprPtr epoch_ = truth(true);
    ExprPtr control_ = truth(true);  ///< A condition around the statement that depends on an earlier trip.
    std::vector<Transfer> transfers_;
    bool is_refused_ = false;
};

bool is_tangled(const ExprPtr& value) {
    return any_expr(value, [](const Expr& node) { return node.op == Op::Call && node.text == "tangled"; });
}

/// Whether the value is the variable's own, combined by `combine` with what does not depend on it.
bool folds(const ExprPtr& value, const VariablePtr& total, Op combine) {
    const auto has_total = [&](const ExprPtr& operand) { return mentions(operand, {total.get()}); };
    const auto folds_in = [&](const ExprPtr& operand) { return folds(operand, total, combine); };
    const Type& type = value->type;
    if (value->variable == total) return true;
    if (!type.is_scalar() || type.is_bool() || type.is_float() != total->type.is_float() ||
        type.bits() < total->type.bits())
        return false;
    if (value->op == Op::Cast) return folds_in(value->operand());
    if (value->op == Op::Select)
        return !has_total(value->condition()) && folds_in(value->if_true()) && folds_in(value->if_false());
    if (std::ranges::count_if(value->args, has_total) != 1) return false;
    if (value->op == Op::Subtract && combine == Op::Add) return folds_in(value->left());
    if (value->op == Op::Map && (value->text == "fma" || value->text == "mad"))
        return combine == Op::Add && folds_in(value->args[2]);
    return value->op == combine && std::ranges::any_of(value->args, folds_in);
}

/// Whether a bool is sure to have this value.
bool is_always(const ExprPtr& truth_value, bool wanted) {
    const auto is_wanted = [&](const ExprPtr& operand) { return is_always(operand, wanted); };
    switch (truth_value->op) {
        case Op::Select: return is_wanted(truth_value->if_true()) && is_wanted(truth_value->if_false());
        case Op::Or:
        case Op::BitOr: return wanted && std::ranges::any_of(truth_value->args, is_wanted);
        case Op::And:
        case Op::BitAnd: return !wanted && std::ranges::any_of(truth_value->args, is_wanted);
        default: return is_value(truth_value, wanted ? 1 : 0);
    }
}

std::optional<Op> combination_of(const VariablePtr& total, const std::vector<Transfer>& transfers) {
    const auto for_all = [&](const auto& test) {
        return std::ranges::all_of(transfers,
                                   [&](const Transfer& after) { return test(after.at(total.get())); });
    };
    if (total->type.is_bool()) {
        for (const bool kept : {true, false}) {
            if (for_all([&](const ExprPtr& value) {
                    return is_always(substitute(value, {{total.get(), truth(kept)}}), kept);
                }))
                return kept ? Op::Or : Op::And;
        }
        return std::nullopt;
    }
    for (const Op combine : {Op::Add, Op::Multiply, Op::BitAnd, Op::BitOr, Op::BitXor}) {
        // The order of a sum is ours to choose, but not that of a product of floats.
        if ((combine == Op::Add || total->type.is_integer()) &&
            for_all([&](const ExprPtr& value) { return folds(value, total, combine); }))
            return combine;
    }
    return std::nullopt;
}

constexpr Integer far = 1 << 10;

/// How far a sum can move from the total, as far as that is plainly little.
Integer reach_of(const ExprPtr& value, const VariablePtr& total) {
    if (value->variable == total) return 0;
    if (value->type.is_bool()) return 1;
    if (value->type.bits() == 8 && !is_constant(value)) return 255;
    // A small negative number would wrap round, and then be widened.
    if (value->type.is_unsigned() && value->type.bits() < 64 && !is_constant(value)) return far;
    switch (value->op) {
        case Op::Constant: return std::max(value->integer, -value->integer);
        case Op::Cast: return value->operand()->type.is_float() ? far : reach_of(value->operand(), total);
        case Op::Select:
            return std::max(reach_of(value->if_true(), total), reach_of(value->if_false(), total));
        case Op::Add:
        case Op::Subtract: return reach_of(value->left(), total) + reach_of(value->right(), total);
        default: return far;
    }
}

void find_offers(const ExprPtr& value, const VariablePtr& payload, Exprs& offers) {
    if (value->op == Op::Select) {
        for (const ExprPtr& arm : {value->if_true(), value->if_false()}) find_offers(arm, payload, offers);
    } else if (value->variable != payload) {
        offers.push_back(value);
    }
}

/// The `steady` variables are the counter, and those that have one value throughout the loop.
void note_functions_of_counter(Pick& pick, const Transfer& after, const VariableSet& steady) {
    const auto varies = [&](const Expr& part) {
        // A divisor may be positive only where the payload is assigned.
        return (part.op >= Op::Map && part.op <= Op::Distance) || part.op == Op::Divide ||
               part.op == Op::Remainder || (part.variable && !steady.contains(part.variable.get()));
    };
    for (const VariablePtr& payload : pick.payloads) {
        Exprs offers;
        find_offers(after.at(payload.get()), payload, offers);
        if (!offers.empty() && !any_expr(offers[0], varies) &&
            std::ranges::all_of(offers, [&](const ExprPtr& offer) { return same(offer, offers[0]); }))
            pick.by_counter[payload.get()] = offers[0];
    }
}

std::string needs_order(const VariablePtr& variable) {
    return variable && !variable->temporary
               ? fmt::format("each pass needs the '{}' that the last one left", variable->name)
               : "each pass needs what the last one left";
}

}  // namespace reductions
}  // namespace

std::vector<ir::VariablePtr> carried_by(const ir::Statement& loop, const Scopes& scopes) {
    const Scopes inside = find_scopes(loop.body);
    std::vector<ir::VariablePtr> carried = assigned_in(loop.body);
    std::erase_if(carried, [&](const ir::VariablePtr& variable) {
        const Scope &all = scopes.of.at(variable.get()), &own = inside.of.at(variable.get());
        return all.reads == own.reads && all.assignments == own.assignments;
    });
    return carried;
}

std::variant<Reductions, std::string> find_reductions(const ir::Statement& loop,
                                                      const std::vector<ir::VariablePtr>& carried) {
    using namespace reductions;
    if (std::ranges::any_of(loop.body, jumps)) return "a pass may end early";
    VariableSet steady = as_set(find_scopes(loop.body).in_order);
    for (const VariablePtr& variable : assigned_in(loop.body)) steady.erase(variable.get());
    Trip trip(carried);
    const std::vector<Transfer> transfers = trip.transfers_of(loop.body);
    if (transfers.empty()) return needs_order(trip.culprit);

    // Each variable depends on itself alone, or also on the key that decides when it changes.
    std::unordered_map<const Variable*, std::vector<VariablePtr>> payloads;
    std::vector<VariablePtr> leaders;
    for (const VariablePtr& variable : carried) {
        VariableSet sources;
        for (const Transfer& after : transfers) {
            if (is_tangled(after.at(variable.get())) || !variable->type.is_scalar())
                return needs_order(variable);
            for_each_expr(after.at(variable.get()), [&](const ExprPtr& node) {
                if (node->variable != variable && after.contains(node->variable.get()))
                    sources.insert(node->variable.get());
            });
        }
        if (sources.size() > 1) return needs_order(variable);
        (sources.empty() ? leaders : payloads[*sources.begin()]).push_back(variable);
    }
    Reductions found;
    for (const VariablePtr& variable : leaders) {
        const auto own = payloads.extract(variable.get());
        if (const std::optional<Op> combine = own ? std::nullopt : combination_of(variable, transfers)) {
            const bool sums = combine == Op::Add && variable->type.is_integer() && transfers.size() == 1;
            const Integer reach = sums ? reach_of(transfers[0].at(variable.get()), variable) : 0;
            found.folds.push_back({variable, *combine, reach < far ? static_cast<int>(reach) : 0});
            continue;
        }
        std::optional<Pick> pick =
            find_pick(variable, own ? own.mapped() : std::vector<VariablePtr>(), transfers);
        if (!pick) return needs_order(variable);
        note_functions_of_counter(*pick, transfers[0], steady);
        // Equal integers cannot be told apart.
        pick->key && pick->payloads.empty() && variable->type.is_integer()
            ? found.folds.push_back({variable, pick->order})
            : found.picks.push_back(*pick);
    }
    for (const VariablePtr& variable : carried) {
        if (payloads.contains(variable.get())) return needs_order(variable);
    }
    return found;
}

}  // namespace clary::analysis
