#include "python/bindings/expressions/record.hpp"

#include <fmt/format.h>
#include <pybind11/stl.h>

#include "python/bindings/callers.hpp"
#include "python/bindings/dtype.hpp"
#include "python/bindings/expressions/evaluate.hpp"
#include "python/bindings/expressions/steps.hpp"
#include "python/bindings/interpreter.hpp"
#include "runtime/support/settings.hpp"
#include "runtime/support/system.hpp"

namespace clary::bindings {
namespace {

/// The operations of one kernel. More would save little traffic, and take long to build.
constexpr int most_pending = 64;
/// Of one gather. With the loops of reductions, they must fit the axes of a kernel's array.
constexpr std::size_t most_indices = 3;

const View* as_array(PyObject* object) {
    return PyObject_TypeCheck(object, array_type()) != 0 ? as_view(object) : nullptr;
}

bool is_weak(PyObject* object) {
    const View* view = as_view(object);
    return view != nullptr ? view->is_weak : PyFloat_CheckExact(object) || PyLong_Check(object);
}

std::string describe_shape(Extents shape) {
    return py::repr(tuple_of(shape));
}

/// The shape that the arrays broadcast to.
Window common_shape(Objects objects) {
    Window shape;
    for (PyObject* object : objects) {
        if (const View* view = as_array(object)) shape.rank = std::max(shape.rank, view->rank);
    }
    shape.shape.fill(1);
    for (PyObject* object : objects) {
        const View* view = as_array(object);
        for (std::size_t axis = 0; view != nullptr && axis < view->rank; ++axis) {
            std::int64_t& extent = shape.shape[shape.rank - view->rank + axis];
            if (extent == 1) extent = view->shape[axis];
            if (extent == view->shape[axis] || view->shape[axis] == 1) continue;
            std::string shapes;
            for (PyObject* each : objects)
                shapes += as_array(each) != nullptr ? " " + describe_shape(as_array(each)->extents()) : "";
            throw py::value_error("operands could not be broadcast together with shapes" + shapes);
        }
    }
    return shape;
}

/// With `drops_ones`, the array may have more axes, of length one, in front.
Operand broadcast(const View& view, Extents shape, bool drops_ones = false) {
    Operand operand = view.operand();
    operand.window = Window::packed(shape);
    operand.window.offset = view.offset;
    operand.window.strides = {};
    for (std::size_t back = 1; back <= view.rank; ++back) {
        const std::int64_t extent = view.shape[view.rank - back];
        const bool is_inside = back <= shape.size();
        if (is_inside && extent == shape[shape.size() - back]) {
            operand.window.strides[shape.size() - back] = view.strides[view.rank - back];
        } else if (extent != 1 || !(is_inside || drops_ones)) {
            throw py::value_error(
                fmt::format("an array of shape {} cannot fill one of shape {}: they do not broadcast",
                            describe_shape(view.extents()), describe_shape(shape)));
        }
    }
    return operand;
}

Expression applied(const Step& step, Extents shape, const View& like) {
    return {.operation = Operation::Apply,
            .step = &step,
            .whole = Window::packed(shape),
            .dtype = step.dtype,
            .element = step.element,
            .device = py::reinterpret_borrow<py::object>(like.device),
            .site = &like.site()};
}

/// Stores the part that most likely is a loop's state, so that each pass is cut at the same place.
void shorten(Value& value) {
    while (true) {
        const std::vector<Value*> beneath = value.pending_beneath();
        if (beneath.empty()) return;
        value.pending()->size = static_cast<int>(beneath.size());
        if (value.pending()->size <= most_pending) return;
        Value* chosen = nullptr;
        std::pair<bool, std::size_t> best;
        for (Value* candidate : beneath) {
            if (candidate == &value || !candidate->is_held()) continue;
            const std::size_t size = candidate->pending_beneath().size();
            const std::pair merit(!candidate->is_temporary && 2 * size >= most_pending, size);
            if (4 * size >= most_pending && merit > best)
                std::tie(best, chosen) = std::pair(merit, candidate);
        }
        evaluate((chosen != nullptr ? chosen : &value)->shared_from_this());
    }
}

std::size_t checked_bytes(Extents shape, const manifest::Element& element) {
    double estimate = static_cast<double>(size_of(element));
    std::size_t bytes = size_of(element);
    for (const std::int64_t extent : shape) {
        estimate *= static_cast<double>(extent);
        bytes *= static_cast<std::size_t>(extent);
    }
    if (estimate >= static_cast<double>(PY_SSIZE_T_MAX))
        throw py::value_error(fmt::format("no device holds {:.0f} bytes", estimate));
    return bytes;
}

ValuePtr make_value(Expression expression) {
    checked_bytes(expression.whole.extents(), *expression.element);
    expression.is_inexact = expression.step != nullptr && expression.step->is_inexact;
    for (const Operand& operand : expression.operands) {
        const Expression* beneath = operand.value ? operand.value->pending() : nullptr;
        if (beneath == nullptr) continue;
        expression.size += beneath->size;
        expression.is_inexact = expression.is_inexact || beneath->is_inexact;
    }
    expression.thread = PyThread_get_thread_ident();
    if (runtime::has_observer.load(std::memory_order_relaxed)) expression.caller = current_tag();
    return std::make_shared<Value>(std::move(expression));
}

bool reads_shared_memory(const Value& value) {
    return std::ranges::any_of(value.pending()->operands, [](const Operand& operand) {
        return operand.value && operand.value->is_shared();
    });
}

/// Decides whether a value that has just been given to an array may stay pending.
void admit(const ValuePtr& value, bool reads_shared) {
    if (value->pending() == nullptr) return;
    const Expression& expression = *value->pending();
    if (reads_shared || !expression.site->builds_freely || runtime::fuse_mode() == runtime::FuseMode::Never)
        return evaluate(value);
    if (expression.size > most_pending) shorten(*value);
    while (const ValuePtr orphan = Value::take_surplus()) {
        for (const ValuePtr& dependent : orphan->dependents()) evaluate(dependent);
    }
}

py::object publish(Expression expression, PyTypeObject* type) {
    const py::object device = expression.device;
    const Site* site = expression.site;
    const ValuePtr value = make_value(std::move(expression));
    const bool reads_shared = reads_shared_memory(*value);
    py::object array = make_view(type, device, std::make_shared<Storage>(value), value->whole());
    as_view(array.ptr())->known_site = site;
    admit(value, reads_shared);
    return array;
}

/// `source` has the target's shape. `is_fresh` says that it is a value that was made for this assignment.
void assign_operand(const View& target, Operand source, bool is_fresh) {
    if (!target.writable)
        throw py::value_error("the array is a read-only view, as it would be in NumPy; write to a .copy()");
    const bool reads_shared =
        source.value && (is_fresh ? reads_shared_memory(*source.value) : source.value->is_shared());
    if (source.element != target.element) {
        const OperandType type{source.element, source.object};
        const Step* cast = find_step(target.dtype, {&type, 1}, target.site());
        if (cast == nullptr) {
            throw py::type_error(
                fmt::format("{} cannot become {}", describe(*source.element), describe(*target.element)));
        }
        Expression converted = applied(*cast, target.extents(), target);
        converted.operands = {std::move(source)};
        source = make_value(std::move(converted))->whole();
        is_fresh = true;
    }
    if (target.size() == 0) return;
    if (source.value == target.storage->value() && source.window == target)
        return;  // The end of `a[i:j] += 1`.
    const Expression* replaced = target.storage->value()->pending();
    if (replaced == nullptr || replaced->element != target.element ||
        replaced->whole.size() != target.size() || Window::packed(target.extents()) != target) {
        return write_elements(target, std::move(source));
    }
    const ValuePtr value = is_fresh ? source.value : make_value(copy_of(source, target));
    target.storage->replace(value);
    admit(value, reads_shared);
}

const View& require_array(py::handle object) {
    const View* view = as_array(object.ptr());
    if (view == nullptr) throw py::type_error("expected a clary.Array");
    return *view;
}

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

/// A user's function reads its globals as it is launched, and takes its real type from its own arguments. So
/// it runs at once, and alone.
void apply_now(const py::object& kernels, py::handle out, const py::tuple& operands) {
    static const Step& users = *new Step{.number = -1};
    const View& target = require_array(out);
    Expression expression = copy_of(target.operand(), target);
    expression.operation = Operation::Apply;
    expression.step = &users;
    expression.kernels = kernels;
    expression.operands.clear();
    for (const py::handle object : operands) {
        const View* view = as_array(object.ptr());
        if (view != nullptr) stored(*view->storage);
        expression.operands.push_back(view != nullptr
                                          ? broadcast(*view, target.extents())
                                          : Operand{.object = py::reinterpret_borrow<py::object>(object)});
    }
    if (target.size() != 0) write_elements(target, make_value(std::move(expression))->whole());
}

/// Some exponents have a function of their own.
py::handle special_power(py::handle function, Objects operands) {
    static const py::handle power = numpy_object("power");
    static const py::handle square = numpy_object("square");
    static py::handle real_powers;
    const View* base = function.is(power) && operands.size() == 2 ? as_array(operands[0]) : nullptr;
    if (base == nullptr || !(PyLong_CheckExact(operands[1]) || PyFloat_CheckExact(operands[1]))) return {};
    if (!real_powers)
        real_powers = py::object(import_python("clary._expressions.steps").attr("REAL_POWERS")).release();
    const py::handle unary = PyDict_GetItem(real_powers.ptr(), operands[1]);
    const bool is_square = unary.is(square) && PyLong_CheckExact(operands[1]);
    return holds_numbers(*base->element) && (kind_of(*base->element) == 2 || is_square) ? unary
                                                                                        : py::handle();
}

/// Only this thread's, since another's may be half an expression, and its faults are not ours.
void evaluate_all(py::handle queue) {
    if (runtime::system::forked || is_exiting()) return;
    for (const ValuePtr& value : Value::all_pending()) {
        const Expression* expression = value->pending();
        if (expression == nullptr || expression->thread != PyThread_get_thread_ident()) continue;
        if (queue.is_none() || expression->site->queue.is(queue)) evaluate(value);
    }
}

}  // namespace

py::object record(py::handle function, Objects operands, PyObject* out) {
    if (const py::handle unary = special_power(function, operands))
        return record(unary, operands.first(1), out);
    const View* target = out != nullptr ? as_array(out) : nullptr;
    if (operands.size() > most_operands || (out != nullptr && target == nullptr)) return {};
    const View* first = target;
    PyTypeObject* type = array_type();
    std::array<OperandType, most_operands> types{};
    const bool are_all_weak = std::ranges::all_of(operands, is_weak);
    for (std::size_t position = 0; position < operands.size(); ++position) {
        PyObject* object = operands[position];
        if (const View* view = as_array(object)) {
            if (first == nullptr) first = view;
            if (!view->site().queue.is(first->site().queue)) return {};
            if (Py_TYPE(object) != type && PyType_IsSubtype(Py_TYPE(object), type) != 0)
                type = Py_TYPE(object);
            types[position] = view->is_weak && !are_all_weak
                                  ? OperandType{&PyFloat_Type, reinterpret_cast<PyObject*>(&PyFloat_Type)}
                                  : OperandType{view->element, view->dtype};
        } else if (is_plain_number(object)) {
            types[position] = {Py_TYPE(object), py::type::handle_of(object)};
        } else {
            return {};
        }
    }
    if (first == nullptr) return {};
    const bool is_cast = py::isinstance<py::dtype>(function);
    const bool is_copy = is_cast && operands.size() == 1 && target == nullptr &&
                         &element_of(py::reinterpret_borrow<py::dtype>(function)) == first->element;
    const bool is_numpys = follows_numpy(type);
    // A cast of an array with no axes is an array, but any other result with none is a scalar.
    const auto marked = [&](py::object result) {
        View& view = *as_view(result.ptr());
        view.is_scalar = view.rank == 0 && (first->is_scalar || (is_numpys && !is_cast));
        view.is_weak = are_all_weak && view.element == first->element;
        return result;
    };
    if (is_copy) return marked(publish(copy_of(first->operand(), *first), type));
    const Step* step = find_step(function, {types.data(), operands.size()}, first->site(), is_numpys);
    if (step == nullptr) return {};
    if (target != nullptr &&
        (!holds_numbers(*target->element) || kind_of(*step->element) > kind_of(*target->element)))
        return {};

    const Window shape = target != nullptr ? Window::packed(target->extents()) : common_shape(operands);
    Expression expression = applied(*step, shape.extents(), *first);
    expression.operands.resize(operands.size());
    // The numbers come first, since a warning about one could let another thread write an array.
    for (std::size_t position = 0; position < operands.size(); ++position) {
        if (as_array(operands[position]) != nullptr) continue;
        if (!fits(operands[position], *step->inputs[position])) return {};
        expression.operands[position].object =
            call_python(step->scalar_types[position], py::make_tuple(py::handle(operands[position])));
    }
    for (std::size_t position = 0; position < operands.size(); ++position) {
        if (const View* view = as_array(operands[position]))
            expression.operands[position] = broadcast(*view, shape.extents());
    }
    if (target == nullptr) return marked(publish(std::move(expression), type));
    assign_operand(*target, make_value(std::move(expression))->whole(), true);
    return py::reinterpret_borrow<py::object>(out);
}

py::object element_as_scalar(py::handle element) {
    const View& view = require_array(element);
    py::object scalar = publish(copy_of(view.operand(), view), Py_TYPE(element.ptr()));
    as_view(scalar.ptr())->is_scalar = true;
    return scalar;
}

bool assign(const View& target, py::handle source) {
    if (const View* view = as_array(source.ptr())) {
        if (!view->site().queue.is(target.site().queue)) return false;
        assign_operand(target, broadcast(*view, target.extents(), true), false);
        return true;
    }
    if (!holds_numbers(*target.element) || !is_plain_number(source.ptr()) ||
        !fits(source.ptr(), *target.element))
        return false;
    // The host can fill any view, with no kernel, though it has to wait.
    const Value& value = *target.storage->value();
    if (!target.site().builds_freely || (value.pending() == nullptr && value.buffer == nullptr)) return false;
    const py::object scalar = call_python(py::handle(target.dtype).attr("type"), py::make_tuple(source));
    try {
        assign_operand(
            target, {.object = scalar, .element = target.element, .window = Window::packed(target.extents())},
            false);
    } catch (const py::error_already_set& error) {
        if (!error.matches(error_class("BuildError"))) throw;
        return false;
    }
    return true;
}

void note_if_temporary(PyObject* operand) {
    const View* view = as_view(operand);
    if (view != nullptr)
        view->storage->value()->is_temporary = Py_REFCNT(operand) == 1 && view->storage.use_count() == 1;
}

void bind_expressions(py::module_& module) {
    module.def(
        "record",
        [](py::handle function, const py::tuple& operands, py::handle out) {
            const Objects objects(PySequence_Fast_ITEMS(operands.ptr()), operands.size());
            const py::object result = record(function, objects, out.is_none() ? nullptr : out.ptr());
            return result ? result : py::none();
        },
        py::arg("function"), py::arg("operands"), py::arg("out") = py::none());
    module.def("assign",
               [](py::handle target, py::handle source) { return assign(require_array(target), source); });
    module.def("drop_spares", &Storage::drop_spares);
    module.def("roll", &roll_array);
    module.def("reduce_rows", &reduce_rows);
    module.def("gather", &gather);
    module.def("new_array", &new_array);
    module.def("generate", &generate);
    module.def("apply_now", &apply_now);
    module.def("evaluate_all", &evaluate_all, py::arg("queue") = py::none());
}

}  // namespace clary::bindings
