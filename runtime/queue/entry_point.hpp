// The C function of one variant, with the arguments that the driver was last given for it.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "runtime/opencl/hardware.hpp"
#include "runtime/opencl/opencl.hpp"
#include "runtime/queue/faults.hpp"
#include "runtime/queue/prepared_launch.hpp"

namespace clary::runtime {

/// A message if the variant's arguments are more than the device promises to take, or else nothing. Drivers
/// may take more, so this only explains a failure.
std::string excess_arguments(const manifest::Kernel& kernel, const manifest::Variant& variant,
                             const Hardware& hardware);

/// Call while handling `error`. A driver that cannot take so many arguments may fail at any call.
[[noreturn]] void rethrow_with_cause(const Error& error, const manifest::Kernel& kernel,
                                     const manifest::Variant& variant, const Hardware& hardware);

/// What is public never changes. The rest is the queue's, under its lock.
class EntryPoint {
public:
    /// `largest_group` is a limit besides the driver's.
    EntryPoint(cl_program program, std::shared_ptr<const manifest::Kernel> kernel, std::size_t variant,
               const Hardware& hardware, std::size_t largest_group);

    const manifest::Kernel& kernel() const { return *kernel_; }
    const manifest::Variant& variant() const { return variant_; }
    const GroupLimits& limits() const { return limits_; }
    /// Of its own local arrays.
    std::size_t local_bytes() const { return local_bytes_; }
    bool may_fault() const { return may_fault_; }

    // For fusion.
    const std::shared_ptr<const manifest::Kernel>& shared_kernel() const { return kernel_; }
    const std::vector<const manifest::Node*>& stencil_inputs() const { return stencil_inputs_; }
    /// The same for variants that fuse alike. Only the queue may ask.
    const std::string& stencil_digest();

private:
    friend class Queue;
    friend class FusedRun;

    /// Tells the driver of each argument that has changed, and `faults` of the launch. Returns the
    /// sub-buffers, which must last until it is enqueued.
    std::vector<cl::Buffer> set_arguments(const PreparedLaunch& launch, Faults& faults);

    // These two are for a device with memory banks, whose driver crashes on a null buffer.
    void refuse_none(const PreparedLaunch& launch) const;
    /// Ties the memory to the bank that the parameter is wired to.
    void connect(std::size_t parameter, const Allocation& allocation);

    void add_fault_source(Faults& faults);
    /// Passes on to the outputs what the inputs depend on, and this launch's own outcome. Returns the record
    /// for its fault, if it can have one.
    const Faults::Handle* trace(const PreparedLaunch& launch, Faults& faults);
    /// Calls the driver unless the slot has this key already.
    cl_int set(std::size_t slot, const ArgumentKey& key);
    /// For an empty array, where the driver takes no null buffer. Each slot may be wired to another bank.
    cl_int set_stand_in(std::size_t slot);
    cl_int set_without_key(std::size_t slot, const KernelArgument& argument,
                           std::vector<cl::Buffer>& sub_buffers);
    [[noreturn]] void fail_to_set(const manifest::Slot& slot, cl_int status) const;

    std::shared_ptr<const manifest::Kernel> kernel_;
    const manifest::Variant& variant_;
    GroupLimits limits_;
    std::size_t local_bytes_ = 0;
    bool may_fault_ = false;
    bool has_banks_;
    bool avoids_null_;  ///< Whether an empty array gets a stand-in.
    // The positions of the parameters that are memory.
    std::vector<std::size_t> memory_read_;
    std::vector<std::size_t> memory_written_;
    std::vector<const manifest::Node*> stencil_inputs_;
    std::string stencil_digest_;

    cl::Kernel handle_;
    std::vector<ArgumentKey> keys_;  ///< By slot.
    /// By the lines that they blame.
    std::map<const std::string*, std::shared_ptr<FaultSource>> fault_sources_;
    std::uint32_t fault_token_ = 0;                ///< Of the launch at hand.
    Faults::Wiring wiring_;                        ///< Only with banks.
    std::map<std::size_t, cl::Buffer> stand_ins_;  ///< By slot.
};

}  // namespace clary::runtime
