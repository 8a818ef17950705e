// The printer and the verifier.
#include <doctest/doctest.h>

#include "tests/cpp/transpiler/sketch.hpp"
#include "transpiler/ir/print.hpp"
#include "transpiler/ir/verify.hpp"
#include "transpiler/passes/inspector.hpp"

namespace clary::tests {

using namespace ir;

namespace {

/// Without the statement that the verifier quotes.
std::string complaint(const Block& block) {
    const std::string found = find_malformed(block).value_or("none");
    return found.substr(0, found.find(", in `"));
}

/// A node that the constructors would refuse or fold.
ExprPtr raw(Op op, const Type& type, Exprs args) {
    return std::make_shared<Expr>(Expr{.op = op, .type = type, .args = std::move(args)});
}

}  // namespace

TEST_CASE_FIXTURE(
    Sketch, "the printer shows blocks, types, guards and proofs, and numbers variables that share a name") {
    const VariablePtr k = variable("k", int64);
    const ExprPtr first = let(body, "x", binary(Op::Add, id, n, true));
    const ExprPtr second = let(body, "x", load(float32, a, first, binary(Op::Less, first, n)));
    body.push_back(branch(binary(Op::Less, second, one), {loop(k, n, {store(out, read(k), second)})},
                          {{.kind = StatementKind::Return}}));
    CHECK(to_text(kernel.function) ==
          "def sketch(out, a, n):\n"
          "    x: int64 = grid_id(0) +! n\n"
          "    x.2: float32 = a[x] where (x < n)\n"
          "    if x.2 < 1.0:\n"
          "        for k in range(0, n, 1):\n"
          "            out[k] = x.2\n"
          "    else:\n"
          "        return\n");
    CHECK(complaint(body) == "none");
}

TEST_CASE_FIXTURE(Sketch, "the verifier rejects bad types") {
    CHECK(complaint({store(out, id, raw(Op::Add, float32, {one, n}))}) ==
          "an operand differs in type from the result");
    CHECK(complaint({store(out, id, n)}) == "the pointer is to another type");
    CHECK(complaint({store(out, cast(int32, id), one)}) == "an index is an int64");
    CHECK(complaint({store(n, id, one)}) == "an access needs a pointer");
    CHECK(complaint({{.kind = StatementKind::If, .args = {n}}}) == "a condition is a bool");
    CHECK(complaint({{.targets = {variable("x", int32)}, .args = {n}}}) ==
          "an assignment has one target, of the value's type");
    CHECK(complaint({store(out, id, raw(Op::Select, float32, {truth(true), one, n}))}) ==
          "the arms differ in type");
}

TEST_CASE_FIXTURE(Sketch, "the verifier rejects bad arities") {
    CHECK(complaint({store(out, raw(Op::Add, int64, {n}), one)}) == "'add' has 1 operands, or a null one");
    CHECK(complaint({{.kind = StatementKind::Store, .args = {out, id, one}}}) ==
          "'store' has 3 operands, or a null one");
    CHECK(complaint({{.kind = StatementKind::While, .args = {nullptr}}}) ==
          "'while' has 1 operands, or a null one");
    CHECK(complaint({{.kind = StatementKind::Atomic,
                      .args = {out, id, truth(true), one},
                      .atomic = AtomicOp::CompareExchange}}) == "an atomic has too many or too few values");
}

TEST_CASE_FIXTURE(Sketch, "the verifier rejects bad scopes") {
    const VariablePtr k = variable("k", int64);
    const Statement use = store(out, read(k), one);
    CHECK(complaint({loop(k, n, {use})}) == "none");
    CHECK(complaint({use, assign(k, n)}) == "a variable is read outside its scope");
    CHECK(complaint({loop(k, n, {use}), use}) == "a variable is read outside its scope");
    CHECK(complaint({loop(k, n, {assign(k, n)})}) == "a loop's counter, stop or step is assigned in it");
    CHECK(complaint({{.kind = StatementKind::Break}}) == "a jump is outside any loop");
    CHECK(complaint({{.kind = StatementKind::While, .args = {truth(true)}}, use}) == "none");
    CHECK(
        complaint(
            {{.kind = StatementKind::While, .args = {truth(true)}, .body = {{.kind = StatementKind::Break}}},
             use}) == "a variable is read outside its scope");
    CHECK_FALSE(find_malformed({use}, std::array{k}));
}

TEST_CASE_FIXTURE(Sketch, "an inspector dumps what a pass left, and then names the pass that broke it") {
    std::string dumped;
    const transpiler::Inspection inspection{
        .verify = true,
        .dump = [&](const std::string& name, const std::string& text) { dumped = name + ": " + text; }};
    const auto spoil = [&](Block& block) { block.push_back(store(out, id, n)); };
    CHECK_THROWS_WITH(passes::Inspector(inspection, "sketch").within("wide").run("spoil", spoil, body),
                      "a bug in Clary: the IR is malformed after sketch.wide.spoil: the pointer is to "
                      "another type, in `out[grid_id(0)] = n`");
    CHECK(dumped == "sketch.wide.spoil: out[grid_id(0)] = n\n");
}

}  // namespace clary::tests
