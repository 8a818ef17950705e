#include "runtime/formats/bundle.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/formats/bundle_index.hpp"
#include "runtime/support/error.hpp"
#include "runtime/support/files.hpp"
#include "runtime/support/little_endian.hpp"
#include "runtime/support/text.hpp"

namespace clary::runtime {
namespace {

// It stands at both ends, so that a bundle with damage at one is still known for a bundle.
constexpr std::string_view bundle_magic = "\211CLARY\r\n";
constexpr std::uint32_t bundle_version = 2;
constexpr std::size_t head_size = 24;
constexpr std::size_t digest_size = 32;
constexpr std::size_t tail_size = digest_size + bundle_magic.size();
constexpr std::size_t largest_index = std::size_t{32} << 20;

/// A bundle has the lowest version that can hold it, so that older runtimes load what they can run.
bool needs_version_2(const Image& image) {
    const auto is_real = [](const manifest::Step& step) {
        return step.op == manifest::StepOp::Function || step.op == manifest::StepOp::RealArgument;
    };
    return image.manifest &&
           std::ranges::any_of(image.manifest->kernels, [&](const manifest::Kernel& kernel) {
               return std::ranges::any_of(kernel.assumptions, &manifest::Assumption::is_needed) ||
                      std::ranges::any_of(kernel.variants, [&](const manifest::Variant& variant) {
                          return variant.needs_group || std::ranges::any_of(variant.steps, is_real) ||
                                 std::ranges::any_of(variant.slots, &manifest::Slot::is_image);
                      });
           });
}

}  // namespace

bool looks_like_bundle(std::string_view bytes) {
    return !bytes.empty() && (bundle_magic.starts_with(bytes.substr(0, 6)) || bytes.ends_with(bundle_magic));
}

std::string write_bundle(const std::vector<Image>& images) {
    if (images.empty()) throw Error(ErrorKind::Value, "A bundle needs at least one image.");
    const std::string index = write_index(images);
    std::size_t size = head_size + index.size() + tail_size;
    for (const Image& image : images) size += image.bytes.size();
    if (size > largest_file || index.size() > largest_index) {
        throw Error(ErrorKind::Build,
                    "A bundle holds at most 1 GiB, with 32 MiB of manifests. Split the program.");
    }
    std::string bytes(bundle_magic);
    bytes.reserve(size);
    append_little_endian(bytes, std::ranges::any_of(images, needs_version_2) ? 2 : 1, 4);
    append_little_endian(bytes, index.size(), 4);
    append_little_endian(bytes, size, 8);
    bytes += index;
    for (const Image& image : images) bytes += image.bytes;
    bytes += digest(bytes);
    return bytes += bundle_magic;
}

std::vector<Image> read_bundle(std::string_view bytes, std::string_view name) {
    const auto damaged = [&](std::string_view cause) {
        return Error(ErrorKind::Build, fmt::format("{} is damaged: {} Build or copy it again.", name, cause));
    };
    if (bytes.size() < head_size + tail_size)
        throw damaged(fmt::format("it is cut short, at {} bytes.", bytes.size()));
    if (!bytes.starts_with(bundle_magic)) throw damaged("it does not start as a bundle does.");
    const std::string_view body = bytes.substr(0, bytes.size() - tail_size);
    const bool intact =
        bytes.ends_with(bundle_magic) && bytes.substr(body.size(), digest_size) == digest(body);
    if (const std::uint64_t version = read_little_endian(bytes, 8, 4); version > bundle_version) {
        throw Error(ErrorKind::Build,
                    fmt::format("{} is {}in a newer format, version {}, and this Clary reads version {}. "
                                "Upgrade Clary, or build it again.",
                                name, intact ? "" : "damaged, or ", version, bundle_version));
    }
    if (const std::uint64_t size = read_little_endian(bytes, 16, 8); size != bytes.size()) {
        throw damaged(fmt::format("it should have {} bytes, and has {}.", size, bytes.size()));
    }
    if (!intact) throw damaged("its checksum does not match.");
    const std::uint64_t index_size = read_little_endian(bytes, 12, 4);
    if (index_size > largest_index || index_size > body.size() - head_size)
        throw damaged("its index is too long.");
    try {
        return read_index(body.substr(head_size, index_size), body.substr(head_size + index_size));
    } catch (const Error& error) {
        throw damaged(fmt::format("it was not written by Clary. {}", error.what()));
    }
}

}  // namespace clary::runtime
