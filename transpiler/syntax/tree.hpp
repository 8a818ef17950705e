// The untyped tree: Python's `ast`, with one node type.
#pragma once

#include <complex>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "transpiler/base/integer.hpp"

namespace clary::syntax {

/// Lines count from 1, in the function's file. Columns count bytes of UTF-8 from 0, as `ast` does.
struct Span {
    int line = 0;
    int column = 0;
    int end_line = 0;
    int end_column = 0;
};

/// Holds every int64 and uint64. The exporter saturates larger integers at +-2^126.
using base::Integer;

/// `std::monostate` is None.
using Literal = std::variant<std::monostate, bool, Integer, double, std::complex<double>, std::string>;

/// Each comment gives the node's `text`, then its children. `x?` may be Absent, and `x*` repeats.
enum class Kind : std::uint8_t {
    Absent,
    Block,        ///< statement*
    Unsupported,  ///< text: the name of the `ast` class, such as "Try" or "Dict".

    FunctionDef,  ///< text: name. Parameters, Block, return annotation?, decorator*
    Lambda,       ///< Parameters, expression
    Parameters,   ///< Parameter*
    /// text: name; literal: one of the strings "", "/" (positional only), "=" (keyword only), "*" and "**".
    /// annotation?, default?
    Parameter,

    Assign,      ///< value, target+
    AugAssign,   ///< text: as BinOp. target, value
    AnnAssign,   ///< target, annotation, value?
    If,          ///< test, Block, Block
    While,       ///< test, Block, Block
    For,         ///< target, iterable, Block, Block
    Return,      ///< value?
    Assert,      ///< test, message?
    Raise,       ///< exception?
    Match,       ///< subject, Case*
    Expression,  ///< value
    Break,
    Continue,
    Pass,

    Constant,   ///< literal
    Name,       ///< text: the name
    Attribute,  ///< text: the attribute. value
    Subscript,  ///< value, index
    Slice,      ///< lower?, upper?, step?
    Tuple,      ///< text: "list" for a list. item*. A bytes constant is a tuple of its integers.
    Ellipsis,
    Comprehension,   ///< text: "list" or "generator". item, Clause+
    Starred,         ///< value
    BinOp,           ///< text: the operator as written, such as "//". left, right
    UnaryOp,         ///< text: "-", "+", "~" or "not". operand
    BoolOp,          ///< text: "and" or "or". operand, operand+
    Compare,         ///< left, Comparator+
    Comparator,      ///< text: "<", "not in", "is" and so on. right
    IfExp,           ///< test, value if true, value if false
    NamedExpr,       ///< Name, value
    Call,            ///< function, (argument | Keyword)*
    Keyword,         ///< text: the name, empty for `**`. value
    JoinedStr,       ///< (Constant | FormattedValue)*
    FormattedValue,  ///< text: the conversion, "", "r", "s" or "a". value, JoinedStr? (the format)

    Clause,  ///< target, iterable, condition*
    Case,    ///< Pattern, guard?, Block
    /// text: "value", with an expression; "or" or "sequence", with Pattern*; "as", with Name?, Pattern?
    Pattern,
};

struct Node {
    Kind kind = Kind::Absent;
    Span span;
    std::string text;
    Literal literal;
    std::vector<Node> children;

    const Node& operator[](std::size_t index) const { return children.at(index); }
    explicit operator bool() const { return kind != Kind::Absent; }
};

/// The deepest tree that is accepted. An exporter cuts a deeper one there, with an Unsupported node whose
/// text is "TooDeep". Each `elif` and each operator of a chain is one level or two.
inline constexpr int max_depth = 1000;

/// The kind that has this name in the enumeration.
std::optional<Kind> kind_named(std::string_view name);

/// Throws std::invalid_argument unless every node has the children that its kind lists.
void validate(const Node& root);

}  // namespace clary::syntax
