#include "python/bindings/expressions/record.hpp"

#include "python/bindings/dtype.hpp"
#include "python/bindings/expressions/assign.hpp"
#include "python/bindings/expressions/evaluate.hpp"
#include "python/bindings/expressions/steps.hpp"
#include "python/bindings/interpreter.hpp"
#include "runtime/support/system.hpp"

namespace clary::bindings {
namespace {

bool is_weak(PyObject* object) {
    const View* view = as_view(object);
    return view != nullptr ? view->is_weak : PyFloat_CheckExact(object) || PyLong_Check(object);
}

/// NumPy's "same_kind". A plain clary.Array also lets signed integers go to unsigned ones.
bool can_hold(const manifest::Element& target, const manifest::Element& result, bool is_numpys) {
    const bool loses_sign = kind_of(target) == 1 && kind_of(result) == 1 &&
                            result.scalar < manifest::Scalar::UInt8 &&
                            target.scalar >= manifest::Scalar::UInt8;
    return holds_numbers(target) && kind_of(result) <= kind_of(target) && !(is_numpys && loses_sign);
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
    if (target != nullptr && !can_hold(*target->element, *step->element, is_numpys)) return {};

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

py::object scalar_copy(py::handle element) {
    const View& view = require_array(element);
    py::object scalar = publish(copy_of(view.operand(), view), Py_TYPE(element.ptr()));
    as_view(scalar.ptr())->is_scalar = true;
    return scalar;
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
    module.def("apply_now", &apply_now);
    module.def("evaluate_all", &evaluate_all, py::arg("queue") = py::none());
}

}  // namespace clary::bindings
