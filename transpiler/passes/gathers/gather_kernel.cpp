#include "transpiler/passes/gathers/gather_kernel.hpp"

#include <algorithm>

#include "transpiler/analysis/affine.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/passes/adjoints/normal_form.hpp"

namespace clary::passes {

using ir::ExprPtr;
using ir::Op;
using ir::StepIndex;
using Search = Preimages::Search;

bool can_share_kernel(const GatheredArray& first, const GatheredArray& second) {
    const ElementGrid &a = first.grid, &b = second.grid;
    if (a.length.has_value() != b.length.has_value() ||
        (a.length && !std::ranges::equal(a.strides, b.strides, ir::same)))
        return false;
    const auto is_shared = [&](const Tap& tap) {
        return std::ranges::any_of(second.taps, [&](const Tap& other) { return tap.has_same_points(other); });
    };
    return first.taps[0].is_exchange || second.taps[0].is_exchange
               ? first.taps.size() == second.taps.size() && std::ranges::all_of(first.taps, is_shared)
               : std::ranges::any_of(first.taps, is_shared);
}

GatherKernel::GatherKernel(ir::Formula& formula, std::vector<const GatheredArray*> arrays)
    : formula_(formula), arrays_(std::move(arrays)) {
    for (const GatheredArray* array : arrays_) {
        for (const Tap& tap : array->taps) {
            auto source = std::ranges::find_if(
                sources_, [&](const Source& known) { return !tap.wraps && known.tap->has_same_points(tap); });
            if (source == sources_.end()) source = sources_.insert(source, {&tap, &array->grid});
            for (const Site& site : tap.sites) source->sums[site.statement] = sum_for(*array, site);
        }
    }
}

const ir::VariablePtr& GatherKernel::sum_for(const GatheredArray& array, const Site& site) {
    const ir::Type& type = site.statement->value()->type;
    for (const Sum& sum : sums_) {
        if (sum.array == &array && ir::same(sum.first.channel.offset, site.channel.offset) &&
            sum.first.statement->member == site.statement->member && sum.variable->type == type)
            return sum.variable;
    }
    return sums_.emplace_back(Sum{&array, site, ir::variable(array.shadow->name + "_sum", type)}).variable;
}

bool GatherKernel::find_contributions(Contributions& contributions, const ir::VariableSet& steady,
                                      bool hands_over_amounts) {
    return std::ranges::all_of(sources_, [&](Source& source) {
        std::optional<Contribution> found =
            contributions.of(source.tap->loops, source.sums, steady, hands_over_amounts);
        if (found) source.contribution = std::move(*found);
        return found.has_value();
    });
}

std::vector<Handover> GatherKernel::handovers() const {
    std::vector<Handover> all;
    for (const Source& source : sources_)
        all.insert(all.end(), source.contribution.handovers.begin(), source.contribution.handovers.end());
    return all;
}

std::size_t GatherKernel::work() const {
    std::size_t total = 0;
    for (const Source& source : sources_) total += float_work(source.contribution.code);
    return total;
}

std::array<StepIndex, 3> GatherKernel::grid() const {
    std::array<StepIndex, 3> sizes{};
    sizes.fill(formula_.constant(1));
    for (const GatheredArray* array : arrays_) {
        for (std::size_t axis = 0; axis < array->grid.extents.size(); ++axis)
            sizes[axis] = formula_.maximum(sizes[axis], array->grid.extents[axis]);
    }
    return sizes;
}

ExprPtr GatherKernel::number(StepIndex step) const {
    return ir::launch_value(formula_, "limit", step);
}

/// Leaves out the elements that a digit may reach by a carry, or the whole index by counting from the end.
void GatherKernel::keep_usual_flat(const Source& source, std::vector<StepInterval>& usual) const {
    ir::Formula& f = formula_;
    const ElementGrid& grid = *source.grid;
    const StepIndex one = f.constant(1);
    StepIndex lowest = f.constant(0), stride = one;
    for (std::size_t digit = 0; digit < usual.size(); ++digit) {
        const StepInterval& range = source.tap->maps[digit].range;
        stride = source.tap->preimages.range_of(grid.strides[digit]).value().low;
        lowest = f.add(lowest, f.multiply(range.low, stride));
        if (digit + 1 == usual.size()) break;
        usual[digit].low =
            f.maximum(usual[digit].low, f.add(f.subtract(range.high, grid.extents[digit]), one));
        usual[digit].high =
            f.minimum(usual[digit].high, f.subtract(f.add(range.low, grid.extents[digit]), one));
    }
    const StepIndex end =
        source.tap->wraps ? f.add(*grid.length, f.minimum(lowest, f.constant(0))) : *grid.length;
    usual.back().high = f.minimum(usual.back().high, f.subtract(f.divide(end, stride), one));
}

ExprPtr GatherKernel::is_usual() const {
    const std::array<StepIndex, 3> sizes = grid();
    std::vector<StepInterval> whole;
    for (std::size_t axis = 0; axis < arrays_[0]->grid.extents.size(); ++axis)
        whole.push_back({formula_.constant(0), formula_.subtract(sizes[axis], formula_.constant(1))});
    std::vector<StepInterval> usual = whole;
    for (const Source& source : sources_) {
        for (std::size_t digit = 0; digit < usual.size(); ++digit)
            source.tap->preimages.keep_usual(source.tap->maps[digit], usual[digit]);
        if (source.grid->length) keep_usual_flat(source, usual);
    }
    for (const GatheredArray* array : arrays_) {
        if (!array->grid.length) continue;
        const StepIndex stride = array->taps[0].preimages.range_of(array->grid.strides.back()).value().low;
        usual.back().high = formula_.minimum(
            usual.back().high,
            formula_.subtract(formula_.divide(*array->grid.length, stride), formula_.constant(1)));
    }
    ExprPtr holds = ir::truth(true);
    for (int axis = 0; axis < std::ssize(usual); ++axis) {
        if (usual[axis].low != whole[axis].low)
            holds = ir::both(holds, ir::binary(Op::GreaterEqual, ir::grid_id(axis), number(usual[axis].low)));
        if (usual[axis].high != whole[axis].high)
            holds = ir::both(holds, ir::binary(Op::LessEqual, ir::grid_id(axis), number(usual[axis].high)));
    }
    return holds;
}

/// `carried` is null, or else what this digit and the higher ones of a flat index must make up.
void GatherKernel::solve_digits(const Source& source, std::size_t solved, const ExprPtr& carried,
                                Search search, const Solution& solution, ir::Block& out,
                                const Continuation& next) const {
    const Tap& tap = *source.tap;
    if (solved == tap.maps.size()) return next(solution, out);
    const std::size_t digit = tap.order[solved];
    const auto solve = [&](const ExprPtr& value, const ExprPtr& rest, ir::Block& block) {
        tap.preimages.solve(tap.maps[digit], value, search, solution, block,
                            [&](const Solution& found, ir::Block& inner) {
                                solve_digits(source, solved + 1, rest, search, found, inner, next);
                            });
    };
    if (!carried) return solve(ir::grid_id(static_cast<int>(digit)), nullptr, out);
    if (digit + 1 == tap.maps.size()) return solve(carried, nullptr, out);
    const ExprPtr radix = number(source.grid->extents[digit]);
    tap.preimages.for_congruent(
        carried, radix, tap.maps[digit].range, out, [&](const ExprPtr& value, ir::Block& block) {
            solve(value,
                  ir::let(block, "carried", ir::binary(Op::FloorDivide, ir::subtract(carried, value), radix)),
                  block);
        });
}

void GatherKernel::add_source(const Source& source, Search search, const ir::Substitution& handed_over,
                              ir::Block& out) const {
    const Tap& tap = *source.tap;
    ir::VariableSet own = analysis::as_set(ir::assigned_in(source.contribution.code));
    for (const Sum& sum : sums_) own.erase(sum.variable.get());
    // The ids that the element does not settle are summed over.
    const Continuation contribute = [&](const Solution& solution, ir::Block& block) {
        const std::vector<Coordinate>& coordinates = tap.preimages.coordinates();
        const auto open = std::find_if(coordinates.rbegin(), coordinates.rend(),
                                       [&](const Coordinate& one) { return !solution.has(one.symbol); });
        if (open != coordinates.rend()) return tap.preimages.enumerate(*open, solution, block, contribute);
        ir::Substitution renamed = handed_over;
        for (std::size_t loop = 0; loop < tap.loops.size(); ++loop)
            renamed[tap.loops[loop]->target().get()] =
                ir::let(block, tap.loops[loop]->target()->name, solution.at(tap.counters[loop]));
        ir::Block code = ir::renamed_copy(source.contribution.code, renamed,
                                          [&](const ir::Variable& found) { return own.contains(&found); });
        ir::for_each_block(code, [&](ir::Block& inner) {
            for (ir::Statement& statement : inner) {
                for (ExprPtr& arg : statement.args) arg = solution.at(arg);
            }
        });
        ExprPtr holds = ir::truth(true);
        for (const ExprPtr& condition : solution.conditions) holds = ir::both(holds, solution.at(condition));
        ir::is_value(holds, 1) ? ir::append(block, std::move(code))
                               : block.push_back(usual_branch(holds, std::move(code)));
    };
    const Continuation search_elements = [&](const Solution& solution, ir::Block& block) {
        if (solution.values.size() < tap.outer.size())
            return tap.preimages.enumerate(tap.outer[solution.values.size()], solution, block,
                                           search_elements);
        const ElementGrid& grid = *source.grid;
        if (search == Search::Usual || !grid.length)
            return solve_digits(source, 0, nullptr, search, solution, block, contribute);
        ExprPtr whole = ir::index_constant(0);
        for (std::size_t digit = grid.extents.size(); digit-- > 0;)
            whole = ir::add(ir::multiply(whole, number(grid.extents[digit])),
                            ir::grid_id(static_cast<int>(digit)));
        if (!tap.wraps)
            return solve_digits(source, 0, ir::let(block, "element", whole), search, solution, block,
                                contribute);
        const ir::VariablePtr from_end = ir::variable("from_end", ir::int64, true);
        const ExprPtr length = ir::binary(Op::FloorDivide, number(*grid.length), grid.strides[0]);
        ir::Block body;
        solve_digits(source, 0,
                     ir::let(body, "element", ir::subtract(whole, ir::multiply(ir::read(from_end), length))),
                     search, solution, body, contribute);
        block.push_back(ir::count(from_end, ir::index_constant(0), ir::index_constant(2),
                                  ir::index_constant(1), std::move(body)));
        block.back().rarely_repeats = true;
    };
    search_elements({}, out);
}

void GatherKernel::add_updates(bool is_usual, ir::Block& out) const {
    for (const Sum& sum : sums_) {
        const ElementGrid& grid = sum.array->grid;
        ExprPtr index = ir::index_constant(0), is_inside = sum.first.channel.is_inside;
        for (auto axis = static_cast<int>(grid.extents.size()); axis-- > 0;) {
            index = ir::add(index, ir::multiply(ir::grid_id(axis), grid.strides[axis]));
            if (!grid.length)
                is_inside =
                    ir::both(is_inside, ir::binary(Op::Less, ir::grid_id(axis), number(grid.extents[axis])));
        }
        index = ir::add(index, sum.first.channel.offset);
        if (grid.length && !is_usual) is_inside = ir::binary(Op::Less, index, number(*grid.length));
        if (grid.length) index = ir::multiply(index, grid.unit);
        const ir::Statement& site = *sum.first.statement;
        ir::Statement update = make_update(Op::Add, {ir::read(sum.array->shadow), index, ir::truth(true)},
                                           site.member, ir::read(sum.variable), site.location);
        out.push_back(ir::is_value(is_inside, 1) ? std::move(update)
                                                 : usual_branch(is_inside, ir::block_of(std::move(update))));
    }
}

ir::Block GatherKernel::body(const ir::Substitution& handed_over) const {
    ir::Block out, usual, rare;
    for (const Sum& sum : sums_) out.push_back(ir::assign(sum.variable, ir::constant(sum.variable->type, 0)));
    const ExprPtr condition = is_usual();
    for (const Source& source : sources_) {
        add_source(source, Search::Usual, handed_over, usual);
        if (!ir::is_value(condition, 1)) add_source(source, Search::All, handed_over, rare);
    }
    const bool is_flat = arrays_[0]->grid.length.has_value();
    if (is_flat) {
        add_updates(true, usual);
        add_updates(false, rare);
    }
    ir::is_value(condition, 1) ? ir::append(out, std::move(usual))
                               : out.push_back(usual_branch(condition, std::move(usual), std::move(rare)));
    if (!is_flat) add_updates(false, out);
    ir::transform(out, [&](const ExprPtr& node) {
        if (node->op != Op::GridSize) return node;
        return ir::launch_value(formula_, "size",
                                formula_.number(ir::StepOp::GridSize, static_cast<int>(node->integer)));
    });
    return out;
}

}  // namespace clary::passes
