#include "runtime/launch/assumptions.hpp"

#include <fmt/core.h>

#include <string>

#include "runtime/support/error.hpp"

namespace clary::runtime {
namespace {

std::string describe_range(const manifest::Assumption& assumption) {
    if (assumption.low == assumption.high) return std::to_string(assumption.low);
    if (assumption.high >= manifest::largest_size) return fmt::format("at least {}", assumption.low);
    if (assumption.low <= -manifest::largest_size) return fmt::format("at most {}", assumption.high);
    return fmt::format("{} to {}", assumption.low, assumption.high);
}

[[noreturn]] void refuse_launch(const LaunchNumbers& numbers, const manifest::Assumption& assumption,
                                std::int64_t got) {
    using manifest::StepOp;
    const manifest::Kernel& kernel = numbers.kernel;
    const manifest::Step& number = assumption.number;
    const std::string range = describe_range(assumption);
    if (number.op == StepOp::Extent) {
        refuse_argument(ErrorKind::Value, kernel, kernel.parameters[number.a],
                        fmt::format("has length {} along axis {}, but the kernel was built for {}", got,
                                    number.b, range));
    }
    if (number.op == StepOp::Argument) {
        refuse_argument(ErrorKind::Value, kernel, kernel.parameters[number.a],
                        fmt::format("is {}, but the kernel was built for {}", got, range));
    }
    if (const auto pair = number.op == StepOp::Disjoint ? numbers.overlap() : std::nullopt) {
        refuse_argument(ErrorKind::Value, kernel, kernel.parameters[pair->first],
                        fmt::format("shares memory with '{}', but the kernel was built for arrays that do "
                                    "not overlap. Pass a copy",
                                    kernel.parameters[pair->second].name));
    }
    throw Error(
        ErrorKind::Value,
        fmt::format("{}(): the {} has size {} along axis {}, but the kernel was built for {}", kernel.name,
                    number.op == StepOp::GridSize ? "grid" : "work-group", got, number.a, range));
}

}  // namespace

void check_assumptions(const LaunchNumbers& numbers) {
    for (const manifest::Assumption& assumption : numbers.kernel.assumptions) {
        // A kernel that is not cooperative cannot see its work-group.
        if (assumption.number.op == manifest::StepOp::GroupSize && !numbers.kernel.cooperative) continue;
        if (!assumption.is_needed) continue;
        const std::int64_t got = numbers.leaf(assumption.number);
        if (got < assumption.low || got > assumption.high) refuse_launch(numbers, assumption, got);
    }
}

}  // namespace clary::runtime
