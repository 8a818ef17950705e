#include "runtime/support/error.hpp"

#include <fmt/core.h>

#include <cstdio>

namespace clary::runtime {
namespace {

const char* python_name(manifest::FaultKind kind) {
    switch (kind) {
        case manifest::FaultKind::Index: return "IndexError";
        case manifest::FaultKind::ZeroDivision: return "ZeroDivisionError";
        case manifest::FaultKind::Assertion: return "AssertionError";
        case manifest::FaultKind::UnboundLocal: return "UnboundLocalError";
        default: return "ValueError";
    }
}

}  // namespace

void refuse_argument(ErrorKind kind, const manifest::Kernel& kernel, const manifest::Parameter& parameter,
                     std::string_view problem) {
    throw Error(kind, fmt::format("{}(): parameter '{}' {}", kernel.name, parameter.name, problem));
}

void report_unseen(const Fault& fault) {
    std::fprintf(stderr, "clary: a kernel failed, and nothing waited for it:\n%s: %s\n",
                 python_name(fault.site.kind), fault.what());
}

}  // namespace clary::runtime
