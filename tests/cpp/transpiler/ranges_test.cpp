// Fuzzes the range analysis: a simplified program must do what the original does, wherever it claims to.
#include <doctest/doctest.h>

#include <cstdlib>
#include <random>

#include "tests/cpp/transpiler/interpreter.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/ir/walk.hpp"
#include "transpiler/passes/inspector.hpp"
#include "transpiler/passes/ranges/interior.hpp"
#include "transpiler/passes/ranges/prove.hpp"
#include "transpiler/passes/simplify/loops.hpp"
#include "transpiler/passes/simplify/split_variables.hpp"

namespace clary::tests {
namespace {

using namespace ir;

class Generator {
public:
    explicit Generator(unsigned seed) : random_(seed) {
        leaves_ = {grid_id(0),
                   grid_id(0),
                   grid_id(1),
                   grid_size(0),
                   launch_value(formula, "n", formula.argument(0, int64)),
                   launch_value(formula, "m", formula.argument(1, int64)),
                   extent_};
    }

    Block program() {
        Block start;
        for (int count = 0; count < 3; ++count) {
            const ExprPtr value = count == 0   ? index_constant(0)
                                  : count == 1 ? datum(int64, number(0))
                                               : number(2);
            start.push_back(assign(variables_.emplace_back(variable("v", int64)), value));
            leaves_.push_back(read(variables_.back()));
        }
        append(start, block(2, false));
        return start;
    }

    Launch launch() {
        const int size = below(9) + 1, wildness = below(2) == 0 ? 12 : 2;
        const auto near = [&]() -> std::int64_t {
            return below(wildness) == 0 ? extreme() : below(2) == 0 ? size : below(16) - 4;
        };
        const std::int64_t extent = below(20) == 0  ? manifest::largest_size
                                    : below(2) == 0 ? size
                                                    : below(80);
        Launch made{{size, below(3) + 1, 1}, {near(), near()}, extent, below(2) == 0};
        for (std::int64_t& value : made.data) value = near();
        return made;
    }

    Formula formula;

private:
    int below(int count) { return static_cast<int>(random_() % count); }

    /// Near the end of some integer type, or of what the analysis can follow.
    std::int64_t extreme() {
        constexpr int powers[] = {7, 8, 15, 31, 31, 32, 48, 55, 56, 62, 63, 63, 63};
        const Integer size = Integer{1} << powers[below(std::ssize(powers))];
        return static_cast<std::int64_t>(wrapped(int64, (below(2) == 0 ? size : -size) + below(5) - 3));
    }

    static ExprPtr datum(const Type& type, const ExprPtr& index) {
        const Variable data{.name = "data", .type = type.pointer(Space::Global), .parameter = 3};
        return load(type, read(std::make_shared<Variable>(data)), index, truth(true));
    }

    ExprPtr leaf() {
        constexpr Query queries[] = {Query::LocalId, Query::GroupId, Query::LocalSize, Query::GroupCount};
        const int choice = below(40);
        return choice == 0   ? index_constant(extreme())
               : choice == 1 ? query(queries[below(4)], 0)
               : choice < 11 ? index_constant(below(9) - 3)
                             : leaves_[below(static_cast<int>(leaves_.size()))];
    }

    /// One operation on two values of the same type.
    ExprPtr operation(const ExprPtr& first, const ExprPtr& second) {
        constexpr Op operations[] = {Op::Add,    Op::Add,         Op::Subtract,  Op::Subtract,  Op::Multiply,
                                     Op::Modulo, Op::FloorDivide, Op::Minimum,   Op::Maximum,   Op::BitAnd,
                                     Op::BitOr,  Op::BitXor,      Op::ShiftLeft, Op::ShiftRight};
        const Type& type = first->type;
        switch (below(20)) {
            case 0: return unary(below(4) == 0 ? Op::BitNot : Op::Negate, first);
            case 1: return cast(type, type.is_signed() ? absolute(first) : first);
            case 2:
                return binary(below(2) == 0 ? Op::Divide : Op::Remainder, first,
                              constant(type, 1 + below(7)));
            case 3: {
                const Op op = below(2) == 0 ? Op::ShiftLeft : Op::ShiftRight;
                return binary(op, first, constant(type, below(below(2) == 0 ? 4 : type.bits())), true);
            }
            default: return binary(operations[below(std::ssize(operations))], first, second);
        }
    }

