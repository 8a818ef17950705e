#include "python/bindings/dtype.hpp"

#include <fmt/format.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <list>

namespace clary::bindings {
namespace {

using manifest::Element;
using manifest::Scalar;

constexpr int max_record_depth = 32;

[[noreturn]] void refuse_dtype(const py::dtype& dtype, std::string_view cause) {
    throw py::type_error(
        fmt::format("a device cannot hold the dtype {}: {}", std::string(py::str(dtype)), cause));
}

Scalar scalar_of(const py::dtype& dtype) {
    const std::string name = py::str(dtype.attr("name"));
    for (int code = 0; code <= static_cast<int>(Scalar::Complex128); ++code) {
        if (manifest::numpy_name(static_cast<Scalar>(code)) == name) return static_cast<Scalar>(code);
    }
    refuse_dtype(dtype,
                 "use bool, an integer, float16 to float64, complex64, complex128 or a record of these");
}

std::string lane_name(int lane, int lanes) {
    return lane < lanes ? fmt::format("s{}", lane) : "padding0";
}

std::optional<Element> as_vector(const Element& record) {
    const Element& first = record.fields.front().element;
    const int room = static_cast<int>(record.fields.size());
    const int lanes = room == 4 && record.fields.back().name == "padding0" ? 3 : room;
    if (room != 2 && room != 4 && room != 8 && room != 16) return std::nullopt;
    if (!first.fields.empty() || first.lanes != 1 || manifest::opencl_name(first.scalar).empty()) {
        return std::nullopt;
    }
    const std::size_t width = manifest::size_of(first);
    for (int lane = 0; lane < room; ++lane) {
        const manifest::Field expected{lane_name(lane, lanes), first, lane * width};
        if (!(record.fields[lane] == expected)) return std::nullopt;
    }
    if (record.record_size != room * width) return std::nullopt;
    return Element{.scalar = first.scalar, .lanes = lanes};
}

Element read_dtype(const py::dtype& dtype, int depth) {
    if (!dtype.has_fields()) return {.scalar = scalar_of(dtype)};
    if (depth > max_record_depth) {
        throw py::type_error(fmt::format("records may nest at most {} deep", max_record_depth));
    }
    Element record{.record_size = static_cast<std::size_t>(dtype.itemsize())};
    const py::object fields = dtype.attr("fields");
    for (const py::handle name : dtype.attr("names")) {
        const py::tuple entry = fields[name];
        const py::dtype type = entry[0];
        const auto shape = type.attr("shape").cast<std::vector<std::size_t>>();
        if (shape.size() > 1 || (shape.size() == 1 && shape[0] == 0)) {
            refuse_dtype(dtype, "a field is one value or a one-dimensional array that is not empty");
        }
        record.fields.push_back({.name = name.cast<std::string>(),
                                 .element = read_dtype(type.attr("base"), depth + 1),
                                 .offset = entry[1].cast<std::size_t>(),
                                 .count = shape.empty() ? 0 : shape[0]});
    }
    if (record.fields.empty()) refuse_dtype(dtype, "it has no fields");
    return as_vector(record).value_or(record);
}

py::dtype vector_dtype(const Element& vector) {
    const py::dtype lane_type = dtype_of({.scalar = vector.scalar});
    py::list names;
    py::list formats;
    py::list titles;
    for (int lane = 0; lane < (vector.lanes == 3 ? 4 : vector.lanes); ++lane) {
        names.append(lane_name(lane, vector.lanes));
        formats.append(lane_type);
        titles.append(lane < std::min(vector.lanes, 4) ? py::object(py::str(&"xyzw"[lane], 1)) : py::none());
    }
    return py::dtype::from_args(
        py::dict(py::arg("names") = names, py::arg("formats") = formats, py::arg("titles") = titles));
}

}  // namespace

const Element& element_of(const py::dtype& dtype) {
    // Never destroyed: launches compare these addresses until the interpreter has gone.
    static auto& elements = *new std::list<Element>;
    static const py::handle addresses = py::dict().release();
    if (PyObject* known = PyDict_GetItem(addresses.ptr(), dtype.ptr())) {
        return *static_cast<const Element*>(PyLong_AsVoidPtr(known));
    }
    const Element element = read_dtype(dtype, 0);
    auto found = std::find(elements.begin(), elements.end(), element);
    if (found == elements.end()) found = elements.insert(found, element);
    addresses[dtype] = py::reinterpret_steal<py::object>(PyLong_FromVoidPtr(&*found));
    return *found;
}

py::dtype dtype_of(const Element& element) {
    if (element.fields.empty()) {
        if (element.lanes > 1) return vector_dtype(element);
        return py::dtype(std::string(manifest::numpy_name(element.scalar)));
    }
    py::list names;
    py::list formats;
    py::list offsets;
    for (const manifest::Field& field : element.fields) {
        const py::object type = dtype_of(field.element);
        names.append(field.name);
        formats.append(field.count == 0 ? type
                                        : py::object(py::make_tuple(type, py::make_tuple(field.count))));
        offsets.append(field.offset);
    }
    return {names, formats, offsets, static_cast<py::ssize_t>(element.record_size)};
}

void bind_dtypes(py::module_& module) {
    module.def("dtype_named", [](const std::string& name) -> std::optional<py::dtype> {
        const std::optional<Element> element = manifest::parse_element(name);
        if (!element) return std::nullopt;
        return dtype_of(*element);
    });
    module.def("device_dtype", [](const py::dtype& dtype) { return dtype_of(element_of(dtype)); });
    module.def("describe_dtype",
               [](const py::dtype& dtype) { return manifest::describe(element_of(dtype)); });
    module.def("lanes_of", [](const py::dtype& dtype) { return element_of(dtype).lanes; });
}

}  // namespace clary::bindings
