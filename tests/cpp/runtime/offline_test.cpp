#include "runtime/c_source/c_header.hpp"
#include "runtime/formats/binary_format.hpp"
#include "runtime/formats/bundle.hpp"
#include "runtime/programs/toolchain.hpp"
#include "runtime/support/text.hpp"
#include "tests/cpp/runtime/support.hpp"

namespace {

Image compiled(const Code& code, std::string_view compiler) {
    return compile(code, parse_compiler(compiler), nullptr);
}

/// Not every distribution has these tools.
bool lacks(const char* compiler) noexcept {
    try {
        return recipe_for({.name = compiler}, {}).commands.empty();
    } catch (const std::exception&) {
        return true;
    }
}

/// Every cut of a raw binary that loses more than padding is caught.
void check_truncations(const std::string& bytes) {
    CHECK_NOTHROW(check_binary(bytes, "it"));
    for (std::size_t part = 1; part < 23; ++part) {
        check_error(ErrorKind::Build, {"it is damaged"},
                    [&] { check_binary(bytes.substr(0, bytes.size() * part / 23 | 1), "it"); });
    }
}

/// The real routes differ between drivers: each either runs or is refused for the right reason.
void check_runs_or_is_refused(const Image& image, bool suits, const char* description) {
    const auto load = [&] { return load_bytes(Device::open(), write_bundle({image}), {}); };
    if (suits) return check_gather(*load());
    check_error(ErrorKind::Build, {"is for another device", description}, load);
}

}  // namespace

TEST_CASE("clang makes SPIR with no device" * doctest::skip(lacks("spir"))) {
    const Image spir = compiled(gather_code(), "spir");
    const Hardware hardware = Device::open()->hardware();
    check_runs_or_is_refused(spir, hardware.has_extension("cl_khr_spir") && hardware.address_bits == 64,
                             "SPIR, for");
    CHECK(mismatch(spir, {.extensions = "cl_khr_spir", .address_bits = 32}) == "SPIR, for 64-bit devices");
    check_truncations(spir.bytes);
    check_error(ErrorKind::Build, {"failed with status 1", "error: unknown type name 'kernal'"},
                [] { compiled({.source = "kernal void k() {}"}, "spir"); });
}

TEST_CASE("clang rounds the divisions of Python's kernels correctly" * doctest::skip(lacks("spir"))) {
    const auto is_approximate = [](Code code) {
        code.source += "kernel void divide(global float* a) { a[0] /= a[1]; }";
        return contains(compiled(code, "spir -S").bytes, "!fpmath");
    };
    CHECK(!is_approximate(gather_code()));
    CHECK(is_approximate(add_code));
}

TEST_CASE("clang makes SPIR-V with no device" * doctest::skip(lacks("spirv"))) {
    const Image spirv = compiled(gather_code(), "spirv");
    check_runs_or_is_refused(spirv, Device::open()->hardware().reads_spirv, "SPIR-V");
    check_truncations(spirv.bytes);
}

TEST_CASE("clang makes PTX with no device" * doctest::skip(lacks("ptx"))) {
    const Image ptx = compiled(gather_code(), "ptx -march=sm_70");
    CHECK(contains(ptx.bytes, ".target sm_70"));
    check_runs_or_is_refused(ptx, contains(Device::open()->hardware().platform, "NVIDIA"), "PTX, for NVIDIA");
    check_error(ErrorKind::Build, {"damaged"},
                [&] { check_binary(ptx.bytes.substr(0, ptx.bytes.rfind('}')), "it"); });
}

TEST_CASE("ocloc compiles with no device" * doctest::skip(lacks("ocloc"))) {
    const Image intel = compiled(gather_code(), "ocloc");
    CHECK(mismatch(intel, {.platform = "Other"}) == "a binary for Intel's drivers");
    check_truncations(intel.bytes);
}

TEST_CASE("a saved program loads with no build, from a file, from memory and from a header") {
    const Scratch folder;
    const auto device = Device::open();
    build(device, gather_code(), {})->save(folder.path / "k.clb", false);
    const std::string bundle = read_file(folder.path / "k.clb");
    write_file(folder.path / "k.h", write_c_header(bundle, "k"));
    const Setting forbid("CLARY_NO_BUILD", "1");
    const Calls sources{"clCreateProgramWithSource"};
    check_gather(*load_file(device, folder.path / "k.clb", {}));
    check_gather(*load_file(device, folder.path / "k.h", {}));
    CHECK(load_bytes(device, bundle, {})->origin() == Origin::Binary);
    check_error(ErrorKind::Build, {"CLARY_NO_BUILD"}, [&] { build(device, add_code, {}); });
    check_error(ErrorKind::Build, {"CLARY_NO_BUILD"}, [&] { compiled(add_code, "clocl"); });
    check_error(ErrorKind::File, {"Cannot read", "absent.clb"},
                [&] { load_file(device, folder.path / "absent.clb", {}); });
    check_error(ErrorKind::File, {"Cannot read", "directory"}, [&] { load_file(device, folder.path, {}); });
    CHECK(sources() == 0);
}

