#include <fmt/core.h>

#include <chrono>
#include <cstdio>
#include <fstream>

#include "runtime/programs/toolchain.hpp"
#include "runtime/support/files.hpp"
#include "runtime/support/hooks.hpp"
#include "runtime/support/settings.hpp"
#include "runtime/support/system.hpp"
#include "runtime/support/text.hpp"

namespace clary::runtime {
namespace {

namespace fs = std::filesystem;

constexpr double quiet_seconds = 10;

std::string stamp_of(const fs::path& path) {
    std::error_code missing;
    if (!path.is_absolute() || !fs::is_regular_file(path, missing)) return "";
    return fmt::format("{} {} {}", fs::canonical(path, missing).string(), fs::file_size(path, missing),
                       fs::last_write_time(path, missing).time_since_epoch().count());
}

/// One build in a scratch folder of its own.
class ScratchBuild {
public:
    explicit ScratchBuild(const Compiler& compiler)
        : compiler_(compiler),
          timeout_(compiler.timeout_seconds > 0 ? compiler.timeout_seconds : build_timeout_seconds()),
          folder_(fs::absolute(fs::temp_directory_path()) / ("clary-" + unique_name())) {
        system::make_private_directory(folder_);
    }
    ScratchBuild(const ScratchBuild&) = delete;
    ScratchBuild& operator=(const ScratchBuild&) = delete;
    ~ScratchBuild() {
        std::error_code ignored;
        fs::remove_all(folder_, ignored);
    }

    std::string make(const Recipe& recipe, const std::string& source) {
        write_file(folder_ / recipe_input, source, false);
        for (const Command& command : recipe.commands) {
            running_ = &command;
            const int status = system::run_program(command.program, command.arguments, folder_,
                                                   folder_ / "clary.log", [&] { tick(); });
            if (status < 0) fail(fmt::format("was killed by signal {}", -status));
            if (status > 0) fail(fmt::format("failed with status {}", status));
        }
        // Newer versions of ocloc add an extension.
        for (const std::string& name : {recipe.output, recipe.output + ".bin"}) {
            if (fs::is_regular_file(folder_ / name) && fs::file_size(folder_ / name) != 0)
                return read_file(folder_ / name);
        }
        fail(fmt::format("wrote no output: {} is missing or empty", recipe.output));
    }

private:
    /// The end of the log, which may be huge.
    std::string log_tail() const {
        constexpr std::streamoff most = 12000;
        std::ifstream log(folder_ / "clary.log", std::ios::binary | std::ios::ate);
        log.seekg(std::max<std::streamoff>(static_cast<std::streamoff>(log.tellg()) - most, 0));
        std::string tail(most, '\0');
        tail.resize(log.read(tail.data(), most).gcount());
        return std::string(trim(tail));
    }

    [[noreturn]] void fail(std::string_view cause) const {
        throw Error(ErrorKind::Build,
                    fmt::format("{} {}.\n$ {} {}\n{}", running_->program.filename().string(), cause,
                                running_->program.string(), join(running_->arguments, " "), log_tail()));
    }

    void tick() {
        if (hooks().check_interrupt != nullptr) hooks().check_interrupt();
        const double seconds =
            std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
        if (timeout_ > 0 && seconds > timeout_) fail(fmt::format("timed out after {} s", timeout_));
        if (seconds - reported_ < (compiler_.progress ? 1 : std::max(quiet_seconds, seconds / 10))) return;
        reported_ = seconds;
        const std::string tail = log_tail();
        const std::string line = tail.substr(tail.find_last_of("\r\n") + 1);
        if (compiler_.progress) return compiler_.progress(seconds, line);
        std::fprintf(stderr, "clary: %s has run for %.0f s. %s\n",
                     running_->program.filename().string().c_str(), seconds, line.c_str());
    }

    const Compiler& compiler_;
    double timeout_;
    fs::path folder_;
    const Command* running_ = nullptr;
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
    double reported_ = 0;
};

}  // namespace

std::string fingerprint(const Recipe& recipe) {
    std::vector<std::string> parts;
    for (const Command& command : recipe.commands) {
        parts.push_back(stamp_of(command.program));
        for (const std::string& argument : command.arguments)
            parts.push_back(argument + '\n' + stamp_of(argument));
    }
    return digest(join(parts, {"\0", 1}));
}

std::string run_recipe(const Recipe& recipe, const Compiler& compiler, const std::string& source) {
    try {
        return ScratchBuild(compiler).make(recipe, source);
    } catch (const std::system_error& error) {
        throw Error(ErrorKind::Build, fmt::format("Cannot run {} in a temporary folder: {}",
                                                  recipe.commands.at(0).program.string(), error.what()));
    }
}

}  // namespace clary::runtime
