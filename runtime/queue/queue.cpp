#include "runtime/queue/queue.hpp"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <thread>

#include "runtime/support/error.hpp"
#include "runtime/support/hooks.hpp"

namespace clary::runtime {
namespace {

using namespace std::chrono_literals;
using WaitClock = std::chrono::steady_clock;

constexpr auto interrupt_interval = 25ms;

/// Rung by the driver whenever an event that somebody waits for ends.
struct Bell {
    std::mutex mutex;
    std::condition_variable rung;
    std::uint64_t rings = 0;
};

Bell& bell() {
    static Bell& shared = *new Bell;  // Never destroyed: a driver's thread may ring it during exit.
    return shared;
}

void CL_CALLBACK ring_bell(cl_event, cl_int, void*) {
    {
        const std::lock_guard lock(bell().mutex);
        ++bell().rings;
    }
    bell().rung.notify_all();
}

bool has_ended(const cl::Event& event) {
    return query<CL_EVENT_COMMAND_EXECUTION_STATUS>(event, "clGetEventInfo") <= CL_COMPLETE;
}

/// For a CPU, whose cores the device needs, and whose callbacks are prompt.
void sleep_until_ended(const cl::Event& event) {
    if (has_ended(event)) return;
    check(clSetEventCallback(event(), CL_COMPLETE, ring_bell, nullptr), "clSetEventCallback");
    std::uint64_t heard = 0;
    auto next_check = WaitClock::now() + interrupt_interval;
    do {
        {
            std::unique_lock lock(bell().mutex);
            bell().rung.wait_until(lock, next_check, [&] { return bell().rings != heard; });
            heard = bell().rings;
        }
        if (WaitClock::now() >= next_check) {
            hooks().check_interrupt();
            next_check = WaitClock::now() + interrupt_interval;
        }
    } while (!has_ended(event));
}

/// For other devices, whose callbacks may come milliseconds late. It overshoots by about a hundredth.
void poll_until_ended(const cl::Event& event) {
    const auto start = WaitClock::now();
    auto next_check = start + interrupt_interval;
    while (!has_ended(event)) {
        const auto now = WaitClock::now();
        if (now >= next_check) {
            hooks().check_interrupt();
            next_check = now + interrupt_interval;
        }
        if (now - start < 20ms) {
            std::this_thread::yield();
        } else {
            std::this_thread::sleep_for(
                std::min<WaitClock::duration>((now - start) / 100, interrupt_interval));
        }
    }
}

}  // namespace

Queue::Queue(const Hardware& hardware, cl::CommandQueue queue)
    : queue_(std::move(queue)),
      device_(hardware.id),
      sleeps_(hardware.target.kind == manifest::DeviceKind::Cpu) {}

cl::Event Queue::marker() const {
    cl::Event event;
    check(queue_.enqueueMarkerWithWaitList(nullptr, &event), "clEnqueueMarkerWithWaitList");
    return event;
}

void Queue::wait(const cl::Event& event) const {
    run_blocking([&] {
        if (hooks().check_interrupt != nullptr) {
            check(queue_.flush(), "clFlush");
            sleeps_ ? sleep_until_ended(event) : poll_until_ended(event);
        }
        // Only this makes the command's writes visible, and reports its failure.
        check(event.wait(), "clWaitForEvents");
    });
}

void Queue::drain(const cl::Event& last) {
    require_unforked();
    const std::uint64_t admitted = admitted_;
    if (last() != nullptr) {
        wait(last);
    } else if (hooks().check_interrupt != nullptr) {
        wait(marker());
    } else {
        run_blocking([&] { check(queue_.finish(), "clFinish"); });
    }
    drained_ = admitted;
}

void Queue::catch_up() const noexcept {
    cl::Event last;
    if (queue_.enqueueMarkerWithWaitList(nullptr, &last) != CL_SUCCESS || last.wait() != CL_SUCCESS)
        queue_.finish();
}

void Queue::end_batch() {
    cl::Event oldest;
    {
        const std::lock_guard lock(mutex_);
        batch_ends_.push_back(marker());
        if (batch_ends_.size() > 2) {
            oldest = std::move(batch_ends_.front());
            batch_ends_.pop_front();
        }
    }
    check(queue_.flush(), "clFlush");
    if (oldest() != nullptr) wait(oldest);
}

cl_command_queue Queue::timing_handle() {
    const std::lock_guard lock(mutex_);
    if (timing_queue_() == nullptr) {
        cl_int status = CL_SUCCESS;
        timing_queue_ = cl::CommandQueue(query<CL_QUEUE_CONTEXT>(queue_, "clGetCommandQueueInfo"),
                                         cl::Device(device_, true), CL_QUEUE_PROFILING_ENABLE, &status);
        check(status, "clCreateCommandQueue");
    }
    return timing_queue_();
}

void Queue::follow_timed(const cl::Event& command) {
    cl_int status = clFlush(timing_handle());
    if (status == CL_SUCCESS) status = clEnqueueBarrierWithWaitList(queue_(), 1, &command(), nullptr);
    if (status != CL_SUCCESS) clFinish(timing_handle());
    check(status, "clFlush or clEnqueueBarrierWithWaitList");
}

}  // namespace clary::runtime
