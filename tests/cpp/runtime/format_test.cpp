#include "runtime/c_source/c_header.hpp"
#include "runtime/c_source/includes.hpp"
#include "runtime/c_source/signature.hpp"
#include "runtime/formats/binary_format.hpp"
#include "runtime/formats/bundle.hpp"
#include "runtime/formats/bundle_index.hpp"
#include "runtime/formats/manifest_check.hpp"
#include "runtime/support/text.hpp"
#include "tests/cpp/runtime/support.hpp"

namespace {

/// Such as "k(global float32 a!, int32 n)", where "!" marks what may be written.
std::string signatures(std::string_view source, std::string_view options = {}) {
    std::string text;
    for (const manifest::Kernel& kernel : read_signatures(source, options).kernels) {
        std::vector<std::string> parts;
        for (const manifest::Parameter& parameter : kernel.parameters) {
            constexpr std::array spaces{"", "global ", "constant ", "local "};
            const auto& element = parameter.element;
            parts.push_back(spaces.at(static_cast<int>(parameter.space)) +
                            (is_opaque(element) ? "?" + element.fields[0].name : describe(element)) + " " +
                            parameter.name + (parameter.writes ? "!" : ""));
        }
        text += kernel.name + "(" + join(parts, ", ") + ")";
    }
    return text;
}

}  // namespace

TEST_CASE("signatures are read as a compiler would") {
    CHECK(signatures("\xEF\xBB\xBF__kernel void k(__global const float * restrict a,\r\n unsigned long int "
                     "n, local short4 t[]) {}") == "k(global float32 a, uint64 n, local short4 t!)");
    CHECK(
        signatures("/* kernel void no(int a) {} */ // kernel void no(int a) {} \\\n kernel void no() {}\n"
                   "kernel void k(void); constant int t[] = {1}; int f(int x) { return '}'; }\n"
                   "kernel __attribute__((reqd_work_group_size(1, 1, 1))) void k(void) { printf(\"}\"); }") ==
        "k()");
    CHECK(signatures("typedef T real; typedef global real* P; typedef struct { int a; } S;\n"
                     "kernel void k(P a, const P b, constant S* s, global int* const c) {}",
                     "-D T=double") ==
          "k(global float64 a!, global float64 b!, constant ?S s, global int32 c!)");
    CHECK(signatures("#ifdef WIDE\n#define T long\n#elif 0\n#define T char\n#else\n#define T "
                     "int\n#endif\nkernel void k(T n) {}") == "k(int32 n)");
    CHECK(signatures("#ifdef cl_khr_fp64\ntypedef double R;\n#define T double\n#else\ntypedef float "
                     "R;\n#define T float\n#endif\n"
                     "kernel void k(R r, T t) {}") == "k(?R r, ?T t)");
    CHECK(signatures("#define IN(t) global t*\nkernel void hidden(IN(int) a) {}\nkernel void k(int n) {}") ==
          "k(int32 n)");
}

TEST_CASE("macros that double each other cannot fill the memory") {
    std::string source = "#define A A A A A A A A A A A A A A A A A A A A\n";
    for (int use = 0; use < 1000; ++use) source += "A\n";
    CHECK(signatures(source + "; kernel void k(int n) {}") == "k(int32 n)");
}

TEST_CASE("a bundle keeps its images and their manifests") {
    Image tuned = source_image(gather_code());
    tuned.manifest->kernels[0].parameters[2].element = {.fields = {{"x", float32, 4, 2}}, .record_size = 12};
    const Image binary{
        .format = ImageFormat::Driver, .bytes = {"\0\xff", 2}, .hand_written = true, .device = "Gerät"};
    const std::string bytes = write_bundle({binary, tuned});
    const std::vector<Image> images = read_bundle(bytes, "b");
    REQUIRE(images.size() == 2);
    CHECK(images[0].bytes == binary.bytes);
    CHECK(images[0].device == "Gerät");
    CHECK(images[1].manifest->kernels[0].variants[1].steps == tuned.manifest->kernels[0].variants[1].steps);
    CHECK(images[1].manifest->kernels[0].parameters[2].element ==
          tuned.manifest->kernels[0].parameters[2].element);
    CHECK(write_bundle(images) == bytes);
}

TEST_CASE("no truncation or bit flip of a bundle or a header reaches the driver") {
    const auto device = Device::open();
    const std::string bundle =
        write_bundle({{.format = ImageFormat::Vendor, .bytes = "payload", .hand_written = true}});
    const Calls binaries{"clCreateProgramWithBinary"}, sources{"clCreateProgramWithSource"};
    for (std::size_t at = 0; at < bundle.size(); ++at) {
        if (at != 0)
            check_error(ErrorKind::Build, {"damaged"}, [&] { load_bytes(device, bundle.substr(0, at), {}); });
        std::string flipped = bundle;
        flipped[at] ^= static_cast<char>(1 << at % 8);
        check_error(ErrorKind::Build, {"damaged"}, [&] { load_bytes(device, flipped, {}); });
    }
    const std::string header = write_c_header("\x01\x80\xff payload", "k");
    for (std::size_t at = header.find('{') + 1; at < header.rfind('}'); ++at) {
        check_error(ErrorKind::Build, {"damaged"}, [&] { load_bytes(device, header.substr(0, at), {}); });
        std::string flipped = header;
        flipped[at] ^= 1;
        if (is_digit(header[at]))
            check_error(ErrorKind::Build, {"damaged"}, [&] { load_bytes(device, flipped, {}); });
    }
    CHECK(binaries() + sources() == 0);
}

