#include "transpiler/sema/builtins/printing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "transpiler/ir/spelling.hpp"
#include "transpiler/sema/values/operators.hpp"
#include "transpiler/sema/values/promotion.hpp"
#include "transpiler/sema/values/vectors.hpp"

namespace clary::sema {
namespace {

/// What a format says about one value, in C's terms.
struct Style {
    std::string flags;
    std::string width;
    std::string precision;  ///< With its point.
    char letter = 0;
    bool is_python = false;
};

std::string take_while(std::string_view& text, std::string_view letters) {
    const std::string_view taken = text.substr(0, text.find_first_not_of(letters));
    text.remove_prefix(taken.size());
    return std::string(taken);
}

void take_numbers(Frame& frame, std::string_view& text, Style& style) {
    style.width = take_while(text, "0123456789");
    if (text.starts_with('.')) {
        text.remove_prefix(1);
        style.precision = "." + take_while(text, "0123456789");
    }
    if (style.width.size() > 3 || style.precision.size() > 3)
        frame.fail(problem::bad_format, "the width is over 999, or the precision over 99");
}

class Line {
public:
    explicit Line(Frame& frame) : frame_(frame) {}

    void text(std::string_view plain) {
        for (const char letter : plain) {
            if (letter == '\0') frame_.fail(problem::bad_format, "printf cannot print a null character");
            format_ += letter == '%' ? "%%" : std::string(1, letter);
        }
    }

    /// A value as str() shows it, or repr() inside a tuple.
    void value(const Value& shown, bool quoted = false) {
        if (shown.is(Value::Kind::None)) return text("None");
        if (shown.is(Value::Kind::Text)) return text(quoted ? "'" + shown.text + "'" : shown.text);
        if (shown.is_vector()) return value(lanes_as_tuple(frame_, shown));
        if (shown.of_class != nullptr && !shown.is(Value::Kind::Class) &&
            shown.of_class->kind != syntax::Class::Kind::Enum) {
            text(shown.of_class->name + "(");
            for (std::size_t index = 0; index < shown.parts.size(); ++index) {
                text((index > 0 ? ", " : "") + shown.of_class->fields[index] + "=");
                value(shown.parts[index], true);
            }
            return text(")");
        }
        if (shown.is(Value::Kind::Tuple)) {
            text(shown.is_list ? "[" : "(");
            for (const Value& part : shown.parts) {
                if (&part != shown.parts.data()) text(", ");
                value(part, true);
            }
            return text(shown.is_list ? "]" : shown.parts.size() == 1 ? ",)" : ")");
        }
        styled(shown, {});
    }

