// Hands what the runtime does, and what Python does in its place, to the profiles that are running.
#include <pthread.h>
#include <pybind11/stl.h>

#include <mutex>
#include <new>

#include "python/bindings/callers.hpp"
#include "python/bindings/interpreter.hpp"
#include "python/bindings/recording.hpp"
#include "runtime/device/device.hpp"
#include "runtime/support/system.hpp"

namespace clary::bindings {
namespace {

std::int64_t clock_now() {
    return nanoseconds(std::chrono::steady_clock::now());
}

/// Work that Python does for a line: a build, a simulated launch, or an array operation on the host.
struct HostWork {
    Occurrence occurrence;
    HostWork* outer = nullptr;
    bool is_noted = false;
};

thread_local HostWork* innermost_work = nullptr;
thread_local bool is_catching_up = false;

class Profiler final : public runtime::Observer {
public:
    runtime::Tag tag() override { return current_tag(); }

    void note(const runtime::Activity& activity) noexcept override {
        using Kind = runtime::Activity::Kind;
        const bool is_part_of_build = activity.kind == Kind::Build && innermost_work != nullptr &&
                                      innermost_work->occurrence.kind == "build";
        if (is_part_of_build || (activity.kind == Kind::Wait && is_catching_up)) return;
        try {
            add(occurrence_of(activity));
        } catch (
            const std::exception&) {  // With no memory or no driver, the work matters more than its record.
        }
    }

    void add(const Occurrence& occurrence) {
        if (innermost_work != nullptr)
            innermost_work->occurrence.own_time -=
                occurrence.own_time > 0 ? occurrence.end - occurrence.start : 0;
        const std::lock_guard lock(mutex);
        for (const std::shared_ptr<Recording>& recording : running) recording->add(occurrence);
    }

    /// It guards every Recording too. Nothing that holds it takes the interpreter's lock or a queue's.
    std::mutex mutex;
    std::vector<std::shared_ptr<Recording>> running;
};

/// Never destroyed, since the runtime's threads may outlive the interpreter.
std::shared_ptr<Profiler>& profiler() {
    static auto& only = *new std::shared_ptr<Profiler>(std::make_shared<Profiler>());
    return only;
}

/// A child has none of its parent's threads, which may have held the lock, and cannot release its events.
void forget_profiles_in_child() {
    new (&profiler()) std::shared_ptr<Profiler>(std::make_shared<Profiler>());
    runtime::has_observer = false;
}

void set_running(const std::shared_ptr<Recording>& recording, bool runs) {
    const std::lock_guard lock(profiler()->mutex);
    std::vector<std::shared_ptr<Recording>>& running = profiler()->running;
    if (runs) {
        running.push_back(recording);
    } else if (std::erase(running, recording) > 0) {
        recording->collect_times();
        recording->abandon_times();
    }
    runtime::set_observer(running.empty() ? nullptr : profiler());
}

Recording::Contents contents_of(Recording& recording) {
    const std::lock_guard lock(profiler()->mutex);
    if (!runtime::system::forked) recording.collect_times();
    return recording.contents();
}

/// Runs what is held, and waits for it. Faults stay for the program's own next wait.
void catch_up() {
    if (runtime::system::forked || is_exiting()) return;
    is_catching_up = true;
    try {
        runtime::wait_for_devices();
    } catch (...) {
        is_catching_up = false;
        throw;
    }
    is_catching_up = false;
}

void enter_work(HostWork& work) {
    work.is_noted = runtime::has_observer;
    if (!work.is_noted) return;
    work.occurrence.parts[0].tag = current_tag();
    if (work.occurrence.kind != "host" && is_array_operation(work.occurrence.parts[0].tag))
        work.occurrence.parts[0].name.clear();
    work.outer = std::exchange(innermost_work, &work);
    work.occurrence.start = clock_now();
}

void leave_work(HostWork& work, const py::args& /*exception*/) {
    if (!std::exchange(work.is_noted, false)) return;
    innermost_work = work.outer;
    work.occurrence.end = clock_now();
    work.occurrence.own_time += work.occurrence.end - work.occurrence.start;
    profiler()->add(work.occurrence);
}

void bind_contents(py::module_& module) {
    using Row = Recording::Row;
    py::class_<Row>(module, "ProfileRow")
        .def_readonly("caller", &Row::caller)
        .def_readonly("kind", &Row::kind)
        .def_readonly("name", &Row::name)
        .def_readonly("device", &Row::device)
        .def_readonly("count", &Row::count)
        .def_readonly("fused", &Row::fused)
        .def_readonly("untimed", &Row::untimed)
        .def_readonly("passes", &Row::passes)
        .def_readonly("bytes", &Row::bytes)
        .def_readonly("device_time", &Row::device_time)
        .def_readonly("host_time", &Row::host_time)
        .def_property_readonly("reasons", [](const Row& self) {
            py::dict reasons;  // One may quote a compiler's log, which may hold any bytes.
            for (const auto& [text, count] : self.reasons)
                reasons[checked(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"))] = count;
            return reasons;
        });
    using Event = Recording::Event;
    py::class_<Event>(module, "ProfileEvent")
        .def_readonly("row", &Event::row)
        .def_readonly("thread", &Event::thread)
        .def_readonly("start", &Event::start)
        .def_readonly("end", &Event::end)
        .def_readonly("bytes", &Event::bytes)
        .def_readonly("fused", &Event::fused)
        .def_property_readonly("interval", [](const Event& self) -> py::object {
            if (!self.interval) return py::none();
            return py::make_tuple(self.interval->queued, self.interval->start, self.interval->end);
        });
    using Contents = Recording::Contents;
    py::class_<Contents>(module, "ProfileContents")
        .def_readonly("devices", &Contents::devices)
        .def_readonly("rows", &Contents::rows)
        .def_readonly("events", &Contents::events)
        .def_readonly("events_left_out", &Contents::events_left_out);
}

}  // namespace

void bind_profiler(py::module_& module) {
    profiler();
    pthread_atfork(nullptr, nullptr, forget_profiles_in_child);
    bind_contents(module);
    py::class_<Recording, std::shared_ptr<Recording>>(module, "Recording")
        .def(py::init<>())
        .def("set_running", &set_running)
        .def("contents", &contents_of);
    py::class_<HostWork>(module, "HostWork")
        .def(py::init([](std::string kind, std::string name) {
            return HostWork{{.kind = std::move(kind), .parts = {{0, std::move(name)}}}};
        }))
        .def("__enter__", &enter_work)
        .def("__exit__", &leave_work);
    struct BlameBlock {
        std::optional<Blame> blame;
    };
    py::class_<BlameBlock>(module, "Blame")
        .def(py::init<>())
        .def("__enter__", [](BlameBlock& self) { self.blame.emplace(std::vector{users_line()}); })
        .def("__exit__", [](BlameBlock& self, const py::args&) { self.blame.reset(); });
    module.def("catch_up", &catch_up, py::call_guard<WithoutGil>());
    module.def("callers", &callers);
}

}  // namespace clary::bindings
