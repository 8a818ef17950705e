// Tells at each launch whether the Python values that a kernel was compiled for still hold.
#pragma once

#include "python/bindings/module.hpp"

namespace clary::bindings {

/// Whether two values are sure to give the same program.
bool same_constant(PyObject* first, PyObject* second);

/// The present value of a `clary._frontend.job.Watch`, or NotImplemented if it has none.
py::object read_watch(py::handle watch);

bool watch_holds(py::handle watch);

/// Takes a tuple of a table, its dtype, its shape and its bytes as they were.
bool table_holds(py::handle snapshot);

}  // namespace clary::bindings
