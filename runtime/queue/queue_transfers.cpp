// The queue's commands on memory.
#include <algorithm>
#include <array>
#include <string>

#include "runtime/queue/queue.hpp"
#include "runtime/support/hooks.hpp"

namespace clary::runtime {
namespace {

/// Moves a region with clEnqueueReadBufferRect or clEnqueueWriteBufferRect.
template <typename Transfer, typename Byte>
cl_int move_rectangles(Transfer transfer, cl_command_queue queue, const Allocation& buffer, Region region,
                       Byte* host) {
    if (region.rows == 1)
        region = {region.offset, region.width, region.slices,
                  region.slices > 1 ? region.slice_pitch : region.width};
    const bool is_deep = region.slices > 1;
    std::size_t& count = is_deep ? region.slices : region.rows;
    const std::size_t pitch = is_deep ? region.slice_pitch : region.row_pitch;
    // OpenCL wants a slice pitch that is a whole number of rows, and NVIDIA room for the whole of the last
    // pitch.
    const bool is_uneven = pitch % region.row_pitch != 0;
    if (is_uneven || region.offset + count * pitch > buffer.size) {
        const std::size_t total = count, start = region.offset,
                          bytes = region.width * (is_deep ? region.rows : 1);
        cl_int status = CL_SUCCESS;
        for (std::size_t done = 0; done < total && status == CL_SUCCESS; done += count) {
            count = is_uneven || done > 0 ? 1 : total - 1;
            region.offset = start + done * pitch;
            status = move_rectangles(transfer, queue, buffer, region, host + done * bytes);
        }
        return status;
    }
    const std::size_t within = is_deep ? region.offset % pitch : region.offset;
    const std::array origin{within % region.row_pitch, within / region.row_pitch,
                            is_deep ? region.offset / pitch : 0};
    const std::array size{region.width, region.rows, region.slices};
    const std::array<std::size_t, 3> corner{};
    return transfer(queue, buffer.memory, CL_TRUE, origin.data(), corner.data(), size.data(),
                    region.row_pitch, is_deep ? pitch : 0, 0, 0, host, 0, nullptr, nullptr);
}

/// Moves a region in blocking calls of `packed`, which is named `call`, or of its form for rectangles.
template <typename Packed, typename Strided, typename Byte>
void move_region(Packed packed, Strided strided, std::string_view call, cl_command_queue queue,
                 const Access& access, const Region& region, Byte* host) {
    cl_int status = CL_SUCCESS;
    run_blocking([&] {
        status = region.is_packed() ? packed(queue, access.memory(), CL_TRUE, region.offset,
                                             access.bytes.size(), host, 0, nullptr, nullptr)
                                    : move_rectangles(strided, queue, *access.allocation, region, host);
    });
    if (status != CL_SUCCESS) fail_call(status, std::string(call) + (region.is_packed() ? "" : "Rect"));
}

}  // namespace

void Queue::read(const Access& from, const Region& region, std::byte* host) {
    const ObservedCall call(Activity::Kind::Read, hardware_, region.width * region.rows * region.slices);
    release_held("a read");
    if (stages_transfers_ && !region.is_empty() && region.is_packed()) return staging_.download(from, host);
    wait_and_check(from);
    if (region.is_empty()) return;
    if (banks_) return banks_->read(from, region, host);
    move_region(clEnqueueReadBuffer, clEnqueueReadBufferRect, "clEnqueueReadBuffer", handle_(), from, region,
                host);
}

bool Queue::peek(const Access& from, std::byte* host) {
    collect_faults(true);
    if (from.bytes.size() == 0) return false;
    if (banks_) {
        banks_->read(from, {from.bytes.begin, from.bytes.size()}, host);
    } else {
        run_blocking([&] { block_on(start_read(from.memory(), from.bytes.begin, from.bytes.size(), host)); });
    }
    const std::lock_guard lock(mutex_);
    std::vector<Outcome*> outcomes;
    from.lineage->gather(from.bytes, outcomes);
    return std::ranges::any_of(outcomes, &Outcome::has_unseen_fault);
}

void Queue::write(const Access& to, const Region& region, const std::byte* host) {
    if (region.is_empty()) return;
    const ObservedCall call(Activity::Kind::Write, hardware_, region.width * region.rows * region.slices);
    release_held("a write from the host");
    if (stages_transfers_ && region.is_packed()) return staging_.upload(to, host);
    if (banks_) return banks_->write(to, region, host);
    wait_if_busy();
    move_region(clEnqueueWriteBuffer, clEnqueueWriteBufferRect, "clEnqueueWriteBuffer", handle_(), to, region,
                host);
}

void Queue::fill(const Access& to, std::span<const std::byte> pattern) {
    throttle();
    ObservedCall call(Activity::Kind::Fill, hardware_, to.bytes.size());
    if (banks_) return banks_->fill(to, pattern);
    const std::lock_guard lock(mutex_);
    holder_.interrupt("a fill of an array");
    Stream stream(*this, call.is_observed());
    check(clEnqueueFillBuffer(stream.handle(), to.memory(), pattern.data(), pattern.size(), to.bytes.begin,
                              to.bytes.size(), 0, nullptr, stream.event()),
          "clEnqueueFillBuffer");
    if (call.is_observed()) call.activity.timer = stream.timer();
}

template <typename Command>
void Queue::enqueue_copy(const Access& from, const Access& to, std::string_view call,
                         const Command& command) {
    throttle();
    ObservedCall observed(Activity::Kind::Copy, hardware_, std::max(from.bytes.size(), to.bytes.size()));
    const std::lock_guard lock(mutex_);
    holder_.interrupt("a copy of an array, which a swap might replace,");
    Faults::Trace trace(faults_);
    trace.reads(from);
    trace.writes(to);
    Stream stream(*this, observed.is_observed());
    check(command(stream), call);
    if (observed.is_observed()) observed.activity.timer = stream.timer();
}

void Queue::copy(const Access& from, const Access& to) {
    if (banks_ && !(banks_->is_resident(from.memory()) && banks_->is_resident(to.memory())))
        return copy_by_host(from, to);
    enqueue_copy(from, to, "clEnqueueCopyBuffer", [&](Stream& stream) {
        return clEnqueueCopyBuffer(stream.handle(), from.memory(), to.memory(), from.bytes.begin,
                                   to.bytes.begin, to.bytes.size(), 0, nullptr, stream.event());
    });
}

void Queue::copy_rows(const Access& from, const Access& to, std::size_t rows) {
    if (from.bytes.size() == to.bytes.size()) return copy(from, to);
    const std::size_t from_pitch = from.bytes.size() / rows, to_pitch = to.bytes.size() / rows;
    const std::array<std::size_t, 3> source{from.bytes.begin}, target{to.bytes.begin},
        region{std::min(from_pitch, to_pitch), rows, 1};
    enqueue_copy(from, to, "clEnqueueCopyBufferRect", [&](Stream& stream) {
        return clEnqueueCopyBufferRect(stream.handle(), from.memory(), to.memory(), source.data(),
                                       target.data(), region.data(), from_pitch, 0, to_pitch, 0, 0, nullptr,
                                       stream.event());
    });
}

void Queue::copy_to_image(const Access& from, cl_mem image, const std::array<std::size_t, 3>& region) {
    const std::array<std::size_t, 3> corner{};
    enqueue_copy(from, {}, "clEnqueueCopyBufferToImage", [&](Stream& stream) {
        return clEnqueueCopyBufferToImage(stream.handle(), from.memory(), image, from.bytes.begin,
                                          corner.data(), region.data(), 0, nullptr, stream.event());
    });
}

void Queue::copy_from_image(cl_mem image, const std::array<std::size_t, 3>& region, const Access& to) {
    const std::array<std::size_t, 3> corner{};
    enqueue_copy({}, to, "clEnqueueCopyImageToBuffer", [&](Stream& stream) {
        return clEnqueueCopyImageToBuffer(stream.handle(), image, to.memory(), corner.data(), region.data(),
                                          to.bytes.begin, 0, nullptr, stream.event());
    });
}

void* Queue::map(const Access& access, bool writable) {
    const ObservedCall call(Activity::Kind::Map, hardware_, access.bytes.size());
    release_held("a read");
    wait_and_check(access);
    if (access.bytes.size() == 0) return nullptr;
    void* mapped = banks_ ? banks_->map(access) : nullptr;
    const cl_map_flags flags = writable ? CL_MAP_READ | CL_MAP_WRITE : CL_MAP_READ;
    if (mapped == nullptr)
        run_blocking([&] { mapped = block_and_map(access.memory(), access.bytes, flags); });
    return mapped;
}

void Queue::copy_by_host(const Access& from, const Access& to) {
    const ObservedCall call(Activity::Kind::Copy, hardware_, to.bytes.size());
    banks_->copy(from, to);
    const std::lock_guard lock(mutex_);
    Faults::Trace trace(faults_);
    trace.reads(from);
    trace.writes(to);
}

void Queue::unmap(cl_mem memory, void* mapped) {
    if (banks_ && banks_->unmap(memory)) return;
    ++started_;  // With no throttle, since each map has waited.
    require_unmap(memory, mapped);
}

cl_int Queue::migrate(cl_mem memory) {
    return clEnqueueMigrateMemObjects(handle_(), 1, &memory, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 0,
                                      nullptr, nullptr);
}

void Queue::retire(cl_mem memory, std::span<const Mapping> mappings, bool is_on_host) noexcept {
    if (holder_.is_watching()) {
        const std::lock_guard lock(mutex_);
        holder_.forget(memory, "the freeing of one of its arrays");
    }
    if (banks_ && (memory == nullptr || banks_->forget(memory))) return;
    for (const Mapping& mapping : mappings) start_unmap(memory, mapping.data);
    // Memory in a bank is released at once, and that driver's queued transfers hold no reference to it.
    if (is_on_host || banks_) run_blocking([&] { wait_without_hooks(); });
}

void Queue::trim() {
    run_blocking([&] { staging_.empty(); });
}

cl::Event Queue::start_read(cl_mem memory, std::size_t offset, std::size_t size, std::byte* host) const {
    cl::Event event;
    check(clEnqueueReadBuffer(handle_(), memory, CL_FALSE, offset, size, host, 0, nullptr, &event()),
          "clEnqueueReadBuffer");
    return event;
}

cl::Event Queue::start_write(cl_mem memory, std::size_t offset, std::size_t size,
                             const std::byte* host) const {
    cl::Event event;
    check(clEnqueueWriteBuffer(handle_(), memory, CL_FALSE, offset, size, host, 0, nullptr, &event()),
          "clEnqueueWriteBuffer");
    return event;
}

void* Queue::block_and_map(cl_mem memory, const ByteRange& bytes, cl_map_flags flags) const {
    cl_int status = CL_SUCCESS;
    void* mapped = clEnqueueMapBuffer(handle_(), memory, CL_TRUE, flags, bytes.begin, bytes.size(), 0,
                                      nullptr, nullptr, &status);
    check(status, "clEnqueueMapBuffer");
    return mapped;
}

cl_int Queue::start_unmap(cl_mem memory, void* mapped) const {
    return clEnqueueUnmapMemObject(handle_(), memory, mapped, 0, nullptr, nullptr);
}

void Queue::require_unmap(cl_mem memory, void* mapped) const {
    check(start_unmap(memory, mapped), "clEnqueueUnmapMemObject");
}

void Queue::require_migration(cl_mem memory) {
    check(migrate(memory), "clEnqueueMigrateMemObjects");
}

}  // namespace clary::runtime
