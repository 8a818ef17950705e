#include "runtime/formats/bundle.hpp"
#include "tests/cpp/runtime/support.hpp"

namespace {

using manifest::StepOp;

Code gather_assuming(std::vector<manifest::Assumption> assumptions) {
    Code code = gather_code();
    code.manifest->kernels[0].assumptions = std::move(assumptions);
    return code;
}

}  // namespace

TEST_CASE("a launch that breaks a needed assumption is refused") {
    const auto device = Device::open();
    const auto program = build(device,
                               gather_assuming({{{StepOp::Extent, 0, 0}, 3, 3},
                                                {{StepOp::Argument, 2}, 0, 1},
                                                {{StepOp::GridSize, 0}, 2, INT64_MAX},
                                                {{StepOp::Disjoint}, 1, 1},
                                                {{StepOp::Extent, 1, 0}, 33, INT64_MAX, false}}),
                               {});
    const auto a = upload(device, {5, 6, 7, 8}), out = upload(device, {0, 0, 0}),
               longer = upload(device, {0, 0, 0, 0});
    const auto gather = [&](std::int64_t size, const Buffer& to, const Buffer& from, std::int64_t shift) {
        launch(program->kernel("gather"), line(size), {BufferArgument{&to}, BufferArgument{&from}, shift});
    };
    // A good launch comes before each, so that the runtime has a plan that it must not reuse.
    const auto refused = [&](const std::string& words, const std::function<void()>& action) {
        gather(3, *out, *a, 1);
        check_error(ErrorKind::Value, {words}, action);
    };
    refused("'out' has length 4 along axis 0, but the kernel was built for 3",
            [&] { gather(3, *longer, *a, 1); });
    refused("'shift' is 2, but the kernel was built for 0 to 1", [&] { gather(3, *out, *a, 2); });
    refused("the grid has size 1 along axis 0, but the kernel was built for at least 2",
            [&] { gather(1, *out, *a, 1); });
    refused("'out' shares memory with 'a'", [&] { gather(3, *out, *out, 0); });
    CHECK(download(*out) == std::vector{6, 7, 8});
    CHECK(download(*longer) == std::vector{0, 0, 0, 0});
}

TEST_CASE("a bundle keeps assumptions and exceptions, and is of version 2 if it needs one") {
    for (const bool is_needed : {false, true}) {
        Image image = source_image(gather_assuming({{{StepOp::Extent, 1, 0}, 33, INT64_MAX, is_needed}}));
        image.manifest->kernels[0].sites[0].exception = "builtins.OverflowError";
        const std::string bytes = write_bundle({image});
        CHECK(bytes[8] == (is_needed ? 2 : 1));
        const manifest::Kernel kernel = read_bundle(bytes, "b")[0].manifest->kernels[0];
        REQUIRE(kernel.assumptions.size() == 1);
        CHECK(kernel.assumptions[0].number == manifest::Step{StepOp::Extent, 1, 0});
        CHECK(kernel.assumptions[0].low == 33);
        CHECK(kernel.assumptions[0].high == INT64_MAX);
        CHECK(kernel.assumptions[0].is_needed == is_needed);
        CHECK(kernel.sites[0].exception == "builtins.OverflowError");
    }
}

TEST_CASE("a bundle with an unsound assumption is refused") {
    const std::vector<manifest::Assumption> unsound{
        {{StepOp::Extent, 3, 0}, 1, 1}, {{StepOp::Extent, 0, 1}, 1, 1}, {{StepOp::Extent, 2, 0}, 1, 1},
        {{StepOp::Argument, 0}, 1, 1},  {{StepOp::GridSize, 3}, 1, 1},  {{StepOp::Add, 0, 0}, 1, 1},
        {{StepOp::Stride, 0, 0}, 1, 1}, {{StepOp::Extent, 0, 0}, 2, 1}, {{StepOp::Disjoint}, 0, 0}};
    for (const manifest::Assumption& assumption : unsound) {
        Image image = source_image(gather_code());
        image.manifest->kernels[0].assumptions = {assumption};
        const std::string bytes = write_bundle({image});
        check_error(ErrorKind::Build, {"gather has a bad assumption"}, [&] { read_bundle(bytes, "b"); });
    }
}
