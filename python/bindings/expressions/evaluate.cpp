#include "python/bindings/expressions/evaluate.hpp"

#include <chrono>
#include <thread>

#include "python/bindings/callers.hpp"
#include "python/bindings/expressions/signature.hpp"
#include "python/bindings/gradients/hooks.hpp"
#include "python/bindings/interpreter.hpp"
#include "python/bindings/view.hpp"
#include "runtime/support/fork.hpp"

namespace clary::bindings {
namespace {

/// Of a kernel's arrays.
constexpr std::size_t most_kernel_axes = 8;

// When a strided input is worth a packed copy. Schedules see to the operands of longer loops themselves.
constexpr std::int64_t fewest_reads_for_packing = 32;
constexpr std::int64_t fewest_points_for_packing = 1 << 18;
constexpr std::int64_t shortest_row_for_packing = 16;
constexpr std::int64_t longest_loop_for_packing = 16;

/// A write looks through its target's readers. With more it runs them all, so that the next need not.
constexpr std::size_t most_readers_to_search = 256;

/// Where a program's result goes.
struct Destination {
    py::object device;
    const Site* site;
    py::object memory;
    const Frame* frame = nullptr;
    const Value* updated = nullptr;
};

/// Keeps other threads off an assignment's memory from its planning to its launch, which a build may delay.
class Claims {
public:
    Claims(const Program& program, const ValuePtr& target) : values_{target} {
        for (const Access& access : program.accesses) {
            if (access.value) values_.push_back(access.value);
        }
        for (const ValuePtr& value : values_) value->claims.push_back(thread_);
    }
    Claims(const Claims&) = delete;
    Claims& operator=(const Claims&) = delete;
    ~Claims() {
        for (const ValuePtr& value : values_) value->claims.erase(std::ranges::find(value->claims, thread_));
    }

private:
    std::vector<ValuePtr> values_;
    unsigned long thread_ = PyThread_get_thread_ident();
};

bool is_claimed(const Value& value) {
    return std::ranges::any_of(value.claims,
                               [](unsigned long thread) { return thread != PyThread_get_thread_ident(); });
}

void yield_to_other_threads() {
    runtime::require_unforked();  // A child has none.
    {
        const WithoutGil released;
        std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

/// Whether it copies or fills one run of memory, which needs no kernel.
bool is_transfer(const Program& program) {
    if (is_differentiating()) return false;  // Only kernels have derivatives.
    const Opcode first = program.instructions[0].opcode;
    if (program.instructions.size() > 1 || (first != Opcode::Load && first != Opcode::Scalar)) return false;
    const Address& to = program.result.address;
    std::int64_t stride = 1;
    for (std::size_t axis = program.rank; axis-- > 0; stride *= program.extents[axis]) {
        if (to.strides[axis] != stride) return false;
    }
    if (first == Opcode::Scalar) return true;
    const Address& from = program.accesses[0].address;
    return from.strides == to.strides && from.shifts == to.shifts;
}

void transfer(const Program& program, const py::object& memory) {
    const std::size_t size = size_of(*program.result.element);
    const std::size_t start = program.result.address.offset * size;
    const std::size_t bytes = program.reach(program.result).window.size() * size;
    if (program.accesses.empty()) {
        call_python(memory.attr("fill"), py::make_tuple(start, bytes, program.scalars[0].attr("tobytes")()));
    } else {
        const Access& from = program.accesses[0];
        call_python(memory.attr("copy_from"),
                    py::make_tuple(from.value->memory, from.address.offset * size, start, bytes));
    }
}

void launch_signature(const Signature& signature, py::handle kernels, const Destination& to) {
    static py::handle library;
    if (!kernels && !library)
        library = py::object(import_python("clary._expressions.kernels").attr("expression_kernel")).release();
    py::tuple arguments(signature.arrays.size() + signature.scalars.size());
    std::size_t count = 0;
    // Each has a storage of its own, so that the launch finds nothing pending to run first.
    for (const Operand& array : signature.arrays) {
        const ValuePtr value = std::make_shared<Value>(array.value ? array.value->memory : to.memory);
        arguments[count++] = make_view(array_type(), to.device, std::make_shared<Storage>(value), array);
    }
    for (const py::object& scalar : signature.scalars) arguments[count++] = scalar;
    const std::span structure = std::as_bytes(std::span(signature.structure));
    const py::bytes key(reinterpret_cast<const char*>(structure.data()), structure.size());
    const py::object kernel = call_python(kernels ? kernels : library, py::make_tuple(key));
    call_python(checked(PyObject_GetItem(kernel.ptr(), tuple_of(signature.grid).ptr())), arguments);
}

/// Copies the inputs that a broadcast reads many times with gaps, such as the coordinates in `x[:, None] -
/// y`, so that neighbouring points load neighbouring elements.
void pack_reused_inputs(Program& program, const Destination& to) {
    const std::size_t last = program.rank - 1;
    const std::int64_t points = program.reach(program.result).window.size();
    if (program.walks_rows || points < fewest_points_for_packing ||
        program.extents[last] < shortest_row_for_packing ||
        *std::max_element(program.extents.begin() + program.rank, program.extents.end()) >
            longest_loop_for_packing) {
        return;
    }
    for (Access& access : program.accesses) {
        Address& address = access.address;
        if (!access.value || !access.picked.empty() || std::abs(address.strides[last]) <= 1 ||
            program.reach(access).window.size() * fewest_reads_for_packing > points)
            continue;
        std::vector<std::size_t> counters;
        for (std::size_t counter = 0; counter < program.counters; ++counter) {
            if (counter != last && address.strides[counter] != 0) counters.push_back(counter);
        }
        counters.push_back(last);
        Operand read{
            access.value, access.dtype, access.element, {.offset = std::exchange(address.offset, 0)}};
        for (const std::size_t counter : counters)
            read.window.append(program.extents[counter], address.strides[counter]);
        const Window packed = Window::packed(read.window.extents());
        for (std::size_t axis = 0; axis < packed.rank; ++axis)
            address.strides[counters[axis]] = packed.strides[axis];
        access.value = std::make_shared<Value>(Expression{.operands = {read},
                                                          .whole = packed,
                                                          .dtype = access.dtype,
                                                          .element = access.element,
                                                          .device = to.device,
                                                          .site = to.site});
        evaluate(access.value);
    }
}

std::vector<std::uint32_t> lines_that_may_fault(const Program& program) {
    std::vector<std::uint32_t> lines;
    for (const Program::Inlined& inlined : program.inlined) {
        const Expression* expression = inlined.value->pending();
        if (expression != nullptr && expression->users_line != 0) lines.push_back(expression->users_line);
    }
    return lines;
}

/// False, with nothing done, if it has too many arguments and can be split.
bool run(Program& program, const Destination& to) {
    if (is_transfer(program)) {
        transfer(program, to.memory);
        return true;
    }
    if (to.frame == nullptr) program.merge_axes();
    const auto has_too_many_axes = [&](const Access& access) {
        return program.counters + access.picked.size() > most_kernel_axes;
    };
    if (has_too_many_axes(program.result) || std::ranges::any_of(program.accesses, has_too_many_axes)) {
        for (std::int64_t position = 0; position < program.extents[0]; ++position) {
            Program part = program.part_at(position);
            for (Program::Inlined& inlined : part.inlined) inlined.times = position > 0 ? 0 : inlined.times;
            if (!run(part, to)) return false;
        }
        return true;
    }
    program.require_axis();
    pack_reused_inputs(program, to);
    const Signature signature = signature_of(program, to.frame, to.updated);
    if (signature.argument_bytes > to.site->argument_bytes && program.inlined.size() > 1) return false;
    const Blame blame(lines_that_may_fault(program));
    launch_signature(signature, program.kernels, to);
    for (const auto& [value, times] : program.inlined) {
        if (Expression* expression = value->pending()) expression->times_computed += times;
    }
    return true;
}

/// Stores about half of a program that is too large.
void split(const Program& program) {
    ValuePtr chosen;
    std::size_t least_imbalance = SIZE_MAX;
    for (const auto& [value, times] : std::span(program.inlined).subspan(1)) {
        const auto imbalance = static_cast<std::size_t>(
            std::abs(2 * std::ssize(value->pending_beneath()) - std::ssize(program.inlined)));
        if (value->pending() == nullptr || imbalance >= least_imbalance) continue;
        least_imbalance = imbalance;
        chosen = value;
    }
    if (chosen) evaluate(chosen);
}

/// Whether writing the result in place could change an element before another point reads it.
bool has_hazard(const Program& program, const Operand& target) {
    const Value& written = *target.value;
    return std::ranges::any_of(program.accesses, [&](const Access& access) {
        if (!access.value) return false;
        const Value& read = *access.value;
        const Operand reach = program.reach(access);
        if (read.memory.is(written.memory)) {
            const bool is_own = access.element == target.element &&
                                access.address == program.result.address && access.picked.empty();
            return !is_own && may_share_elements(reach, target);
        }
        return read.is_shared() && written.is_shared() &&
               bytes_of(read, reach.element, reach.window)
                   .overlaps(bytes_of(written, target.element, target.window));
    });
}

bool is_whole_pending(const Operand& operand) {
    const Expression* expression = operand.value ? operand.value->pending() : nullptr;
    return expression != nullptr && expression->element == operand.element &&
           expression->whole == operand.window;
}

}  // namespace

void evaluate(const ValuePtr& value) {
    while (const Expression* expression = value->pending()) {
        const Attribution attribution(expression->caller);
        const Operand whole = value->whole();
        Destination to{expression->device, expression->site};
        const std::size_t bytes = whole.window.size() * size_of(*whole.element);
        Program program = bytes == 0 ? Program{} : flatten(whole, whole, true);
        if (program.obstacle) {
            evaluate(program.obstacle);
            continue;
        }
        to.memory = to.site->allocate(bytes);
        if (bytes != 0 && !run(program, to)) {
            to.memory = {};
            split(program);
        } else if (value->pending() != nullptr) {
            // Otherwise another thread was first, and may have gone on to change the inputs.
            value->store(std::move(to.memory));
        }
    }
}

ValuePtr stored(const Storage& storage) {
    while (true) {
        ValuePtr value = storage.value();
        if (value->pending() != nullptr) {
            evaluate(value);
        } else if (is_claimed(*value)) {
            yield_to_other_threads();
        } else {
            return value;
        }
    }
}

ValuePtr settled(Storage& storage) {
    storage.note_write();
    while (true) {
        ValuePtr value = stored(storage);
        const std::vector<ValuePtr> dependents = value->dependents();
        if (dependents.empty()) return value;
        for (const ValuePtr& dependent : dependents) evaluate(dependent);
    }
}

Expression copy_of(const Operand& source, const View& like) {
    return {.operands = {source},
            .whole = Window::packed(source.window.extents()),
            .dtype = py::reinterpret_borrow<py::object>(like.dtype),
            .element = like.element,
            .device = py::reinterpret_borrow<py::object>(like.device),
            .site = &like.site()};
}

void write_elements(const View& target, Operand source) {
    const Attribution attribution(0);
    target.storage->note_write();
    Destination to{py::reinterpret_borrow<py::object>(target.device), &target.site()};
    while (true) {
        const ValuePtr old = stored(*target.storage);
        const Operand written = target.operand();
        const bool is_own_memory = !old->is_shared();
        // Such a source can be read from the target afterwards, so the write does not concern it.
        const bool is_handed_over = is_whole_pending(source) && (is_own_memory || !source.value->is_held());
        Program program = flatten(written, source, is_handed_over);
        if (program.obstacle) {
            evaluate(program.obstacle);
            continue;
        }
        const std::vector<ValuePtr> dependents =
            old->dependents(old->reader_count() > most_readers_to_search ? nullptr : &written,
                            is_handed_over ? source.value.get() : nullptr);
        const bool is_plain = is_transfer(program);  // A transfer sees to its own overlap.
        const bool is_hazardous = !is_plain && has_hazard(program, written);
        std::optional<Frame> frame;
        if (is_own_memory && (is_hazardous || !dependents.empty())) frame = Frame::around(program, old);
        if (frame && is_plain && frame->has_margins()) frame.reset();
        if (!frame && !dependents.empty()) {
            for (const ValuePtr& dependent : dependents) evaluate(dependent);
            continue;
        }
        if (!frame && is_hazardous) {
            if (!is_handed_over) source = std::make_shared<Value>(copy_of(source, target))->whole();
            evaluate(source.value);
            continue;
        }
        std::optional<Claims> claims(std::in_place, program, old);
        const py::object reserved = old->memory;
        to.memory = frame ? target.storage->take_spare() : reserved;
        if (!to.memory) to.memory = to.site->allocate(old->bytes());
        to.frame = frame && frame->has_margins() ? &*frame : nullptr;
        to.updated = frame ? nullptr : old.get();
        if (!run(program, to)) {
            claims.reset();
            to.memory = {};
            split(program);
            continue;
        }
        if (frame) {
            target.storage->replace(std::make_shared<Value>(std::move(to.memory)));
            target.storage->keep_spare(reserved);
        }
        if (is_handed_over && source.value->is_held() && source.value->pending() != nullptr)
            source.value->redefine(copy_of(target.operand(), target));
        return;
    }
}

}  // namespace clary::bindings
