// The C interface's kernels, which keep their arguments between launches.
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "runtime/native/boundary.hpp"

namespace manifest = clary::manifest;
namespace runtime = clary::runtime;
using clary::native::given;
using clary::native::guarded;
using clary::native::result;

namespace clary::native {

constexpr int largest_view_rank = 8;

/// What an argument points at.
struct Held {
    std::shared_ptr<runtime::Buffer> buffer;
    std::array<std::int64_t, largest_view_rank> shape{};
    std::array<std::int64_t, largest_view_rank> strides{};
    manifest::Element element;
    std::vector<std::byte> bytes;
};

}  // namespace clary::native

struct clary_kernel {
    std::shared_ptr<runtime::Program> program;
    runtime::Kernel& kernel;
    std::vector<runtime::Argument> arguments;
    std::vector<clary::native::Held> held;
};

namespace {

using runtime::Error;
using runtime::ErrorKind;

static_assert(CLARY_COMPLEX128 == static_cast<int>(manifest::Scalar::Complex128));

constexpr runtime::OtherArgument unset_argument{"nothing: it was not set"};

const manifest::Parameter& parameter_at(const clary_kernel* kernel, std::size_t index) {
    const manifest::Kernel& described = given(kernel, "kernel")->kernel.manifest();
    if (index < described.parameters.size()) return described.parameters[index];
    throw Error(ErrorKind::Value, fmt::format("{}() has {} parameters, so none has the index {}",
                                              described.name, described.parameters.size(), index));
}

/// Unsets the argument, so that a setter that fails leaves no stale one, and returns its storage.
clary::native::Held& reset_argument(clary_kernel* kernel, std::size_t index) {
    parameter_at(kernel, index);
    kernel->arguments[index] = unset_argument;
    return kernel->held[index];
}

void set_plain(clary_kernel* kernel, std::size_t index, const runtime::Argument& argument) {
    reset_argument(kernel, index).buffer.reset();
    kernel->arguments[index] = argument;
}

bool is_scalar(const manifest::Element& element) {
    return element.fields.empty() && element.lanes == 1;
}

/// C lets any integer stand for an enumeration, and C++ does not.
int type_code(const clary_type& type) {
    static_assert(sizeof type == sizeof(int));
    int code = 0;
    std::memcpy(&code, &type, sizeof code);
    if (code >= CLARY_BOOL && code <= CLARY_STRUCT) return code;
    throw Error(ErrorKind::Value, fmt::format("{} is not a clary_type", code));
}

/// A struct of the right size counts as the parameter's own vector or record.
const manifest::Element& element_for(const manifest::Parameter& parameter, int code, std::size_t size,
                                     manifest::Element& storage) {
    if (code != CLARY_STRUCT) return storage = {.scalar = static_cast<manifest::Scalar>(code)};
    if (size == 0 || size > INT32_MAX)
        throw Error(ErrorKind::Value, fmt::format("A struct cannot have {} bytes", size));
    if (!is_scalar(parameter.element) && size_of(parameter.element) == size) return parameter.element;
    return storage = {.fields = {{.name = "bytes", .count = size}}, .record_size = size};
}

runtime::Sizes sizes_of(int rank, const std::int64_t* sizes) {
    runtime::Sizes copied{.rank = rank};
    std::copy_n(sizes, std::clamp(rank, 0, 3), copied.along.begin());
    return copied;
}

runtime::Launch launch_of(const clary_kernel* kernel, int rank, const std::int64_t* grid,
                          const std::int64_t* group) {
    return {sizes_of(rank, given(grid, "grid")),
            group == nullptr ? std::nullopt : std::optional(sizes_of(rank, group)), kernel->arguments};
}

}  // namespace

clary_status clary_kernel_create(clary_program* program, const char* name, clary_kernel** kernel) {
    return guarded(__func__, [&] {
        clary_kernel*& created = result(kernel, "kernel");
        runtime::Kernel& found = given(program, "program")->program->kernel(given(name, "name"));
        const std::size_t count = found.manifest().parameters.size();
        created =
            new clary_kernel{program->program, found, std::vector<runtime::Argument>(count, unset_argument),
                             std::vector<clary::native::Held>(count)};
    });
}

void clary_kernel_free(clary_kernel* kernel) {
    delete kernel;
}

clary_status clary_kernel_parameter_count(const clary_kernel* kernel, size_t* count) {
    return guarded(__func__, [&] { *given(count, "count") = given(kernel, "kernel")->arguments.size(); });
}

