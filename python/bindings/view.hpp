// The base of clary.Array and clary.Buffer: a view of memory, laid out for the launch path to read.
#pragma once

#include <array>
#include <cstdint>

#include "python/bindings/module.hpp"
#include "runtime/device/buffer.hpp"

namespace clary::bindings {

inline constexpr std::size_t max_view_rank = 16;

struct View {
    PyObject head;
    PyObject* memory;  ///< Owns `buffer`. Null until the view is initialised.
    PyObject* dtype;
    PyObject* shape_tuple;
    PyObject* strides_tuple;
    const runtime::Buffer* buffer;     ///< Null if the memory is on no OpenCL device.
    const manifest::Element* element;  ///< Null for plain bytes.
    PyObject* bound_parameter;         ///< The Parameter that plain bytes were last passed for.
    std::int64_t offset;
    std::size_t rank;
    std::array<std::int64_t, max_view_rank> shape;
    std::array<std::int64_t, max_view_rank> strides;
    bool writable;
};

/// Null if the object is no initialised view.
View* as_view(PyObject* object);

/// From the view's lowest byte to its highest.
runtime::ByteRange bytes_of(py::handle object);

}  // namespace clary::bindings
