// Entries are bundles, named by their keys, and replaced by renaming. So there are no locks: a reader sees a
// whole entry or none, and the checksum catches what a power cut leaves.
#include "runtime/programs/cache.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <vector>

#include "runtime/formats/bundle.hpp"
#include "runtime/support/error.hpp"
#include "runtime/support/files.hpp"
#include "runtime/support/hooks.hpp"
#include "runtime/support/settings.hpp"
#include "runtime/support/system.hpp"

namespace clary::runtime {
namespace {

namespace fs = std::filesystem;

struct CacheFile {
    fs::path path;
    std::uint64_t bytes;
    fs::file_time_type used;
    bool partial;  ///< Being written, or left by a process that was killed.
};

fs::path entry_directory() {
    return cache_directory() / "programs";
}

bool is_named(std::string_view name, std::string_view prefix, std::size_t digits, std::string_view suffix) {
    return name.size() == prefix.size() + digits + suffix.size() && name.starts_with(prefix) &&
           name.ends_with(suffix) &&
           name.substr(prefix.size(), digits).find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

/// Only what Clary wrote. Other processes may be removing files meanwhile.
std::vector<CacheFile> cache_files() {
    std::vector<CacheFile> files;
    std::error_code failure;
    for (fs::directory_iterator at(entry_directory(), failure); !failure && at != fs::end(at);
         at.increment(failure)) {
        const std::string name = at->path().filename().string();
        const bool partial = is_named(name, ".clary-", 16, ".partial");
        if (!partial && !is_named(name, "", 32, ".clb")) continue;
        std::error_code gone;
        const std::uint64_t bytes = at->file_size(gone);
        if (!gone) files.push_back({at->path(), bytes, at->last_write_time(gone), partial});
    }
    return files;
}

CacheInfo summary_of(const std::vector<CacheFile>& files) {
    CacheInfo info{.directory = cache_directory(), .limit_bytes = cache_limit_bytes()};
    for (const CacheFile& file : files) {
        info.entries += file.partial ? 0 : 1;
        info.bytes += file.bytes;
    }
    return info;
}

void evict() {
    std::vector<CacheFile> files = cache_files();
    CacheInfo info = summary_of(files);
    std::sort(files.begin(), files.end(),
              [](const CacheFile& a, const CacheFile& b) { return a.used < b.used; });
    const auto abandoned = fs::file_time_type::clock::now() - std::chrono::minutes(10);
    for (const CacheFile& file : files) {
        if (file.partial ? file.used > abandoned : info.bytes <= info.limit_bytes) continue;
        std::error_code ignored;
        fs::remove(file.path, ignored);
        info.bytes -= file.bytes;
    }
}

void warn_unwritable(std::string_view cause) {
    static std::atomic<bool> warned = false;
    if (warned.exchange(true)) return;
    warn(fmt::format(
        "Compiled programs are not being cached in {}: {}. Set CLARY_CACHE_DIR to a folder of your own.",
        cache_directory().string(), cause));
}

}  // namespace

fs::path cache_directory() {
    const std::string chosen = system::setting("CLARY_CACHE_DIR");
    return chosen.empty() ? system::user_cache_directory() / "clary" : fs::path(chosen);
}

CacheInfo cache_info() {
    return summary_of(cache_files());
}

CacheInfo clear_cache() {
    const std::vector<CacheFile> files = cache_files();
    for (const CacheFile& file : files) {
        std::error_code failure;
        fs::remove(file.path, failure);
        if (!failure) continue;
        throw FileError(fmt::format("Cannot remove {}: {}", file.path.string(), failure.message()),
                        file.path.string(), failure.value());
    }
    return summary_of(files);
}

std::optional<Image> find_in_cache(const std::string& key) {
    // An entry is code that will run, so one that another user could have put there does not count.
    if (cache_limit_bytes() == 0 || !system::is_private(entry_directory())) return std::nullopt;
    const fs::path path = entry_directory() / (key + ".clb");
    try {
        Image image = std::move(read_bundle(read_file(path), key).front());
        std::error_code ignored;
        fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
        return image;
    } catch (const Error&) {
        return std::nullopt;
    }
}

void store_in_cache(const std::string& key, const Image& image) {
    if (image.bytes.size() >= cache_limit_bytes()) return;
    const fs::path path = entry_directory() / (key + ".clb");
    std::string cause;
    try {
        system::make_private_directory(entry_directory());
        if (system::is_private(entry_directory())) {
            write_file(path, write_bundle({image}), false);
            std::error_code evicted;
            fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write, evicted);
            return evict();
        }
        cause = "other users can write there";
    } catch (const std::system_error& error) {
        cause = error.code().message();
    } catch (const FileError& error) {
        // Another process that clears the cache may take the partial file away.
        if (error.code == ENOENT) return;
        cause = std::generic_category().message(error.code);
    } catch (const Error& error) {
        cause = error.what();
    }
    warn_unwritable(cause);
}

}  // namespace clary::runtime
