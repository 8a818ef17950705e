// Compiling ahead of the launch, with the device's driver or an offline tool.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/device/device.hpp"
#include "runtime/formats/image.hpp"

namespace clary::runtime {

struct Compiler {
    /// "driver", "spir", "spirv", "ptx", "ocloc", "clocl", "v++", or "command".
    std::string name = "driver";
    /// Extra options; for "command", the program and its arguments, with {input} and {output} in them.
    std::vector<std::string> arguments;
    /// Zero means CLARY_BUILD_TIMEOUT, or else no limit: a build for an FPGA takes hours.
    double timeout_seconds = 0;
    /// Called about once a second while a tool runs, with the seconds so far and its last line of output.
    /// If it is empty, a long build says on standard error that it is still running.
    std::function<void(double seconds, const std::string& line)> progress;

    bool is_driver() const { return name == "driver"; }
};

/// Reads a name with options ("ocloc -device skl") or a command template ("cc {input} -o {output}"), split
/// into words as a shell would, but with nothing expanded. Empty text means CLARY_COMPILER, or else "driver".
Compiler parse_compiler(std::string_view text);

/// What the transpiler should write for. `device` may be null unless the compiler is the driver.
manifest::Target target_for(const Compiler& compiler, const Device* device);

/// Compiles through the cache. `device` may be null unless the compiler is the driver. Image::bytes is the
/// vendor's own file.
Image compile(const Code& code, const Compiler& compiler, const std::shared_ptr<Device>& device);

/// The code itself, as a bundle's fallback.
Image source_image(const Code& code);

}  // namespace clary::runtime
