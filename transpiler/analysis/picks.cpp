// Code that only compares and selects behaves alike on all values that stand in the same order. So running
// it on every order of a few small numbers and nan gives its whole truth table.
#include "transpiler/analysis/picks.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "transpiler/analysis/affine.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/ir/fold.hpp"

namespace clary::analysis {
namespace {
namespace picks {

using namespace ir;

/// The values that one trip may offer, and the combinations of them and of other conditions that are tried.
constexpr int most_candidates = 4;
constexpr int most_cases = 2500;

/// How a candidate stands to the key.
enum Relation : std::uint8_t { Below, Level, Above, NewNan, OldNan, BothNan, Relations };

Relation relation_of(double candidate, double key) {
    if (std::isnan(key)) return std::isnan(candidate) ? BothNan : OldNan;
    return std::isnan(candidate) ? NewNan : candidate < key ? Below : candidate > key ? Above : Level;
}

/// Whether the candidate is taken, where that has been seen.
using Table = std::array<std::optional<bool>, Relations>;

bool keeps_or_replaces(const ExprPtr& value, const VariablePtr& kept) {
    const VariableSet old{kept.get()};
    return value->variable == kept || !mentions(value, old) ||
           (value->op == Op::Select && !mentions(value->condition(), old) &&
            keeps_or_replaces(value->if_true(), kept) && keeps_or_replaces(value->if_false(), kept));
}

class Model {
public:
    Model(const Pick& pick, const Transfer& transfer)
        : pick_(pick), transfer_(transfer), old_(as_set(pick.payloads)) {
        old_.insert(pick.key.get());
    }

    /// False if the transfer is no pick, or contradicts the table.
    bool fill(Table& table) {
        for (const VariablePtr& payload : pick_.payloads) {
            if (!note_payload(transfer_.at(payload.get()), payload)) return false;
        }
        if (!note_key(transfer_.at(pick_.key.get())) || std::ssize(candidates_) > most_candidates)
            return false;
        for (const ExprPtr& test : std::exchange(tests_, {})) note_own_test(test);
        const int levels = static_cast<int>(candidates_.size()), choices = levels + (has_nan() ? 1 : 0);
        const double cases = std::pow(choices, levels) * std::pow(2, tests_.size());
        for (int number = 0; number < cases && cases <= most_cases; ++number) {
            int digits = number;
            numbers_.clear();
            for (int candidate = 0; candidate < levels; ++candidate, digits /= choices)
                numbers_.push_back(digits % choices == levels ? NAN : 2 * (digits % choices) + 1);
            outcomes_of_tests_ = digits;
            if (!try_each_key(table)) return false;
        }
        return cases <= most_cases;
    }

private:
    bool has_nan() const { return pick_.key->type.is_float(); }
    bool is_old(const ExprPtr& value) const { return mentions(value, old_); }
    static bool is_logic(const Expr& test) {
        return test.op == Op::Not || test.op == Op::And || test.op == Op::Or || test.op == Op::BitAnd ||
               test.op == Op::BitOr || test.op == Op::Select;
    }
    static bool compares(const Expr& test) {
        return is_comparison(test.op) || (test.op == Op::Map && test.text == "isnan");
    }
    static std::ptrdiff_t position_in(const Exprs& known, const ExprPtr& value) {
        const auto found =
            std::ranges::find_if(known, [&](const ExprPtr& each) { return same(each, value); });
        return found == known.end() ? -1 : found - known.begin();
    }

    bool note_key(const ExprPtr& value) {
        if (value->type != pick_.key->type) return false;
        if (!is_old(value) && position_in(candidates_, value) < 0) candidates_.push_back(value);
        if (!is_old(value) || value->variable == pick_.key) return true;
        if (value->op == Op::Select)
            return note_test(value->condition()) && note_key(value->if_true()) && note_key(value->if_false());
        return (value->op == Op::Minimum || value->op == Op::Maximum) && note_key(value->left()) &&
               note_key(value->right());
    }

    bool note_payload(const ExprPtr& value, const VariablePtr& payload) {
        return !is_old(value) || value->variable == payload ||
               (value->op == Op::Select && note_test(value->condition()) &&
                note_payload(value->if_true(), payload) && note_payload(value->if_false(), payload));
    }

    bool note_test(const ExprPtr& test) {
        if (!is_old(test)) {
            tests_.push_back(test);
            return true;
        }
        return (is_logic(*test) || compares(*test)) &&
               std::ranges::all_of(test->args, [&](const ExprPtr& arg) {
                   return is_logic(*test) ? note_test(arg) : note_key(arg);
               });
    }

    /// A test of the trip's own values may fall either way, unless it compares candidates.
    bool compares_candidates(const ExprPtr& test) const {
        return any_expr(test, [&](const Expr& part) {
            return compares(part) && std::ranges::all_of(part.args, [&](const ExprPtr& arg) {
                       return position_in(candidates_, arg) >= 0;
                   });
        });
    }

