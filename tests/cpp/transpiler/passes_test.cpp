// Passes by themselves: IR in, and its text out.
#include <doctest/doctest.h>

#include "tests/cpp/transpiler/sketch.hpp"
#include "transpiler/ir/print.hpp"
#include "transpiler/ir/verify.hpp"
#include "transpiler/passes/ranges/ranges.hpp"
#include "transpiler/passes/simplify/dead_code.hpp"
#include "transpiler/passes/simplify/join_stores.hpp"
#include "transpiler/passes/simplify/loops.hpp"
#include "transpiler/passes/simplify/split_variables.hpp"
#include "transpiler/passes/widen/replicate.hpp"
#include "transpiler/passes/widen/vectorize.hpp"

namespace clary::tests {

using namespace ir;

namespace {

std::string verified_text(const Block& block) {
    CHECK(find_malformed(block).value_or("").empty());
    return to_text(block);
}

}  // namespace

TEST_CASE_FIXTURE(Sketch, "remove_dead_code drops an unused value, and the loop that this empties") {
    const ExprPtr used = let(body, "used", at(a, id));
    body.push_back(loop(variable("k", int64), n, {assign(variable("unused", float32), used)}));
    body.push_back(store(out, id, used));
    passes::remove_dead_code(body);
    CHECK(verified_text(body) ==
          "used: float32 = a[grid_id(0)]\n"
          "out[grid_id(0)] = used\n");
}

TEST_CASE_FIXTURE(Sketch, "split_variables parts two uses of one name") {
    const VariablePtr x = variable("x", int64);
    body = {assign(x, id), store(out, read(x), one), assign(x, n), store(a, read(x), one)};
    passes::split_variables(body);
    CHECK(verified_text(body) ==
          "x: int64 = grid_id(0)\n"
          "out[x] = 1.0\n"
          "x.2: int64 = n\n"
          "a[x.2] = 1.0\n");
}

TEST_CASE_FIXTURE(Sketch, "join_stores joins stores to one element, and no others") {
    Block apart{branch(binary(Op::Less, id, n), {store(out, id, one)}, {store(out, n, one)})};
    const std::string before = to_text(apart);
    passes::join_stores(apart);
    CHECK(verified_text(apart) == before);

    body = {branch(binary(Op::Less, id, n), {store(out, id, one)}, {store(out, id, at(a, id))})};
    passes::join_stores(body);
    CHECK(verified_text(body) ==
          "if grid_id(0) < n:\n"
          "    stored: float32 = 1.0\n"
          "else:\n"
          "    stored = a[grid_id(0)]\n"
          "out[grid_id(0)] = stored\n");
}

TEST_CASE_FIXTURE(Sketch, "unroll_short_loops writes out a short loop, and leaves a long one") {
    for (const int trips : {2, 10}) {
        const VariablePtr k = variable("k", int64);
        body.push_back(loop(k, index_constant(trips), {store(out, read(k), one)}));
    }
    passes::unroll_short_loops(body, 1);
    CHECK(verified_text(body) ==
          "out[0] = 1.0\n"
          "out[1] = 1.0\n"
          "for k in range(0, 10, 1):\n"
          "    out[k] = 1.0\n");
}

TEST_CASE_FIXTURE(Sketch, "simplify_ranges drops the wrapping of an index only where it cannot be negative") {
    body = {store(out, binary(Op::Wrap, id, n), at(a, binary(Op::Wrap, plus(id, -1), n)))};
    passes::simplify_ranges(body, kernel.formula, passes::whole_grid(kernel.formula));
    CHECK(verified_text(body) == "out[grid_id(0)] = a[wrap(grid_id(0) +! -1, n)]\n");
}

TEST_CASE_FIXTURE(Sketch, "replicate repeats what differs between the points, and shares the rest") {
    const ExprPtr shared = let(body, "shared", at(a, n));
    body.push_back(store(out, id, shared));
    passes::replicate(body, 0, 2);
    CHECK(verified_text(body) ==
          "shared: float32 = a[n]\n"
          "out[grid_id(0)] = shared\n"
          "out[grid_id(0) +! 1] = shared\n");
}

TEST_CASE_FIXTURE(Sketch, "vectorize makes neighbouring accesses one") {
    body = {store(out, id, at(a, id))};
    REQUIRE(passes::can_vectorize(body, 0));
    passes::vectorize(body, 0, 4);
    CHECK(verified_text(body) ==
          "lanes: float4 = a[grid_id(0), 4 lanes]\n"
          "out[grid_id(0), 4 lanes] = lanes\n");
}

}  // namespace clary::tests