    void styled(const Value& shown, Style style) {
        if (shown.is(Value::Kind::Text) && (style.letter == 's' || style.letter == 0)) {
            const std::string cut = style.precision.size() > 1
                                        ? shown.text.substr(0, std::stoul(style.precision.substr(1)))
                                        : shown.text;
            const std::size_t width = style.width.empty() ? 0 : std::stoul(style.width);
            return text(style.flags.find('-') != std::string::npos ? fmt::format("{:<{}}", cut, width)
                                                                   : fmt::format("{:>{}}", cut, width));
        }
        if (shown.is(Value::Kind::Complex)) {
            const bool plain = style.letter == 0;
            if (plain) style = {.precision = digits_of(shown.parts[0]), .letter = 'g'};
            text(plain ? "(" : "");
            styled(shown.parts[0], style);
            style.flags = "+";
            styled(shown.parts[1], style);
            return text(plain ? "j)" : "j");
        }
        if (!shown.is_scalar())
            frame_.expected("a number, a tuple or a string to print", shown,
                            shown.is_array() ? "Print its elements, as in print(*v) or print(v.tolist())."
                                             : "Print its parts.");
        if (style.letter == 0) return natural(shown, style);
        const bool wants_float = std::string_view("eEfFgGaA").find(style.letter) != std::string_view::npos;
        if (!wants_float &&
            (shown.is_float() || std::string_view("diuxXoc").find(style.letter) == std::string_view::npos)) {
            frame_.fail(problem::bad_format,
                        fmt::format("the format '{}' cannot print {}", style.letter, describe(shown)));
        }
        ExprPtr argument =
            wants_float && !shown.is_float() ? convert(frame_, shown, frame_.context.real) : printed(shown);
        const Type& type = argument->type;
        if (!wants_float && (type.bits() < 32 || style.letter == 'c'))
            argument = convert(frame_, shown, ir::int32);
        if (argument->type.is_unsigned() && (style.letter == 'd' || style.letter == 'i')) style.letter = 'u';
        const bool has_base = std::string_view("xXo").find(style.letter) != std::string_view::npos;
        if (style.is_python && has_base && argument->type.is_signed() && style.width.empty()) {
            // Python writes -2a where C writes the bits.
            const ExprPtr whole = frame_.share(argument, "shown");
            either_text(ir::binary(Op::Less, whole, ir::constant(whole->type, 0)), "-", "");
            argument = absolute(frame_, strong(whole)).expr;
        }
        const bool is_long = argument->type.is_integer() && argument->type.bits() == 64;
        raw(fmt::format("%{}{}{}{}{}", style.flags, style.width, style.precision, is_long ? "l" : "",
                        style.letter),
            argument);
    }

    void emit() {
        ir::Block calls = calls_from(0, std::exchange(format_, {}));
        choices_.clear();
        args_.clear();
        for (ir::Statement& statement : calls) frame_.emit_effect(std::move(statement));
    }

private:
    /// A place in the format that has one of two texts.
    struct Choice {
        std::size_t position;
        ExprPtr condition;
        std::array<std::string, 2> texts;  ///< If it holds, and if not.
    };

    /// OpenCL prints only literal strings, so each combination of the choices has a call of its own.
    ir::Block calls_from(std::size_t index, const std::string& format) const {
        if (index == choices_.size())
            return {{.kind = ir::StatementKind::Print,
                     .args = args_,
                     .text = format,
                     .location = frame_.location()}};
        const Choice& choice = choices_[choices_.size() - 1 - index];
        const auto with_text = [&](int which) {
            return calls_from(index + 1, std::string(format).insert(choice.position, choice.texts[which]));
        };
        return ir::block_of(ir::branch(choice.condition, with_text(0), with_text(1), frame_.location()));
    }

    void raw(const std::string& conversion, const ExprPtr& argument) {
        constexpr std::size_t most_arguments = 32;  // NVIDIA prints rubbish for any more.
        if (args_.size() == most_arguments) emit();
        format_ += conversion;
        args_.push_back(argument);
    }

    void either_text(const ExprPtr& condition, const char* if_true, const char* if_false) {
        constexpr std::size_t most_choices = 6;
        if (ir::is_constant(condition)) return text(ir::is_value(condition, 0) ? if_false : if_true);
        if (choices_.size() == most_choices) emit();
        choices_.push_back({format_.size(), frame_.share(condition, "which"), {if_true, if_false}});
    }

    ExprPtr printed(const Value& number) {
        return is_python_scalar(number) && frame_.context.has_float64 ? number.expr
                                                                      : concrete(frame_, number);
    }

    std::string digits_of(const Value& real) { return printed(real)->type == ir::float64 ? ".15" : ".7"; }

