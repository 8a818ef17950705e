#include "python/bindings/gradients/built_derivative.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "python/bindings/expressions/evaluate.hpp"
#include "python/bindings/gradients/operation.hpp"
#include "python/bindings/interpreter.hpp"
#include "python/bindings/launcher.hpp"
#include "python/bindings/verification.hpp"
#include "python/bindings/view.hpp"
#include "transpiler/base/problems.hpp"

namespace clary::bindings {
namespace {

[[noreturn]] void refuse_launch(const transpiler::Requirement& requirement) {
    const base::Problem& problem = base::problem::not_differentiable;
    throw base::CompileError({.kind = std::string(problem.kind),
                              .place = requirement.place,
                              .cause = fmt::format(fmt::runtime(problem.cause), requirement.what),
                              .way_out = "Give each point an element of its own, or make the update a sum."});
}

const runtime::Buffer* any_buffer(std::span<const runtime::Argument> arguments) {
    for (const runtime::Argument& argument : arguments) {
        if (const auto* array = std::get_if<runtime::ArrayArgument>(&argument);
            array != nullptr && array->buffer != nullptr)
            return array->buffer;
    }
    return nullptr;
}

/// As a Launcher's `launch`, for arrays that are on the device.
void launch_with_objects(BuiltDerivative& self, py::handle grid, py::handle group, const py::tuple& objects) {
    const ConvertedValues converted(items_of(objects), kernel_of(self.launcher())->manifest().parameters);
    for (int position = 0; position < std::ssize(converted.values()); ++position) {
        const View* view = as_view(converted.values()[position]->object.ptr());
        if (view != nullptr && self.writes(position)) settled(*view->storage);
    }
    Scratch scratch;
    self.launch({read_sizes(grid.ptr(), "grid", self.launcher()), read_group(group.ptr(), self.launcher()),
                 arguments_of(converted.values(), scratch)});
}

}  // namespace

BuiltDerivative::BuiltDerivative(py::list launchers, transpiler::ReversePlan plan, py::object fallback)
    : launchers_(std::move(launchers)), plan_(std::move(plan)), build_fallback_(std::move(fallback)) {
    for (const py::handle launcher : launchers_) kernels_.push_back(kernel_of(launcher));
}

bool BuiltDerivative::writes(int parameter) const {
    return std::ranges::any_of(kernels_, [&](const runtime::Kernel* kernel) {
        return kernel->manifest().parameters.at(parameter).writes;
    });
}

BuiltDerivative& BuiltDerivative::fallback() {
    if (!fallback_) {
        py::object built = call_python(build_fallback_, py::tuple());
        if (!fallback_) fallback_ = std::move(built);  // Another thread may have been first.
    }
    return fallback_.cast<BuiltDerivative&>();
}

void BuiltDerivative::launch(const runtime::Launch& launch) {
    Scratch scratch;
    auto all = scratch.list<runtime::Argument>(launch.arguments.size() + plan_.workspaces.size());
    all.assign(launch.arguments.begin(), launch.arguments.end());
    std::vector<BufferPtr> workspaces;
    if (!plan_.steps.empty()) {
        const runtime::Buffer* some = any_buffer(launch.arguments);
        const auto sides = std::span(launch.grid.along).first(launch.grid.rank);
        if (some == nullptr || std::ranges::count(sides, 0) > 0) return;
        const std::vector<std::int64_t> values = kernels_[0]->evaluate(plan_.steps, launch);
        for (const transpiler::Requirement& requirement : plan_.requirements) {
            if (values[requirement.holds] <= 0) refuse_launch(requirement);
        }
        if (plan_.gathers >= 0 && values[plan_.gathers] <= 0) return fallback().launch(launch);
        for (const auto& [scalar, length, is_cleared] : plan_.workspaces) {
            const auto bytes = static_cast<std::size_t>(std::max<std::int64_t>(values[length], 1)) *
                               manifest::size_of(scalar);
            workspaces.push_back(is_cleared ? allocate_zeros(some->device(), bytes)
                                            : allocate_buffer(some->device(), bytes));
            all.emplace_back(runtime::BufferArgument{workspaces.back().get()});
        }
    }
    // A gather has a grid of its own, which the caller's work-group was not chosen for.
    const bool keeps_group = kernels_.size() == 1 && plan_.gathers < 0;
    for (runtime::Kernel* kernel : kernels_)
        launch_kernel(
            *kernel,
            {launch.grid, keeps_group || kernel->manifest().cooperative ? launch.group : std::nullopt, all});
}

void bind_built_derivative(py::module_& module) {
    const py::class_<transpiler::ReversePlan> plan(module, "ReversePlan");
    py::class_<BuiltDerivative>(module, "Derivative")
        .def(py::init<py::list, transpiler::ReversePlan, py::object>())
        .def("launch", &launch_with_objects);
}

}  // namespace clary::bindings
