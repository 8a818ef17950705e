#include "python/bindings/export_tree.hpp"

#include <pybind11/stl.h>

#include <unordered_map>

#include "python/bindings/free_names.hpp"

namespace clary::bindings {
namespace {

using syntax::Kind;
using syntax::Node;

/// How a field of an `ast` node enters the tree.
enum class Role : std::uint8_t { Child, Children, Block, Text, Operator };

struct Shape {
    Kind kind;
    std::vector<std::pair<const char*, Role>> fields;
};

/// The `ast` classes of the language. Exporter::add_particulars adds what no role describes.
const std::unordered_map<std::string_view, Shape>& ast_shapes() {
    using enum Role;
    static const std::unordered_map<std::string_view, Shape> shapes = {
        {"FunctionDef",
         {Kind::FunctionDef,
          {{"name", Text},
           {"args", Child},
           {"body", Block},
           {"returns", Child},
           {"decorator_list", Children}}}},
        {"Lambda", {Kind::Lambda, {{"args", Child}, {"body", Child}}}},
        {"arguments", {Kind::Parameters, {}}},
        {"arg", {Kind::Parameter, {{"arg", Text}, {"annotation", Child}}}},
        {"Assign", {Kind::Assign, {{"value", Child}, {"targets", Children}}}},
        {"AugAssign", {Kind::AugAssign, {{"op", Operator}, {"target", Child}, {"value", Child}}}},
        {"AnnAssign", {Kind::AnnAssign, {{"target", Child}, {"annotation", Child}, {"value", Child}}}},
        {"If", {Kind::If, {{"test", Child}, {"body", Block}, {"orelse", Block}}}},
        {"While", {Kind::While, {{"test", Child}, {"body", Block}, {"orelse", Block}}}},
        {"For", {Kind::For, {{"target", Child}, {"iter", Child}, {"body", Block}, {"orelse", Block}}}},
        {"Return", {Kind::Return, {{"value", Child}}}},
        {"Assert", {Kind::Assert, {{"test", Child}, {"msg", Child}}}},
        {"Expr", {Kind::Expression, {{"value", Child}}}},
        {"Break", {Kind::Break, {}}},
        {"Continue", {Kind::Continue, {}}},
        {"Pass", {Kind::Pass, {}}},
        {"Constant", {Kind::Constant, {}}},
        {"Name", {Kind::Name, {{"id", Text}}}},
        {"Attribute", {Kind::Attribute, {{"attr", Text}, {"value", Child}}}},
        {"Subscript", {Kind::Subscript, {{"value", Child}, {"slice", Child}}}},
        {"Slice", {Kind::Slice, {{"lower", Child}, {"upper", Child}, {"step", Child}}}},
        {"Tuple", {Kind::Tuple, {{"elts", Children}}}},
        {"List", {Kind::Tuple, {{"elts", Children}}}},
        {"ListComp", {Kind::Comprehension, {{"elt", Child}, {"generators", Children}}}},
        {"GeneratorExp", {Kind::Comprehension, {{"elt", Child}, {"generators", Children}}}},
        {"comprehension", {Kind::Clause, {{"target", Child}, {"iter", Child}, {"ifs", Children}}}},
        {"Raise", {Kind::Raise, {{"exc", Child}}}},
        {"Match", {Kind::Match, {{"subject", Child}, {"cases", Children}}}},
        {"match_case", {Kind::Case, {{"pattern", Child}, {"guard", Child}, {"body", Block}}}},
        {"MatchValue", {Kind::Pattern, {{"value", Child}}}},
        {"MatchSingleton", {Kind::Pattern, {}}},
        {"MatchOr", {Kind::Pattern, {{"patterns", Children}}}},
        {"MatchSequence", {Kind::Pattern, {{"patterns", Children}}}},
        {"MatchAs", {Kind::Pattern, {{"pattern", Child}}}},
        {"Starred", {Kind::Starred, {{"value", Child}}}},
        {"BinOp", {Kind::BinOp, {{"op", Operator}, {"left", Child}, {"right", Child}}}},
        {"UnaryOp", {Kind::UnaryOp, {{"op", Operator}, {"operand", Child}}}},
        {"BoolOp", {Kind::BoolOp, {{"op", Operator}, {"values", Children}}}},
        {"Compare", {Kind::Compare, {{"left", Child}}}},
        {"IfExp", {Kind::IfExp, {{"test", Child}, {"body", Child}, {"orelse", Child}}}},
        {"NamedExpr", {Kind::NamedExpr, {{"target", Child}, {"value", Child}}}},
        {"Call", {Kind::Call, {{"func", Child}, {"args", Children}, {"keywords", Children}}}},
        {"keyword", {Kind::Keyword, {{"arg", Text}, {"value", Child}}}},
        {"JoinedStr", {Kind::JoinedStr, {{"values", Children}}}},
        {"FormattedValue", {Kind::FormattedValue, {{"value", Child}, {"format_spec", Child}}}},
    };
    return shapes;
}

std::string_view class_name(py::handle node) {
    const std::string_view name = Py_TYPE(node.ptr())->tp_name;
    return name.substr(name.rfind('.') + 1);
}

std::string operator_text(py::handle op) {
    static const std::unordered_map<std::string_view, std::string_view> spellings = {
        {"Add", "+"},    {"Sub", "-"},        {"Mult", "*"},   {"MatMult", "@"},    {"Div", "/"},
        {"Mod", "%"},    {"FloorDiv", "//"},  {"Pow", "**"},   {"LShift", "<<"},    {"RShift", ">>"},
        {"BitOr", "|"},  {"BitXor", "^"},     {"BitAnd", "&"}, {"Invert", "~"},     {"Not", "not"},
        {"UAdd", "+"},   {"USub", "-"},       {"And", "and"},  {"Or", "or"},        {"Eq", "=="},
        {"NotEq", "!="}, {"Lt", "<"},         {"LtE", "<="},   {"Gt", ">"},         {"GtE", ">="},
        {"Is", "is"},    {"IsNot", "is not"}, {"In", "in"},    {"NotIn", "not in"},
    };
    const auto found = spellings.find(class_name(op));
    if (found == spellings.end()) throw py::value_error("the tree holds an unknown operator");
    return std::string(found->second);
}

class Exporter {
public:
    /// A node that has no position of its own takes `outer`.
    Node node(py::handle source, const syntax::Span& outer, int depth) {
        if (source.is_none()) return {.span = outer};
        const std::string_view name = class_name(source);
        const auto shape = ast_shapes().find(name);
        // A clause and a case have no position, and take that of their first part.
        const syntax::Span own = name == "arguments"       ? outer
                                 : name == "comprehension" ? span(field(source, "target"))
                                 : name == "match_case"    ? span(field(source, "pattern"))
                                                           : span(source);
        Node result{.kind = Kind::Unsupported, .span = own};
        if (shape == ast_shapes().end()) {
            result.text = name;
        } else if (depth + levels_below_a_node > syntax::max_depth && name != "arguments" && name != "arg") {
            result.text = "TooDeep";
        } else {
            result.kind = shape->second.kind;
            for (const auto& [key, role] : shape->second.fields) add(result, field(source, key), role, depth);
            add_particulars(result, source, depth);
        }
        return result;
    }

private:
    /// Parameters, Parameter and the leaf that cuts them short.
    static constexpr int levels_below_a_node = 4;

