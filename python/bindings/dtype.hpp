// NumPy's dtypes as elements, and back. A vector is a record with the fields s0, s1 and so on, as in
// PyOpenCL.
#pragma once

#include <pybind11/numpy.h>

#include "manifest/element.hpp"
#include "python/bindings/module.hpp"

namespace clary::bindings {

/// Ignores byte order. Equal elements have one address, which lives as long as the process. Raises TypeError
/// for a dtype that no device can hold.
const manifest::Element& element_of(const py::dtype& dtype);

py::dtype dtype_of(const manifest::Element& element);

}  // namespace clary::bindings
