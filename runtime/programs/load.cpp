// From a file of any format to a program.
#include <fmt/core.h>

#include <algorithm>

#include "runtime/c_source/c_header.hpp"
#include "runtime/formats/binary_format.hpp"
#include "runtime/formats/bundle.hpp"
#include "runtime/programs/program_state.hpp"
#include "runtime/support/files.hpp"
#include "runtime/support/text.hpp"

namespace clary::runtime {
namespace {

struct Loader {
    const std::shared_ptr<Device>& device;
    const Compiler& compiler;
    std::string_view name;
    std::filesystem::path directory;

    std::shared_ptr<Program> load(std::string_view bytes) const {
        if (trim(bytes).empty()) throw Error(ErrorKind::Build, fmt::format("{} is empty.", name));
        if (looks_like_bundle(bytes)) return load_images(read_bundle(bytes, name), digest(bytes));
        if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
            throw Error(ErrorKind::Build, fmt::format("{} is UTF-16 text. Save it as UTF-8.", name));
        }
        const ImageFormat format = format_of(bytes);
        if (format == ImageFormat::Source) {
            if (looks_like_c_header(bytes)) return load(read_c_header(bytes, name));
            return build(device, {.source = std::string(bytes), .directory = directory}, compiler);
        }
        check_binary(bytes, name);
        return load_images({{.format = format, .bytes = std::string(bytes), .hand_written = true}},
                           digest(bytes));
    }

    std::shared_ptr<Program> load_images(const std::vector<Image>& images,
                                         const std::string& identity) const {
        const Hardware& hardware = device->hardware();
        const auto is_source = [](const Image& image) { return image.format == ImageFormat::Source; };
        const auto source = std::find_if(images.begin(), images.end(), is_source);
        std::vector<std::string> others;
        std::optional<Error> refusal;
        for (const Image& image : images) {
            if (is_source(image)) continue;
            if (std::string other = mismatch(image, hardware); !other.empty()) {
                others.push_back(std::move(other));
                continue;
            }
            try {
                return share_program(*device, identity, [&] {
                    auto state = std::make_unique<ProgramState>(device, image, Origin::Binary, name);
                    if (source != images.end()) state->source = *source;
                    return state;
                });
            } catch (const Error& error) {
                if (error.kind != ErrorKind::Build) throw;
                refusal = error;
            }
        }
        if (source != images.end()) return build(device, code_of(*source), compiler);
        if (refusal) throw Error(*refusal);
        throw Error(
            ErrorKind::Build,
            fmt::format(
                "{} is for another device: it holds {}, and this is {} ({}, driver {}). Build it for this "
                "device, or into a bundle with its source.",
                name, join(others, "; "), hardware.name, hardware.platform, hardware.driver));
    }

    static Code code_of(const Image& source) {
        Code code{.source = source.bytes, .options = source.options};
        if (source.hand_written) return code;
        code.manifest = source.manifest;
        code.manifest->build_options.clear();  // They are among the image's options.
        return code;
    }
};

}  // namespace

std::shared_ptr<Program> load_file(const std::shared_ptr<Device>& device, const std::filesystem::path& path,
                                   const Compiler& compiler) {
    const std::string bytes = read_file(path);
    const std::string name = path.string();
    const Loader loader{device, compiler, name, path.parent_path()};
    // Damage may leave too little to recognise, and then the name says what was meant.
    if (path.extension() == ".clb") return loader.load_images(read_bundle(bytes, name), digest(bytes));
    const bool is_header = path.extension() == ".dsp_h" || path.extension() == ".h";
    return is_header && !contains(bytes, "kernel void") ? loader.load(read_c_header(bytes, name))
                                                        : loader.load(bytes);
}

std::shared_ptr<Program> load_bytes(const std::shared_ptr<Device>& device, std::string_view bytes,
                                    const Compiler& compiler, std::string_view name) {
    return Loader{device, compiler, name}.load(bytes);
}

}  // namespace clary::runtime
