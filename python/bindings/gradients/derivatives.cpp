#include "python/bindings/gradients/derivatives.hpp"

#include <pybind11/stl.h>

#include "python/bindings/interpreter.hpp"

namespace clary::bindings {
namespace {

template <typename Item>
py::tuple as_tuple(const std::vector<Item>& items) {
    return {py::cast(items)};
}

}  // namespace

Dependence::Dependence(py::handle entry, Parameters inputs, Aliases aliases)
    : inputs_(std::move(inputs)), aliases_(std::move(aliases)) {
    const py::object found = call_python(
        import_python("clary._gradients.kernels").attr("dependence"),
        py::make_tuple(entry.attr("backend"), entry.attr("job"), as_tuple(inputs_), as_tuple(aliases_)));
    facts_ = found.cast<transpiler::Dependence>();
}

BuiltDerivative& Dependence::derivative(py::handle entry, Mode mode, const Parameters& outputs) {
    std::pair key(mode, outputs);
    if (const auto found = built_.find(key); found != built_.end())
        return found->second.cast<BuiltDerivative&>();
    py::object built = call_python(import_python("clary._gradients.kernels").attr("derivative"),
                                   py::make_tuple(entry.attr("backend"), entry.attr("job"),
                                                  mode == Mode::Forward ? "forward" : "reverse",
                                                  as_tuple(inputs_), as_tuple(outputs), as_tuple(aliases_)));
    return built_.emplace(std::move(key), std::move(built)).first->second.cast<BuiltDerivative&>();
}

Dependence& Dependences::find(py::handle entry, Parameters inputs, Aliases aliases) {
    std::pair key(std::move(inputs), std::move(aliases));
    if (const auto found = known_.find(key); found != known_.end()) return found->second;
    Dependence made(entry, key.first, key.second);  // Another thread may run meanwhile, and be first.
    return known_.emplace(std::move(key), std::move(made)).first->second;
}

}  // namespace clary::bindings
