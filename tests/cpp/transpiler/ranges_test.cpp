// Fuzzes the range analysis: a simplified program must do what the original does, wherever it claims to.
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

#include <cstdlib>
#include <random>

#include "tests/cpp/transpiler/interpreter.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/ir/walk.hpp"
#include "transpiler/passes/interior.hpp"
#include "transpiler/passes/loops.hpp"
#include "transpiler/passes/prove.hpp"
#include "transpiler/passes/split_variables.hpp"
#include "transpiler/passes/variant.hpp"

namespace clary::tests {
namespace {

using namespace ir;

class Generator {
public:
    explicit Generator(unsigned seed) : random_(seed) {
        leaves_ = {axis_query(Op::GridId, 0),
                   axis_query(Op::GridId, 0),
                   axis_query(Op::GridId, 1),
                   axis_query(Op::GridSize, 0),
                   passes::launch_value(formula, "n", formula.argument(0, int64)),
                   passes::launch_value(formula, "m", formula.argument(1, int64)),
                   extent_};
    }

    Block program() {
        Block start;
        for (int count = 0; count < 3; ++count) {
            const ExprPtr value = count == 0 ? index_constant(0) : number(2);
            start.push_back(assign(variables_.emplace_back(variable("v", int64)), value));
            leaves_.push_back(read(variables_.back()));
        }
        append(start, block(2, false));
        return start;
    }

    Launch launch() {
        const int size = below(9) + 1;
        const auto near = [&]() -> std::int64_t {
            constexpr std::int64_t far[] = {INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN,
                                            std::int64_t{1} << 32};
            return below(12) == 0 ? far[below(5)] : below(2) == 0 ? size : below(16) - 4;
        };
        Launch made{{size, below(3) + 1, 1}, {near(), near()}, below(2) == 0 ? size : below(80)};
        for (std::int64_t& value : made.data) value = near();
        return made;
    }

    Formula formula;

private:
    int below(int count) { return static_cast<int>(random_() % count); }

    ExprPtr number(int depth) {
        if (depth == 0 || below(5) == 0)
            return below(4) == 0 ? index_constant(below(9) - 3)
                                 : leaves_[below(static_cast<int>(leaves_.size()))];
        constexpr Op operations[] = {Op::Add,      Op::Add,         Op::Subtract, Op::Subtract,
                                     Op::Multiply, Op::FloorDivide, Op::Modulo,   Op::Minimum,
                                     Op::Maximum,  Op::BitAnd,      Op::BitOr,    Op::BitXor};
        constexpr Scalar narrow[] = {Scalar::Int32, Scalar::UInt32, Scalar::UInt8, Scalar::Int16,
                                     Scalar::UInt64};
        const ExprPtr first = number(depth - 1);
        const Type type{.scalar = narrow[below(5)]};
        switch (below(14)) {
            case 0: return cast(int64, cast(type, first));
            case 1: return cast(int64, load(type, data_, first, truth(true)));
            case 2: return binary(Op::Wrap, first, extent_);
            case 3:
                return binary(below(2) == 0 ? Op::ShiftLeft : Op::ShiftRight, first, index_constant(below(4)),
                              true);
            case 4:
                return cast(int64, add(cast(type.bits() < 32 ? int32 : type, first),
                                       constant(type.bits() < 32 ? int32 : type, 2)));
            case 5: {
                const ExprPtr test = condition(depth - 1);
                return select(test, first, number(depth - 1));
            }
            default: {
                const Op op = operations[below(12)];
                return binary(op, first, number(depth - 1));
            }
        }
    }

    ExprPtr condition(int depth) {
        const int choice = below(depth > 0 ? 10 : 7);
        const ExprPtr first = choice < 7 ? number(1) : condition(depth - 1);
        if (choice < 6) return binary(static_cast<Op>(static_cast<int>(Op::Less) + choice), first, number(1));
        if (choice == 6) return binary(Op::InRange, first, extent_);
        return choice == 9 ? negation(first)
                           : binary(choice == 7 ? Op::And : Op::Or, first, condition(depth - 1));
    }

    Statement counted_loop(int depth) {
        const VariablePtr counter = variable("k", int64);
        // The body may change a variable, but not the loop's stop or step.
        const ExprPtr start = number(1), stop = below(2) == 0
                                                    ? add(leaves_[below(7)], index_constant(below(3)))
                                                    : index_constant(below(5));
        const int step = below(3) == 0 ? -1 - below(2) : 1 + below(2);
        leaves_.push_back(read(counter));
        Statement loop = count(counter, start, stop, index_constant(step), block(depth - 1, true));
        leaves_.pop_back();
        loop.direction = step > 0 ? 1 : -1;
        return loop;
    }

