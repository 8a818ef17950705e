#include "runtime/opencl/quirks.hpp"

#include <array>

#include "runtime/opencl/hardware.hpp"
#include "runtime/support/text.hpp"

namespace clary::runtime {
namespace {

struct KnownDriver {
    /// The row applies if this name contains `part`.
    std::string Hardware::*name;
    std::string_view part;
    /// May look at the device and the driver's version, for what is true of only some.
    void (*note)(Quirks& quirks, const Hardware& hardware);
};

constexpr std::array known_drivers{
    KnownDriver{&Hardware::platform, "Portable Computing Language",
                [](Quirks& quirks, const Hardware& hardware) {
                    quirks.family = DriverFamily::Pocl;
                    quirks.nickname = "pocl";
                    quirks.compiles_at_launch = true;
                    quirks.build_needs_reserve = true;
                    quirks.prints_at_once = true;
                    quirks.counts_groups_in_32_bits = true;
                    quirks.garbles_lone_halves = true;
                    quirks.describes_binaries_if_asked = true;
                    quirks.keeps_mappings = hardware.kind == manifest::DeviceKind::Cpu;
                }},
    KnownDriver{&Hardware::platform, "NVIDIA",
                [](Quirks& quirks, const Hardware&) { quirks.family = DriverFamily::Nvidia; }},
    KnownDriver{&Hardware::platform, "Intel",
                [](Quirks& quirks, const Hardware&) { quirks.family = DriverFamily::Intel; }},
    KnownDriver{&Hardware::name, "llvmpipe",
                [](Quirks& quirks, const Hardware& hardware) {
                    quirks.loads_through_null = true;
                    quirks.breaks_copysign = true;
                    quirks.limits_loops = hardware.driver < "25";  // Mesa 22.3 does, and 25.0 does not.
                }},
    KnownDriver{&Hardware::vendor, "Texas Instruments",
                [](Quirks& quirks, const Hardware&) {
                    quirks.family = DriverFamily::Ti;
                    quirks.float64_setting = "TI_OCL_ENABLE_FP64";
                }},
    KnownDriver{&Hardware::platform, "Xilinx",
                [](Quirks& quirks, const Hardware&) {
                    quirks.family = DriverFamily::Xilinx;
                    quirks.holds_one_program = true;
                    quirks.has_memory_banks = true;
                    quirks.has_own_argument_info = true;
                }},
};

}  // namespace

Quirks quirks_of(const Hardware& hardware) {
    Quirks quirks;
    for (const KnownDriver& driver : known_drivers) {
        if (contains(hardware.*driver.name, driver.part)) driver.note(quirks, hardware);
    }
    return quirks;
}

}  // namespace clary::runtime
