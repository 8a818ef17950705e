#include "transpiler/ir/print.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <span>
#include <unordered_map>

#include "transpiler/ir/build.hpp"
#include "transpiler/ir/signatures.hpp"
#include "transpiler/ir/spelling.hpp"

namespace clary::ir {
namespace {

class Printer {
public:
    std::string text;

    void print(const Block& block, std::size_t depth) {
        for (const Statement& statement : block) {
            text += std::string(4 * depth, ' ') + head(statement) + "\n";
            print(statement.body, depth + 1);
            if (statement.otherwise.empty()) continue;
            text += std::string(4 * depth, ' ') + "else:\n";
            print(statement.otherwise, depth + 1);
        }
    }

    void print(const Function& function) {
        std::vector<std::string> parameters;
        for (const VariablePtr& parameter : function.parameters) parameters.push_back(name_of(*parameter));
        text += fmt::format("def {}({}):\n", function.name, fmt::join(parameters, ", "));
        print(function.body, 1);
    }

    std::string print(const ExprPtr& expr) {
        const Signature& signature = signature_of(expr->op);
        const char* proved = expr->no_overflow || expr->count_in_range ? "!" : "";
        switch (expr->op) {
            case Op::Constant: return literal(*expr);
            case Op::Variable: return name_of(*expr->variable);
            case Op::Symbol: return expr->text;
            case Op::Cast: return call(describe(expr->type) + proved, expr->args);
            case Op::Reinterpret: return call("as_" + describe(expr->type), expr->args);
            case Op::Map:
            case Op::Call:
            case Op::Support: return call(expr->text, expr->args);
            case Op::Invoke: return call(expr->function->name, expr->args);
            case Op::Swizzle: return nested(expr->operand()) + ".s" + expr->text;
            case Op::Construct: return call(describe(expr->type), expr->args);
            case Op::Load: {
                const std::string place = element(*expr, expr->type, expr->text);
                return place + guarded_by(expr->guard());
            }
            case Op::Address: return "&" + element(*expr, expr->type.pointee(), expr->text);
            case Op::GridId:
            case Op::GridSize: return fmt::format("{}({})", signature.name, expr->integer);
            case Op::Query: return fmt::format("{}({})", c_name(expr->query), expr->integer);
            default: break;
        }
        if (signature.symbol.empty()) return call(fmt::format("{}{}", signature.name, proved), expr->args);
        const std::string first = nested(expr->left());
        if (expr->args.size() == 1) return fmt::format("{}{}{}", signature.symbol, proved, first);
        return fmt::format("{} {}{} {}", first, signature.symbol, proved, nested(expr->right()));
    }

private:
    static std::string literal(const Expr& constant) {
        if (constant.type.is_bool()) return constant.integer != 0 ? "True" : "False";
        return constant.type.is_float() ? fmt::format("{:#}", constant.real)
                                        : fmt::to_string(constant.integer);
    }

    const std::string& name_of(const Variable& variable) {
        const auto [entry, is_new] = names_.try_emplace(&variable);
        if (!is_new) return entry->second;
        const int count = ++counts_[variable.name];
        return entry->second = count == 1 ? variable.name : fmt::format("{}.{}", variable.name, count);
    }

    std::string nested(const ExprPtr& expr) {
        const bool is_loose =
            !signature_of(expr->op).symbol.empty() || (expr->op == Op::Load && !is_value(expr->guard(), 1));
        return is_loose ? "(" + print(expr) + ")" : print(expr);
    }

    std::string listed(std::span<const ExprPtr> operands) {
        std::vector<std::string> texts;
        for (const ExprPtr& operand : operands) texts.push_back(print(operand));
        return fmt::to_string(fmt::join(texts, ", "));
    }

    std::string call(std::string_view name, std::span<const ExprPtr> operands) {
        return fmt::format("{}({})", name, listed(operands));
    }

    /// A vector of neighbouring elements shows how many they are, as in `a[i, 4 lanes]`.
    template <typename Node>
    std::string element(const Node& node, const Type& type, const std::string& member) {
        const std::string pointer = nested(node.pointer());
        const bool spans = member.empty() && type.is_vector() && node.pointer()->type.pointee().is_scalar();
        return fmt::format("{}[{}{}]{}", pointer, print(node.index()),
                           spans ? fmt::format(", {} lanes", type.lanes) : "", member);
    }

    std::string guarded_by(const ExprPtr& guard) {
        return is_value(guard, 1) ? "" : " where " + nested(guard);
    }

    /// A variable's type is shown where it first appears.
    std::string targets(const Statement& statement) {
        std::vector<std::string> texts;
        for (const VariablePtr& target : statement.targets) {
            const bool is_new = !names_.contains(target.get());
            texts.push_back(name_of(*target) + (is_new ? ": " + describe(target->type) : ""));
        }
        return texts.empty() ? "" : fmt::format("{} = ", fmt::join(texts, ", "));
    }

    std::string write(const Statement& statement) {
        const std::string place = element(statement, statement.value()->type, statement.member);
        const std::string values = listed(std::span(statement.args).subspan(3)),
                          guard = guarded_by(statement.guard());
        if (statement.kind == StatementKind::Store)
            return fmt::format("{} = {}{}{}", place, values, guard, statement.update ? "  # an update" : "");
        return fmt::format("atomic_{}({}, {}){}", c_name(statement.atomic), place, values, guard);
    }

    std::string head(const Statement& statement) {
        const Exprs& args = statement.args;
        if (statement.kind == StatementKind::For) {
            const std::string counter = name_of(*statement.target());
            return fmt::format("for {} in {}:", counter, call("range", args));
        }
        const std::string left = targets(statement);
        const std::string_view name = signature_of(statement.kind).name;
        switch (statement.kind) {
            case StatementKind::Assign: return left + print(statement.value());
            case StatementKind::Store:
            case StatementKind::Atomic: return left + write(statement);
            case StatementKind::If:
            case StatementKind::While: return fmt::format("{} {}:", name, print(statement.condition()));
            case StatementKind::Invoke: return left + call(statement.function->name, args);
            case StatementKind::External: return left + call(statement.text, args);
            case StatementKind::Print:
                return fmt::format("print {} % ({})", string_literal(statement.text), listed(args));
            case StatementKind::Barrier:
            case StatementKind::Fence: return call(synchronising_function(statement), args);
            case StatementKind::Collective:
                return left +
                       call(statement.collective == Collective::Broadcast
                                ? "broadcast"
                                : fmt::format("{}_{}",
                                              statement.collective == Collective::Scan ? "scan" : "reduce",
                                              signature_of(statement.combine).name),
                            args);
            case StatementKind::Check:
                return fmt::format("check {}{}", print(statement.condition()),
                                   statement.fault ? "  # " + statement.fault->subject : "");
            default: return fmt::format("{}{}{}", name, args.empty() ? "" : " ", listed(args));
        }
    }

    std::unordered_map<const Variable*, std::string> names_;
    std::unordered_map<std::string, int> counts_;
};

}  // namespace

std::string to_text(const Block& block) {
    Printer printer;
    printer.print(block, 0);
    return printer.text;
}

std::string to_text(const Function& function) {
    Printer printer;
    printer.print(function);
    return printer.text;
}

std::string to_text(const ExprPtr& expr) {
    return Printer().print(expr);
}

}  // namespace clary::ir
