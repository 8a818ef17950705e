#include "transpiler/passes/simplify/private_arrays.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "transpiler/analysis/scopes.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/ir/spelling.hpp"
#include "transpiler/ir/walk.hpp"
#include "transpiler/passes/simplify/constants.hpp"
#include "transpiler/passes/simplify/dead_code.hpp"
#include "transpiler/passes/simplify/loops.hpp"
#include "transpiler/passes/simplify/split_variables.hpp"

namespace clary::passes {
namespace {

using namespace ir;

/// In elements. More would not fit a GPU's registers.
constexpr std::size_t longest_replaced = 128;
/// The elements that one index which is not constant may choose among: in a loop, and outside any.
constexpr std::size_t most_choices_in_loop = 8, most_choices = 32;
/// The same for all such indices of an array together.
constexpr std::size_t most_choices_in_all = 512;
/// In IR nodes: what unrolling may add, and the body that it may make. Both keep first builds short.
constexpr std::size_t most_unrolled = 12000, largest_unrolled_body = 18000;

bool is_small_private_array(const Variable& variable) {
    if (variable.length == 0 || variable.length > longest_replaced || variable.parameter >= 0 ||
        variable.is_elastic || variable.type.space != Space::Private)
        return false;
    const Type element = variable.type.pointee();
    return element.is_number() && element.scalar != Scalar::Float16;
}

/// The values `first + k * step`, for any integer k. A step of 0 makes it one value.
struct Progression {
    std::int64_t first = 0;
    std::int64_t step = 1;
};

Progression progression_of(const ExprPtr& index) {
    const auto if_small = [](Integer first, Integer step) {
        const bool is_small = holds(int32, first) && holds(int32, step);
        return is_small ? Progression{static_cast<std::int64_t>(first), static_cast<std::int64_t>(step)}
                        : Progression{};
    };
    if (is_constant(index)) return if_small(index->integer, 0);
    if (index->op != Op::Add && index->op != Op::Multiply) return {};
    const Progression a = progression_of(index->left()), b = progression_of(index->right());
    if (index->op == Op::Add) return if_small(a.first + b.first, std::gcd(a.step, b.step));
    const std::int64_t step = std::gcd(a.step * b.step, std::gcd(a.first * b.step, b.first * a.step));
    return if_small(Integer{a.first} * b.first, step);
}

/// The elements that an access may reach. For `m[row, 2]` they are one column.
std::vector<std::size_t> reachable_by(const Access& access) {
    const auto length = static_cast<std::int64_t>(access.pointer->variable->length);
    if (is_constant(access.index)) {
        const Integer index = access.index->integer;
        return index >= 0 && index < length ? std::vector{static_cast<std::size_t>(index)}
                                            : std::vector<std::size_t>{};
    }
    const auto [first, step] = progression_of(access.index);
    std::vector<std::size_t> positions;
    for (std::int64_t position = 0; position < length; ++position) {
        if (step == 0 ? position == first : (position - first) % step == 0)
            positions.push_back(static_cast<std::size_t>(position));
    }
    return positions;
}

/// Calls `visit` on each load and store, with its value's type and whether it is in a loop.
void for_each_access(const Block& block, bool in_loop,
                     const std::function<void(const Access&, const Type&, bool)>& visit) {
    for (const Statement& statement : block) {
        for (const ExprPtr& arg : statement.args) {
            for_each_expr(arg, [&](const ExprPtr& expr) {
                if (expr->op == Op::Load) visit(access_of(*expr), expr->type, in_loop);
            });
        }
        if (statement.kind == StatementKind::Store)
            visit(access_of(statement), statement.value()->type, in_loop);
        for_each_access(statement.body, in_loop || is_loop(statement), visit);
        for_each_access(statement.otherwise, in_loop, visit);
    }
}

/// The variables that the indices of `arrays` are worked out from, short of data.
VariableSet index_variables(const Block& body, const VariableSet& arrays) {
    std::unordered_map<const Variable*, Exprs> sources;
    for_each_statement(body, [&](const Statement& statement) {
        if (statement.kind != StatementKind::Assign && statement.kind != StatementKind::For) return;
        Exprs& known = sources[statement.target().get()];
        known.insert(known.end(), statement.args.begin(), statement.args.end());
    });
    Exprs pending;
    for_each_access(body, false, [&](const Access& access, const Type&, bool) {
        if (arrays.contains(access.pointer->variable.get())) pending.push_back(access.index);
    });
    VariableSet found;
    while (!pending.empty()) {
        const ExprPtr expr = pending.back();
        pending.pop_back();
        if (expr->op == Op::Load && expr->pointer()->type.space != Space::Constant) continue;
        const Exprs& more = expr->variable && found.insert(expr->variable.get()).second
                                ? sources[expr->variable.get()]
                                : expr->args;
        pending.insert(pending.end(), more.begin(), more.end());
    }
    return found;
}

/// Drops from `arrays` those whose pointer is used for more than indexing, or that are read as another type.
void keep_plainly_used(const Block& body, VariableSet& arrays) {
    std::unordered_map<const Variable*, int> other_uses;
    for_each_expr(body, [&](const ExprPtr& expr) {
        if (arrays.contains(expr->variable.get())) ++other_uses[expr->variable.get()];
    });
    for_each_access(body, false, [&](const Access& access, const Type& type, bool) {
        const Type element = access.pointer->type.pointee();
        if (!element.is_scalar() || element.is_complex() || type == element)
            --other_uses[access.pointer->variable.get()];
    });
    std::erase_if(arrays, [&](const Variable* array) { return other_uses[array] != 0; });
}

/// Drops from `arrays` those for which choosing among variables would cost more than memory does.
void keep_cheaply_indexed(const Block& body, VariableSet& arrays) {
    constexpr int largest_index = 24;
    std::unordered_map<const Variable*, std::size_t> choices;
    for_each_access(body, false, [&](const Access& access, const Type&, bool in_loop) {
        const Variable* array = access.pointer->variable.get();
        if (!arrays.contains(array) || is_constant(access.index)) return;
        const std::size_t count = reachable_by(access).size();
        // A load repeats its index for each choice.
        const bool is_simple = access.index->size <= largest_index && !access.index->reads_memory;
        if (!is_simple || count > (in_loop ? most_choices_in_loop : most_choices) ||
            (choices[array] += count) > most_choices_in_all)
            arrays.erase(array);
    });
}

class ElementReplacer {
public:
    explicit ElementReplacer(const VariableSet& arrays) : arrays_(arrays) {}