    ExprPtr number(int depth) {
        if (depth == 0 || below(5) == 0) return leaf();
        constexpr Scalar others[] = {Scalar::Int32, Scalar::UInt32, Scalar::UInt64,
                                     Scalar::Int64, Scalar::UInt8,  Scalar::Int16};
        const ExprPtr first = number(depth - 1), second = number(depth - 1);
        const Type type{.scalar = others[below(6)]}, wide{.scalar = others[below(3)]};
        switch (below(16)) {
            case 0: return cast(int64, cast(type, first));
            case 1: return cast(int64, datum(type, first));
            case 2: return binary(Op::Wrap, first, extent_);
            case 3: return cast(int64, operation(cast(wide, first), cast(wide, second)));
            case 4: return cast(int64, operation(cast(wide, datum(type, first)), cast(wide, second)));
            case 5: return select(condition(depth - 1), first, second);
            case 6: return cast(int64, condition(depth - 1));
            case 7: return binary(Op::Modulo, add(leaves_[0], below(2) == 0 ? second : extent_), extent_);
            default: return operation(first, second);
        }
    }

    ExprPtr condition(int depth) {
        if (below(20) == 0) return flag_;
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
        const auto fixed = [&] { return below(4) == 0 ? index_constant(below(5)) : leaves_[below(7)]; };
        const ExprPtr radius = fixed(), other = add(fixed(), index_constant(below(3)));
        const bool is_window = below(4) == 0;
        const ExprPtr start = is_window ? subtract(leaves_[0], radius) : number(1),
                      stop = is_window ? add(leaves_[0], radius) : other;
        const int size = is_window ? 1 : below(3) == 0 ? -1 - below(2) : 1 + below(2);
        const ExprPtr step = below(5) == 0 ? fixed() : index_constant(size);
        leaves_.push_back(read(counter));
        Statement loop = count(counter, start, stop, step, block(depth - 1, true));
        leaves_.pop_back();
        loop.direction = !is_constant(step) || step->integer == 0 ? 0 : step->integer > 0 ? 1 : -1;
        loop.step_fits = is_value(step, 1) || is_value(step, -1);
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
                    made.push_back(assign(target, binary(below(3) != 0 ? Op::Add : Op::FloorDivide,
                                                         read(target), index_constant(2))));
                    made.push_back({.kind = StatementKind::Print,
                                    .args = {cast(int64, binary(Op::Less, read(target), leaf()))}});
                    break;
                case 2:
                    made.push_back(
                        {.kind = StatementKind::Check,
                         .args = {below(3) == 0 ? test : binary(Op::InRange, number(2), extent_)}});
                    break;
                case 3: made.push_back({.kind = StatementKind::Print, .args = {cast(int64, test)}}); break;
                case 4:
                    made.push_back(
                        {.kind = StatementKind::Print,
                         .args = {below(4) == 0 ? cast(float64, operation(leaves_[0], leaves_[below(7)]))
                                                : number(3)}});
                    break;
                case 5:
                    if (in_loop)
                        made.push_back(branch(test, {{.kind = below(2) == 0 ? StatementKind::Break
                                                                            : StatementKind::Continue}}));
                    break;
                case 6: made.push_back(counted_loop(depth)); break;
                case 7: {
                    Block body = block(depth - 1, true);
                    const bool counts = below(2) == 0;
                    if (counts) body.push_back(assign(target, add(read(target), index_constant(1))));
                    made.push_back({.kind = StatementKind::While,
                                    .args = {counts ? binary(Op::Less, read(target), leaf()) : test},
                                    .body = std::move(body)});
                    break;
                }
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
    ExprPtr extent_ = launch_value(formula, "extent", formula.number(StepOp::Extent));
    ExprPtr flag_ = read(std::make_shared<Variable>(
        Variable{.name = "flag", .type = boolean, .step = formula.argument(2, boolean)}));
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
    const transpiler::Inspection inspection{.verify = true};
    const passes::Inspector inspector(inspection, "seed " + std::to_string(seed));
    inspector.inspect("generating", original);
    inspector.run("structure-jumps", passes::structure_jumps, simplified);
    inspector.run("simplify-ranges", passes::simplify_ranges, simplified, formula, box, nullptr);
    inspector.run("split-variables", passes::split_variables, simplified);
    if (analysis == Analysis::Proved)
        inspector.run("prove-ranges", passes::simplify_ranges, simplified, formula, box, &prover);
    if (analysis == Analysis::Interior) {
        inspector.run("normalise-windows", passes::normalise_windows, simplified);
        box = passes::specialise_for_interior(simplified, formula, precondition);
        inspector.inspect("specialise-for-interior", simplified);
    }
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
    const auto programs = static_cast<unsigned>(wanted != nullptr ? std::stoul(wanted) : 1000);
    Tally tally;
    for (unsigned seed = 0; seed < programs; ++seed) compare(seed, analysis, tally);
    CHECK(tally.points > 2 * programs);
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
