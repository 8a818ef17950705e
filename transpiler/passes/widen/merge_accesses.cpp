#include "transpiler/passes/widen/merge_accesses.hpp"

#include <algorithm>

#include "transpiler/analysis/indices.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/ir/walk.hpp"

namespace clary::passes {
namespace {

using namespace ir;
using analysis::Polynomial;

/// Accesses to one array whose indices differ by constants.
struct Row {
    ExprPtr pointer;
    Polynomial start;
    std::size_t position = 0;  ///< Of the first statement that has one.
    ExprPtr first_index;
    std::int64_t first_offset = 0;
    std::map<std::int64_t, ExprPtr> elements;  ///< By offset: the value read, or to be stored.

    ExprPtr index_at(std::int64_t offset) const {
        return add(first_index, index_constant(offset - first_offset));
    }
};

/// The rows that one block reads and writes.
struct Rows {
    std::vector<Row> loads;
    std::size_t first_open = 0;  ///< Loads cannot join an earlier row: something stands in between.
    std::map<std::pair<std::size_t, const Expr*>, std::pair<std::size_t, std::int64_t>> row_of_load;
    std::vector<Row> stores;
};

bool is_plain_access(const Access& access, const Type& type, const std::string& member) {
    const VariablePtr& array = access.pointer->variable;
    return array && array->parameter >= 0 && array->type.space == Space::Global &&
           is_value(access.guard, 1) && member.empty() && type == array->type.pointee() && type.is_scalar() &&
           !type.is_bool();
}

class Merger {
public:
    Merger(const std::array<IdAlignment, 3>& ids, std::size_t widest_allowed, Formula& formula,
           Precondition& precondition)
        : ids_(ids), widest_allowed_(widest_allowed), formula_(formula), precondition_(precondition) {}

    std::size_t run(Block& body) {
        indices_.walk(
            body,
            [&](Block& block, std::size_t position) { gather(block[position], position, rows_[&block]); },
            [&](Block& block) {
                rewrite(block, rows_[&block]);
                rows_.erase(&block);
            });
        return widest_;
    }

private:
    Row row_at(const Access& access, std::size_t position) {
        Row row{access.pointer, indices_.of(access.index), position, access.index};
        row.first_offset = analysis::take_constant(row.start);
        return row;
    }

    static bool continues(const Row& row, const Row& next) {
        constexpr std::int64_t far = std::int64_t{1} << 40;
        const auto is_near = [](std::int64_t offset) { return -far < offset && offset < far; };
        return row.pointer->variable == next.pointer->variable && row.start == next.start &&
               is_near(row.first_offset) && is_near(next.first_offset);
    }

    void gather(const Statement& statement, std::size_t position, Rows& rows) {
        if (!only_assigns(statement) && statement.kind != StatementKind::Check)
            rows.first_open = rows.loads.size();
        if (statement.kind == StatementKind::Assign) gather_loads(statement.value(), position, rows);
        if (statement.kind != StatementKind::Store || statement.value()->reads_memory ||
            statement.index()->reads_memory ||
            !is_plain_access(access_of(statement), statement.value()->type, statement.member)) {
            return;
        }
        const Row row = row_at(access_of(statement), position);
        const auto next_of = [](const Row& last) {
            return std::pair(last.position + last.elements.size(),
                             last.first_offset + std::ssize(last.elements));
        };
        const bool extends = !rows.stores.empty() && continues(rows.stores.back(), row) &&
                             next_of(rows.stores.back()) == std::pair(position, row.first_offset);
        (extends ? rows.stores.back() : rows.stores.emplace_back(row)).elements[row.first_offset] =
            statement.value();
    }

    void gather_loads(const ExprPtr& expr, std::size_t position, Rows& rows) {
        if (!expr->reads_memory) return;
        if (expr->op == Op::Load && !expr->index()->reads_memory &&
            is_plain_access(access_of(*expr), expr->type, expr->text)) {
            const Row row = row_at(access_of(*expr), position);
            auto found =
                std::find_if(rows.loads.begin() + static_cast<std::ptrdiff_t>(rows.first_open),
                             rows.loads.end(), [&](const Row& open) { return continues(open, row); });
            if (found == rows.loads.end()) found = rows.loads.insert(found, row);
            found->elements[row.first_offset];
            rows.row_of_load[{position, expr.get()}] = {found - rows.loads.begin(), row.first_offset};
        } else {
            for (const ExprPtr& arg : expr->args) gather_loads(arg, position, rows);
        }
    }

    StepIndex step_of(const Expr& number) {
        return number.variable ? number.variable->step
                               : formula_.number(StepOp::GridSize, static_cast<int>(number.integer));
    }

