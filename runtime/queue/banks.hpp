// The memory of a device whose buffers have no storage until a kernel's argument ties them to a bank.
//
// Xilinx's driver fails for good if such a buffer is used any earlier, so its bytes stay here, on the host,
// until its first launch. After that, transfers go through mappings. The driver's fill reads its pattern
// after the call has returned, and its rectangular write never reaches the device.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "runtime/queue/prepared_launch.hpp"
#include "runtime/queue/region.hpp"

namespace clary::runtime {

class Queue;

/// These are steps of the Queue's commands, which call them with no lock held. They may wait.
class Banks {
public:
    explicit Banks(Queue& queue) : queue_(queue) {}

    /// Moves the launch's buffers to the device. `connect` makes one an argument, given its parameter.
    void place(const PreparedLaunch& launch, const std::function<void(std::size_t)>& connect);
    /// Gives the driver the bytes of a buffer that another library will use.
    void hand_over(const Allocation& allocation);
    /// Whether the device's side is known to be up to date. The driver's copy looks at no other.
    bool is_resident(cl_mem memory);

    void read(const Access& from, const Region& region, std::byte* host);
    void write(const Access& to, const Region& region, const std::byte* host);
    void fill(const Access& to, std::span<const std::byte> pattern);
    void copy(const Access& from, const Access& to);

    /// Null if the bytes are the driver's to map.
    void* map(const Access& access);
    /// These return whether the bytes were here.
    bool unmap(cl_mem memory);
    bool forget(cl_mem memory);

private:
    struct Contents {
        std::unique_ptr<std::byte[]> on_host;  ///< Null before its first use, and once the driver has it.
        int mappings = 0;                      ///< Of `on_host`.
        bool is_resident = false;
    };
    using Visitor = std::function<void(std::byte*)>;

    /// Runs it with the lock, once earlier commands have ended.
    void when_idle(const std::function<void()>& action);

    // These need the lock.
    std::byte* find_on_host(const Access& access);
    void visit(const Access& access, cl_map_flags flags, const Visitor& visitor);
    void visit_mapped(cl_mem memory, const ByteRange& bytes, cl_map_flags flags, const Visitor& visitor);
    void make_resident(const Allocation& allocation);
    void send(const Allocation& allocation, Contents& contents);

    Queue& queue_;
    std::mutex mutex_;  ///< It is taken before the queue's.
    std::map<cl_mem, Contents> contents_;
};

}  // namespace clary::runtime
