// What the transpiler tells the runtime about a program. It is plain data, and all that the two share.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "manifest/element.hpp"
#include "manifest/formula.hpp"
#include "manifest/sampling.hpp"
#include "manifest/stencil.hpp"

namespace clary::manifest {

enum class ParameterKind : std::uint8_t {
    Value,    ///< A scalar, vector or record.
    Pointer,  ///< Contiguous memory, indexed flat. In the local space the caller gives only its size.
    Array,    ///< Memory with a shape and strides, of any sign.
};

/// One argument that the caller gives.
struct Parameter {
    std::string name;
    ParameterKind kind = ParameterKind::Value;
    Element element;
    Space space = Space::Private;
    int rank = 0;  ///< Of an array.
    bool reads = false;
    bool writes = false;
    bool captured = false;  ///< A global of the Python function, passed after the declared parameters.
    std::optional<Sampling> sampling;  ///< Of an array that is a texture. It is compiled in.
    Texels texels = Texels::Unknown;   ///< Of an image of hand-written C.
};

enum class SlotKind : std::uint8_t {
    Memory,       ///< The whole `cl_mem` of parameter `index` (null if it is empty), or its local size.
    Value,        ///< The bytes of parameter `index`. A float16 is passed as a float.
    Step,         ///< The value of step `index`, as a `long`.
    FaultRecord,  ///< The device's FaultRecord buffer.
    FaultToken,   ///< A `uint` by which the runtime knows this kernel again in a FaultRecord.
    /// Global memory with any contents, for this launch alone. Step `index` gives its bytes, and with none it
    /// is null. The runtime passes over the variant if it has no room.
    Scratch,
    Image,         ///< An image with the elements of array parameter `index`, and all its axes.
    ChannelImage,  ///< The same, with its last axis as the channels.
};

/// One argument of the C function.
struct Slot {
    SlotKind kind = SlotKind::Value;
    std::int32_t index = 0;

    bool is_image() const { return kind == SlotKind::Image || kind == SlotKind::ChannelImage; }
};

/// One C function that implements a kernel for the launches that meet its precondition.
struct Variant {
    std::string entry;
    std::string schedule;  ///< In words, for people.
    std::vector<Step> steps;
    StepIndex precondition = 0;  ///< Holds when the step is positive.
    std::vector<Slot> slots;

    // The rest is for kernels that are not cooperative. The launch has three dimensions, and the function
    // ignores surplus work-items, so the runtime may shrink `group` to fit, and rounds `items` up to it.
    std::array<StepIndex, 3> items{};  ///< The work-items needed along each dimension.
    std::array<StepIndex, 3> group{};  ///< The preferred work-group.
    std::array<int, 3> axes{0, 1, 2};  ///< The grid axis of each dimension, to place a caller's work-group.
    /// Whether its work-items work together, and so need exactly `group`, whatever the caller asks for. The
    /// runtime passes over it if the device cannot give it that group, or its local memory.
    bool needs_group = false;
    Window window;
};

/// The Python exception that a fault raises.
enum class FaultKind : std::uint8_t { Index, ZeroDivision, Value, Assertion, UnboundLocal };

/// A place where a kernel can fail.
struct FaultSite {
    FaultKind kind = FaultKind::Index;
    std::string filename;
    int line = 0;
    std::string source;  ///< The line's text.
    /// The message is these pieces with the record's two values between them, in order. There are one to
    /// three.
    std::vector<std::string> message;
    bool is_unsigned = false;  ///< Whether the first value is a uint64.
    /// For `raise`: the class that Python raises in place of the kind's, as in "builtins.OverflowError".
    std::string exception;
};

/// Device memory that starts zeroed. The first work-item to fail claims it by compare-and-swap.
struct FaultRecord {
    std::int32_t site_plus_one;
    std::uint32_t token;
    std::array<std::int64_t, 2> values;
    std::array<std::int64_t, 3> work_item;
};

/// A range that a number of the launch lay in when the kernel was typed: an Extent, an Argument, a GridSize,
/// a GroupSize, Disjoint or a Layout.
struct Assumption {
    Step number;
    std::int64_t low = 0;
    std::int64_t high = 0;
    /// If so, the runtime refuses a launch outside the range. If not, another build would only be faster.
    bool is_needed = true;
};

struct Kernel {
    std::string name;  ///< As in Python.
    std::vector<Parameter> parameters;
    /// Whether it runs on exactly the caller's grid and work-group, as it must if it uses barriers, local
    /// memory or group ids. Where the caller gives no work-group, the runtime picks one that divides the
    /// grid.
    bool cooperative = false;
    bool prints = false;
    bool one_dimensional = false;   ///< Known to ask about no axis of the grid but the first.
    int grid_rank = 0;              ///< The axes that it is written for; 0 if that is not known.
    std::size_t local_bytes = 0;    ///< Of its local arrays.
    std::size_t private_bytes = 0;  ///< Of its private arrays, for each work-item.
    std::vector<Variant> variants;  ///< The first whose precondition holds is launched. The last always does.
    std::vector<FaultSite> sites;
    std::vector<Assumption> assumptions;
    Stencil stencil;
};

struct Program {
    std::vector<Kernel> kernels;
    std::string build_options;  ///< What the source needs, such as "-cl-fast-relaxed-math".
};

enum class DeviceKind : std::uint8_t { Cpu, Gpu, Other };

/// What the transpiler knows of the device that it writes for.
struct Target {
    DeviceKind kind = DeviceKind::Other;
    bool has_float64 = true;
    bool has_int64_atomics = true;
    int float_lanes = 1;  ///< The native vector width for float.
    std::size_t local_bytes = 32768;
};

}  // namespace clary::manifest
