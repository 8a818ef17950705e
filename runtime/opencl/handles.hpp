// OpenCL's C interface, held to version 1.2.
#pragma once

#include "runtime/opencl/functions.hpp"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