    py::object field(py::handle source, const char* key) {
        py::object& interned = keys_[key];
        if (!interned) interned = py::reinterpret_steal<py::object>(PyUnicode_InternFromString(key));
        return py::getattr(source, interned);
    }

    int number(py::handle source, const char* key) {
        const long value = PyLong_AsLong(field(source, key).ptr());
        if (value == -1 && PyErr_Occurred()) throw py::error_already_set();
        return static_cast<int>(value);
    }

    syntax::Span span(py::handle source) {
        return {number(source, "lineno"), number(source, "col_offset"), number(source, "end_lineno"),
                number(source, "end_col_offset")};
    }

    void add(Node& parent, const py::object& value, Role role, int depth) {
        switch (role) {
            case Role::Child: parent.children.push_back(node(value, parent.span, depth + 1)); break;
            case Role::Children:
                for (const py::handle item : value)
                    parent.children.push_back(node(item, parent.span, depth + 1));
                break;
            case Role::Block:
                parent.children.push_back({.kind = Kind::Block, .span = parent.span});
                add(parent.children.back(), value, Role::Children, depth + 1);
                break;
            case Role::Text: parent.text = value.is_none() ? "" : text_of(value); break;
            case Role::Operator: parent.text = operator_text(value); break;
        }
    }

    void add_particulars(Node& result, py::handle source, int depth) {
        switch (result.kind) {
            case Kind::Parameters: add_parameters(result, source, depth); break;
            case Kind::Compare: add_comparators(result, source, depth); break;
            case Kind::Constant: set_constant(result, field(source, "value")); break;
            case Kind::Tuple:
            case Kind::Comprehension:
                if (class_name(source).starts_with("List")) result.text = "list";
                if (class_name(source) == "GeneratorExp") result.text = "generator";
                break;
            case Kind::Pattern: describe_pattern(result, source); break;
            case Kind::FormattedValue:
                if (const int code = number(source, "conversion"); code > 0)
                    result.text = static_cast<char>(code);
                break;
            default: break;
        }
    }