TEST_CASE("a newer bundle says so") {
    std::string bundle = write_bundle({source_image(add_code)});
    bundle[8] = 3;
    bundle.replace(bundle.size() - 40, 32, digest(std::string_view(bundle).substr(0, bundle.size() - 40)));
    check_error(ErrorKind::Build, {"new.clb is in a newer format, version 3"},
                [&] { read_bundle(bundle, "new.clb"); });
}

TEST_CASE("an inconsistent manifest is refused") {
    using manifest::Kernel;
    const std::vector<void (*)(Kernel&)> harms{
        [](Kernel& k) { k.variants.clear(); },
        [](Kernel& k) { k.variants[0].precondition = 99; },
        [](Kernel& k) { k.variants[0].steps[8].b = 8; },
        [](Kernel& k) { k.variants[0].steps[0].a = 3; },
        [](Kernel& k) { k.variants[0].steps[3].b = 1; },
        [](Kernel& k) { k.variants[0].steps[3].a = 2; },
        [](Kernel& k) { k.variants[0].steps[4].a = -1; },
        [](Kernel& k) { k.variants[0].slots[0].index = 2; },
        [](Kernel& k) { k.variants[0].slots[3].index = 14; },
        [](Kernel& k) { k.variants[0].items[2] = -1; },
        [](Kernel& k) { k.variants[0].axes[2] = 0; },
        [](Kernel& k) { k.parameters[0].element.lanes = 5; },
        [](Kernel& k) {
            k.parameters[2].element = {.fields = {{"x", int32, 2}}, .record_size = 4};
        },
        [](Kernel& k) { k.sites[0].message.clear(); },
    };
    for (const auto harm : harms) {
        Image image = source_image(gather_code());
        harm(image.manifest->kernels[0]);
        check_error(ErrorKind::Build, {"gather has a bad"}, [&] { read_bundle(write_bundle({image}), "b"); });
    }
    for (const std::string& index : {std::string(1 << 20, '['), std::string("{\"images\":[{}]}"),
                                     std::string("{\"images\":1e999}"), std::string("[]")}) {
        check_error(ErrorKind::Build, {"index"}, [&] { read_index(index, ""); });
    }
}

TEST_CASE("headers are read in clocl's layout and xxd's") {
    CHECK(read_c_header(
              "unsigned int k_dsp_bin_len = 3;\r\nchar k_dsp_bin[] = { 0x7f\r\n, 0x45, 0xff\r\n};\r\n",
              "h") == "\x7f\x45\xff");
    CHECK(read_c_header("unsigned char k[] = {\n  0x01, 2, -1, /* } */\n};\nunsigned int k_len = 3;", "h") ==
          "\x01\x02\xff");
    check_error(ErrorKind::Build, {"should have 3 bytes, and has 2"},
                [] { read_c_header("int k_len = 3; char k[] = {1, 2};", "h"); });
    check_error(ErrorKind::Build, {"more than one array"},
                [] { read_c_header("char a[] = {1}; char b[] = {2};", "h"); });
    CHECK(contains(write_c_header("x", "2 */ é"), "unsigned char program_2______[] = { 0x78\n};"));
    CHECK_FALSE(looks_like_c_header("constant char table[] = {1}; KERNEL void k() {}"));
}

TEST_CASE("included files become part of the source") {
    const Scratch folder;
    std::filesystem::create_directory(folder.path / "in side");
    write_file(folder.path / "in side/a.h",
               "#pragma once\n#include \"b.h\"\n#include \"a.h\"\nkernel void k(T n) {}");
    write_file(folder.path / "in side/b.h", "\xEF\xBB\xBF#define T short // no line end");
    const Inlined inlined = inline_includes(
        "#include \"in side/a.h\" /* twice\n */\n # include <in side/a.h>\n/*\n#include \"in "
        "side/b.h\"\n*/\n#include <absent.h>\n",
        {folder.path});
    CHECK(inlined.complete);
    CHECK(signatures(inlined.source) == "k(int16 n)");
    CHECK(contains(inlined.source, "#line 3 \"source\""));
    CHECK(inlined.source.ends_with("/*\n#include \"in side/b.h\"\n*/\n#include <absent.h>\n"));
    CHECK_FALSE(inline_includes("#include NAME\n", {}).complete);
}

TEST_CASE("a compiler's text is split as a shell would, with nothing expanded") {
    CHECK(parse_compiler("").is_driver());
    const Compiler command = parse_compiler(R"('/my tools/cc' {input} -o "{output}" $HOME\ x; "a\"b" '')");
    CHECK(command.arguments ==
          std::vector<std::string>{"/my tools/cc", "{input}", "-o", "{output}", "$HOME x;", "a\"b", ""});
    const Setting setting("CLARY_COMPILER", "ptx -O3");
    CHECK(target_for(parse_compiler(""), nullptr).kind == manifest::DeviceKind::Gpu);
    check_error(ErrorKind::Value, {"\"gcc\" is not a compiler", "spirv"}, [] { parse_compiler("gcc"); });
    check_error(ErrorKind::Value, {"both {input} and {output}"}, [] { parse_compiler("cc {input}"); });
    check_error(ErrorKind::Value, {"never closed"}, [] { parse_compiler("spir 'x"); });
}
