#include "transpiler/passes/gathers/gathers.hpp"

#include <algorithm>
#include <list>

#include "transpiler/analysis/describe_kernel.hpp"
#include "transpiler/analysis/effects.hpp"
#include "transpiler/analysis/ownership.hpp"
#include "transpiler/analysis/trips.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/passes/adjoints/adjoints.hpp"
#include "transpiler/passes/adjoints/limits.hpp"
#include "transpiler/passes/adjoints/normal_form.hpp"
#include "transpiler/passes/gathers/gather_kernel.hpp"
#include "transpiler/passes/schedule/choice.hpp"
#include "transpiler/passes/schedule/flat_grids.hpp"
#include "transpiler/passes/simplify/dead_code.hpp"
#include "transpiler/passes/simplify/split_variables.hpp"
#include "transpiler/passes/simplify/updates.hpp"

namespace clary::passes {
namespace {
namespace gathers {

using namespace ir;
using Use = Hazards::Use;
using Gathers = transpiler::Derivative::Gathers;

/// What the primal does with a parameter that has a shadow.
struct Shadowed {
    VariablePtr primal;
    VariablePtr shadow;
    bool is_written = false;
    bool reads_its_stores = false;
    /// If the reverse reads only the adjoints that it starts with, and each point those of its own: for which
    /// launches.
    std::optional<StepIndex> is_pristine;
};

Shadowed examine(ReverseContext& context, const VariablePtr& primal) {
    const Hazards& hazards = context.hazards;
    Formula& formula = context.kernel.formula;
    Shadowed found{primal, context.shadows.of(primal), false, false, formula.constant(1)};
    for (const Statement* store : hazards.users(Use::Write)) {
        if (!store->writes_memory() ||
            std::ranges::count(context.activity.roots_of(store->pointer()), primal.get()) == 0)
            continue;
        found.is_written = true;
        const auto is_followed = [&](Use use) {
            return std::ranges::any_of(hazards.users(use), [&](const Statement* later) {
                return !(is_addition(*store) && is_addition(*later)) &&
                       hazards.follows(*store, Use::Write, *later, use);
            });
        };
        found.reads_its_stores = found.reads_its_stores || is_followed(Use::Read);
        if (found.reads_its_stores || is_followed(Use::Write)) found.is_pristine.reset();
        if (!found.is_pristine || is_addition(*store)) continue;
        const Update& ownership = context.ownership(*store, ReverseContext::Rivals::AllStores);
        found.is_pristine = ownership.why_shared.empty()
                                ? std::optional(formula.minimum(*found.is_pristine, ownership.is_own))
                                : std::nullopt;
    }
    return found;
}

Statements sites_of(const Block& body, const VariablePtr& shadow) {
    Statements sites;
    for_each_statement(body, [&](const Statement& statement) {
        if (update_operation(statement) == Op::Add && statement.pointer()->variable == shadow)
            sites.push_back(&statement);
    });
    return sites;
}

/// Whether a point does nothing but walk a nest of loops over its own elements, as in the adjoint of a sum
/// over several axes. Such a launch has few points, and a team would share only the inner loop.
bool maps_nest(const Block& body, const Statements& sites) {
    Statements loops;
    for_each_statement(body, [&](const Statement& statement) {
        if (analysis::is_long_loop(statement)) loops.push_back(&statement);
    });
    return loops.size() > 1 && std::ranges::all_of(loops, [&](const Statement* loop) {
               return any_statement(loop->body, [&](const Statement& inner) { return &inner == sites[0]; });
           });
}

class Planner {
public:
    /// `scatter` has the reverse's body. All steps go to the formula of the context's kernel.
    Planner(ReverseContext& context, const std::vector<Shadowed>& shadowed, const Block& scatter)
        : context_(context), formula_(context.kernel.formula), shadowed_(shadowed), scatter_(scatter) {
        const Function function{.body = scatter};
        const VariableSet written = analysis::find_memory_use({&function}).written;
        const bool has_aliases = !context.wanted.aliases.empty();
        for_each_expr(scatter, [&](const ExprPtr& node) {
            const Variable* array = node->variable.get();
            if (array != nullptr && array->type.is_pointer() &&
                (array->parameter >= 0 || !array->bytes.empty()) && !written.contains(array) &&
                !(has_aliases && is_aliased(array)))
                steady_after_.insert(array);
        });
        steady_before_ = steady_after_;
        for (const Shadowed& one : shadowed) {
            if (one.is_written && one.is_pristine && !is_aliased(one.shadow.get()))
                steady_before_.insert(one.shadow.get());
        }
    }

