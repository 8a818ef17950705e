// How C++ values become a kernel's arguments. Include <clary/clary.hpp>, not this.
#ifndef CLARY_DETAIL_ARGUMENTS_HPP
#define CLARY_DETAIL_ARGUMENTS_HPP

#include <algorithm>
#include <complex>
#include <cstdint>
#include <iterator>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "clary/detail/basics.hpp"

namespace clary {

template <typename T>
class Buffer;
template <typename T>
class Texture;

/// The argument for a sampler of hand-written C. With `normalized`, coordinates run from 0 to 1.
struct Sampler {
    clary_filter filter = CLARY_LINEAR;
    clary_border border = CLARY_CLAMP;
    bool normalized = false;
};

/// The argument for a pointer to local memory: room for `count` values in each work-group.
template <typename T>
struct Local {
    std::size_t count;
};

/// Host memory seen as an array in C order. See `shaped`.
template <typename T>
struct Shaped {
    T* data;
    Shape shape;
};

namespace detail {

template <typename Range>
using ElementOf = std::remove_pointer_t<decltype(std::data(std::declval<Range&>()))>;

template <typename Range, typename T>
using IfRangeOf = std::enable_if_t<std::is_same_v<std::remove_const_t<ElementOf<Range>>, T>>;

template <typename T, typename = void>
inline constexpr bool is_range = false;
template <typename T>
inline constexpr bool is_range<T, std::void_t<ElementOf<T>, decltype(std::size(std::declval<T&>()))>> = true;

template <typename T, template <typename> class Template>
inline constexpr bool is_a = false;
template <typename T, template <typename> class Template>
inline constexpr bool is_a<Template<T>, Template> = true;

template <typename T>
constexpr clary_type type_of() {
    static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>,
                  "A kernel takes plain data. For a pointer, pass a range such as std::span.");
    if constexpr (std::is_enum_v<T>) {
        return type_of<std::underlying_type_t<T>>();
    } else if constexpr (std::is_same_v<T, bool>) {
        return CLARY_BOOL;
    } else if constexpr (std::is_integral_v<T> && sizeof(T) <= 8) {
        constexpr int doublings = sizeof(T) == 8 ? 3 : sizeof(T) / 2;
        return static_cast<clary_type>((std::is_signed_v<T> ? CLARY_INT8 : CLARY_UINT8) + doublings);
    } else {
        return std::is_same_v<T, float>                  ? CLARY_FLOAT32
               : std::is_same_v<T, double>               ? CLARY_FLOAT64
               : std::is_same_v<T, std::complex<float>>  ? CLARY_COMPLEX64
               : std::is_same_v<T, std::complex<double>> ? CLARY_COMPLEX128
                                                         : CLARY_STRUCT;
    }
}

inline void require_count(const Shape& shape, std::size_t count) {
    if (shape.count() == count) return;
    throw Error(CLARY_ERROR_VALUE, "The shape has " + std::to_string(shape.count()) +
                                       " elements, and the range has " + std::to_string(count));
}

/// Sets the arguments of one launch, and moves the host memory among them.
class Call {
public:
    Call(clary_device* device, clary_kernel* kernel, const std::string& name, std::size_t count)
        : device_(device), kernel_(kernel) {
        std::size_t wanted = 0;
        check(clary_kernel_parameter_count(kernel, &wanted));
        if (count == wanted) return;
        throw Error(CLARY_ERROR_TYPE,
                    name + "() takes " + std::to_string(wanted) + " arguments, got " + std::to_string(count));
    }

    template <typename Argument>
    void add(Argument& argument) {
        using Plain = std::remove_const_t<Argument>;
        if constexpr (is_a<Plain, Buffer>) {
            add_buffer(argument, std::is_const_v<Argument>);
        } else if constexpr (is_a<Plain, Texture>) {
            check(clary_kernel_set_texture(kernel_, index_, argument.handle()));
        } else if constexpr (std::is_same_v<Plain, Sampler>) {
            check(clary_kernel_set_sampler(kernel_, index_, argument.filter, argument.border,
                                           argument.normalized ? 1 : 0));
        } else if constexpr (is_a<Plain, Local>) {
            add_local(argument);
        } else if constexpr (is_a<Plain, Shaped>) {
            add_host(argument.data, argument.shape);
        } else if constexpr (is_range<Argument>) {
            add_host(std::data(argument), std::size(argument));
        } else {
            check(clary_kernel_set_value(kernel_, index_, type_of<Plain>(), &argument, sizeof argument));
        }
        ++index_;
    }

