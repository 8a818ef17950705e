// The owner of a device's command queue. Every OpenCL command and every wait is a method here.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "runtime/opencl/hardware.hpp"
#include "runtime/opencl/opencl.hpp"
#include "runtime/queue/banks.hpp"
#include "runtime/queue/faults.hpp"
#include "runtime/queue/holder.hpp"
#include "runtime/queue/lost_launch.hpp"
#include "runtime/queue/prepared_launch.hpp"
#include "runtime/queue/region.hpp"
#include "runtime/queue/staging.hpp"
#include "runtime/queue/stream.hpp"
#include "runtime/support/fork.hpp"

namespace clary::runtime {

/// Commands take effect in the order of the calls, though a loop's launches may be held back for a moment and
/// fused. Each method does the waiting that its command needs, through the
/// Hooks, so call it with no lock held unless it says that it never waits.
class Queue {
public:
    /// Works in another library's queue, or in a new one if `adopted` is null. `on_wait` hears of each
    /// `wait_and_check`, before any fault is thrown.
    Queue(const Hardware& hardware, cl_context context, cl_command_queue adopted,
          std::function<void()> on_wait, ScratchSource scratch);

    // These return before the command has run. They wait only if thousands of commands are in flight,
    // or for Banks.

    void launch(const PreparedLaunch& launch);
    /// The pattern's size is a power of two up to 128, and divides the offset and the size.
    void fill(const Access& to, std::span<const std::byte> pattern);
    /// The ranges are equally long, and do not overlap.
    void copy(const Access& from, const Access& to);
    /// Each range is cut into so many rows, and the shorter rows go to or from the starts of the longer.
    void copy_rows(const Access& from, const Access& to, std::size_t rows);
    void copy_to_image(const Access& from, cl_mem image, const std::array<std::size_t, 3>& region);
    void copy_from_image(cl_mem image, const std::array<std::size_t, 3>& region, const Access& to);

    // These never wait.

    void unmap(cl_mem memory, void* mapped);
    /// Has the driver place new memory on the device now. Returns its status.
    cl_int migrate(cl_mem memory);

    // These wait. All but `write` throw faults, as `wait_and_check` does.

    /// Launches alone, and returns the seconds that the device measured.
    double time(const PreparedLaunch& launch);
    /// `from` spans the region.
    void read(const Access& from, const Region& region, std::byte* host);
    /// `to` spans the region. The host's bytes may be reused once this returns.
    void write(const Access& to, const Region& region, const std::byte* host);
    /// Null if there are no bytes.
    void* map(const Access& access, bool writable);

    /// Reads, and leaves every fault for later. Returns whether an unseen one is behind the bytes.
    bool peek(const Access& from, std::byte* host);

    /// Waits for all commands, shows what kernels printed, and throws this thread's first Fault. If a read is
    /// to follow, an unseen fault behind its bytes is thrown too.
    void wait_and_check(const Access& read = {});
    /// Waits likewise, and returns the first fault of each thread that nobody has seen. Prints the failure
    /// of a held launch.
    std::vector<Fault> take_unseen_faults();
    /// Waits for all commands, and leaves any fault for later.
    void wait();
    /// The same with no errors. Unlike PoCL's clFinish, it ends while other threads keep the queue busy.
    void wait_without_hooks() noexcept;

    /// Every buffer's last command, before its memory is reused or released. Ends its mappings, and waits if
    /// the memory is the host's or in a bank.
    void retire(cl_mem memory, std::span<const Mapping> mappings, bool is_on_host) noexcept;
    /// Frees the pinned memory that no transfer is using.
    void trim();
    /// The last call. Waits with no hooks, whose interpreter may be gone, and prints the unseen faults.
    void close() noexcept;

    /// For another library, whose commands and waits this class will not see.
    cl_command_queue export_handle();
    /// The same for memory.
    void expose(Allocation& allocation);
    /// For commands that another library enqueues at once. They follow all that was held.
    cl_command_queue lend_handle();
    bool has_handle(cl_command_queue handle) const { return handle == handle_(); }

