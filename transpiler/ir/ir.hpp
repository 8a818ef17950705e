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
    bool is_elastic =
        false;          ///< Private memory for an array of unknown size, with a share of a fixed budget.
    std::string bytes;  ///< Of a table.

    int parameter = -1;  ///< Of the kernel, if it arrives as one, or points to one.
    StepIndex step =
        -1;  ///< If it starts as a number of the launch. Of a pointer: the bytes of its scratch memory.
};
using VariablePtr = std::shared_ptr<const Variable>;

/// Operands have one type, except where a comment says otherwise. Vectors work lane by lane.
enum class Op : std::uint8_t {
    Constant,  ///< `integer` or `real`, in every lane.
    Variable,
    Symbol,       ///< `text`, a name in C.
    Cast,         ///< As in C. From a scalar to a vector, it fills every lane.
    Reinterpret,  ///< The operand's bits as another type of the same size.

    // Integers wrap around, unless `no_overflow` is set.
    Absolute,  ///< Of a signed integer, as the unsigned one of its width.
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
    ShiftLeft,    ///< As in NumPy.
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

    Wrap,     ///< An index, counted from the end of an extent if it is negative.
    InRange,  ///< Whether an index is at least 0, and below an extent.
    Select,   ///< With a scalar condition, only one of the other two is evaluated.

    Map,   ///< The OpenCL function `builtin`, which works lane by lane. Operands may differ in scalar type.
    Call,  ///< Any other C function `text`.
    Support,  ///< Clary's own C function `text`, lane by lane.
    Invoke,   ///< `function`, which has one result and no effects.

    Swizzle,    ///< The lanes of a vector that the hexadecimal digits of `text` name.
    Construct,  ///< A vector from scalars and shorter vectors.

    /// Zero where the guard fails. `text` selects a member, as in ".mass". A vector of a pointer's scalars
    /// reads neighbouring elements, and then the guard may be a mask.
    Load,
    Address,   ///< Where the member `text` of an element lives.
    Distance,  ///< The elements from the right pointer to the left one.

    GridId,    ///< The user's get_global_id(`integer`).
    GridSize,  ///< The user's get_global_size(`integer`).
    Query,     ///< What the device answers to `query` about dimension `integer`.

    // The rest exist only while a kernel is differentiated. See passes/derivatives/marks.hpp.
    /// The first operand, with a derivative of its own. Pairs follow: a value that it depends on, and the
    /// slope. `text` names the helper, if a pullback gave those. A `function` takes their place: from the
    /// cotangent and the other operands, it gives that of each value.
    Custom,
    Sealed,     ///< The operand, which no derivative may pass through. `text` says why.
    Cotangent,  ///< The operand, a constant, which a pullback is called with.
    Times,      ///< A product in which a zero wins over an infinity or a nan.
    Over,       ///< Likewise a quotient, for a zero dividend or an infinite divisor.
};

/// OpenCL's work-item functions. They speak of the real launch, which a schedule may make unlike the grid.
enum class Query : std::uint8_t { GlobalId, GlobalSize, LocalId, LocalSize, GroupId, GroupCount };

struct Builtin;
struct Expr;
using ExprPtr = std::shared_ptr<const Expr>;
using Exprs = std::vector<ExprPtr>;

struct Expr {
    Op op = Op::Constant;
    Query query = Query::GlobalId;

    // What some pass has proved.
    bool no_overflow = false;     ///< The result of the arithmetic or the cast fits its type.
    bool count_in_range = false;  ///< A shift's count is at least 0, and less than the width.
    bool aligned = false;         ///< A load of neighbouring elements is aligned as a vector.

    bool is_old_value = false;  ///< The load of the element that its statement, an Update, changes.

    // What `make` works out from the operands.
    bool reads_memory = false;    ///< Anywhere in the tree.
    bool from_arguments = false;  ///< As for a variable.
    int size = 1;                 ///< Nodes in the tree.

    Type type;
    Exprs args;  ///< The operands, for code that treats them all alike. ir/signatures.cpp counts them.
    Integer integer = 0;
    double real = 0;
    std::string text;
    const Builtin* builtin = nullptr;  ///< The row of a Map, and of a Call or a Support that has one.
    VariablePtr variable;
    FunctionPtr function;

    const ExprPtr& operand() const { return args[0]; }  ///< The only one, or a function's first.
    const ExprPtr& left() const { return args[0]; }
    const ExprPtr& right() const { return args[1]; }
    // Of a Select.
    const ExprPtr& condition() const { return args[0]; }
    const ExprPtr& if_true() const { return args[1]; }
    const ExprPtr& if_false() const { return args[2]; }
    // Of a Load. An Address has the first two.
    const ExprPtr& pointer() const { return args[0]; }
    const ExprPtr& index() const { return args[1]; }
    const ExprPtr& guard() const { return args[2]; }
};

