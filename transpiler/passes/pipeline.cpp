#include "transpiler/passes/pipeline.hpp"

#include <span>

#include "transpiler/analysis/ownership.hpp"
#include "transpiler/ir/walk.hpp"
#include "transpiler/passes/derivatives/forward.hpp"
#include "transpiler/passes/derivatives/marks.hpp"
#include "transpiler/passes/derivatives/pullbacks.hpp"
#include "transpiler/passes/derivatives/retries.hpp"
#include "transpiler/passes/ranges/ranges.hpp"
#include "transpiler/passes/reverse.hpp"
#include "transpiler/passes/simplify/barriers.hpp"
#include "transpiler/passes/simplify/dead_code.hpp"
#include "transpiler/passes/simplify/host_scalars.hpp"
#include "transpiler/passes/simplify/images.hpp"
#include "transpiler/passes/simplify/inline_calls.hpp"
#include "transpiler/passes/simplify/loops.hpp"
#include "transpiler/passes/simplify/private_arrays.hpp"
#include "transpiler/passes/simplify/single_precision.hpp"
#include "transpiler/passes/simplify/split_variables.hpp"
#include "transpiler/passes/simplify/validate.hpp"

namespace clary::passes {
namespace {

struct Pass {
    std::string_view name;
    void (*run)(ir::Kernel&);
};

template <void (*pass)(ir::Block&)>
void on_body(ir::Kernel& kernel) {
    pass(kernel.function.body);
}

void simplify_plain_ranges(ir::Kernel& kernel) {
    simplify_ranges_without_overflow(kernel.function.body, kernel.formula);
}

void simplify_for_every_launch(ir::Kernel& kernel) {
    simplify_ranges(kernel.function.body, kernel.formula, whole_grid(kernel.formula));
}

constexpr Pass dead_code{"remove-dead-code", on_body<remove_dead_code>};

constexpr Pass tidying[] = {
    dead_code,
    {"simplify-ranges", simplify_plain_ranges},
    dead_code,
    {"forward-results", on_body<forward_results>},
};

constexpr Pass inlining[] = {
    {"inline-calls", on_body<inline_calls>},
    {"find-images", find_images},
    dead_code,  // Before the doubles are looked for: typing leaves many conversions that nothing reads.
};

constexpr Pass early_rounding[] = {{"round-doubles-early", round_doubles_early}};
constexpr Pass host_arithmetic[] = {{"compute-scalars-on-host", compute_scalars_on_host}, dead_code};
constexpr Pass demotion[] = {{"demote-doubles", demote_doubles}};

constexpr Pass simplification[] = {
    {"structure-jumps", on_body<structure_jumps>},
    {"replace-private-arrays", on_body<replace_private_arrays>},
    {"simplify-ranges", simplify_for_every_launch},
    dead_code,
    {"split-variables", on_body<split_variables>},  // So that a reused name makes no barrier look divergent.
    {"find-owners", analysis::find_owners},  // While the guards still say which work-items they let through.
};

constexpr Pass uniform_barriers[] = {{"make-barriers-uniform", on_body<make_barriers_uniform>}};
constexpr Pass before_derivatives[] = {{"find-nonlinear-pullbacks", on_body<find_nonlinear_pullbacks>}};
constexpr Pass after_derivatives[] = {dead_code,
                                      {"split-variables", on_body<split_variables>},
                                      {"try-plain-products", on_body<try_plain_products>},
                                      {"lower-marks", on_body<lower_marks>},
                                      dead_code};

void run_passes(std::span<const Pass> passes, ir::Kernel& kernel, const Inspector& inspector) {
    for (const Pass& pass : passes) {
        pass.run(kernel);
        inspector.inspect(pass.name, kernel.function);
    }
}

bool has_python_doubles(const ir::Block& body) {
    return ir::any_expr(body, [](const ir::Expr& expr) {
        return expr.from_arguments && expr.type.scalar == ir::Scalar::Float64 && expr.op != ir::Op::Constant;
    });
}

void finish(ir::Kernel& kernel, const Inspector& inspector) {
    run_passes(uniform_barriers, kernel, inspector);
    validate(kernel);
    inspector.dump_footprints(kernel);
}

void inline_and_simplify(ir::Kernel& kernel, Doubles doubles, const Inspector& inspector) {
    inspector.inspect("typing", kernel.function);
    run_passes(inlining, kernel, inspector);
    if (doubles != Doubles::OnDevice) run_passes(early_rounding, kernel, inspector);
    if (doubles != Doubles::OnDevice && has_python_doubles(kernel.function.body)) {
        run_passes(host_arithmetic, kernel, inspector);
        if (doubles == Doubles::OnlyOnHost) run_passes(demotion, kernel, inspector);
    }
    run_passes(simplification, kernel, inspector);
}

}  // namespace

void tidy(ir::Kernel& kernel, const Inspector& inspector) {
    inspector.inspect("typing", kernel.function);
    run_passes(tidying, kernel, inspector);
}

void tidy(ir::Function& helper, const Inspector& inspector) {
    ir::Kernel alone{.function = std::move(helper)};
    tidy(alone, inspector);
    helper = std::move(alone.function);
}

void flatten_for_derivatives(ir::Kernel& kernel, Doubles doubles, const Inspector& inspector) {
    inline_and_simplify(kernel, doubles, inspector);
    run_passes(before_derivatives, kernel, inspector);
}

void flatten(ir::Kernel& kernel, Doubles doubles, const Inspector& inspector) {
    inline_and_simplify(kernel, doubles, inspector);
    finish(kernel, inspector);
}

DerivativeKernels differentiate(ir::Kernel kernel, const transpiler::Derivative& wanted,
                                const Inspector& inspector) {
    DerivativeKernels made;
    if (wanted.mode == transpiler::Derivative::Mode::Forward) {
        differentiate_forward(kernel, wanted);
        made.kernels.push_back(std::move(kernel));
    } else {
        made = differentiate_in_reverse(std::move(kernel), wanted, inspector);
    }
    for (ir::Kernel& one : made.kernels) {
        inspector.inspect("differentiate", one.function);
        run_passes(after_derivatives, one, inspector);
        run_passes(simplification, one, inspector);
        finish(one, inspector);
    }
    return made;
}

}  // namespace clary::passes
