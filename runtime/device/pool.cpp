#include "runtime/device/pool.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "runtime/support/hooks.hpp"
#include "runtime/support/text.hpp"

namespace clary::runtime {
namespace {

constexpr std::size_t most_idle_allocations = 256;
/// This much is too little to be worth releasing.
constexpr std::uint64_t spare_bytes = std::uint64_t{64} << 20;
/// A pass of a solver has temporaries of several sizes, which are not all alive at once.
constexpr std::uint64_t sets_of_temporaries = 3;
/// Ticks between searches for memory that has lain idle for as long.
constexpr std::uint64_t interval = 256;
constexpr std::uint64_t trim_bytes = std::uint64_t{16} << 20;
constexpr std::chrono::milliseconds longest_pause(128);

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
    const manifest::DeviceKind kind = hardware_.kind;
    const bool is_cpu = kind == manifest::DeviceKind::Cpu;
    // Without the flag, PoCL allocates at first use, and aborts if it cannot.
    const cl_mem_flags flags = CL_MEM_READ_WRITE | (is_cpu ? CL_MEM_ALLOC_HOST_PTR : 0);
    cl_int status = CL_SUCCESS;
    // Whole words, since an atomic update of 8 or 16 bits takes the word around them.
    allocation.memory = clCreateBuffer(context_, flags, (allocation.size + 3) / 4 * 4, nullptr, &status);
    if (status != CL_SUCCESS) return status;
    if (is_cpu && !system::has_room_for(driver_reserve)) status = CL_OUT_OF_HOST_MEMORY;
    // A GPU's driver allocates at first use. This makes it fail now, while the size is known.
    if (kind == manifest::DeviceKind::Gpu) status = queue_.migrate(allocation.memory);
    if (!is_out_of_memory(status)) return CL_SUCCESS;
    clReleaseMemObject(allocation.memory);
    return status;
}

Allocation Pool::take(std::size_t size) {
    Allocation fresh{.size = size};
    {
        const std::lock_guard lock(mutex_);
        const auto found = std::find_if(idle_.rbegin(), idle_.rend(),
                                        [&](const Idle& idle) { return idle.allocation.size == size; });
        if (found != idle_.rend()) {
            const Allocation reused = found->allocation;
            idle_.erase(std::next(found).base());
            use_.pooled_bytes -= size;
            use_.live_bytes += size;
            tick();
            return reused;
        }
        fresh.period = period_of(size);
        release_surplus(size);
    }
    fresh.serial = next_allocation_serial();
    cl_int status = allocate(fresh);
    if (is_out_of_memory(status) && size <= hardware_.global_bytes)
        make_room([&] { return !is_out_of_memory(status = allocate(fresh)); });
    if (is_out_of_memory(status) || status == CL_INVALID_BUFFER_SIZE) fail(size, status);
    check(status, "clCreateBuffer");
    const std::lock_guard lock(mutex_);
    use_.live_bytes += size;
    use_.most_bytes = std::max(use_.most_bytes, use_.live_bytes + use_.pooled_bytes);
    ++use_.allocations;
    tick();
    return fresh;
}

bool Pool::make_room(const std::function<bool()>& attempt) {
    empty();
    queue_.wait();
    // Released memory is freed when its work ends, or by the driver's own threads a moment later.
    for (std::chrono::milliseconds pause(1); !attempt(); pause *= 2) {
        if (pause > longest_pause) return false;
        run_blocking([&] { std::this_thread::sleep_for(pause); });
    }
    return true;
}

void Pool::fail(std::size_t size, cl_int status) {
    const std::string used = describe_bytes(use().live_bytes);
    const std::string cause =
        status == CL_OUT_OF_HOST_MEMORY
            ? fmt::format("Arrays take {}, and the host gives this process no more: see `ulimit -v`", used)
            : fmt::format("It has {}, of which {} are in use, and its largest buffer is {}",
                          describe_bytes(hardware_.global_bytes), used,
                          describe_bytes(hardware_.largest_buffer));
    throw Error(
        ErrorKind::Device,
        fmt::format("Out of memory on {}: cannot allocate {} ({}). {}. Free some arrays, or work in parts.",
                    hardware_.name, describe_bytes(size), status_name(status), cause));
}

void Pool::require_host_memory(std::size_t size, std::string_view purpose) {
    const auto has_room = [&] { return system::has_room_for(size); };
    if (has_room() || make_room(has_room)) return;
    throw Error(ErrorKind::Device,
                fmt::format("Out of memory: {} takes about {}, and the host gives this process less: see "
                            "`ulimit -v`. Free some arrays.",
                            purpose, describe_bytes(size)));
}

void Pool::give_back(const Allocation& allocation, bool reusable) {
    const std::lock_guard lock(mutex_);
    const std::uint64_t most_idle_bytes = hardware_.global_bytes / 4;
    use_.live_bytes -= allocation.size;
    fall_ = std::max(fall_, peak_ - use_.live_bytes);
    // The next array may belong in another bank.
    if (!reusable || hardware_.quirks.has_memory_banks || allocation.size > most_idle_bytes) {
        clReleaseMemObject(allocation.memory);
        return;
    }
    idle_.push_back({allocation, clock_});
    use_.pooled_bytes += allocation.size;
    while (idle_.size() > most_idle_allocations || use_.pooled_bytes > most_idle_bytes) release(0);
}

std::shared_ptr<const Allocation> Pool::scratch(std::size_t size) {
    {
        const std::lock_guard lock(mutex_);
        scratch_used_ = clock_;
        if (scratch_ && scratch_->size >= size) return scratch_;
    }
    // It only buys speed, so it neither takes much of the memory nor makes the pool give any up.
    if (size > std::min(hardware_.global_bytes / 4, hardware_.largest_buffer)) return nullptr;
    Allocation fresh{.size = size, .serial = next_allocation_serial()};
    if (allocate(fresh) != CL_SUCCESS) return nullptr;
    const std::lock_guard lock(mutex_);
    scratch_.reset(new Allocation(fresh), [](const Allocation* allocation) {
        if (!system::forked) clReleaseMemObject(allocation->memory);
        delete allocation;
    });
    return scratch_;
}

void Pool::note_wait() {
    const std::lock_guard lock(mutex_);
    tick();
}

void Pool::tick() {
    peak_ = std::max(peak_, use_.live_bytes);
    if (++clock_ % interval != 0) return;
    peak_ = use_.live_bytes;
    last_fall_ = std::exchange(fall_, 0);
    if (clock_ - scratch_used_ > interval) scratch_.reset();
    for (std::size_t position = 0; position < idle_.size() && use_.pooled_bytes > spare_bytes;) {
        const Idle& idle = idle_[position];
        if (clock_ - idle.since > std::max(interval, 2 * idle.allocation.period)) {
            release(position);
        } else {
            ++position;
        }
    }
}

void Pool::release_surplus(std::size_t wanted) {
    const std::uint64_t temporaries = std::max<std::uint64_t>({fall_, last_fall_, wanted});
    while (use_.pooled_bytes > spare_bytes + sets_of_temporaries * temporaries) release(0);
}

void Pool::release(std::size_t position) {
    const Idle idle = idle_[position];
    idle_.erase(idle_.begin() + static_cast<std::ptrdiff_t>(position));
    clReleaseMemObject(idle.allocation.memory);
    use_.pooled_bytes -= idle.allocation.size;
    released_.push_back({idle.allocation.size, idle.since});
    if (released_.size() > most_idle_allocations) released_.pop_front();
    // A CPU's driver frees into the C library's heap, which would keep the pages.
    if (hardware_.kind == manifest::DeviceKind::Cpu && (untrimmed_ += idle.allocation.size) > trim_bytes) {
        untrimmed_ = 0;
        system::return_free_memory();
    }
}

/// For how long a released allocation of this size went unused; zero if there is none.
std::uint64_t Pool::period_of(std::size_t size) {
    const auto found = std::find_if(released_.begin(), released_.end(),
                                    [&](const Released& released) { return released.size == size; });
    if (found == released_.end()) return 0;
    const std::uint64_t period = clock_ - found->idle_since + 1;
    released_.erase(found);
    return period;
}

void Pool::trim(std::uint64_t bytes) {
    const std::lock_guard lock(mutex_);
    while (use_.pooled_bytes > bytes) release(0);
}

void Pool::empty() {
    const std::lock_guard lock(mutex_);
    while (!idle_.empty()) release(idle_.size() - 1);
    scratch_.reset();
    released_.clear();
    use_.most_bytes = peak_ = use_.live_bytes;
    fall_ = last_fall_ = 0;
}

MemoryUse Pool::use() {
    const std::lock_guard lock(mutex_);
    MemoryUse now = use_;
    if (scratch_) now.pooled_bytes += scratch_->size;
    return now;
}

}  // namespace clary::runtime
