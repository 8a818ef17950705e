#include "runtime/device/buffer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "runtime/device/device_state.hpp"
#include "runtime/support/hooks.hpp"

namespace clary::runtime {
namespace {

bool is_empty(const Region& region) {
    return region.width == 0 || region.rows == 0 || region.slices == 0;
}

/// From the region's first byte to its last.
std::size_t span_of(const Region& region) {
    if (is_empty(region)) return 0;
    const auto stack = [](std::size_t part, std::size_t count, std::size_t pitch) {
        std::size_t span = 0;
        if (count > 1 && pitch < part)
            throw Error(ErrorKind::Value, "The rows or slices of a region overlap.");
        if (__builtin_mul_overflow(count - 1, pitch, &span) || __builtin_add_overflow(span, part, &span))
            return SIZE_MAX;
        return span;
    };
    return stack(stack(region.width, region.rows, region.row_pitch), region.slices, region.slice_pitch);
}

bool is_packed(const Region& region) {
    return span_of(region) == region.width * region.rows * region.slices;
}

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

}  // namespace

Buffer::Buffer(std::shared_ptr<Device> device, std::size_t size) : device_(std::move(device)) {
    require_unforked();
    if (size != 0) allocation_ = device_->state().pool.take(size);
    place_.root = allocation_.memory;
}

Buffer::Buffer(std::shared_ptr<Device> device, cl_mem memory, std::size_t size, Owner owner)
    : device_(std::move(device)), allocation_{memory, size, next_allocation_serial()}, owner_(owner) {}

std::shared_ptr<Buffer> Buffer::adopt(std::shared_ptr<Device> device, cl_mem memory) {
    require_unforked();
    if (memory == nullptr) return std::make_shared<Buffer>(std::move(device), 0);
    constexpr std::string_view call = "clGetMemObjectInfo";
    cl::Buffer held(memory, true);
    if (query<CL_MEM_TYPE>(held, call) != CL_MEM_OBJECT_BUFFER)
        throw Error(ErrorKind::Type, "Expected an OpenCL buffer, got an image or a pipe.");
    if (query<CL_MEM_CONTEXT>(held, call)() != device->context()) {
        throw Error(ErrorKind::Value, "The buffer belongs to another OpenCL context than the device.");
    }
    const cl_mem_flags flags = query<CL_MEM_FLAGS>(held, call);
    const std::size_t size = query<CL_MEM_SIZE>(held, call);
    Place place{.start = query<CL_MEM_OFFSET>(held, call)};
    cl_mem parent = nullptr;
    check(held.getInfo(CL_MEM_ASSOCIATED_MEMOBJECT, &parent), call);
    place.root = parent == nullptr ? memory : parent;
    const bool is_on_host = (flags & CL_MEM_USE_HOST_PTR) != 0;
    if (is_on_host) place = {.start = reinterpret_cast<std::uintptr_t>(query<CL_MEM_HOST_PTR>(held, call))};

    std::shared_ptr<Buffer> buffer(new Buffer(std::move(device), std::exchange(held(), nullptr), size,
                                              is_on_host ? Owner::Host : Owner::Foreign));
    buffer->place_ = place;
    buffer->writable_ = (flags & CL_MEM_READ_ONLY) == 0;
    buffer->readable_ = (flags & CL_MEM_WRITE_ONLY) == 0;
    return buffer;
}

std::shared_ptr<Buffer> Buffer::over_host(std::shared_ptr<Device> device, void* host, std::size_t size) {
    require_unforked();
    if (size == 0) return std::make_shared<Buffer>(std::move(device), 0);
    const auto address = reinterpret_cast<std::uintptr_t>(host);
    if (address % device->hardware().alignment != 0) {
        throw Error(ErrorKind::Value,
                    fmt::format("Host memory must be aligned to {} bytes.", device->hardware().alignment));
    }
    cl_int status = CL_SUCCESS;
    cl_mem memory =
        clCreateBuffer(device->context(), CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, size, host, &status);
    check(status, "clCreateBuffer");
    std::shared_ptr<Buffer> buffer(new Buffer(std::move(device), memory, size, Owner::Host));
    buffer->place_.start = address;
    return buffer;
}

Buffer::~Buffer() {
    if (allocation_.memory == nullptr || system::forked) return;
    for (const Mapping& mapping : maps_)
        clEnqueueUnmapMemObject(device_->queue(), allocation_.memory, mapping.data, 0, nullptr, nullptr);
    if (owner_ == Owner::Host) run_blocking([&] { device_->state().queue.catch_up(); });
    if (owner_ == Owner::Pool || owner_ == Owner::Shared) {
        device_->state().pool.give_back(allocation_, owner_ == Owner::Pool);
    } else {
        clReleaseMemObject(allocation_.memory);
    }
}

cl_mem Buffer::share() {
    if (owner_ == Owner::Pool) owner_ = Owner::Shared;
    return allocation_.memory;
}

void Buffer::require_range(std::size_t offset, std::size_t size) const {
    require_unforked();
    if (offset > allocation_.size || size > allocation_.size - offset) {
        throw Error(ErrorKind::Value, fmt::format("{} bytes at offset {} do not fit in a buffer of {} bytes.",
                                                  size, offset, allocation_.size));
    }
}

void Buffer::require_unmapped(std::size_t offset, std::size_t size) const {
    require_range(offset, size);
    if (is_mapped())
        throw Error(ErrorKind::Value, "The buffer is mapped. Unmap it before the device uses it.");
}

void Buffer::read(const Region& region, void* destination) const {
    require_unmapped(region.offset, span_of(region));
    DeviceState& state = device_->state();
    auto* host = static_cast<std::byte*>(destination);
    const auto settle = [&] { state.settle(access(region.offset, span_of(region))); };
    if (!is_empty(region) && is_packed(region) && state.stages_transfers())
        return state.staging.download(allocation_.memory, region.offset, span_of(region), host, settle);
    settle();
    if (is_empty(region)) return;
    run_blocking([&] {
        if (is_packed(region)) {
            check(clEnqueueReadBuffer(device_->queue(), allocation_.memory, CL_TRUE, region.offset,
                                      span_of(region), host, 0, nullptr, nullptr),
                  "clEnqueueReadBuffer");
        } else {
            check(move_rectangles(clEnqueueReadBufferRect, device_->queue(), allocation_, region, host),
                  "clEnqueueReadBufferRect");
        }
    });
}

void Buffer::write(const Region& region, const void* source) {
    require_unmapped(region.offset, span_of(region));
    if (is_empty(region)) return;
    DeviceState& state = device_->state();
    const auto* host = static_cast<const std::byte*>(source);
    if (is_packed(region) && state.stages_transfers()) {
        return state.staging.upload(allocation_.memory, region.offset, span_of(region), host);
    }
    state.queue.drain_if_busy();
    run_blocking([&] {
        if (is_packed(region)) {
            check(clEnqueueWriteBuffer(device_->queue(), allocation_.memory, CL_TRUE, region.offset,
                                       span_of(region), host, 0, nullptr, nullptr),
                  "clEnqueueWriteBuffer");
        } else {
            check(move_rectangles(clEnqueueWriteBufferRect, device_->queue(), allocation_, region, host),
                  "clEnqueueWriteBufferRect");
        }
    });
}

void Buffer::fill(std::size_t offset, std::size_t size, std::span<const std::byte> pattern) {
    require_unmapped(offset, size);
    const std::size_t period = pattern.size();
    if (period == 0 || size % period != 0) {
        throw Error(ErrorKind::Value,
                    fmt::format("A pattern of {} bytes cannot fill {} bytes.", period, size));
    }
    if (size == 0) return;
    if (std::has_single_bit(period) && period <= 128 && offset % period == 0) {
        device_->state().queue.admit();
        return check(clEnqueueFillBuffer(device_->queue(), allocation_.memory, pattern.data(), period, offset,
                                         size, 0, nullptr, nullptr),
                     "clEnqueueFillBuffer");
    }
    // OpenCL takes no other pattern, so write it once and keep doubling it.
    write({offset, period}, pattern.data());
    for (std::size_t done = period; done < size; done *= 2)
        copy_from(*this, offset, offset + done, std::min(done, size - done));
}

void Buffer::zero() {
    constexpr std::array<std::byte, 4> zeros{};
    fill(0, size(), std::span(zeros).first(size() % zeros.size() == 0 ? zeros.size() : 1));
}

void Buffer::copy_from(const Buffer& source, std::size_t source_offset, std::size_t offset,
                       std::size_t size) {
    require_unmapped(offset, size);
    source.require_unmapped(source_offset, size);
    if (source.device_ != device_) throw Error(ErrorKind::Value, "The two buffers are on different devices.");
    if (size == 0) return;
    const std::uintptr_t from = source.place_.start + source_offset;
    const std::uintptr_t to = place_.start + offset;
    if (source.place_.root == place_.root && from < to + size && to < from + size) {
        Buffer between(device_, size);
        between.copy_from(source, source_offset, 0, size);
        return copy_from(between, 0, offset, size);
    }
    device_->state().queue.admit();
    if (!source.lineage_.is_empty()) {
        Faults::Command command(device_->state().faults);
        command.reads(source.access(source_offset, size));
        command.writes(access(offset, size));
    }
    check(clEnqueueCopyBuffer(device_->queue(), source.allocation_.memory, allocation_.memory, source_offset,
                              offset, size, 0, nullptr, nullptr),
          "clEnqueueCopyBuffer");
}

void* Buffer::map(std::size_t offset, std::size_t size, bool writable) {
    require_range(offset, size);
    device_->state().settle(access(offset, size));
    if (size == 0) return nullptr;
    if (const std::lock_guard lock(maps_mutex_);
        std::any_of(maps_.begin(), maps_.end(), [&](const Mapping& other) {
            return (writable || other.writable) && offset < other.end && other.begin < offset + size;
        })) {
        throw Error(ErrorKind::Value, "Part of this memory is mapped already. Unmap that first.");
    }
    void* mapped = nullptr;
    cl_int status = CL_SUCCESS;
    run_blocking([&] {
        mapped = clEnqueueMapBuffer(device_->queue(), allocation_.memory, CL_TRUE,
                                    writable ? CL_MAP_READ | CL_MAP_WRITE : CL_MAP_READ, offset, size, 0,
                                    nullptr, nullptr, &status);
    });
    check(status, "clEnqueueMapBuffer");
    const std::lock_guard lock(maps_mutex_);
    maps_.push_back({mapped, offset, offset + size, writable});
    is_mapped_ = true;
    return mapped;
}

void Buffer::unmap(void* mapped) {
    if (mapped == nullptr) return;
    device_->state().queue.admit();
    const std::lock_guard lock(maps_mutex_);
    const auto found =
        std::find_if(maps_.begin(), maps_.end(), [&](const Mapping& one) { return one.data == mapped; });
    if (found == maps_.end()) throw Error(ErrorKind::Value, "The pointer is not a mapping of this buffer.");
    check(clEnqueueUnmapMemObject(device_->queue(), allocation_.memory, mapped, 0, nullptr, nullptr),
          "clEnqueueUnmapMemObject");
    maps_.erase(found);
    is_mapped_ = !maps_.empty();
}

void Buffer::update_host() {
    unmap(map(0, size(), false));
}

}  // namespace clary::runtime
