#include "python/bindings/expressions/steps.hpp"

#include <map>

#include "python/bindings/dtype.hpp"
#include "python/bindings/interpreter.hpp"

namespace clary::bindings {
namespace {

using manifest::Scalar;

Step read_step(const py::object& found) {
    Step step{.number = found.attr("number").cast<std::int64_t>(),
              .dtype = found.attr("result"),
              .cost = found.attr("cost").cast<int>(),
              .is_inexact = found.attr("is_inexact").cast<bool>(),
              .may_fault = found.attr("may_fault").cast<bool>()};
    step.element = &element_of(step.dtype);
    for (const py::handle input : found.attr("inputs")) {
        step.inputs.push_back(&element_of(py::reinterpret_borrow<py::dtype>(input)));
        step.scalar_types.emplace_back(input.attr("type"));
    }
    return step;
}

}  // namespace

const Step* find_step(py::handle function, std::span<const OperandType> types, const Site& site,
                      bool follows_numpy) {
    using Key = std::array<const void*, most_operands + 3>;
    // With the objects whose addresses are in the key.
    static auto& steps = *new std::map<Key, std::pair<Step, py::object>>;
    Key key{function.ptr(), &site, follows_numpy ? &site : nullptr};
    if (py::isinstance<py::dtype>(function))
        key[0] = &element_of(py::reinterpret_borrow<py::dtype>(function));
    for (std::size_t position = 0; position < types.size(); ++position)
        key.at(position + 3) = types[position].key;
    if (const auto found = steps.find(key); found != steps.end()) return &found->second.first;
    py::list objects;
    for (const OperandType& type : types) objects.append(type.object);
    const py::tuple request = py::make_tuple(function, py::tuple(objects), site.has_float64, follows_numpy);
    const py::object step = call_python(import_python("clary._expressions.steps").attr("find_step"), request);
    return step.is_none() ? nullptr : &steps.try_emplace(key, read_step(step), request).first->second.first;
}

py::handle numpy_object(const char* name) {
    return py::object(py::module_::import("numpy").attr(name)).release();
}

bool is_plain_number(PyObject* object) {
    static const py::handle numpy_number = numpy_object("number");
    static const py::handle numpy_bool = numpy_object("bool_");
    return PyFloat_CheckExact(object) || PyLong_CheckExact(object) || PyBool_Check(object) ||
           PyComplex_CheckExact(object) ||
           PyObject_TypeCheck(object, reinterpret_cast<PyTypeObject*>(numpy_number.ptr())) != 0 ||
           py::type::handle_of(object).is(numpy_bool);
}

int kind_of(const manifest::Element& element) {
    return element.scalar == Scalar::Bool       ? 0
           : element.scalar < Scalar::Float16   ? 1
           : element.scalar < Scalar::Complex64 ? 2
                                                : 3;
}

bool holds_numbers(const manifest::Element& element) {
    return element.fields.empty() && element.lanes == 1;
}

bool fits(PyObject* number, const manifest::Element& element) {
    if (!PyLong_Check(number) || kind_of(element) != 1) return true;
    int overflow = 0;
    const std::int64_t integer = PyLong_AsLongLongAndOverflow(number, &overflow);
    const bool is_signed = element.scalar < Scalar::UInt8;
    const std::size_t bits = 8 * size_of(element) - (is_signed ? 1 : 0);
    if (overflow != 0)
        return bits == 64 && overflow > 0 && py::handle(number).attr("bit_length")().cast<int>() == 64;
    return (is_signed || integer >= 0) && (bits == 64 || (integer < 0 ? ~integer : integer) >> bits == 0);
}

}  // namespace clary::bindings
