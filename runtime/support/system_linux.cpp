#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <glob.h>
#include <malloc.h>
#include <pthread.h>
#include <pwd.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <system_error>
#include <thread>

#include "runtime/support/system.hpp"

namespace clary::runtime::system {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void throw_errno(int code = errno) {
    throw std::system_error(code, std::generic_category());
}

std::vector<std::string> matching_paths(const std::string& pattern) {
    glob_t found{};
    ::glob(pattern.c_str(), 0, nullptr, &found);
    std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    globfree(&found);
    return paths;
}

bool could_write_in(const fs::path& folder) {
    if (access((folder / ".").c_str(), W_OK) == 0) return true;
    return errno == ENOENT && folder.has_relative_path() && could_write_in(folder.parent_path());
}

int wait_for_child(pid_t child, const std::function<void()>& tick) {
    for (std::chrono::microseconds pause(500);; pause = std::min(pause + pause / 4, decltype(pause)(25000))) {
        int status = 0;
        const pid_t ended = waitpid(child, &status, WNOHANG);
        if (ended == child) return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
        // A host that ignores SIGCHLD loses the status. The tool's output still tells.
        if (ended < 0 && errno != EINTR) return 0;
        std::this_thread::sleep_for(pause);
        tick();
    }
}

}  // namespace

std::atomic<bool> forked = false;

std::string setting(const char* name) {
    const char* value = std::getenv(name);
    return value == nullptr ? "" : value;
}

void restore_setting(const char* name, const std::string& value) {
    if (setting(name) != value) setenv(name, value.c_str(), 1);
}

void watch_for_fork() {
    [[maybe_unused]] static const int installed = pthread_atfork(nullptr, nullptr, [] { forked = true; });
}

const Thread& this_thread() {
    static std::atomic<std::uint64_t> last_serial = 0;
    // It has no destructor, so it still serves in that of a user's static.
    thread_local const Thread thread{++last_serial, static_cast<int>(syscall(SYS_gettid))};
    return thread;
}

bool is_main_thread() {
    return this_thread().id == getpid();
}

bool has_ended(const Thread& thread) {
    return syscall(SYS_tgkill, getpid(), thread.id, 0) != 0 && errno == ESRCH;
}

bool has_room_for(std::size_t bytes) {
    void* trial =
        mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (trial != MAP_FAILED) return munmap(trial, bytes) == 0;
    void* volatile in_heap = std::malloc(bytes);  // It may have room, in what was freed.
    const bool found = in_heap != nullptr;
    std::free(in_heap);
    return found;
}

void return_free_memory() {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

Library load_library(const std::string& name) {
    void* handle = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL);
    return {handle, handle == nullptr ? dlerror() : ""};
}

void* program_library() {
    return dlopen(nullptr, RTLD_LAZY);
}

void* find_symbol(void* library, const char* name) {
    return dlsym(library, name);
}

std::vector<std::string> driver_findings(bool has_device, bool has_nvidia) {
    std::vector<std::string> findings;
    fs::path place = setting("OPENCL_VENDOR_PATH");
    if (place.empty()) place = "/etc/OpenCL/vendors";
    std::error_code missing;
    // A folder, an .icd file, the name of one in the usual folder, or a library.
    if (const fs::path chosen = setting("OCL_ICD_VENDORS"); !chosen.empty()) {
        findings.push_back(
            fmt::format("OCL_ICD_VENDORS limits the drivers to those in {}.", chosen.string()));
        place = chosen.extension() == ".icd" && fs::exists(place / chosen, missing) ? place / chosen : chosen;
    }
    bool names_nvidia = setting("OCL_ICD_FILENAMES").find("nvidia") != std::string::npos;
    const auto try_driver = [&](const std::string& named_by, const std::string& library) {
        names_nvidia |= library.find("nvidia") != std::string::npos;
        if (const std::string error = load_library(library).error; !error.empty())
            findings.push_back(fmt::format("{} names a driver that does not load: {}.", named_by, error));
    };
    if (place.filename().string().find(".so") != std::string::npos && !fs::is_directory(place, missing)) {
        try_driver("OCL_ICD_VENDORS", place);
    } else {
        const auto files = matching_paths(place.extension() == ".icd" ? place : place / "*.icd");
        if (files.empty() && !has_device)
            findings.push_back(fmt::format("No .icd file in {} names a driver.", place.string()));
        for (const std::string& file : files) {
            std::string library;
            std::ifstream(file) >> library;
            try_driver(file, library);
        }
    }
    if (!has_nvidia && !names_nvidia && load_library("libnvidia-opencl.so.1").handle != nullptr) {
        findings.emplace_back(
            "NVIDIA's driver is installed, but no .icd file names it. Write the line libnvidia-opencl.so.1 "
            "to /etc/OpenCL/vendors/nvidia.icd, or to such a file in a folder that OCL_ICD_VENDORS names.");
    }
    if (const std::string cache = setting("POCL_CACHE_DIR"); !cache.empty() && !could_write_in(cache)) {
        findings.push_back(
            fmt::format("PoCL has no devices unless it can write to POCL_CACHE_DIR, {}.", cache));
    }
    return findings;
}