    /// Ranges that overlap share a buffer, so the kernel sees them overlap too. What it may write is copied
    /// in as well, so that the elements that it leaves alone keep their values.
    void copy_in() {
        std::sort(ranges_.begin(), ranges_.end(),
                  [](const HostRange& a, const HostRange& b) { return a.start() < b.start(); });
        for (auto first = ranges_.begin(), last = first; first != ranges_.end(); first = last) {
            std::uintptr_t end = first->start() + first->size;
            for (++last; last != ranges_.end() && last->start() < end; ++last)
                end = std::max(end, last->start() + last->size);
            const std::shared_ptr<clary_buffer> buffer(
                make<clary_buffer>(clary_buffer_allocate, device_, end - first->start()), clary_buffer_free);
            check(clary_buffer_write(buffer.get(), 0, end - first->start(), first->data));
            for (auto range = first; range != last; ++range)
                place(*range, buffer, range->start() - first->start());
        }
    }

    void copy_back() const {
        if (!ranges_.empty()) check(clary_device_wait(device_));
        for (const HostRange& range : ranges_) {
            if (range.comes_back)
                check(clary_buffer_read(range.buffer.get(), range.offset, range.size, range.data));
        }
    }

private:
    struct HostRange {
        std::size_t index;
        void* data;
        std::size_t size;
        Shape shape;
        clary_view view;
        bool comes_back;
        std::shared_ptr<clary_buffer> buffer;
        std::size_t offset;

        std::uintptr_t start() const { return reinterpret_cast<std::uintptr_t>(data); }
    };

    template <typename T>
    static clary_view view_of(const Shape& shape, bool read_only) {
        return {type_of<T>(), shape.rank(), shape.sizes(), nullptr, 0, sizeof(T), read_only ? 1 : 0};
    }

    template <typename T>
    void add_buffer(const Buffer<T>& buffer, bool read_only) {
        const clary_view view = view_of<T>(buffer.shape(), read_only);
        check(clary_kernel_set_array(kernel_, index_, buffer.handle(), &view));
    }

    template <typename T>
    void add_local(const Local<T>& local) {
        check(clary_kernel_set_local(kernel_, index_, product(local.count, sizeof(T))));
    }

    template <typename T>
    void add_host(T* data, const Shape& shape) {
        using Plain = std::remove_const_t<T>;
        const std::size_t size = shape.count() * sizeof(T);
        clary_parameter parameter{};
        check(clary_kernel_parameter(kernel_, index_, &parameter));
        if (parameter.kind == CLARY_VALUE && parameter.type == CLARY_STRUCT &&
            size != 0) {  // A vector's lanes.
            return check(clary_kernel_set_value(kernel_, index_, type_of<Plain>(), data, size));
        }
        constexpr bool read_only = std::is_const_v<T>;
        ranges_.push_back({index_, const_cast<Plain*>(data), size, shape, view_of<Plain>(shape, read_only),
                           parameter.writes != 0 && !read_only, nullptr, 0});
    }

    void place(HostRange& range, const std::shared_ptr<clary_buffer>& buffer, std::size_t offset) const {
        if (offset % range.view.element_size != 0)
            throw Error(CLARY_ERROR_VALUE, "Two arguments overlap by part of an element");
        range.buffer = buffer;
        range.offset = offset;
        range.view.shape = range.shape.sizes();
        range.view.offset = static_cast<std::int64_t>(offset / range.view.element_size);
        check(clary_kernel_set_array(kernel_, range.index, buffer.get(), &range.view));
    }

    clary_device* device_;
    clary_kernel* kernel_;
    std::size_t index_ = 0;
    std::vector<HostRange> ranges_;
};

}  // namespace detail

/// A contiguous range as an array of several dimensions: `shaped(pixels, {height, width})`.
template <typename Range>
Shaped<detail::ElementOf<Range>> shaped(Range&& range, const Shape& shape) {
    detail::require_count(shape, std::size(range));
    return {std::data(range), shape};
}

}  // namespace clary

#endif
