#include "runtime/queue/banks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "runtime/queue/queue.hpp"
#include "runtime/support/hooks.hpp"

namespace clary::runtime {
namespace {

/// Calls `move` with each row's offset from the start of the region, and in the host's packed bytes.
void for_each_row(const Region& region, const std::function<void(std::size_t, std::size_t)>& move) {
    for (std::size_t slice = 0; slice < region.slices; ++slice) {
        for (std::size_t row = 0; row < region.rows; ++row)
            move(slice * region.slice_pitch + row * region.row_pitch,
                 (slice * region.rows + row) * region.width);
    }
}

}  // namespace

void Banks::place(const PreparedLaunch& launch, const std::function<void(std::size_t)>& connect) {
    for (std::size_t parameter = 0; parameter < launch.arguments.size(); ++parameter) {
        const KernelArgument& argument = launch.arguments[parameter];
        const Allocation* allocation = argument.access.allocation;
        if (allocation == nullptr || allocation->size == 0 || is_resident(allocation->memory)) continue;
        // The driver moves a whole buffer by itself. A sub-buffer would move alone, and its parent go stale.
        if (allocation->is_exposed && argument.key.kind != ArgumentKey::Kind::SubBuffer) continue;
        when_idle([&] {
            if (contents_[allocation->memory].is_resident) return;
            connect(parameter);
            make_resident(*allocation);
        });
    }
}

void Banks::make_resident(const Allocation& allocation) {
    Contents& contents = contents_[allocation.memory];
    if (allocation.is_exposed && !contents.on_host) {
        auto bytes = std::make_unique_for_overwrite<std::byte[]>(allocation.size);
        visit_mapped(allocation.memory, {0, allocation.size}, CL_MAP_READ,
                     [&](std::byte* mapped) { std::memcpy(bytes.get(), mapped, allocation.size); });
        contents.on_host = std::move(bytes);
    }
    queue_.require_migration(allocation.memory);
    send(allocation, contents);
    contents.is_resident = true;
}

void Banks::send(const Allocation& allocation, Contents& contents) {
    if (!contents.on_host) return;
    if (contents.mappings > 0)
        throw Error(ErrorKind::Value, "The buffer is mapped. Unmap it before the device uses it.");
    visit_mapped(allocation.memory, {0, allocation.size}, CL_MAP_WRITE_INVALIDATE_REGION,
                 [&](std::byte* mapped) { std::memcpy(mapped, contents.on_host.get(), allocation.size); });
    contents.on_host.reset();
}

void Banks::hand_over(const Allocation& allocation) {
    if (allocation.size == 0) return;
    try {
        when_idle([&] { send(allocation, contents_[allocation.memory]); });
    } catch (const Error& error) {
        if (error.kind != ErrorKind::Device) throw;
        throw Error(ErrorKind::Device,
                    fmt::format("An array may have no memory on {} until it is first passed to a kernel. Do "
                                "that before sharing it with another library.\n{}",
                                queue_.hardware_.name, error.what()));
    }
}

bool Banks::is_resident(cl_mem memory) {
    const std::lock_guard lock(mutex_);
    const auto found = contents_.find(memory);
    return found != contents_.end() && found->second.is_resident;
}

void Banks::read(const Access& from, const Region& region, std::byte* host) {
    when_idle([&] {
        visit(from, CL_MAP_READ, [&](std::byte* bytes) {
            for_each_row(region, [&](std::size_t strided, std::size_t packed) {
                std::memcpy(host + packed, bytes + strided, region.width);
            });
        });
    });
}

void Banks::write(const Access& to, const Region& region, const std::byte* host) {
    const cl_map_flags flags = region.is_packed() ? CL_MAP_WRITE_INVALIDATE_REGION : CL_MAP_WRITE;
    when_idle([&] {
        visit(to, flags, [&](std::byte* bytes) {
            for_each_row(region, [&](std::size_t strided, std::size_t packed) {
                std::memcpy(bytes + strided, host + packed, region.width);
            });
        });
    });
}

void Banks::fill(const Access& to, std::span<const std::byte> pattern) {
    const std::size_t size = to.bytes.size();
    when_idle([&] {
        visit(to, CL_MAP_WRITE_INVALIDATE_REGION, [&](std::byte* bytes) {
            std::ranges::copy(pattern, bytes);
            for (std::size_t done = pattern.size(); done < size; done *= 2)
                std::memcpy(bytes + done, bytes, std::min(done, size - done));
        });
    });
}

void Banks::copy(const Access& from, const Access& to) {
    when_idle([&] {
        visit(from, CL_MAP_READ, [&](std::byte* source) {
            visit(to, CL_MAP_WRITE_INVALIDATE_REGION,
                  [&](std::byte* target) { std::memcpy(target, source, to.bytes.size()); });
        });
    });
}

void* Banks::map(const Access& access) {
    const std::lock_guard lock(mutex_);
    std::byte* bytes = find_on_host(access);
    if (bytes != nullptr) ++contents_[access.memory()].mappings;
    return bytes;
}

bool Banks::unmap(cl_mem memory) {
    const std::lock_guard lock(mutex_);
    int& mappings = contents_[memory].mappings;
    if (mappings == 0) return false;
    --mappings;
    return true;
}

bool Banks::forget(cl_mem memory) {
    const std::lock_guard lock(mutex_);
    const auto known = contents_.extract(memory);
    return known && known.mapped().on_host;
}

void Banks::when_idle(const std::function<void()>& action) {
    queue_.wait_if_busy();
    run_blocking([&] {
        const std::lock_guard lock(mutex_);
        action();
    });
}

std::byte* Banks::find_on_host(const Access& access) {
    Contents& contents = contents_[access.memory()];
    if (!contents.on_host && !contents.is_resident && !access.allocation->is_exposed)
        contents.on_host = std::make_unique_for_overwrite<std::byte[]>(access.allocation->size);
    return contents.on_host ? contents.on_host.get() + access.bytes.begin : nullptr;
}

void Banks::visit(const Access& access, cl_map_flags flags, const Visitor& visitor) {
    std::byte* bytes = find_on_host(access);
    bytes != nullptr ? visitor(bytes) : visit_mapped(access.memory(), access.bytes, flags, visitor);
}

/// Of all the driver's transfers, only a mapping fails cleanly if the buffer has no bank.
void Banks::visit_mapped(cl_mem memory, const ByteRange& bytes, cl_map_flags flags, const Visitor& visitor) {
    void* mapped = queue_.block_and_map(memory, bytes, flags);
    try {
        visitor(static_cast<std::byte*>(mapped));
    } catch (...) {
        queue_.start_unmap(memory, mapped);
        throw;
    }
    queue_.require_unmap(memory, mapped);
}

}  // namespace clary::runtime
