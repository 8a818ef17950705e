#include "transpiler/passes/adjoints/context.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "transpiler/analysis/ownership.hpp"
#include "transpiler/analysis/scopes.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/ir/fold.hpp"
#include "transpiler/ir/spelling.hpp"
#include "transpiler/passes/adjoints/limits.hpp"
#include "transpiler/passes/adjoints/normal_form.hpp"

namespace clary::passes {
namespace {

ir::Kernel& with_pointers_followed(ir::Kernel& kernel, const Activity& activity, Shadows& shadows) {
    ir::for_each_block(kernel.function.body, [&](ir::Block& block) {
        ir::Block out;
        for (ir::Statement& statement : block) {
            if (statement.kind == ir::StatementKind::Assign && statement.target()->type.is_pointer() &&
                activity.is_active(statement))
                ir::append(out, shadows.follow(statement));
            out.push_back(std::move(statement));
        }
        block = std::move(out);
    });
    return kernel;
}

ir::Statement clearing(const ir::VariablePtr& array, const ir::ExprPtr& start, const ir::ExprPtr& stop,
                       const ir::ExprPtr& step) {
    const ir::Type type = loaded_type(array->type.pointee());
    const ir::VariablePtr item = ir::variable("item", ir::int64, true);
    const ir::Access access{ir::read(array), ir::read(item), ir::truth(true)};
    ir::Block body;
    store_lanes(
        access, "",
        type.record ? ir::load(type, access.pointer, access.index, ir::truth(false)) : ir::constant(type, 0),
        {}, body);
    return ir::count(item, start, stop, step, std::move(body));
}

}  // namespace

ReverseContext::ReverseContext(ir::Kernel& primal, const transpiler::Derivative& request)
    : kernel(primal),
      wanted(request),
      activity(primal, request),
      shadows(primal, activity, request),
      hazards(with_pointers_followed(primal, activity, shadows), activity, request) {
    for (const ir::VariablePtr& variable : analysis::find_scopes(primal.function.body).in_order)
        variables_[variable.get()] = variable;
    for (const ir::VariablePtr& variable : primal.function.parameters) variables_[variable.get()] = variable;
}

void ReverseContext::refuse(const ir::Statement& statement, std::string what, std::string way_out) {
    if (refusal) return;
    refusal = {statement.location.source != nullptr ? statement.location : kernel.location, std::move(what),
               std::move(way_out)};
}

bool ReverseContext::is_input(const ir::ExprPtr& pointer) const {
    return std::ranges::any_of(activity.roots_of(pointer), [&](const ir::Variable* root) {
        return hazards.is_aliased(root) || std::ranges::count(wanted.inputs, root->parameter) > 0;
    });
}

const ir::Update& ReverseContext::ownership(const ir::Statement& store, Rivals rivals) {
    if (const auto found = ownership_.find({&store, rivals}); found != ownership_.end()) return found->second;
    // One array at a time, since with several the answer is no wherever any two arguments overlap.
    const std::vector<const ir::Variable*> roots = activity.roots_of(store.pointer());
    ir::Block marked = kernel.function.body;
    std::vector<std::pair<const ir::Statement*, const ir::Statement*>> copies;
    const std::function<void(const ir::Block&, ir::Block&)> mark = [&](const ir::Block& block,
                                                                       ir::Block& copy) {
        for (std::size_t position = 0; position < block.size(); ++position) {
            ir::Statement& statement = copy[position];
            mark(block[position].body, statement.body);
            mark(block[position].otherwise, statement.otherwise);
            if (!statement.writes_memory()) continue;
            const bool counts = rivals == Rivals::AllStores || statement.update ||
                                statement.kind == ir::StatementKind::Atomic;
            const std::vector<const ir::Variable*> own = activity.roots_of(statement.pointer());
            const bool is_rival = counts && std::ranges::find_first_of(own, roots) != own.end();
            statement.kind = ir::StatementKind::Store;
            statement.update = is_rival ? std::make_shared<const ir::Update>() : nullptr;
            if (is_rival && own == roots) copies.emplace_back(&block[position], &statement);
        }
    };
    mark(kernel.function.body, marked);
    std::swap(kernel.function.body, marked);
    analysis::find_owners(kernel);
    std::swap(kernel.function.body, marked);
    for (const auto& [original, copy] : copies) ownership_.try_emplace({original, rivals}, *copy->update);
    return ownership_.at({&store, rivals});
}

void ReverseContext::require_own(const ir::Statement& update) {
    const ir::StepIndex is_own = ownership(update, Rivals::Updates).is_own;
    if (kernel.formula.facts(is_own).low > 0 ||
        std::ranges::count(plan.requirements, is_own, &transpiler::Requirement::holds) > 0)
        return;
    plan.requirements.push_back(
        {is_own, base::place_of(update.location.source != nullptr ? update.location : kernel.location),
         fmt::format("an update of '{}' whose element several points of this launch may share",
                     update.update->array)});
}

ir::VariablePtr ReverseContext::add_workspace(const std::string& name, ir::Scalar scalar,
                                              ir::StepIndex length, bool is_cleared) {
    const auto position = static_cast<int>(kernel.parameters.size());
    const ir::Type type = ir::Type{.scalar = scalar}.pointer(ir::Space::Global);
    kernel.parameters.push_back({.name = fmt::format("{}_{}", name, plan.workspaces.size()),
                                 .kind = manifest::ParameterKind::Pointer,
                                 .element = ir::element_of(type),
                                 .space = ir::Space::Global});
    plan.workspaces.push_back({scalar, length, is_cleared});
    return kernel.function.parameters.emplace_back(std::make_shared<const ir::Variable>(
        ir::Variable{.name = name, .type = type, .fixed = true, .parameter = position}));
}

ir::VariablePtr ReverseContext::add_array(const std::string& name, const ir::Type& element, ir::Space space,
                                          std::size_t length) {
    if (space == ir::Space::Private) private_bytes_ += length * ir::size_of(element);
    if (private_bytes_ > limits::checkpoints::all_private_bytes) {
        refuse({}, "loops that change so much private memory that there is no room for its checkpoints",
               "Give the arrays sizes that are known when the kernel is compiled, or pass one to work in as "
               "an argument.");
    }
    return std::make_shared<const ir::Variable>(
        ir::Variable{.name = name,
                     .type = element.pointer(space),
                     .fixed = true,
                     .length = length,
                     .is_elastic = space == ir::Space::Private && length > 1});
}

void ReverseContext::clear_at_start(const ir::VariablePtr& array) {
    const ir::ExprPtr length =
        array->length > 0 ? ir::index_constant(array->length)
                          : ir::launch_value(kernel.formula, array->name + "_length",
                                             kernel.formula.number(ir::StepOp::Extent, array->parameter));
    prologue.push_back(clearing(array, position_in_group(), length, size_of_group()));
    prologue.push_back(ir::local_barrier());
}

void ReverseContext::prepare_shadows(const ir::ExprPtr& pointer) {
    for (const ir::Variable* array : activity.roots_of(pointer)) {
        if (!activity.is_active(array) || !cleared_.insert(array).second) continue;
        if (array->type.space == ir::Space::Local) clear_at_start(shadows.of(root(array)));
        if (array->type.space == ir::Space::Private && !used_length(root(array)))
            prologue.push_back(clearing(shadows.of(root(array)), ir::index_constant(0),
                                        ir::index_constant(array->length), ir::index_constant(1)));
    }
}

const ir::VariablePtr& ReverseContext::used_length(const ir::VariablePtr& array) {
    const auto [entry, is_new] = used_lengths_.try_emplace(array.get());
    if (!is_new || !array->is_elastic) return entry->second;
    bool has_other_names = false;
    ir::for_each_expr(kernel.function.body, [&](const ir::ExprPtr& node) {
        has_other_names = has_other_names || (node->variable != array &&
                                              std::ranges::count(activity.roots_of(node), array.get()) > 0);
    });
    if (has_other_names) return entry->second;
    entry->second = ir::variable(array->name + "_used", ir::int64, true);
    prologue.push_back(ir::assign(entry->second, ir::index_constant(0)));
    return entry->second;
}

ir::ExprPtr ReverseContext::length_in_use(const ir::VariablePtr& array) {
    const ir::VariablePtr& used = used_length(array);
    return used ? ir::read(used) : ir::index_constant(array->length);
}

void ReverseContext::extend_use(const ir::ExprPtr& pointer, const ir::Access& access, const ir::Type& type,
                                ir::Block& out) {
    const ir::VariablePtr used = pointer->variable ? used_length(pointer->variable) : nullptr;
    if (!used) return;
    const ir::Type element = pointer->type.pointee();
    const int width = element.is_scalar() && !element.is_complex() ? type.lanes : 1;
    const ir::ExprPtr end = ir::let(out, "end", ir::add(access.index, ir::index_constant(width)));
    ir::Block longer;
    if (activity.is_active(pointer))
        longer.push_back(clearing(shadows.of(pointer->variable), ir::read(used), end, ir::index_constant(1)));
    longer.push_back(ir::assign(used, end));
    out.push_back(ir::branch(ir::both(access.guard, ir::binary(ir::Op::Greater, end, ir::read(used))),
                             std::move(longer)));
}

ir::ExprPtr position_in_group() {
    ir::ExprPtr position = ir::index_constant(0);
    for (int axis = 2; axis >= 0; --axis)
        position = ir::add(ir::multiply(position, ir::query(ir::Query::LocalSize, axis)),
                           ir::query(ir::Query::LocalId, axis));
    return position;
}

ir::ExprPtr size_of_group() {
    ir::ExprPtr size = ir::index_constant(1);
    for (int axis = 0; axis < 3; ++axis) size = ir::multiply(size, ir::query(ir::Query::LocalSize, axis));
    return size;
}

ir::Statement full_barrier() {
    ir::Statement barrier = ir::local_barrier();
    barrier.args[0] = ir::binary(ir::Op::BitOr, barrier.args[0],
                                 ir::named(ir::Op::Symbol, ir::int32, "CLK_GLOBAL_MEM_FENCE"));
    return barrier;
}

std::vector<Lane> lanes_of(const ir::Access& access, const ir::Type& type, const std::string& member) {
    if (!type.is_vector()) return {{access, member}};
    const ir::MemberPath path = ir::split_member(ir::element_of(access.pointer->type), member);
    std::vector<Lane> lanes;
    for (int part = 0; part < type.lanes; ++part) {
        Lane& lane = lanes.emplace_back(Lane{access, path.fields});
        if (path.has_lanes()) {
            lane.member += ir::swizzle_suffix(std::string(1, ir::lane_digits[path.lanes[part]]),
                                              path.type.is_complex() ? 2 : path.type.lanes);
        } else {
            lane.access.index = ir::add(access.index, ir::index_constant(part));
        }
    }
    return lanes;
}

ir::ExprPtr load_lanes(const ir::Access& access, const ir::Type& type, const std::string& member) {
    ir::Exprs parts;
    for (const Lane& lane : lanes_of(access, type, member)) {
        parts.push_back(ir::load(type.is_vector() ? type.with_lanes(1) : type, lane.access.pointer,
                                 lane.access.index, lane.access.guard, lane.member));
    }
    return type.is_vector() ? ir::construct(type, std::move(parts)) : parts[0];
}

void store_lanes(const ir::Access& access, const std::string& member, const ir::ExprPtr& value,
                 const base::Location& location, ir::Block& out) {
    int part = 0;
    for (const Lane& lane : lanes_of(access, value->type, member)) {
        out.push_back({.kind = ir::StatementKind::Store,
                       .args = {lane.access.pointer, lane.access.index, lane.access.guard,
                                value->type.is_vector() ? ir::lane(value, part++) : value},
                       .member = lane.member,
                       .location = location});
    }
}

}  // namespace clary::passes
