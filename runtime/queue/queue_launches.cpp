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

void Queue::enqueue(cl_command_queue queue, const PreparedLaunch& launch, cl_event* event) {
    EntryPoint& entry = *launch.entry;
    const LaunchGeometry& geometry = launch.geometry;
    try {
        const std::vector<cl::Buffer> sub_buffers = entry.set_arguments(launch, faults_);
        const cl_int status =
            clEnqueueNDRangeKernel(queue, entry.handle_(), geometry.dimensions, nullptr,
                                   geometry.items.data(), geometry.group.data(), 0, nullptr, event);
        if (status != CL_SUCCESS) fail_launch(launch, hardware_, status);
    } catch (const Error& error) {
        rethrow_with_cause(error, entry.kernel(), entry.variant(), hardware_);
    }
    if (entry.kernel().prints) has_printed_ = true;
}

void Queue::launch(const PreparedLaunch& launch) {
    if (launch.is_empty()) return;
    throttle();
    const std::lock_guard lock(mutex_);
    enqueue(handle_(), launch, nullptr);
}

cl::Event Queue::start_timed(const PreparedLaunch& launch) {
    throttle();
    const std::lock_guard lock(mutex_);
    if (timing_handle_() == nullptr) timing_handle_ = new_handle(CL_QUEUE_PROFILING_ENABLE);
    cl::Event event;
    enqueue(timing_handle_(), launch, &event());
    // Later work must follow it, also if the wait for it is interrupted.
    cl_int status = clFlush(timing_handle_());
    if (status == CL_SUCCESS) status = clEnqueueBarrierWithWaitList(handle_(), 1, &event(), nullptr);
    if (status != CL_SUCCESS) clFinish(timing_handle_());
    check(status, "clFlush or clEnqueueBarrierWithWaitList");
    return event;
}

double Queue::time(const PreparedLaunch& launch) {
    wait();
    if (launch.is_empty()) return 0;
    const cl::Event event = start_timed(launch);
    wait_for(event);
    wait_and_check();

    cl_ulong start = 0;
    cl_ulong end = 0;
    check(event.getProfilingInfo(CL_PROFILING_COMMAND_START, &start), "clGetEventProfilingInfo");
    check(event.getProfilingInfo(CL_PROFILING_COMMAND_END, &end), "clGetEventProfilingInfo");
    return static_cast<double>(end - start) * 1e-9;
}

}  // namespace clary::runtime
