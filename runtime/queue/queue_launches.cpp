// The queue's launches, plain and timed.
#include <fmt/core.h>

#include "runtime/queue/entry_point.hpp"
#include "runtime/queue/queue.hpp"

namespace clary::runtime {
namespace {

[[noreturn]] void fail_launch(const PreparedLaunch& launch, const Hardware& hardware, cl_int status) {
    const WorkSize& group = launch.geometry.group;
    const std::size_t limit = launch.entry->limits().total;
    // NVIDIA runs larger groups than it admits to, so a caller's is tried before it is refused.
    if (launch.group && group[0] * group[1] * group[2] > limit) {
        throw GroupTooLarge(fmt::format("{}(): its work-group holds at most {} work-items on {}, got {} ({})",
                                        launch.entry->kernel().name, limit, hardware.name,
                                        describe_sizes(*launch.group), status_name(status)),
                            limit);
    }
    fail_call(status, "clEnqueueNDRangeKernel");
}

}  // namespace

void Queue::place_in_banks(const PreparedLaunch& launch) {
    require_unforked();
    launch.entry->refuse_none(launch);
    banks_->place(launch, [&](std::size_t parameter) {
        const std::lock_guard lock(mutex_);
        launch.entry->connect(parameter, *launch.arguments[parameter].access.allocation);
    });
}

void Queue::enqueue(Stream& stream, const PreparedLaunch& launch) {
    EntryPoint& entry = *launch.entry;
    const LaunchGeometry& geometry = launch.geometry;
    try {
        const std::vector<cl::Buffer> sub_buffers = entry.set_arguments(launch, faults_);
        const cl_int status =
            clEnqueueNDRangeKernel(stream.handle(), entry.handle_(), geometry.dimensions, nullptr,
                                   geometry.items.data(), geometry.group.data(), 0, nullptr, stream.event());
        if (status != CL_SUCCESS) fail_launch(launch, hardware_, status);
    } catch (const Error& error) {
        rethrow_with_cause(error, entry.kernel(), entry.variant(), hardware_);
    }
    if (entry.kernel().prints) has_printed_ = true;
}

void Queue::enqueue_held(Stream& stream, const PreparedLaunch& launch) noexcept {
    insist(stream, [&] { enqueue(stream, launch); });
}

void Queue::insist(Stream& stream, const std::function<void()>& command) noexcept {
    // The driver has taken such launches before, so it most likely lacks room that earlier work will free.
    for (const bool is_last_try : {false, true}) {
        try {
            return command();
        } catch (...) {
            if (is_last_try) lost_launch_.keep(holder_.threads());
            if (!is_last_try) clFinish(stream.handle());
        }
    }
}

void Queue::launch(const PreparedLaunch& launch) {
    if (launch.is_empty()) return;
    if (banks_) [[unlikely]]
        place_in_banks(launch);
    throttle();
    holder_.pause_if_due();
    const std::shared_ptr<Observer> observer = current_observer();
    const Tag tag = observer ? observer->tag() : 0;
    const std::lock_guard lock(mutex_);
    holder_.launch(launch, tag, observer.get());
}

double Queue::time(const PreparedLaunch& launch) {
    wait();
    if (launch.is_empty()) return 0;
    if (banks_) place_in_banks(launch);
    DeviceTimer timer;
    IssuedLaunch issued;
    {
        throttle();
        ObservedCall call(Activity::Kind::Launch, hardware_, 0, "it was timed alone");
        const std::lock_guard lock(mutex_);
        holder_.interrupt("a timed launch");
        Stream stream(*this, true);
        enqueue(stream, launch);
        call.activity.timer = timer = stream.timer();
        if (call.is_observed()) issued = {launch, call.activity.tag};
        call.activity.launches = {&issued, 1};
    }
    wait();
    wait_and_check();
    const std::optional<DeviceInterval> interval = timer();
    if (!interval)
        throw Error(ErrorKind::Device, "The driver gives no time for the launch (clGetEventProfilingInfo).");
    return static_cast<double>(interval->end - interval->start) * 1e-9;
}

}  // namespace clary::runtime
