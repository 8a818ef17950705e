#include "python/bindings/expressions/signature.hpp"

#include <cmath>

namespace clary::bindings {
namespace {

/// Views of one array that lie this close are one argument with constant offsets, as in a stencil that is
/// written by hand. It also bounds a frame's margins.
constexpr std::int64_t stencil_reach = 4;
/// A longer roll is an argument, so that a changing one makes few kernels.
constexpr std::int64_t longest_constant_shift = 2;
// A loop over coordinates or channels is compiled in, if the launch is large enough to repay a build.
constexpr std::int64_t longest_constant_loop = 8;
constexpr std::int64_t fewest_points_for_constants = 1 << 15;

constexpr std::size_t grid_rank = 3;
constexpr std::size_t hidden_argument_bytes = 160;  ///< For a schedule's numbers and the fault record.

/// As in clary/_expressions/structure.py.
enum class Wrap : std::uint8_t { None, Constant, Argument, Picked };

/// One array argument, and the box of offsets at which the kernel reads it.
struct Group {
    const Value* value;
    const Access* first;
    std::vector<std::size_t> counters;  ///< One for each axis. A gather's indices follow the program's.
    PerCounter lowest{};
    PerCounter highest{};
    bool is_fixed = false;  ///< Whether the box may not grow.
    bool is_rolled = false;
};

struct Member {
    std::size_t group = 0;
    PerCounter offsets{};
};

class SignatureWriter {
public:
    SignatureWriter(const Program& program, const Frame* frame) : program_(program), frame_(frame) {}

    Signature write(const Value* updated) {
        add_result_group(updated);
        if (frame_ != nullptr) add_result_group(frame_->old.get());
        std::vector<Member> members;
        members.reserve(program_.accesses.size());
        for (const Access& access : program_.accesses)
            members.push_back(access.value ? join(access) : Member{});
        found_.scalars = program_.scalars;
        write_grid();
        for (const Instruction& instruction : program_.instructions) {
            const std::size_t start = found_.structure.size();
            put(0, instruction.opcode);
            write_instruction(instruction, members);
            found_.structure[start] = static_cast<std::int64_t>(found_.structure.size() - start - 1);
        }
        put(1, found_.scalars.size());
        found_.argument_bytes = hidden_argument_bytes + 16 * found_.scalars.size();
        for (const Group& group : groups_) {
            const Window window = window_of(group);
            const ValuePtr value = &group == groups_.data() ? nullptr
                                   : group.first->value     ? group.first->value
                                                            : frame_->old;
            found_.arrays.push_back({value, group.first->dtype, group.first->element, window});
            found_.argument_bytes += 16 * (1 + window.rank);
        }
        return std::move(found_);
    }

private:
    void put(auto... numbers) { (found_.structure.push_back(static_cast<std::int64_t>(numbers)), ...); }

    std::size_t add_scalar(std::int64_t number) {
        found_.scalars.push_back(py::int_(number));
        return found_.scalars.size() - 1;
    }

    bool is_picked(std::size_t counter) const { return counter >= program_.counters; }

    PickedAxis axis_of(const Access& access, std::size_t counter) const {
        return is_picked(counter) ? access.picked[counter - program_.counters]
                                  : PickedAxis{program_.extents[counter], access.address.strides[counter]};
    }

    /// The longest stride comes first, since schedules expect the last axis to be contiguous.
    std::vector<std::size_t> counters_of(const Access& access) const {
        std::vector<std::size_t> counters;
        for (std::size_t counter = 0; counter < program_.counters + access.picked.size(); ++counter) {
            if (is_picked(counter) || access.address.strides[counter] != 0) counters.push_back(counter);
        }
        std::ranges::sort(counters, {}, [&](std::size_t counter) {
            return std::pair(-std::abs(axis_of(access, counter).stride), counter);
        });
        return counters;
    }

    void add_result_group(const Value* value) {
        Group& group = groups_.emplace_back(Group{value, &program_.result, counters_of(program_.result)});
        group.is_fixed = true;
        for (std::size_t axis = 0; frame_ != nullptr && axis < program_.rank; ++axis) {
            group.lowest[axis] = -frame_->before[axis];
            group.highest[axis] = frame_->after[axis];
        }
    }

    Window window_of(const Group& group) const {
        Window window{.offset = group.first->address.offset};
        for (const std::size_t counter : group.counters) {
            const auto [extent, stride] = axis_of(*group.first, counter);
            window.offset += group.lowest[counter] * stride;
            window.append(extent + group.highest[counter] - group.lowest[counter], stride);
        }
        if (window.rank == 0) window.append(1, 1);
        return window;
    }

    std::optional<PerCounter> offsets_from(const Group& group, const Address& address) const {
        PerCounter offsets{};
        std::int64_t distance = address.offset - group.first->address.offset;
        for (const std::size_t counter : group.counters) {
            const std::int64_t stride = address.strides[counter];
            const std::int64_t steps =
                std::llround(static_cast<double>(distance) / static_cast<double>(stride));
            const std::int64_t most =
                counter < program_.rank ? std::min(stencil_reach, program_.extents[counter] - 1) : 0;
            if (std::abs(steps) > most) return std::nullopt;
            offsets[counter] = steps;
            distance -= steps * stride;
        }
        return distance == 0 ? std::optional(offsets) : std::nullopt;
    }

