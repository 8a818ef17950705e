// The queue's lifetime, and its waits.
#include "runtime/queue/queue.hpp"

#include <cstdio>
#include <utility>

#include "runtime/queue/events.hpp"
#include "runtime/support/hooks.hpp"

namespace clary::runtime {

namespace {

constexpr const char* is_shared_queue = "the device's queue is shared with another library, such as PyOpenCL";

}  // namespace

std::pair<Hardware, cl::Context> describe_queue(cl_command_queue handle) {
    const cl::CommandQueue queue(handle, true);
    constexpr std::string_view call = "clGetCommandQueueInfo";
    if ((query<CL_QUEUE_PROPERTIES>(queue, call) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0) {
        throw Error(ErrorKind::Value,
                    "Clary needs a queue that runs its commands in order, and this one is out of order.");
    }
    return {describe_hardware(query<CL_QUEUE_DEVICE>(queue, call)()), query<CL_QUEUE_CONTEXT>(queue, call)};
}

Queue::Queue(const Hardware& hardware, cl_context context, cl_command_queue adopted,
             std::function<void()> on_wait, ScratchSource scratch)
    : hardware_(hardware),
      context_(context),
      handle_(adopted != nullptr ? cl::CommandQueue(adopted, true) : new_handle(0)),
      on_wait_(std::move(on_wait)),
      stages_transfers_(hardware.kind == manifest::DeviceKind::Gpu && !hardware.shares_host_memory),
      staging_(*this),
      banks_(hardware.quirks.has_memory_banks ? std::make_unique<Banks>(*this) : nullptr),
      faults_(context),
      holder_(*this, std::move(scratch)) {
    if (adopted != nullptr) holder_.stop(is_shared_queue);
    if (!stages_transfers_) return;
    // Now, because mapping waits for the queue. Further records arrive in plain memory, which is slower.
    constexpr std::size_t pinned_records = 64;
    fetched_records_ = std::make_unique<Pinned>(*this, pinned_records * sizeof(manifest::FaultRecord));
    faults_.fetch_into({fetched_records_->data, fetched_records_->size});
}

cl::CommandQueue Queue::new_handle(cl_command_queue_properties properties) const {
    cl_int status = CL_SUCCESS;
    cl::CommandQueue queue(clCreateCommandQueue(context_, hardware_.id, properties, &status));
    check(status, "clCreateCommandQueue");
    return queue;
}

cl_command_queue Queue::export_handle() {
    require_unforked();
    const std::lock_guard lock(mutex_);
    holder_.stop(is_shared_queue);
    return handle_();
}

void Queue::expose(Allocation& allocation) {
    require_unforked();
    if (banks_) banks_->hand_over(allocation);
    const std::lock_guard lock(mutex_);
    holder_.forget(allocation.memory, "the sharing of an array");
    allocation.is_exposed = true;
}

cl_command_queue Queue::lend_handle() {
    require_unforked();
    release_held("another library's work");
    return handle_();
}

void Queue::set_builder(FusedBuilder builder) {
    const std::lock_guard lock(mutex_);
    holder_.builder = std::move(builder);
}

FusionStatus Queue::fusion_status() {
    require_unforked();
    release_held("a wait");
    const std::lock_guard lock(mutex_);
    return holder_.status();
}

void Queue::release_held(const char* cause) noexcept {
    if (!holder_.is_watching() || system::forked) return;
    const std::lock_guard lock(mutex_);
    holder_.interrupt(cause);
}

void Queue::close() noexcept {
    {
        const std::lock_guard lock(mutex_);
        holder_.stop("the device is closed");
    }
    holder_.close();
    finish();
    if (has_printed_) std::fflush(stdout);
    try {
        if (const std::optional<Fetches> fetches = start_fetches()) {
            check(finish(), "clFinish");
            faults_.end_fetches(fetches->count);
        }
    } catch (const std::exception& error) {
        std::fprintf(stderr, "clary: %s\n", error.what());
    }
    lost_launch_.report_unseen();
    for (const Fault& fault : faults_.take_unseen()) report_unseen(fault);
}

void Queue::wait_and_check(const Access& read) {
    const ObservedCall call(Activity::Kind::Wait, hardware_);
    collect_faults(read.lineage != nullptr);
    const std::lock_guard lock(mutex_);
    lost_launch_.raise();
    faults_.raise(read);
}

std::vector<Fault> Queue::take_unseen_faults() {
    collect_faults(false);
    const std::lock_guard lock(mutex_);
    lost_launch_.report_unseen();
    return faults_.take_unseen();
}

void Queue::collect_faults(bool precedes_read) {
    require_unforked();
    release_held("a wait");
    flush_prints();
    if (const std::optional<Fetches> fetches = start_fetches()) {
        wait_through(fetches->last);
        const std::lock_guard lock(mutex_);
        faults_.end_fetches(fetches->count);
    } else if (precedes_read) {
        wait_if_busy();  // The read itself follows whatever another library has enqueued.
    } else {
        wait();
    }
    on_wait_();
}

std::optional<Queue::Fetches> Queue::start_fetches() {
    const std::lock_guard lock(mutex_);
    if (!faults_.has_records_in_use()) return std::nullopt;
    cl::Event last;
    const std::uint64_t count = faults_.start_fetches([&](cl_mem record, void* host, bool is_last) {
        check(clEnqueueReadBuffer(handle_(), record, CL_FALSE, 0, sizeof(manifest::FaultRecord), host, 0,
                                  nullptr, is_last ? &last() : nullptr),
              "clEnqueueReadBuffer");
    });
    return Fetches{count, std::move(last)};
}

/// Some drivers print only in clFinish, and some leave the text in C's buffer.
void Queue::flush_prints() {
    if (!has_printed_.exchange(false)) return;
    wait();
    // Only if need be, since PoCL's clFinish would not end while another thread keeps launching.
    if (!hardware_.quirks.prints_at_once) run_blocking([&] { check(finish(), "clFinish"); });
    std::fflush(stdout);
}

void Queue::wait() {
    const ObservedCall call(Activity::Kind::Wait, hardware_);
    wait_through({});
}

void Queue::wait_if_busy() {
    if (ended_ != started_) wait();
}

void Queue::wait_through(const cl::Event& last) {
    require_unforked();
    const std::uint64_t started = started_;
    if (last() == nullptr) release_held("a wait");
    if (last() != nullptr) {
        wait_for(last);
    } else if (hooks().check_interrupt != nullptr) {
        wait_for(marker());
    } else {
        run_blocking([&] { check(finish(), "clFinish"); });
    }
    ended_ = started;
}

void Queue::wait_for(const cl::Event& event) const {
    run_blocking([&] {
        if (hooks().check_interrupt != nullptr) {
            flush();
            hardware_.kind == manifest::DeviceKind::Cpu ? sleep_until_ended(event) : poll_until_ended(event);
        }
        block_on(event);  // Only this makes the command's writes visible, and reports its failure.
    });
}

void Queue::wait_without_hooks() noexcept {
    release_held("a wait");
    cl::Event last;
    if (handle_.enqueueMarkerWithWaitList(nullptr, &last) != CL_SUCCESS || last.wait() != CL_SUCCESS)
        finish();
}

void Queue::end_batch() {
    cl::Event oldest;
    {
        const std::lock_guard lock(mutex_);
        batch_ends_.push_back(marker());
        if (batch_ends_.size() > 2) {
            oldest = std::move(batch_ends_.front());
            batch_ends_.pop_front();
        }
    }
    flush();
    if (oldest() != nullptr) wait_for(oldest);
}

void Queue::block_on(const cl::Event& event) {
    if (event() != nullptr) check(event.wait(), "clWaitForEvents");
}

cl::Event Queue::marker() const {
    cl::Event event;
    check(handle_.enqueueMarkerWithWaitList(nullptr, &event), "clEnqueueMarkerWithWaitList");
    return event;
}

void Queue::flush() const {
    check(handle_.flush(), "clFlush");
}

cl_int Queue::finish() const {
    return handle_.finish();
}

}  // namespace clary::runtime
