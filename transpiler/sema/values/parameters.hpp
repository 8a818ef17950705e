// A kernel's parameters, as values, as variables and in the manifest.
#pragma once

#include "transpiler/sema/state/frame.hpp"

namespace clary::sema {

/// The type of data that the request passes for a parameter, or none if an object is compiled in.
std::optional<syntax::ParameterType> parameter_type(Frame& frame, const Node& parameter,
                                                    const transpiler::Argument& argument);
/// Adds a parameter to the kernel in hand, and gives its value.
Value add_parameter(Frame& frame, const std::string& name, const syntax::ParameterType& type);
/// The parameter that stands for a number or an array that is captured, or is part of an argument.
Value captured_argument(Frame& frame, const std::string& name, const syntax::ParameterType& type);
/// A variable that holds a number of the launch.
ExprPtr launch_number(Frame& frame, const std::string& name, ir::StepIndex step);

}  // namespace clary::sema
