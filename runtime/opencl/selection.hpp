// Finding and choosing OpenCL devices. Nothing here opens one.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runtime/opencl/hardware.hpp"

namespace clary::runtime {

/// Every available device, best first: GPUs, CPUs, the rest, then any with an old compiler. A selector's
/// index is a position here.
const std::vector<Hardware>& list_hardware();

/// Why the list may be empty or lack a GPU, and what to do: one finding each. Never empty if the list is.
std::vector<std::string> diagnose_drivers();

/// The position of the best device that matches "gpu", "cpu", "accelerator", an index, or part of the name
/// of a device, vendor or platform. An empty selector means CLARY_DEVICE, or else any device.
std::size_t select_hardware(std::string_view selector);

}  // namespace clary::runtime
