// The name and the operands of each operation and statement. The printer and the verifier read these.
#pragma once

#include <optional>
#include <string_view>

#include "transpiler/ir/ir.hpp"

namespace clary::ir {

/// How the types of an operation's operands relate to its own.
enum class Typing : std::uint8_t {
    Own,      ///< By a rule of its own, or by none.
    Same,     ///< All have the result's type.
    Compare,  ///< They have one type, and the result has a bool in each lane.
};

struct Signature {
    std::string_view name;
    std::size_t least = 0;  ///< Operands.
    std::size_t most = 0;
    Typing typing = Typing::Own;
    std::string_view symbol = {};  ///< If it is written as an operator.
};

const Signature& signature_of(Op op);
const Signature& signature_of(StatementKind kind);

/// "get_local_id"
std::string_view c_name(Query query);
std::optional<Query> query_named(std::string_view c_name);
/// What follows "atomic_": "add", "cmpxchg".
std::string_view c_name(AtomicOp op);
std::optional<AtomicOp> atomic_named(std::string_view c_name);
/// Of a Barrier or a Fence.
std::string_view synchronising_function(const Statement& statement);

}  // namespace clary::ir
