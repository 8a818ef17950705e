// The state of typing: a Context for a request, and a Frame for each function that is being specialised.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <unordered_map>

#include "transpiler/base/fail.hpp"
#include "transpiler/base/limits.hpp"
#include "transpiler/notes.hpp"
#include "transpiler/request.hpp"
#include "transpiler/sema/state/call.hpp"
#include "transpiler/sema/state/lessons.hpp"
#include "transpiler/sema/state/parts.hpp"
#include "transpiler/sema/state/value.hpp"

namespace clary::sema {

namespace problem = base::problem;

/// The plain form has thin pointers, contiguous arrays and no checks.
enum class Form : std::uint8_t { Plain, Tuned };

struct Specialisation {
    ir::FunctionPtr function;
    /// A tuple: what it returns, then each object that it changes. The leaves that are neither constants nor
    /// `supplied` are the function's results, in order.
    Value result;
    bool has_effects = false;
    int block_depth = 0;
    std::size_t operations = 0;
    std::vector<Value> arguments;  ///< Kept, because the key holds addresses within them.
    /// What the function's last parameters stand for: memory that each call provides, or a kernel's
    /// parameter.
    std::vector<ir::VariablePtr> supplied;
    std::vector<Handle> objects;  ///< Its tokens for the lists and instances among its arguments, in order.
    std::set<Handle> written;
    std::map<Handle, std::set<Handle>> origins;  ///< For the handles in the result, all that they may be.
    std::map<std::size_t, Need> needs;           ///< By parameter.
};

struct Frame;

/// How the layers below the walk run Python functions.
struct Callbacks {
    Value (*call)(Frame&, const Value& callee, Call) = nullptr;
    /// None if the class of `self` has no such method.
    std::optional<Value> (*call_method)(Frame&, const Value& self, const std::string& name,
                                        std::vector<Value>) = nullptr;
};

/// Owns the Sources that locations in the IR point to, so it must outlive the IR.
struct Context {
    const transpiler::Request& request;
    Form form = Form::Plain;
    Callbacks callbacks;
    std::size_t elastic_bytes = base::limits::elastic_bytes;
    Lessons lessons;
    std::function<void(ir::Function&)> finish_helper;  ///< Its last chance to change.
    std::set<std::string, std::less<>> included_names;
    std::map<const Node*, base::Source> sources;
    std::map<std::string, Specialisation> specialisations;
    std::map<std::string, ir::VariablePtr> tables;

    // Of the kernel in hand.
    ir::Kernel* kernel = nullptr;
    transpiler::KernelNotes* notes = nullptr;  ///< Only for the simulator.
    bool checked = false;
    bool differentiates = false;
    Type real = ir::float32;
    Type weak_float = ir::float32;  ///< What holds a weak float that is not a constant.
    bool weak_float_too_narrow = false;
    bool has_float64 = true;
    bool asks_for_float64 = false;  ///< Whether it has a double that is not just a Python scalar.
    std::map<std::string, Value> captured_arguments;
    transpiler::LaunchFacts launch;
    std::map<LaunchNumber, std::int64_t> compiled_in;
    std::size_t elastic_length = 1;  ///< The elements that each array of unknown size has room for.
    bool has_rules = false;          ///< Whether it has made a Computed with a rule.
    /// All that is assigned to each integer or pointer variable, in any order.
    std::unordered_map<ir::VariablePtr, ir::Exprs> flows;
    std::size_t operations = 0;
    int syntax_depth = 0;
};

/// What a local name holds at one point. A null pointer to one means that no path has assigned it.
struct Binding {
    Value value;
    bool maybe_unassigned = false;
    /// Why it cannot be read: two things that it may be, which have no common type, or else one cause.
    std::vector<std::string> conflict;
    const base::Problem* problem = nullptr;  ///< For one cause.
    Lessons remedy;                          ///< What would avoid the conflict.
};
using Bindings = std::vector<const Binding*>;

/// One way into a point where paths meet.
struct Edge {
    Bindings bindings;
    std::shared_ptr<ir::Block> code;  ///< Runs on this path alone, last.
};

struct Local {
    std::string name;
    std::optional<Type> declared;
    bool annotated = false;   ///< Whether an annotation declared it. That drops no fraction, unlike new_int.
    bool reassigned = false;  ///< Whether the function's body assigns it.
    bool addressed = false;   ///< Whether ADDR is applied to it.
    std::optional<Value> cell;
    std::vector<ir::VariablePtr> variables;  ///< One for each leaf and type that it has had.
    ir::VariablePtr assigned_flag;
};

struct LoopEdges {
    std::vector<Edge> breaks;
    std::vector<Edge> continues;
    bool unrolled = false;
};

struct Exit {
    Value value;
    std::shared_ptr<ir::Block> code;
    const Node* node = nullptr;
    Bindings bindings;
    bool has_failed = false;  ///< Whether it follows a fault, so that its value does not count.
};

/// Tells apart the places where paths meet in one function.
using JoinPoint = int;

/// Where paths meet, an array may be copied and an object gets a new token. Such a stand-in is the same thing
/// as one of its origins in Python, so a change to either must not be seen through the other.
struct StandIn {
    JoinPoint point = -1;
    std::string owner;  ///< Which part of which value it is there.
    std::optional<JoinKey> key;
    std::set<Handle> origins;
    std::vector<Value> views;  ///< The arrays in memory that were copied.
    /// Whether some path has a number for it. That fills the constant extents, and makes the others 1.
    bool may_be_number = false;
    /// For an item that an index has just picked: when it is which object.
    std::vector<std::pair<ExprPtr, Handle>> alternatives;
};

struct Frame {
    Context& context;
    const syntax::Function& home;
    const Node& tree;
    const base::Source& source;
    Frame* caller = nullptr;
    std::string signature;  ///< Of this specialisation.
    std::string calling;    ///< Of the one that it is making.

