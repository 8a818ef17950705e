#include "python/bindings/gradients/trace.hpp"

#include <fmt/format.h>

#include <bit>

#include "python/bindings/gradients/reinterpretation.hpp"
#include "python/bindings/interpreter.hpp"
#include "python/bindings/overlap.hpp"

namespace clary::bindings {
namespace {

bool share_elements(const Use& a, const Use& b) {
    return may_share_bytes({*a.element, a.window()}, {*b.element, b.window()});
}

/// It looks only at the parts that start near enough, since a history has one for each of its many rows.
bool reinterprets_any(const Use& use, const ActiveParts& parts) {
    for (auto first = parts.begin(); first != parts.end();) {
        const std::size_t span = std::get<0>(first->first);
        const std::size_t earliest = use.bytes.begin - std::min(use.bytes.begin, span);
        if (std::any_of(parts.lower_bound({span, earliest, {}}), parts.lower_bound({span, use.bytes.end, {}}),
                        [&](const auto& part) { return reinterprets(use, part.second); }))
            return true;
        first = parts.lower_bound({span + 1, 0, {}});
    }
    return false;
}

/// Memory with no type of its own is a row of the parameter's elements.
Use use_of(const runtime::Argument& argument, const manifest::Parameter& parameter) {
    const auto* array = std::get_if<runtime::ArrayArgument>(&argument);
    if (array == nullptr) {
        const auto count =
            static_cast<std::int64_t>(buffer_of(argument)->size() / size_of(parameter.element));
        return {parameter.element, Window::packed(std::array{count}), parameter.writes};
    }
    Window window{.offset = array->offset};
    for (std::size_t axis = 0; axis < array->shape.size(); ++axis)
        window.append(array->shape[axis], array->strides[axis]);
    return {*array->element, window, parameter.writes};
}

Aliases aliases_among(std::span<const Use> uses) {
    Aliases found;
    for (const Use& first : uses) {
        for (const Use& second : std::span(&first + 1, uses.data() + uses.size())) {
            if (first.buffer == second.buffer && (first.writes || second.writes) &&
                share_elements(first, second))
                found.emplace_back(first.parameter, second.parameter);
        }
    }
    return found;
}

void narrow_to_rows(const KernelCall& call, std::span<Use> uses) {
    const transpiler::Dependence& facts = call.dependence->facts();
    if (facts.rows.empty()) return;
    const std::vector<std::int64_t> values =
        call.primal->evaluate(facts.steps, {call.grid, call.group, call.arguments});
    for (const auto& [parameter, read, written] : facts.rows) {
        Use& use = *std::ranges::find(uses, parameter, &Use::parameter);
        if (read && use.needed.size() != 0) use.needed = use.rows(values[read->first], values[read->last]);
        if (written && use.writes) use.written = use.rows(values[written->first], values[written->last]);
    }
}

std::optional<runtime::Sizes> default_group(const KernelCall& call) {
    const runtime::PreparedLaunch prepared = call.primal->prepare({call.grid, std::nullopt, call.arguments});
    if (prepared.is_empty()) return std::nullopt;
    runtime::Sizes group{.rank = call.grid.rank};
    std::ranges::copy(prepared.geometry.group, group.along.begin());
    return group;
}

/// Arrays that overlap are saved together, so that they still do in the adjoint.
void join_needs(std::span<Use> uses) {
    for (Use& use : uses) {
        for (const Use& other : uses) {
            if (&other != &use && other.buffer == use.buffer)
                use.needed = use.passed = hull(use.passed, hull(use.bytes, other.bytes));
        }
    }
}

}  // namespace

const runtime::Buffer* buffer_of(const runtime::Argument& argument) {
    if (const auto* array = std::get_if<runtime::ArrayArgument>(&argument)) return array->buffer;
    const auto* bytes = std::get_if<runtime::BufferArgument>(&argument);
    return bytes != nullptr ? bytes->buffer : nullptr;
}

Trace::~Trace() {
    std::erase(open_traces(), this);
}

void Trace::open() {
    open_traces().push_back(this);
    outer_ = std::exchange(current_trace, this);
}

void Trace::close() {
    if (std::erase(open_traces(), this) != 0) current_trace = outer_;
    ids_ = {};
}

std::optional<BufferId> Trace::find(const runtime::Buffer& buffer) const {
    const auto found = ids_.find(&buffer);
    if (found == ids_.end() || buffers_[found->second].original.expired()) return std::nullopt;
    return found->second;
}

BufferId Trace::identify(const BufferPtr& buffer) {
    if (const std::optional<BufferId> known = find(*buffer)) return *known;
    buffers_.push_back({.original = buffer, .device = buffer->device(), .size = buffer->size()});
    return ids_[buffer.get()] = buffers_.size() - 1;
}

bool Trace::is_active(const runtime::Buffer& buffer) const {
    const std::optional<BufferId> id = find(buffer);
    return id && !buffers_[*id].active_parts.empty();
}

void Trace::allocate(const BufferPtr& buffer) {
    const BufferId id = identify(buffer);
    buffers_[id].is_new = true;
    on_allocation(id);
}

void Trace::overwrite(const runtime::Buffer& buffer, const runtime::ByteRange& bytes) {
    if (const std::optional<BufferId> id = find(buffer)) on_overwrite(*id, bytes);
}

void Trace::find_inputs(std::vector<Use>& uses, Buffers buffers) {
    for (std::size_t position = 0; position < uses.size(); ++position) {
        Use& use = uses[position];
        use.buffer = identify(buffers[position]);
        if (is_passive && !use.writes) continue;
        for (const auto& [active, parts] : buffers_[use.buffer].active_parts) {
            if (!always_agree(*use.element, *active) && reinterprets_any(use, parts)) {
                throw py::type_error(fmt::format(
                    "an array of {} that depends on the inputs is viewed as {}, which has no gradient. "
                    "For its bits alone, take clary.stop_gradient(array).view(...).",
                    describe(*active), describe(*use.element)));
            }
            // Integers are active only if a kernel stored the bits of floats in them.
            use.is_input = use.is_input || has_floats(*use.element) || !has_floats(*active);
        }
    }
}

void Trace::run_and_activate(TracedOperation& operation, Buffers buffers) {
    for (std::size_t position = 0; position < buffers.size(); ++position) {
        Use& use = operation.uses[position];
        use.activates = use.is_output && buffers_[use.buffer].active_parts.empty();
        if (use.activates && buffers[position]->allocation().is_exposed) {
            throw py::type_error(
                "while a gradient is taken, values that depend on the inputs cannot be stored in a NumPy "
                "array, or in memory that another library shares. Make the array with clary.zeros or "
                "clary.asarray, or store clary.stop_gradient(value).");
        }
    }
    std::vector<Use> outputs;
    std::ranges::copy_if(operation.uses, std::back_inserter(outputs), &Use::is_output);
    run(operation, buffers);
    for (const Use& output : outputs)
        buffers_[output.buffer].active_parts[output.element].try_emplace(
            {std::bit_ceil(output.bytes.size()), output.bytes.begin, output.axes}, output);
}

void Trace::launch(const KernelLaunch& launch) {
    const std::vector<manifest::Parameter>& parameters = launch.kernel.manifest().parameters;
    KernelCall call{py::reinterpret_borrow<py::object>(launch.entry), &launch.kernel, nullptr, launch.grid,
                    launch.group};
    std::vector<Use> uses;
    std::vector<BufferPtr> buffers;
    call.arguments.reserve(parameters.size());
    for (int position = 0; position < std::ssize(parameters); ++position) {
        const Converted& value = *launch.values[position];
        call.arguments.push_back(value.argument);
        if (buffer_of(value.argument) != nullptr) {
            Use& use = uses.emplace_back(use_of(value.argument, parameters[position]));
            use.parameter = position;
            use.reads = parameters[position].reads;
            buffers.push_back(value.bytes.cast<BufferPtr>());
        } else if (std::holds_alternative<runtime::ValueArgument>(value.argument)) {
            call.values.push_back(value.bytes ? value.bytes : value.object);
        }
    }
    find_inputs(uses, buffers);
    Parameters inputs;
    for (const Use& use : uses) {
        if (use.is_input) inputs.push_back(use.parameter);
    }
    Aliases aliases = inputs.empty() ? Aliases{} : aliases_among(uses);
    call.dependence = &launch.dependences.find(launch.entry, std::move(inputs), std::move(aliases));
    const transpiler::Dependence& facts = call.dependence->facts();
    for (Use& use : uses) {
        use.is_output = std::ranges::count(facts.outputs, use.parameter) != 0;
        if (std::ranges::count(facts.needs, use.parameter) != 0) use.needed = use.passed = use.bytes;
    }
    narrow_to_rows(call, uses);
    // An adjoint must have the same groups, though its own default may be another.
    if (!call.group && launch.kernel.manifest().cooperative) call.group = default_group(call);
    if (!call.dependence->aliases().empty() &&
        std::ranges::any_of(uses, [](const Use& use) { return use.needed.size() != 0; }))
        join_needs(uses);
    TracedOperation operation{std::move(uses), std::move(call)};
    run_and_activate(operation, buffers);
}

void Trace::perform(TracedOperation operation, Buffers buffers) {
    for (std::size_t position = 0; position < buffers.size(); ++position) {
        const Use& use = operation.uses[position];
        note_write(*buffers[position], use.written, Outside::OtherTrace);
    }
    find_inputs(operation.uses, buffers);
    if (std::holds_alternative<Effect>(operation.work)) {
        for (std::size_t position = 0; position < buffers.size(); ++position) {
            if (operation.uses[position].is_input) note_write(*buffers[position], {}, Outside::Library);
        }
    }
    run_and_activate(operation, buffers);
}

}  // namespace clary::bindings
