#include "transpiler/analysis/effects.hpp"

#include <algorithm>

namespace clary::analysis {
namespace {

using ir::Op;
using ir::StatementKind;
using Sources = std::unordered_map<const ir::Variable*, std::vector<const ir::Variable*>>;

void spread(ir::VariableSet& marked, const Sources& sources) {
    std::vector<const ir::Variable*> waiting(marked.begin(), marked.end());
    while (!waiting.empty()) {
        const auto found = sources.find(waiting.back());
        waiting.pop_back();
        if (found == sources.end()) continue;
        for (const ir::Variable* source : found->second) {
            if (marked.insert(source).second) waiting.push_back(source);
        }
    }
}

bool holds_float64(const manifest::Element& element) {
    if (element.fields.empty())
        return element.scalar == ir::Scalar::Float64 || element.scalar == ir::Scalar::Complex128;
    return std::any_of(element.fields.begin(), element.fields.end(),
                       [](const manifest::Field& field) { return holds_float64(field.element); });
}

}  // namespace

void add_with_callees(const ir::Function& function, std::vector<const ir::Function*>& found) {
    if (std::find(found.begin(), found.end(), &function) != found.end()) return;
    ir::for_each_statement(function.body, [&](const ir::Statement& statement) {
        for (const ir::ExprPtr& arg : statement.args) {
            ir::for_each_expr(arg, [&](const ir::ExprPtr& expr) {
                if (expr->function) add_with_callees(*expr->function, found);
            });
        }
        if (statement.function) add_with_callees(*statement.function, found);
    });
    found.push_back(&function);
}

void for_each_origin(const ir::ExprPtr& pointer, const std::function<void(const ir::Variable*)>& visit) {
    if (!pointer->type.is_pointer() || pointer->op == Op::Load) return;
    if (pointer->variable) visit(pointer->variable.get());
    for (const ir::ExprPtr& arg : pointer->args) for_each_origin(arg, visit);
}

MemoryUse find_memory_use(const std::vector<const ir::Function*>& functions) {
    MemoryUse use;
    Sources sources;
    const auto mark = [](ir::VariableSet& set, const ir::ExprPtr& pointer) {
        for_each_origin(pointer, [&](const ir::Variable* origin) { set.insert(origin); });
    };
    const auto flow = [&](const ir::VariablePtr& target, const ir::ExprPtr& value) {
        for_each_origin(value, [&](const ir::Variable* origin) { sources[target.get()].push_back(origin); });
    };
    const auto pass = [&](const ir::FunctionPtr& callee, const ir::Exprs& args) {
        for (std::size_t index = 0; callee && index < args.size(); ++index)
            flow(callee->parameters[index], args[index]);
    };
    const auto note_expr = [&](const ir::ExprPtr& expr) {
        if (expr->op == Op::Load) mark(use.read, expr->pointer());
        pass(expr->function, expr->args);
    };
    for (const ir::Function* function : functions) {
        ir::for_each_expr(function->body, note_expr);
        ir::for_each_statement(function->body, [&](const ir::Statement& statement) {
            pass(statement.function, statement.args);
            if (statement.kind == StatementKind::Assign) flow(statement.target(), statement.value());
            const bool escapes = statement.kind == StatementKind::Atomic ||
                                 statement.kind == StatementKind::External ||
                                 statement.kind == StatementKind::Return;
            for (std::size_t index = 0;
                 (escapes || statement.kind == StatementKind::Store) && index < statement.args.size();
                 ++index) {
                mark(use.written, statement.args[index]);
                // A pointer that is itself stored or handed on may be used for anything.
                if (escapes || index > 0 || !statement.targets.empty()) mark(use.read, statement.args[index]);
            }
        });
    }
    spread(use.read, sources);
    spread(use.written, sources);
    std::erase_if(use.written, [](const ir::Variable* variable) { return variable->read_only; });
    return use;
}

bool is_cooperative(const ir::Block& body) {
    return ir::contains(body, StatementKind::External) || ir::holds_barrier(body) ||
           ir::any_expr(body, [](const ir::Expr& expr) {
               return expr.op == Op::Query || expr.type.space == ir::Space::Local;
           });
}

bool is_repeatable(const ir::Block& body) {
    return !ir::any_statement(body, [](const ir::Statement& statement) {
        if (statement.kind != StatementKind::Atomic) return statement.kind == StatementKind::External;
        return !statement.targets.empty() || statement.atomic == ir::AtomicOp::Exchange ||
               statement.atomic == ir::AtomicOp::CompareExchange;
    });
}

std::size_t owned_bytes(const ir::Block& body, ir::Space space, Elastic elastic) {
    ir::VariableSet seen;
    std::size_t bytes = 0;
    ir::for_each_expr(body, [&](const ir::ExprPtr& expr) {
        const ir::Variable* variable = expr->variable.get();
        if (variable != nullptr && variable->length > 0 && variable->type.pointee_space() == space &&
            (elastic == Elastic::Counted || !variable->is_elastic) && seen.insert(variable).second) {
            bytes += variable->length * ir::size_of(variable->type.pointee());
        }
    });
    return bytes;
}

bool uses_float64(const ir::Statement& statement) {
    return std::any_of(statement.args.begin(), statement.args.end(), [](const ir::ExprPtr& arg) {
        return ir::any_expr(arg, [](const ir::Expr& expr) {
            return holds_float64(expr.type.record ? *expr.type.record : manifest::Element{expr.type.scalar});
        });
    });
}

}  // namespace clary::analysis
