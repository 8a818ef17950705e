// A program before and after compiling, as plain data.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "manifest/manifest.hpp"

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

}  // namespace clary::runtime
