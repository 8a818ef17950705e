// Tells at each launch whether the Python values that a kernel was compiled for still hold.
#pragma once

#include <pybind11/numpy.h>

#include <string>
#include <vector>

#include "python/bindings/module.hpp"

namespace clary::bindings {

/// Whether two values are sure to give the same program.
bool same_constant(PyObject* first, PyObject* second);

/// A value that a program was compiled for, such as a global, and the way to read it again.
struct Watch {
    /// `holder.key` for an attribute, and otherwise `holder[key]` of a dict or a tuple.
    struct Step {
        py::object key;
        bool is_attribute;
    };

    py::object root;
    std::vector<Step> steps;  ///< From the root to the value.
    py::object expected;
    std::string argument;  ///< If set, only the type must stay, and the value is passed as this parameter.

    /// The present value, or NotImplemented if there is none.
    py::object read() const;
    bool holds() const;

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