    /// Empty if nothing can be gathered.
    std::vector<Stage> run(const std::vector<const Shadowed*>& scattered) {
        const Places places(scatter_, [&](const ExprPtr& pointer) {
            return steady_after_.contains(pointer->variable.get());
        });
        std::vector<std::vector<const GatheredArray*>> families;
        for (const Shadowed* one : scattered) {
            std::optional<GatheredArray> found = find_taps(
                context_.kernel, analysis::axes_asked(scatter_), places, atoms_, one->primal->parameter,
                sites_of(scatter_, one->shadow), context_.wanted.gathers == Gathers::All);
            if (!found) continue;
            const GatheredArray& array = arrays_.emplace_back(std::move(*found));
            const auto family = std::ranges::find_if(families, [&](const auto& known) {
                return context_.wanted.gathers == Gathers::All && can_share_kernel(*known[0], array);
            });
            (family == families.end() ? families.emplace_back() : *family).push_back(&array);
        }
        for (const auto& family : families) add_gather(family, places);
        if (before_.empty() && after_.empty()) return {};
        Block rest = without_sites(scatter_);
        remove_dead_code(rest);
        before_.push_back({"", std::move(rest)});
        std::ranges::move(after_, std::back_inserter(before_));
        return std::move(before_);
    }

    std::vector<StepIndex> conditions;

private:
    bool is_aliased(const Variable* array) const {
        const auto found =
            std::ranges::find_if(shadowed_, [&](const Shadowed& one) { return one.shadow.get() == array; });
        return context_.hazards.is_aliased(found == shadowed_.end() ? array : found->primal.get());
    }

    const Shadowed& owner_of(const GatheredArray& array) const {
        return *std::ranges::find(shadowed_, array.shadow, &Shadowed::shadow);
    }

    void add_gather(const std::vector<const GatheredArray*>& family, const Places& places) {
        GatherKernel gather(formula_, family);
        const std::size_t most_work =
            limits::gathers::work_factor * float_work(scatter_) + limits::gathers::spare_work;
        // The adjoint of an array that the kernel also writes has to be consumed before anything is added to
        // it.
        const bool goes_first =
            std::ranges::none_of(family,
                                 [&](const GatheredArray* array) { return owner_of(*array).is_written; }) &&
            gather.find_contributions(contributions_, steady_before_, false) && gather.handovers().empty() &&
            gather.work() <= most_work;
        // An exchange would repeat a point's own work for each element.
        const bool is_exchange = family[0]->taps[0].is_exchange;
        if (!goes_first && !gather.find_contributions(contributions_, steady_after_, is_exchange)) return;
        if (gather.work() > most_work && !gather.find_contributions(contributions_, steady_after_, true))
            return;
        for (const Handover& handover : gather.handovers()) hand_over(handover, places);
        Stage stage{is_exchange ? "exchange" : "gather", gather.body(handed_over_), gather.grid()};
        for (const GatheredArray* array : family) {
            stage.role += "_" + owner_of(*array).primal->name;
            conditions.insert(conditions.end(), array->conditions->begin(), array->conditions->end());
            for (const Tap& tap : array->taps) {
                for (const Site& site : tap.sites) gathered_.insert(site.statement);
            }
        }
        for (const Shadowed& one : shadowed_) {
            const auto is_it = [&](const Expr& node) { return node.variable == one.shadow; };
            if (goes_first && one.is_pristine && any_expr(stage.body, is_it))
                conditions.push_back(*one.is_pristine);
        }
        (goes_first ? before_ : after_).push_back(std::move(stage));
    }

    /// The points lie in a workspace in the order in which the schedule will take them.
    void hand_over(const Handover& handover, const Places& places) {
        if (handed_over_.contains(handover.stand_in.get())) return;
        if (!axes_) axes_ = choose_axes(scatter_, analysis::find_accesses(scatter_, formula_)).axes;
        const Type& type = handover.stand_in->type;
        ExprPtr point = index_constant(0);
        StepIndex length = formula_.constant(type.lanes);
        for (int dimension = 2; dimension >= 0; --dimension) {
            const int axis = (*axes_)[dimension];
            if (axis >= analysis::axes_asked(scatter_)) continue;
            point = add(multiply(point, grid_size(axis)), grid_id(axis));
            length = formula_.multiply(length, formula_.number(StepOp::GridSize, axis));
        }
        // Two kernels may round a comparison differently, and then a gather reads a place that was not
        // filled.
        const bool is_in_doubt =
            std::ranges::any_of(places.of(*handover.source).around, [&](const Position::Enclosure& outer) {
                return any_expr(places.of(*outer.statement).args[0],
                                [](const Expr& node) { return node.type.is_float(); });
            });
        const Access access{
            read(context_.add_workspace(handover.stand_in->name, type.scalar, length, is_in_doubt)),
            multiply(point, index_constant(type.lanes)), truth(true)};
        handed_over_[handover.stand_in.get()] = load_lanes(access, type, "");
        store_lanes(access, "",
                    handover.variable ? read(handover.variable) : handover.source->value()->right(),
                    handover.source->location, left_after_[handover.source]);
    }

