#include <array>
#include <string_view>

#include "runtime/support/hooks.hpp"
#include "runtime/support/text.hpp"
#include "tests/cpp/runtime/support.hpp"

namespace {

namespace fs = std::filesystem;

/// Requires that each word is in no source file but those whose paths start with `owner`.
void check_owner(std::string_view owner, std::initializer_list<std::string_view> words) {
    std::string owners_text;
    for (const char* folder : {"runtime", "python/bindings"}) {
        for (const fs::path& file : fs::recursive_directory_iterator(fs::path(CLARY_SOURCE) / folder)) {
            if (file.extension() != ".cpp" && file.extension() != ".hpp" && file.extension() != ".h")
                continue;
            const std::string name = file.lexically_relative(CLARY_SOURCE), text = read_file(file);
            if (name == "runtime/opencl/functions.hpp") continue;  // It lists them all, and calls none.
            if (name.starts_with(owner)) {
                owners_text += text;
                continue;
            }
            for (const std::string_view word : words)
                CHECK_MESSAGE(!contains(text, word), name, " names ", word);
        }
    }
    CHECK(contains(owners_text, *words.begin()));
}

}  // namespace

TEST_CASE("only the Queue gives the driver commands") {
    check_owner("runtime/queue/queue",
                {"clEnqueue", "clFlush", "clFinish", "clWaitForEvents", "clCreateCommandQueue",
                 "cl::CommandQueue", "cl::enqueue", "cl::flush", "cl::finish", "cl::copy"});
    check_owner("runtime/queue/", {"cl::Event", "cl_event"});
}

TEST_CASE("byte ranges overlap only where they share a byte of one root") {
    const ByteRange range{10, 20};
    for (const ByteRange& other : {ByteRange{0, 11}, {19, 30}, {12, 13}, {0, 30}}) {
        CHECK(range.overlaps(other));
        CHECK(other.overlaps(range));
    }
    for (const ByteRange& other : {ByteRange{0, 10}, {20, 30}, {15, 15}, {10, 20, &range}}) {
        CHECK(!range.overlaps(other));
        CHECK(!other.overlaps(range));
    }
}

TEST_CASE("a prepared launch is a value, which later launches do not change") {
    const auto device = Device::open();
    auto program = build(device, gather_code(), {});
    const auto a = upload(device, counting(10));
    const auto out = upload(device, {0, 0, 0});
    const auto prepare = [&](std::int64_t stride, std::int64_t shift) {
        const std::vector<std::int64_t> shape{4}, strides{stride};
        const std::vector<Argument> arguments{BufferArgument{out.get()},
                                              ArrayArgument{a.get(), &int32, 0, shape, strides}, shift};
        return program->kernel("gather").prepare({line(3), {}, arguments});
    };
    const PreparedLaunch plain = prepare(1, 0), strided = prepare(2, 0), shifted = prepare(1, 1),
                         bad = prepare(1, 2);
    CHECK(plain == prepare(1, 0));
    CHECK(plain != strided);
    CHECK(plain != shifted);
    CHECK(download(*out) == std::vector{0, 0, 0});

    check_gather(*program);
    program.reset();
    for (int round = 0; round < 2; ++round) {
        device->launch(strided);
        CHECK(download(*out) == std::vector{0, 2, 4});
        device->launch(bad);
        check_error(ErrorKind::Fault, {"index 4", "kernel gather"}, [&] { download(*out); });
        device->launch(shifted);
        CHECK(download(*out) == std::vector{1, 2, 3});
    }
}

TEST_CASE("a prepared launch keeps its vectors and its views of hand-written C") {
    const auto device = Device::open();
    const auto program =
        build(device, {.source = "kernel void add(global int* out, int8 v) { out[0] += v.s7; }"}, {});
    const auto start = static_cast<std::int64_t>(device->hardware().alignment / 4);
    const auto out = upload(device, std::vector<int>(2 * start + 1));
    std::array<int, 8> lanes{};
    const auto prepare = [&](std::int64_t offset, int last) {
        lanes.back() = last;
        const std::vector<std::int64_t> one{1};
        const std::vector<Argument> arguments{ArrayArgument{out.get(), &int32, offset, one, one},
                                              ValueArgument{&int32, std::as_bytes(std::span(lanes))}};
        return program->kernel("add").prepare({line(1), {}, arguments});
    };
    const PreparedLaunch first = prepare(start, 5), second = prepare(2 * start, 7);
    CHECK(first == prepare(start, 5));
    CHECK(first != prepare(start, 6));
    CHECK(first != prepare(2 * start, 5));
    for (const PreparedLaunch& launch : {first, second, first}) device->launch(launch);
    const std::vector<int> sums = download(*out);
    CHECK(sums[start] == 10);
    CHECK(sums[2 * start] == 7);
}

TEST_CASE("a hook may launch the very kernel whose launch is waiting") {
    const auto device = Device::open();
    const auto program = build(device, add_code, {});
    const auto outer = upload(device, {0});
    const auto inner = upload(device, {0, 0});
    Kernel& add = program->kernel("add");
    static std::function<void()> on_wait;  // As a signal's handler might.
    int waits = 0;
    on_wait = [&] {
        launch(add, line(2), {BufferArgument{inner.get()}, std::int64_t{10}});
        ++waits;
    };
    hooks().run_blocking = [](const std::function<void()>& wait) {
        on_wait();
        wait();
    };
    constexpr int rounds = 4000;
    for (int round = 0; round < rounds; ++round)
        launch(add, line(1), {BufferArgument{outer.get()}, std::int64_t{1}});
    hooks() = {};
    REQUIRE(waits > 0);
    CHECK(download(*outer) == std::vector{rounds});
    CHECK(download(*inner) == std::vector{10 * waits, 10 * waits});
}
