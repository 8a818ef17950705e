// Footprints of IR that is written by hand. tests/scheduling/test_footprints.py has those of real kernels.
#include <doctest/doctest.h>

#include "tests/cpp/transpiler/sketch.hpp"
#include "transpiler/analysis/describe_kernel.hpp"
#include "transpiler/analysis/footprints.hpp"

namespace clary::tests {

using namespace ir;

namespace {

std::string footprints_text(const Kernel& kernel) {
    return analysis::to_text(analysis::find_footprints(kernel), kernel);
}

}  // namespace

TEST_CASE_FIXTURE(Sketch, "a constant distance is the nearest whole number of rows, and then of columns") {
    const ExprPtr site = add(multiply(id, index_constant(64)), grid_id(1));
    for (int distance = -200; distance <= 200; ++distance) {
        body = {store(out, plus(site, distance), one)};
        const analysis::Region region =
            analysis::find_footprints(kernel).at(0).touches.at(0).region.value_or(analysis::Region{});
        REQUIRE(region.rest);
        CHECK(is_value(region.rest, 0));
        CHECK(64 * region.offsets[0].low + region.offsets[1].low == distance);
        CHECK(std::abs(region.offsets[1].low) <= 32);
    }
}

TEST_CASE_FIXTURE(Sketch, "a while loop's condition sees the index of every trip") {
    const VariablePtr k = variable("k", int64);
    body = {assign(k, id),
            {.kind = StatementKind::While,
             .args = {binary(Op::Less, at(a, read(k)), one)},
             .body = {assign(k, plus(read(k), 1))}}};
    CHECK(footprints_text(kernel) ==
          "out: unused\n"
          "a: reads anywhere\n");
}

TEST_CASE_FIXTURE(Sketch, "a vector access covers its neighbours") {
    body = {store(out, id, lane(load(float32.with_lanes(4), a, plus(id, -1), truth(true)), 0))};
    CHECK(footprints_text(kernel) ==
          "out: writes (0) with strides (1)\n"
          "a: reads (-1 to 2) with strides (1)\n");
}

TEST_CASE_FIXTURE(Sketch, "a pointer that may be either array may reach anywhere in both") {
    const ExprPtr either_array = let(body, "p", select(binary(Op::Less, id, n), out, a));
    body.push_back(store(either_array, id, one));
    CHECK(footprints_text(kernel) ==
          "out: writes anywhere\n"
          "a: writes anywhere\n");
}

TEST_CASE_FIXTURE(Sketch, "footprints and the manifest agree on what is read and written") {
    const ExprPtr other_name = let(body, "p", a);
    body.push_back(store(out, id, at(other_name, n)));
    CHECK(footprints_text(kernel) ==
          "out: writes (0) with strides (1)\n"
          "a: reads (0) with strides (0), plus n\n");
    const manifest::Kernel described = analysis::describe_kernel(kernel);
    for (const analysis::Footprint& footprint : analysis::find_footprints(kernel)) {
        CHECK(footprint.reads() == described.parameters.at(footprint.parameter).reads);
        CHECK(footprint.writes() == described.parameters.at(footprint.parameter).writes);
    }
}

}  // namespace clary::tests
