#include <array>
#include <clary/clary.hpp>
#include <span>

#include "runtime/formats/bundle.hpp"
#include "runtime/support/text.hpp"
#include "tests/cpp/runtime/support.hpp"

namespace {

constexpr const char* native_source = R"(
typedef struct { int count; float scale; } Settings;
kernel void transform(global float4* points, global const float* bias, Settings settings, float2 shift, local int* room) {
    room[0] = settings.count;
    points[get_global_id(0)] = points[get_global_id(0)] * settings.scale + bias[0] + room[0] + shift.y;
})";

const std::string& gather_bundle() {
    static const std::string bundle = write_bundle({compile(gather_code(), {}, Device::open())});
    return bundle;
}

void check_status(clary_status status, clary_status expected, const char* part) {
    CAPTURE(std::string(clary_last_error()));
    CHECK(status == expected);
    CHECK(contains(clary_last_error(), part));
}

void check_thrown(clary_status expected, const char* part, const std::function<void()>& action) {
    try {
        action();
        FAIL_CHECK("nothing was thrown: ", std::string(part));
    } catch (const clary::Error& error) {
        CHECK(error.status() == expected);
        CHECK_MESSAGE(contains(error.what(), part), std::string(error.what()));
    }
}

struct Native {
    clary::Device device;
    clary::Program program = device.load(gather_bundle().data(), gather_bundle().size());
    clary::Kernel gather = program.kernel("gather");
};

}  // namespace

TEST_CASE_FIXTURE(Native, "C: null handles and wrong arguments are errors") {
    clary_program* loaded = program.handle();
    clary_kernel* kernel = gather.handle();
    const clary::Buffer<int> buffer(device, 4);
    const std::int64_t size = 4;
    check_status(clary_program_load_file(nullptr, "k", &loaded), CLARY_ERROR_VALUE,
                 "clary_program_load_file: device is null");
    CHECK(loaded == nullptr);
    for (const clary_status status : {clary_device_count(nullptr),
                                      clary_device_open("", nullptr),
                                      clary_device_name(nullptr, nullptr),
                                      clary_device_wait(nullptr),
                                      clary_device_empty_pool(nullptr),
                                      clary_device_set_compiler(device.handle(), nullptr),
                                      clary_program_build(device.handle(), nullptr, nullptr, &loaded),
                                      clary_program_load_memory(device.handle(), nullptr, 1, &loaded),
                                      clary_program_save(nullptr, "k", 0),
                                      clary_buffer_allocate(device.handle(), 1, nullptr),
                                      clary_buffer_write(buffer.handle(), 0, 4, nullptr),
                                      clary_buffer_read(nullptr, 0, 0, nullptr),
                                      clary_buffer_map(buffer.handle(), 0, 4, nullptr),
                                      clary_buffer_unmap(nullptr, nullptr),
                                      clary_kernel_create(program.handle(), "gather", nullptr),
                                      clary_kernel_parameter_count(kernel, nullptr),
                                      clary_kernel_parameter(kernel, 0, nullptr),
                                      clary_kernel_set_int(nullptr, 0, 0),
                                      clary_kernel_set_float(nullptr, 0, 0),
                                      clary_kernel_set_local(nullptr, 0, 0),
                                      clary_kernel_set_value(kernel, 2, CLARY_INT32, nullptr, 4),
                                      clary_kernel_set_buffer(kernel, 0, nullptr),
                                      clary_kernel_set_array(kernel, 0, buffer.handle(), nullptr),
                                      clary_kernel_launch(nullptr, 1, &size, nullptr),
                                      clary_kernel_launch(kernel, 1, nullptr, nullptr),
                                      clary_kernel_time(kernel, 1, &size, nullptr, nullptr)}) {
        check_status(status, CLARY_ERROR_VALUE, "is null");
    }
    check_status(clary_program_load_file(device.handle(), "absent.clb", &loaded), CLARY_ERROR_FILE,
                 "absent.clb");
    check_status(clary_program_load_memory(device.handle(), gather_bundle().data(), 99, &loaded),
                 CLARY_ERROR_BUILD, "damaged");
    check_status(clary_kernel_set_int(kernel, 3, 0), CLARY_ERROR_VALUE, "has 3 parameters");
    check_status(clary_kernel_launch(kernel, 1, &size, nullptr), CLARY_ERROR_TYPE,
                 "'out' expects a 1-D array of int32, got nothing: it was not set");
    const clary_view deep{.type = CLARY_INT32, .rank = 9};
    check_status(clary_kernel_set_array(kernel, 0, buffer.handle(), &deep), CLARY_ERROR_VALUE,
                 "0 to 8 dimensions");
}

