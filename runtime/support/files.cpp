#include "runtime/support/files.hpp"

#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <fstream>
#include <random>
#include <system_error>

#include "runtime/support/error.hpp"
#include "runtime/support/system.hpp"

namespace clary::runtime {
namespace {

[[noreturn]] void fail_file(std::string_view verb, const std::filesystem::path& path, int code) {
    throw FileError(
        fmt::format("Cannot {} {}: {}", verb, path.string(), std::generic_category().message(code)),
        path.string(), code);
}

}  // namespace

std::string read_file(const std::filesystem::path& path) {
    std::ifstream file(path, std::ios::binary);
    if (!file) fail_file("read", path, errno);
    std::string bytes;
    std::error_code unknown;  // A pipe has no size.
    if (const auto size = std::filesystem::file_size(path, unknown); !unknown) {
        if (size > largest_file) fail_file("read", path, EFBIG);
        bytes.reserve(size);
    }
    std::array<char, 16384> block{};
    while (file.read(block.data(), block.size()).gcount() > 0) {
        if (bytes.size() >= largest_file) fail_file("read", path, EFBIG);
        bytes.append(block.data(), file.gcount());
    }
    if (file.bad()) fail_file("read", path, errno);
    return bytes;
}

void write_file(const std::filesystem::path& path, std::string_view bytes, bool durable) {
    namespace fs = std::filesystem;
    std::error_code ignored;
    if (fs::is_other(path, ignored)) {  // A pipe or a terminal must not be replaced.
        if (!(std::ofstream(path, std::ios::binary) << bytes << std::flush)) fail_file("write", path, errno);
        return;
    }
    fs::path partial;
    try {
        const fs::path target = fs::is_symlink(path, ignored) ? fs::weakly_canonical(path) : path;
        partial = target.parent_path() / fmt::format(".clary-{}.partial", unique_name());
        system::create_file(partial, bytes, durable);
        fs::rename(partial, target);
    } catch (const std::system_error& error) {
        fs::remove(partial, ignored);
        fail_file("write", path, error.code().value());
    }
}

std::string unique_name() {
    std::random_device random;
    return fmt::format("{:08x}{:08x}", random(), random());
}

}  // namespace clary::runtime
