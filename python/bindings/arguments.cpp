#include "python/bindings/arguments.hpp"

#include <fmt/format.h>

#include <cmath>

#include "python/bindings/dtype.hpp"
#include "python/bindings/expressions/evaluate.hpp"
#include "python/bindings/interpreter.hpp"
#include "python/bindings/textures.hpp"
#include "python/bindings/view.hpp"

namespace clary::bindings {
namespace {

// Keys that are no element's address.
enum : std::uintptr_t {
    key_bool = 1,
    key_integer,
    key_float,
    key_numpy_float,
    key_complex,
    key_bytes,
    key_unusable
};

struct NumpyTypes {
    PyTypeObject* array;
    PyTypeObject* generic;
    PyTypeObject* record;
    PyObject* dtype_name;
} numpy_types;

PyTypeObject* partial_type = nullptr;

// In a key, these ranks tell arrays with no axes from NumPy's scalars.
constexpr std::size_t zero_d_on_device = 126;
constexpr std::size_t zero_d_on_host = 127;

/// Nothing for a dtype that no device holds; the error comes later, with the parameter's name.
const manifest::Element* element_if_any(PyObject* value) {
    try {
        return &element_of(
            py::reinterpret_steal<py::dtype>(py::getattr(value, numpy_types.dtype_name).release()));
    } catch (const py::type_error&) {
        return nullptr;
    }
}

std::uintptr_t data_key(const manifest::Element* element, std::size_t rank) {
    constexpr unsigned rank_bits = 7;
    return element == nullptr ? key_unusable
                              : (reinterpret_cast<std::uintptr_t>(element) << rank_bits) + rank;
}

/// In the place of a rank, with the three bits above it that an element's address leaves free.
std::size_t texture_key(const View& texture) {
    const std::size_t options = static_cast<std::size_t>(texture.sampling.border) * 4 +
                                static_cast<std::size_t>(texture.sampling.filter) * 2 +
                                (uses_images(texture) ? 1 : 0);
    return zero_d_on_host + options * 4 + texture.rank;
}

void convert_view(const View& view, Converted& result) {
    const ValuePtr value = stored(*view.storage);
    result.bytes = value->memory;
    result.key[0] = view.element == nullptr ? key_bytes
                                            : data_key(view.element, view.is_texture  ? texture_key(view)
                                                                     : view.rank == 0 ? zero_d_on_device
                                                                                      : view.rank);
    if (value->buffer == nullptr) {
        result.key[1] = 1;
        result.argument = runtime::OtherArgument{"an array that is on no OpenCL device"};
        return;
    }
    result.key[1] = reinterpret_cast<std::uintptr_t>(value->buffer->device().get());
    if (view.element == nullptr) {
        result.argument = runtime::BufferArgument{value->buffer, view.writable};
    } else {
        result.argument =
            runtime::ArrayArgument{.buffer = value->buffer,
                                   .element = view.element,
                                   .offset = view.offset,
                                   .shape = {view.shape.data(), view.rank},
                                   .strides = {view.strides.data(), view.rank},
                                   .writable = view.writable,
                                   .sampling = view.is_texture ? std::optional(view.sampling) : std::nullopt};
    }
}

runtime::Argument integer_argument(PyObject* value) {
    int overflow = 0;
    const std::int64_t small = PyLong_AsLongLongAndOverflow(value, &overflow);
    if (overflow == 0) return small;
    const std::uint64_t large = PyLong_AsUnsignedLongLong(value);
    if (PyErr_Occurred() == nullptr) return large;
    PyErr_Clear();
    const double huge = PyLong_AsDouble(value);
    if (PyErr_Occurred() == nullptr) return runtime::HugeInteger{huge};
    PyErr_Clear();
    return runtime::HugeInteger{overflow * HUGE_VAL};
}

void convert_numpy_scalar(PyObject* value, Converted& result) {
    const manifest::Element* element = element_if_any(value);
    result.key[0] = data_key(element, 0);
    if (element == nullptr) {
        result.argument = runtime::OtherArgument{Py_TYPE(value)->tp_name};
        return;
    }
    // NumPy's C interface puts a number right after the object's head.
    const void* data = value + 1;
    if (PyObject_TypeCheck(value, numpy_types.record) != 0) {
        result.bytes = py::array::ensure(value).attr("astype")(dtype_of(*element)).attr("tobytes")();
        data = PyBytes_AS_STRING(result.bytes.ptr());
    }
    result.argument =
        runtime::ValueArgument{element, {static_cast<const std::byte*>(data), manifest::size_of(*element)}};
}

/// False if the value is none of the kinds of data that need no help from Python.
bool convert_data(Converted& result) {
    PyObject* value = result.object.ptr();
    if (const View* view = as_view(value)) {
        convert_view(*view, result);
    } else if (PyBool_Check(value)) {
        result.argument = value == Py_True;
        result.key[0] = key_bool;
    } else if (PyLong_Check(value)) {
        result.argument = integer_argument(value);
        result.key[0] = key_integer;
    } else if (PyFloat_Check(value)) {
        result.argument = PyFloat_AS_DOUBLE(value);
        result.key[0] = PyFloat_CheckExact(value) ? key_float : key_numpy_float;
    } else if (PyObject_TypeCheck(value, numpy_types.generic) != 0 && !PyUnicode_Check(value)) {
        convert_numpy_scalar(value, result);
    } else if (PyComplex_Check(value)) {
        result.argument = std::complex<double>(PyComplex_RealAsDouble(value), PyComplex_ImagAsDouble(value));
        result.key[0] = key_complex;
    } else if (PyObject_TypeCheck(value, numpy_types.array) != 0) {
        const auto rank = static_cast<std::size_t>(py::reinterpret_borrow<py::array>(value).ndim());
        if (rank == 0) return false;
        result.argument = runtime::OtherArgument{"a NumPy array"};
        result.key[0] = data_key(element_if_any(value), rank);
        result.on_host = true;
    } else {
        return false;
    }
    return true;
}

void convert_zero_d(Converted& result) {
    const py::object array = result.object;
    const manifest::Element* element = element_if_any(array.ptr());
    result.object = array[py::tuple()];
    if (!convert_data(result))
        result.argument = runtime::OtherArgument{Py_TYPE(result.object.ptr())->tp_name};
    if (element == nullptr) return;
    result.zero_d = array;
    result.key[0] = data_key(element, zero_d_on_host);
}

/// False unless the value is the binding of such an argument.
template <typename Argument>
bool take(Converted& result) {
    if (!py::isinstance<Argument>(result.object)) return false;
    result.argument = result.object.cast<Argument>();
    return true;
}

bool type_has(PyObject* value, PyObject* name) {
    return PyObject_HasAttr(reinterpret_cast<PyObject*>(Py_TYPE(value)), name) != 0;
}

/// Whether it is sure not to be another library's array, so that Python need not be asked.
bool is_no_array(PyObject* value) {
    if (PyFunction_Check(value) || PyTuple_Check(value) || PyUnicode_Check(value) ||
        PyList_CheckExact(value) || PyMethod_Check(value) || PyType_Check(value) || PySlice_Check(value) ||
        Py_IS_TYPE(value, partial_type)) {
        return true;
    }
    static PyObject* const fields = PyUnicode_InternFromString("__dataclass_fields__");
    static PyObject* const members = PyUnicode_InternFromString("_member_map_");
    static PyObject* const dlpack = PyUnicode_InternFromString("__dlpack__");
    static PyObject* const interface = PyUnicode_InternFromString("__array_interface__");
    const auto has = [&](PyObject* name) {
        return without_unwinding([&] { return PyObject_HasAttr(value, name); }) != 0;
    };
    return (type_has(value, fields) || type_has(value, members)) && PyObject_CheckBuffer(value) == 0 &&
           !has(dlpack) && !has(interface);
}

[[noreturn]] void refuse_sizes(PyObject* type, PyObject* value, const char* what, py::handle kernel,
                               const char* expected) {
    PyErr_Format(type, "kernel '%S': the %s must be %s, got %.100R", kernel.attr("__name__").ptr(), what,
                 expected, value);
    throw py::error_already_set();
}

}  // namespace

Converted convert(PyObject* value) {
    Converted result{.object = py::reinterpret_borrow<py::object>(value)};
    if (convert_data(result)) return result;
    if (value == Py_None) {
        result.argument = runtime::NullArgument{};
        return result;
    }
    if (!is_no_array(value)) {
        if (!Py_IS_TYPE(value, numpy_types.array)) {
            result.object = call_python(import_python("clary._launch.arguments").attr("as_argument"),
                                        py::make_tuple(result.object));
            if (convert_data(result)) return result;
        }
        if (PyObject_TypeCheck(result.object.ptr(), numpy_types.array) != 0) {
            convert_zero_d(result);
            return result;
        }
        if (take<runtime::LocalArgument>(result) || take<runtime::SamplerArgument>(result) ||
            take<runtime::ForeignArgument>(result))
            return result;
    }
    result.argument = runtime::OtherArgument{Py_TYPE(result.object.ptr())->tp_name};
    return result;
}

Converted as_memory(const Converted& value) {
    return {.object = value.zero_d,
            .argument = runtime::OtherArgument{"a NumPy array"},
            .key = value.key,
            .on_host = true,
            .zero_d = value.zero_d};
}

ConvertedValues::ConvertedValues(std::span<PyObject* const> objects,
                                 std::span<const manifest::Parameter> parameters)
    : converted_(scratch_.list<Converted>(objects.size())),
      values_(scratch_.list<const Converted*>(objects.size())) {
    for (PyObject* object : objects) {
        Converted& value = converted_.emplace_back(convert(object));
        if (value.zero_d && values_.size() < parameters.size() &&
            parameters[values_.size()].kind == manifest::ParameterKind::Array)
            value = as_memory(value);
        values_.push_back(&value);
    }
}

std::pmr::vector<runtime::Argument> arguments_of(std::span<const Converted* const> values, Scratch& scratch) {
    auto arguments = scratch.list<runtime::Argument>(values.size());
    for (const Converted* value : values) arguments.push_back(value->argument);
    return arguments;
}

runtime::Sizes read_sizes(PyObject* value, const char* what, py::handle kernel) {
    constexpr const char* expected = "an integer, or a tuple of one to three integers";
    py::object sequence;
    std::span<PyObject* const> items(&value, 1);
    if (PyTuple_Check(value)) {
        items = items_of(value);
    } else if (!PyLong_Check(value) && PySequence_Check(value) != 0) {
        if (py::len(value) > 3) refuse_sizes(PyExc_ValueError, value, what, kernel, expected);
        sequence = checked(PySequence_Tuple(value));
        items = items_of(sequence);
    }
    if (items.empty() || items.size() > 3) refuse_sizes(PyExc_ValueError, value, what, kernel, expected);
    runtime::Sizes sizes{.rank = static_cast<int>(items.size())};
    for (std::size_t axis = 0; axis < items.size(); ++axis) {
        int overflow = 0;
        sizes.along[axis] = PyLong_AsLongLongAndOverflow(items[axis], &overflow);
        if (overflow != 0) refuse_sizes(PyExc_ValueError, value, what, kernel, "within 64 bits");
        if (sizes.along[axis] == -1 && PyErr_Occurred() != nullptr) {
            PyErr_Clear();
            refuse_sizes(PyExc_TypeError, value, what, kernel, expected);
        }
    }
    return sizes;
}

std::optional<runtime::Sizes> read_group(PyObject* value, py::handle kernel) {
    if (value == Py_None) return std::nullopt;
    return read_sizes(value, "local size", kernel);
}

py::tuple objects_of(std::span<const Converted* const> values) {
    py::tuple objects(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) objects[i] = values[i]->object;
    return objects;
}

void bind_arguments(py::module_& module) {
    const auto numpy_type = [numpy = py::module_::import("numpy")](const char* name) {
        return reinterpret_cast<PyTypeObject*>(py::object(numpy.attr(name)).release().ptr());
    };
    numpy_types = {numpy_type("ndarray"), numpy_type("generic"), numpy_type("void"),
                   PyUnicode_InternFromString("dtype")};

    partial_type = reinterpret_cast<PyTypeObject*>(
        py::object(py::module_::import("functools").attr("partial")).release().ptr());

    bind_textures(module);
    module.def("as_argument", [](py::handle value) {
        const Converted converted = convert(value.ptr());
        return converted.zero_d ? converted.zero_d : converted.object;
    });
    py::class_<runtime::LocalArgument>(module, "LocalMemory",
                                       "The size in bytes of a `local:` pointer parameter.")
        .def(py::init([](py::ssize_t size) {
                 if (size < 0) throw py::value_error(fmt::format("local memory cannot have {} bytes", size));
                 return runtime::LocalArgument{static_cast<std::size_t>(size)};
             }),
             py::arg("size"))
        .def_readonly("size", &runtime::LocalArgument::bytes);
}

}  // namespace clary::bindings
