// One C function of a program, with the arguments that it was last given.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "runtime/launch/work_size.hpp"
#include "runtime/opencl/opencl.hpp"

namespace clary::runtime {

/// A message if the variant's arguments are more than the device promises to take, or else nothing. Drivers
/// may take more, so this only explains a failure.
std::string excess_arguments(const manifest::Kernel& kernel, const manifest::Variant& variant,
                             const Hardware& hardware);

class Entry {
public:
    Entry(cl_program program, const manifest::Kernel& kernel, const manifest::Variant& variant,
          const Hardware& hardware);

    cl_kernel handle() const { return kernel_(); }

    /// Stands for an argument's value: equal marks mean equal values.
    using Mark = std::array<std::uint64_t, 3>;

    /// Calls the driver unless the slot already has this mark.
    cl_int set(std::size_t slot, const Mark& mark, std::size_t size, const void* value) {
        Mark& last = marks_[slot];
        if (last[0] == mark[0] && last[1] == mark[1] && last[2] == mark[2]) return CL_SUCCESS;
        const cl_int status = clSetKernelArg(kernel_(), slot, size, value);
        last = status == CL_SUCCESS ? mark : Mark{};
        return status;
    }

    /// For a value that no mark can stand for.
    cl_int set_always(std::size_t slot, std::size_t size, const void* value) {
        marks_[slot] = {};
        return clSetKernelArg(kernel_(), slot, size, value);
    }

    bool may_fault;
    GroupLimits limits;
    std::size_t local_bytes = 0;  ///< Of its own local arrays.

private:
    cl::Kernel kernel_;
    std::vector<Mark> marks_;  ///< All zeros where nothing is known.
};

}  // namespace clary::runtime
