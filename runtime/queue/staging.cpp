#include "runtime/queue/staging.hpp"

#include <algorithm>
#include <cstring>
#include <future>
#include <thread>

#include "runtime/queue/queue.hpp"
#include "runtime/support/hooks.hpp"

namespace clary::runtime {
namespace {

constexpr std::size_t piece_size = std::size_t{4} << 20;
/// The pieces that are on the bus while others are copied.
constexpr std::size_t pieces_on_bus = 2;

/// One core's memcpy is several times slower than the bus.
std::size_t copying_threads() {
    static const std::size_t count = std::clamp(std::thread::hardware_concurrency(), 1U, 8U);
    return count;
}

}  // namespace

struct Staging::Piece {
    /// A piece that is alone is not worth a thread.
    void start_copy(std::byte* to, const std::byte* from, bool is_alone) {
        copy = std::async(is_alone ? std::launch::deferred : std::launch::async | std::launch::deferred,
                          [to, from, count = size] { std::memcpy(to, from, count); });
    }

    Lease block;
    std::size_t start = 0;
    std::size_t size = 0;
    std::future<void> copy;  ///< After the block, so that it ends before that is given back.
};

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
    // Mapping a new block waits for the queue. A large transfer has done that.
    if (size == small_size) queue_.wait_if_busy();
    return {new Pinned(queue_, size), {this}};
}

void Staging::empty() {
    std::vector<std::unique_ptr<Pinned>> freed;  // After the lock has gone, since freeing waits.
    const std::lock_guard lock(mutex_);
    freed.swap(idle_);
}

void Staging::pipeline(std::size_t size, std::size_t lag, const Stage& first, const Stage& second) {
    const std::size_t count = (size + piece_size - 1) / piece_size;
    run_blocking([&] {
        std::vector<Piece> ring;
        while (ring.size() < std::min(count, copying_threads() + pieces_on_bus))
            ring.push_back({lease(piece_size)});
        for (std::size_t number = 0; number < count + lag; ++number) {
            if (number < count) {
                Piece& piece = ring[number % ring.size()];
                if (piece.copy.valid()) piece.copy.get();
                piece.start = number * piece_size;
                piece.size = std::min(piece_size, size - piece.start);
                first(piece);
            }
            if (number >= lag) second(ring[(number - lag) % ring.size()]);
        }
        for (Piece& piece : ring) {
            if (piece.copy.valid()) piece.copy.get();
        }
    });
}

void Staging::start_upload(Pinned& block, cl_mem memory, std::size_t offset, std::size_t size) {
    block.last_use = queue_.start_write(memory, offset, size, block.data);
    queue_.flush();
}

void Staging::start_download(Pinned& block, cl_mem memory, std::size_t offset, std::size_t size) {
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
        std::memcpy(block->data, source, size);
        return start_upload(*block, memory, offset, size);
    }
    queue_.wait_if_busy();
    pipeline(
        size, copying_threads() - 1,
        [&](Piece& piece) {
            Queue::block_on(piece.block->last_use);
            piece.start_copy(piece.block->data, source + piece.start, piece.size == size);
        },
        [&](Piece& piece) {
            piece.copy.get();
            start_upload(*piece.block, memory, offset + piece.start, piece.size);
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
    pipeline(
        size, pieces_on_bus - 1,
        [&](Piece& piece) { start_download(*piece.block, memory, offset + piece.start, piece.size); },
        [&](Piece& piece) {
            Queue::block_on(piece.block->last_use);
            piece.start_copy(destination + piece.start, piece.block->data, piece.size == size);
        });
}

}  // namespace clary::runtime
