#include "transpiler/passes/schedule/schedule.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "transpiler/analysis/build_cost.hpp"
#include "transpiler/analysis/effects.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/passes/ranges/interior.hpp"
#include "transpiler/passes/ranges/prove.hpp"
#include "transpiler/passes/schedule/plan.hpp"
#include "transpiler/passes/schedule/private_bins.hpp"
#include "transpiler/passes/schedule/remarks.hpp"
#include "transpiler/passes/simplify/dead_code.hpp"
#include "transpiler/passes/simplify/faults.hpp"
#include "transpiler/passes/simplify/join_stores.hpp"
#include "transpiler/passes/simplify/loops.hpp"
#include "transpiler/passes/simplify/split_variables.hpp"
#include "transpiler/passes/widen/merge_accesses.hpp"
#include "transpiler/passes/widen/replicate.hpp"
#include "transpiler/passes/widen/small_terms.hpp"
#include "transpiler/passes/widen/split_vectors.hpp"
#include "transpiler/passes/widen/vectorize.hpp"

namespace clary::passes {
namespace {

using namespace ir;

/// In IR nodes. A larger kernel gets only its general variant, so that it builds once and not three times.
constexpr std::size_t largest_proved = 20000;
/// What PoCL compiles in most of a second. See benchmarks/builds.py.
constexpr std::size_t spare_build_cost = 4000;

/// A kernel with all the checks gone that a likely launch allows.
struct Proved {
    explicit Proved(const Kernel& kernel) : formula(kernel.formula), edge(kernel.function.body) {}

    Formula formula;
    Precondition precondition;
    Box box = whole_grid(formula);
    Block hot;   ///< For the points of the box.
    Block edge;  ///< For any point.
    bool has_edges = false;
};

void clean(Block& body) {
    remove_dead_code(body);
    split_variables(body);
}

Proved prove(const Kernel& kernel, bool split_edges) {
    Proved proved(kernel);
    hide_opaque_arguments(proved.edge);
    assume_unit_strides(proved.edge, kernel, proved.formula, proved.precondition);
    const Box whole = proved.box;
    if (split_edges) {
        proved.hot = proved.edge;
        normalise_windows(proved.hot);
        proved.box = specialise_for_interior(proved.hot, proved.formula, proved.precondition);
        proved.has_edges = proved.box.low != whole.low || proved.box.high != whole.high;
    }
    if (split_edges && !proved.has_edges) {
        proved.edge = proved.hot;
    } else {
        Prover prover(proved.formula, proved.precondition,
                      split_edges ? Prover::Region::Edges : Prover::Region::Whole);
        simplify_ranges(proved.edge, proved.formula, whole, &prover);
    }
    if (!split_edges) proved.hot = proved.edge;
    remove_dead_code(proved.edge);
    structure_jumps(proved.hot);
    join_stores(proved.hot);
    clean(proved.hot);
    return proved;
}

/// Without `restrict`, a store in a loop makes every pass load all its operands again.
bool stores_in_loop(const Block& body) {
    return any_statement(body, [](const Statement& loop) {
        return is_loop(loop) && any_statement(loop.body, [](const Statement& statement) {
                   return statement.kind == StatementKind::Store &&
                          statement.pointer()->type.space == Space::Global;
               });
    });
}

bool reads_what_it_writes(const Kernel& kernel) {
    const analysis::MemoryUse use = analysis::find_memory_use({&kernel.function});
    return std::any_of(use.written.begin(), use.written.end(),
                       [&](const Variable* pointer) { return use.read.contains(pointer); });
}

/// After a barrier that only some groups reach, PoCL 7's get_global_id may give a neighbour's id.
void derive_grid_ids(Block& body) {
    transform(body, [](const ExprPtr& expr) {
        if (expr->op != Op::GridId) return expr;
        const auto ask = [&](Query what) { return query(what, static_cast<int>(expr->integer)); };
        return binary(Op::Add, binary(Op::Multiply, ask(Query::GroupId), ask(Query::LocalSize), true),
                      ask(Query::LocalId), true);
    });
}

class Scheduler {
public:
    Scheduler(const Kernel& kernel, const transpiler::KernelOptions& options, const manifest::Target& target)
        : kernel_(kernel),
          options_(options),
          on_cpu_(target.kind == manifest::DeviceKind::Cpu),
          cooperative_(analysis::is_cooperative(kernel.function.body)) {
        const bool is_large = size_of(kernel.function.body) > largest_proved,
                   reorders = options.schedule && !cooperative_ && !is_large;
        if (!is_large) proved_ = prove(kernel, reorders);
        if (reorders) plan = make_plan(proved_->hot, kernel, proved_->formula, target, options.fixed);
        if (!reorders) plan.group = on_cpu_ ? std::array{1, 1, 1} : std::array{256, 1, 1};
    }

