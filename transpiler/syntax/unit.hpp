// Python functions, and the objects that their free names stand for.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "manifest/element.hpp"
#include "transpiler/syntax/tree.hpp"

namespace clary::syntax {

/// The type of a parameter: from an argument, an annotation or a type string.
struct ParameterType {
    manifest::Element element;
    bool weak = false;             ///< A Python int or float (int64 or float64) or complex (complex128).
    bool is_numpy_double = false;  ///< An np.float64, which is weak too.
    int rank = 0;                  ///< Above 0 for an array.
    int pointers = 0;              ///< The number of `ptr_`.
    std::optional<manifest::Space> space;
    bool is_const = false;
    bool is_void = false;  ///< "void", or a pointer to it.
};

/// A Python object, as far as a kernel can use it.
struct Object {
    enum class Kind : std::uint8_t {
        Literal,  ///< `literal`; with `type`, a NumPy scalar other than np.float64.
        Tuple,    ///< `items`
        Range,    ///< `items`: start, stop and step.
        Table,    ///< A NumPy array: `type->element`, `shape`, and `bytes` in C order, up to max_table_bytes.
        Function,    ///< `function`
        Builtin,     ///< `text`: "math.sqrt", "numpy.sqrt", "cmath.exp", "builtins.abs", "cl.get_global_id".
        Type,        ///< `type`: a NumPy scalar type or dtype, a vector type, or `Array2D[float32]`.
        TypeString,  ///< `text`: what `define` was given for a parameter.
        Argument,    ///< A number known only at launch, of `type`. `text` names the captured parameter.
        Other,       ///< `text` says what it is: "a list", "the module 'os'". Using it is an error.
        Unreadable,  ///< A function with no source. `text` gives the cause and the way out.
    };

    Kind kind = Kind::Other;
    Literal literal;
    std::optional<ParameterType> type;
    std::vector<Object> items;
    std::vector<std::int64_t> shape;
    std::string bytes;  ///< Left empty when the table is too large.
    std::string text;
    std::size_t function = 0;  ///< A position in Unit::functions.
};

inline constexpr std::size_t max_table_bytes = 4096;

struct Function {
    std::string filename;
    int first_line = 1;              ///< The number of `lines[0]` in the file.
    std::vector<std::string> lines;  ///< With no line ends.
    Node tree;  ///< A FunctionDef or a Lambda. Its own defaults and annotations are ignored.

    /// The free names of the tree and of the functions nested in it that have a value in Python. A chain of
    /// attributes on a module, class or instance is listed by its dotted name ("np.pi", "config.grid.n"),
    /// down to the first object that is not Other; where an attribute is missing, the last one found is
    /// listed. A name that is not here may be one of `clary.cl`, which needs no import.
    std::map<std::string, Object> names;
    std::vector<std::string> visible_names;  ///< Other globals, for "did you mean".

    std::map<std::string, Object> defaults;
    std::map<std::string, Object> annotations;  ///< By parameter, and under "return".
};

struct Unit {
    std::vector<Function> functions;
};

}  // namespace clary::syntax
