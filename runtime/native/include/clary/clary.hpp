// Clary's C++17 interface, over the C one.
//
//     clary::Device device;
//     auto program = device.load("kernels.clb");
//     std::vector<float> out(3), a{1, 2, 3};
//     program.kernel("shift")({3}, out, a, 0.5f);
#ifndef CLARY_CLARY_HPP
#define CLARY_CLARY_HPP

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "clary/detail/arguments.hpp"
#include "clary/detail/basics.hpp"

namespace clary {

class Program;

/// Copies refer to the same device.
class Device {
public:
    /// "gpu", "cpu", an index or part of a name. By default CLARY_DEVICE, or else the best device.
    explicit Device(const std::string& selector = "")
        : handle_(detail::make<clary_device>(clary_device_open, selector.c_str()), close) {}

    std::string name() const {
        const char* name = nullptr;
        detail::check(clary_device_name(handle(), &name));
        return name;
    }

    /// Chooses how source is built, as CLARY_COMPILER does.
    void set_compiler(const std::string& compiler) {
        detail::check(clary_device_set_compiler(handle(), compiler.c_str()));
    }

    /// Builds OpenCL C, through the cache.
    Program build(const std::string& source, const std::string& options = "") const;
    /// Loads a bundle, a vendor's binary, a C header that holds either, or OpenCL C.
    Program load(const std::filesystem::path& path) const;
    Program load(const void* bytes, std::size_t size) const;

    /// Waits for all work, and throws the first fault of this thread's launches since its last wait.
    void wait() const { detail::check(clary_device_wait(handle())); }

    /// Releases the memory of destroyed buffers, which is otherwise kept for a while for new ones.
    void empty_pool() const { detail::check(clary_device_empty_pool(handle())); }

    clary_device* handle() const { return handle_.get(); }

private:
    static void close(clary_device* device) {
        if (clary_device_close(device) == CLARY_ERROR_FAULT) {
            std::fprintf(stderr, "clary: a fault that nobody waited for: %s\n", clary_last_error());
        }
    }

    std::shared_ptr<clary_device> handle_;
};

/// A buffer's elements in host memory. The device cannot use the buffer while this lives.
template <typename T>
class Mapping {
public:
    Mapping(std::shared_ptr<clary_buffer> buffer, std::size_t size)
        : buffer_(std::move(buffer)), size_(size) {
        data_ = static_cast<T*>(
            detail::make<void>(clary_buffer_map, buffer_.get(), std::size_t{0}, size * sizeof(T)));
    }
    Mapping(const Mapping&) = delete;
    Mapping& operator=(const Mapping&) = delete;
    ~Mapping() { clary_buffer_unmap(buffer_.get(), data_); }

    T* data() const { return data_; }
    std::size_t size() const { return size_; }
    T* begin() const { return data_; }
    T* end() const { return data_ + size_; }
    T& operator[](std::size_t index) const { return data_[index]; }

private:
    std::shared_ptr<clary_buffer> buffer_;
    std::size_t size_;
    T* data_ = nullptr;
};

/// An array in C order that stays on the device. It can be moved and swapped, but not copied.
template <typename T>
class Buffer {
    static_assert(std::is_trivially_copyable_v<T>, "A buffer holds plain data.");

public:
    /// It starts zeroed.
    Buffer(const Device& device, const Shape& shape)
        : shape_(shape),
          handle_(detail::make<clary_buffer>(clary_buffer_allocate, device.handle(),
                                             detail::product(shape.count(), sizeof(T))),
                  clary_buffer_free) {}

    template <typename Range, typename = detail::IfRangeOf<const Range, T>>
    Buffer(const Device& device, const Shape& shape, const Range& values) : Buffer(device, shape) {
        detail::require_count(shape, std::size(values));
        write(values);
    }

    template <typename Range, typename = detail::IfRangeOf<const Range, T>>
    Buffer(const Device& device, const Range& values) : Buffer(device, Shape(std::size(values)), values) {}

    Buffer(Buffer&&) noexcept = default;
    Buffer& operator=(Buffer&&) noexcept = default;

    const Shape& shape() const { return shape_; }
    std::size_t size() const { return shape_.count(); }

    /// Writes all of `values`, from the element `first` on.
    template <typename Range, typename = detail::IfRangeOf<const Range, T>>
    void write(const Range& values, std::size_t first = 0) {
        detail::check(clary_buffer_write(handle(), detail::product(first, sizeof(T)),
                                         std::size(values) * sizeof(T), std::data(values)));
    }

