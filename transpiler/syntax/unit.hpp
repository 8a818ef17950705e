// Python functions, and the objects that their free names stand for.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "manifest/element.hpp"
#include "manifest/sampling.hpp"
#include "transpiler/syntax/tree.hpp"

namespace clary::syntax {

/// The type of a parameter: from an argument, an annotation or a type string.
struct ParameterType {
    manifest::Element element;
    bool weak = false;             ///< A Python int or float (int64 or float64) or complex (complex128).
    bool is_numpy_double = false;  ///< An np.float64, which is weak too.
    int rank = 0;                  ///< Above 0 for an array, unless it `is_zero_d`.
    bool is_zero_d = false;        ///< An array with no axes, which is passed as memory and not as a number.
    int pointers = 0;              ///< The number of `ptr_`.
    std::optional<manifest::Space> space;
    bool is_const = false;
    std::optional<manifest::Sampling> sampling;  ///< Of the array of a texture.
};

/// A Python object, as far as a kernel can use it.
struct Object {
    enum class Kind : std::uint8_t {
        Literal,   ///< `literal`; with `type`, a NumPy scalar other than np.float64.
        Tuple,     ///< `items`
        List,      ///< `items`
        Range,     ///< `items`: start, stop and step.
        Slice,     ///< `items`: start, stop and step, each of which may be None.
        Class,     ///< `position`, in Unit::classes.
        Instance,  ///< Of the class at `position`. `items` are its fields.
        /// A functools.partial or a bound method. `items`: the function, then its arguments, the last of
        /// which are for the `keywords`.
        Partial,
        Table,  ///< A NumPy array: `type->element`, `shape`, and `bytes` in C order, up to max_table_bytes.
        Function,    ///< `position`, in Unit::functions.
        Builtin,     ///< `text`: "math.sqrt", "numpy.sqrt", "cmath.exp", "builtins.abs", "cl.get_global_id".
        Type,        ///< `type`: a NumPy scalar type or dtype, a vector type, or `Array2D[float32]`.
        TypeString,  ///< `text`: what `define` was given for a parameter.
        Argument,    ///< A number or an array that each launch passes, of `type`. `text` names the captured
                     ///< parameter.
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
    std::vector<std::string> keywords;
    std::size_t position = 0;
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
    /// listed. A name that is not here may be one of `clary.cl`, which needs no import. A name such as ".std"
    /// is the library's function for that method of arrays.
    std::map<std::string, Object> names;
    std::vector<std::string> visible_names;  ///< Other globals, for "did you mean".

    std::map<std::string, Object> defaults;
    std::map<std::string, Object> annotations;  ///< By parameter, and under "return".
    /// One of Clary's own, which stands for a function of NumPy or SciPy. Its errors point at its caller.
    bool is_library = false;
    bool returns_pullback = false;  ///< Whether it is under `custom_gradient`.
};

/// A class whose instances a kernel can hold.
struct Class {
    /// A member of an Enum is an Instance with the one field "value". A member of an IntEnum is an integer.
    enum class Kind : std::uint8_t { NamedTuple, Dataclass, Enum, IntEnum };

    Kind kind = Kind::Dataclass;
    std::string name;
    std::vector<std::string> fields;
    std::vector<std::string> parameters;      ///< The fields that the constructor takes, in its order.
    std::map<std::string, Object> defaults;   ///< By field.
    std::map<std::string, Object> factories;  ///< By field, what is called for its default.
    bool is_frozen = false;
    /// The attributes of the class that some function names, and the special methods that its author wrote. A
    /// function among them is a method, unless one of the sets below has its name.
    std::map<std::string, Object> attributes;
    std::set<std::string> properties;
    std::set<std::string> static_methods;
    std::set<std::string> class_methods;
    std::vector<Object> values;  ///< Of an enumeration's members.
};

struct Unit {
    std::vector<Function> functions;
    std::vector<Class> classes;
};

}  // namespace clary::syntax
