// What typing decided at each piece of syntax, for the simulator, which runs the Python itself.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "manifest/element.hpp"
#include "transpiler/syntax/tree.hpp"

namespace clary::transpiler {

struct NotedType {
    /// "none", "text", "number", "tuple", "list", "instance", "class", "partial", "slice", "array",
    /// "pointer", "range", "iterator", "function", "builtin", "type" or "foreign". A number may be complex or
    /// a vector, and a tuple may be a named one. An array of rank 0 is one element in memory.
    std::string_view kind;
    manifest::Element element;
    int rank = 0;                     ///< Of an array. Of a pointer, its number of levels.
    bool literal = false;             ///< A Python constant, which is held whole.
    bool quotient = false;            ///< Of integers, so that rounding it is exact.
    bool zero_d = false;              ///< An element in memory that is an array to the user.
    bool computed = false;            ///< An array that is not in memory.
    bool can_change = false;          ///< A list or an instance whose every name sees a change.
    int of_class = -1;                ///< A position in Unit::classes.
    std::string text;                 ///< The name of a built-in or of something in C.
    std::vector<std::int64_t> shape;  ///< Of an array. An extent that is no constant is -1.
    std::vector<NotedType> parts;     ///< Of a tuple, a list or an instance.

    bool operator==(const NotedType& other) const = default;
};

/// A variable that the code cannot name, such as the total of a comprehension, has a dot before its name.
enum class Role : std::uint8_t {
    Reached,    ///< The statement, the case or the clause was typed, so it can run.
    Place,      ///< What the expression stands for, which may be in memory. `name` spells a constant.
    Value,      ///< The same, once read. Of an augmented assignment, the operator's result or the array.
    Updated,    ///< The operator's result for one element of that array.
    Parameter,  ///< The variable `name`, as the function starts.
    Returned,   ///< The function's result.
    Assigned,   ///< The variable `name`, after this assignment.
    Merged,  ///< The variable `name` has this type after this syntax, where paths meet or an object changed.
    Repeated,  ///< The same, at the head of this loop.
    Lanes,     ///< A vector, and in `name`, an attribute, a space and the lanes that it picks.

    // Those that are made during a call go inside its note.
    Call,       ///< What is called, and the result, as a tuple.
    Method,     ///< The property or special method `name` is called. The one Call inside says how.
    Callee,     ///< `name` is the key of the specialisation that is called.
    Mapped,     ///< The built-in is applied to each element. The other notes are about one of them.
    Output,     ///< The result of a built-in, before it is stored in `out`.
    Arguments,  ///< Those of a built-in, as a tuple. `name` lists the keywords that it takes.
    Operation,  ///< `name` is the OpenCL function or the operator that a built-in, or an update, comes down
                ///< to.
    Operands,   ///< The type that such a function converts its arguments to. Of `@`, the products.
    Compared,   ///< Two numbers and the type that they are compared in, as a tuple.
};

struct Note {
    Role role = Role::Reached;
    syntax::Span span;
    std::string copy;  ///< Inside loops over tuples, the position in each: ".0.2".
    std::string name;
    NotedType type;
    std::vector<Note> inner;  ///< Of a Call or a Method.
};

/// One specialisation of a function.
struct FunctionNotes {
    std::size_t home = 0;  ///< The position in Unit::functions of the function, or of the one that holds it.
    syntax::Span span;
    std::vector<Note> notes;
};

/// By specialisation. The kernel's own key is empty.
using KernelNotes = std::map<std::string, FunctionNotes>;

}  // namespace clary::transpiler
