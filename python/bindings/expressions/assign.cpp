#include "python/bindings/expressions/assign.hpp"

#include <fmt/format.h>

#include "python/bindings/expressions/evaluate.hpp"
#include "python/bindings/expressions/pending.hpp"
#include "python/bindings/expressions/steps.hpp"
#include "python/bindings/interpreter.hpp"

namespace clary::bindings {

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

}  // namespace clary::bindings
