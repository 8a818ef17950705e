#include "runtime/queue/staging.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <future>
#include <thread>

#include "runtime/support/hooks.hpp"

namespace clary::runtime {
namespace {

constexpr std::size_t piece_size = std::size_t{2} << 20;

void await_block(const Pinned& block) {
    if (block.last_use() != nullptr) check(block.last_use.wait(), "clWaitForEvents");
}

/// One core's memcpy is several times slower than the bus, so each thread streams a share of the bytes.
void in_shares(std::size_t size, const std::function<void(std::size_t begin, std::size_t end)>& stream) {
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

Pinned::Pinned(cl_context context, cl_command_queue queue, std::size_t size) : size(size), queue_(queue) {
    cl_int status = CL_SUCCESS;
    buffer_ = cl::Buffer(
        clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, size, nullptr, &status));
    check(status, "clCreateBuffer");
    data = static_cast<std::byte*>(clEnqueueMapBuffer(queue, buffer_(), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                                                      0, size, 0, nullptr, nullptr, &status));
    check(status, "clEnqueueMapBuffer");
}

Pinned::~Pinned() {
    clEnqueueUnmapMemObject(queue_, buffer_(), data, 0, nullptr, nullptr);
    clFinish(queue_);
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
    if (size == small_size) queue_.drain_if_busy();
    return {new Pinned(context_, queue_.handle(), size), {this}};
}

void Staging::empty() {
    std::vector<std::unique_ptr<Pinned>> freed;  // After the lock has gone, since freeing waits.
    const std::lock_guard lock(mutex_);
    freed.swap(idle_);
}

void Staging::start_upload(Pinned& block, cl_mem memory, std::size_t offset, std::size_t size,
                           const std::byte* source) {
    std::memcpy(block.data, source, size);
    cl::Event event;
    check(clEnqueueWriteBuffer(queue_.handle(), memory, CL_FALSE, offset, size, block.data, 0, nullptr,
                               &event()),
          "clEnqueueWriteBuffer");
    block.last_use = std::move(event);
    check(clFlush(queue_.handle()), "clFlush");
}

void Staging::start_download(Pinned& block, cl_mem memory, std::size_t offset, std::size_t size) {
    cl::Event event;
    check(clEnqueueReadBuffer(queue_.handle(), memory, CL_FALSE, offset, size, block.data, 0, nullptr,
                              &event()),
          "clEnqueueReadBuffer");
    block.last_use = std::move(event);
    check(clFlush(queue_.handle()), "clFlush");
}

void Staging::upload(cl_mem memory, std::size_t offset, std::size_t size, const std::byte* source) {
    if (size <= small_size) {
        queue_.admit();
        const Lease block = lease(small_size);
        if (block->last_use() != nullptr) queue_.wait(block->last_use);
        return start_upload(*block, memory, offset, size, source);
    }
    queue_.drain_if_busy();
    in_shares(size, [&](std::size_t begin, std::size_t end) {
        std::array blocks{lease(piece_size), lease(piece_size)};
        for (std::size_t at = begin; at < end; at += piece_size) {
            await_block(*blocks[0]);
            start_upload(*blocks[0], memory, offset + at, std::min(piece_size, end - at), source + at);
            std::swap(blocks[0], blocks[1]);
        }
    });
}

void Staging::download(cl_mem memory, std::size_t offset, std::size_t size, std::byte* destination,
                       const std::function<void()>& settle) {
    if (size <= small_size) {  // One round trip brings both the data and the fault record.
        queue_.admit();
        const Lease block = lease(small_size);
        start_download(*block, memory, offset, size);
        settle();
        await_block(*block);
        std::memcpy(destination, block->data, size);
        return;
    }
    settle();
    in_shares(size, [&](std::size_t begin, std::size_t end) {
        std::array blocks{lease(piece_size), lease(piece_size)};
        start_download(*blocks[0], memory, offset + begin, std::min(piece_size, end - begin));
        for (std::size_t at = begin; at < end; at += piece_size) {
            const std::size_t next = at + piece_size;
            if (next < end)
                start_download(*blocks[1], memory, offset + next, std::min(piece_size, end - next));
            await_block(*blocks[0]);
            std::memcpy(destination + at, blocks[0]->data, std::min(piece_size, end - at));
            std::swap(blocks[0], blocks[1]);
        }
    });
}

}  // namespace clary::runtime
