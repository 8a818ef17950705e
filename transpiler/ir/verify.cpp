#include "transpiler/ir/verify.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "transpiler/ir/build.hpp"
#include "transpiler/ir/builtins.hpp"
#include "transpiler/ir/print.hpp"
#include "transpiler/ir/signatures.hpp"
#include "transpiler/ir/walk.hpp"

namespace clary::ir {
namespace {

struct Malformed {
    std::string cause;
};

void require(bool holds, std::string_view cause) {
    if (!holds) throw Malformed{std::string(cause)};
}

void require_arity(const Signature& signature, const Exprs& args) {
    if (args.size() < signature.least || args.size() > signature.most ||
        std::ranges::count(args, nullptr) > 0)
        throw Malformed{fmt::format("'{}' has {} operands, or a null one", signature.name, args.size())};
    for (const ExprPtr& arg : args) require_arity(signature_of(arg->op), arg->args);
}

/// Memory holds float16 and complex numbers, which the IR reaches as floats and as pairs of them.
bool can_hold(const Type& element, const Type& value) {
    if (element.is_complex()) return value.is_float() && value.lanes == 2;
    if (element.scalar == Scalar::Float16 && element.is_number()) return value.is_float();
    if (value.is_vector() && element.is_scalar())
        return value.scalar == (element.is_bool() ? Scalar::UInt8 : element.scalar);
    return element == value;
}

void verify_access(const Access& access, const Type& value, const std::string& member) {
    require(access.pointer->type.is_pointer(), "an access needs a pointer");
    require(access.index->type == int64, "an index is an int64");
    require(access.guard->type == boolean || access.guard->type == value.with(Scalar::Bool),
            "a guard is a bool");
    require(!member.empty() || can_hold(access.pointer->type.pointee(), value),
            "the pointer is to another type");
}

void verify_call(const Function& function, const Exprs& args) {
    const auto matches = [](const VariablePtr& parameter, const ExprPtr& arg) {
        return parameter->type == arg->type;
    };
    require(std::ranges::equal(function.parameters, args, matches),
            "the arguments do not match the parameters");
}

void verify_own_typing(const Expr& expr) {
    const Type& type = expr.type;
    switch (expr.op) {
        case Op::Variable:
            return require(expr.variable && expr.variable->type == type, "a read has its variable's type");
        case Op::Cast:
            return require(expr.operand()->type.lanes == type.lanes ||
                               expr.operand()->type == type.with_lanes(1) || type.is_pointer(),
                           "a cast keeps the lanes, or fills them");
        case Op::Reinterpret:
            return require(size_of(expr.operand()->type) == size_of(type), "the sizes differ");
        case Op::Absolute:
            return require(type.is_unsigned() && expr.operand()->type.is_signed(),
                           "absolute makes a signed type unsigned");
        case Op::Select:
            require(expr.condition()->type == boolean || expr.condition()->type == type.with(Scalar::Bool),
                    "a condition is a bool");
            return require(expr.if_true()->type == type && expr.if_false()->type == type,
                           "the arms differ in type");
        case Op::Map:
            return require(expr.builtin != nullptr && expr.builtin->arity == std::ssize(expr.args),
                           "a map needs a built-in of its arity");
        case Op::Invoke: return verify_call(*expr.function, expr.args);
        case Op::Swizzle:
            return require(expr.operand()->type.with_lanes(static_cast<int>(expr.text.size())) == type,
                           "a swizzle has a lane for each digit");
        case Op::Construct: {
            int lanes = 0;
            for (const ExprPtr& part : expr.args) {
                require(part->type.scalar == type.scalar, "a part differs in type from the vector");
                lanes += part->type.lanes;
            }
            return require(lanes == type.lanes, "the parts do not make up the vector");
        }
        case Op::Load: return verify_access(access_of(expr), type, expr.text);
        default: return;
    }
}

void verify_types(const Expr& expr) {
    const Typing typing = signature_of(expr.op).typing;
    if (expr.op == Op::Add && expr.type.is_pointer()) {
        require(expr.left()->type == expr.type && expr.right()->type == int64, "a pointer takes an int64");
    } else if (typing == Typing::Same) {
        require(std::ranges::all_of(expr.args, [&](const ExprPtr& arg) { return arg->type == expr.type; }),
                "an operand differs in type from the result");
    } else if (typing == Typing::Compare) {
        require(expr.left()->type == expr.right()->type && expr.type == expr.left()->type.with(Scalar::Bool),
                "a comparison takes one type, and gives bools");
    } else {
        verify_own_typing(expr);
    }
}

void verify_types(const Statement& statement) {
    switch (statement.kind) {
        case StatementKind::Assign:
            return require(
                statement.targets.size() == 1 && statement.target()->type == statement.value()->type,
                "an assignment has one target, of the value's type");
        case StatementKind::Atomic:
            require(statement.args.size() == (statement.atomic == AtomicOp::CompareExchange ? 5 : 4),
                    "an atomic has too many or too few values");
            [[fallthrough]];
        case StatementKind::Store:
            return verify_access(access_of(statement), statement.value()->type, statement.member);
        case StatementKind::Collective:
            require(statement.args.size() == 1 || statement.args[1]->type == int64,
                    "a width or a position is an int64");
            return require(
                statement.value()->type.is_scalar() &&
                    (statement.targets.empty() || statement.target()->type == statement.value()->type),
                "a collective takes a scalar, and gives one of that type");
        case StatementKind::If:
        case StatementKind::While:
        case StatementKind::Check:
            return require(statement.condition()->type == boolean, "a condition is a bool");
        case StatementKind::For:
            require(statement.targets.size() == 1, "a loop has one counter");
            for (const ExprPtr& bound : statement.args)
                require(bound->type == statement.target()->type, "a bound has its counter's type");
            return;
        case StatementKind::Invoke: return verify_call(*statement.function, statement.args);
        case StatementKind::Pending: return require(false, "typing left a statement pending");
        default: return;
    }
}

bool breaks(const Statement& statement) {
    return statement.kind == StatementKind::Break ||
           (statement.kind == StatementKind::If && (std::ranges::any_of(statement.body, breaks) ||
                                                    std::ranges::any_of(statement.otherwise, breaks)));
}

class Verifier {
public:
    explicit Verifier(std::span<const VariablePtr> parameters) {
        for (const VariablePtr& parameter : parameters) assigned_.insert(parameter.get());
    }

