#include "transpiler/analysis/accesses.hpp"

#include <algorithm>

#include "transpiler/analysis/indices.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/ir/walk.hpp"

namespace clary::analysis {
namespace {

Stride stride_along(const Indices& indices, Polynomial index, int axis) {
    const auto term = index.extract(std::vector{axis});
    if ((indices.axes_of(index) & 1U << axis) != 0) return Stride::Far;
    if (!term) return Stride::None;
    const std::int64_t step = term.mapped();
    return step == 1 || step == -1 ? Stride::Unit : step >= -4 && step <= 4 ? Stride::Short : Stride::Far;
}

}  // namespace

std::optional<ir::Integer> constant_trips(const ir::Statement& loop) {
    if (loop.kind != ir::Do::For || !std::all_of(loop.args.begin(), loop.args.end(), ir::is_constant) ||
        loop.args[2]->integer == 0)
        return std::nullopt;
    const ir::Integer step = loop.args[2]->integer, span = loop.args[1]->integer - loop.args[0]->integer;
    return std::max<ir::Integer>((span + step - (step > 0 ? 1 : -1)) / step, 0);
}

std::vector<Access> find_accesses(ir::Block body) {
    constexpr int short_loop = 9;
    std::vector<Access> accesses;
    Indices indices(Indices::Mode::Guess);
    std::unordered_map<const ir::Block*, Access> inherited;
    indices.walk(body, [&](ir::Block& block, std::size_t position) {
        const ir::Statement& statement = block[position];
        const Access here = inherited[&block];
        Access inner = here;
        if (const ir::Integer trips = constant_trips(statement).value_or(short_loop + 1);
            ir::is_loop(statement) && trips > short_loop) {
            ++inner.loops;
        } else if (ir::is_loop(statement)) {
            inner.repeats = std::min(inner.repeats * static_cast<int>(trips), 1 << 16);
        }
        inherited[&statement.body] = inherited[&statement.otherwise] = inner;
        const auto note = [&](const ir::Exprs& args, bool writes) {
            if (args[0]->type.pointee_space() != ir::Space::Global) return;
            Polynomial index = indices.of(args[1]);
            Access access{.bytes = ir::size_of(args[0]->type.pointee()),
                          .writes = writes,
                          .loops = here.loops,
                          .repeats = here.repeats,
                          .offset = take_constant(index)};
            for (int axis = 0; axis < 3; ++axis) access.strides[axis] = stride_along(indices, index, axis);
            accesses.push_back(access);
        };
        for (const ir::ExprPtr& arg : statement.args) {
            ir::for_each_expr(arg, [&](const ir::ExprPtr& expr) {
                if (expr->op == ir::Op::Load) note(expr->args, false);
            });
        }
        if (statement.kind == ir::Do::Store || statement.kind == ir::Do::Atomic) note(statement.args, true);
    });
    return accesses;
}

}  // namespace clary::analysis
