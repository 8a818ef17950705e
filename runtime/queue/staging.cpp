#include "runtime/queue/staging.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <future>
#include <thread>

#include "runtime/queue/queue.hpp"
#include "runtime/support/hooks.hpp"

namespace clary::runtime {
namespace {

constexpr std::size_t piece_size = std::size_t{2} << 20;

/// One core's memcpy is several times slower than the bus, so each thread streams a share of the bytes.
void split_among_threads(std::size_t size,
                         const std::function<void(std::size_t begin, std::size_t end)>& stream) {
    const std::size_t cores = std::clamp(std::thread::hardware_concurrency(), 1U, 8U);
    const std::size_t pieces = (size + piece_size - 1) / piece_size;
    const std::size_t threads = std::clamp<std::size_t>(pieces / 2, 1, cores);
    const std::size_t share = (pieces + threads - 1) / threads * piece_size;
    run_blocking([&] {
        std::vector<std::future<void>> others;
        for (std::size_t begin = share; begin < size; begin += share) {
            others.push_back(std::async(stream, begin, std::min(begin + share, size)));
        }
        stream(0, std::min(share, size));
        for (std::future<void>& other : others) other.get();
    });
}

}  // namespace

Pinned::Pinned(const Queue& queue, std::size_t size) : size(size), queue_(queue) {
    cl_int status = CL_SUCCESS;
    buffer_ = cl::Buffer(
        clCreateBuffer(queue.context_, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, size, nullptr, &status));
    check(status, "clCreateBuffer");
    data = static_cast<std::byte*>(queue.block_and_map(buffer_(), {0, size}, CL_MAP_READ | CL_MAP_WRITE));
}

Pinned::~Pinned() {
    queue_.start_unmap(buffer_(), data);
    queue_.finish();
}

void Staging::Return::operator()(Pinned* block) const {
    const std::lock_guard lock(staging->mutex_);
    staging->idle_.emplace_back(block);
}

Staging::Lease Staging::lease(std::size_t size) {
    {
        const std::lock_guard lock(mutex_);
        const auto found =
            std::find_if(idle_.begin(), idle_.end(), [&](auto& block) { return block->size == size; });
        if (found != idle_.end()) {
            Lease block(found->release(), {this});
            idle_.erase(found);
            return block;
        }
    }
    // Mapping a new block waits for the queue. The threads of a large transfer find that done.
    if (size == small_size) queue_.wait_if_busy();
    const std::lock_guard lock(enqueuing_);
    return {new Pinned(queue_, size), {this}};
}

void Staging::empty() {
    std::vector<std::unique_ptr<Pinned>> freed;  // After the lock has gone, since freeing waits.
    const std::lock_guard lock(mutex_);
    freed.swap(idle_);
}

void Staging::start_upload(Pinned& block, cl_mem memory, std::size_t offset, std::size_t size,
                           const std::byte* source) {
    std::memcpy(block.data, source, size);
    const std::lock_guard lock(enqueuing_);
    block.last_use = queue_.start_write(memory, offset, size, block.data);
    queue_.flush();
}

void Staging::start_download(Pinned& block, cl_mem memory, std::size_t offset, std::size_t size) {
    const std::lock_guard lock(enqueuing_);
    block.last_use = queue_.start_read(memory, offset, size, block.data);
    queue_.flush();
}

void Staging::upload(const Access& to, const std::byte* source) {
    cl_mem memory = to.memory();
    const std::size_t offset = to.bytes.begin, size = to.bytes.size();
    if (size <= small_size) {
        queue_.throttle();
        const Lease block = lease(small_size);
        if (block->last_use() != nullptr) queue_.wait_for(block->last_use);
        return start_upload(*block, memory, offset, size, source);
    }
    queue_.wait_if_busy();
    split_among_threads(size, [&](std::size_t begin, std::size_t end) {
        std::array blocks{lease(piece_size), lease(piece_size)};
        for (std::size_t at = begin; at < end; at += piece_size) {
            Queue::block_on(blocks[0]->last_use);
            start_upload(*blocks[0], memory, offset + at, std::min(piece_size, end - at), source + at);
            std::swap(blocks[0], blocks[1]);
        }
    });
}

void Staging::download(const Access& from, std::byte* destination) {
    cl_mem memory = from.memory();
    const std::size_t offset = from.bytes.begin, size = from.bytes.size();
    if (size <= small_size) {  // One round trip brings both the data and the fault record.
        queue_.throttle();
        const Lease block = lease(small_size);
        start_download(*block, memory, offset, size);
        queue_.wait_and_check(from);
        Queue::block_on(block->last_use);
        std::memcpy(destination, block->data, size);
        return;
    }
    queue_.wait_and_check(from);
    split_among_threads(size, [&](std::size_t begin, std::size_t end) {
        std::array blocks{lease(piece_size), lease(piece_size)};
        start_download(*blocks[0], memory, offset + begin, std::min(piece_size, end - begin));
        for (std::size_t at = begin; at < end; at += piece_size) {
            const std::size_t next = at + piece_size;
            if (next < end)
                start_download(*blocks[1], memory, offset + next, std::min(piece_size, end - next));
            Queue::block_on(blocks[0]->last_use);
            std::memcpy(destination + at, blocks[0]->data, std::min(piece_size, end - at));
            std::swap(blocks[0], blocks[1]);
        }
    });
}

}  // namespace clary::runtime