    void note_own_test(const ExprPtr& test) {
        const auto is_candidate = [&](const ExprPtr& arg) { return position_in(candidates_, arg) >= 0; };
        if (is_constant(test) || (compares(*test) && std::ranges::all_of(test->args, is_candidate))) return;
        if (is_logic(*test) && compares_candidates(test)) {
            for (const ExprPtr& arg : test->args) note_own_test(arg);
        } else if (position_in(tests_, test) < 0) {
            tests_.push_back(test);
        }
    }

    double number_of(const ExprPtr& source) const {
        return source->variable == pick_.key ? key_ : numbers_[position_in(candidates_, source)];
    }

    /// The candidate or the old variable that a value is a copy of.
    ExprPtr source_of(const ExprPtr& value) const {
        if (value->args.empty() || !is_old(value)) return value;
        if (value->op == Op::Select)
            return source_of(holds(value->condition()) ? value->if_true() : value->if_false());
        const ExprPtr left = source_of(value->left()), right = source_of(value->right());
        return relation_of(number_of(right), number_of(left)) == (value->op == Op::Minimum ? Below : Above)
                   ? right
                   : left;
    }

    bool holds(const ExprPtr& test) const {
        if (const std::ptrdiff_t position = position_in(tests_, test); position >= 0)
            return (outcomes_of_tests_ >> position & 1) != 0;
        switch (test->op) {
            case Op::Constant: return test->integer != 0;
            case Op::Not: return !holds(test->operand());
            case Op::And:
            case Op::BitAnd: return holds(test->left()) && holds(test->right());
            case Op::Or:
            case Op::BitOr: return holds(test->left()) || holds(test->right());
            case Op::Select: return holds(holds(test->condition()) ? test->if_true() : test->if_false());
            case Op::Map: return std::isnan(number_of(source_of(test->operand())));
            default:
                return real_result(test->op, number_of(source_of(test->left())),
                                   number_of(source_of(test->right()))) != 0;
        }
    }

    /// Whatever the key is, the trip must offer the same candidate and payloads, to be taken or left
    /// together.
    bool try_each_key(Table& table) {
        std::vector<std::pair<double, bool>> taken;
        Exprs offer;
        const auto highest = static_cast<int>(2 * candidates_.size());
        for (int key = 0; key <= highest + (has_nan() ? 1 : 0); ++key) {
            key_ = key > highest ? NAN : static_cast<double>(key);
            Exprs sources{source_of(transfer_.at(pick_.key.get()))};
            for (const VariablePtr& payload : pick_.payloads)
                sources.push_back(source_of(transfer_.at(payload.get())));
            const auto kept =
                std::ranges::count_if(sources, [&](const ExprPtr& source) { return is_old(source); });
            taken.emplace_back(key_, kept == 0);
            if (kept == std::ssize(sources)) continue;
            if (kept > 0 || (!offer.empty() && !std::ranges::equal(offer, sources, same))) return false;
            offer = std::move(sources);
        }
        return offer.empty() || std::ranges::all_of(taken, [&](const std::pair<double, bool>& seen) {
                   std::optional<bool>& entry = table[relation_of(number_of(offer[0]), seen.first)];
                   entry = entry.value_or(seen.second);
                   return entry == seen.second;
               });
    }

    const Pick& pick_;
    const Transfer& transfer_;
    VariableSet old_;
    Exprs candidates_;
    Exprs tests_;

    // The case in hand.
    double key_ = 0;
    std::vector<double> numbers_;
    int outcomes_of_tests_ = 0;
};

}  // namespace picks
}  // namespace

std::optional<Pick> find_pick(const ir::VariablePtr& variable, const std::vector<ir::VariablePtr>& payloads,
                              const std::vector<Transfer>& transfers) {
    using namespace picks;
    if (payloads.empty() && std::ranges::all_of(transfers, [&](const Transfer& after) {
            return keeps_or_replaces(after.at(variable.get()), variable);
        }))
        return Pick{.payloads = {variable}};
    if (variable->type.is_bool()) return std::nullopt;
    Pick pick{variable, payloads};
    Table table;
    for (const Transfer& after : transfers) {
        if (!Model(pick, after).fill(table)) return std::nullopt;
    }
    const auto takes = [&](Relation relation) { return table[relation].value_or(false); };
    pick.order = takes(Below) ? Op::Minimum : Op::Maximum;
    pick.takes_ties = takes(Level);
    pick.forgets_at_nan = takes(OldNan);
    // One nan is as good as another, unless a payload tells them apart.
    const bool orders_nans = payloads.empty() || table[BothNan].value_or(pick.takes_ties) == pick.takes_ties;
    if (takes(Below) == takes(Above) || !(pick.forgets_at_nan ? takes(NewNan) : orders_nans))
        return std::nullopt;
    return pick;
}

}  // namespace clary::analysis
