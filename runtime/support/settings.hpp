// The environment variables that hold numbers or switches. Each is read when it is needed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace clary::runtime {

/// CLARY_CACHE_SIZE.
std::uint64_t cache_limit_bytes();

/// CLARY_GRADIENT_MEMORY, if it is set.
std::optional<std::size_t> gradient_memory_bytes();

/// CLARY_BUILD_TIMEOUT; zero for none.
double build_timeout_seconds();

/// Throws an ErrorKind::Build if CLARY_NO_BUILD is set.
void require_builds_allowed();

/// CLARY_VERIFY.
bool verifies_launches();

/// CLARY_OPT_DISABLE.
bool disables_optimiser();

enum class FuseMode : std::uint8_t {
    Never,     ///< "0"
    IfItPays,  ///< The default.
    Always,    ///< "always": at any size, with no trial, and waiting for the build.
};

/// CLARY_FUSE.
FuseMode fuse_mode();

}  // namespace clary::runtime
