#include "python/bindings/expressions/program.hpp"

#include <bit>
#include <numeric>
#include <optional>

namespace clary::bindings {
namespace {

/// Computing this many additions again costs no more than a trip to memory.
constexpr int cheap_cost = 2;
// How many kernels may compute a value before the next one stores it. A name suggests that more will come.
constexpr int repeats_of_named = 1;
constexpr int repeats_of_unnamed = 3;
constexpr int repeats_of_cheap = 8;
/// The steps between a row's reduction and its broadcast, as in `1 / sqrt(mean + tiny)`.
constexpr int most_steps_after_reduction = 6;

using Counters = std::uint32_t;  ///< A set of them.

/// Stops counting once the value is not cheap.
int cost_of(const Expression& expression) {
    if (expression.operation == Operation::Reduce || expression.operation == Operation::Gather)
        return cheap_cost + 1;
    int cost = expression.step != nullptr ? expression.step->cost : 0;
    for (const Operand& operand : expression.operands) {
        if (cost > cheap_cost) break;
        if (operand.value && operand.value->pending() != nullptr) cost += cost_of(*operand.value->pending());
    }
    return cost;
}

bool reduces_rows_of(const Expression& expression, std::int64_t length,
                     int depth = most_steps_after_reduction) {
    if (expression.operation == Operation::Reduce)
        return expression.operands[0].window.extents().back() == length;
    return depth > 0 && std::ranges::any_of(expression.operands, [&](const Operand& operand) {
               const Expression* beneath = operand.value ? operand.value->pending() : nullptr;
               return beneath != nullptr && reduces_rows_of(*beneath, length, depth - 1);
           });
}

/// Turns an address in an expression's result into addresses in its operands. That works if the counters move
/// along the expression's axes in straight lines, with no wrapping from the end of one row to the next.
class Placement {
public:
    Placement(const Expression& expression, const Address& address, const Program& program)
        : address_(address), counters_(program.counters) {
        find_axes(expression);
        origin_ = coordinates(address.offset);
        Coordinates lowest = origin_;
        Coordinates highest = origin_;
        for (std::size_t counter = 0; counter < counters_; ++counter) {
            steps_[counter] = coordinates(address.offset + address.strides[counter]);
            for (std::size_t axis = 0; axis < rank_; ++axis) {
                const std::int64_t step = steps_[counter][axis] -= origin_[axis];
                (step < 0 ? lowest : highest)[axis] += step * (program.extents[counter] - 1);
            }
        }
        for (std::size_t axis = 0; axis < rank_; ++axis)
            is_straight_ = is_straight_ && lowest[axis] >= 0 && highest[axis] < extents_[axis];
        if (expression.operation == Operation::Roll) find_rolled_counter(expression, program);
    }

    bool is_straight() const { return is_straight_; }

    Address in(const Window& operand) const {
        Address found{.offset = operand.offset};
        for (std::size_t axis = 0; axis < rank_; ++axis) {
            const std::int64_t stride = operand.strides[axes_[axis]];
            found.offset += origin_[axis] * stride;
            for (std::size_t counter = 0; counter < counters_; ++counter)
                found.strides[counter] += steps_[counter][axis] * stride;
        }
        for (std::size_t counter = 0; counter < counters_; ++counter)
            found.shifts[counter] = found.strides[counter] == 0 ? 0 : address_.shifts[counter];
        return found;
    }

private:
    using Coordinates = std::array<std::int64_t, max_view_rank>;

    /// Axes along which every operand runs on count as one, so that a reshaped result can be followed too.
    void find_axes(const Expression& expression) {
        for (std::size_t axis = 0; axis < expression.whole.rank; ++axis) {
            const std::int64_t extent = expression.whole.shape[axis];
            if (extent == 1) continue;
            const auto runs_on = [&](const Operand& operand) {
                return operand.window.strides[axes_[rank_ - 1]] == operand.window.strides[axis] * extent;
            };
            const bool joins = rank_ > 0 && expression.operation != Operation::Roll &&
                               std::ranges::all_of(expression.operands, runs_on);
            if (!joins) extents_[rank_++] = 1;
            extents_[rank_ - 1] *= extent;
            axes_[rank_ - 1] = axis;
        }
    }

    Coordinates coordinates(std::int64_t position) const {
        Coordinates found;
        for (std::size_t axis = rank_; axis-- > 0; position /= extents_[axis])
            found[axis] = position % extents_[axis];
        return found;
    }