    const Node* node = &tree;  ///< Where errors point.
    ir::Block* block = nullptr;
    bool reachable = true;
    int effects = 0;  ///< Counts the statements that can change the value of an expression made earlier.
    bool has_effects = false;  ///< Whether the caller can see any.

    int block_depth = 0;
    int deepest_block = 0;

    std::vector<Local> locals;
    std::unordered_map<std::string, std::size_t> slots;
    Bindings bindings;
    std::deque<Binding> binding_store;

    std::map<const Node*, std::string>
        assigned_names;  ///< By the expression assigned, for arrays and lambdas.
    /// For each def and lambda: whether all its closures here are this call's own, and none an argument.
    std::map<const Node*, bool> makes_closure;
    std::map<Handle, std::size_t> loops_around_array;

    std::vector<LoopEdges*> loops;
    std::string unrolled_path;  ///< Tells apart the copies of a loop inside loops over tuples.
    std::map<std::pair<const Node*, std::string>, Bindings> loop_heads;
    int provisional = 0;  ///< The loops around, whose types may not be final.
    std::optional<base::CompileError> deferred;
    std::vector<Exit> exits;
    std::set<const Node*> last_statements;  ///< Those after which the function ends.

    std::vector<ir::VariablePtr>* parameters = nullptr;  ///< Of a helper.
    bool parameters_may_alias = false;
    std::map<std::size_t, Need> needs;
    std::vector<Handle> objects;  ///< The lists and instances that it was passed.
    std::set<Handle> written;     ///< The memory and the objects of others that it changes.
    std::map<Handle, StandIn> stand_ins;
    std::map<std::pair<const Node*, std::string>, JoinPoint> loop_points;
    JoinPoint join_points = 0;
    bool has_changed_objects = false;
    Handle spared;  ///< A stand-in that the write in hand leaves as it is.

    std::optional<base::Location> pinned_location;  ///< Where errors point, in place of `node`.
    bool is_quiet = false;                          ///< Whether it takes no notes for now.

    /// Whether an integer may be a member of an IntEnum.
    bool names_int_enum() const {
        return std::ranges::count(context.request.unit.classes, syntax::Class::Kind::IntEnum,
                                  &syntax::Class::kind) > 0;
    }
    bool tuned() const { return context.form == Form::Tuned; }
    base::Location location() const;

    [[noreturn]] void raise(const base::Problem& kind, fmt::format_args arguments) const;
    template <typename... Arguments>
    [[noreturn]] void fail(const base::Problem& kind, const Arguments&... arguments) const {
        raise(kind, fmt::make_format_args(arguments...));
    }
    [[noreturn]] void expected(std::string_view what, const Value& found,
                               std::string_view way_out = {}) const;

    void emit(ir::Statement statement);
    /// For a statement that the function's caller could observe.
    void emit_effect(ir::Statement statement);
    /// Leaves room for statements that are not known yet.
    std::shared_ptr<ir::Block> emit_pending();
    /// Records `fault` unless `condition` holds. Nothing in an unchecked kernel.
    void check(const ExprPtr& condition, ir::Fault fault, ir::Exprs values = {});
    /// The same, whether or not the kernel is checked.
    void always_check(const ExprPtr& condition, ir::Fault fault, ir::Exprs values = {});

    /// Starts typing again, unless the lessons are known already.
    void learn(Lessons lessons) const;
    void note_flow(const ir::VariablePtr& target, const ExprPtr& source) const;
    void spend(std::size_t operations);
    void reach_depth(int depth);

    /// An expression with the same value that is cheap to repeat.
    ExprPtr share(const ExprPtr& expr, const std::string& name = "t");
    Value share(Value value, const std::string& name = "t");
    /// The value as it is now, whatever is assigned or stored later.
    Value freeze(Value value, const std::string& name = "t");
    /// The Python text of a node, for messages.
    std::string text_of(const Node& part) const;
    /// The name that the expression in hand is assigned to, if it is.
    std::string assigned_name(const std::string& otherwise) const;
};

/// Points errors at a node while it lives.
class LocationScope {
public:
    LocationScope(Frame& frame, const Node& node);
    ~LocationScope();
    LocationScope(const LocationScope&) = delete;
    LocationScope& operator=(const LocationScope&) = delete;

private:
    Frame& frame_;
    const Node* outer_;
};

/// Sends statements to an inner block while it lives.
class BlockScope {
public:
    /// With no `levels`, the statements will not be nested.
    BlockScope(Frame& frame, ir::Block& block, int levels = 1);
    ~BlockScope();
    BlockScope(const BlockScope&) = delete;
    BlockScope& operator=(const BlockScope&) = delete;

private:
    Frame& frame_;
    ir::Block* outer_;
    int levels_;
};

/// Keeps Python's order of evaluation. Expressions are evaluated where they are used, so one that a later
/// operand's effects could change is moved into a temporary, at the point where it was made.
class OrderGuard {
public:
    explicit OrderGuard(Frame& frame)
        : frame_(&frame), position_(frame.block->size()), effects_(frame.effects) {}
    /// Of several guards in one block, use the latest first.
    void protect(Value& value) const;

private:
    Frame* frame_;
    std::size_t position_;
    int effects_;
};

}  // namespace clary::sema
