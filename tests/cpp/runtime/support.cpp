#include "tests/cpp/runtime/support.hpp"

#include <numeric>

Setting::Setting(const char* name, const std::string& value) : name_(name) {
    if (const char* before = getenv(name)) before_ = before;
    setenv(name, value.c_str(), 1);
}

Setting::~Setting() {
    before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_);
}

namespace {

/// The list of hardware is made once, and must be made with no disguise.
std::string after_listing(const std::string& disguise) {
    list_hardware();
    return disguise;
}

}  // namespace

Disguised::Disguised(const std::string& as) : setting("CLARY_LAYER_DEVICE", after_listing(as)) {
    cl_device_id id = list_hardware().at(select_hardware("")).id;
    cl_context context = clCreateContext(nullptr, 1, &id, nullptr, nullptr, nullptr);
    device = Device::adopt(context);
    clReleaseContext(context);
}

void check_error(ErrorKind kind, std::initializer_list<std::string> parts,
                 const std::function<void()>& action) {
    const std::string expected = parts.size() == 0 ? "" : *parts.begin();
    CAPTURE(expected);
    try {
        action();
        FAIL_CHECK("nothing was thrown");
    } catch (const Error& error) {
        const std::string message = error.what();
        CAPTURE(message);
        CHECK(error.kind == kind);
        for (const std::string& part : parts) CHECK_MESSAGE(message.find(part) != std::string::npos, part);
    }
}

std::shared_ptr<Buffer> upload(const std::shared_ptr<Device>& device, const std::vector<int>& numbers) {
    auto buffer = std::make_shared<Buffer>(device, numbers.size() * sizeof(int));
    buffer->write({0, buffer->size()}, numbers.data());
    return buffer;
}

std::vector<int> download(const Buffer& buffer) {
    std::vector<int> numbers(buffer.size() / sizeof(int));
    buffer.read({0, buffer.size()}, numbers.data());
    return numbers;
}

std::vector<int> counting(std::size_t count) {
    std::vector<int> numbers(count);
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
}

void launch(Kernel& kernel, Sizes grid, const std::vector<Argument>& arguments, std::optional<Sizes> group) {
    kernel.launch({grid, group, arguments});
}

Code gather_code() {
    using enum manifest::StepOp;
    using manifest::SlotKind;
    const char* source = R"(
typedef struct { int site; uint token; long values[2]; long item[3]; } Record;
#define PARAMETERS global int* out, global const int* a, int shift, long n, long start, long stride
kernel void gather_proved(PARAMETERS) {
    long i = get_global_id(0);
    if (i < n) out[i] = a[start + (i + shift) * stride];
}
kernel void gather_checked(PARAMETERS, long extent, global Record* record, uint token) {
    long i = get_global_id(0), at = i + shift;
    if (i >= n) return;
    if (at >= 0 && at < extent) {
        out[i] = a[start + at * stride];
    } else if (atomic_cmpxchg(&record->site, 0, 1) == 0) {
        record->token = token;
        record->values[0] = at;
        record->values[1] = extent;
        record->item[0] = i;
    }
})";
    manifest::Variant proved{.entry = "gather_proved",
                             .steps = {{GridSize, 0},
                                       {Offset, 1},
                                       {Stride, 1, 0},
                                       {Extent, 1, 0},
                                       {Argument, 2},
                                       {Constant, 1},
                                       {Constant, 16},
                                       {Constant, 0},
                                       {Add, 0, 4},
                                       {LessEqual, 8, 3},
                                       {LessEqual, 7, 4},
                                       {Disjoint},
                                       {Minimum, 9, 10},
                                       {Minimum, 12, 11}},
                             .precondition = 13,
                             .slots = {{SlotKind::Memory, 0},
                                       {SlotKind::Memory, 1},
                                       {SlotKind::Value, 2},
                                       {SlotKind::Step, 0},
                                       {SlotKind::Step, 1},
                                       {SlotKind::Step, 2}},
                             .items = {0, 5, 5},
                             .group = {6, 5, 5}};
    manifest::Variant checked = proved;
    checked.entry = "gather_checked";
    checked.slots.insert(checked.slots.end(),
                         {{SlotKind::Step, 3}, {SlotKind::FaultRecord}, {SlotKind::FaultToken}});
    constexpr auto array = manifest::ParameterKind::Array;
    const manifest::Kernel kernel{
        .name = "gather",
        .parameters = {{"out", array, int32, manifest::Space::Global, 1, false, true},
                       {"a", array, int32, manifest::Space::Global, 1, true},
                       {.name = "shift", .element = int32}},
        .variants = {proved, checked},
        .sites = {{.filename = "k.py",
                   .line = 7,
                   .source = "    out[i] = a[i + shift]",
                   .message = {"index ", " is outside a, of size ", ""}}}};
    return {.source = source, .manifest = manifest::Program{.kernels = {kernel}}};
}

void check_gather(Program& program) {
    const auto a = upload(program.device(), {5, 6, 7, 8});
    const auto out = upload(program.device(), {0, 0, 0});
    Kernel& gather = program.kernel("gather");
    launch(gather, line(3), {BufferArgument{out.get()}, BufferArgument{a.get()}, std::int64_t{1}});
    CHECK(download(*out) == std::vector{6, 7, 8});
    launch(gather, line(3), {BufferArgument{out.get()}, BufferArgument{a.get()}, std::int64_t{2}});
    check_error(ErrorKind::Fault, {"index 4 is outside a, of size 4", "\"k.py\", line 7"},
                [&] { download(*out); });
    CHECK(download(*out) == std::vector{7, 8, 8});
}

void check_add(Program& program) {
    const auto out = upload(program.device(), {1, 2, 3});
    const int amount = 10;
    launch(program.kernel("add"), line(3),
           {BufferArgument{out.get()}, ValueArgument{&int32, std::as_bytes(std::span(&amount, 1))}});
    CHECK(download(*out) == std::vector{11, 12, 13});
}