    /// The numbers of the launch that must be multiples of `width` for the element at `offset` to be aligned.
    std::optional<std::vector<StepIndex>> needs_for_alignment(const Row& row, std::int64_t offset,
                                                              int width) {
        std::vector<StepIndex> needs{formula_.number(StepOp::Offset, row.pointer->variable->parameter)};
        std::vector<std::pair<std::vector<int>, std::int64_t>> terms(row.start.begin(), row.start.end());
        const bool is_long = std::any_of(terms.begin(), terms.end(), [&](const auto& term) {
            return term.first.size() == 1 &&
                   (term.first[0] < 3 || indices_.symbol(term.first[0]).counter != nullptr);
        });
        // A term with fewer factors leaves less choice, and what it needs may serve the others.
        const auto degree = [](const auto& term) {
            return term.first.size() == 1 ? 3 : 2 * term.first.size() - 2;
        };
        std::stable_sort(terms.begin(), terms.end(),
                         [&](const auto& a, const auto& b) { return degree(a) < degree(b); });
        for (const auto& [symbols, whole_factor] : terms) {
            const std::int64_t factor = whole_factor % width;
            if (symbols.size() == 1 && symbols[0] < 3 && factor * ids_[symbols[0]].step % width == 0) {
                offset += factor * ids_[symbols[0]].phase;
                continue;
            }
            std::optional<StepIndex> pitch;
            bool is_multiple = factor == 0;
            for (const int symbol : symbols) {
                const ExprPtr& number = indices_.symbol(symbol).launch;
                const StepIndex step = number ? step_of(*number) : -1;
                is_multiple = is_multiple || std::count(needs.begin(), needs.end(), step) > 0;
                // A long row's length is likely to be round. A shift on its own is not.
                if (number && is_long && (symbols.size() > 1 || formula_[step].op == StepOp::Stride))
                    pitch = step;
            }
            if (!is_multiple && !pitch) return std::nullopt;
            if (!is_multiple) needs.push_back(*pitch);
        }
        return offset % width == 0 && is_long ? std::optional(needs) : std::nullopt;
    }

    /// Covers the row's elements with the widest aligned pieces that it holds whole.
    void for_each_piece(Row& row, const std::function<void(std::int64_t, int)>& visit) {
        const std::size_t bytes = size_of(row.pointer->type.pointee());
        for (auto element = row.elements.begin(); element != row.elements.end();) {
            const std::int64_t offset = element->first;
            int width = static_cast<int>(std::max<std::size_t>(widest_allowed_ / bytes, 1));
            for (; width > 1; width /= 2) {
                const bool is_whole =
                    std::distance(element, row.elements.lower_bound(offset + width)) == width;
                const auto needs = is_whole ? needs_for_alignment(row, offset, width) : std::nullopt;
                if (!needs) continue;
                const StepIndex size = formula_.constant(width);
                for (const StepIndex step : *needs)
                    precondition_.require_nonnegative(
                        formula_.subtract(formula_.multiply(formula_.divide(step, size), size), step));
                widest_ = std::max(widest_, width * bytes);
                break;
            }
            visit(offset, width);
            std::advance(element, width);
        }
    }

    void load_row(Row& row, Block& out) {
        const Type element = row.pointer->type.pointee();
        row.first_index = let(out, "at", row.first_index);
        for_each_piece(row, [&](std::int64_t offset, int width) {
            const ExprPtr piece = let(out, row.pointer->variable->name + "_piece",
                                      make({.op = Op::Load,
                                            .aligned = true,
                                            .type = element.with_lanes(width),
                                            .args = {row.pointer, row.index_at(offset), truth(true)}}));
            for (int index = 0; index < width; ++index) row.elements[offset + index] = lane(piece, index);
        });
    }

    void store_row(Row& row, Block& out) {
        for_each_piece(row, [&](std::int64_t offset, int width) {
            Exprs values;
            for (int index = 0; index < width; ++index) values.push_back(row.elements[offset + index]);
            out.push_back(
                store(row.pointer, row.index_at(offset),
                      width == 1 ? values[0] : construct(values[0]->type.with_lanes(width), values)));
            out.back().aligned = true;
        });
    }

    static ExprPtr with_pieces(const ExprPtr& expr, std::size_t position, const Rows& rows) {
        if (!expr->reads_memory) return expr;
        if (const auto found = rows.row_of_load.find({position, expr.get()});
            found != rows.row_of_load.end()) {
            return rows.loads[found->second.first].elements.at(found->second.second);
        }
        Exprs args = expr->args;
        for (ExprPtr& arg : args) arg = with_pieces(arg, position, rows);
        return with_args(expr, std::move(args));
    }

    void rewrite(Block& block, Rows& rows) {
        Block out;
        auto load = rows.loads.begin();
        auto stored = rows.stores.begin();
        for (std::size_t position = 0; position < block.size(); ++position) {
            for (; load != rows.loads.end() && load->position == position; ++load) load_row(*load, out);
            if (stored != rows.stores.end() && stored->position == position) {
                store_row(*stored, out);
                position += stored++->elements.size() - 1;
                continue;
            }
            Statement& statement = out.emplace_back(std::move(block[position]));
            if (statement.kind == StatementKind::Assign)
                statement.value() = with_pieces(statement.value(), position, rows);
        }
        block = std::move(out);
    }

    std::array<IdAlignment, 3> ids_;
    std::size_t widest_allowed_;
    Formula& formula_;
    Precondition& precondition_;
    analysis::Indices indices_{analysis::Indices::Mode::Exact};
    std::unordered_map<const Block*, Rows> rows_;
    std::size_t widest_ = 0;
};

}  // namespace

std::size_t merge_accesses(Block& body, const std::array<IdAlignment, 3>& ids, std::size_t widest_allowed,
                           Formula& formula, Precondition& precondition) {
    return Merger(ids, widest_allowed, formula, precondition).run(body);
}

}  // namespace clary::passes
