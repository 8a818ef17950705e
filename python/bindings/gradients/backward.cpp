#include "python/bindings/gradients/backward.hpp"

#include <numeric>

#include "python/bindings/callers.hpp"
#include "python/bindings/gradients/replay.hpp"
#include "python/bindings/interpreter.hpp"

namespace clary::bindings {
namespace {

using Saved = std::span<const SnapshotPtr>;

const Snapshot* snapshot_at(Saved saved, std::size_t position) {
    return position < saved.size() ? saved[position].get() : nullptr;
}

/// A new buffer for these bytes, in which they are as aligned as they were.
Located room_for(const TracedBuffer& buffer, const runtime::ByteRange& bytes, std::size_t granule) {
    const std::size_t start = bytes.begin / granule * granule;
    return {allocate_buffer(buffer.device, bytes.end - start), -static_cast<std::int64_t>(start)};
}

class Backward {
public:
    explicit Backward(const Recorded& recorded) : recorded_(recorded) {}

    void run(std::vector<Segment> segments) {
        while (!segments.empty()) {
            Segment segment = std::move(segments.back());
            segments.pop_back();
            if (segment.needs_replay()) {
                run(replay(recorded_, std::move(segment)));
                continue;
            }
            for (std::size_t number = segment.end; number-- > segment.begin;) {
                if (PyErr_CheckSignals() != 0) throw py::error_already_set();
                segment.saved.resize(number - segment.begin + 1);
                reverse(recorded_.operations[number], segment.saved.back());
            }
        }
    }

private:
    /// Without one, the adjoint is zero.
    bool has_shadow(const Use& use) const { return shadows_.contains(use.buffer); }

    Located shadow_of(const Use& use) {
        if (!has_shadow(use)) {
            const TracedBuffer& buffer = recorded_.buffers[use.buffer];
            shadows_.emplace(use.buffer, allocate_zeros(buffer.device, buffer.size));
        }
        return {shadows_.at(use.buffer)};
    }

    /// For an array that the adjoint does not touch.
    Located stand_in(const Use& use) {
        const TracedBuffer& buffer = recorded_.buffers[use.buffer];
        if (!stand_in_ || stand_in_->size() < use.bytes.end || stand_in_->device() != buffer.device)
            stand_in_ = allocate_buffer(buffer.device, buffer.size);
        return {stand_in_};
    }

    void reverse(const TracedOperation& operation, Saved saved) {
        const Attribution attribution(operation.caller, false);
        if (const auto* call = std::get_if<KernelCall>(&operation.work))
            reverse(*call, operation.uses, saved);
        if (const auto* rule = std::get_if<Rule>(&operation.work)) reverse(*rule, operation.uses, saved);
        for (const Use& use : operation.uses) {
            if (use.activates) shadows_.erase(use.buffer);
        }
    }

    void reverse(const Rule& rule, std::span<const Use> uses, Saved saved) {
        const std::span results = uses.subspan(rule.read_count + rule.source_count);
        if (!results.empty() &&
            std::ranges::none_of(results, [&](const Use& use) { return has_shadow(use); }))
            return;
        std::vector<Located> places(uses.size());
        for (std::size_t position = 0; position < uses.size(); ++position) {
            const Use& use = uses[position];
            if (position < rule.read_count) {
                const Snapshot* snapshot = snapshot_at(saved, position);
                places[position] = snapshot != nullptr ? snapshot->place() : stand_in(use);
            } else if (use.is_input || use.is_output) {
                places[position] = shadow_of(use);
            }
        }
        rule.call(uses, places);
    }

    void reverse(const KernelCall& call, std::span<const Use> uses, Saved saved) {
        const auto has_adjoint = [&](const Use& use) {
            return (use.is_output || (use.is_input && use.writes)) && has_shadow(use);
        };
        if (std::ranges::none_of(uses, has_adjoint)) return;
        Parameters outputs;
        const bool has_aliases = !call.dependence->aliases().empty();
        for (const Use& use : uses) {
            // Derivatives may pass through an array that the kernel writes and then reads, by any name.
            if (has_adjoint(use) || (use.is_output && (use.reads || use.is_input || has_aliases)))
                outputs.push_back(use.parameter);
        }
        BuiltDerivative& adjoint = call.dependence->derivative(call.entry, Mode::Reverse, outputs);
        std::vector<runtime::Argument> shadows;
        for (const Use& use : uses) {
            if (use.is_input || std::ranges::count(outputs, use.parameter) != 0)
                shadows.emplace_back(use.argument(shadow_of(use)));
        }
        call.launch(adjoint, uses, primals_for(adjoint, uses, saved), shadows);
    }

    /// An adjoint that repeats some of its kernel's stores gets copies to make them in.
    std::vector<Located> primals_for(const BuiltDerivative& adjoint, std::span<const Use> uses, Saved saved) {
        std::vector<Located> places(uses.size());
        for (std::size_t written = 0; written < uses.size(); ++written) {
            const Use& use = uses[written];
            if (!adjoint.writes(use.parameter) || places[written].buffer) continue;
            Snapshot all;
            for (const Use& other : uses) {
                if (other.buffer != use.buffer) continue;
                all.bytes = hull(all.bytes, other.bytes);
                all.granule = std::lcm(all.granule, size_of(*other.element));
            }
            const Located room = room_for(recorded_.buffers[use.buffer], all.bytes, all.granule);
            for (std::size_t position = 0; position < uses.size(); ++position) {
                if (uses[position].buffer != use.buffer) continue;
                places[position] = room;
                if (const Snapshot* snapshot = snapshot_at(saved, position))
                    copy_bytes(snapshot->place(), room, uses[position].bytes);
            }
        }
        for (std::size_t position = 0; position < uses.size(); ++position) {
            if (places[position].buffer) continue;
            const Snapshot* snapshot = snapshot_at(saved, position);
            places[position] = snapshot != nullptr ? snapshot->place() : stand_in(uses[position]);
        }
        return places;
    }

    const Recorded& recorded_;
    std::unordered_map<BufferId, BufferPtr> shadows_;
    BufferPtr stand_in_;
};

}  // namespace

void run_backward(const Recorded& recorded, std::vector<Segment> segments) {
    const Untraced untraced;
    Backward(recorded).run(std::move(segments));
}

}  // namespace clary::bindings