enum class StatementKind : std::uint8_t {
    Assign,  ///< target = value
    Store,   ///< pointer[index] = value, where the guard holds. `member` and `aligned` are as for a Load.
    Atomic,  ///< The same by `atomic`. Its target, if it has one, takes the old value.
    If,      ///< `body` if the condition holds, else `otherwise`.
    /// The target counts from start to stop by step. Nothing else assigns it, and the body changes neither
    /// the stop nor the step.
    For,
    While,
    Break,
    Continue,
    Return,    ///< args: results
    Invoke,    ///< `function`. targets: results
    External,  ///< The C function `text` from the includes. targets: the result, or none
    Print,     ///< printf with the format `text`
    Barrier,   ///< Waits for the work-group. args: OpenCL's flags
    Fence,     ///< Orders the accesses that `fence` names. args: OpenCL's flags
    /// target = `collective` of the scalar value over the work-group. All its work-items must get here, as to
    /// a barrier, but it orders none of their accesses. See passes/simplify/collectives.hpp.
    Collective,
    /// Records `fault` unless the condition holds. Up to two int64 for its message follow the condition.
    /// After finish_checks there are two, and then the grid's three ids.
    Check,
    Pending,  ///< Stands for the statements in `pending`. Only while a function is being typed.
};

/// CompareExchange takes the expected value before the new one.
enum class AtomicOp : std::uint8_t {
    Add,
    Subtract,
    Minimum,
    Maximum,
    And,
    Or,
    Xor,
    Exchange,
    CompareExchange,
    Multiply
};

/// Work-items are in OpenCL's order, with the first dimension fastest.
enum class Collective : std::uint8_t {
    /// All the values, by `combine`. An int64 may follow the value: then each run of that many work-items is
    /// a
    /// team with a result of its own. It is a power of two, the same for the whole launch, that divides the
    /// group.
    Reduce,
    Scan,       ///< The values up to this work-item's own, by `combine`.
    Broadcast,  ///< The value of the work-item at the int64 position that follows it, or zero if there is
                ///< none.
};

enum class Fence : std::uint8_t { All, Reads, Writes };

struct Fault {
    manifest::FaultKind kind = manifest::FaultKind::Index;
    std::vector<std::string> message;
    std::string subject;       ///< What is checked, for `explain`.
    bool is_unsigned = false;  ///< Whether the first value is a uint64.
    std::string exception;     ///< As in manifest::FaultSite.
};

/// Marks a Store such as `a[k] += v`, which must act as one step if other points update the same element.
struct Update {
    std::string array;  ///< As the user wrote it.
    /// A store with a target gives it the old value. With this, the store serves only to keep other points
    /// from getting the same, and is left out where there are none.
    bool only_claims = false;

    // What analysis/ownership.hpp finds.
    StepIndex is_own = -1;   ///< Positive for the launches in which no other point updates the element,
    ExprPtr provided;        ///< as long as this holds at the statement.
    std::string why_shared;  ///< Empty if it is likely to be the point's own.
};

struct Statement;
using Block = std::vector<Statement>;

struct Statement {
    StatementKind kind = StatementKind::Assign;
    std::vector<VariablePtr> targets;
    Exprs args;  ///< The operands, for code that treats them all alike. ir/signatures.cpp counts them.
    Block body;
    Block otherwise;
    AtomicOp atomic = AtomicOp::Add;
    Fence fence = Fence::All;
    Collective collective = Collective::Reduce;
    /// Add, Multiply, Minimum, Maximum, BitAnd, BitOr, BitXor, And or Or. As in NumPy, a nan wins.
    Op combine = Op::Add;
    std::string text;
    std::string member;
    bool aligned = false;
    int direction = 0;            ///< The sign of a loop's step, if it is known.
    bool step_fits = false;       ///< Stepping cannot overflow.
    bool rarely_repeats = false;  ///< A loop that is not worth unrolling.
    bool is_usual = false;        ///< An if whose condition holds for all points but those at the edges.
    FunctionPtr function;
    std::shared_ptr<const Fault> fault;
    std::shared_ptr<const Update> update;
    std::shared_ptr<Block> pending;
    base::Location location;

    bool writes_memory() const { return kind == StatementKind::Store || kind == StatementKind::Atomic; }

    const VariablePtr& target() const { return targets[0]; }
    VariablePtr& target() { return targets[0]; }
    // Of an Assign, a Store, an Atomic or a Collective.
    const ExprPtr& value() const { return args[writes_memory() ? 3 : 0]; }
    ExprPtr& value() { return args[writes_memory() ? 3 : 0]; }
    // Of an If, a While or a Check.
    const ExprPtr& condition() const { return args[0]; }
    ExprPtr& condition() { return args[0]; }
    // Of a Store or an Atomic.
    const ExprPtr& pointer() const { return args[0]; }
    ExprPtr& pointer() { return args[0]; }
    const ExprPtr& index() const { return args[1]; }
    ExprPtr& index() { return args[1]; }
    const ExprPtr& guard() const { return args[2]; }
    ExprPtr& guard() { return args[2]; }
    // Of a For.
    const ExprPtr& start() const { return args[0]; }
    ExprPtr& start() { return args[0]; }
    const ExprPtr& stop() const { return args[1]; }
    ExprPtr& stop() { return args[1]; }
    const ExprPtr& step() const { return args[2]; }
    ExprPtr& step() { return args[2]; }
};

/// Where a load, a store or an atomic reaches.
struct Access {
    ExprPtr pointer;
    ExprPtr index;
    ExprPtr guard;
};

template <typename Node>
Access access_of(const Node& node) {
    return {node.pointer(), node.index(), node.guard()};
}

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
    std::vector<manifest::Assumption> assumptions;
    bool takes_any_rank = false;  ///< Whether it picks the axes of its grid as it runs.
    bool keeps_order = false;  ///< Whether no schedule may reorder its sums, since a fused kernel would not.
    bool repeats_exactly = false;  ///< Whether it must get the very bits that another kernel does.
    base::Location location;
};

}  // namespace clary::ir