    std::vector<Variant> run() {
        std::vector<Variant> variants;
        if (proved_) {
            std::optional<Variant> wide = affordable_wide_variant();
            const bool is_wide = wide.has_value();
            if (is_wide) variants.push_back(std::move(*wide));
            ScheduleChoice narrow = plan;
            narrow.lanes = narrow.rows = narrow.unroll = 1;
            narrow.phase = 0;
            narrow.bins = nullptr;
            if (is_wide && !on_cpu_ && plan.shares_loads) {
                ScheduleChoice unaligned = plan;
                unaligned.access_bytes = 0;
                variants.push_back(tuned(unaligned, "unaligned"));
            }
            // On a CPU only small grids miss the wide variant, and they matter only if each point is long.
            if (!is_wide || (!on_cpu_ && !plan.shares_loads) || plan.has_long_loops || plan.bins)
                variants.push_back(tuned(narrow, "proved"));
        }
        variants.push_back(general());
        if (variants.size() > 1 && cooperative_ && proved_->precondition.is_empty())
            variants.erase(variants.begin());
        for (Variant& variant : variants) {
            if (!on_cpu_) hide_small_terms(variant.body);
        }
        return variants;
    }

    ScheduleChoice plan;

private:
    /// Scales the plan back until its first build is not much longer than that of the kernel as written.
    std::optional<Variant> affordable_wide_variant() {
        const std::size_t budget = spare_build_cost + 4 * analysis::build_cost(proved_->edge);
        const bool is_fixed = options_.fixed.lanes > 0 || options_.fixed.rows > 0;
        while (plan.lanes * plan.rows * plan.unroll > 1 || plan.bins) {
            Variant wide = tuned(plan, "wide");
            if (analysis::build_cost(wide.body) <= budget || !scale_back(plan, is_fixed)) return wide;
        }
        return std::nullopt;
    }

    /// Gives the hot body several points, and says how.
    std::string widen(WorkMapping& mapping, const ScheduleChoice& chosen, Formula& formula,
                      Precondition& precondition) const {
        Block& body = mapping.wide;
        const int along = chosen.axes[0], across = chosen.axes[1];
        if (mapping.lanes * mapping.rows * chosen.unroll == 1) return "one point at a time";
        unroll_short_loops(body, chosen.unrolled_levels);
        if (chosen.unroll > 1) unroll_for_wide_loads(body, chosen.unroll);
        if (on_cpu_ && mapping.lanes > 1) {
            Block split = body;
            split_vectors(split);
            clean(split);
            if (can_vectorize(split, along)) body = std::move(split);
            if (!can_vectorize(body, along)) mapping.lanes = 1;
        }
        clean(body);
        replicate(body, across, mapping.rows);
        split_variables(body);
        const std::string points = mapping.rows > 1
                                       ? fmt::format("{} x {} points", mapping.rows, mapping.lanes)
                                       : fmt::format("{} points", mapping.lanes);
        if (on_cpu_) {
            vectorize(body, along, mapping.lanes);
            return mapping.lanes * mapping.rows == 1
                       ? "one point at a time"
                       : points + " at a time" + (mapping.lanes > 1 ? ", in vectors" : "");
        }
        replicate(body, along, mapping.lanes);
        std::array<IdAlignment, 3> ids;
        ids[along] = {mapping.lanes, mapping.phase};
        ids[across] = {mapping.rows};
        const std::size_t bytes = merge_accesses(body, ids, chosen.access_bytes, formula, precondition);
        return (mapping.lanes * mapping.rows > 1
                    ? points + " for each work-item"
                    : fmt::format("{} passes of a loop at a time", chosen.unroll)) +
               (bytes > 0 ? fmt::format(", with {}-byte accesses", bytes) : "");
    }

    /// Fewer, longer work-items pay only while there are enough of them to fill the device.
    void require_enough_points(const ScheduleChoice& chosen, const WorkMapping& mapping, Formula& formula,
                               Precondition& precondition) const {
        if (options_.fixed.lanes > 0 || options_.fixed.rows > 0) return;
        if (mapping.lanes * mapping.rows == 1 && !chosen.bins) return;
        StepIndex points = formula.constant(1);
        for (int axis = 0; axis < 3; ++axis)
            points = formula.multiply(points, formula.number(StepOp::GridSize, axis));
        const int per_unit = chosen.bins              ? 8192
                             : !chosen.has_long_loops ? 0
                                                      : mapping.lanes * mapping.rows *
                                                            (on_cpu_            ? 1
                                                             : mapping.rows > 1 ? 32
                                                                                : 128);
        if (per_unit > 1)
            precondition.require_nonnegative(formula.subtract(
                points, formula.multiply(formula.number(StepOp::ComputeUnits), formula.constant(per_unit))));
    }

