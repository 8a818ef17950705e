#include "transpiler/ir/signatures.hpp"

#include <algorithm>

namespace clary::ir {
namespace {

constexpr std::size_t many = std::size_t{1} << 30;

constexpr std::pair<Op, Signature> operation_rows[] = {
    {Op::Constant, {"constant"}},
    {Op::Variable, {"variable"}},
    {Op::Symbol, {"symbol"}},
    {Op::Cast, {"cast", 1, 1}},
    {Op::Reinterpret, {"reinterpret", 1, 1}},
    {Op::Absolute, {"absolute", 1, 1}},
    {Op::Negate, {"negate", 1, 1, Typing::Same, "-"}},
    {Op::BitNot, {"bit_not", 1, 1, Typing::Same, "~"}},
    {Op::Not, {"not", 1, 1, Typing::Same, "not "}},
    {Op::Add, {"add", 2, 2, Typing::Same, "+"}},
    {Op::Subtract, {"subtract", 2, 2, Typing::Same, "-"}},
    {Op::Multiply, {"multiply", 2, 2, Typing::Same, "*"}},
    {Op::Divide, {"divide", 2, 2, Typing::Same, "/"}},
    {Op::Remainder, {"remainder", 2, 2, Typing::Same}},
    {Op::FloorDivide, {"floor_divide", 2, 2, Typing::Same, "//"}},
    {Op::Modulo, {"modulo", 2, 2, Typing::Same, "%"}},
    {Op::ShiftLeft, {"shift_left", 2, 2, Typing::Same, "<<"}},
    {Op::ShiftRight, {"shift_right", 2, 2, Typing::Same, ">>"}},
    {Op::BitAnd, {"bit_and", 2, 2, Typing::Same, "&"}},
    {Op::BitOr, {"bit_or", 2, 2, Typing::Same, "|"}},
    {Op::BitXor, {"bit_xor", 2, 2, Typing::Same, "^"}},
    {Op::Minimum, {"minimum", 2, 2, Typing::Same}},
    {Op::Maximum, {"maximum", 2, 2, Typing::Same}},
    {Op::Less, {"less", 2, 2, Typing::Compare, "<"}},
    {Op::LessEqual, {"less_equal", 2, 2, Typing::Compare, "<="}},
    {Op::Greater, {"greater", 2, 2, Typing::Compare, ">"}},
    {Op::GreaterEqual, {"greater_equal", 2, 2, Typing::Compare, ">="}},
    {Op::Equal, {"equal", 2, 2, Typing::Compare, "=="}},
    {Op::NotEqual, {"not_equal", 2, 2, Typing::Compare, "!="}},
    {Op::And, {"and", 2, 2, Typing::Same, "and"}},
    {Op::Or, {"or", 2, 2, Typing::Same, "or"}},
    {Op::Wrap, {"wrap", 2, 2, Typing::Same}},
    {Op::InRange, {"in_range", 2, 2, Typing::Compare}},
    {Op::Select, {"select", 3, 3}},
    {Op::Map, {"map", 1, 3}},
    {Op::Call, {"call", 0, many}},
    {Op::Support, {"support", 1, many}},
    {Op::Invoke, {"invoke", 0, many}},
    {Op::Swizzle, {"swizzle", 1, 1}},
    {Op::Construct, {"construct", 1, 16}},
    {Op::Load, {"load", 3, 3}},
    {Op::Address, {"address", 2, 2}},
    {Op::Distance, {"distance", 2, 2}},
    {Op::GridId, {"grid_id"}},
    {Op::GridSize, {"grid_size"}},
    {Op::Query, {"query"}},
    {Op::Custom, {"custom", 1, many}},
    {Op::Sealed, {"sealed", 1, 1, Typing::Same}},
    {Op::Cotangent, {"cotangent", 1, 1, Typing::Same}},
    {Op::Times, {"times", 2, 2, Typing::Same}},
    {Op::Over, {"over", 2, 2, Typing::Same}},
};

constexpr std::pair<StatementKind, Signature> statement_rows[] = {
    {StatementKind::Assign, {"assign", 1, 1}},
    {StatementKind::Store, {"store", 4, 4}},
    {StatementKind::Atomic, {"atomic", 4, 5}},
    {StatementKind::If, {"if", 1, 1}},
    {StatementKind::For, {"for", 3, 3}},
    {StatementKind::While, {"while", 1, 1}},
    {StatementKind::Break, {"break"}},
    {StatementKind::Continue, {"continue"}},
    {StatementKind::Return, {"return", 0, many}},
    {StatementKind::Invoke, {"invoke", 0, many}},
    {StatementKind::External, {"external", 0, many}},
    {StatementKind::Print, {"print", 0, many}},
    {StatementKind::Barrier, {"barrier", 1, 1}},
    {StatementKind::Fence, {"fence", 1, 1}},
    {StatementKind::Collective, {"collective", 1, 2}},
    {StatementKind::Check, {"check", 1, 6}},
    {StatementKind::Pending, {"pending"}},
};

template <typename Rows>
constexpr bool is_in_order(const Rows& rows) {
    int position = 0;
    for (const auto& row : rows) {
        if (static_cast<int>(row.first) != position++) return false;
    }
    return true;
}
static_assert(is_in_order(operation_rows) && std::end(operation_rows)[-1].first == Op::Over);
static_assert(is_in_order(statement_rows) && std::end(statement_rows)[-1].first == StatementKind::Pending);

constexpr std::string_view query_names[] = {"get_global_id",  "get_global_size", "get_local_id",
                                            "get_local_size", "get_group_id",    "get_num_groups"};
constexpr std::string_view atomic_names[] = {"add", "sub", "min",  "max",     "and",
                                             "or",  "xor", "xchg", "cmpxchg", "mul"};
constexpr std::string_view fence_names[] = {"mem_fence", "read_mem_fence", "write_mem_fence"};

template <typename Enumeration, std::size_t count>
std::optional<Enumeration> named_in(const std::string_view (&names)[count], std::string_view name) {
    const auto* found = std::ranges::find(names, name);
    return found == std::end(names) ? std::nullopt : std::optional(static_cast<Enumeration>(found - names));
}

}  // namespace

const Signature& signature_of(Op op) {
    return operation_rows[static_cast<int>(op)].second;
}

const Signature& signature_of(StatementKind kind) {
    return statement_rows[static_cast<int>(kind)].second;
}

std::string_view c_name(Query query) {
    return query_names[static_cast<int>(query)];
}

std::optional<Query> query_named(std::string_view c_name) {
    return named_in<Query>(query_names, c_name);
}

std::string_view c_name(AtomicOp op) {
    return atomic_names[static_cast<int>(op)];
}

std::optional<AtomicOp> atomic_named(std::string_view c_name) {
    return named_in<AtomicOp>(atomic_names, c_name);
}

std::string_view synchronising_function(const Statement& statement) {
    return statement.kind == StatementKind::Barrier ? "barrier"
                                                    : fence_names[static_cast<int>(statement.fence)];
}

}  // namespace clary::ir
