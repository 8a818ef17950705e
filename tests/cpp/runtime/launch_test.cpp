#include <array>
#include <thread>

#include "runtime/c_source/signature.hpp"
#include "tests/cpp/runtime/support.hpp"

namespace {

using Sides = std::vector<std::int64_t>;

constexpr const char* by_hand = R"(
typedef float real;
typedef struct { int a; float b; } Pair;
kernel void numbers(global long* out, char c, uint u, ulong big, real r, int2 v, Pair p) {
    out[0] = c; out[1] = u; out[2] = big; out[3] = r * 4; out[4] = v.x + v.y; out[5] = p.a;
}
kernel void reverse(global int* out, local int* tile, constant int* bias) {
    size_t i = get_local_id(0), n = get_local_size(0);
    tile[i] = out[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = tile[n - 1 - i] + bias[0];
}
kernel void step(global int4* out) { out[get_global_id(0)] += 1; }
kernel void count(global int* total) { atomic_inc(total); }
__attribute__((reqd_work_group_size(2, 1, 1))) kernel void fixed(global int* out) { out[get_global_id(0)] = get_local_size(0); }
)";

struct Tuned {
    std::shared_ptr<Device> device = Device::open();
    std::shared_ptr<Program> program = build(device, gather_code(), {});
    Kernel& gather = program->kernel("gather");
    std::shared_ptr<Buffer> a = upload(device, counting(100));
    std::shared_ptr<Buffer> out = upload(device, {0, 0, 0});
    BufferArgument whole_a{a.get()};
    BufferArgument whole_out{out.get()};
    Argument zero = std::int64_t{0};
};

struct HandWritten {
    std::shared_ptr<Device> device = Device::open();
    std::shared_ptr<Program> program = build(device, {.source = by_hand}, {});
};

}  // namespace

TEST_CASE_FIXTURE(Tuned, "the steps choose the variant and the work sizes") {
    const auto plan = [&](std::int64_t size, const std::vector<Argument>& arguments,
                          std::optional<Sizes> group = {}) {
        return gather.prepare({line(size), group, arguments});
    };
    CHECK(plan(3, {whole_out, whole_a, std::int64_t{97}}).variant == 0);
    CHECK(plan(3, {whole_out, whole_a, std::int64_t{98}}).variant == 1);
    CHECK(plan(3, {whole_out, whole_a, std::int64_t{-1}}).variant == 1);
    CHECK(plan(3, {whole_a, whole_a, zero}).variant == 1);
    const Sides ten{10}, one{1};
    CHECK(plan(3, {ArrayArgument{a.get(), &int32, 0, ten, one}, ArrayArgument{a.get(), &int32, 10, ten, one},
                   zero})
              .variant == 0);
    CHECK(plan(3, {ArrayArgument{a.get(), &int32, 0, ten, one}, ArrayArgument{a.get(), &int32, 9, ten, one},
                   zero})
              .variant == 1);
    CHECK(plan(17, {whole_out, whole_a, zero}).geometry.items == std::array<std::size_t, 3>{32, 1, 1});
    CHECK(plan(18, {whole_out, whole_a, zero}, line(9)).geometry.group ==
          std::array<std::size_t, 3>{9, 1, 1});
    CHECK(plan(0, {whole_out, whole_a, zero}).is_empty());
}

TEST_CASE_FIXTURE(Tuned, "views have offsets and strides of any sign, and stay inside their buffers") {
    const Sides three{3}, back{-10};
    launch(gather, line(3), {whole_out, ArrayArgument{a.get(), &int32, 20, three, back}, zero});
    CHECK(download(*out) == std::vector{20, 10, 0});
    for (const std::int64_t offset : {19, 100}) {
        check_error(ErrorKind::Value, {"'a' is a view that reaches outside"}, [&] {
            launch(gather, line(3), {whole_out, ArrayArgument{a.get(), &int32, offset, three, back}, zero});
        });
    }
    const Sides huge{std::int64_t{1} << 40};
    check_error(ErrorKind::Value, {"reaches outside"}, [&] {
        launch(gather, line(3), {whole_out, ArrayArgument{a.get(), &int32, 0, huge, huge}, zero});
    });
}

