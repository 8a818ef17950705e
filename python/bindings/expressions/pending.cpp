#include "python/bindings/expressions/pending.hpp"

#include <fmt/format.h>

#include "python/bindings/callers.hpp"
#include "python/bindings/expressions/evaluate.hpp"
#include "runtime/support/settings.hpp"

namespace clary::bindings {
namespace {

/// The operations of one kernel. More would save little traffic, and take long to build.
constexpr int most_pending = 64;

std::string describe_shape(Extents shape) {
    return py::repr(tuple_of(shape));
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

}  // namespace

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

Operand broadcast(const View& view, Extents shape, bool drops_ones) {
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
    if (expression.operation == Operation::Gather ||
        (expression.step != nullptr && expression.step->may_fault))
        expression.users_line = users_line();
    return std::make_shared<Value>(std::move(expression));
}

bool reads_shared_memory(const Value& value) {
    return std::ranges::any_of(value.pending()->operands, [](const Operand& operand) {
        return operand.value && operand.value->is_shared();
    });
}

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

}  // namespace clary::bindings