TEST_CASE("C: handles may be freed in any order, and closing reports a fault") {
    gather_bundle();
    const long references = clary_layer_references();
    clary_device* device = nullptr;
    clary_program* program = nullptr;
    clary_kernel* kernel = nullptr;
    clary_buffer* buffer = nullptr;
    REQUIRE(clary_device_open(nullptr, &device) == CLARY_OK);
    REQUIRE(clary_program_load_memory(device, gather_bundle().data(), gather_bundle().size(), &program) ==
            CLARY_OK);
    REQUIRE(clary_kernel_create(program, "gather", &kernel) == CLARY_OK);
    REQUIRE(clary_buffer_allocate(device, 8, &buffer) == CLARY_OK);
    clary_parameter parameter{};
    REQUIRE(clary_kernel_parameter(kernel, 0, &parameter) == CLARY_OK);
    CHECK((std::string(parameter.name) == "out" && parameter.kind == CLARY_ARRAY &&
           parameter.type == CLARY_INT32 && parameter.writes == 1));
    clary_kernel_set_buffer(kernel, 0, buffer);
    clary_kernel_set_buffer(kernel, 1, buffer);
    clary_kernel_set_int(kernel, 2, 1);
    clary_buffer_free(buffer);
    clary_program_free(program);
    const std::int64_t size = 2;
    CHECK(clary_kernel_launch(kernel, 1, &size, nullptr) == CLARY_OK);
    check_status(clary_device_close(device), CLARY_ERROR_FAULT, "\"k.py\", line 7");
    clary_kernel_free(kernel);
    CHECK(clary_layer_references() == references);
}

TEST_CASE_FIXTURE(Native, "C++: any contiguous range is copied in, and back only if it may be written") {
    std::vector<int> out(4, -1);
    const std::array a{1, 2, 3, 4};
    int plain[] = {5, 6, 7};  // NOLINT(modernize-avoid-c-arrays)
    const Calls reads{"clEnqueueReadBuffer"};
    gather({2}, out, plain, 1);
    CHECK(reads() == 1);
    CHECK(out == std::vector{6, 7, -1, -1});
    gather({std::size_t{1}}, std::span(out).subspan(3), a, 2L);
    CHECK(out == std::vector{6, 7, -1, 3});
    gather({0}, std::vector<int>(), std::vector<int>(), 0);

    gather({1}, out, std::span<const int>(out).subspan(1), 2);
    CHECK(out == std::vector{3, 7, -1, 3});

    check_thrown(CLARY_ERROR_VALUE, "got read-only memory", [&] { gather({1}, a, out, 0); });
    check_thrown(CLARY_ERROR_TYPE, "expects a 1-D array of int32, got a 1-D array of float32",
                 [&] { gather({1}, out, std::vector{1.0F}, 0); });
    check_thrown(CLARY_ERROR_TYPE, "got a 2-D array", [&] { gather({1}, out, clary::shaped(a, {2, 2}), 0); });
    check_thrown(CLARY_ERROR_VALUE, "The shape has 6 elements", [&] { clary::shaped(a, {2, 3}); });
    check_thrown(CLARY_ERROR_TYPE, "expects int32, got the float 0.5", [&] { gather({1}, out, a, 0.5F); });
    check_thrown(CLARY_ERROR_TYPE, "takes 3 arguments, got 1", [&] { gather({1}, out); });
    check_thrown(CLARY_ERROR_FAULT, "\"k.py\", line 7", [&] { gather({4}, out, a, 1); });
}