TEST_CASE_FIXTURE(Tuned, "a wrong launch names the kernel, the parameter, and what was expected and given") {
    const Sides three{3}, one{1}, square{2, 2};
    const auto refused = [&](ErrorKind kind, const char* message, const std::vector<Argument>& arguments) {
        check_error(kind, {message}, [&] { launch(gather, line(3), arguments); });
    };
    refused(ErrorKind::Type, "gather(out, a, shift) takes 3 arguments, got 2", {whole_out, whole_a});
    refused(ErrorKind::Type,
            "gather(): parameter 'a' expects a 1-D array of int32, got a 1-D array of float32",
            {whole_out, ArrayArgument{a.get(), &float32, 0, three, one}, zero});
    refused(ErrorKind::Type, "got a 2-D array of int32",
            {whole_out, ArrayArgument{a.get(), &int32, 0, square, square}, zero});
    refused(ErrorKind::Type, "'a' expects a 1-D array of int32, got the integer 0", {whole_out, zero, zero});
    refused(ErrorKind::Type, "'shift' expects int32, got the float 1.5", {whole_out, whole_a, 1.5});
    refused(ErrorKind::Type, "'shift' expects int32, got a list",
            {whole_out, whole_a, OtherArgument{"a list"}});
    refused(ErrorKind::Value, "from -2147483648 to 2147483647, got 2147483648",
            {whole_out, whole_a, std::int64_t{1} << 31});
    refused(ErrorKind::Value, "'out' expects memory that the kernel may write",
            {BufferArgument{out.get(), false}, whole_a, zero});
    const auto elsewhere = upload(Disguised("").device, {1});
    refused(ErrorKind::Value, "another device", {whole_out, BufferArgument{elsewhere.get()}, zero});
    void* mapped = a->map(0, 4, false);
    refused(ErrorKind::Value, "'a' is still mapped", {whole_out, whole_a, zero});
    a->unmap(mapped);

    const auto refused_sizes = [&](const char* message, Sizes grid, std::optional<Sizes> group = {}) {
        check_error(ErrorKind::Value, {message}, [&] {
            launch(gather, grid, {whole_out, whole_a, zero}, group);
        });
    };
    refused_sizes("must have 1 to 3 sizes, got 4", {4});
    refused_sizes("from 0 to 2^48, got (-1)", line(-1));
    refused_sizes("divide the grid (3), got (2)", line(3), line(2));
    refused_sizes("positive", line(3), line(0));
    refused_sizes("as many sizes as the grid", line(3), Sizes{2});
    refused_sizes("holds at most", line(1 << 20), line(1 << 20));
    check_error(ErrorKind::Value, {"no kernel 'scatter'. It has gather."},
                [&] { program->kernel("scatter"); });
    check_gather(*program);
}

TEST_CASE_FIXTURE(Tuned,
                  "a fault outlives its program, is raised once, and costs nothing where none can occur") {
    launch(gather, line(3), {whole_out, whole_a, zero});
    const Calls reads{"clEnqueueReadBuffer"};
    device->finish();
    CHECK(reads() == 0);

    launch(gather, line(3), {whole_out, whole_a, std::int64_t{98}});
    program.reset();
    const std::vector<Fault> faults = finish_devices();
    REQUIRE(faults.size() == 1);
    CHECK(faults[0].work_item == Sides{2});
    CHECK(std::string(faults[0].what()) ==
          "index 100 is outside a, of size 100\n  File \"k.py\", line 7, in kernel gather, work-item (2)\n   "
          " out[i] = a[i + shift]");
    CHECK_NOTHROW(device->finish());
}

TEST_CASE("a fault goes to the thread that launched, and to one that reads the results") {
    for (const char* disguise : {"", "gpu"}) {
        const Disguised disguised(disguise);
        const auto program = build(disguised.device, gather_code(), {});
        const auto a = upload(disguised.device, {1});
        const auto out = upload(disguised.device, {0});
        launch(program->kernel("gather"), line(1),
               {BufferArgument{out.get()}, BufferArgument{a.get()}, std::int64_t{9}});
        std::thread([&] {
            check_gather(*program);
            CHECK_NOTHROW(disguised.device->finish());
            check_error(ErrorKind::Fault, {"index 9"}, [&] { download(*out); });
        }).join();
        check_error(ErrorKind::Fault, {"index 9"}, [&] { disguised.device->finish(); });
    }
}

TEST_CASE("a GPU's faults arrive through pinned memory") {
    const Disguised gpu("gpu");
    check_gather(*build(gpu.device, gather_code(), {}));
}