    static void set_constant(Node& result, const py::object& value) {
        if (std::optional<syntax::Literal> literal = literal_of(value)) {
            result.literal = std::move(*literal);
        } else if (value.is(py::ellipsis())) {
            result.kind = Kind::Ellipsis;
        } else {
            result.kind = Kind::Tuple;
            for (const unsigned char byte : std::string(py::bytes(value)))
                result.children.push_back(
                    {.kind = Kind::Constant, .span = result.span, .literal = syntax::Integer{byte}});
        }
    }

    void describe_pattern(Node& pattern, py::handle source) {
        const std::string_view name = class_name(source);
        pattern.text = name == "MatchOr"         ? "or"
                       : name == "MatchSequence" ? "sequence"
                       : name == "MatchAs"       ? "as"
                                                 : "value";
        if (name == "MatchSingleton") {
            set_constant(pattern.children.emplace_back(Node{.kind = Kind::Constant, .span = pattern.span}),
                         field(source, "value"));
        } else if (name == "MatchAs") {
            const py::object bound = field(source, "name");
            pattern.children.insert(
                pattern.children.begin(),
                bound.is_none() ? Node{.span = pattern.span}
                                : Node{.kind = Kind::Name, .span = pattern.span, .text = text_of(bound)});
        }
    }

    void add_comparators(Node& compare, py::handle source, int depth) {
        const py::list operators = field(source, "ops");
        const py::list operands = field(source, "comparators");
        for (std::size_t i = 0; i < operands.size(); ++i) {
            Node comparator{.kind = Kind::Comparator, .text = operator_text(operators[i])};
            comparator.children.push_back(node(operands[i], compare.span, depth + 2));
            comparator.span = comparator[0].span;
            compare.children.push_back(std::move(comparator));
        }
    }

    void add_parameters(Node& parameters, py::handle source, int depth) {
        const auto add_one = [&](py::handle argument, const char* mark, py::handle fallback) {
            if (argument.is_none()) return;
            Node parameter = node(argument, parameters.span, depth + 1);
            parameter.literal = std::string(mark);
            parameter.children.push_back(node(fallback, parameter.span, depth + 2));
            parameters.children.push_back(std::move(parameter));
        };
        const py::list positional_only = field(source, "posonlyargs");
        const py::list positional = positional_only + field(source, "args");
        const py::list defaults = field(source, "defaults");
        for (std::size_t i = 0; i < positional.size(); ++i) {
            const std::size_t from_end = positional.size() - i;
            add_one(
                positional[i], i < positional_only.size() ? "/" : "",
                from_end <= defaults.size() ? py::object(defaults[defaults.size() - from_end]) : py::none());
        }
        add_one(field(source, "vararg"), "*", py::none());
        const py::list keyword_only = field(source, "kwonlyargs");
        const py::list keyword_defaults = field(source, "kw_defaults");
        for (std::size_t i = 0; i < keyword_only.size(); ++i)
            add_one(keyword_only[i], "=", keyword_defaults[i]);
        add_one(field(source, "kwarg"), "**", py::none());
    }

    std::unordered_map<const char*, py::object> keys_;
};

syntax::Integer integer_of(py::handle value) {
    int overflow = 0;
    const long long small = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
    if (overflow == 0) return small;
    constexpr int saturation_bits = 126;
    if (value.attr("bit_length")().cast<long long>() > saturation_bits) {
        return overflow * (syntax::Integer{1} << saturation_bits);
    }
    const auto high = (value >> py::int_(64)).cast<std::int64_t>();
    return high * (syntax::Integer{1} << 64) + PyLong_AsUnsignedLongLongMask(value.ptr());
}

}  // namespace

std::string text_of(py::handle string) {
    auto bytes = py::reinterpret_steal<py::bytes>(
        PyUnicode_AsEncodedString(string.ptr(), "utf-8", "backslashreplace"));
    if (!bytes) throw py::error_already_set();
    return bytes;
}

std::optional<syntax::Literal> literal_of(py::handle value) {
    PyObject* object = value.ptr();
    if (value.is_none()) return std::monostate{};
    if (PyBool_Check(object)) return object == Py_True;
    if (PyLong_Check(object)) return integer_of(value);
    if (PyFloat_Check(object)) return PyFloat_AS_DOUBLE(object);
    if (PyComplex_Check(object)) {
        return std::complex<double>(PyComplex_RealAsDouble(object), PyComplex_ImagAsDouble(object));
    }
    if (PyUnicode_Check(object)) return text_of(value);
    return std::nullopt;
}

void bind_trees(py::module_& module) {
    py::class_<Node>(module, "Tree")
        .def(py::init([](py::handle function) {
            Node tree = Exporter().node(function, {}, 1);
            if (tree.kind != Kind::FunctionDef && tree.kind != Kind::Lambda) {
                throw py::value_error("the tree is not that of a def or a lambda");
            }
            syntax::validate(tree);
            return tree;
        }))
        .def("free_names", &free_names);
}

}  // namespace clary::bindings
