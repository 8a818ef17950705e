#include "transpiler/syntax/tree.hpp"

#include <array>
#include <stdexcept>

namespace clary::syntax {
namespace {

/// One letter for each child: Block, statement, expression, optional expression, Parameters, parameter,
/// Comparator, argument, Name, clause (l), case, part of a pattern (t). `repeated` is the letter of any
/// further children.
struct Shape {
    std::string_view name;
    std::string_view children;
    char repeated = 0;
};

constexpr std::array<Shape, 44> shapes{{
    {"Absent", ""},
    {"Block", "", 's'},
    {"Unsupported", ""},
    {"FunctionDef", "PBo", 'e'},
    {"Lambda", "Pe"},
    {"Parameters", "", 'p'},
    {"Parameter", "oo"},
    {"Assign", "ee", 'e'},
    {"AugAssign", "ee"},
    {"AnnAssign", "eeo"},
    {"If", "eBB"},
    {"While", "eBB"},
    {"For", "eeBB"},
    {"Return", "o"},
    {"Assert", "eo"},
    {"Raise", "o"},
    {"Match", "e", 'c'},
    {"Expression", "e"},
    {"Break", ""},
    {"Continue", ""},
    {"Pass", ""},
    {"Constant", ""},
    {"Name", ""},
    {"Attribute", "e"},
    {"Subscript", "ee"},
    {"Slice", "ooo"},
    {"Tuple", "", 'e'},
    {"Ellipsis", ""},
    {"Comprehension", "el", 'l'},
    {"Starred", "e"},
    {"BinOp", "ee"},
    {"UnaryOp", "e"},
    {"BoolOp", "ee", 'e'},
    {"Compare", "eC", 'C'},
    {"Comparator", "e"},
    {"IfExp", "eee"},
    {"NamedExpr", "Ne"},
    {"Call", "e", 'a'},
    {"Keyword", "e"},
    {"JoinedStr", "", 'e'},
    {"FormattedValue", "eo"},
    {"Clause", "ee", 'e'},
    {"Case", "toB"},
    {"Pattern", "", 't'},
}};
static_assert(shapes.size() == static_cast<std::size_t>(Kind::Pattern) + 1);

bool fits(char letter, Kind kind) {
    const bool expression = kind == Kind::Unsupported || kind == Kind::Lambda ||
                            (kind >= Kind::Constant && kind <= Kind::FormattedValue &&
                             kind != Kind::Comparator && kind != Kind::Keyword);
    switch (letter) {
        case 'B': return kind == Kind::Block;
        case 'P': return kind == Kind::Parameters;
        case 'p': return kind == Kind::Parameter;
        case 'C': return kind == Kind::Comparator;
        case 'l': return kind == Kind::Clause;
        case 'c': return kind == Kind::Case;
        case 't': return expression || kind == Kind::Pattern || kind == Kind::Absent;
        case 'N': return kind == Kind::Name;
        case 'e': return expression;
        case 'o': return expression || kind == Kind::Absent;
        case 'a': return expression || kind == Kind::Keyword;
        case 's':
            return kind == Kind::Unsupported || kind == Kind::FunctionDef ||
                   (kind >= Kind::Assign && kind <= Kind::Pass);
        default: return false;
    }
}

void validate_at(const Node& node, int depth) {
    const Shape& shape = shapes.at(static_cast<std::size_t>(node.kind));
    bool valid = depth <= max_depth + 2 && node.children.size() >= shape.children.size();
    for (std::size_t index = 0; valid && index < node.children.size(); ++index) {
        // The exporter's cut may fall on a child of any kind.
        const bool cut = depth >= max_depth - 2 && node[index].kind == Kind::Unsupported;
        valid = cut || fits(index < shape.children.size() ? shape.children[index] : shape.repeated,
                            node[index].kind);
    }
    if (!valid) throw std::invalid_argument("malformed " + std::string(shape.name) + " node");
    for (const Node& child : node.children) validate_at(child, depth + 1);
}

}  // namespace

void validate(const Node& root) {
    if (root.kind != Kind::FunctionDef && root.kind != Kind::Lambda) {
        throw std::invalid_argument("the tree is not a function");
    }
    validate_at(root, 0);
}

}  // namespace clary::syntax