TEST_CASE_FIXTURE(Tuned, "unchanged arguments are not set again, but a new buffer at an old address is") {
    launch(gather, line(3), {whole_out, whole_a, zero});
    const Calls sets{"clSetKernelArg"};
    launch(gather, line(3), {whole_out, whole_a, zero});
    CHECK(sets() == 0);
    for (int round = 1; round <= 5; ++round) {
        const auto fresh = upload(device, {round, round, round});
        fresh->share();  // So that the driver gets it back.
        launch(gather, line(3), {whole_out, BufferArgument{fresh.get()}, zero});
        CHECK(download(*out) == std::vector{round, round, round});
        CHECK(sets() == round);
    }
}

TEST_CASE_FIXTURE(Tuned, "a timed launch runs in order, and raises its fault") {
    a->zero();
    out->copy_from(*upload(device, {1, 1, 1}), 0, 0, 12);
    std::vector<Argument> arguments{whole_out, whole_a, zero};
    CHECK(gather.time({line(3), {}, arguments}) > 0);
    CHECK(download(*out) == std::vector{0, 0, 0});
    arguments[2] = std::int64_t{-1};
    check_error(ErrorKind::Fault, {"index -1"}, [&] { gather.time({line(3), {}, arguments}); });
}

TEST_CASE("large private arrays bound the work-group on a CPU") {
    Code code = gather_code();
    code.manifest->kernels[0].private_bytes = 1 << 18;
    const auto program = build(Device::open("cpu"), code, {});
    const auto buffer = upload(program->device(), counting(16));
    const std::vector<Argument> arguments{BufferArgument{buffer.get()}, BufferArgument{buffer.get()},
                                          std::int64_t{0}};
    CHECK(program->kernel("gather").prepare({line(16), {}, arguments}).geometry.group[0] == 4);
    check_error(ErrorKind::Value, {"private arrays", "at most 4"},
                [&] { launch(program->kernel("gather"), line(16), arguments, line(8)); });
}

TEST_CASE_FIXTURE(HandWritten, "numbers are converted to the types of hand-written C") {
    Buffer out(device, 48);
    const std::array<int, 2> pair{3, 4};
    const auto bytes = std::as_bytes(std::span(pair));
    std::vector<Argument> arguments{BufferArgument{&out},
                                    std::int64_t{-128},
                                    ValueArgument{&int32, bytes.first(4)},
                                    UINT64_MAX,
                                    0.75,
                                    ValueArgument{&int32, bytes},
                                    ValueArgument{nullptr, bytes}};
    Kernel& numbers = program->kernel("numbers");
    launch(numbers, line(1), arguments);
    Sides got(6);
    out.read({0, 48}, got.data());
    CHECK(got == Sides{-128, 3, -1, 3, 7, 3});

    const auto refused = [&](ErrorKind kind, const char* message, std::size_t position,
                             const Argument& wrong) {
        std::vector<Argument> changed = arguments;
        changed[position] = wrong;
        check_error(kind, {message}, [&] { launch(numbers, line(1), changed); });
    };
    refused(ErrorKind::Value, "'c' expects int8, from -128 to 127, got 128", 1, std::int64_t{128});
    refused(ErrorKind::Value, "'u' expects uint32", 2, std::int64_t{-1});
    refused(ErrorKind::Value, "'big' expects uint64", 3, HugeInteger{1e30});
    refused(ErrorKind::Value, "'r' expects float32, got 1e+300", 4, 1e300);
    refused(ErrorKind::Type, "'r' expects float32, got a complex number", 4, std::complex<double>(1, 1));
    refused(ErrorKind::Type, "'v' expects int2", 5, ValueArgument{&float32, bytes});
    refused(ErrorKind::Type, "'p' expects a Pair", 6, 1.0);
    refused(ErrorKind::Type, "'out' expects a buffer", 0, ValueArgument{nullptr, bytes});
}

TEST_CASE_FIXTURE(HandWritten, "local and constant memory are checked against the device") {
    const auto out = upload(device, counting(4));
    const auto bias = upload(device, {10});
    const auto reverse = [&](std::size_t local, const Buffer& constant) {
        launch(program->kernel("reverse"), line(4),
               {BufferArgument{out.get()}, LocalArgument{local}, BufferArgument{&constant, false}}, line(2));
    };
    reverse(8, *bias);
    CHECK(download(*out) == std::vector{11, 10, 13, 12});
    check_error(ErrorKind::Value, {"'tile' expects 1 to"}, [&] { reverse(64 << 20, *bias); });
    check_error(ErrorKind::Value, {"'bias' is in constant memory"},
                [&] { reverse(8, Buffer(device, device->hardware().constant_bytes + 4)); });
}

