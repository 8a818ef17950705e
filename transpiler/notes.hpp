// What typing decided at each piece of syntax, for the simulator, which runs the Python itself.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "manifest/element.hpp"
#include "transpiler/syntax/tree.hpp"

namespace clary::transpiler {

struct NotedType {
    /// "none", "text", "number", "tuple", "array", "pointer", "range", "iterator", "function", "builtin",
    /// "type" or "foreign". A number may be complex or a vector. An array of rank 0 is one element in memory.
    std::string_view kind;
    manifest::Element element;
    int rank = 0;                  ///< Of an array. Of a pointer, its number of levels.
    bool literal = false;          ///< A Python constant, which is held whole.
    bool quotient = false;         ///< Of integers, so that rounding it is exact.
    std::string text;              ///< The name of a built-in or of something in C.
    std::vector<NotedType> parts;  ///< Of a tuple.

    bool operator==(const NotedType& other) const = default;
};

/// The roles are:
///   "reached"    the statement was typed, so it can run
///   "place"      what the expression stands for, which may be in memory; `name` spells a constant
///   "value"      the same, once read; of an augmented assignment, the operator's result
///   "parameter"  the variable `name`, as the function starts
///   "returned"   the function's result
///   "assigned"   the variable `name`, after this assignment
///   "merged"     the variable `name` takes this type where the paths out of this syntax meet
///   "repeated"   the same, at the head of this loop
///   "callee"     `name` is the key of the specialisation that is called
///   "arguments"  those of a built-in, as a tuple; `name` lists the keywords that it takes
///   "operation"  `name` is the OpenCL function or the operator that a built-in comes down to
///   "operands"   the type that such a function converts its arguments to
///   "compared"   two numbers and the type that they are compared in, as a tuple
///   "lanes"      a vector, and in `name`, an attribute, a space and the lanes that it picks
struct Note {
    std::string_view role;
    syntax::Span span;
    std::string copy;  ///< Inside loops over tuples, the position in each: ".0.2".
    std::string name;
    NotedType type;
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
