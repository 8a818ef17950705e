// What the runtime's tests share.
#pragma once

#include <doctest/doctest.h>

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/device/buffer.hpp"
#include "runtime/opencl/selection.hpp"
#include "runtime/programs/program.hpp"
#include "runtime/support/files.hpp"
#include "tests/layer/layer.hpp"

using namespace clary::runtime;
namespace manifest = clary::manifest;

inline const manifest::Element int32{.scalar = manifest::Scalar::Int32};
inline const manifest::Element float32{.scalar = manifest::Scalar::Float32};

struct Scratch {
    Scratch() { std::filesystem::create_directory(path); }
    ~Scratch() { std::filesystem::remove_all(path); }

    std::filesystem::path path = std::filesystem::temp_directory_path() / ("clary-test-" + unique_name());
};

/// An environment variable's value for a while.
class Setting {
public:
    Setting(const char* name, const std::string& value);
    ~Setting();

private:
    const char* name_;
    std::optional<std::string> before_;
};

/// An empty cache that is turned on.
struct FreshCache : Scratch {
    Setting directory{"CLARY_CACHE_DIR", path};
    Setting size{"CLARY_CACHE_SIZE", "64"};
};

/// The default hardware in a context of its own, as the layer presents it.
struct Disguised {
    explicit Disguised(const std::string& as);

    Setting setting;
    std::shared_ptr<Device> device;
};

/// Counts calls of an OpenCL function from now on.
struct Calls {
    const char* name;
    long before = clary_layer_calls(name);

    long operator()() const { return clary_layer_calls(name) - before; }
};

/// Checks that `action` throws this kind of error, with all the parts in its message.
void check_error(ErrorKind kind, std::initializer_list<std::string> parts,
                 const std::function<void()>& action);

std::shared_ptr<Buffer> upload(const std::shared_ptr<Device>& device, const std::vector<int>& numbers);
std::vector<int> download(const Buffer& buffer);
std::vector<int> counting(std::size_t count);

void launch(Kernel& kernel, Sizes grid, const std::vector<Argument>& arguments,
            std::optional<Sizes> group = {});

inline Sizes line(std::int64_t size) {
    return {1, {size, 1, 1}};
}

/// What the transpiler might write for `def gather(out, a, shift): out[i] = a[i + shift]`, with
/// one-dimensional arrays of int32. Its first variant is unchecked, and its second reports an IndexError.
Code gather_code();

/// Checks that the program's `gather` gives right answers and faults.
void check_gather(Program& program);

/// Hand-written C: `add(global int* out, int amount)`.
inline const Code add_code{
    .source = "kernel void add(global int* out, int amount) { out[get_global_id(0)] += amount; }"};

void check_add(Program& program);