    void run(Block& body) {
        transform(body, [&](const ExprPtr& expr) {
            return expr->op == Op::Load && is_replaced(expr->pointer()) ? loaded(*expr) : expr;
        });
        for_each_block(body, [&](Block& block) {
            Block out;
            for (Statement& statement : block) {
                statement.kind == StatementKind::Store&& is_replaced(statement.pointer())
                    ? add_assignments(statement, out)
                    : out.push_back(std::move(statement));
            }
            block = std::move(out);
        });
        append(cleared_, std::move(body));
        body = std::move(cleared_);
    }

private:
    bool is_replaced(const ExprPtr& pointer) const { return arrays_.contains(pointer->variable.get()); }

    static std::vector<int> lanes_of(const ExprPtr& pointer, const std::string& member) {
        return split_member(element_of(pointer->type), member).lanes;
    }

    /// Each lane of a vector, and each part of a complex number, has a variable of its own.
    const VariablePtr& variable_for(const VariablePtr& array, std::size_t position, int lane,
                                    const Type& type) {
        VariablePtr& found = variables_[{array, position, lane}];
        if (!found) {
            found = variable(fmt::format("{}_{}", array->name, position), type.with_lanes(1));
            cleared_.push_back(assign(found, constant(found->type, 0)));
        }
        return found;
    }

