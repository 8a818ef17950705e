#include "transpiler/sema/state/frame.hpp"

#include <limits>

#include "transpiler/base/limits.hpp"

namespace clary::sema {
namespace {

bool is_id(const ExprPtr& expr) {
    return expr->op == Op::GridId || expr->op == Op::GridSize || expr->op == Op::Query;
}

ExprPtr let_in(const Frame& frame, ir::Block& block, const std::string& name, const ExprPtr& value) {
    ExprPtr held = ir::let(block, name, value, frame.location());
    if (held != value) frame.note_flow(held->variable, value);
    return held;
}

void freeze_into(const Frame& frame, ir::Block& block, Value& value, const std::string& name) {
    for_each_leaf(value, [&](Value& leaf, const std::string& suffix) {
        for (Value& part : leaf.quotient) freeze_into(frame, block, part, name);
        const bool is_temporary = leaf.expr->op == Op::Variable && leaf.expr->variable->temporary;
        if (!is_settled(leaf.expr) && !is_temporary && !is_id(leaf.expr))
            leaf.expr = let_in(frame, block, name + suffix, leaf.expr);
    });
}

}  // namespace

base::Location Frame::location() const {
    if (pinned_location) return *pinned_location;
    const syntax::Span& span = node->span;
    return {&source, span.line, span.column,
            span.end_line == span.line ? span.end_column : std::numeric_limits<int>::max()};
}

void Frame::raise(const base::Problem& kind, fmt::format_args arguments) const {
    std::vector<base::Location> calls;
    for (const Frame* inner = this; inner->caller != nullptr; inner = inner->caller) {
        if (!inner->home.is_library) calls.push_back(inner->caller->location());
    }
    base::raise(kind, location(), calls, arguments);
}

void Frame::expected(std::string_view what, const Value& found, std::string_view way_out) const {
    if (found.is(Value::Kind::Foreign)) way_out = "Give its type with new_<type>(...).";
    if (way_out.empty()) {
        way_out = found.is_array()
                      ? "Index it, reduce it with a method such as sum(), or use a function of NumPy."
                      : "Convert it, or use another value.";
    }
    fail(problem::wrong_type, what, describe(found), way_out);
}

void Frame::emit(ir::Statement statement) {
    statement.location = location();
    if (statement.kind == ir::StatementKind::Assign) note_flow(statement.target(), statement.value());
    block->push_back(std::move(statement));
}

void Frame::emit_effect(ir::Statement statement) {
    emit(std::move(statement));
    ++effects;
    has_effects = true;
}

std::shared_ptr<ir::Block> Frame::emit_pending() {
    auto code = std::make_shared<ir::Block>();
    emit({.kind = ir::StatementKind::Pending, .pending = code});
    return code;
}

void Frame::check(const ExprPtr& condition, ir::Fault fault, ir::Exprs values) {
    if (context.checked) always_check(condition, std::move(fault), std::move(values));
}

void Frame::always_check(const ExprPtr& condition, ir::Fault fault, ir::Exprs values) {
    if (!tuned() || ir::is_value(condition, 1)) return;
    values.insert(values.begin(), condition);
    emit({.kind = ir::StatementKind::Check,
          .args = std::move(values),
          .fault = std::make_shared<ir::Fault>(std::move(fault))});
}

void Frame::learn(Lessons lessons) const {
    if (context.lessons.add(std::move(lessons))) throw Retype{};
}

void Frame::note_flow(const ir::VariablePtr& target, const ExprPtr& source) const {
    if (!target->type.is_float()) context.flows[target].push_back(source);
}

void Frame::spend(std::size_t operations) {
    context.operations += operations;
    if (context.operations > base::limits::operations) fail(problem::too_large, base::limits::operations);
}

void Frame::reach_depth(int depth) {
    if (depth > base::limits::block_depth) fail(problem::too_deep, base::limits::block_depth);
    deepest_block = std::max(deepest_block, depth);
}

ExprPtr Frame::share(const ExprPtr& expr, const std::string& name) {
    const bool reads_well = !tuned() && expr->size == 3 &&
                            (expr->op == Op::Add || expr->op == Op::Subtract) &&
                            ir::is_constant(expr->right());
    const bool cheap = expr->args.empty() || reads_well ||
                       (expr->size == 2 && (expr->op == Op::Cast || expr->op == Op::Swizzle));
    return cheap ? expr : let_in(*this, *block, name, expr);
}

Value Frame::share(Value value, const std::string& name) {
    for_each_leaf(
        value, [&](Value& leaf, const std::string& suffix) { leaf.expr = share(leaf.expr, name + suffix); });
    return value;
}

Value Frame::freeze(Value value, const std::string& name) {
    freeze_into(*this, *block, value, name);
    return value;
}

std::string Frame::text_of(const Node& part) const {
    const syntax::Span& span = part.span;
    const base::Place place = base::place_of({&source, span.line, span.column, span.end_column});
    const bool on_one_line = span.line == span.end_line && 0 <= span.column && span.column < place.end_column;
    if (part.kind == syntax::Kind::Name) return part.text;
    return on_one_line ? place.source.substr(span.column, place.end_column - span.column) : "...";
}

std::string Frame::assigned_name(const std::string& otherwise) const {
    const auto found = assigned_names.find(node);
    return found == assigned_names.end() ? otherwise : found->second;
}

LocationScope::LocationScope(Frame& frame, const Node& node) : frame_(frame), outer_(frame.node) {
    frame.node = &node;
    if (frame.context.syntax_depth >= base::limits::syntax_depth) {
        frame.fail(problem::too_deep, base::limits::syntax_depth);
    }
    frame.spend(1);
    ++frame.context.syntax_depth;
}

LocationScope::~LocationScope() {
    frame_.node = outer_;
    --frame_.context.syntax_depth;
}

BlockScope::BlockScope(Frame& frame, ir::Block& block, int levels)
    : frame_(frame), outer_(frame.block), levels_(levels) {
    frame.reach_depth(frame.block_depth + levels);
    frame.block_depth += levels;
    frame.block = &block;
}

BlockScope::~BlockScope() {
    frame_.block_depth -= levels_;
    frame_.block = outer_;
}

void OrderGuard::protect(Value& value) const {
    if (frame_->effects == effects_) return;
    // A rule would read memory after those effects.
    any_part(value, [&](const Value& part) {
        if (part.is_deferred()) frame_->learn({.stored = {part.tree}});
        return false;
    });
    ir::Block saves;
    freeze_into(*frame_, saves, value, "before");
    frame_->block->insert(frame_->block->begin() + static_cast<std::ptrdiff_t>(position_),
                          std::make_move_iterator(saves.begin()), std::make_move_iterator(saves.end()));
}

}  // namespace clary::sema