    void verify(const Block& block) {
        for (const Statement& statement : block) {
            require_arity(signature_of(statement.kind), statement.args);
            try {
                verify_types(statement);
                verify_scopes(statement);
            } catch (const Malformed& found) {
                const std::string text = to_text({statement});
                throw Malformed{fmt::format("{}, in `{}`", found.cause, text.substr(0, text.find('\n')))};
            }
            verify_blocks(statement);
        }
    }

private:
    void verify_scopes(const Statement& statement) {
        // A masked assignment keeps the other lanes of its target, which may never have had a value.
        if (statement.kind == StatementKind::Assign && statement.target()->type.is_vector())
            assigned_.insert(statement.target().get());
        for (const ExprPtr& arg : statement.args) {
            for_each_expr(arg, [&](const ExprPtr& expr) {
                verify_types(*expr);
                const Variable* read = expr->variable.get();
                const bool is_given =
                    read == nullptr || read->parameter >= 0 || read->step >= 0 || read->length > 0;
                require(is_given || past_endless_loop_ || assigned_.contains(read),
                        "a variable is read outside its scope");
            });
        }
        for (const VariablePtr& target : statement.targets) {
            require(std::ranges::count(frozen_, target.get()) == 0,
                    "a loop's counter, stop or step is assigned in it");
            assigned_.insert(target.get());
        }
        require(loops_ > 0 ||
                    (statement.kind != StatementKind::Break && statement.kind != StatementKind::Continue),
                "a jump is outside any loop");
        require(statement.kind == StatementKind::If ||
                    (statement.otherwise.empty() && (is_loop(statement) || statement.body.empty())),
                "only an if or a loop has blocks");
    }

    void verify_blocks(const Statement& statement) {
        const std::size_t outer = frozen_.size();
        const bool counts = statement.kind == StatementKind::For;
        if (counts) {
            frozen_.push_back(statement.target().get());
            for (const ExprPtr& bound : {statement.stop(), statement.step()})
                for_each_expr(bound, [&](const ExprPtr& expr) { frozen_.push_back(expr->variable.get()); });
        }
        loops_ += is_loop(statement) ? 1 : 0;
        verify(statement.body);
        verify(statement.otherwise);
        loops_ -= is_loop(statement) ? 1 : 0;
        frozen_.resize(outer);
        if (statement.kind == StatementKind::While && is_value(statement.condition(), 1) &&
            std::ranges::none_of(statement.body, breaks))
            past_endless_loop_ = true;
        if (counts) assigned_.erase(statement.target().get());
    }

    VariableSet assigned_;  ///< On some path, at least.
    std::vector<const Variable*> frozen_;
    int loops_ = 0;
    bool past_endless_loop_ = false;  ///< No path may lead here, and then none need assign what is read.
};

}  // namespace

std::optional<std::string> find_malformed(const Block& body, std::span<const VariablePtr> parameters) {
    try {
        Verifier(parameters).verify(body);
    } catch (const Malformed& found) {
        return found.cause;
    }
    return std::nullopt;
}

}  // namespace clary::ir
