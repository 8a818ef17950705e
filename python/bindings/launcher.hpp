// One kernel of a built program: `program.name(queue, grid, local_size, *arguments)`.
#pragma once

#include "python/bindings/arguments.hpp"
#include "runtime/launch/kernel.hpp"

namespace clary::bindings {

/// `program` keeps the kernel alive.
py::object make_launcher(runtime::Kernel& kernel, const py::object& program, const py::object& queue);

/// Launches with one value for each parameter. Anything but a Launcher, such as the simulator's kernel, is
/// asked to `launch(grid, local_size, values)`.
void launch(py::handle launcher, const runtime::Sizes& grid, const std::optional<runtime::Sizes>& group,
            std::span<const Converted* const> values);

/// Null if it is no Launcher.
runtime::Kernel* kernel_of(py::handle launcher);

/// Pending expressions must read what the kernel is about to overwrite.
void settle_written(const manifest::Kernel& kernel, std::span<const Converted* const> values);

/// Warns if the kernel is written for another number of axes than the grid has.
void warn_of_rank(const manifest::Kernel& kernel, const runtime::Sizes& grid);

py::tuple tuple_of(const runtime::Sizes& sizes);

}  // namespace clary::bindings
