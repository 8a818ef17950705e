// A launch that has been checked and planned, as a value.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/queue/access.hpp"
#include "runtime/queue/geometry.hpp"

namespace clary::runtime {

class EntryPoint;

/// An argument in a few words, so that comparing two is much quicker than a call of the driver.
struct ArgumentKey {
    enum class Kind : std::uint8_t {
        Unknown,
        Inline,     ///< A number or a buffer's handle: the first `size` bytes of `words`.
        Local,      ///< `size` bytes of local memory.
        Bytes,      ///< A vector or a record, in KernelArgument::bytes.
        SubBuffer,  ///< Just the bytes of KernelArgument::access.
    };

    template <typename Number>
    static ArgumentKey of_number(Number number) {
        ArgumentKey key{Kind::Inline, sizeof number};
        std::memcpy(key.words.data(), &number, sizeof number);
        return key;
    }

    /// With the serial, because a new buffer may get an old one's handle.
    static ArgumentKey of_memory(cl_mem memory, std::uint64_t serial) {
        ArgumentKey key = of_number(reinterpret_cast<std::uintptr_t>(memory));
        key.words[1] = serial;
        return key;
    }

    /// Whether equal keys mean equal arguments.
    bool is_complete() const { return kind == Kind::Inline || kind == Kind::Local; }

    /// By the word, since std::array's operator calls memcmp.
    bool operator==(const ArgumentKey& other) const {
        return words[0] == other.words[0] && words[1] == other.words[1] && size == other.size &&
               kind == other.kind;
    }

    Kind kind = Kind::Unknown;
    std::size_t size = 0;
    std::array<std::uint64_t, 2> words{};
};

/// What one parameter is given.
struct KernelArgument {
    ArgumentKey key;
    Access access;
    std::vector<std::byte> bytes;

    bool operator==(const KernelArgument&) const = default;
};

/// It may be copied, compared, and enqueued any number of times on the device that it was prepared for, even
/// after its program has gone. Equal launches do the same work.
///
/// It owns everything but the buffers, which must be alive and unmapped whenever it is enqueued. A buffer
/// owns its device, so a queue that kept a launch would otherwise own itself. See Queue::retire.
struct PreparedLaunch {
    bool is_empty() const { return geometry.dimensions == 0; }

    bool operator==(const PreparedLaunch&) const = default;

    Sizes grid;                             ///< As the caller gave it.
    std::optional<Sizes> group;             ///< Likewise.
    std::vector<KernelArgument> arguments;  ///< One for each parameter of the manifest.

    std::size_t variant = 0;            ///< A position in the manifest's list.
    std::shared_ptr<EntryPoint> entry;  ///< The variant's. Null if the grid has no points.
    std::vector<std::int64_t> steps;    ///< The values of its steps, among them its hidden arguments.
    std::vector<std::int64_t> stencil_steps;
    LaunchGeometry geometry;
    std::size_t scratch_bytes = 0;              ///< What the variant needs.
    std::shared_ptr<const Allocation> scratch;  ///< Launches share it, since they run one after another.
    std::vector<ArgumentKey>
        images;  ///< By slot, for those that take a copy of an array. See ImageArguments.
};

}  // namespace clary::runtime