    /// Fills `values`, from the element `first` on. Waits for earlier work, and throws its fault.
    template <typename Range, typename = detail::IfRangeOf<Range, T>>
    void read(Range&& values, std::size_t first = 0) const {
        detail::check(clary_buffer_read(handle(), detail::product(first, sizeof(T)),
                                        std::size(values) * sizeof(T), std::data(values)));
    }

    std::vector<T> read() const {
        std::vector<T> values(size());
        read(values);
        return values;
    }

    Mapping<T> map() { return {handle_, size()}; }

    clary_buffer* handle() const { return handle_.get(); }

private:
    Shape shape_;
    std::shared_ptr<clary_buffer> handle_;
};

/// A read-only copy of an array, for kernels to sample. Copies refer to the same texture.
template <typename T>
class Texture {
public:
    template <typename Range, typename = detail::IfRangeOf<const Range, T>>
    Texture(const Device& device, const Shape& shape, const Range& values, clary_filter filter = CLARY_LINEAR,
            clary_border border = CLARY_CLAMP)
        : shape_(shape) {
        detail::require_count(shape, std::size(values));
        handle_.reset(
            detail::make<clary_texture>(clary_texture_create, device.handle(), detail::type_of<T>(),
                                        shape.rank(), shape.sizes(), std::data(values), filter, border),
            clary_texture_free);
    }

    const Shape& shape() const { return shape_; }

    template <typename Range, typename = detail::IfRangeOf<const Range, T>>
    void update(const Range& values) {
        detail::require_count(shape_, std::size(values));
        detail::check(clary_texture_update(handle(), std::data(values)));
    }

    clary_texture* handle() const { return handle_.get(); }

private:
    Shape shape_;
    std::shared_ptr<clary_texture> handle_;
};

/// For one thread at a time. Arguments are numbers, structs, Buffers, Textures, Samplers, Local sizes and
/// contiguous ranges of host memory, with `shaped` for more than one dimension.
class Kernel {
public:
    Kernel(Device device, clary_program* program, std::string name)
        : device_(std::move(device)),
          name_(std::move(name)),
          handle_(detail::make<clary_kernel>(clary_kernel_create, program, name_.c_str()),
                  clary_kernel_free) {}

    /// Does not wait, unless an argument is in host memory.
    template <typename... Arguments>
    void operator()(const Grid& grid, Arguments&&... arguments) {
        detail::Call call = prepare(arguments...);
        detail::check(clary_kernel_launch(handle(), grid.rank(), grid.sizes(), grid.group_sizes()));
        call.copy_back();
    }

    /// Launches alone and waits. Returns the seconds that the device measured, which leave out transfers.
    template <typename... Arguments>
    double time(const Grid& grid, Arguments&&... arguments) {
        detail::Call call = prepare(arguments...);
        double seconds = 0;
        detail::check(clary_kernel_time(handle(), grid.rank(), grid.sizes(), grid.group_sizes(), &seconds));
        call.copy_back();
        return seconds;
    }

    clary_kernel* handle() const { return handle_.get(); }

private:
    template <typename... Arguments>
    detail::Call prepare(Arguments&... arguments) {
        detail::Call call(device_.handle(), handle(), name_, sizeof...(arguments));
        (call.add(arguments), ...);
        call.copy_in();
        return call;
    }

    Device device_;
    std::string name_;
    std::unique_ptr<clary_kernel, void (*)(clary_kernel*)> handle_;
};

/// Copies refer to the same program.
class Program {
public:
    Program(Device device, clary_program* owned)
        : device_(std::move(device)), handle_(owned, clary_program_free) {}

    Kernel kernel(const std::string& name) const { return {device_, handle(), name}; }

    /// Writes a bundle for this device. The source, where there is one, can go in as a fallback.
    void save(const std::filesystem::path& path, bool with_source = false) const {
        detail::check(clary_program_save(handle(), path.string().c_str(), with_source ? 1 : 0));
    }

    clary_program* handle() const { return handle_.get(); }

private:
    Device device_;
    std::shared_ptr<clary_program> handle_;
};

inline Program Device::build(const std::string& source, const std::string& options) const {
    return {*this,
            detail::make<clary_program>(clary_program_build, handle(), source.c_str(), options.c_str())};
}

inline Program Device::load(const std::filesystem::path& path) const {
    return {*this, detail::make<clary_program>(clary_program_load_file, handle(), path.string().c_str())};
}

inline Program Device::load(const void* bytes, std::size_t size) const {
    return {*this, detail::make<clary_program>(clary_program_load_memory, handle(), bytes, size)};
}

}  // namespace clary

#endif