    void set_builder(FusedBuilder builder);
    /// Lets go of what is held first.
    FusionStatus fusion_status();

private:
    friend class FusedRun;
    friend class Holder;
    friend class Stream;
    // The steps of transfers, which reach the driver through what follows.
    friend class Banks;
    friend class Staging;
    friend class Pinned;

    /// A thread waits once the device is two whole batches behind.
    static constexpr std::uint64_t batch = 1024;

    cl::CommandQueue new_handle(cl_command_queue_properties properties) const;

    /// Precedes each command that is not waited for.
    void throttle() {
        require_unforked();
        if (started_.fetch_add(1, std::memory_order_relaxed) % batch == batch - 1) [[unlikely]]
            end_batch();
    }
    void end_batch();

    /// `command` takes a Stream and returns the status of `call`. An image's Access is null.
    template <typename Command>
    void enqueue_copy(const Access& from, const Access& to, std::string_view call, const Command& command);

    /// Precedes every other command and wait. `cause` names that, as in "a read".
    void release_held(const char* cause) noexcept;

    /// So that a blocking call that follows, which cannot be interrupted, is short.
    void wait_if_busy();
    /// `last`, unless it is null, has just been enqueued.
    void wait_through(const cl::Event& last);
    /// Waits for one command. Hooks::check_interrupt may end the wait.
    void wait_for(const cl::Event& event) const;
    /// The same in a blocking call, with no hooks. The event may be null.
    static void block_on(const cl::Event& event);

    struct Fetches {
        std::uint64_t count;
        cl::Event last;  ///< Null if another wait started them all.
    };
    /// Reads each fault record that is in use. Nothing if none is, and none is on its way.
    std::optional<Fetches> start_fetches();
    void collect_faults(bool precedes_read);
    void flush_prints();

    void place_in_banks(const PreparedLaunch& launch);
    void copy_by_host(const Access& from, const Access& to);

    /// With the lock held.
    void enqueue(Stream& stream, const PreparedLaunch& launch);
    /// The same once its caller has returned.
    void enqueue_held(Stream& stream, const PreparedLaunch& launch) noexcept;
    /// Tries a command twice if need be, and keeps a failure for the next wait.
    void insist(Stream& stream, const std::function<void()>& command) noexcept;

    // One command each, with no hooks, so any thread may call them.
    cl::Event marker() const;
    cl::Event start_read(cl_mem memory, std::size_t offset, std::size_t size, std::byte* host) const;
    cl::Event start_write(cl_mem memory, std::size_t offset, std::size_t size, const std::byte* host) const;
    void* block_and_map(cl_mem memory, const ByteRange& bytes, cl_map_flags flags) const;
    cl_int start_unmap(cl_mem memory, void* mapped) const;
    void require_unmap(cl_mem memory, void* mapped) const;
    void require_migration(cl_mem memory);
    void flush() const;
    cl_int finish() const;

    const Hardware& hardware_;
    cl_context context_;
    cl::CommandQueue handle_;
    std::function<void()> on_wait_;
    bool stages_transfers_;
    std::atomic<std::uint64_t> started_ = 0;  ///< Commands that were not waited for.
    std::atomic<std::uint64_t> ended_ = 0;    ///< How many of them are known to have ended.
    std::atomic<bool> has_printed_ = false;
    Staging staging_;
    std::unique_ptr<Banks> banks_;             ///< Null unless the device has them.
    std::unique_ptr<Pinned> fetched_records_;  ///< Null unless transfers are staged.

    /// Guards the rest, each Lineage, and each EntryPoint's arguments. It is held from setting a kernel's
    /// arguments to enqueueing it, so that no fault record is fetched ahead of its kernel.
    std::mutex mutex_;
    Faults faults_;
    std::deque<cl::Event> batch_ends_;
    cl::CommandQueue timing_handle_;  ///< See Stream.
    LostLaunch lost_launch_;
    Holder holder_;
};

/// The device and the context of another library's queue. One that is out of order is an ErrorKind::Value.
std::pair<Hardware, cl::Context> describe_queue(cl_command_queue handle);

}  // namespace clary::runtime
