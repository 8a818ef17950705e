// Timing commands without waiting for them.
#include "runtime/opencl/library.hpp"
#include "runtime/queue/events.hpp"
#include "runtime/queue/queue.hpp"
#include "runtime/queue/stream.hpp"

namespace clary::runtime {

Stream::Stream(Queue& queue, bool is_timed) : queue_(queue), handle_(queue.handle_()), is_timed_(is_timed) {
    if (!is_timed) return;
    if (queue.timing_handle_() == nullptr) queue.timing_handle_ = queue.new_handle(CL_QUEUE_PROFILING_ENABLE);
    handle_ = queue.timing_handle_();
    const cl::Event before = queue.marker();
    queue.flush();
    const cl_int status = clEnqueueBarrierWithWaitList(handle_, 1, &before(), nullptr);
    // TI's older libraries have no barriers, so the host waits instead.
    check(missing_function(status).empty() ? status : before.wait(), "clEnqueueBarrierWithWaitList");
}

Stream::~Stream() {
    if (!is_timed_) return;
    const bool is_followed =
        last()() != nullptr && clFlush(handle_) == CL_SUCCESS &&
        clEnqueueBarrierWithWaitList(queue_.handle_(), 1, &last()(), nullptr) == CL_SUCCESS;
    if (!is_followed) clFinish(handle_);
}

cl_event* Stream::event() {
    if (!is_timed_) return nullptr;
    if (first_() == nullptr) return &first_();
    last_ = cl::Event();
    return &last_();
}

DeviceTimer Stream::timer() const {
    return [first = first_, last = last()]() -> std::optional<DeviceInterval> {
        cl_ulong queued = 0, start = 0, end = 0;
        if (last() == nullptr || !has_completed(last) ||
            first.getProfilingInfo(CL_PROFILING_COMMAND_QUEUED, &queued) != CL_SUCCESS ||
            first.getProfilingInfo(CL_PROFILING_COMMAND_START, &start) != CL_SUCCESS ||
            last.getProfilingInfo(CL_PROFILING_COMMAND_END, &end) != CL_SUCCESS) {
            return std::nullopt;
        }
        return DeviceInterval{queued, start, end};
    };
}

}  // namespace clary::runtime
