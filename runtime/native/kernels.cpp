// The C interface's kernels, which keep their arguments between launches.
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "runtime/c_source/signature.hpp"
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

struct clary_texture {
    clary::native::Held held;
    std::size_t rank;
    manifest::Sampling sampling;
};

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
template <typename Enumeration>
int code_of(const Enumeration& value, int last, const char* name) {
    static_assert(sizeof value == sizeof(int));
    int code = 0;
    std::memcpy(&code, &value, sizeof code);
    if (code >= 0 && code <= last) return code;
    throw Error(ErrorKind::Value, fmt::format("{} is not a {}", code, name));
}

int type_code(const clary_type& type) {
    return code_of(type, CLARY_STRUCT, "clary_type");
}

manifest::Sampling sampling_of(const clary_filter& filter, const clary_border& border) {
    return {static_cast<manifest::Filter>(code_of(filter, CLARY_LINEAR, "clary_filter")),
            static_cast<manifest::Border>(code_of(border, CLARY_MIRROR, "clary_border"))};
}

clary_kind kind_of(const manifest::Parameter& parameter) {
    if (parameter.space == manifest::Space::Local) return CLARY_LOCAL;
    if (parameter.sampling || runtime::is_image(parameter)) return CLARY_TEXTURE;
    if (runtime::is_sampler(parameter)) return CLARY_SAMPLER;
    if (parameter.kind == manifest::ParameterKind::Value) return CLARY_VALUE;
    return parameter.kind == manifest::ParameterKind::Array ? CLARY_ARRAY : CLARY_POINTER;
}

void refill(clary_texture& texture, const void* elements) {
    runtime::Buffer& buffer = *texture.held.buffer;
    buffer.write({0, buffer.size()}, given(elements, "elements"));
    buffer.keep_images();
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
            .kind = kind_of(found),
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

clary_status clary_texture_create(clary_device* device, clary_type type, int rank, const int64_t* shape,
                                  const void* elements, clary_filter filter, clary_border border,
                                  clary_texture** texture) {
    return guarded(__func__, [&] {
        clary_texture*& created = result(texture, "texture");
        if (rank < 1 || rank > 4)
            throw Error(ErrorKind::Value, fmt::format("A texture has 1 to 4 dimensions, got {}", rank));
        if (type_code(type) == CLARY_STRUCT)
            throw Error(ErrorKind::Type, "A texture holds numbers. Make a vector's lanes the last axis");
        clary_texture made{{.element = {.scalar = static_cast<manifest::Scalar>(type_code(type))}},
                           static_cast<std::size_t>(rank),
                           sampling_of(filter, border)};
        std::size_t bytes = size_of(made.held.element);
        for (int axis = rank - 1; axis >= 0; --axis) {
            made.held.shape[axis] = given(shape, "shape")[axis];
            made.held.strides[axis] = static_cast<std::int64_t>(bytes / size_of(made.held.element));
            if (shape[axis] < 1 || __builtin_mul_overflow(bytes, shape[axis], &bytes))
                throw Error(ErrorKind::Value,
                            fmt::format("A texture cannot have an extent of {}", shape[axis]));
        }
        made.held.buffer = std::make_shared<runtime::Buffer>(given(device, "device")->device, bytes);
        refill(made, elements);
        created = new clary_texture(std::move(made));
    });
}

clary_status clary_texture_update(clary_texture* texture, const void* elements) {
    return guarded(__func__, [&] { refill(*given(texture, "texture"), elements); });
}

void clary_texture_free(clary_texture* texture) {
    delete texture;
}

clary_status clary_kernel_set_texture(clary_kernel* kernel, size_t index, clary_texture* texture) {
    return guarded(__func__, [&] {
        clary::native::Held& held = reset_argument(kernel, index);
        held = given(texture, "texture")->held;
        kernel->arguments[index] =
            runtime::ArrayArgument{.buffer = held.buffer.get(),
                                   .element = &held.element,
                                   .shape = std::span(held.shape).first(texture->rank),
                                   .strides = std::span(held.strides).first(texture->rank),
                                   .writable = false,
                                   .sampling = texture->sampling};
    });
}

clary_status clary_kernel_set_sampler(clary_kernel* kernel, size_t index, clary_filter filter,
                                      clary_border border, int normalized) {
    return guarded(__func__, [&] {
        set_plain(kernel, index, unset_argument);
        kernel->arguments[index] = runtime::make_sampler(sampling_of(filter, border), normalized != 0);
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
