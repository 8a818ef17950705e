// The types of an operation. Python chooses them once, in clary/_expressions/steps.py.
#pragma once

#include "python/bindings/expressions/value.hpp"

namespace clary::bindings {

inline constexpr std::size_t most_operands = 4;

/// An operand's type: an array's dtype, or a number's class.
struct OperandType {
    const void* key;
    py::handle object;
};

/// Null if the device cannot do it. See `follows_numpy` in view.hpp.
const Step* find_step(py::handle function, std::span<const OperandType> types, const Site& site,
                      bool follows_numpy = false);

/// It is never released.
py::handle numpy_object(const char* name);

/// Python's or NumPy's, and not of a subclass of Python's.
bool is_plain_number(PyObject* object);
/// False for a Python integer that is out of the element's range.
bool fits(PyObject* number, const manifest::Element& element);

/// False for vectors and records.
bool holds_numbers(const manifest::Element& element);
/// Bools, integers, floats and complex numbers, in that order.
int kind_of(const manifest::Element& element);

}  // namespace clary::bindings