TEST_CASE_FIXTURE(Native, "C++: buffers stay on the device") {
    clary::Buffer<int> a(device, std::vector{1, 2, 3});
    clary::Buffer<int> b(device, 3);
    const Calls writes{"clEnqueueWriteBuffer"};
    gather(clary::Grid{2}.group(2), b, a, 1);
    std::swap(a, b);
    CHECK(gather.time(a.shape(), b, a, 0) > 0);
    CHECK(writes() == 0);
    CHECK(b.read() == std::vector{2, 3, 0});
    b.write(std::array{9}, 2);
    b.map()[0] = 8;
    std::array<int, 2> part{};
    b.read(part, 1);
    CHECK(part == std::array{3, 9});
    CHECK(b.read().front() == 8);
    check_thrown(CLARY_ERROR_VALUE, "do not fit", [&] { b.write(part, 2); });
    check_thrown(CLARY_ERROR_VALUE, "negative", [&] { clary::Buffer<int>(device, {2, -1}); });
    check_thrown(CLARY_ERROR_VALUE, "too large", [&] { clary::Buffer<int>(device, {1LL << 40, 1LL << 40}); });
}

TEST_CASE("C++: structs, vectors and local memory reach hand-written C, also after saving") {
    struct Settings {
        int count;
        float scale;
    };
    using Point = std::array<float, 4>;
    const Scratch folder;
    const clary::Device device;
    device.build(native_source).save(folder.path / "k.clb");
    clary::Kernel transform = device.load(folder.path / "k.clb").kernel("transform");
    std::vector<Point> points{{1, 2, 3, 4}};
    const std::array bias{10.0F};
    transform({1}, points, bias, Settings{100, 2}, std::array{0.0F, 0.5F}, clary::Local<int>{1});
    CHECK(points[0] == Point{112.5, 114.5, 116.5, 118.5});
    std::vector<Settings> wrong(2);
    check_thrown(CLARY_ERROR_TYPE, "'points' expects", [&] {
        transform({1}, wrong, bias, Settings{}, std::array{0.0F, 0.0F}, clary::Local<int>{1});
    });
}

TEST_CASE_FIXTURE(Native, "C++: the pool can be emptied, and running out of memory is the device's error") {
    const clary::Buffer<int> kept(device, std::vector{1, 2});
    { const clary::Buffer<int> dropped(device, 1000); }
    CHECK(Device::open()->memory_use().pooled_bytes >= 4000);
    device.empty_pool();
    CHECK(Device::open()->memory_use().pooled_bytes == 0);
    check_thrown(CLARY_ERROR_DEVICE, "Out of memory",
                 [&] { clary::Buffer<char>(device, std::min<std::uint64_t>(1ULL << 47, SIZE_MAX)); });
    CHECK(kept.read() == std::vector{1, 2});
}

TEST_CASE_FIXTURE(Native, "C++: hand-written C takes textures, buffers and samplers") {
    clary::Kernel probe = device
                              .build(R"(
        kernel void probe(read_only image2d_t picture, sampler_t sampler, global float* out) {
            *out = read_imagef(picture, sampler, (float2)(2.0f, 0.5f)).x;
        })")
                              .kernel("probe");
    clary::Texture<float> picture(device, {1, 2}, std::array{1.0F, 4.0F});
    std::array<float, 1> out{};
    probe({1}, picture, clary::Sampler{}, out);
    CHECK(out[0] == 4);
    picture.update(std::array{1.0F, 6.0F});
    probe({1}, picture, clary::Sampler{CLARY_LINEAR, CLARY_ZERO}, out);
    CHECK(out[0] == 3);
    clary::Buffer<float> buffer(device, {1, 2}, std::array{1.0F, 9.0F});
    probe({1}, buffer, clary::Sampler{}, out);
    CHECK(out[0] == 9);

    clary_parameter first{}, second{};
    clary_kernel_parameter(probe.handle(), 0, &first);
    clary_kernel_parameter(probe.handle(), 1, &second);
    CHECK((first.kind == CLARY_TEXTURE && first.rank == 2 && second.kind == CLARY_SAMPLER));
    check_thrown(CLARY_ERROR_VALUE, "normalized", [&] {
        probe({1}, picture, clary::Sampler{CLARY_LINEAR, CLARY_WRAP}, out);
    });
    check_thrown(CLARY_ERROR_VALUE, "an extent of 0",
                 [&] { clary::Texture<float>(device, {0}, std::vector<float>{}); });
    check_status(clary_texture_update(picture.handle(), nullptr), CLARY_ERROR_VALUE, "elements is null");
}