    /// A roll becomes the shift of a counter that runs along the whole of its axis, and along nothing else.
    void find_rolled_counter(const Expression& roll, const Program& program) {
        const std::int64_t extent = roll.whole.shape[roll.axis];
        for (std::size_t counter = 0; counter < counters_; ++counter) {
            if (address_.strides[counter] != roll.whole.strides[roll.axis] ||
                program.extents[counter] != extent)
                continue;
            const std::int64_t shift = ((address_.shifts[counter] - roll.shift) % extent + extent) % extent;
            address_.shifts[counter] = 2 * shift > extent ? shift - extent : shift;
            const auto axis = std::find(axes_.begin(), axes_.begin() + rank_, roll.axis) - axes_.begin();
            is_straight_ = is_straight_ && steps_[counter][axis] == 1;
            return;
        }
        is_straight_ = false;
    }

    Address address_;
    std::size_t counters_;
    std::size_t rank_ = 0;
    std::array<std::size_t, max_view_rank> axes_;
    Coordinates extents_;
    Coordinates origin_;
    std::array<Coordinates, most_counters> steps_;
    bool is_straight_ = true;
};

class Flattener {
public:
    Program run(const Operand& target, const Operand& source, bool is_last_use) {
        const Window& window = target.window;
        std::array<std::size_t, max_view_rank> order{};
        for (std::size_t axis = 0; axis < window.rank; ++axis) {
            if (window.shape[axis] > 1) order[program_.rank++] = axis;
        }
        std::sort(order.begin(), order.begin() + program_.rank, [&](std::size_t a, std::size_t b) {
            return std::abs(window.strides[a]) > std::abs(window.strides[b]);
        });
        program_.counters = program_.rank;
        program_.result = {
            .dtype = target.object, .element = target.element, .address = {.offset = window.offset}};
        Address address{.offset = source.window.offset};
        for (std::size_t counter = 0; counter < program_.rank; ++counter) {
            program_.extents[counter] = window.shape[order[counter]];
            program_.result.address.strides[counter] = window.strides[order[counter]];
            address.strides[counter] = source.window.strides[order[counter]];
        }
        if (is_last_use) exempt_ = source.value.get();
        visit(source, address, {.open = axes()});
        if (program_.walks_rows && !program_.obstacle) keep_a_term(target);
        return std::move(program_);
    }

private:
    /// Where an instruction runs.
    struct Scope {
        Counters open = 0;
        const Step* reduction = nullptr;  ///< The innermost.
    };
    struct Visit {
        const Value* value;
        const manifest::Element* element;
        Address address;
        Counters open;
        std::size_t instruction;
    };

    Counters axes() const { return (Counters{1} << program_.rank) - 1; }

    Counters moving(const Address& address) const {
        Counters found = 0;
        for (std::size_t counter = 0; counter < program_.counters; ++counter)
            found |= (address.strides[counter] != 0 ? 1U : 0U) << counter;
        return found;
    }

    /// An instruction leaves the inner loops on which it does not depend.
    Counters hoisted(Counters open, Counters used) const {
        const Counters grid = program_.walks_rows ? axes() >> 1U : axes();
        return grid | (open & ((Counters{1} << std::bit_width(used)) - 1));
    }

    std::size_t add(Instruction instruction) {
        program_.instructions.push_back(std::move(instruction));
        return program_.instructions.size() - 1;
    }

    std::size_t add_access(Opcode opcode, Access access) {
        program_.accesses.push_back(std::move(access));
        return add({opcode, program_.accesses.size() - 1});
    }

    std::size_t visit(const Operand& operand, const Address& address, Scope scope) {
        if (program_.obstacle) return 0;
        if (!operand.value) {
            program_.scalars.push_back(operand.object);
            return add({Opcode::Scalar, program_.scalars.size() - 1});
        }
        for (const Visit& earlier : visits_) {
            if (earlier.value == operand.value.get() && earlier.element == operand.element &&
                earlier.address == address)
                return earlier.instruction;
        }
        const std::size_t instruction =
            operand.value->pending() != nullptr
                ? visit_pending(operand, address, scope)
                : add_access(Opcode::Load, {operand.value, operand.object, operand.element, address});
        visits_.push_back({operand.value.get(), operand.element, address, scope.open, instruction});
        return instruction;
    }

