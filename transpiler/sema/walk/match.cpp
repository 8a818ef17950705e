#include "transpiler/sema/walk/match.hpp"

#include <algorithm>
#include "transpiler/sema/access/merge.hpp"
#include "transpiler/sema/access/operations.hpp"
#include "transpiler/sema/access/scope.hpp"
#include "transpiler/sema/values/notes.hpp"
#include "transpiler/sema/values/promotion.hpp"
#include "transpiler/sema/walk/expressions.hpp"
#include "transpiler/sema/walk/statements.hpp"

namespace clary::sema {
namespace {

bool captures(const Node& pattern) {
    return pattern.kind == syntax::Kind::Pattern &&
           ((pattern.text == "as" && pattern[0]) || std::ranges::any_of(pattern.children, captures));
}

/// Whether the subject fits. Captures are bound even where it does not, which Python allows.
ExprPtr matches(Frame& frame, const Node& pattern, const Value& subject) {
    const LocationScope location(frame, pattern);
    if (pattern.kind != syntax::Kind::Pattern) refuse_syntax(frame, pattern);
    if (pattern.text == "as") {
        ExprPtr fits = pattern[1] ? matches(frame, pattern[1], subject) : ir::truth(true);
        if (pattern[0]) assign_name(frame, pattern[0].text, subject);
        return fits;
    }
    if (pattern.text == "value") {
        const Value wanted = expression(frame, pattern[0]);
        if (subject.is_array())
            frame.expected("a number, a string, a member of an enumeration or a tuple to match", subject);
        const auto is_bool = [](const Value& value) {
            return value.is_scalar() && value.expr->type.is_bool();
        };
        // True and False match by identity.
        const bool is_other_kind = (is_bool(wanted) && !is_bool(subject)) ||
                                   subject.is(Value::Kind::Tuple) != wanted.is(Value::Kind::Tuple);
        return is_other_kind ? ir::truth(false) : truth_of(frame, operate(frame, "==", subject, wanted));
    }
    const bool is_sequence = pattern.text == "sequence";
    for (const Node& item : pattern.children) {
        if (item.kind != syntax::Kind::Pattern) refuse_syntax(frame, item);
        if (!is_sequence && captures(item))
            frame.fail(problem::unsupported, "a capture inside alternatives",
                       "Give each alternative a case of its own.");
    }
    if (is_sequence && (!subject.is(Value::Kind::Tuple) || subject.parts.size() != pattern.children.size()))
        return ir::truth(false);
    ExprPtr fits = ir::truth(is_sequence);
    for (std::size_t index = 0; index < pattern.children.size(); ++index) {
        const ExprPtr own = matches(frame, pattern[index], is_sequence ? subject.parts[index] : subject);
        fits = ir::binary(is_sequence ? Op::And : Op::Or, index % 8 == 7 ? frame.share(fits, "fits") : fits,
                          own);
    }
    return fits;
}

void match_from(Frame& frame, const Node& node, std::size_t index, const Value& subject) {
    if (index == node.children.size()) return;
    const Node& option = node[index];
    const LocationScope location(frame, option);
    note(frame, Role::Reached);
    ExprPtr fits = matches(frame, option[0], subject);
    if (option[1])
        fits = choose(
                   frame, fits, [&] { return strong(condition(frame, option[1])); },
                   [] { return strong(ir::truth(false)); }, "the guard")
                   .expr;
    branch_on(
        frame, fits, [&] { statements(frame, option[2]); },
        [&] { match_from(frame, node, index + 1, subject); });
}

}  // namespace

void match_statement(Frame& frame, const Node& node) {
    match_from(frame, node, 1, frame.freeze(expression(frame, node[0]), "subject"));
}

}  // namespace clary::sema
