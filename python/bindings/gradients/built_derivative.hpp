// The kernels of one derivative, launched as one.
#pragma once

#include <vector>

#include "python/bindings/module.hpp"
#include "runtime/launch/kernel.hpp"
#include "transpiler/reverse_plan.hpp"

namespace clary::bindings {

class BuiltDerivative {
public:
    /// `fallback()` builds the derivative with fewer gathers, for the launches that the plan leaves to it.
    BuiltDerivative(py::list launchers, transpiler::ReversePlan plan, py::object fallback);

    py::handle launcher() const { return launchers_[0]; }
    /// Whether any of the kernels writes the parameter.
    bool writes(int parameter) const;
    /// The arguments are the primal's, and then the shadows.
    void launch(const runtime::Launch& launch);

private:
    BuiltDerivative& fallback();

    py::list launchers_;
    std::vector<runtime::Kernel*> kernels_;
    transpiler::ReversePlan plan_;
    py::object build_fallback_;
    py::object fallback_;
};

void bind_built_derivative(py::module_& module);

}  // namespace clary::bindings
