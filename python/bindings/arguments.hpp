// Python values as the runtime's arguments.
#pragma once

#include <memory_resource>
#include <span>
#include <vector>

#include "manifest/manifest.hpp"
#include "python/bindings/module.hpp"
#include "runtime/launch/argument.hpp"

namespace clary::bindings {

/// One value of a launch. It points into `object`.
struct Converted {
    py::object object;
    runtime::Argument argument;
    /// Equal for values of one type, rank and device. It is `compiled_in` for anything but data.
    std::array<std::uintptr_t, 2> key{};
    bool on_host = false;  ///< A NumPy array, which must be copied to the device first.
    py::object bytes;      ///< What `argument` points at, where that is not in `object`.
    py::object zero_d;     ///< A NumPy array with no axes. `object` is its number, unless it is `on_host`.
};

inline constexpr std::array<std::uintptr_t, 2> compiled_in{};

/// Room for the lists of an ordinary launch, so that it allocates nothing.
class Scratch {
public:
    template <typename T>
    std::pmr::vector<T> list(std::size_t capacity) {
        std::pmr::vector<T> items(&resource_);
        items.reserve(capacity);
        return items;
    }

private:
    std::array<std::byte, 4096> room_;
    std::pmr::monotonic_buffer_resource resource_{room_.data(), room_.size()};
};

Converted convert(PyObject* value);

/// A NumPy array with no axes as memory, for a parameter that is no number.
Converted as_memory(const Converted& value);

/// The values of a launch, from an object for each parameter.
class ConvertedValues {
public:
    ConvertedValues(std::span<PyObject* const> objects, std::span<const manifest::Parameter> parameters);

    std::span<const Converted* const> values() const { return values_; }

private:
    Scratch scratch_;
    std::pmr::vector<Converted> converted_;
    std::pmr::vector<const Converted*> values_;
};

std::pmr::vector<runtime::Argument> arguments_of(std::span<const Converted* const> values, Scratch& scratch);

/// Reads an integer or a sequence of them. `what` is "grid" or "local size".
runtime::Sizes read_sizes(PyObject* value, const char* what, py::handle kernel);

std::optional<runtime::Sizes> read_group(PyObject* value, py::handle kernel);

inline std::span<PyObject* const> items_of(py::handle tuple) {
    return {PySequence_Fast_ITEMS(tuple.ptr()), static_cast<std::size_t>(PyTuple_GET_SIZE(tuple.ptr()))};
}

py::tuple objects_of(std::span<const Converted* const> values);

void bind_arguments(py::module_& module);

}  // namespace clary::bindings
