// The C functions that give Python's answers where OpenCL's operators give others.
#pragma once

#include "transpiler/emit/module.hpp"

namespace clary::emit {

struct SupportFunction {
    std::string name;
    std::string definition;
};

/// `type` is that of the first operand, and `other` that of the result. An atomic takes the element's type
/// and a pointer to it.
SupportFunction support_function(Module& module, std::string_view name, const ir::Type& type,
                                 const ir::Type& other);

}  // namespace clary::emit