TEST_CASE_FIXTURE(HandWritten, "a pointer takes a contiguous view of its lanes' type") {
    const auto start = static_cast<std::int64_t>(device->hardware().alignment / 4);
    std::vector<int> expected = counting(start + 9);
    const auto buffer = upload(device, expected);
    const auto step = [&](std::int64_t offset, const Sides& shape, const Sides& strides) {
        launch(program->kernel("step"), line(2),
               {ArrayArgument{buffer.get(), &int32, offset, shape, strides}});
    };
    step(start, {2, 4}, {4, 1});
    for (int at = 0; at < 8; ++at) ++expected[start + at];
    CHECK(download(*buffer) == expected);
    check_error(ErrorKind::Value, {"contiguous"}, [&] { step(0, {2, 4}, {1, 2}); });
    check_error(ErrorKind::Type, {"got int32 in rows of 3"}, [&] { step(0, {4, 3}, {3, 1}); });
    const manifest::Element padded{.scalar = manifest::Scalar::Int32, .lanes = 3};
    const Sides one{1};
    check_error(ErrorKind::Type, {"room of four"}, [&] {
        launch(program->kernel("step"), line(1), {ArrayArgument{buffer.get(), &padded, 0, one, one}});
    });
    check_error(ErrorKind::Value, {"starts at a whole int4"}, [&] { step(1, {8}, {1}); });
    check_error(ErrorKind::Value, {"starts at a multiple of"}, [&] { step(4, {8}, {1}); });
}

TEST_CASE_FIXTURE(HandWritten, "another library's sub-buffers and access flags are respected") {
    const std::size_t alignment = device->hardware().alignment;
    const auto whole = upload(device, std::vector<int>(alignment));
    const auto part = [&](cl_mem_flags flags) {
        const cl_buffer_region region{alignment, 2 * alignment};
        cl_mem memory =
            clCreateSubBuffer(whole->share(), flags, CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr);
        auto adopted = Buffer::adopt(device, memory);
        clReleaseMemObject(memory);
        return adopted;
    };
    const Sides one{1};
    launch(program->kernel("count"), line(1),
           {ArrayArgument{part(0).get(), &int32, static_cast<std::int64_t>(alignment / 4), one, one}});
    CHECK(download(*whole)[alignment / 2] == 1);
    check_error(ErrorKind::Value, {"got read-only"}, [&] {
        launch(program->kernel("count"), line(1), {BufferArgument{part(CL_MEM_READ_ONLY).get()}});
    });
    check_error(ErrorKind::Value, {"'bias'", "got write-only"}, [&] {
        launch(
            program->kernel("reverse"), line(1),
            {BufferArgument{whole.get()}, LocalArgument{4}, BufferArgument{part(CL_MEM_WRITE_ONLY).get()}});
    });
}

TEST_CASE_FIXTURE(HandWritten, "a work-group divides the grid, or is the one that the kernel requires") {
    const auto out = upload(device, counting(4));
    const std::vector<Argument> arguments{BufferArgument{out.get()}};
    for (const Sizes& grid : {line(301), line(3'000'001), Sizes{2, {300, 300, 1}}, Sizes{3, {6, 1024, 7}}}) {
        const WorkSize group = program->kernel("count").prepare({grid, {}, arguments}).geometry.group;
        for (int axis = 0; axis < 3; ++axis) CHECK(grid.along[axis] % group[axis] == 0);
        CHECK(group[0] * group[1] * group[2] <= 256);
    }
    launch(program->kernel("fixed"), line(4), arguments);
    CHECK(download(*out) == std::vector{2, 2, 2, 2});
    check_error(ErrorKind::Value, {"compiled for the work-group (2, 1, 1)"},
                [&] { launch(program->kernel("fixed"), line(4), arguments, line(4)); });
}

TEST_CASE_FIXTURE(HandWritten, "threads share a kernel, and the work in flight is bounded") {
    const Calls waits{"clWaitForEvents"};
    std::array<std::shared_ptr<Buffer>, 4> totals;
    {
        std::vector<std::jthread> threads;
        threads.reserve(totals.size());
        for (auto& total : totals) {
            threads.emplace_back([&] {
                total = upload(device, {0});
                for (int round = 0; round < 1500; ++round)
                    launch(program->kernel("count"), line(1), {BufferArgument{total.get()}});
            });
        }
    }
    CHECK(waits() >= 3);
    for (const auto& total : totals) CHECK(download(*total) == std::vector{1500});
}
