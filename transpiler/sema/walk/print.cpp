#include "transpiler/sema/walk/print.hpp"

#include <fmt/format.h>

#include <utility>

#include "transpiler/sema/access/sequences.hpp"
#include "transpiler/sema/builtins/printing.hpp"
#include "transpiler/sema/walk/expressions.hpp"

namespace clary::sema {
namespace {

using syntax::Kind;

std::string constant_text(Frame& frame, const Node& node) {
    if (node.kind == Kind::JoinedStr) {
        std::string text;
        for (const Node& part : node.children) text += constant_text(frame, part);
        return text;
    }
    const Value value = expression(frame, node.kind == Kind::FormattedValue ? node[0] : node);
    if (value.is_constant() && value.is_integral()) return fmt::to_string(value.expr->integer);
    if (!value.is(Value::Kind::Text)) frame.fail(problem::not_constant, "a format, sep or end");
    return value.text;
}

}  // namespace

Value print_call(Frame& frame, const Node& node) {
    std::string separator = " ", end = "\n";
    std::vector<const Node*> arguments, evaluated;
    for (const Node* argument : children_of(node, 1)) {
        if (argument->kind != Kind::Keyword) {
            arguments.push_back(argument);
        } else if (argument->text == "sep" || argument->text == "end") {
            (argument->text == "sep" ? separator : end) = constant_text(frame, (*argument)[0]);
        } else if (argument->text != "flush") {
            frame.fail(problem::bad_call, "print",
                       fmt::format("cannot take '{}' in a kernel", argument->text));
        }
    }
    const auto pieces_of = [](const Node* argument) {
        return argument->kind == Kind::JoinedStr ? children_of(*argument) : std::vector{argument};
    };
    for (const Node* argument : arguments) {
        for (const Node* piece : pieces_of(argument)) {
            const Node& inner =
                piece->kind == Kind::FormattedValue || piece->kind == Kind::Starred ? (*piece)[0] : *piece;
            if (inner.kind == Kind::Starred) refuse_syntax(frame, inner);
            evaluated.push_back(&inner);
        }
    }
    const std::vector<Value> values = operands(frame, evaluated);
    auto value = values.begin();
    std::vector<Printed> pieces;
    std::string before;
    for (const Node* argument : arguments) {
        if (argument->kind == Kind::Starred) {
            for (const Value& item : items_of(frame, *value++, "the starred value")) {
                pieces.push_back({text_value(std::exchange(before, separator))});
                pieces.push_back({item});
            }
            continue;
        }
        pieces.push_back({text_value(std::exchange(before, separator))});
        for (const Node* piece : pieces_of(argument)) {
            const bool is_formatted = piece->kind == Kind::FormattedValue;
            pieces.push_back({*value++, is_formatted && (*piece)[1] ? constant_text(frame, (*piece)[1]) : "",
                              is_formatted && piece->text == "r", piece});
        }
    }
    pieces.push_back({text_value(end)});
    print_line(frame, pieces);
    return {};
}

}  // namespace clary::sema
