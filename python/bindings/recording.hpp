// What one profile has seen: totals for each line, and the events of a trace. It knows nothing of Python.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "runtime/queue/observer.hpp"

namespace clary::bindings {

/// One thing that happened. Times are in nanoseconds.
struct Occurrence {
    /// A command of a fused run stands for the launches of several lines.
    struct Part {
        runtime::Tag tag = 0;
        std::string name;
        std::uint64_t count = 1;
        double weight = 1;  ///< The weights add up to 1.
    };

    std::string kind;
    std::string device;
    const void* device_identity = nullptr;  ///< Two devices may have one name.
    std::vector<Part> parts;
    std::int64_t start = 0;  ///< By the steady clock.
    std::int64_t end = 0;
    std::int64_t own_time = 0;  ///< That the host spent on it, less what is noted separately.
    runtime::DeviceTimer timer;
    std::size_t bytes = 0;
    std::size_t passes = 0;  ///< Zero unless it is a fused run.
    std::string reason;      ///< Why a launch was not fused.
};

Occurrence occurrence_of(const runtime::Activity& activity);

inline std::int64_t nanoseconds(std::chrono::steady_clock::time_point time) {
    return std::chrono::nanoseconds(time.time_since_epoch()).count();
}

/// One thread at a time may use it.
class Recording {
public:
    /// Bounds the memory of a long run. The totals go on after the trace is full.
    static constexpr std::size_t most_events = 200'000;

    /// The totals of one kind of work, by one name, from one line, on one device.
    struct Row {
        std::uint32_t caller = 0;
        std::string kind;
        std::string name;
        std::size_t device = 0;
        std::uint64_t count = 0;
        std::uint64_t fused = 0;
        std::uint64_t untimed = 0;  ///< Of the count, those that the device has given no time for.
        std::uint64_t passes = 0;
        double bytes = 0;
        double device_time = 0;
        double host_time = 0;
        std::map<std::string, std::uint64_t> reasons;
    };

    struct Event {
        std::size_t row = 0;  ///< That of its first part.
        std::uint32_t thread = 0;
        std::int64_t start = 0;
        std::int64_t end = 0;
        std::optional<runtime::DeviceInterval> interval;
        std::size_t bytes = 0;
        std::uint64_t fused = 0;
    };

    struct Contents {
        std::vector<std::string> devices;
        std::vector<Row> rows;
        std::vector<Event> events;
        std::uint64_t events_left_out = 0;
    };

    void add(const Occurrence& occurrence);
    /// Takes the times of the commands that have ended.
    void collect_times();
    /// Lets go of the driver's events for the others.
    void abandon_times() { pending_.clear(); }

    const Contents& contents() const { return contents_; }

private:
    struct Share {
        std::size_t row;
        std::uint64_t count;
        double weight;
    };
    struct Pending {
        runtime::DeviceTimer timer;
        std::vector<Share> shares;
        std::optional<std::size_t> event;
    };

    std::size_t row_for(const Occurrence& occurrence, const Occurrence::Part& part);

    Contents contents_;
    std::map<std::pair<const void*, std::string>, std::size_t> device_numbers_;
    std::map<std::tuple<std::uint32_t, std::string, std::string, std::size_t>, std::size_t> row_numbers_;
    std::vector<Pending> pending_;
    std::size_t next_collection_ = 0;  ///< The length of `pending_` at which to look at it.
};

}  // namespace clary::bindings
