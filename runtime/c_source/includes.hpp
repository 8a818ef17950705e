// Making source self-contained. Then a cache key covers the included files, no driver's own cache can be
// stale, and no folder's name has to survive an option string or a tool's shell.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace clary::runtime {

struct Inlined {
    std::string source;
    bool complete = true;  ///< False if a macro names an included file, which only the compiler can find.
};

/// Replaces each #include whose file is found with the file's text. The others stay for the compiler.
Inlined inline_includes(std::string_view source, const std::vector<std::filesystem::path>& folders);

/// The values of an option such as "-I" among a compiler's words, joined to it or following it.
std::vector<std::string> option_values(const std::vector<std::string>& words, std::string_view option);

}  // namespace clary::runtime
