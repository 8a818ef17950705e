#include "transpiler/passes/simplify/validate.hpp"

#include "transpiler/analysis/effects.hpp"
#include "transpiler/analysis/variation.hpp"
#include "transpiler/base/fail.hpp"
#include "transpiler/base/limits.hpp"

namespace clary::passes {
namespace {

using namespace ir;
namespace problem = base::problem;

void validate_barriers(const Block& block, const analysis::Variation& variation,
                       const Statement* divergence) {
    for (const Statement& statement : block) {
        if (statement.kind == StatementKind::Barrier && divergence != nullptr) {
            base::fail(statement.location, problem::divergent_barrier, divergence->location.line);
        }
        const Statement* inner = variation.diverges(statement) ? &variation.cause(statement) : divergence;
        validate_barriers(statement.body, variation, inner);
        validate_barriers(statement.otherwise, variation, inner);
    }
}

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
    const std::size_t bytes = analysis::owned_bytes(kernel.function.body, space);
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
    if (!contains(body, StatementKind::Barrier)) return;
    const analysis::Variation variation(body, [](const Expr& expr) {
        return expr.op == Op::GridId || (expr.op == Op::Query && expr.query == Query::LocalId);
    });
    validate_barriers(body, variation, nullptr);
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
        if (!target.has_int64_atomics && statement.kind == StatementKind::Atomic &&
            statement.value()->type.bits() == 64) {
            base::fail(location, problem::no_device_support, "64-bit atomics",
                       "Use an array of 32-bit elements, or another device.");
        }
    });
}

}  // namespace clary::passes