TEST_CASE("a device takes its own binary from a bundle, and else the source") {
    const auto device = Device::open();
    const Image own = compile(add_code, {}, device);
    Image other = own;
    other.device = "Abacus 3000";
    other.bytes = "never seen";
    check_add(*load_bytes(device, write_bundle({other, own}), {}));
    check_error(ErrorKind::Build, {"for another device", "Abacus 3000", device->hardware().name},
                [&] { load_bytes(device, write_bundle({other}), {}); });
    const auto fallback = load_bytes(device, write_bundle({other, source_image(gather_code())}), {});
    CHECK(fallback->origin() == Origin::Compiled);
    check_gather(*fallback);

    check_add(*load_bytes(device, own.bytes, {}));
    if (device->hardware().quirks.family == DriverFamily::Pocl) check_truncations(own.bytes);
    check_error(ErrorKind::Build, {"is empty"}, [&] { load_bytes(device, "", {}); });
}

TEST_CASE("a driver's refusal has its log") {
    const auto device = Device::open();
    check_error(ErrorKind::Build, {"refused", "undeclared_name"},
                [&] { build(device, {.source = "kernel void k() { undeclared_name; }"}, {}); });
}

TEST_CASE("an FPGA runs what v++ builds, one program at a time") {
    const FreshCache cache;
    const Disguised fpga("xrt");
    const Compiler vitis = parse_compiler("v++ --platform test -t sw_emu");
    CHECK_FALSE(target_for(vitis, fpga.device.get()).has_float64);
    check_error(ErrorKind::Build, {"runs only binaries", "CLARY_COMPILER"},
                [&] { build(fpga.device, add_code, {}); });
    check_error(ErrorKind::Build, {"v++ failed with status 2", "--platform"},
                [&] { build(fpga.device, add_code, parse_compiler("v++")); });
    {
        const auto program = build(fpga.device, gather_code(), vitis);
        check_gather(*program);
        CHECK(build(fpga.device, gather_code(), vitis) == program);
        check_error(ErrorKind::Build, {"one program at a time", "(gather)", "Annotate"},
                    [&] { build(fpga.device, add_code, vitis); });
    }
    CHECK(build(fpga.device, gather_code(), vitis)->origin() == Origin::Cache);
    // The driver names no types, so they come from the source.
    CHECK(build(fpga.device, add_code, vitis)->manifest().kernels.at(0).parameters.at(1).element == int32);
    const std::string xclbin = compile(add_code, vitis, nullptr).bytes;
    check_add(*load_bytes(fpga.device, xclbin, {}));
    check_truncations(xclbin);
    check_error(ErrorKind::Build, {"for Xilinx FPGAs"}, [&] { load_bytes(Device::open(), xclbin, {}); });
}

TEST_CASE("a DSP runs what clocl builds, also from its header") {
    const Scratch folder;
    const Disguised dsp("ti");
    check_add(*build(dsp.device, add_code, parse_compiler("clocl")));
    const Image header =
        compiled(add_code, R"(sh -c 'clocl -a -t "$0" && mv program.dsp_h "$1"' {input} {output})");
    write_file(folder.path / "k.dsp_h", header.bytes);
    const auto program = load_file(dsp.device, folder.path / "k.dsp_h", {});
    check_add(*program);
    const auto out = upload(dsp.device, {1});
    check_error(ErrorKind::Type, {"a number or struct", "exact type"}, [&] {
        launch(program->kernel("add"), line(1), {BufferArgument{out.get()}, 1.0});
    });
    check_truncations(read_c_header(header.bytes, "it"));
    check_error(ErrorKind::Build, {"for TI's DSPs"},
                [&] { load_file(Device::open(), folder.path / "k.dsp_h", {}); });
    check_error(ErrorKind::Build, {"clocl wrote no output"}, [] { compiled(add_code, "clocl -h"); });
}

TEST_CASE("a tool's failure has its cause and its log, and leaves nothing behind") {
    const Scratch temporary;
    const Setting setting("TMPDIR", temporary.path);
    check_error(ErrorKind::Build, {"no-such-tool, which was not found"},
                [] { compiled(add_code, "no-such-tool {input} {output}"); });
    check_error(ErrorKind::Build, {"sh failed with status 3", "no room"},
                [] { compiled(add_code, "sh -c 'echo no room >&2; exit 3' {input} {output}"); });
    check_error(ErrorKind::Build, {"missing or empty"}, [] { compiled(add_code, "touch {input} {output}"); });
    check_error(ErrorKind::Build, {"{options}"},
                [] { compiled({.source = " ", .options = "-DN=1"}, "cp {input} {output}"); });

    Compiler slow = parse_compiler("sh -c 'echo routing; sleep 60' {input} {output}");
    slow.timeout_seconds = 1.3;
    std::string progress;
    slow.progress = [&](double, const std::string& line) { progress = line; };
    check_error(ErrorKind::Build, {"timed out after 1.3 s", "routing"},
                [&] { compile(add_code, slow, nullptr); });
    CHECK(progress == "routing");
    CHECK(std::filesystem::is_empty(temporary.path));
}
