// All that depends on the operating system.
#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace clary::runtime::system {

/// The variable's value; empty if it is not set.
std::string setting(const char* name);

/// Gives the variable this value again, if something has changed it.
void restore_setting(const char* name, const std::string& value);

/// From now on, `forked` is true in a child made by fork.
void watch_for_fork();
extern std::atomic<bool> forked;

struct Thread {
    std::uint64_t serial;  ///< Never used twice, as the system's own number may be.
    int id;
};

const Thread& this_thread();
bool is_main_thread();
bool has_ended(const Thread& thread);

/// Whether the process's limits, such as `ulimit -v`, let it allocate this much more.
bool has_room_for(std::size_t bytes);

/// Hands the system what the allocator holds of freed memory.
void return_free_memory();

struct Library {
    void* handle = nullptr;
    std::string error;  ///< Why there is no handle.
};

/// Loads a shared library for good, since drivers do not survive being unloaded.
Library load_library(const std::string& name);

/// A handle for the program itself, with the libraries that it was linked to or that were preloaded.
void* program_library();

/// Null if the library lacks it.
void* find_symbol(void* library, const char* name);

/// What is wrong with the way OpenCL drivers are installed, one finding each. The arguments say what the
/// loader found, since it has more ways to find a driver than are checked here.
std::vector<std::string> driver_findings(bool has_device, bool has_nvidia);

std::filesystem::path user_cache_directory();

/// Creates the folder, and any above it, for this user alone. Throws std::system_error.
void make_private_directory(const std::filesystem::path& path);

/// Whether it exists and no other user can change it.
bool is_private(const std::filesystem::path& path);

/// Writes a new file and forces it to the disk if `durable`. Throws std::system_error.
void create_file(const std::filesystem::path& path, std::string_view bytes, bool durable);

std::optional<std::filesystem::path> find_program(const std::string& name);

/// Where libclc's OpenCL built-ins for NVIDIA are installed.
std::optional<std::filesystem::path> find_ptx_library();

/// Runs a program with no shell, in `directory`, with both outputs going to `log`. Calls `tick` every few
/// hundredths of a second; if that throws, the program and its children are killed. Returns the exit
/// status, or minus the signal.
int run_program(const std::filesystem::path& program, const std::vector<std::string>& arguments,
                const std::filesystem::path& directory, const std::filesystem::path& log,
                const std::function<void()>& tick);

}  // namespace clary::runtime::system