    ExprPtr loaded(const Expr& load) {
        const std::vector<std::size_t> positions = reachable_by(access_of(load));
        const ExprPtr zero = constant(load.type.with_lanes(1), 0);
        Exprs parts;
        for (const int lane : lanes_of(load.pointer(), load.text)) {
            ExprPtr value;
            for (const std::size_t position : positions) {
                const ExprPtr element =
                    read(variable_for(load.pointer()->variable, position, lane, load.type));
                value =
                    value ? select(binary(Op::Equal, load.index(), index_constant(position)), element, value)
                          : element;
            }
            parts.push_back(value ? select(load.guard(), value, zero) : zero);
        }
        return parts.size() == 1 ? parts[0] : construct(load.type, parts);
    }

    void add_assignments(const Statement& store, Block& out) {
        const std::vector<std::size_t> positions = reachable_by(access_of(store));
        const std::vector<int> lanes = lanes_of(store.pointer(), store.member);
        // The operands may read the very variables that are about to change.
        const auto kept = [&](const char* name, const ExprPtr& operand) {
            return positions.size() * lanes.size() > 1 ? let(out, name, operand, store.location) : operand;
        };
        const ExprPtr index = kept("at", store.index()), guard = kept("inside", store.guard()),
                      value = kept("stored", store.value());
        for (const std::size_t position : positions) {
            const ExprPtr is_hit = both(guard, binary(Op::Equal, index, index_constant(position)));
            for (int part = 0; part < std::ssize(lanes); ++part) {
                const VariablePtr& element =
                    variable_for(store.pointer()->variable, position, lanes[part], value->type);
                out.push_back(
                    assign(element, select(is_hit, lane(value, part), read(element)), store.location));
            }
        }
    }

    const VariableSet& arrays_;
    std::map<std::tuple<VariablePtr, std::size_t, int>, VariablePtr> variables_;
    Block cleared_;
};

std::vector<VariablePtr> small_private_arrays(const Block& body) {
    std::vector<VariablePtr> arrays = analysis::find_scopes(body).in_order;
    std::erase_if(arrays, [](const VariablePtr& found) { return !is_small_private_array(*found); });
    return arrays;
}

/// Loops are unrolled only for the arrays that then leave memory, which takes trying. Says whether any did.
bool replace_some_arrays(Block& body) {
    constexpr int most_tries = 4;
    const std::vector<VariablePtr> found = small_private_arrays(body);
    VariableSet arrays;
    for (const VariablePtr& array : found) arrays.insert(array.get());
    keep_plainly_used(body, arrays);
    const std::size_t budget =
        std::min(most_unrolled, largest_unrolled_body - std::min(size_of(body), largest_unrolled_body));
    for (int tries = 1; !arrays.empty(); ++tries) {
        Block unrolled = body;
        if (!unroll_for_constants(
                unrolled, tries < most_tries ? index_variables(body, arrays) : VariableSet{}, budget)) {
            std::size_t longest = 0;
            for (const Variable* array : arrays) longest = std::max(longest, array->length);
            std::erase_if(arrays, [&](const Variable* array) { return array->length == longest; });
            continue;
        }
        structure_jumps(unrolled);
        const std::size_t hoped = arrays.size();
        keep_cheaply_indexed(unrolled, arrays);
        if (arrays.size() < hoped) continue;
        ElementReplacer(arrays).run(unrolled);
        body = std::move(unrolled);
        return true;
    }
    return false;
}

}  // namespace

void replace_private_arrays(Block& body) {
    // The elements of one array may be the indices of another.
    constexpr int most_rounds = 3;
    bool has_changed = false;
    for (int round = 0; round < most_rounds && !small_private_arrays(body).empty(); ++round) {
        propagate_constants(body);
        remove_dead_code(body);
        if (!replace_some_arrays(body)) break;
        has_changed = true;
    }
    if (!has_changed) return;
    propagate_constants(body);
    remove_dead_code(body);
    split_variables(body);
}

}  // namespace clary::passes
