// The typed IR: a structured tree of statements, over immutable expressions that have no effects.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "manifest/manifest.hpp"
#include "transpiler/base/location.hpp"
#include "transpiler/ir/formula.hpp"
#include "transpiler/ir/type.hpp"

namespace clary::ir {

struct Function;
using FunctionPtr = std::shared_ptr<const Function>;

/// A variable is known by its address. Every path assigns it before reading it.
struct Variable {
    std::string name;
    Type type;
    bool temporary = false;       ///< The user did not name it.
    bool fixed = false;           ///< It has one value throughout its function.
    bool from_arguments = false;  ///< Its value comes from Python scalar arguments and constants alone.
    bool read_only = false;       ///< A pointer that is declared const.

    /// Memory that the function owns, or a table: the variable points to it, and is never assigned.
    std::size_t length = 0;
    bool cell = false;  ///< One element, which the user sees as a variable whose address is taken.
    std::string bytes;  ///< Of a table.

    int parameter = -1;   ///< Of the kernel, if it arrives as one, or points to one.
    StepIndex step = -1;  ///< If it starts as a number of the launch.
};
using VariablePtr = std::shared_ptr<const Variable>;

/// Operands have one type, except where a comment says otherwise. Vectors work lane by lane.
enum class Op : std::uint8_t {
    Constant,  ///< `integer` or `real`, in every lane.
    Variable,
    Symbol,  ///< `text`, a name in C.
    Cast,    ///< As in C. From a scalar to a vector, it fills every lane.

    // Integers wrap, unless `exact` says that the result fits.
    Negate,
    BitNot,
    Not,
    Add,  ///< Also a pointer and an int64.
    Subtract,
    Multiply,
    Divide,       ///< As in C. An integer divisor is positive.
    Remainder,    ///< Likewise.
    FloorDivide,  ///< As in Python, but an integer divided by zero is zero.
    Modulo,       ///< Likewise.
    ShiftLeft,    ///< As in NumPy; with `exact`, the count is less than the width.
    ShiftRight,
    BitAnd,
    BitOr,
    BitXor,
    Minimum,  ///< As Python's.
    Maximum,

    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Equal,
    NotEqual,
    And,  ///< On scalars, the second operand is evaluated only if needed.
    Or,

    Wrap,     ///< index, extent: the index, counted from the end if it is negative.
    InRange,  ///< index, extent: whether 0 <= index < extent.
    Select,   ///< condition, if true, if false. With a scalar condition, only one of them is evaluated.

    Map,      ///< The OpenCL built-in `text`, which works lane by lane. Operands may differ in scalar type.
    Call,     ///< Any other C function `text`.
    Support,  ///< Clary's own C function `text`, lane by lane.
    Invoke,   ///< `function`, which has one result and no effects.

    Swizzle,    ///< The lanes of a vector that the hexadecimal digits of `text` name.
    Construct,  ///< A vector from scalars and shorter vectors.

    /// pointer, index, guard: zero where the guard fails. `text` selects a member, as in ".mass". A vector of
    /// a pointer's scalars reads neighbouring elements; `exact` says that they are aligned as a vector.
    /// Then the guard may be a mask.
    Load,
    Address,  ///< pointer, index: where the element's member `text` lives.

    GridId,    ///< The user's get_global_id(`integer`).
    GridSize,  ///< The user's get_global_size(`integer`).
    Query,     ///< The device's work-item function `text` of dimension `integer`.
};

struct Expr;
using ExprPtr = std::shared_ptr<const Expr>;
using Exprs = std::vector<ExprPtr>;

struct Expr {
    Op op = Op::Constant;
    bool exact = false;
    bool reads_memory = false;    ///< Anywhere in the tree.
    bool from_arguments = false;  ///< As for a variable.
    int size = 1;                 ///< Nodes in the tree.
    Type type;
    Exprs args;
    Integer integer = 0;
    double real = 0;
    std::string text;
    VariablePtr variable;
    FunctionPtr function;
};

enum class Do : std::uint8_t {
    Assign,  ///< targets: one. args: value
    Store,   ///< args: pointer, index, guard, value. `member` and `exact` are as for Load.
    Atomic,  ///< The operation `text`. targets: the old value, or none. args: pointer, index, guard, operands
    If,      ///< args: condition. `body`, `otherwise`
    /// targets: the counter, which nothing else assigns. args: start, stop, step; the body changes neither
    /// of the last two. `direction` is the step's sign if known; `exact` says that stepping cannot overflow.
    For,
    While,  ///< args: condition
    Break,
    Continue,
    Return,    ///< args: results
    Invoke,    ///< `function`. targets: results. args
    External,  ///< The C function `text` from the includes. targets: the result, or none. args
    Print,     ///< printf with the format `text`. args
    Barrier,   ///< The C function `text`, which is barrier or a fence. args: flags
    Check,     ///< Records `fault` unless the condition holds. args: condition, up to two int64
    Pending,   ///< Stands for the statements in `pending`. Only while a function is being typed.
};

struct Fault {
    manifest::FaultKind kind = manifest::FaultKind::Index;
    std::vector<std::string> message;
    std::string subject;       ///< What is checked, for `explain`.
    bool is_unsigned = false;  ///< Whether the first value is a uint64.
};

struct Statement;
using Block = std::vector<Statement>;

struct Statement {
    Do kind = Do::Assign;
    std::vector<VariablePtr> targets;
    Exprs args;
    Block body;
    Block otherwise;
    std::string text;
    std::string member;
    int direction = 0;
    bool exact = false;
    bool rarely_repeats = false;  ///< A loop that is not worth unrolling.
    FunctionPtr function;
    std::shared_ptr<const Fault> fault;
    std::shared_ptr<Block> pending;
    base::Location location;
};

struct Function {
    std::string name;
    std::vector<VariablePtr> parameters;
    std::vector<Type> results;
    Block body;
};

/// A kernel as the user wrote it. Passes rewrite its body and extend its formula.
struct Kernel {
    Function function;
    std::vector<manifest::Parameter> parameters;
    Formula formula;
    bool takes_any_rank = false;  ///< Whether it picks the axes of its grid as it runs.
    base::Location location;
};

}  // namespace clary::ir
