#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>

#include "runtime/c_source/includes.hpp"
#include "runtime/programs/toolchain.hpp"
#include "runtime/support/system.hpp"
#include "runtime/support/text.hpp"

namespace clary::runtime {
namespace {

using Words = std::vector<std::string>;

Words operator+(Words left, const Words& right) {
    left.insert(left.end(), right.begin(), right.end());
    return left;
}

struct RecipeInputs {
    Words extra;    ///< The compiler's own options.
    Words options;  ///< The program's OpenCL build options.
    const Image& source;

    /// For the tools whose devices have the feature.
    Words rounding() const { return wants_exact_division(source) ? Words{exact_division_option} : Words{}; }

    /// `fallback` unless an extra option starts with one of the names.
    Words unless_given(const Words& names, const Words& fallback) const {
        const auto is_given = [&](const std::string& name) { return !option_values(extra, name).empty(); };
        return std::any_of(names.begin(), names.end(), is_given) ? Words{} : fallback;
    }
};

[[noreturn]] void fail_missing(std::string_view tool, std::string_view source) {
    throw Error(ErrorKind::Build,
                fmt::format("The offline compiler needs {}, which was not found. {}", tool, source));
}

std::filesystem::path need_program(const std::string& name, std::string_view source) {
    const auto found = system::find_program(name);
    if (!found) fail_missing(name, source);
    return *found;
}

/// The suffix under which all the LLVM tools are installed. A driver reads no bitcode that is newer than its
/// own LLVM, so the oldest comes first.
std::string llvm_suffix(const Words& tools) {
    for (const char* suffix : {"-15", "-16", "-17", "-18", "-19", "-20", "-21", "", "-14"}) {
        const auto is_installed = [&](const std::string& tool) {
            return system::find_program(tool + suffix).has_value();
        };
        if (std::all_of(tools.begin(), tools.end(), is_installed)) return suffix;
    }
    fail_missing(join(tools, " with "),
                 fmt::format("On Debian and Ubuntu: sudo apt install {}-15", join(tools, "-15 ")));
}

Command clang_command(const std::string& suffix, const Words& flags, const RecipeInputs& inputs,
                      const std::string& output) {
    // OpenCL C means `inline` as C99 does, but drivers keep such functions, and programs rely on that.
    const Words common{"-x",
                       "cl",
                       "-cl-std=CL1.2",
                       "-O2",
                       "-Xclang",
                       "-finclude-default-header",
                       "-Dinline=static inline",
                       "-Wno-duplicate-decl-specifier"};
    return {need_program("clang" + suffix, ""), common + flags + inputs.rounding() + inputs.options +
                                                    inputs.extra + Words{recipe_input, "-o", output}};
}

Words spir_flags() {
    return {"-c", "-emit-llvm", "-target", "spir64-unknown-unknown", "-cl-kernel-arg-info"};
}

Recipe spir_recipe(const RecipeInputs& inputs) {
    return {{clang_command(llvm_suffix({"clang"}), spir_flags(), inputs, "program.bc")}, "program.bc"};
}

Recipe spirv_recipe(const RecipeInputs& inputs) {
    const std::string suffix = llvm_suffix({"clang", "llvm-spirv"});
    // The optimiser makes types and intrinsics that SPIR-V lacks. The driver optimises in any case.
    return {
        {clang_command(suffix, spir_flags() + Words{"-Xclang", "-disable-llvm-passes"}, inputs, "program.bc"),
         {need_program("llvm-spirv" + suffix, ""),
          {"--spirv-max-version=1.2", "program.bc", "-o", "program.spv"}}},
        "program.spv"};
}

Recipe ptx_recipe(const RecipeInputs& inputs) {
    Words flags =
        Words{"-S", "-target", "nvptx64-nvidia-nvcl"} + inputs.unless_given({"-march"}, {"-march=sm_75"});
    if (option_values(inputs.extra, "-mlink-builtin-bitcode").empty()) {
        const auto library = system::find_ptx_library();
        if (!library)
            fail_missing("libclc's nvptx64--nvidiacl.bc", "On Debian and Ubuntu: sudo apt install libclc-15");
        flags = flags + Words{"-Xclang", "-mlink-builtin-bitcode", "-Xclang", library->string()};
    }
    return {{clang_command(llvm_suffix({"clang"}), flags, inputs, "program.ptx")}, "program.ptx"};
}

Recipe ocloc_recipe(const RecipeInputs& inputs) {
    const Words options = Words{inputs.source.options, "-cl-kernel-arg-info"} + inputs.rounding();
    // Version 24.35 dropped every GPU before Tiger Lake, which has no float64.
    const char* usual = contains(inputs.source.bytes, "double") ? "pvc" : "tgllp";
    const Words words = Words{"compile", "-file", recipe_input} +
                        Words{"-output", "program", "-output_no_suffix", "-out_dir", "out"} +
                        Words{"-options", join(options, " ")} +
                        inputs.unless_given({"-device"}, {"-device", usual}) + inputs.extra;
    return {{{need_program("ocloc", "On Debian and Ubuntu it comes with intel-opencl-icd or intel-ocloc."),
              words}},
            "out/program"};
}

Recipe clocl_recipe(const RecipeInputs& inputs) {
    // Without -a it assumes that no two buffers overlap.
    return {{{need_program("clocl", "It comes with TI's OpenCL package."),
              Words{"-a"} + inputs.options + inputs.extra + Words{recipe_input}}},
            "program.out"};
}

Recipe vitis_recipe(const RecipeInputs& inputs) {
    const auto tool = need_program("v++", "It comes with Vitis; source its settings64.sh.");
    const Words common = inputs.unless_given({"-t", "--target"}, {"-t", "hw"}) + inputs.extra;
    Words compile_only;
    std::copy_if(inputs.options.begin(), inputs.options.end(), std::back_inserter(compile_only),
                 [](const std::string& option) { return !option.starts_with("-cl-"); });
    Recipe recipe{.output = "program.xclbin"};
    Words objects;
    for (const manifest::Kernel& kernel : inputs.source.manifest->kernels) {
        for (const manifest::Variant& variant : kernel.variants) {
            objects.push_back(variant.entry + ".xo");
            recipe.commands.push_back(
                {tool, common + compile_only +
                           Words{"-c", "-k", variant.entry, "-o", objects.back(), recipe_input}});
        }
    }
    if (objects.empty())
        throw Error(ErrorKind::Build, "v++ must be told each kernel's name, and the source shows none.");
    recipe.commands.push_back({tool, common + Words{"--link"} + objects + Words{"-o", recipe.output}});
    return recipe;
}

std::string replaced(std::string word, std::string_view mark, std::string_view value) {
    for (std::size_t at = 0; (at = word.find(mark, at)) != std::string::npos; at += value.size())
        word.replace(at, mark.size(), value);
    return word;
}

Recipe template_recipe(const RecipeInputs& inputs) {
    if (inputs.extra.empty()) throw Error(ErrorKind::Value, "The compiler's command is empty.");
    Recipe recipe{{{need_program(inputs.extra[0], "Check the command and PATH.")}}, "program.bin"};
    Words& words = recipe.commands[0].arguments;
    bool takes_options = false;
    for (const std::string& word : std::span(inputs.extra).subspan(1)) {
        takes_options |= word == "{options}";
        words = words +
                (word == "{options}"
                     ? inputs.options
                     : Words{replaced(replaced(word, "{input}", recipe_input), "{output}", recipe.output)});
    }
    if (!takes_options && !option_values(inputs.options, "-D").empty()) {
        throw Error(ErrorKind::Build,
                    fmt::format("The compiler's command needs the word {{options}}, to pass on \"{}\".",
                                trim(inputs.source.options)));
    }
    return recipe;
}

struct Toolchain {
    std::string_view name;
    Recipe (*recipe)(const RecipeInputs& inputs);
    manifest::Target target;  ///< For a build with no device.
};

constexpr std::array<Toolchain, 7> toolchains{{
    {"spir", spir_recipe, {}},
    {"spirv", spirv_recipe, {}},
    {"ptx", ptx_recipe, {.kind = manifest::DeviceKind::Gpu, .local_bytes = 49152}},
    {"ocloc", ocloc_recipe, {.kind = manifest::DeviceKind::Gpu, .local_bytes = 65536}},
    {"clocl", clocl_recipe, {.has_int64_atomics = false}},
    {"v++", vitis_recipe, {.has_float64 = false, .has_int64_atomics = false, .local_bytes = 16384}},
    {"command", template_recipe, {}},
}};

const Toolchain& toolchain_named(std::string_view name) {
    for (const Toolchain& toolchain : toolchains) {
        if (toolchain.name == name) return toolchain;
    }
    throw Error(ErrorKind::Value,
                fmt::format("\"{}\" is not a compiler. Give driver, spir, spirv, ptx, ocloc, clocl, v++, or "
                            "a command with {{input}} and {{output}}.",
                            name));
}

/// The tool runs in a scratch folder, so a file that the user named must be found from there.
std::string anchored(const std::string& word) {
    std::error_code missing;
    const bool is_file = !word.starts_with('-') && word.find_first_of("./") != std::string::npos &&
                         std::filesystem::exists(word, missing);
    return is_file ? std::filesystem::absolute(word).string() : word;
}

}  // namespace

Compiler parse_compiler(std::string_view text) {
    const std::string given = trim(text).empty() ? system::setting("CLARY_COMPILER") : std::string(text);
    Words words = split_words(given);
    if (words.empty()) return {};
    if (contains(given, "{input}") || contains(given, "{output}")) {
        if (contains(given, "{input}") && contains(given, "{output}")) return {"command", std::move(words)};
        throw Error(ErrorKind::Value,
                    fmt::format("A compiler's command needs both {{input}} and {{output}}, got: {}", given));
    }
    if (words[0] != "driver") toolchain_named(words[0]);
    return {words[0], {words.begin() + 1, words.end()}};
}

manifest::Target target_for(const Compiler& compiler, const Device* device) {
    if (device != nullptr) return device->hardware().target;
    if (compiler.is_driver()) throw Error(ErrorKind::Value, "The driver's compiler needs a device.");
    return toolchain_named(compiler.name).target;
}

Recipe recipe_for(const Compiler& compiler, const Image& source) {
    RecipeInputs inputs{.options = split_words(source.options), .source = source};
    for (const std::string& word : compiler.arguments) inputs.extra.push_back(anchored(word));
    return toolchain_named(compiler.name).recipe(inputs);
}

}  // namespace clary::runtime