    std::size_t visit_pending(const Operand& operand, const Address& address, Scope scope) {
        const Expression& expression = *operand.value->pending();
        const Placement placement(expression, address, program_);
        const bool is_loop = expression.operation == Operation::Reduce;
        if (operand.element != expression.element || !placement.is_straight() ||
            (is_loop && program_.counters == program_.rank + most_loops) ||
            (operand.value.get() != exempt_ && is_better_stored(*operand.value, address, scope))) {
            program_.obstacle = operand.value;
            return 0;
        }
        if (std::ranges::count(program_.inlined, operand.value, &Program::Inlined::value) == 0)
            program_.inlined.push_back({operand.value, share_of(expression, moving(address))});
        if (expression.kernels) program_.kernels = expression.kernels;
        scope.open = hoisted(scope.open, moving(address));
        if (expression.operation == Operation::Position)
            return add_access(Opcode::Position, {.address = address});
        if (is_loop) return visit_loop(expression, placement.in(expression.operands[0].window), scope);
        if (expression.operation == Operation::Gather) return visit_gather(expression, placement, scope);
        Instruction instruction{.opcode = Opcode::Apply, .step = expression.step};
        for (const Operand& input : expression.operands)
            instruction.operands.push_back(visit(input, placement.in(input.window), scope));
        return expression.step != nullptr ? add(std::move(instruction)) : instruction.operands[0];
    }

    std::size_t visit_loop(const Expression& reduction, Address address, const Scope& scope) {
        const Operand& input = reduction.operands[0];
        const std::size_t counter = program_.counters++;
        program_.extents[counter] = input.window.shape[reduction.whole.rank];
        address.strides[counter] = input.window.strides[reduction.whole.rank];
        const std::size_t term = visit(input, address, {scope.open | Counters{1} << counter, reduction.step});
        return add({Opcode::Loop, counter, reduction.step, {term}});
    }

    std::size_t visit_gather(const Expression& gather, const Placement& placement, const Scope& scope) {
        const Operand& source = gather.operands[0];
        if (source.value->pending() != nullptr) program_.obstacle = source.value;
        Access access{source.value, source.object, source.element, placement.in(source.window)};
        std::vector<std::size_t> indices;
        for (const Operand& index : std::span(gather.operands).subspan(1)) {
            const std::size_t axis = gather.whole.rank + indices.size();
            access.picked.push_back({source.window.shape[axis], source.window.strides[axis]});
            indices.push_back(visit(index, placement.in(index.window), scope));
        }
        const std::size_t load = add_access(Opcode::Load, std::move(access));
        program_.instructions[load].operands = std::move(indices);
        return load;
    }

    bool is_better_stored(const Value& value, const Address& address, const Scope& scope) {
        const Expression& expression = *value.pending();
        const bool is_named = value.is_held() && !value.is_temporary;
        // A named constant is likely a loop's first state. Stored, it shares the kernels of the later ones.
        if (is_named && expression.operation == Operation::Copy && !expression.operands[0].value &&
            expression.whole.rank > 0)
            return true;
        // A value must equal its own maximum, so what two kernels may round differently is computed once.
        const bool is_summed = scope.reduction != nullptr && scope.reduction->is_inexact;
        if (expression.is_inexact && !is_summed &&
            (is_named || (scope.reduction != nullptr && value.reader_count() > 1)))
            return true;
        const int cost = cost_of(expression);
        if (cost <= cheap_cost) return cost > 0 && expression.times_computed >= repeats_of_cheap;
        if (expression.times_computed >= (is_named ? repeats_of_named : repeats_of_unnamed)) return true;
        const auto is_twin = [&](const Visit& earlier) {
            return earlier.value == &value && earlier.open == scope.open;
        };
        return std::ranges::any_of(visits_, is_twin) ||
               is_multiplied(expression, moving(address), scope.open);
    }

    /// A row that is divided by its own sum has each element twice. Where arithmetic costs more than a store,
    /// the sum's loop leaves its terms in the result, and the row's loop reads them there.
    void keep_a_term(const Operand& target) {
        const auto is_overwritten = [&](const Access& access) {
            return access.value && access.value->memory.is(target.value->memory);
        };
        if (std::ranges::any_of(program_.accesses, is_overwritten)) return;
        const std::size_t row = program_.rank - 1;
        for (std::size_t position = 0; position < program_.instructions.size(); ++position) {
            const Instruction& loop = program_.instructions[position];
            if (loop.opcode != Opcode::Loop || program_.extents[loop.item] != program_.extents[row]) continue;
            const auto term = std::ranges::find(visits_, loop.operands[0], &Visit::instruction);
            const Expression* expression = term->value->pending();
            if (expression == nullptr || !expression->is_inexact || !expression->site->is_cpu ||
                term->element != target.element || term->open != (axes() >> 1U | Counters{1} << loop.item) ||
                term->address.strides[loop.item] == 0) {
                continue;
            }
            Address along_row = term->address;
            std::swap(along_row.strides[row], along_row.strides[loop.item]);
            std::swap(along_row.shifts[row], along_row.shifts[loop.item]);
            for (const Visit& twin : visits_) {
                if (twin.value != term->value || twin.address != along_row) continue;
                program_.instructions[twin.instruction] = {Opcode::KeptTerm, position};
                return;
            }
        }
    }

