#include "runtime/formats/binary_format.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "runtime/c_source/c_tokens.hpp"
#include "runtime/support/error.hpp"
#include "runtime/support/little_endian.hpp"
#include "runtime/support/text.hpp"

namespace clary::runtime {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view elf_magic = "\177ELF";
constexpr std::string_view xclbin_magic = "xclbin2\0"sv;
constexpr std::string_view pocl_magic = "poclbin\0"sv;
constexpr std::string_view spirv_magic = "\x03\x02\x23\x07";
constexpr std::string_view bitcode_magic = "BC\xC0\xDE";

bool lies_within(std::string_view bytes, std::uint64_t offset, std::uint64_t size) {
    return offset <= bytes.size() && size <= bytes.size() - offset;
}

bool is_whole_elf(std::string_view bytes) {
    const std::size_t word = read_little_endian(bytes, 4, 1) == 2 ? 8 : 4;
    if (bytes.size() < 40 + 3 * word) return false;
    if (bytes[5] != 1) return bytes[5] == 2;  // No known driver writes big-endian files.
    const auto field = [&](std::size_t at, std::size_t width) {
        return read_little_endian(bytes, at, width);
    };
    const std::uint64_t segments = field(24 + word, word);
    const std::uint64_t sections = field(24 + 2 * word, word);
    const std::size_t counts = 30 + 3 * word;
    const std::uint64_t section_size = field(counts + 4, 2);
    const std::uint64_t section_count = field(counts + 6, 2);
    if (!lies_within(bytes, segments, field(counts, 2) * field(counts + 2, 2)) ||
        !lies_within(bytes, sections, section_size * section_count)) {
        return false;
    }
    constexpr std::uint64_t no_bits = 8;
    for (std::uint64_t index = 0; index < section_count; ++index) {
        const std::size_t at = sections + index * section_size;
        if (field(at + 4, 4) != no_bits &&
            !lies_within(bytes, field(at + 8 + 2 * word, word), field(at + 8 + 3 * word, word))) {
            return false;
        }
    }
    return true;
}

bool is_whole_xclbin(std::string_view bytes) {
    constexpr std::size_t length_field = 304;
    const std::uint64_t length = read_little_endian(bytes, length_field, 8);
    return length >= length_field + 8 && length <= bytes.size();  // A signature may follow.
}

/// The layout changes between versions, but it always ends with a file: a path, a size and the contents.
bool is_whole_pocl(std::string_view bytes) {
    for (std::size_t slash = 4; (slash = bytes.find('/', slash)) != std::string_view::npos; ++slash) {
        const std::uint64_t path_size = read_little_endian(bytes, slash - 4, 4);
        const std::uint64_t contents = slash + path_size + 4;
        if (path_size < 4096 && contents + read_little_endian(bytes, slash + path_size, 4) == bytes.size())
            return true;
    }
    return false;
}

bool is_whole_spirv(std::string_view bytes) {
    constexpr std::uint64_t function_end = 56;
    std::size_t at = 20;
    std::uint64_t operation = 0;
    while (at < bytes.size()) {
        const std::uint64_t words = read_little_endian(bytes, at + 2, 2);
        if (words == 0) return false;
        operation = read_little_endian(bytes, at, 2);
        at += 4 * words;
    }
    return at == bytes.size() && operation == function_end;
}

/// Its outermost blocks each state their length, and the string table comes after the module.
bool is_whole_bitcode(std::string_view bytes) {
    constexpr std::uint64_t module_block = 8;
    std::uint64_t at = 4;
    bool has_module = false;
    while (at + 8 <= bytes.size() && (bytes[at] & 3) == 1) {
        has_module |= (read_little_endian(bytes, at, 2) >> 2 & 0xff) == module_block;
        at += 8 + 4 * read_little_endian(bytes, at + 4, 4);
    }
    return has_module && at <= bytes.size() && bytes.find_first_not_of('\0', at) == std::string_view::npos;
}

bool is_whole_ptx(std::string_view bytes) {
    const std::string code = blank_comments(bytes);
    return contains(code, ".entry") &&
           std::count(code.begin(), code.end(), '{') == std::count(code.begin(), code.end(), '}') &&
           code.rfind(".entry") < code.rfind('}') && contains(code, "}");
}

bool is_ptx(std::string_view text) {
    const std::string start = blank_comments(text.substr(0, 4096));
    return trim(start).starts_with(".version");
}

bool is_text(std::string_view bytes) {
    bytes = bytes.substr(0, bytes.find_last_not_of('\0') + 1);
    return std::none_of(bytes.begin(), bytes.end(), [](unsigned char byte) { return byte < '\t'; });
}

struct KnownFormat {
    std::string_view magic;
    std::string_view name;
    bool (*is_whole)(std::string_view bytes);
};

constexpr std::array<KnownFormat, 5> known_formats{{
    {elf_magic, "ELF", is_whole_elf},
    {xclbin_magic, "xclbin", is_whole_xclbin},
    {pocl_magic, "PoCL", is_whole_pocl},
    {spirv_magic, "SPIR-V", is_whole_spirv},
    {bitcode_magic, "LLVM bitcode", is_whole_bitcode},
}};

std::string_view vendor_mismatch(std::string_view bytes, const Hardware& hardware) {
    const auto unless = [&](DriverFamily family, std::string_view purpose) {
        return hardware.quirks.family == family ? "" : purpose;
    };
    if (bytes.starts_with(xclbin_magic)) return unless(DriverFamily::Xilinx, "an xclbin, for Xilinx FPGAs");
    if (bytes.starts_with(pocl_magic)) return unless(DriverFamily::Pocl, "a binary for PoCL");
    if (!bytes.starts_with(elf_magic)) return "";
    const std::uint64_t machine = read_little_endian(bytes, 18, 2);
    if (machine == 140) return unless(DriverFamily::Ti, "a binary for TI's DSPs");
    if (machine == 205 || read_little_endian(bytes, 16, 2) == 0xff04)
        return unless(DriverFamily::Intel, "a binary for Intel's drivers");
    return "";
}

}  // namespace

