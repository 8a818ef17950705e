// A program that is ready to launch on one device, and the ways to get one.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string_view>
#include <vector>

#include "runtime/device/device.hpp"
#include "runtime/formats/image.hpp"
#include "runtime/launch/kernel.hpp"
#include "runtime/programs/compiler.hpp"

namespace clary::runtime {

enum class Origin : std::uint8_t { Compiled, Cache, Binary };

struct ProgramState;

class Program {
public:
    explicit Program(std::unique_ptr<ProgramState> state);
    ~Program();

    const std::shared_ptr<Device>& device() const;
    const manifest::Program& manifest() const;
    /// Such a program has no bounds checks. See signature.hpp for its manifest.
    bool hand_written() const;
    Origin origin() const;

    /// Lives as long as the program. An unknown name is an ErrorKind::Value that lists the kernels.
    Kernel& kernel(std::string_view name);

    /// Writes a bundle for this device. The source, where there is one, can go in as a fallback.
    void save(const std::filesystem::path& path, bool with_source);

    /// For the runtime's own files.
    ProgramState& state() const { return *state_; }

private:
    std::unique_ptr<ProgramState> state_;
};

/// Builds through the cache. The same code gives the same object while that lives. With CLARY_NO_BUILD set,
/// what is not in the cache is an ErrorKind::Build; so is a second program on a device that holds one.
std::shared_ptr<Program> build(const std::shared_ptr<Device>& device, const Code& code,
                               const Compiler& compiler);

/// Loads a bundle, a vendor's binary, a C header that holds either, or OpenCL C. The compiler builds source.
std::shared_ptr<Program> load_file(const std::shared_ptr<Device>& device, const std::filesystem::path& path,
                                   const Compiler& compiler);

/// The same from memory. `name` stands for the bytes in messages.
std::shared_ptr<Program> load_bytes(const std::shared_ptr<Device>& device, std::string_view bytes,
                                    const Compiler& compiler, std::string_view name = "the program");

/// For the end of a process: waits for every open device, finishes the pending cache entries, and returns
/// the faults that nobody waited for. Does nothing if no device is open, or in a forked child.
std::vector<Fault> finish_devices();

}  // namespace clary::runtime
