#include "transpiler/passes/derivatives/activity.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "transpiler/base/fail.hpp"
#include "transpiler/base/words.hpp"
#include "transpiler/passes/derivatives/partials.hpp"

namespace clary::passes {
namespace {
namespace activity {

using namespace ir;

using Edges = std::unordered_map<const Variable*, std::vector<const Variable*>>;

constexpr const char* stop_or_supply =
    "Use stop_gradient on what goes in, or put it in a helper that has a custom_gradient.";

bool is_root(const Variable& variable) {
    return variable.parameter >= 0 || variable.length > 0;
}

VariableSet reached(VariableSet from, const Edges& edges) {
    for (std::vector<const Variable*> waiting(from.begin(), from.end()); !waiting.empty();) {
        const auto found = edges.find(waiting.back());
        waiting.pop_back();
        if (found == edges.end()) continue;
        for (const Variable* next : found->second) {
            if (from.insert(next).second) waiting.push_back(next);
        }
    }
    return from;
}

bool add_new(std::vector<const Variable*>& known, const std::vector<const Variable*>& more) {
    const std::size_t before = known.size();
    for (const Variable* root : more) {
        if (std::ranges::count(known, root) == 0) known.push_back(root);
    }
    return known.size() > before;
}

/// Whether a derivative, or the bits of a float, can pass from the operand to the node.
bool passes_on(const ExprPtr& node, std::size_t operand) {
    if (node->op == Op::Custom) return operand % 2 == 1;
    if (!node->args[operand]->type.is_float() || node->op == Op::Reinterpret) return true;
    return node->type.is_float() && (is_opaque(*node) || has_partial(node, operand));
}

bool holds_only(const manifest::Element& element, Scalar scalar) {
    if (!element.fields.empty()) {
        return std::ranges::all_of(
            element.fields, [&](const manifest::Field& field) { return holds_only(field.element, scalar); });
    }
    return element.scalar == scalar || (element.scalar == Scalar::Complex64 && scalar == Scalar::Float32) ||
           (element.scalar == Scalar::Complex128 && scalar == Scalar::Float64);
}

Scalar real_scalar(Scalar scalar) {
    return scalar == Scalar::Complex64    ? Scalar::Float32
           : scalar == Scalar::Complex128 ? Scalar::Float64
                                          : scalar;
}

/// Whether the pointer sees the root's numbers as what they are.
bool is_faithful(const ExprPtr& pointer, const Variable& root, bool has_pointer_casts) {
    const manifest::Element seen = element_of(pointer->type), held = element_of(root.type);
    if (!has_pointer_casts || seen == held) return true;
    return seen.fields.empty() && holds_only(held, real_scalar(seen.scalar));
}

}  // namespace activity
}  // namespace

Activity::Activity(const ir::Kernel& kernel, const transpiler::Derivative& wanted) : kernel_(kernel) {
    find_roots();
    Edges forwards, backwards;
    const auto link = [&](const ir::Variable* from, const ir::Variable* to) {
        forwards[from].push_back(to);
        backwards[to].push_back(from);
    };
    ir::for_each_statement(kernel.function.body, [&](const ir::Statement& statement) {
        const Variables sinks = sinks_of(statement);
        const auto link_to_sinks = [&](const ir::Variable* source) {
            for (const ir::Variable* sink : sinks) link(source, sink);
        };
        if (sinks.empty()) return;
        for (std::size_t index = statement.writes_memory() ? 3 : 0; index < statement.args.size(); ++index) {
            const ir::ExprPtr& arg = statement.args[index];
            for_each_source(arg, link_to_sinks);
            if (statement.kind == ir::StatementKind::External)
                std::ranges::for_each(roots_of(arg), link_to_sinks);
        }
        if (statement.kind != ir::StatementKind::Atomic || statement.targets.empty()) return;
        for (const ir::Variable* root : roots_of(statement.pointer())) link(root, statement.target().get());
    });

    std::unordered_map<int, const ir::Variable*> parameters;
    for (const ir::VariablePtr& variable : kernel.function.parameters)
        parameters[variable->parameter] = variable.get();
    for (const auto& [first, second] : wanted.aliases) {
        link(parameters.at(first), parameters.at(second));
        link(parameters.at(second), parameters.at(first));
    }
    for (const int input : wanted.inputs) varied_.insert(parameters.at(input));
    for (const int output : wanted.outputs) useful_.insert(parameters.at(output));
    const ir::VariableSet inputs = varied_;
    varied_ = activity::reached(varied_, forwards);
    useful_ = activity::reached(useful_, backwards);

    for (const ir::Variable* variable : varied_) {
        if (!inputs.contains(variable)) receiving_.insert(variable);
        const bool has_floats = variable->type.is_float() || variable->type.is_pointer();
        if (has_floats && useful_.contains(variable)) active_.insert(variable);
    }
    ir::for_each_statement(kernel.function.body, [&](const ir::Statement& statement) {
        const auto is_given = [&](const ir::ExprPtr& arg) {
            return is_varied(arg) ||
                   (statement.kind == ir::StatementKind::External && is_varied(roots_of(arg)));
        };
        const bool keeps_old =
            statement.kind == ir::StatementKind::Atomic && is_varied(roots_of(statement.pointer()));
        const bool writes = statement.writes_memory() || statement.kind == ir::StatementKind::External;
        if (keeps_old || (writes && std::any_of(statement.args.begin() + (statement.writes_memory() ? 3 : 0),
                                                statement.args.end(), is_given))) {
            for (const ir::Variable* sink : sinks_of(statement)) receiving_.insert(sink);
        }
    });
    for (const auto& [pointer, roots] : roots_) {
        if (std::ranges::any_of(roots, [&](const ir::Variable* root) { return is_active(root); }))
            active_.insert(pointer);
    }
}

void Activity::find_roots() {
    has_pointer_casts_ = ir::any_expr(kernel_.function.body, [](const ir::Expr& expr) {
        return expr.op == ir::Op::Cast && expr.type.is_pointer();
    });
    for (bool has_grown = true; std::exchange(has_grown, false);) {
        ir::for_each_statement(kernel_.function.body, [&](const ir::Statement& statement) {
            if (statement.kind == ir::StatementKind::Store)
                has_grown |= activity::add_new(escaped_, roots_of(statement.value()));
            if (statement.targets.empty() || !statement.target()->type.is_pointer()) return;
            for (const ir::ExprPtr& arg : statement.args) {
                const Variables more = roots_of(arg);
                has_grown |= activity::add_new(roots_[statement.target().get()], more);
            }
        });
    }
}

std::vector<const ir::Variable*> Activity::roots_of(const ir::ExprPtr& pointer) const {
    if (!pointer->type.is_pointer()) return {};
    if (pointer->op == ir::Op::Load) return escaped_;
    if (const ir::Variable* variable = pointer->variable.get()) {
        const auto found = roots_.find(variable);
        return activity::is_root(*variable) ? Variables{variable}
               : found != roots_.end()      ? found->second
                                            : Variables{};
    }
    Variables roots;
    for (const ir::ExprPtr& arg : pointer->args) activity::add_new(roots, roots_of(arg));
    return roots;
}

void Activity::for_each_source(const ir::ExprPtr& value,
                               const std::function<void(const ir::Variable*)>& visit) const {
    if (value->type.is_bool() || value->type.is_pointer()) return;
    if (value->variable) return visit(value->variable.get());
    if (value->op == ir::Op::Load) {
        for (const ir::Variable* root : roots_of(value->pointer())) {
            const bool is_integer_field = value->type.is_integer() && root->type.record &&
                                          activity::is_faithful(value->pointer(), *root, has_pointer_casts_);
            if (!is_integer_field) visit(root);
        }
        return;
    }
    for (std::size_t operand = 0; operand < value->args.size(); ++operand) {
        if (activity::passes_on(value, operand)) for_each_source(value->args[operand], visit);
    }
}

Activity::Variables Activity::sinks_of(const ir::Statement& statement) const {
    if (statement.writes_memory()) return roots_of(statement.pointer());
    Variables sinks;
    if (statement.kind == ir::StatementKind::For) return sinks;
    if (!statement.targets.empty() && !statement.target()->type.is_pointer())
        sinks.push_back(statement.target().get());
    if (statement.kind != ir::StatementKind::External) return sinks;
    for (const ir::ExprPtr& arg : statement.args) activity::add_new(sinks, roots_of(arg));
    std::erase_if(sinks, [](const ir::Variable* sink) {
        return sink->read_only || (sink->type.is_pointer() && sink->type.space == ir::Space::Constant);
    });
    return sinks;
}

bool Activity::is_varied(const ir::ExprPtr& value) const {
    bool found = false;
    for_each_source(value, [&](const ir::Variable* source) { found = found || varied_.contains(source); });
    return found;
}

bool Activity::is_varied(const Variables& roots) const {
    return std::ranges::any_of(roots, [&](const ir::Variable* root) { return varied_.contains(root); });
}

bool Activity::is_active(const ir::ExprPtr& expr) const {
    bool found = false;
    const auto look_at = [&](const ir::Variable* source) { found = found || is_active(source); };
    std::ranges::for_each(roots_of(expr), look_at);
    if (!expr->type.is_integer()) for_each_source(expr, look_at);
    return found;
}

bool Activity::is_active(const ir::Statement& statement) const {
    if (!statement.targets.empty() && is_active(statement.target().get())) return true;
    if (!statement.writes_memory()) return false;
    const ir::Type& type = statement.value()->type;
    // An integer that goes over floats wipes their derivatives.
    return std::ranges::any_of(roots_of(statement.pointer()), [&](const ir::Variable* root) {
        return is_active(root) && (type.is_float() || (type.record && !type.is_pointer()) ||
                                   !activity::is_faithful(statement.pointer(), *root, has_pointer_casts_));
    });
}

std::vector<int> Activity::dependent_parameters() const {
    std::vector<int> found;
    for (const ir::Variable* variable : receiving_) {
        if (variable->parameter >= 0) found.push_back(variable->parameter);
    }
    std::ranges::sort(found);
    return found;
}

void Activity::examine_access(const ir::ExprPtr& pointer, const base::Location& location) const {
    for (const ir::Variable* root : roots_of(pointer)) {
        if (is_active(root) && !activity::is_faithful(pointer, *root, has_pointer_casts_))
            base::fail(location, base::problem::not_differentiable,
                       fmt::format("a pointer that takes '{}' for another type", root->name),
                       "Use a pointer to the array's own type.");
    }
}

void Activity::examine_value(const ir::ExprPtr& value, const base::Location& location) const {
    if (value->type.is_integer() && is_varied(value))
        base::fail(location, base::problem::not_differentiable, "an integer that holds the bits of a float",
                   activity::stop_or_supply);
    if (value->op == ir::Op::Load && !value->type.is_bool())
        return examine_access(value->pointer(), location);
    if (!value->type.is_float()) return;
    if (value->op == ir::Op::Sealed && is_varied(value)) {
        const std::vector<std::string_view> lines = base::words(value->text, '\n');
        base::fail(location, base::problem::not_differentiable, lines[0], lines[1]);
    }
    for (std::size_t operand = 0; operand < value->args.size(); ++operand) {
        if (activity::passes_on(value, operand)) examine_value(value->args[operand], location);
    }
    if (is_opaque(*value) && is_varied(value))
        base::fail(location, base::problem::not_differentiable, "an operation on the bits of a float",
                   activity::stop_or_supply);
}

void Activity::require_differentiable() const {
    ir::for_each_statement(kernel_.function.body, [&](const ir::Statement& statement) {
        const base::Location& location =
            statement.location.source != nullptr ? statement.location : kernel_.location;
        if (statement.kind == ir::StatementKind::Store && statement.value()->type.is_pointer() &&
            is_active(statement.value()))
            base::fail(location, base::problem::not_differentiable, "a pointer that is kept in memory",
                       "Keep the pointer in a variable whose address is not taken.");
        const Variables sinks = sinks_of(statement);
        const auto is_wanted = [&](const ir::Variable* sink) { return useful_.contains(sink); };
        if (statement.kind == ir::StatementKind::External) {
            const auto is_given = [&](const ir::ExprPtr& arg) {
                return is_varied(arg) || is_varied(roots_of(arg));
            };
            const bool is_used = std::ranges::any_of(sinks, is_wanted) || is_active(statement);
            if (is_used && std::ranges::any_of(statement.args, is_given))
                base::fail(location, base::problem::not_differentiable,
                           fmt::format("the C function '{}'", statement.text), activity::stop_or_supply);
            return;
        }
        // Bits may go anywhere as integers, so long as they are looked for where they come back as floats.
        const bool hides_bits =
            statement.writes_memory() && std::ranges::any_of(sinks, [&](const ir::Variable* root) {
                return is_active(root) && root->type.record;
            });
        if (!hides_bits && (!is_active(statement) || (!statement.writes_memory() && sinks.empty()))) return;
        examine_value(statement.kind == ir::StatementKind::Atomic ? statement.args.back() : statement.value(),
                      location);
        if (statement.writes_memory() &&
            (statement.kind == ir::StatementKind::Atomic || is_varied(statement.value())))
            examine_access(statement.pointer(), location);
    });
}

}  // namespace clary::passes
