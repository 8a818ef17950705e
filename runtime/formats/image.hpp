// A program before and after compiling, as plain data.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "manifest/manifest.hpp"
#include "runtime/support/text.hpp"

namespace clary::runtime {

/// OpenCL C to be compiled.
struct Code {
    std::string source;
    std::optional<manifest::Program> manifest;  ///< None for hand-written C, and for the plain form.
    std::string options;                        ///< OpenCL build options, besides the manifest's.
    std::filesystem::path directory;            ///< Searched for included files, as is the current one.
};

enum class ImageFormat : std::uint8_t {
    Source,  ///< OpenCL C, which is built when it is loaded.
    Driver,  ///< What one driver gave for one device.
    Spir,
    SpirV,
    Ptx,
    Vendor,  ///< From another offline compiler.
};

/// A program for one kind of device.
struct Image {
    ImageFormat format = ImageFormat::Source;
    std::string bytes;
    std::optional<manifest::Program> manifest;  ///< None if only the driver can tell.
    bool hand_written = false;
    std::string options;   ///< The build options of a Source.
    std::string compiler;  ///< Its name.
    // What a Driver image was made by.
    std::string device;
    std::string platform;
    std::string driver;
};

/// Without it, float32 division and square root may be a few units in the last place from Python's.
inline constexpr const char* exact_division_option = "-cl-fp32-correctly-rounded-divide-sqrt";

/// Whether the program was written in Python, with no fast maths. The option is never among the image's own,
/// because a device that lacks the feature refuses it.
inline bool wants_exact_division(const Image& image) {
    if (image.hand_written || !image.manifest) return false;
    const std::string options = image.options + image.manifest->build_options;
    return !contains(options, "-cl-fast-relaxed-math") && !contains(options, "-cl-unsafe-math-optimizations");
}

}  // namespace clary::runtime
