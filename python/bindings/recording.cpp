#include "python/bindings/recording.hpp"

#include <algorithm>
#include <utility>

#include "python/bindings/callers.hpp"
#include "python/bindings/gradients/hooks.hpp"
#include "runtime/queue/entry_point.hpp"

namespace clary::bindings {
namespace {

using runtime::Activity;

/// Looking at the pending commands calls the driver, so it waits for this many more.
constexpr std::size_t commands_per_collection = 256;

const char* name_of(Activity::Kind kind) {
    switch (kind) {
        case Activity::Kind::Launch:
        case Activity::Kind::Fused: return "launch";
        case Activity::Kind::Fill: return "fill";
        case Activity::Kind::Copy: return "copy";
        case Activity::Kind::Read: return "download";
        case Activity::Kind::Write: return "upload";
        case Activity::Kind::Map: return "map";
        case Activity::Kind::Build: return "build";
        case Activity::Kind::Wait: break;
    }
    return "wait";
}

/// The bytes of an argument, or fewer if the kernel has no loops and too few points to reach them all.
double reach_of(const runtime::PreparedLaunch& launch, std::size_t parameter, manifest::NodeOp access) {
    const manifest::Kernel& kernel = launch.entry->kernel();
    const auto span = static_cast<double>(launch.arguments[parameter].access.bytes.size());
    if (kernel.stencil.nodes.empty()) return span;
    auto reach = static_cast<double>(size_of(kernel.parameters[parameter].element));
    reach *= static_cast<double>(std::ranges::count_if(kernel.stencil.nodes, [&](const manifest::Node& node) {
        return node.op == access && std::cmp_equal(node.value, parameter);
    }));
    for (const std::int64_t size : launch.grid.along) reach *= static_cast<double>(size);
    return std::min(span, reach);
}

/// Estimates one trip over memory: it reads what it has not yet written, and writes each array once.
class Traffic {
public:
    /// Gives the bytes that the launch would move by itself.
    double add(const runtime::PreparedLaunch& launch) {
        const std::vector<manifest::Parameter>& parameters = launch.entry->kernel().parameters;
        double alone = 0;
        for (const bool writes : {false, true}) {
            for (std::size_t index = 0; index < parameters.size(); ++index) {
                const runtime::Access& access = launch.arguments[index].access;
                if (access.allocation == nullptr ||
                    !(writes ? parameters[index].writes : parameters[index].reads))
                    continue;
                const double bytes =
                    reach_of(launch, index, writes ? manifest::NodeOp::Store : manifest::NodeOp::Load);
                Use& use = uses_[{access.allocation, access.bytes.begin}];
                double& most = writes ? use.written : use.read;
                most = std::max(most, writes ? bytes : bytes - use.written);
                alone += bytes;
            }
        }
        return alone;
    }

