// From source to a binary or a program, through the cache.
#include <fmt/core.h>

#include "runtime/c_source/includes.hpp"
#include "runtime/c_source/signature.hpp"
#include "runtime/formats/binary_format.hpp"
#include "runtime/formats/bundle_index.hpp"
#include "runtime/formats/manifest_check.hpp"
#include "runtime/programs/cache.hpp"
#include "runtime/programs/driver.hpp"
#include "runtime/programs/program_state.hpp"
#include "runtime/programs/toolchain.hpp"
#include "runtime/queue/observer.hpp"
#include "runtime/support/files.hpp"
#include "runtime/support/fork.hpp"
#include "runtime/support/settings.hpp"
#include "runtime/support/text.hpp"

namespace clary::runtime {
namespace {

/// Self-contained source, and what will compile it.
struct Job {
    Image source;
    bool complete = true;          ///< See Inlined.
    std::optional<Recipe> recipe;  ///< None for the driver.
    std::string identity;          ///< Equal for jobs that give the same binary.
    std::string key;               ///< The identity; empty if the binary is not to be cached.
};

std::string quoted_word(const std::string& word) {
    return word.find_first_of(" \t'") == std::string::npos ? word : '"' + word + '"';
}

Job gather_source(const Code& code, const Compiler& compiler) {
    if (code.manifest) check_manifest(*code.manifest);
    if (contains(trim(code.source), {"\0", 1}))
        throw Error(ErrorKind::Build, "The source has a NUL character in it. Save it as UTF-8.");
    std::string compilers_own;
    for (const std::string& word : compiler.arguments) compilers_own += " " + quoted_word(word);
    Image source{.manifest = code.manifest, .hand_written = !code.manifest};
    source.options = trim(fmt::format("{} {}{}", code.manifest ? code.manifest->build_options : "",
                                      code.options, compiler.is_driver() ? compilers_own : ""));

    std::vector<std::filesystem::path> folders;
    if (!code.directory.empty()) folders.push_back(code.directory);
    for (const auto& words : {split_words(source.options), compiler.arguments}) {
        for (const std::string& folder : option_values(words, "-I")) folders.emplace_back(folder);
    }
    folders.emplace_back(".");
    Inlined inlined = inline_includes(code.source, folders);
    source.bytes = std::move(inlined.source);
    if (!inlined.complete) {
        for (const auto& folder : folders)
            source.options += " -I " + quoted_word(std::filesystem::absolute(folder).string());
    }
    if (source.hand_written) {
        std::string definitions = source.options;
        for (const std::string& word : option_values(compiler.arguments, "-D"))
            definitions += " -D " + quoted_word(word);
        source.manifest = read_signatures(source.bytes, definitions);
    }
    return {std::move(source), inlined.complete};
}

Job plan_job(const Code& code, const Compiler& compiler, const Device* device) {
    Job job = gather_source(code, compiler);
    std::vector<std::string> parts{digest(job.source.bytes), job.source.options,
                                   job.source.hand_written ? "c" : "tuned"};
    if (job.source.manifest && (!compiler.is_driver() || contains(job.source.options, "-cl-"))) {
        for (manifest::Kernel& kernel : job.source.manifest->kernels) kernel.stencil.is_reproducible = false;
    }
    if (!compiler.is_driver()) {
        job.recipe = recipe_for(compiler, job.source);
        parts.push_back(fingerprint(*job.recipe));
    } else if (device == nullptr) {
        throw Error(ErrorKind::Value, "The driver's compiler needs a device.");
    } else {
        const Hardware& hardware = device->hardware();
        parts.insert(parts.end(),
                     {driver_options(hardware, job.source), hardware.name, hardware.version, hardware.driver,
                      hardware.platform, hardware.platform_version, hardware.extensions,
                      system::setting("POCL_EXTRA_BUILD_FLAGS"), system::setting("OCLGRIND_BUILD_OPTIONS")});
    }
    job.identity = job.complete ? digest(join(parts, {"\0", 1})) : unique_name();
    if (job.complete && cache_limit_bytes() != 0) job.key = job.identity;
    return job;
}

std::optional<Image> cached_binary(const Job& job) {
    std::optional<Image> image = job.key.empty() ? std::nullopt : find_in_cache(job.key);
    // The same C may come from other lines of Python. Of hand-written C, the entry knows what the driver
    // told.
    if (image && !job.source.hand_written) image->manifest = job.source.manifest;
    return image;
}

Image compile_offline(const Job& job, const Compiler& compiler) {
    require_builds_allowed();
    Image image{.bytes = run_recipe(*job.recipe, compiler, job.source.bytes),
                .manifest = job.source.manifest,
                .hand_written = job.source.hand_written,
                .compiler = compiler.name};
    check_binary(image.bytes,
                 fmt::format("The output of {}", job.recipe->commands.back().program.filename().string()));
    image.format = format_of(image.bytes);
    if (image.format == ImageFormat::Source) image.format = ImageFormat::Vendor;
    if (!job.key.empty()) store_in_cache(job.key, image);
    return image;
}

std::unique_ptr<ProgramState> compile_online(const Job& job, const std::shared_ptr<Device>& device) {
    require_builds_allowed();
    auto state = std::make_unique<ProgramState>(device, job.source, Origin::Compiled, "the program");
    state->pending_key = job.key;
    // Otherwise it is fetched when the program closes, and then holds the launches' code too.
    if (!device->hardware().quirks.compiles_at_launch) state->write_pending_cache_entry();
    return state;
}

std::unique_ptr<ProgramState> run_job(const Job& job, const Compiler& compiler,
                                      const std::shared_ptr<Device>& device) {
    std::optional<Image> image = cached_binary(job);
    const Origin origin = image ? Origin::Cache : Origin::Compiled;
    if (job.recipe) {
        if (!image) image = compile_offline(job, compiler);
        const std::string name = fmt::format(
            "the output of {}", compiler.name == "command" ? compiler.arguments.at(0) : compiler.name);
        if (const std::string other = mismatch(*image, device->hardware()); !other.empty()) {
            throw Error(ErrorKind::Build,
                        fmt::format("{} cannot run {}, which is {}.", device->hardware().name, name, other));
        }
        return std::make_unique<ProgramState>(device, std::move(*image), origin, name);
    }
    try {
        if (image)
            return std::make_unique<ProgramState>(device, std::move(*image), origin, "a cached binary");
    } catch (const Error& error) {  // A driver may change without saying so.
        if (error.kind != ErrorKind::Build) throw;
    }
    return compile_online(job, device);
}

}  // namespace

void build_fused(const Device& device, const FusedSource& source) {
    const Job job = plan_job({source.text, manifest::Program{}}, {}, &device);
    const std::optional<Image> cached = cached_binary(job);
    if (!cached && !source.may_compile) return;
    const ObservedCall call(Activity::Kind::Build, device.hardware(), 0, "a fused kernel", false);
    try {
        if (cached) return source.receive(build_with_driver(device, *cached, "a cached binary"));
    } catch (const Error& error) {
        if (error.kind != ErrorKind::Build) throw;
    }
    if (!source.may_compile) return;
    require_builds_allowed();
    const cl::Program program = build_with_driver(device, job.source, "the fused kernel");
    source.receive(program);
    if (job.key.empty()) return;
    Image binary = fetch_binary(device, program);
    binary.manifest = job.source.manifest;
    store_in_cache(job.key, binary);
}

Image source_image(const Code& code) {
    return gather_source(code, {}).source;
}

Image compile(const Code& code, const Compiler& compiler, const std::shared_ptr<Device>& device) {
    const Job job = plan_job(code, compiler, device.get());
    if (std::optional<Image> image = cached_binary(job)) return std::move(*image);
    if (job.recipe) return compile_offline(job, compiler);
    require_unforked();
    const std::unique_ptr<ProgramState> state = compile_online(job, device);
    state->write_pending_cache_entry();
    return state->binary();
}

std::shared_ptr<Program> build(const std::shared_ptr<Device>& device, const Code& code,
                               const Compiler& compiler) {
    const Job job = plan_job(code, compiler, device.get());
    const std::string identity = job.identity + digest(write_manifest(*job.source.manifest));
    return share_program(*device, identity, [&] {
        std::unique_ptr<ProgramState> state = run_job(job, compiler, device);
        state->source = job.source;
        return state;
    });
}

}  // namespace clary::runtime
