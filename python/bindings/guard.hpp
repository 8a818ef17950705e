// Tells at each launch whether the Python values that a kernel was compiled for still hold.
#pragma once

#include <pybind11/numpy.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "python/bindings/module.hpp"

namespace clary::bindings {

/// A value that a program was compiled for, such as a global or a field of an argument, and the way to read
/// it again.
struct Watch {
    /// `holder.key` for an attribute, and otherwise `holder[key]` of a dict, a tuple or a list.
    struct Step {
        py::object key;
        bool is_attribute;
    };

    /// What must stay as it was.
    enum class Test : std::uint8_t {
        Value,  ///< `expected`
        Items,  ///< Those of a list, which `expected` has as a tuple.
        Type,   ///< `expected` is the type. Also the `length` of a container, and that an integer fits in 64
                ///< bits.
        Data,   ///< The `key` of an array: its elements' type, its rank and its device.
    };

    py::object root;
    std::optional<std::size_t> position;  ///< If set, the root is this argument of each call.
    std::vector<Step> steps;              ///< From the root to the value.
    Test test = Test::Value;
    py::object expected;
    Py_ssize_t length = -1;
    std::array<std::uintptr_t, 2> key{};

    /// The present value, or NotImplemented if there is none.
    py::object read(std::span<PyObject* const> arguments) const;
    bool holds(std::span<PyObject* const> arguments) const;

    void for_each_object(const auto& visit) const {
        visit(root);
        for (const Step& step : steps) visit(step.key);
        visit(expected);
    }
};

/// A captured NumPy array, with what it held when it was compiled in.
struct TableSnapshot {
    py::array table;
    py::dtype dtype;
    std::vector<py::ssize_t> shape;
    std::string bytes;

    bool holds() const;

    void for_each_object(const auto& visit) const {
        visit(table);
        visit(dtype);
    }
};

}  // namespace clary::bindings
