#include "runtime/device/buffer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "runtime/device/device_state.hpp"

namespace clary::runtime {

Buffer::Buffer(std::shared_ptr<Device> device, std::size_t size) : device_(std::move(device)) {
    require_unforked();
    if (size != 0) allocation_ = device_->state().pool.take(size);
    place_.root = allocation_.memory;
}

Buffer::Buffer(std::shared_ptr<Device> device, cl_mem memory, std::size_t size, Owner owner)
    : device_(std::move(device)),
      allocation_{.memory = memory, .size = size, .serial = next_allocation_serial(), .is_exposed = true},
      owner_(owner) {}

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
    if (system::forked) return;
    // Even an empty one, since held launches point into it.
    queue().retire(allocation_.memory, maps_, owner_ == Owner::Host);
    if (allocation_.memory == nullptr) return;
    if (owner_ == Owner::Pool || owner_ == Owner::Shared) {
        device_->state().pool.give_back(allocation_, owner_ == Owner::Pool);
    } else {
        clReleaseMemObject(allocation_.memory);
    }
}

Queue& Buffer::queue() const {
    return device_->state().queue;
}

cl_mem Buffer::share() {
    if (owner_ == Owner::Pool) owner_ = Owner::Shared;
    queue().expose(allocation_);
    return allocation_.memory;
}

std::pair<cl_command_queue, cl_mem> Buffer::lend() {
    return {queue().lend_handle(), allocation_.memory};
}

Access Buffer::checked_access(std::size_t offset, std::size_t size) const {
    require_unforked();
    if (offset > allocation_.size || size > allocation_.size - offset) {
        throw Error(ErrorKind::Value, fmt::format("{} bytes at offset {} do not fit in a buffer of {} bytes.",
                                                  size, offset, allocation_.size));
    }
    return access({offset, offset + size});
}

Access Buffer::unmapped_access(std::size_t offset, std::size_t size) const {
    const Access checked = checked_access(offset, size);
    if (is_mapped())
        throw Error(ErrorKind::Value, "The buffer is mapped. Unmap it before the device uses it.");
    return checked;
}

void Buffer::read(const Region& region, void* destination) const {
    queue().read(unmapped_access(region.offset, region.span()), region, static_cast<std::byte*>(destination));
}

bool Buffer::peek(void* destination) const {
    return queue().peek(unmapped_access(0, size()), static_cast<std::byte*>(destination));
}

void Buffer::write(const Region& region, const void* source) {
    queue().write(unmapped_access(region.offset, region.span()), region,
                  static_cast<const std::byte*>(source));
}

void Buffer::fill(std::size_t offset, std::size_t size, std::span<const std::byte> pattern) {
    const Access to = unmapped_access(offset, size);
    const std::size_t period = pattern.size();
    if (period == 0 || size % period != 0) {
        throw Error(ErrorKind::Value,
                    fmt::format("A pattern of {} bytes cannot fill {} bytes.", period, size));
    }
    if (size == 0) return;
    if (std::has_single_bit(period) && period <= 128 && offset % period == 0)
        return queue().fill(to, pattern);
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
    const Access to = unmapped_access(offset, size);
    const Access from = source.unmapped_access(source_offset, size);
    if (source.device_ != device_) throw Error(ErrorKind::Value, "The two buffers are on different devices.");
    if (size == 0) return;
    if (!source.place_.locate(from.bytes).overlaps(place_.locate(to.bytes))) return queue().copy(from, to);
    Buffer between(device_, size);
    between.copy_from(source, source_offset, 0, size);
    copy_from(between, 0, offset, size);
}

void* Buffer::map(std::size_t offset, std::size_t size, bool writable) {
    const Access wanted = checked_access(offset, size);
    if (const std::lock_guard lock(mutex_);
        std::any_of(maps_.begin(), maps_.end(), [&](const Mapping& other) {
            return (writable || other.writable) && wanted.bytes.overlaps(other.bytes);
        })) {
        throw Error(ErrorKind::Value, "Part of this memory is mapped already. Unmap that first.");
    }
    void* mapped = queue().map(wanted, writable);
    if (size == 0) return nullptr;
    const std::lock_guard lock(mutex_);
    maps_.push_back({mapped, wanted.bytes, writable});
    is_mapped_ = true;
    return mapped;
}

void Buffer::unmap(void* mapped) {
    if (mapped == nullptr) return;
    require_unforked();
    const std::lock_guard lock(mutex_);
    const auto found =
        std::find_if(maps_.begin(), maps_.end(), [&](const Mapping& one) { return one.data == mapped; });
    if (found == maps_.end()) throw Error(ErrorKind::Value, "The pointer is not a mapping of this buffer.");
    queue().unmap(allocation_.memory, mapped);
    maps_.erase(found);
    is_mapped_ = !maps_.empty();
}

void Buffer::update_host() {
    unmap(map(0, size(), false));
}

}  // namespace clary::runtime