    Block block(int depth, bool in_loop) {
        Block made;
        for (int left = 2 + below(3); left > 0; --left) {
            const VariablePtr& target = variables_[below(3)];
            const ExprPtr test = condition(2);
            switch (below(depth > 0 ? 11 : 6)) {
                case 0: made.push_back(assign(target, number(2))); break;
                case 1:
                    made.push_back(assign(target, binary(below(2) == 0 ? Op::Add : Op::FloorDivide,
                                                         read(target), index_constant(2))));
                    break;
                case 2:
                    made.push_back({.kind = Do::Check, .args = {binary(Op::InRange, number(2), extent_)}});
                    break;
                case 3: made.push_back({.kind = Do::Print, .args = {cast(int64, test)}}); break;
                case 4: made.push_back({.kind = Do::Print, .args = {number(3)}}); break;
                case 5:
                    if (in_loop)
                        made.push_back(branch(test, {{.kind = below(2) == 0 ? Do::Break : Do::Continue}}));
                    break;
                case 6: made.push_back(counted_loop(depth)); break;
                case 7:
                    made.push_back({.kind = Do::While, .args = {test}, .body = block(depth - 1, true)});
                    break;
                case 8: {
                    // How `a and b` looks when b needs statements.
                    const VariablePtr flag = variable("flag", boolean);
                    made.push_back(assign(flag, test));
                    made.push_back(branch(below(2) == 0 ? read(flag) : negation(read(flag)),
                                          {assign(flag, condition(1))}));
                    made.push_back(branch(read(flag), block(depth - 1, in_loop)));
                    break;
                }
                default: {
                    Block body = block(depth - 1, in_loop);
                    made.push_back(
                        branch(test, std::move(body), below(2) == 0 ? Block{} : block(depth - 1, in_loop)));
                }
            }
        }
        return made;
    }

    std::mt19937 random_;
    ExprPtr extent_ = passes::launch_value(formula, "extent", formula.number(StepOp::Extent));
    ExprPtr data_ = read(variable("data", int64.pointer(Space::Global)));
    Exprs leaves_;
    std::vector<VariablePtr> variables_;
};

enum class Analysis : std::uint8_t { EveryLaunch, Proved, Interior };

struct Tally {
    std::size_t points = 0;
    std::size_t size_before = 0;
    std::size_t size_after = 0;
};

void compare(unsigned seed, Analysis analysis, Tally& tally) {
    Generator generator(seed);
    Formula& formula = generator.formula;
    const Block original = generator.program();
    Block simplified = original;
    passes::Precondition precondition;
    passes::Prover prover(formula, precondition);
    passes::Box box = passes::whole_grid(formula);
    passes::structure_jumps(simplified);
    passes::simplify_ranges(simplified, formula, box);
    passes::split_variables(simplified);
    if (analysis == Analysis::Proved) passes::simplify_ranges(simplified, formula, box, &prover);
    if (analysis == Analysis::Interior)
        box = passes::specialise_for_interior(simplified, formula, precondition);
    const StepIndex holds = precondition.step(formula);
    tally.size_before += size_of(original);
    tally.size_after += size_of(simplified);

    for (int trial = 0; trial < 8; ++trial) {
        const Launch launch = generator.launch();
        const std::vector<std::int64_t> steps = launch.evaluate(formula);
        if (steps[holds] <= 0) continue;
        for (std::int64_t x = steps[box.low[0]]; x <= steps[box.high[0]]; ++x) {
            for (std::int64_t y = steps[box.low[1]]; y <= steps[box.high[1]]; ++y) {
                Interpreter before(launch, steps, {x, y, 0}), after(launch, steps, {x, y, 0});
                before.run(original);
                after.run(simplified);
                ++tally.points;
                if (before.trace != after.trace || after.broke_a_promise)
                    FAIL("seed ", seed, ", trial ", trial, ", point ", x, " ", y);
            }
        }
    }
}

void fuzz(Analysis analysis) {
    const char* wanted = std::getenv("CLARY_RANGE_PROGRAMS");
    const auto programs = static_cast<unsigned>(wanted != nullptr ? std::stoul(wanted) : 400);
    Tally tally;
    for (unsigned seed = 0; seed < programs; ++seed) compare(seed, analysis, tally);
    CHECK(tally.points > 5 * programs);
    CHECK(tally.size_after < tally.size_before);
}

}  // namespace

TEST_CASE("what is simplified for every launch holds for every launch") {
    fuzz(Analysis::EveryLaunch);
}

TEST_CASE("what is proved holds where the precondition does") {
    fuzz(Analysis::Proved);
}

TEST_CASE("the interior's code is right for the points of its box") {
    fuzz(Analysis::Interior);
}

}  // namespace clary::tests
