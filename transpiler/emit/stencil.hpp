// Describes what one point of a kernel does, so that the runtime can fuse its launches over time.
#pragma once

#include "transpiler/emit/module.hpp"
#include "transpiler/request.hpp"

namespace clary::emit {

/// Gives a stencil, or the reason for none. With a stencil, the kernel has had its multiply-adds placed, so
/// that its variants can round as the stencil does.
manifest::Stencil describe_stencil(ir::Kernel& kernel, const transpiler::KernelOptions& wanted,
                                   const manifest::Target& target, const Options& options);

}  // namespace clary::emit
