// The C interface's errors, devices, programs and buffers.
#include <array>
#include <cstdio>

#include "runtime/native/boundary.hpp"
#include "runtime/opencl/selection.hpp"

namespace runtime = clary::runtime;
using clary::native::given;
using clary::native::guarded;
using clary::native::result;

namespace {

// Plain bytes, so that reporting needs no memory, and still works in the destructor of a user's static.
thread_local std::array<char, 16384> last_message;

clary_status status_of(runtime::ErrorKind kind) {
    switch (kind) {
        case runtime::ErrorKind::Type: return CLARY_ERROR_TYPE;
        case runtime::ErrorKind::Value: return CLARY_ERROR_VALUE;
        case runtime::ErrorKind::Build: return CLARY_ERROR_BUILD;
        case runtime::ErrorKind::Device: return CLARY_ERROR_DEVICE;
        case runtime::ErrorKind::File: return CLARY_ERROR_FILE;
        case runtime::ErrorKind::Fault: break;
    }
    return CLARY_ERROR_FAULT;
}

/// No bytes need no pointer.
template <typename Byte>
Byte* bytes_given(Byte* pointer, std::size_t size, const char* name) {
    return size == 0 ? pointer : given(pointer, name);
}

}  // namespace

clary_status clary::native::report_exception(const char* function) noexcept {
    const auto keep = [](const char* format, auto... parts) {
        std::snprintf(last_message.data(), last_message.size(), format, parts...);
    };
    try {
        throw;
    } catch (const Null& null) {
        keep("%s: %s is null", function, null.name);
        return CLARY_ERROR_VALUE;
    } catch (const runtime::Error& error) {
        keep("%s", error.what());
        return status_of(error.kind);
    } catch (const std::exception& error) {
        keep("%s: %s", function, error.what());
    } catch (...) {
        keep("%s: the driver threw an exception", function);
    }
    return CLARY_ERROR_HOST;
}

const char* clary_last_error() {
    return last_message.data();
}

const char* clary_version() {
    return CLARY_VERSION;
}

clary_status clary_device_count(size_t* count) {
    return guarded(__func__, [&] { *given(count, "count") = runtime::list_hardware().size(); });
}

clary_status clary_device_open(const char* selector, clary_device** device) {
    return guarded(__func__, [&] {
        clary_device*& opened = result(device, "device");
        opened = new clary_device{runtime::Device::open(selector == nullptr ? "" : selector),
                                  runtime::parse_compiler("")};
    });
}

clary_status clary_device_close(clary_device* device) {
    const std::unique_ptr<clary_device> closing(device);
    return device == nullptr ? CLARY_OK : clary_device_wait(device);
}

clary_status clary_device_name(const clary_device* device, const char** name) {
    return guarded(__func__,
                   [&] { *given(name, "name") = given(device, "device")->device->hardware().name.c_str(); });
}

clary_status clary_device_set_compiler(clary_device* device, const char* compiler) {
    return guarded(__func__, [&] {
        given(device, "device")->compiler = runtime::parse_compiler(given(compiler, "compiler"));
    });
}

clary_status clary_device_wait(clary_device* device) {
    return guarded(__func__, [&] { given(device, "device")->device->finish(); });
}

clary_status clary_device_empty_pool(clary_device* device) {
    return guarded(__func__, [&] { given(device, "device")->device->empty_pool(); });
}

clary_status clary_program_build(clary_device* device, const char* source, const char* options,
                                 clary_program** program) {
    return guarded(__func__, [&] {
        clary_program*& built = result(program, "program");
        const clary_device& on = *given(device, "device");
        const runtime::Code code{.source = given(source, "source"),
                                 .options = options == nullptr ? "" : options};
        built = new clary_program{runtime::build(on.device, code, on.compiler)};
    });
}

clary_status clary_program_load_file(clary_device* device, const char* path, clary_program** program) {
    return guarded(__func__, [&] {
        clary_program*& loaded = result(program, "program");
        const clary_device& on = *given(device, "device");
        loaded = new clary_program{runtime::load_file(on.device, given(path, "path"), on.compiler)};
    });
}

clary_status clary_program_load_memory(clary_device* device, const void* bytes, size_t size,
                                       clary_program** program) {
    return guarded(__func__, [&] {
        clary_program*& loaded = result(program, "program");
        const clary_device& on = *given(device, "device");
        loaded = new clary_program{runtime::load_bytes(
            on.device, {static_cast<const char*>(given(bytes, "bytes")), size}, on.compiler)};
    });
}

clary_status clary_program_save(clary_program* program, const char* path, int with_source) {
    return guarded(__func__,
                   [&] { given(program, "program")->program->save(given(path, "path"), with_source != 0); });
}

void clary_program_free(clary_program* program) {
    delete program;
}

clary_status clary_buffer_allocate(clary_device* device, size_t size, clary_buffer** buffer) {
    return guarded(__func__, [&] {
        clary_buffer*& allocated = result(buffer, "buffer");
        auto memory = std::make_shared<runtime::Buffer>(given(device, "device")->device, size);
        memory->zero();
        allocated = new clary_buffer{std::move(memory)};
    });
}

clary_status clary_buffer_write(clary_buffer* buffer, size_t offset, size_t size, const void* source) {
    return guarded(__func__, [&] {
        given(buffer, "buffer")->buffer->write({offset, size}, bytes_given(source, size, "source"));
    });
}

clary_status clary_buffer_read(const clary_buffer* buffer, size_t offset, size_t size, void* destination) {
    return guarded(__func__, [&] {
        given(buffer, "buffer")->buffer->read({offset, size}, bytes_given(destination, size, "destination"));
    });
}

clary_status clary_buffer_map(clary_buffer* buffer, size_t offset, size_t size, void** mapped) {
    return guarded(__func__, [&] {
        void*& start = result(mapped, "mapped");
        start = given(buffer, "buffer")->buffer->map(offset, size, true);
    });
}

clary_status clary_buffer_unmap(clary_buffer* buffer, void* mapped) {
    return guarded(__func__, [&] { given(buffer, "buffer")->buffer->unmap(mapped); });
}

void clary_buffer_free(clary_buffer* buffer) {
    delete buffer;
}
