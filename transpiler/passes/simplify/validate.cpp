#include "transpiler/passes/simplify/validate.hpp"

#include "transpiler/analysis/effects.hpp"
#include "transpiler/base/fail.hpp"
#include "transpiler/base/limits.hpp"
#include "transpiler/passes/simplify/updates.hpp"

namespace clary::passes {
namespace {

using namespace ir;
namespace problem = base::problem;

void validate_depth(const Block& block, int depth) {
    // Inlining adds some levels that typing could not count.
    constexpr int allowance = 24;
    for (const Statement& statement : block) {
        if (depth > base::limits::block_depth + allowance)
            base::fail(statement.location, problem::too_deep, base::limits::block_depth);
        validate_depth(statement.body, depth + 1);
        validate_depth(statement.otherwise, depth + 1);
    }
}

void validate_memory(const Kernel& kernel, Space space, const char* name, std::size_t limit) {
    // Typing keeps the elastic arrays within a budget of their own.
    const std::size_t bytes = analysis::owned_bytes(kernel.function.body, space, analysis::Elastic::LeftOut);
    if (bytes <= limit) return;
    base::Location location = kernel.location;
    for_each_statement(kernel.function.body, [&](const Statement& statement) {
        const bool is_first = location.line == kernel.location.line &&
                              statement.kind == StatementKind::Store && statement.location.source != nullptr;
        if (is_first && statement.pointer()->type.space == space) location = statement.location;
    });
    base::fail(location, problem::too_much_memory, bytes, name, limit);
}

}  // namespace

void validate(const Kernel& kernel) {
    const Block& body = kernel.function.body;
    validate_depth(body, 0);
    validate_memory(kernel, Space::Private, "private", base::limits::private_bytes);
    validate_memory(kernel, Space::Local, "local", base::limits::local_bytes);
    validate_memory(kernel, Space::Constant, "constant", base::limits::table_bytes);
    for_each_statement(body, [](const Statement& statement) {
        if (is_likely_shared(statement) && !is_aligned_for_atomics(statement))
            base::fail(statement.location, problem::unsupported,
                       "an update of a misaligned field that several points may reach",
                       "Make the dtype with align=True.");
    });
}

void validate_for(const Kernel& kernel, const manifest::Target& target) {
    validate_memory(kernel, Space::Local, "local", target.local_bytes);
    if (target.has_float64 && target.has_int64_atomics) return;
    constexpr const char* use_single = "Use float32 arrays and scalars, or another device.";
    for_each_statement(kernel.function.body, [&](const Statement& statement) {
        const base::Location& location =
            statement.location.source != nullptr ? statement.location : kernel.location;
        if (!target.has_float64 && analysis::uses_float64(statement))
            base::fail(location, problem::no_device_support, "float64", use_single);
        if (!target.has_int64_atomics &&
            (statement.kind == StatementKind::Atomic || is_likely_shared(statement)) &&
            needs_wide_atomics(statement)) {
            base::fail(location, problem::no_device_support, "64-bit atomics",
                       "Use an array of 32-bit elements, or another device.");
        }
    });
}

}  // namespace clary::passes