    bool widen(Group& group, const PerCounter& offsets, bool is_rolled) const {
        Group wider = group;
        for (const std::size_t counter : group.counters) {
            wider.lowest[counter] = std::min(wider.lowest[counter], offsets[counter]);
            wider.highest[counter] = std::max(wider.highest[counter], offsets[counter]);
        }
        wider.is_rolled = group.is_rolled || is_rolled;
        if (wider.is_rolled && wider.lowest != wider.highest)
            return false;  // A roll wraps at the box's edge.
        if (wider.lowest != group.lowest || wider.highest != group.highest) {
            const auto [low, high] = window_of(wider).bounds();
            if (group.is_fixed || low < 0 ||
                (high + 1) * size_of(*group.first->element) > group.value->bytes())
                return false;
        }
        group = std::move(wider);
        return true;
    }

    Member join(const Access& access) {
        const bool is_rolled = access.address.shifts != PerCounter{};
        for (std::size_t position = 0; position < groups_.size(); ++position) {
            Group& group = groups_[position];
            if (group.value != access.value.get() || group.first->element != access.element ||
                group.first->address.strides != access.address.strides || !group.first->picked.empty() ||
                !access.picked.empty()) {
                continue;
            }
            const std::optional<PerCounter> offsets = offsets_from(group, access.address);
            if (offsets && widen(group, *offsets, is_rolled)) return {position, *offsets};
        }
        groups_.push_back({.value = access.value.get(),
                           .first = &access,
                           .counters = counters_of(access),
                           .is_rolled = is_rolled});
        return {groups_.size() - 1};
    }

    std::int64_t margin_before(std::size_t counter) const {
        return frame_ != nullptr ? frame_->before[counter] : 0;
    }

    void write_grid() {
        const Window result = window_of(groups_[0]);
        for (std::size_t axis = result.rank - (program_.walks_rows ? 1 : 0); axis-- > 0;) {
            if (found_.grid.size() < grid_rank) found_.grid.push_back(1);
            found_.grid.back() *= result.shape[axis];
        }
        put(3 + (frame_ != nullptr ? 2 * program_.rank : 0), program_.rank, program_.walks_rows,
            groups_.size());
        for (std::size_t axis = 0; frame_ != nullptr && axis < program_.rank; ++axis)
            put(frame_->before[axis], frame_->after[axis]);
    }

    void write_index(std::size_t counter, std::int64_t offset, std::int64_t shift) {
        offset -= margin_before(counter);
        if (std::abs(shift) > longest_constant_shift)
            return put(counter, Wrap::Argument, add_scalar(shift + offset));
        put(counter, shift != 0 ? Wrap::Constant : Wrap::None, shift + offset);
    }

    void write_instruction(const Instruction& instruction, const std::vector<Member>& members) {
        switch (instruction.opcode) {
            case Opcode::Load: return write_load(instruction, members[instruction.item]);
            case Opcode::Scalar:
            case Opcode::KeptTerm: return put(instruction.item);
            case Opcode::Position: return write_position(program_.accesses[instruction.item]);
            case Opcode::Loop: return write_loop(instruction);
            case Opcode::Apply:
                put(instruction.step->number);
                for (const std::size_t operand : instruction.operands) put(operand);
        }
    }

    void write_load(const Instruction& load, const Member& member) {
        const Address& address = program_.accesses[load.item].address;
        const Group& group = groups_[member.group];
        put(member.group);
        for (const std::size_t counter : group.counters) {
            if (is_picked(counter)) {
                put(load.operands[counter - program_.counters], Wrap::Picked, 0);
            } else {
                write_index(counter, member.offsets[counter] - group.lowest[counter],
                            address.shifts[counter]);
            }
        }
    }

    /// The scalars are the offset, and then a stride and an extent for each counter.
    void write_position(const Access& access) {
        const Address& address = access.address;
        const std::vector<std::size_t> counters = counters_of(access);
        put(add_scalar(address.offset));
        for (const std::size_t counter : counters) {
            add_scalar(address.strides[counter]);
            add_scalar(program_.extents[counter]);
        }
        for (const std::size_t counter : counters) write_index(counter, 0, address.shifts[counter]);
    }

    void write_loop(const Instruction& loop) {
        const std::int64_t length = program_.extents[loop.item];
        const bool is_constant =
            length <= longest_constant_loop && window_of(groups_[0]).size() >= fewest_points_for_constants;
        put(loop.step->number, loop.operands[0], loop.item, is_constant);
        put(is_constant ? length : static_cast<std::int64_t>(add_scalar(length)));
    }

    const Program& program_;
    const Frame* frame_;
    std::vector<Group> groups_;
    Signature found_;
};

}  // namespace

std::optional<Frame> Frame::around(const Program& program, const ValuePtr& old) {
    const Address& result = program.result.address;
    const std::size_t bytes = old->bytes();
    const std::size_t element_bytes = size_of(*program.result.element);
    if (bytes % element_bytes != 0) return std::nullopt;
    Frame frame{.old = old};
    auto span = static_cast<std::int64_t>(bytes / element_bytes);
    for (std::size_t axis = 0; axis < program.rank; ++axis) {
        const std::int64_t stride = result.strides[axis];
        if (stride <= 0 || span % stride != 0) return std::nullopt;
        const std::int64_t before = frame.before[axis] = result.offset % span / stride;
        const std::int64_t after = frame.after[axis] = span / stride - before - program.extents[axis];
        if (after < 0 || std::max(before, after) > stencil_reach || before + after > program.extents[axis])
            return std::nullopt;
        span = stride;
    }
    if (span != 1 || (frame.has_margins() && (program.walks_rows || program.rank > grid_rank + 1)))
        return std::nullopt;
    return frame;
}

Signature signature_of(const Program& program, const Frame* frame, const Value* updated) {
    return SignatureWriter(program, frame).write(updated);
}

}  // namespace clary::bindings
