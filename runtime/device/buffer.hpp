// Device memory, in bytes.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "runtime/device/device.hpp"
#include "runtime/queue/lineage.hpp"
#include "runtime/queue/region.hpp"

namespace clary::runtime {

class Queue;
struct DeviceImage;
struct ImageLayout;

/// Where a buffer's bytes lie. Buffers with different roots cannot overlap.
struct Place {
    /// A range of the buffer, in a form that can be compared with those of other buffers.
    ByteRange locate(const ByteRange& bytes) const { return {start + bytes.begin, start + bytes.end, root}; }

    const void* root = nullptr;
    std::uintptr_t start = 0;
};

class Buffer {
public:
    /// Memory from the device's pool, with any contents. The size may be zero.
    Buffer(std::shared_ptr<Device> device, std::size_t size);

    /// Shares another library's buffer, which must be of the device's context. If it lies over host memory,
    /// the destructor waits for the device.
    static std::shared_ptr<Buffer> adopt(std::shared_ptr<Device> device, cl_mem memory);

    /// Lets kernels work on host memory, with no copy on a CPU. `host` is aligned to Hardware::alignment
    /// and outlives the buffer, whose destructor waits for the device. See `update_host`.
    static std::shared_ptr<Buffer> over_host(std::shared_ptr<Device> device, void* host, std::size_t size);

    Buffer(const Buffer&) = delete;
    Buffer& operator=(const Buffer&) = delete;
    /// Work in flight may still use the memory.
    ~Buffer();

    const std::shared_ptr<Device>& device() const { return device_; }
    std::size_t size() const { return allocation_.size; }
    const Allocation& allocation() const { return allocation_; }
    const Place& place() const { return place_; }
    Access access(const ByteRange& bytes) const { return {&allocation_, &lineage_, bytes}; }
    /// False for an adopted buffer that was made with CL_MEM_READ_ONLY.
    bool writable() const { return writable_; }
    /// Likewise for CL_MEM_WRITE_ONLY.
    bool readable() const { return readable_; }

    /// The handle, for another library to retain; null if empty. The memory is then never pooled.
    cl_mem share();
    /// The handles for commands that another library enqueues at once, and after which it keeps nothing.
    std::pair<cl_command_queue, cl_mem> lend();

    /// Waits for earlier work. In place of reading, it throws a Fault of this thread, or of the launches that
    /// the bytes came from.
    void read(const Region& region, void* destination) const;
    /// Reads it all, and leaves every fault for later. Returns whether an unseen one is behind the bytes.
    bool peek(void* destination) const;
    /// The source may be reused once this returns.
    void write(const Region& region, const void* source);

    /// Repeats the pattern over `size` bytes, a whole number of times. Does not wait.
    void fill(std::size_t offset, std::size_t size, std::span<const std::byte> pattern);
    void zero();
    /// The ranges may overlap. Does not wait.
    void copy_from(const Buffer& source, std::size_t source_offset, std::size_t offset, std::size_t size);

    /// Waits like `read`, and gives host access until `unmap`. Null if the size is zero. Kernels refuse a
    /// buffer while it is mapped.
    void* map(std::size_t offset, std::size_t size, bool writable);
    void unmap(void* mapped);
    bool is_mapped() const { return is_mapped_; }

    /// For a buffer over host memory: waits like `read`, and makes the kernels' writes visible there.
    void update_host();

    /// Promises that the contents stay as they are until the next call, so that their images may be kept.
    void keep_images();
    /// An image with the bytes from `offset` on. Unless one is kept, they are copied to it. Does not wait.
    std::shared_ptr<const DeviceImage> image(std::size_t offset, const ImageLayout& wanted) const;
    /// Copies an image back. Does not wait.
    void assign(std::size_t offset, const DeviceImage& image) const;

private:
    enum class Owner : std::uint8_t { Pool, Shared, Foreign, Host };

    Buffer(std::shared_ptr<Device> device, cl_mem memory, std::size_t size, Owner owner);

    Queue& queue() const;
    /// These throw unless the buffer holds the bytes.
    Access checked_access(std::size_t offset, std::size_t size) const;
    Access unmapped_access(std::size_t offset, std::size_t size) const;

    std::shared_ptr<Device> device_;
    Allocation allocation_;
    Place place_;
    mutable Lineage lineage_;
    std::atomic<Owner> owner_ = Owner::Pool;
    mutable std::mutex mutex_;  ///< Guards the mappings and the images.
    std::vector<Mapping> maps_;
    mutable std::vector<std::shared_ptr<const DeviceImage>> images_;  ///< Of its first bytes.
    std::atomic<std::uint64_t> promises_ = 0;                         ///< The calls of `keep_images`.
    std::atomic<bool> is_mapped_ = false;
    bool writable_ = true;
    bool readable_ = true;
};

}  // namespace clary::runtime