    void natural(const Value& shown, Style style) {
        const bool bare = style.flags.empty() && style.width.empty() && style.precision.empty();
        if (shown.expr->type.is_bool() && bare) return either_text(shown.expr, "True", "False");
        if (shown.weak && shown.is_constant() && bare) {
            const std::string digits =
                shown.is_float() ? fmt::to_string(shown.expr->real) : fmt::to_string(shown.expr->integer);
            return text(shown.is_float() && digits.find_first_of(".en") == std::string::npos ? digits + ".0"
                                                                                             : digits);
        }
        style.letter = shown.is_float() ? 'g' : 'd';
        if (!shown.is_float()) return styled(shown, style);
        const ExprPtr real = frame_.share(printed(shown), "shown");
        if (style.precision.size() < 2) style.precision = digits_of(shown);
        styled(strong(real), style);
        if (!style.width.empty()) return;
        // Python writes 2.0 where C writes 2.
        const ExprPtr limit =
            ir::real_constant(real->type, std::pow(10, std::min(std::stoi(style.precision.substr(1)), 30)));
        either_text(ir::both(ir::binary(Op::Equal, ir::named(Op::Map, real->type, "trunc", {real}), real),
                             ir::binary(Op::Less, ir::named(Op::Map, real->type, "fabs", {real}), limit)),
                    ".0", "");
    }

    Frame& frame_;
    std::string format_;
    ir::Exprs args_;
    std::vector<Choice> choices_;
};

void add_formatted(Frame& frame, Line& line, const Printed& piece) {
    const Value& value = piece.value;
    const std::string& whole = piece.format;
    if (whole.empty()) return line.value(value, piece.is_quoted);
    std::string_view rest = whole;
    Style style{.is_python = true};
    const std::string alignment = take_while(rest, "<>");
    style.flags = take_while(rest, "+ #0");
    if (alignment == "<" || (alignment.empty() && value.is(Value::Kind::Text))) style.flags += '-';
    take_numbers(frame, rest, style);
    if (rest.size() > 1 || alignment.size() > 1)
        frame.fail(problem::bad_format, fmt::format("a kernel cannot print with the format '{}'", whole));
    const bool percent = rest == "%";
    style.letter = percent ? 'f' : rest.empty() ? '\0' : rest[0];
    line.styled(percent ? arithmetic(frame, "*", value, weak_real(100)) : value, style);
    if (percent) line.text("%");
}

}  // namespace

void print_line(Frame& frame, const std::vector<Printed>& pieces) {
    Line line(frame);
    for (const Printed& piece : pieces) {
        const LocationScope location(frame, piece.node != nullptr ? *piece.node : *frame.node);
        add_formatted(frame, line, piece);
    }
    line.emit();
}

Value printf_call(Frame& frame, const Call& call) {
    if (!call.args[0].is(Value::Kind::Text)) frame.fail(problem::not_constant, "the format of printf");
    std::string_view rest = call.args[0].text;
    auto value = call.args.begin() + 1;
    Line line(frame);
    for (std::size_t percent = rest.find('%'); percent != std::string_view::npos; percent = rest.find('%')) {
        const bool escaped = rest.substr(percent).starts_with("%%");
        line.text(rest.substr(0, percent + (escaped ? 1 : 0)));
        rest.remove_prefix(percent + (escaped ? 2 : 1));
        if (escaped) continue;
        Style style{.flags = take_while(rest, "-+ #0")};
        take_numbers(frame, rest, style);
        take_while(rest, "v0123456789hlz");  // The argument's own type gives its lanes and width.
        if (rest.empty()) frame.fail(problem::bad_format, "the format ends in the middle of a conversion");
        if (value == call.args.end())
            frame.fail(problem::bad_format, "the format has more conversions than there are values");
        style.letter = rest[0];
        rest.remove_prefix(1);
        const std::vector<Value> lanes =
            value->is_vector() ? lanes_as_tuple(frame, *value).parts : std::vector{*value};
        for (const Value& lane : lanes) {
            line.text(&lane == lanes.data() ? "" : ",");
            line.styled(lane, style);
        }
        ++value;
    }
    if (value != call.args.end())
        frame.fail(problem::bad_format, "the format has fewer conversions than there are values");
    line.text(rest);
    line.emit();
    return {};
}

}  // namespace clary::sema