ImageFormat format_of(std::string_view bytes) {
    if (bytes.starts_with(spirv_magic)) return ImageFormat::SpirV;
    if (bytes.starts_with(bitcode_magic)) return ImageFormat::Spir;
    const auto starts = [&](const KnownFormat& format) {
        return bytes.starts_with(format.magic.substr(0, 7));
    };
    if (std::any_of(known_formats.begin(), known_formats.end(), starts) || !is_text(bytes))
        return ImageFormat::Vendor;
    return is_ptx(bytes) ? ImageFormat::Ptx : ImageFormat::Source;
}

void check_binary(std::string_view bytes, std::string_view name) {
    const auto require_whole = [&](bool whole, std::string_view format) {
        if (whole) return;
        throw Error(
            ErrorKind::Build,
            fmt::format("{} is damaged: its {} bytes are not a whole {} file. Build or copy it again.", name,
                        bytes.size(), format));
    };
    for (const KnownFormat& format : known_formats) {
        if (bytes.starts_with(format.magic.substr(0, 7)))
            return require_whole(format.is_whole(bytes), format.name);
    }
    if (format_of(bytes) == ImageFormat::Ptx) require_whole(is_whole_ptx(bytes), "PTX");
}

std::string mismatch(const Image& image, const Hardware& hardware) {
    switch (image.format) {
        case ImageFormat::Source: return "";
        case ImageFormat::Driver:
            if (image.device == hardware.name && image.platform == hardware.platform &&
                image.driver == hardware.driver)
                return "";
            return fmt::format("a binary for {} ({}, driver {})", image.device, image.platform, image.driver);
        case ImageFormat::Spir:
            // PoCL does not check this, and crashes.
            if (image.compiler == "spir" && hardware.address_bits != 64) return "SPIR, for 64-bit devices";
            return hardware.has_extension("cl_khr_spir") ? "" : "SPIR, for drivers with cl_khr_spir";
        case ImageFormat::SpirV: return hardware.reads_spirv ? "" : "SPIR-V, for drivers that read it";
        case ImageFormat::Ptx:
            return hardware.quirks.family == DriverFamily::Nvidia ? "" : "PTX, for NVIDIA GPUs";
        case ImageFormat::Vendor: break;
    }
    return std::string(vendor_mismatch(image.bytes, hardware));
}

}  // namespace clary::runtime
