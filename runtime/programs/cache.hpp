// Compiled programs on disk, under CLARY_CACHE_DIR. CLARY_CACHE_SIZE bounds it, in MiB; 0 turns it off.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "runtime/formats/image.hpp"

namespace clary::runtime {

struct CacheInfo {
    std::filesystem::path directory;
    std::uint64_t entries = 0;
    std::uint64_t bytes = 0;
    std::uint64_t limit_bytes = 0;
};

/// It may not exist yet.
std::filesystem::path cache_directory();

CacheInfo cache_info();

/// Removes the entries and nothing else. Returns what was removed.
CacheInfo clear_cache();

/// Nothing if the entry is missing or damaged. A key is 32 hexadecimal digits.
std::optional<Image> find_in_cache(const std::string& key);

/// Never fails: a cache that cannot be written gives one warning.
void store_in_cache(const std::string& key, const Image& image);

}  // namespace clary::runtime
