#include "runtime/support/settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "runtime/support/error.hpp"
#include "runtime/support/system.hpp"

namespace clary::runtime {
namespace {

double number_setting(const char* name, std::string_view unit, double fallback) {
    const std::string text = system::setting(name);
    if (text.empty()) return fallback;
    double value = 0;
    const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (failure != std::errc() || end != text.data() + text.size() || !(value >= 0 && value <= 1e9)) {
        throw Error(ErrorKind::Value,
                    fmt::format("{} must be a number of {}, got \"{}\".", name, unit, text));
    }
    return value;
}

bool is_switched_on(const char* name) {
    const std::string text = system::setting(name);
    return !text.empty() && text != "0";
}

}  // namespace

std::uint64_t cache_limit_bytes() {
    return static_cast<std::uint64_t>(number_setting("CLARY_CACHE_SIZE", "MiB", 1024) * (1 << 20));
}

std::optional<std::size_t> gradient_memory_bytes() {
    const double mebibytes = number_setting("CLARY_GRADIENT_MEMORY", "MiB", -1);
    if (mebibytes < 0) return std::nullopt;
    return std::min<std::uint64_t>(static_cast<std::uint64_t>(mebibytes * (1 << 20)), SIZE_MAX);
}

double build_timeout_seconds() {
    return number_setting("CLARY_BUILD_TIMEOUT", "seconds", 0);
}

void require_builds_allowed() {
    if (!is_switched_on("CLARY_NO_BUILD")) return;
    throw Error(
        ErrorKind::Build,
        "This program would have to be compiled, which CLARY_NO_BUILD forbids. Load a bundle from `clary "
        "build`, or run once without the setting to fill the cache.");
}

bool verifies_launches() {
    return is_switched_on("CLARY_VERIFY");
}

bool disables_optimiser() {
    return is_switched_on("CLARY_OPT_DISABLE");
}

FuseMode fuse_mode() {
    const std::string text = system::setting("CLARY_FUSE");
    if (text == "0") return FuseMode::Never;
    if (text == "always") return FuseMode::Always;
    if (text.empty() || text == "1") return FuseMode::IfItPays;
    throw Error(ErrorKind::Value, fmt::format("CLARY_FUSE must be 0, 1 or always, got \"{}\".", text));
}

}  // namespace clary::runtime
