// Waiting until a flushed command has ended, in a way that Hooks::check_interrupt can cut short.
#pragma once

#include "runtime/opencl/opencl.hpp"

namespace clary::runtime {

/// For a CPU, whose cores the device needs, and whose callbacks are prompt.
void sleep_until_ended(const cl::Event& event);

/// For other devices, whose callbacks may come milliseconds late. It overshoots by about a hundredth.
void poll_until_ended(const cl::Event& event);

/// Whether the command is known to have ended, without waiting.
inline bool has_completed(const cl::Event& event) {
    cl_int status = CL_QUEUED;
    return event.getInfo(CL_EVENT_COMMAND_EXECUTION_STATUS, &status) == CL_SUCCESS && status <= CL_COMPLETE;
}

}  // namespace clary::runtime
