// What Clary knows of particular drivers, beyond what they say of themselves. No other file tests a driver's
// name: it asks for the behaviour that it cares about.
#pragma once

#include <cstdint>
#include <string_view>

namespace clary::runtime {

struct Hardware;

/// Whose binaries a driver loads.
enum class DriverFamily : std::uint8_t { Other, Pocl, Nvidia, Intel, Ti, Xilinx };

/// The defaults are those of a driver that does just what OpenCL says.
struct Quirks {
    DriverFamily family = DriverFamily::Other;
    /// A name that selects it, besides those that it reports.
    std::string_view nickname;
    /// The variable without which it does not admit to float64.
    std::string_view float64_setting;

    /// It compiles again at a kernel's first launch, and hands out a program's binary only once.
    bool compiles_at_launch = false;
    /// It hangs or aborts if its compiler runs out of the host's memory.
    bool build_needs_reserve = false;
    /// Text is out once its kernel has ended. Other drivers may print only when the queue is finished.
    bool prints_at_once = false;
    bool counts_groups_in_32_bits = false;
    /// Mapped bytes are the buffer's own, even once unmapped.
    bool keeps_mappings = false;
    /// It lists images with one channel of halves, but reads and writes them wrongly.
    bool garbles_lone_halves = false;
    /// It describes the parameters of a binary only if that is built with -cl-kernel-arg-info.
    bool describes_binaries_if_asked = false;
    /// It silently ends a work-item's loops after 65,535 trips in all, and the idle lanes of a small
    /// work-group may use those up. So it gets a GPU's schedules, which have full groups and short loops.
    bool limits_loops = false;
    /// It may load through a null pointer in a branch that no work-item takes.
    bool loads_through_null = false;
    /// It gets `c ? y : copysign(x, y)` wrong.
    bool breaks_copysign = false;

    /// As an FPGA does.
    bool holds_one_program = false;
    /// A buffer has no storage until a kernel's argument ties it to a bank, where it stays.
    bool has_memory_banks = false;
    /// It numbers address spaces in its own way, and logs an error if asked for a type's qualifiers.
    bool has_own_argument_info = false;
};

/// From the names, the versions and the kind that the driver gave.
Quirks quirks_of(const Hardware& hardware);

}  // namespace clary::runtime
