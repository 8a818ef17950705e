// The operations that are no ufuncs, for clary/_expressions/nodes.py.
#include <pybind11/stl.h>

#include "python/bindings/dtype.hpp"
#include "python/bindings/expressions/evaluate.hpp"
#include "python/bindings/expressions/pending.hpp"
#include "python/bindings/expressions/steps.hpp"

namespace clary::bindings {
namespace {

/// Of one gather. With the loops of reductions, they must fit the axes of a kernel's array.
constexpr std::size_t most_indices = 3;

py::object roll_array(py::handle array, std::int64_t shift, std::size_t axis) {
    const View& view = require_array(array);
    if (axis >= view.rank) throw py::index_error("the array has no such axis");
    Expression rolled = copy_of(view.operand(), view);
    if (view.size() != 0 && shift % view.shape[axis] != 0) {
        rolled.operation = Operation::Roll;
        rolled.axis = axis;
        rolled.shift = shift % view.shape[axis];
    }
    return publish(std::move(rolled), Py_TYPE(array.ptr()));
}

py::object reduce_rows(py::handle reduction, py::handle array) {
    const View& view = require_array(array);
    const OperandType type{view.element, view.dtype};
    const Step* step = find_step(reduction, {&type, 1}, view.site());
    if (step == nullptr || view.rank == 0 || view.extents().back() < 2)
        throw py::value_error("there are no such rows to reduce");
    Expression reduced = applied(*step, view.extents().first(view.rank - 1), view);
    reduced.operation = Operation::Reduce;
    reduced.operands = {view.operand()};
    return publish(std::move(reduced), Py_TYPE(array.ptr()));
}

/// The source's last axes are those that the indices pick along. The indices broadcast to the others.
py::object gather(py::handle source, const py::tuple& indices) {
    const View& view = require_array(source);
    if (indices.empty() || indices.size() > std::min(view.rank, most_indices))
        throw py::value_error("there are no such axes to pick along");
    const Extents shape = view.extents().first(view.rank - indices.size());
    Expression gathered = copy_of(view.operand(), view);
    gathered.operation = Operation::Gather;
    gathered.whole = Window::packed(shape);
    for (const py::handle index : indices)
        gathered.operands.push_back(broadcast(require_array(index), shape));
    return publish(std::move(gathered), Py_TYPE(source.ptr()));
}

Window checked_window(Extents shape) {
    require_rank(shape.size());
    if (std::ranges::any_of(shape, [](std::int64_t extent) { return extent < 0; }))
        throw py::value_error("negative dimensions are not allowed");
    return Window::packed(shape);
}

/// An array in C order, with any contents.
py::object new_array(const py::type& type, const py::object& device, const std::vector<std::int64_t>& shape,
                     const py::dtype& dtype) {
    const manifest::Element& element = element_of(dtype);
    const std::size_t bytes = checked_bytes(shape, element);
    const Operand whole{nullptr, dtype, &element, checked_window(shape)};
    const auto value = std::make_shared<Value>(Site::of(device).allocate(bytes));
    return make_view(require_array_type(type), device, std::make_shared<Storage>(value), whole);
}

/// A constant, or with None the positions of the elements.
py::object generate(const py::type& type, const py::object& device, const std::vector<std::int64_t>& shape,
                    const py::object& scalar) {
    PyTypeObject* made = require_array_type(type);
    const py::dtype dtype =
        scalar.is_none() ? py::dtype::of<std::int64_t>() : py::dtype(scalar.attr("dtype"));
    Expression expression{.operation = scalar.is_none() ? Operation::Position : Operation::Copy,
                          .whole = checked_window(shape),
                          .dtype = dtype,
                          .element = &element_of(dtype),
                          .device = device,
                          .site = &Site::of(device)};
    if (!scalar.is_none()) expression.operands = {{.object = scalar, .element = expression.element}};
    return publish(std::move(expression), made);
}

}  // namespace

void bind_nodes(py::module_& module) {
    module.def("roll", &roll_array);
    module.def("reduce_rows", &reduce_rows);
    module.def("gather", &gather);
    module.def("new_array", &new_array);
    module.def("generate", &generate);
}

}  // namespace clary::bindings