    double bytes() const {
        double total = 0;
        for (const auto& [place, use] : uses_) total += use.read + use.written;
        return total;
    }

private:
    struct Use {
        double read = 0;
        double written = 0;
    };
    std::map<std::pair<const runtime::Allocation*, std::size_t>, Use> uses_;
};

/// The lines of a fused run share its time as they would share its bytes.
void add_launches(const Activity& activity, Occurrence& occurrence) {
    Traffic traffic;
    double weights = 0;
    for (const auto& [launch, tag] : activity.launches) {
        const std::string name = is_array_operation(tag) ? "" : launch.entry->kernel().name;
        auto part = std::ranges::find_if(occurrence.parts, [&, own = tag](const Occurrence::Part& known) {
            return known.tag == own && known.name == name;
        });
        if (part == occurrence.parts.end()) part = occurrence.parts.insert(part, {tag, name, 0, 0});
        const double weight = std::max(traffic.add(launch), 1.0);
        ++part->count;
        part->weight += weight;
        weights += weight;
    }
    for (Occurrence::Part& part : occurrence.parts) part.weight /= weights;
    occurrence.passes =
        activity.kind == Activity::Kind::Fused ? std::max<std::size_t>(activity.passes, 1) : 0;
    occurrence.bytes =
        static_cast<std::size_t>(traffic.bytes()) * std::max<std::size_t>(occurrence.passes, 1);
    // What keeps a gradient's launches apart is the tape's doing, and nothing for the user to change.
    if (activity.kind == Activity::Kind::Launch && !is_array_operation(activity.tag) && !is_within_gradient())
        occurrence.reason = activity.text;
}

}  // namespace

Occurrence occurrence_of(const Activity& activity) {
    const std::int64_t start = nanoseconds(activity.start), end = nanoseconds(activity.end);
    const bool blocks_host = activity.kind >= Activity::Kind::Read;
    Occurrence occurrence{.kind = name_of(activity.kind),
                          .device = activity.hardware->name,
                          .device_identity = activity.hardware,
                          .start = start,
                          .end = end,
                          .own_time = blocks_host ? end - start : 0,
                          .timer = activity.timer,
                          .bytes = activity.bytes};
    if (activity.kind == Activity::Kind::Launch || activity.kind == Activity::Kind::Fused) {
        add_launches(activity, occurrence);
    } else if (blocks_host || activity.timer) {  // A command that the driver refused has no timer.
        occurrence.parts.push_back({activity.tag, std::string(activity.text)});
    }
    if (activity.kind == Activity::Kind::Build && activity.tag == 0) occurrence.kind = "background";
    return occurrence;
}

std::size_t Recording::row_for(const Occurrence& occurrence, const Occurrence::Part& part) {
    const auto [known_device, is_new_device] = device_numbers_.try_emplace(
        {occurrence.device_identity, occurrence.device}, contents_.devices.size());
    if (is_new_device) contents_.devices.push_back(occurrence.device);
    const std::size_t device = known_device->second;
    const std::tuple key{caller_of(part.tag), occurrence.kind, part.name, device};
    if (const auto known = row_numbers_.find(key); known != row_numbers_.end()) return known->second;
    contents_.rows.push_back({caller_of(part.tag), occurrence.kind, part.name, device});
    return row_numbers_[key] = contents_.rows.size() - 1;
}

void Recording::add(const Occurrence& occurrence) {
    if (occurrence.parts.empty()) return;
    Pending pending{occurrence.timer};
    std::uint64_t fused = 0;
    for (const Occurrence::Part& part : occurrence.parts) {
        pending.shares.push_back({row_for(occurrence, part), part.count, part.weight});
        Row& row = contents_.rows[pending.shares.back().row];
        row.count += part.count;
        row.untimed += occurrence.timer ? part.count : 0;
        row.bytes += part.weight * static_cast<double>(occurrence.bytes);
        row.host_time += static_cast<double>(occurrence.own_time);
        if (!occurrence.reason.empty()) ++row.reasons[occurrence.reason];
        if (occurrence.passes == 0) continue;
        row.fused += part.count;
        row.passes += occurrence.passes;
        fused += part.count;
    }
    if (contents_.events.size() < most_events) {
        pending.event = contents_.events.size();
        contents_.events.push_back({pending.shares[0].row, thread_of(occurrence.parts[0].tag),
                                    occurrence.start, occurrence.end, std::nullopt, occurrence.bytes, fused});
    } else {
        ++contents_.events_left_out;
    }
    if (occurrence.timer) pending_.push_back(std::move(pending));
    if (pending_.size() >= next_collection_) collect_times();
}

void Recording::collect_times() {
    std::erase_if(pending_, [&](const Pending& pending) {
        const std::optional<runtime::DeviceInterval> interval = pending.timer();
        if (!interval) return false;
        const auto time = static_cast<double>(std::max(interval->end, interval->start) - interval->start);
        for (const Share& share : pending.shares) {
            contents_.rows[share.row].device_time += share.weight * time;
            contents_.rows[share.row].untimed -= share.count;
        }
        if (pending.event) contents_.events[*pending.event].interval = interval;
        return true;
    });
    next_collection_ = 2 * pending_.size() + commands_per_collection;
}

}  // namespace clary::bindings
