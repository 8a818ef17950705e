#include "runtime/pool.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace clary::runtime {
namespace {

constexpr std::size_t most_idle_allocations = 256;

}  // namespace

std::uint64_t next_allocation_serial() {
    static std::atomic<std::uint64_t> last = 0;
    return ++last;
}

cl_int Pool::allocate(Allocation& allocation) {
    // Drivers promise more than they have, and fail or are killed later.
    const MemoryUse now = use();
    if (allocation.size > hardware_.global_bytes ||
        now.live_bytes + now.pooled_bytes > hardware_.global_bytes - allocation.size) {
        return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    }
    cl_int status = CL_SUCCESS;
    allocation.memory = clCreateBuffer(context_, CL_MEM_READ_WRITE, allocation.size, nullptr, &status);
    if (status != CL_SUCCESS || hardware_.target.kind != manifest::DeviceKind::Gpu) return status;
    // A GPU's driver allocates at first use. This makes it fail now, while the size is known.
    status = clEnqueueMigrateMemObjects(queue_.handle(), 1, &allocation.memory,
                                        CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 0, nullptr, nullptr);
    if (!is_out_of_memory(status)) return CL_SUCCESS;
    clReleaseMemObject(allocation.memory);
    return status;
}

Allocation Pool::take(std::size_t size) {
    {
        const std::lock_guard lock(mutex_);
        const auto found = std::find_if(idle_.rbegin(), idle_.rend(),
                                        [&](const Allocation& idle) { return idle.size == size; });
        if (found != idle_.rend()) {
            const Allocation reused = *found;
            idle_.erase(std::next(found).base());
            use_.pooled_bytes -= size;
            use_.live_bytes += size;
            return reused;
        }
    }
    Allocation fresh{.size = size, .serial = next_allocation_serial()};
    cl_int status = allocate(fresh);
    if (is_out_of_memory(status) && use().pooled_bytes != 0) {
        trim();
        queue_.drain();  // Released memory is freed when its work ends.
        status = allocate(fresh);
    }
    if (is_out_of_memory(status) || status == CL_INVALID_BUFFER_SIZE) {
        throw Error(
            ErrorKind::Device,
            fmt::format("Out of memory on {}: cannot allocate {} (clCreateBuffer: {}). It has {}, of which "
                        "{} are in use, and its largest buffer is {}. Free some arrays, or work in parts.",
                        hardware_.name, describe_bytes(size), status_name(status),
                        describe_bytes(hardware_.global_bytes), describe_bytes(use().live_bytes),
                        describe_bytes(hardware_.largest_buffer)));
    }
    check(status, "clCreateBuffer");
    const std::lock_guard lock(mutex_);
    use_.live_bytes += size;
    ++use_.allocations;
    return fresh;
}

void Pool::give_back(const Allocation& allocation, bool reusable) {
    const std::lock_guard lock(mutex_);
    const std::uint64_t most_idle_bytes = hardware_.global_bytes / 4;
    use_.live_bytes -= allocation.size;
    if (!reusable || allocation.size > most_idle_bytes) {
        clReleaseMemObject(allocation.memory);
        return;
    }
    idle_.push_back(allocation);
    use_.pooled_bytes += allocation.size;
    while (idle_.size() > most_idle_allocations || use_.pooled_bytes > most_idle_bytes) release_oldest();
}

void Pool::release_oldest() {
    clReleaseMemObject(idle_.front().memory);
    use_.pooled_bytes -= idle_.front().size;
    idle_.erase(idle_.begin());
}

void Pool::trim() {
    const std::lock_guard lock(mutex_);
    while (!idle_.empty()) release_oldest();
}

MemoryUse Pool::use() {
    const std::lock_guard lock(mutex_);
    return use_;
}

}  // namespace clary::runtime
