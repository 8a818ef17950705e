// The base of clary.Array and clary.Buffer: a view of a storage, laid out for the launch path to read.
#pragma once

#include "python/bindings/expressions/value.hpp"

namespace clary::bindings {

struct ObjectHead {
    PyObject head;
};

struct View : ObjectHead, Window {
    /// Its elements as they are now.
    Operand operand() const {
        return {storage->value(), py::reinterpret_borrow<py::object>(dtype), element, *this};
    }
    const Site& site() const;

    std::shared_ptr<Storage> storage;
    PyObject* dtype;  ///< Null until the view is initialised.
    PyObject* device;
    PyObject* shape_tuple;  ///< This and the next are made when they are first asked for.
    PyObject* strides_tuple;
    PyObject* bound_parameter;         ///< The Parameter that plain bytes were last passed for.
    const manifest::Element* element;  ///< Null for plain bytes.
    mutable const Site* known_site;
    bool writable;
    bool is_scalar;  ///< It stands for a scalar of NumPy's, which `+=` replaces and does not change.
    bool is_weak;    ///< It stands for a float of Python's, which takes the type of the array that it meets.
    bool is_texture;
    bool has_images;  ///< Whether kernels may sample the texture through the device's images.
    manifest::Sampling sampling;
};

/// Null if the object is no initialised view.
View* as_view(PyObject* object);
View& require_view(py::handle object);
void require_rank(std::size_t rank);

/// clary.Array
PyTypeObject* array_type();
/// Null if the object is none.
const View* as_array(PyObject* object);
const View& require_array(py::handle object);
PyTypeObject* require_array_type(const py::type& type);

/// Whether the class has NumPy's rules where clary.Array has its own, as clary.numpy.ndarray does.
bool follows_numpy(PyTypeObject* type);

/// A writable view, with the dtype and the window of `shown`.
py::object make_view(PyTypeObject* type, py::handle device, std::shared_ptr<Storage> storage,
                     const Operand& shown);

/// Other elements of the same storage, in a view of the same class.
py::object derived_view(py::handle object, const Window& window);

py::tuple tuple_of(Extents numbers);

/// From the lowest byte to the highest. With no element, it is all the stored value's memory.
runtime::ByteRange bytes_of(const Value& value, const manifest::Element* element, const Window& window);
runtime::ByteRange bytes_of(py::handle object);

}  // namespace clary::bindings
