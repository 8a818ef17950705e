// Offline compilers: the commands that each takes, and running them.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "runtime/programs/compiler.hpp"

namespace clary::runtime {

struct Command {
    std::filesystem::path program;
    std::vector<std::string> arguments;
};

/// Commands that turn the file `recipe_input` into the file `output`, in the folder that they run in.
struct Recipe {
    std::vector<Command> commands;
    std::string output;
};

/// A plain name: clocl passes it to a shell unquoted.
inline constexpr const char* recipe_input = "program.cl";

/// A tool that is not installed is an ErrorKind::Build.
Recipe recipe_for(const Compiler& compiler, const Image& source);

/// Changes whenever the commands or the files that they name do. Runs nothing, as some tools take seconds to
/// say their version.
std::string fingerprint(const Recipe& recipe);

/// Returns the output. A failure, a time-out or no output is an ErrorKind::Build with the log.
std::string run_recipe(const Recipe& recipe, const Compiler& compiler, const std::string& source);

}  // namespace clary::runtime