    Block without_sites(const Block& block) const {
        Block out;
        for (const Statement& statement : block) {
            if (!gathered_.contains(&statement)) {
                Statement& copy = out.emplace_back(statement);
                copy.body = without_sites(statement.body);
                copy.otherwise = without_sites(statement.otherwise);
            }
            if (const auto found = left_after_.find(&statement); found != left_after_.end())
                append(out, found->second);
        }
        return out;
    }

    ReverseContext& context_;
    Formula& formula_;
    const std::vector<Shadowed>& shadowed_;
    const Block& scatter_;
    VariableSet steady_before_;
    VariableSet steady_after_;
    Atoms atoms_{Atoms::Narrow::Fits};
    Contributions contributions_{scatter_};
    std::list<GatheredArray> arrays_;
    std::optional<std::array<int, 3>> axes_;

    std::vector<Stage> before_;
    std::vector<Stage> after_;
    std::unordered_set<const Statement*> gathered_;
    Substitution handed_over_;
    std::unordered_map<const Statement*, Block> left_after_;
};

}  // namespace gathers
}  // namespace

std::vector<Stage> with_gathers(ReverseContext& context, ir::Block body) {
    using namespace gathers;
    Kernel& kernel = context.kernel;
    if (context.wanted.gathers == Gathers::None || analysis::is_cooperative(body))
        return {{"", std::move(body)}};
    split_variables(body);
    Kernel scatter = kernel;
    scatter.function.body = body;
    scatter.takes_any_rank = false;
    analysis::find_owners(scatter);

    std::vector<Shadowed> shadowed;
    for (const VariablePtr& primal : std::vector(kernel.function.parameters)) {
        if (primal->parameter >= 0 && primal->type.is_pointer() && context.activity.is_active(primal.get()))
            shadowed.push_back(examine(context, primal));
    }
    // Views of one array have shadows that overlap, so that even a point's own elements need atomics. The
    // fallback therefore gives each shadow a kernel.
    const bool is_fallback = context.wanted.gathers != Gathers::All;
    std::vector<const Shadowed*> scattered;
    int separable = 0;
    for (const Shadowed& one : shadowed) {
        const Statements sites = sites_of(scatter.function.body, one.shadow);
        if (sites.empty() || one.reads_its_stores || context.hazards.is_aliased(one.primal.get()) ||
            is_reshaped(kernel, one.primal->parameter))
            continue;
        separable += one.is_written ? 0 : 1;
        if (((is_fallback || maps_nest(scatter.function.body, sites)) && !one.is_written) ||
            std::ranges::any_of(sites, [](const Statement* site) { return is_likely_shared(*site); }))
            scattered.push_back(&one);
    }
    const auto as_it_is = [&]() -> std::vector<Stage> {
        if (!is_fallback && separable > 1 && context.wanted.aliases.empty())
            context.plan.gathers = kernel.formula.number(StepOp::Disjoint);
        return {{"", std::move(body)}};
    };
    if (scattered.empty()) return as_it_is();

    // A flat grid that is cut into rows has the digits of a grid with two axes.
    scatter.function.body = body;
    scatter.formula = kernel.formula;
    const std::optional<FoldedKernel> folded = fold_grid(scatter);
    if (folded) kernel.formula = folded->kernel.formula;
    const Block& source = folded ? folded->kernel.function.body : body;
    Formula& formula = kernel.formula;
    Planner planner(context, shadowed, source);
    std::vector<Stage> stages = planner.run(scattered);
    std::array<StepIndex, 3> sizes{};
    for (int axis = 0; axis < 3; ++axis) sizes[axis] = formula.number(StepOp::GridSize, axis);
    formula.set_grid(std::nullopt);
    if (stages.empty()) return as_it_is();

    StepIndex holds = folded ? folded->precondition : formula.constant(1);
    for (const StepIndex condition : planner.conditions) holds = formula.minimum(holds, condition);
    // Along an axis that the code does not ask about, points would repeat each other.
    for (int axis = analysis::axes_asked(source); axis < 3; ++axis)
        holds = formula.minimum(holds, formula.at_most(sizes[axis], formula.constant(1)));
    context.plan.gathers = holds;
    if (folded) std::ranges::find(stages, "", &Stage::role)->grid = sizes;
    return stages;
}

}  // namespace clary::passes
