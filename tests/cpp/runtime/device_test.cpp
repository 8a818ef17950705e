#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <thread>

#include "runtime/opencl/library.hpp"
#include "runtime/support/hooks.hpp"
#include "tests/cpp/runtime/support.hpp"

TEST_CASE("selectors pick by kind, index and name, and the same hardware is one device") {
    const std::size_t index = select_hardware("");
    const Hardware& best = list_hardware().at(index);
    CHECK(select_hardware(std::to_string(index)) == index);
    CHECK(list_hardware()[select_hardware(best.name.substr(1))].name == best.name);
    CHECK(list_hardware()[select_hardware(kind_name(best.kind))].kind == best.kind);
    CHECK(Device::open() == Device::open(std::to_string(index)));
    check_error(ErrorKind::Device, {"\"99\"", best.name}, [] { select_hardware("99"); });
    const Setting setting("CLARY_DEVICE", "abacus");
    check_error(ErrorKind::Device, {"CLARY_DEVICE=\"abacus\""}, [] { Device::open(); });
}

TEST_CASE("drivers that do not load are explained") {
    list_hardware();
    const Scratch vendors;
    const Setting setting("OCL_ICD_VENDORS", vendors.path);
    const auto mentions = [](const char* part) {
        std::string all;
        for (const std::string& finding : diagnose_drivers()) all += finding;
        return all.find(part) != std::string::npos;
    };
    CHECK(!mentions("No .icd file"));  // There are devices.
    write_file(vendors.path / "gone.icd", "libno-such-driver.so\n");
    CHECK(mentions("gone.icd names a driver that does not load"));
}

TEST_CASE("another library's queue and buffers are shared, not copied") {
    const auto own = Device::open();
    CHECK(Device::adopt(own->export_queue()) == own);
    CHECK(Device::adopt(own->context()) == own);

    cl_command_queue queue = clCreateCommandQueue(own->context(), own->hardware().id, 0, nullptr);
    const auto guest = Device::adopt(queue);
    clReleaseCommandQueue(queue);
    CHECK(guest != own);
    const auto buffer = upload(own, {1, 2, 3});
    own->finish();
    CHECK(download(*Buffer::adopt(guest, buffer->share())) == std::vector{1, 2, 3});
    check_error(ErrorKind::Value, {"another OpenCL context"},
                [&] { Buffer::adopt(Disguised("").device, buffer->share()); });
}

TEST_CASE("a forked child is told to spawn") {
    const auto device = Device::open();
    auto buffer = upload(device, {1});
    const pid_t child = fork();
    if (child == 0) {
        int refusals = 0;
        for (const auto& action : std::vector<std::function<void()>>{
                 [] { Device::open(); }, [&] { device->finish(); }, [&] { download(*buffer); }}) {
            try {
                action();
            } catch (const Error& error) {
                refusals += std::string(error.what()).find("spawn") != std::string::npos ? 1 : 0;
            }
        }
        buffer.reset();
        _exit(refusals + static_cast<int>(finish_devices().size()));
    }
    int status = 0;
    waitpid(child, &status, 0);
    CHECK(WEXITSTATUS(status) == 3);
}

TEST_CASE("a long wait can be interrupted, and the device goes on") {
    struct Interrupt {};
    for (const char* disguise : {"", "gpu"}) {
        const Disguised disguised(disguise);
        const auto& device = disguised.device;
        const auto buffer = upload(device, {4, 5});
        const auto create =
            reinterpret_cast<decltype(&clCreateUserEvent)>(opencl_library().find("clCreateUserEvent"));
        const auto set_status =
            reinterpret_cast<decltype(&clSetUserEventStatus)>(opencl_library().find("clSetUserEventStatus"));
        cl_event gate = create(device->context(), nullptr);
        clEnqueueBarrierWithWaitList(device->export_queue(), 1, &gate, nullptr);
        buffer->copy_from(*buffer, 0, 4, 4);
        hooks().check_interrupt = [] { throw Interrupt{}; };
        CHECK_THROWS_AS(device->finish(), Interrupt);
        CHECK_THROWS_AS(download(*buffer), Interrupt);

        hooks().check_interrupt = [] {};
        std::jthread opener([&] {
            std::this_thread::sleep_for(std::chrono::milliseconds(60));
            set_status(gate, CL_COMPLETE);
        });
        CHECK(download(*buffer) == std::vector{4, 4});
        hooks() = {};
        opener.join();
        clReleaseEvent(gate);
    }
}

TEST_CASE("each OpenCL call of a job may fail: the error is clear, nothing leaks, and a retry works") {
    const FreshCache cache;
    const char* disguise = "";
    SUBCASE("as it is") {}
    SUBCASE("as a GPU") {
        disguise = "gpu";
    }
    const auto job = [](const std::shared_ptr<Device>& device) {
        const auto program = build(device, gather_code(), {});
        const auto a = upload(device, {5, 6, 7, 8});
        Buffer out(device, 12);
        out.zero();
        // Aliased, so that the checked variant runs.
        launch(program->kernel("gather"), line(1),
               {BufferArgument{a.get()}, BufferArgument{a.get()}, std::int64_t{3}});
        launch(program->kernel("gather"), line(3),
               {BufferArgument{&out}, BufferArgument{a.get()}, std::int64_t{0}});
        return download(out);
    };
    REQUIRE(job(Disguised(disguise).device) == std::vector{8, 6, 7});
    const long references = clary_layer_references();
    int errors = 0;
    for (long call = 1, left = 0; left == 0; ++call) {
        CAPTURE(call);
        {
            const Disguised disguised(disguise);
            clary_layer_fail(call);
            try {
                const std::vector<int> result = job(disguised.device);
                CHECK(result == std::vector{8, 6, 7});
            } catch (const Error& error) {
                ++errors;
                CHECK(error.kind == ErrorKind::Device);
                CHECK(std::string(error.what()).find("CL_OUT_OF_HOST_MEMORY") != std::string::npos);
            }
            left = clary_layer_fail(0);
            CHECK(job(disguised.device) == std::vector{8, 6, 7});
        }
        REQUIRE(clary_layer_references() == references);
    }
    CHECK(errors > 25);
}