fs::path user_cache_directory() {
    if (fs::path xdg = setting("XDG_CACHE_HOME"); xdg.is_absolute()) return xdg;
    if (const fs::path home = setting("HOME"); !home.empty()) return home / ".cache";
    const passwd* user = getpwuid(geteuid());
    return fs::path(user == nullptr ? "/" : user->pw_dir) / ".cache";
}

void make_private_directory(const fs::path& path) {
    if (path.has_relative_path() && path.has_parent_path() && access(path.parent_path().c_str(), F_OK) != 0) {
        make_private_directory(path.parent_path());
    }
    if (mkdir(path.c_str(), S_IRWXU) != 0 && errno != EEXIST) throw_errno();
}

bool is_private(const fs::path& path) {
    struct stat facts {};
    return stat(path.c_str(), &facts) == 0 && (facts.st_uid == geteuid() || facts.st_uid == 0) &&
           (facts.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

void create_file(const fs::path& path, std::string_view bytes, bool durable) {
    const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0) throw_errno();
    int code = 0;
    while (!bytes.empty() && code == 0) {
        const ssize_t written = write(file, bytes.data(), bytes.size());
        if (written >= 0) bytes.remove_prefix(written);
        if (written < 0 && errno != EINTR) code = errno;
    }
    if (code == 0 && durable && fsync(file) != 0) code = errno;
    if (close(file) != 0 && code == 0) code = errno;
    if (code != 0) throw_errno(code);
}

std::optional<fs::path> find_program(const std::string& name) {
    const auto runs = [](const fs::path& path) {
        std::error_code ignored;
        return access(path.c_str(), X_OK) == 0 && fs::is_regular_file(path, ignored);
    };
    if (name.find('/') != std::string::npos)
        return runs(name) ? std::optional(fs::absolute(name)) : std::nullopt;
    std::istringstream folders(setting("PATH"));
    for (std::string folder; std::getline(folders, folder, ':');) {
        if (runs(fs::path(folder) / name)) return fs::absolute(fs::path(folder) / name);
    }
    return std::nullopt;
}

std::optional<fs::path> find_ptx_library() {
    for (const std::string& prefix :
         {setting("CONDA_PREFIX"), std::string("/usr/local"), std::string("/usr")}) {
        const auto found = matching_paths(prefix + "/*/clc/nvptx64--nvidiacl.bc");
        if (!found.empty()) return found.front();
    }
    return std::nullopt;
}

int run_program(const fs::path& program, const std::vector<std::string>& arguments, const fs::path& directory,
                const fs::path& log, const std::function<void()>& tick) {
    std::vector<char*> words{const_cast<char*>(program.c_str())};
    for (const std::string& argument : arguments) words.push_back(const_cast<char*>(argument.c_str()));
    words.push_back(nullptr);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_APPEND,
                                     0600);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    posix_spawn_file_actions_addchdir_np(&actions, directory.c_str());
    // A process group of its own, so that the tool's children can be killed with it.
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    pid_t child = 0;
    const int code = posix_spawn(&child, program.c_str(), &actions, &attributes, words.data(), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (code != 0) throw_errno(code);

    try {
        return wait_for_child(child, tick);
    } catch (...) {
        kill(-child, SIGKILL);
        waitpid(child, nullptr, 0);
        throw;
    }
}

}  // namespace clary::runtime::system