    /// Whether a broadcast or a sliding window would compute its elements many times.
    bool is_multiplied(const Expression& expression, Counters used, Counters open) {
        if (program_.rank > 1 && used == axes() >> 1U &&
            reduces_rows_of(expression, program_.extents[program_.rank - 1]))
            program_.walks_rows = true;
        return hoisted(open, used) != used || share_of(expression, used) > 1;
    }

    /// The positions that these counters take together, over the expression's elements.
    double share_of(const Expression& expression, Counters counters) const {
        double positions = 1;
        for (std::size_t counter = 0; counter < program_.counters; ++counter) {
            if ((counters >> counter & 1U) != 0) positions *= static_cast<double>(program_.extents[counter]);
        }
        return positions / static_cast<double>(expression.whole.size());
    }

    Program program_;
    std::vector<Visit> visits_;
    const Value* exempt_ = nullptr;
};

void for_each_address(Program& program, const auto& visit) {
    visit(program.result.address);
    for (Access& access : program.accesses) visit(access.address);
}

void drop_axis(Program& program, std::size_t axis) {
    const auto drop = [&](PerCounter& numbers) {
        std::shift_left(numbers.begin() + axis, numbers.end(), 1);
        numbers.back() = 0;
    };
    drop(program.extents);
    for_each_address(program, [&](Address& address) {
        drop(address.strides);
        drop(address.shifts);
    });
    for (Instruction& instruction : program.instructions)
        instruction.item -= instruction.opcode == Opcode::Loop ? 1 : 0;
    --program.rank;
    --program.counters;
}

}  // namespace

void Program::merge_axes() {
    for (std::size_t inner = walks_rows ? rank - 1 : rank; inner-- > 1;) {
        bool runs_on = true;
        for_each_address(*this, [&](const Address& address) {
            runs_on = runs_on && address.strides[inner - 1] == address.strides[inner] * extents[inner] &&
                      address.shifts[inner - 1] == 0 && address.shifts[inner] == 0;
        });
        if (!runs_on) continue;
        extents[inner] *= extents[inner - 1];
        drop_axis(*this, inner - 1);
    }
}

void Program::require_axis() {
    if (rank > 0) return;
    std::shift_right(extents.begin(), extents.end(), 1);
    extents[0] = 1;
    for_each_address(*this, [&](Address& address) {
        std::shift_right(address.strides.begin(), address.strides.end(), 1);
        std::shift_right(address.shifts.begin(), address.shifts.end(), 1);
        address.shifts[0] = 0;
        address.strides[0] = 1;
        for (std::size_t loop = 1; loop <= counters; ++loop)
            address.strides[0] =
                std::max(address.strides[0], std::abs(address.strides[loop]) * extents[loop]);
    });
    for (Instruction& instruction : instructions)
        instruction.item += instruction.opcode == Opcode::Loop ? 1 : 0;
    ++rank;
    ++counters;
}

Program Program::part_at(std::int64_t position) const {
    Program part = *this;
    for_each_address(part, [&](Address& address) {
        address.offset += (position + address.shifts[0] + extents[0]) % extents[0] * address.strides[0];
    });
    drop_axis(part, 0);
    return part;
}

Operand Program::reach(const Access& access) const {
    Operand found{.element = access.element, .window = {.offset = access.address.offset}};
    for (std::size_t counter = 0; counter < counters; ++counter) {
        if (access.address.strides[counter] != 0)
            found.window.append(extents[counter], access.address.strides[counter]);
    }
    for (const auto& [extent, stride] : access.picked) found.window.append(extent, stride);
    return found;
}

Program flatten(const Operand& target, const Operand& source, bool is_last_use) {
    return Flattener().run(target, source, is_last_use);
}

}  // namespace clary::bindings
