// The OpenCL functions that Clary calls. `library.cpp` defines them, so nothing links to OpenCL.
#pragma once

/// Each function, with its number of parameters.
#define CLARY_OPENCL_FUNCTIONS(X)                  \
    X(clBuildProgram, 6)                           \
    X(clCreateBuffer, 5)                           \
    X(clCreateCommandQueue, 4)                     \
    X(clCreateContext, 6)                          \
    X(clCreateImage, 6)                            \
    X(clCreateKernel, 3)                           \
    X(clCreateProgramWithBinary, 7)                \
    X(clCreateProgramWithSource, 5)                \
    X(clCreateSampler, 5)                          \
    X(clCreateSubBuffer, 5)                        \
    X(clEnqueueBarrierWithWaitList, 4)             \
    X(clEnqueueCopyBuffer, 9)                      \
    X(clEnqueueCopyBufferRect, 13)                 \
    X(clEnqueueCopyBufferToImage, 9)               \
    X(clEnqueueCopyImageToBuffer, 9)               \
    X(clEnqueueFillBuffer, 9)                      \
    X(clEnqueueMapBuffer, 10)                      \
    X(clEnqueueMarkerWithWaitList, 4)              \
    X(clEnqueueMigrateMemObjects, 7)               \
    X(clEnqueueNDRangeKernel, 9)                   \
    X(clEnqueueReadBuffer, 9)                      \
    X(clEnqueueReadBufferRect, 14)                 \
    X(clEnqueueReadImage, 11)                      \
    X(clEnqueueUnmapMemObject, 6)                  \
    X(clEnqueueWriteBuffer, 9)                     \
    X(clEnqueueWriteBufferRect, 14)                \
    X(clEnqueueWriteImage, 11)                     \
    X(clFinish, 1)                                 \
    X(clFlush, 1)                                  \
    X(clGetCommandQueueInfo, 5)                    \
    X(clGetContextInfo, 5)                         \
    X(clGetDeviceIDs, 5)                           \
    X(clGetDeviceInfo, 5)                          \
    X(clGetEventInfo, 5)                           \
    X(clGetEventProfilingInfo, 5)                  \
    X(clGetExtensionFunctionAddressForPlatform, 2) \
    X(clGetImageInfo, 5)                           \
    X(clGetKernelArgInfo, 6)                       \
    X(clGetKernelInfo, 5)                          \
    X(clGetKernelWorkGroupInfo, 6)                 \
    X(clGetMemObjectInfo, 5)                       \
    X(clGetPlatformIDs, 3)                         \
    X(clGetPlatformInfo, 5)                        \
    X(clGetProgramBuildInfo, 6)                    \
    X(clGetProgramInfo, 5)                         \
    X(clGetSupportedImageFormats, 6)               \
    X(clReleaseCommandQueue, 1)                    \
    X(clReleaseContext, 1)                         \
    X(clReleaseDevice, 1)                          \
    X(clReleaseEvent, 1)                           \
    X(clReleaseKernel, 1)                          \
    X(clReleaseMemObject, 1)                       \
    X(clReleaseProgram, 1)                         \
    X(clReleaseSampler, 1)                         \
    X(clRetainCommandQueue, 1)                     \
    X(clRetainContext, 1)                          \
    X(clRetainDevice, 1)                           \
    X(clRetainEvent, 1)                            \
    X(clRetainKernel, 1)                           \
    X(clRetainMemObject, 1)                        \
    X(clRetainProgram, 1)                          \
    X(clRetainSampler, 1)                          \
    X(clSetEventCallback, 4)                       \
    X(clSetKernelArg, 4)                           \
    X(clWaitForEvents, 2)

// They get symbols of their own, so that a program that links the static library keeps OpenCL's.
#define CLARY_PRAGMA(text) _Pragma(#text)
#define CLARY_RENAME(name, count) CLARY_PRAGMA(redefine_extname name forward_##name)
CLARY_OPENCL_FUNCTIONS(CLARY_RENAME)
#undef CLARY_RENAME
#undef CLARY_PRAGMA
