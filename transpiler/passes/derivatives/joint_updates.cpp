#include "transpiler/passes/derivatives/joint_updates.hpp"

#include "transpiler/base/fail.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/ir/spelling.hpp"
#include "transpiler/passes/simplify/updates.hpp"

namespace clary::passes {
namespace {
namespace joint {

using namespace ir;

/// A whole complex number goes part by part, as typing has it.
std::vector<std::string> members_of(const Statement& statement) {
    const MemberPath path = split_member(element_of(statement.pointer()->type), statement.member);
    if (!path.type.is_complex() || path.lanes.size() == 1) return {statement.member};
    return {statement.member + ".x", statement.member + ".y"};
}

bool holds_halves(const Statement& statement) {
    return split_member(element_of(statement.pointer()->type), statement.member).type.scalar ==
           Scalar::Float16;
}

ExprPtr joined(const Type& type, const Exprs& parts) {
    return parts.size() == 1 ? parts[0] : construct(type, parts);
}

/// The lanes of an element as unsigned integers, which only atomics touch.
struct Words {
    Block& block;
    ExprPtr place;
    base::Location location;

    ExprPtr apply(AtomicOp op, int position, const ExprPtr& operand) const {
        const VariablePtr old = variable("bits", operand->type, true);
        block.push_back({.kind = StatementKind::Atomic,
                         .targets = {old},
                         .args = {place, index_constant(position), truth(true), operand},
                         .atomic = op,
                         .location = location});
        return read(old);
    }
    ExprPtr get(int position) const {
        return apply(AtomicOp::Add, position, constant(place->type.pointee(), 0));
    }
    void set(int position, const ExprPtr& value) const {
        apply(AtomicOp::Exchange, position, reinterpret(place->type.pointee(), value));
    }
};

}  // namespace joint
}  // namespace

bool can_lock(const ir::Statement& statement) {
    return !joint::holds_halves(statement) && is_aligned_for_atomics(statement);
}

ir::Block change_alone(const ir::Statement& statement, const ir::Access& shadow, const JointChange& change) {
    using namespace joint;
    const std::vector<std::string> members = members_of(statement);
    const Type type =
        holds_halves(statement) ? statement.value()->type.with(Scalar::Float32) : statement.value()->type;
    Block block;
    const auto fetched = [&](const Access& access, const char* name) {
        Exprs parts;
        for (const std::string& member : members)
            parts.push_back(load(members.size() == 1 ? type : type.with_lanes(1), access.pointer,
                                 access.index, access.guard, member));
        return let(block, name, joined(type, parts), statement.location);
    };
    const Dual old{fetched(access_of(statement), "old"), fetched(shadow, "d_old")};
    const Dual result = change(block, old);
    const auto put = [&](const Access& access, const ExprPtr& value) {
        const ExprPtr kept = let(block, "new", value, statement.location);
        for (int part = 0; part < std::ssize(members); ++part) {
            block.push_back({.kind = StatementKind::Store,
                             .args = {access.pointer, access.index, access.guard,
                                      members.size() == 1 ? kept : lane(kept, part)},
                             .member = members[part],
                             .location = statement.location});
        }
    };
    put(shadow, result.tangent ? result.tangent : constant(result.value->type, 0));
    put(access_of(statement), result.value);
    return block;
}

ir::Block change_under_lock(const ir::Statement& statement, const ir::Access& shadow,
                            const JointChange& change) {
    using namespace joint;
    const base::Location& location = statement.location;
    const MemberPath path = split_member(element_of(statement.pointer()->type), statement.member);
    const Type &type = statement.value()->type, scalar = type.with_lanes(1);
    if (!can_lock(statement))
        base::fail(location, base::problem::not_differentiable,
                   "this update of a float16 or a misaligned field, which several points may reach",
                   "Use float32.");
    const Type word{.scalar = integer_scalar(scalar.bits(), false)};
    const Space space = statement.pointer()->type.space;
    Block before, trip, work;
    const auto place_of = [&](const Access& access) {
        return let(before, "place",
                   named(Op::Address, word.pointer(space), path.fields, {access.pointer, access.index}),
                   location);
    };
    const Words values{work, place_of(access_of(statement)), location},
        tangents{work, place_of(shadow), location};

    // The lock is the tangent's first lane, taken out and replaced by a nan that no arithmetic makes. It is
    // put back within the same trip, so work-items that run in step cannot wait for each other for ever.
    const ExprPtr taken = constant(word, word.bits() == 64 ? 0x7ff5'a3c9'6e17'4db1 : 0x7fa5'a3c9);
    const ExprPtr first = Words{trip, tangents.place, location}.apply(AtomicOp::Exchange, 0, taken);
    const Statement fence{
        .kind = StatementKind::Fence,
        .args = {named(Op::Symbol, int32,
                       space == Space::Local ? "CLK_LOCAL_MEM_FENCE" : "CLK_GLOBAL_MEM_FENCE")}};
    work.push_back(fence);
    Exprs old_values, old_tangents;
    for (const int position : path.lanes) {
        old_values.push_back(reinterpret(scalar, values.get(position)));
        old_tangents.push_back(reinterpret(scalar, position == 0 ? first : tangents.get(position)));
    }
    const Dual old{let(work, "old", joined(type, old_values), location),
                   let(work, "d_old", joined(type, old_tangents), location)};
    const Dual result = change(work, old);
    const ExprPtr value = let(work, "new", result.value, location),
                  tangent = let(work, "d_new", result.tangent ? result.tangent : constant(type, 0), location);
    ExprPtr release = reinterpret(scalar, first);
    for (int part = 0; part < std::ssize(path.lanes); ++part) {
        values.set(path.lanes[part], lane(value, part));
        if (path.lanes[part] == 0) {
            release = lane(tangent, part);
        } else {
            tangents.set(path.lanes[part], lane(tangent, part));
        }
    }
    work.push_back(fence);
    tangents.set(0, release);

    const ExprPtr has_it = binary(Op::NotEqual, first, taken);
    trip.push_back(branch(has_it, std::move(work), {}, location));
    trip.push_back(branch(has_it, {{.kind = StatementKind::Break}}, {}, location));
    before.push_back(
        {.kind = StatementKind::While, .args = {truth(true)}, .body = std::move(trip), .location = location});
    if (is_value(shadow.guard, 1)) return before;
    // Where there is no shadow, or the access fails, the statement stays as it is.
    return block_of(branch(shadow.guard, std::move(before), {statement}, location));
}

}  // namespace clary::passes