    Variant tuned(const ScheduleChoice& chosen, const char* label) const {
        Variant variant{
            .label = label, .formula = proved_->formula, .axes = chosen.axes, .rank = chosen.rank};
        Formula& formula = variant.formula;
        Precondition precondition = proved_->precondition;
        for (int dimension = chosen.rank; dimension < 3; ++dimension) {
            precondition.require_nonnegative(formula.subtract(
                formula.constant(1), formula.number(StepOp::GridSize, chosen.axes[dimension])));
        }
        variant.remarks = remark_on_checks(kernel_, proved_->hot, proved_->edge,
                                           "its range cannot be worked out from the launch's numbers");
        variant.restrict_pointers = !cooperative_ && stores_in_loop(proved_->hot);
        if (variant.restrict_pointers) precondition.require_one(formula, formula.number(StepOp::Disjoint));

        WorkMapping mapping{chosen.lanes,     chosen.rows, chosen.phase,
                            proved_->box,     {},          fresh_copy(proved_->edge),
                            chosen.transposes};
        mapping.repeatable = !reads_what_it_writes(kernel_);
        if (proved_->has_edges || chosen.lanes * chosen.rows * chosen.unroll > 1)
            mapping.wide = fresh_copy(proved_->hot);
        finish_checks(mapping.wide);
        finish_checks(mapping.edge);
        std::string details = widen(mapping, chosen, formula, precondition);
        remove_dead_code(mapping.wide);
        if (proved_->has_edges) details += "; boundaries handled outside the hot path";
        if (chosen.bins) {
            use_private_bins(mapping, chosen.bins, on_cpu_, formula, precondition);
            details += fmt::format("; '{}' is counted in {} copies", chosen.bins->name,
                                   on_cpu_ ? "private" : "local");
        }
        require_enough_points(chosen, mapping, formula, precondition);
        variant.precondition = precondition.step(formula);
        deal(variant, std::move(mapping), chosen, details);
        return variant;
    }

    Variant general() const {
        Variant variant{.label = "general", .formula = kernel_.formula, .axes = plan.axes};
        variant.precondition = variant.formula.constant(1);
        variant.remarks = remark_on_checks(kernel_, kernel_.function.body, {},
                                           "no variant that proves it safe takes this launch");
        WorkMapping mapping{
            .box = whole_grid(variant.formula), .edge = kernel_.function.body, .blocked = plan.transposes};
        finish_checks(mapping.edge);
        deal(variant, std::move(mapping), plan, "one point at a time, for any layout");
        return variant;
    }

    void deal(Variant& variant, WorkMapping mapping, const ScheduleChoice& chosen,
              const std::string& details) const {
        if (cooperative_) {
            variant.body = std::move(mapping.edge);
            if (on_cpu_ && holds_barrier(variant.body)) derive_grid_ids(variant.body);
            variant.items.fill(variant.formula.constant(1));
            variant.group = variant.items;
            variant.schedule =
                "the grid and work-group as given, since the kernel uses barriers, local memory, group ids "
                "or C";
            return;
        }
        mapping.group = chosen.group;
        mapping.spreads = chosen.has_long_loops && options_.fixed.group[0] == 0;
        (on_cpu_ ? map_to_runs : map_to_tiles)(variant, std::move(mapping));
        variant.schedule =
            fmt::format("{} along axis {}; {}", on_cpu_ ? "long runs" : "neighbouring work-items",
                        chosen.axes[0], details);
        if (!on_cpu_)
            variant.schedule += fmt::format(
                "; groups of {}", fmt::join(chosen.group.begin(), chosen.group.begin() + chosen.rank, " x "));
    }

    const Kernel& kernel_;
    const transpiler::KernelOptions& options_;
    bool on_cpu_;
    bool cooperative_;
    std::optional<Proved> proved_;
};

}  // namespace

std::vector<Variant> make_variants(const Kernel& kernel, const transpiler::KernelOptions& options,
                                   const manifest::Target& target) {
    return Scheduler(kernel, options, target).run();
}

std::vector<transpiler::Schedule> candidate_schedules(const Kernel& kernel, const manifest::Target& target) {
    if (analysis::is_cooperative(kernel.function.body)) return {{}};
    return alternatives(Scheduler(kernel, {}, target).plan, target);
}

}  // namespace clary::passes
