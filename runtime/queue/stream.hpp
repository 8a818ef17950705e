// Where some commands go: to the queue itself, or to a second one that times them.
#pragma once

#include "runtime/opencl/opencl.hpp"
#include "runtime/queue/observer.hpp"

namespace clary::runtime {

class Queue;

/// It lives under the queue's lock. Timed commands keep their place among the others, and the host waits for
/// nothing. They have a queue of their own because timing would slow every launch of the first.
class Stream {
public:
    Stream(Queue& queue, bool is_timed);
    Stream(const Stream&) = delete;
    Stream& operator=(const Stream&) = delete;
    ~Stream();

    cl_command_queue handle() const { return handle_; }
    /// The last argument for the next command.
    cl_event* event();

    /// For the commands so far, if they are timed.
    DeviceTimer timer() const;
    const cl::Event& last() const { return last_() != nullptr ? last_ : first_; }

private:
    Queue& queue_;
    cl_command_queue handle_;
    bool is_timed_;
    cl::Event first_;
    cl::Event last_;
};

}  // namespace clary::runtime