clary_status clary_kernel_parameter(const clary_kernel* kernel, size_t index, clary_parameter* parameter) {
    return guarded(__func__, [&] {
        const manifest::Parameter& found = parameter_at(kernel, index);
        *given(parameter, "parameter") = {
            .name = found.name.c_str(),
            .kind = found.space == manifest::Space::Local          ? CLARY_LOCAL
                    : found.kind == manifest::ParameterKind::Value ? CLARY_VALUE
                    : found.kind == manifest::ParameterKind::Array ? CLARY_ARRAY
                                                                   : CLARY_POINTER,
            .type = is_scalar(found.element) ? static_cast<clary_type>(found.element.scalar) : CLARY_STRUCT,
            .element_size = size_of(found.element),
            .rank = found.rank,
            .writes = found.writes ? 1 : 0,
        };
    });
}

clary_status clary_kernel_set_int(clary_kernel* kernel, size_t index, int64_t value) {
    return guarded(__func__, [&] { set_plain(kernel, index, value); });
}

clary_status clary_kernel_set_float(clary_kernel* kernel, size_t index, double value) {
    return guarded(__func__, [&] { set_plain(kernel, index, value); });
}

clary_status clary_kernel_set_local(clary_kernel* kernel, size_t index, size_t size) {
    return guarded(__func__, [&] { set_plain(kernel, index, runtime::LocalArgument{size}); });
}

clary_status clary_kernel_set_value(clary_kernel* kernel, size_t index, clary_type type, const void* value,
                                    size_t size) {
    return guarded(__func__, [&] {
        clary::native::Held& held = reset_argument(kernel, index);
        held.buffer.reset();
        const manifest::Element& element =
            element_for(parameter_at(kernel, index), type_code(type), size, held.element);
        if (size > INT32_MAX)
            throw Error(ErrorKind::Value, fmt::format("A value cannot have {} bytes", size));
        const auto* bytes = static_cast<const std::byte*>(given(value, "value"));
        held.bytes.assign(bytes, bytes + size);
        kernel->arguments[index] = runtime::ValueArgument{&element, held.bytes};
    });
}

clary_status clary_kernel_set_buffer(clary_kernel* kernel, size_t index, clary_buffer* buffer) {
    return guarded(__func__, [&] {
        clary::native::Held& held = reset_argument(kernel, index);
        held.buffer = given(buffer, "buffer")->buffer;
        kernel->arguments[index] = runtime::BufferArgument{held.buffer.get()};
    });
}

clary_status clary_kernel_set_array(clary_kernel* kernel, size_t index, clary_buffer* buffer,
                                    const clary_view* view) {
    return guarded(__func__, [&] {
        clary::native::Held& held = reset_argument(kernel, index);
        const int rank = given(view, "view")->rank;
        if (rank < 0 || rank > clary::native::largest_view_rank) {
            throw Error(ErrorKind::Value, fmt::format("A view has 0 to 8 dimensions, got {}", rank));
        }
        std::uint64_t packed = 1;  // If it wraps, the view is refused for its shape.
        for (int axis = rank - 1; axis >= 0; --axis) {
            held.shape[axis] = given(view->shape, "view->shape")[axis];
            held.strides[axis] =
                view->strides == nullptr ? static_cast<std::int64_t>(packed) : view->strides[axis];
            packed *= static_cast<std::uint64_t>(held.shape[axis]);
        }
        held.buffer = given(buffer, "buffer")->buffer;
        kernel->arguments[index] = runtime::ArrayArgument{
            .buffer = held.buffer.get(),
            .element = &element_for(parameter_at(kernel, index), type_code(view->type), view->element_size,
                                    held.element),
            .offset = view->offset,
            .shape = std::span(held.shape).first(rank),
            .strides = std::span(held.strides).first(rank),
            .writable = view->read_only == 0,
        };
    });
}

clary_status clary_kernel_launch(clary_kernel* kernel, int rank, const int64_t* grid, const int64_t* group) {
    return guarded(__func__,
                   [&] { given(kernel, "kernel")->kernel.launch(launch_of(kernel, rank, grid, group)); });
}

clary_status clary_kernel_time(clary_kernel* kernel, int rank, const int64_t* grid, const int64_t* group,
                               double* seconds) {
    return guarded(__func__, [&] {
        double& taken = *given(seconds, "seconds");
        taken = given(kernel, "kernel")->kernel.time(launch_of(kernel, rank, grid, group));
    });
}
