#include "transpiler/passes/simplify/updates.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "transpiler/ir/build.hpp"
#include "transpiler/ir/fold.hpp"
#include "transpiler/ir/spelling.hpp"
#include "transpiler/ir/walk.hpp"

namespace clary::passes {
namespace {

using namespace ir;

MemberPath path_of(const Statement& statement) {
    return split_member(element_of(statement.pointer()->type), statement.member);
}

/// The type of one lane of the element, as memory holds it. A whole complex number counts as one.
Type held_by(const Statement& statement) {
    const MemberPath path = path_of(statement);
    return path.type.is_complex() && path.lanes.size() == 1 ? statement.value()->type
                                                            : path.type.with_lanes(1);
}

bool holds_old_value(const ExprPtr& expr) {
    return any_expr(expr, [](const Expr& node) { return node.is_old_value; });
}

ExprPtr with_old_value(const ExprPtr& value, const std::function<ExprPtr(const Expr&)>& old) {
    // Not `transform`: a fold may hand back part of a replacement, which must not be replaced in turn.
    if (value->is_old_value) return old(*value);
    Exprs args = value->args;
    for (ExprPtr& arg : args) arg = with_old_value(arg, old);
    return with_args(value, std::move(args));
}

/// The stores to the two parts of a complex number that a store to the whole of it stands for.
std::array<Statement, 2> by_parts(const Statement& update) {
    const std::array members{update.member + ".x", update.member + ".y"};
    std::array stores{update, update};
    for (const int part : {0, 1}) {
        stores[part].member = members[part];
        stores[part].value() =
            lane(with_old_value(update.value(),
                                [&](const Expr& old) {
                                    Exprs parts;
                                    for (const std::string& member : members)
                                        parts.push_back(make({.op = Op::Load,
                                                              .is_old_value = true,
                                                              .type = old.type.with_lanes(1),
                                                              .args = old.args,
                                                              .text = member}));
                                    return construct(old.type, parts);
                                }),
                 part);
    }
    return stores;
}

/// Whether each part of a complex result depends on the same part of the old value alone, as in a sum.
bool goes_by_parts(const Statement& update) {
    return std::ranges::none_of(by_parts(update), [](const Statement& part) {
        return any_expr(part.value(),
                        [&](const Expr& node) { return node.is_old_value && node.text != part.member; });
    });
}

bool needs_lock(const Statement& statement) {
    return statement.update && held_by(statement).scalar == Scalar::Complex128 && !goes_by_parts(statement);
}

void add_plain_store(Statement update, Block& out) {
    for (const VariablePtr& old : std::exchange(update.targets, {}))
        out.push_back(assign(old,
                             load(old->type, update.pointer(), update.index(), update.guard(), update.member),
                             update.location));
    if (update.update->only_claims) return;
    update.update = nullptr;
    if (!held_by(update).is_complex()) return out.push_back(std::move(update));
    // Only scalars can be widened.
    std::array stores = by_parts(update);
    for (const int part : {0, 1})
        stores[part].value() =
            let(out, part == 0 ? "new_real" : "new_imag", stores[part].value(), update.location);
    out.insert(out.end(), stores.begin(), stores.end());
}

/// The atomic that does the whole update, with its operand, if there is one.
std::optional<std::pair<AtomicOp, ExprPtr>> single_atomic(const Statement& update) {
    constexpr std::pair<Op, AtomicOp> operations[] = {
        {Op::Add, AtomicOp::Add},         {Op::Subtract, AtomicOp::Subtract},
        {Op::BitAnd, AtomicOp::And},      {Op::BitOr, AtomicOp::Or},
        {Op::BitXor, AtomicOp::Xor},      {Op::Minimum, AtomicOp::Minimum},
        {Op::Maximum, AtomicOp::Maximum}, {Op::Multiply, AtomicOp::Multiply}};
    const Type held = held_by(update), &type = update.value()->type;
    if (held.bits() < 32 || held.is_complex()) return std::nullopt;
    const bool is_widened = update.value()->op == Op::Cast;
    const ExprPtr& value = is_widened ? update.value()->operand() : update.value();
    const auto* row = std::ranges::find(operations, value->op, &std::pair<Op, AtomicOp>::first);
    if (row == std::end(operations) || value->type.is_float() != type.is_float() ||
        value->type.bits() < type.bits())
        return std::nullopt;
    const bool is_extreme = value->op == Op::Minimum || value->op == Op::Maximum;
    if (value->op == Op::Multiply && (is_widened || !type.is_float())) return std::nullopt;
    if (is_extreme && is_widened && (type.is_unsigned() || value->type.is_unsigned())) return std::nullopt;
    // An integer that is too far out to win must not wrap around and win after all.
    const auto within_reach = [&](const ExprPtr& change) {
        if (!is_extreme || !is_widened || type.is_float()) return change;
        const Type scalar = type.with_lanes(1);
        return value->op == Op::Maximum
                   ? binary(Op::Maximum, change, constant(change->type, lowest(scalar)))
                   : binary(Op::Minimum, change, constant(change->type, highest(scalar)));
    };
    // With a nan about, the operands of min and max cannot change places.
    for (int side = 0; side < (value->op == Op::Subtract || (is_extreme && type.is_float()) ? 1 : 2);
         ++side) {
        const ExprPtr &old = value->args[side], &change = value->args[1 - side];
        const bool is_old = (is_widened && old->op == Op::Cast ? old->operand() : old)->is_old_value;
        if (is_old && !holds_old_value(change))
            return std::pair(row->second, cast(type, within_reach(change)));
    }
    return std::nullopt;
}

/// Writes the atomic code for one update.
class AtomicWriter {
public:
    AtomicWriter(const Statement& update, Block& out)
        : update_(update), out_(out), held_(held_by(update)), path_(path_of(update)) {}

    /// `locks` is for an element that is too wide for any atomic.
    void write(bool locks) {
        if (!update_.targets.empty()) return write_exchange();
        index_ = path_.lanes.size() > 1 || !single_atomic(update_) || locks ? kept("at", update_.index())
                                                                            : update_.index();
        if (const auto single = single_atomic(update_); single && !locks) {
            const ExprPtr change = path_.lanes.size() > 1 ? kept("change", single->second) : single->second;
            for (int part = 0; part < std::ssize(path_.lanes); ++part) {
                const std::string member =
                    path_.has_lanes()
                        ? path_.fields + swizzle_suffix(std::string(1, lane_digits[path_.lanes[part]]),
                                                        path_.lanes[part] + 1)
                        : path_.fields;
                out_.push_back({.kind = StatementKind::Atomic,
                                .args = {update_.pointer(), index_, update_.guard(), lane(change, part)},
                                .atomic = single->first,
                                .member = member,
                                .location = update_.location});
            }
            return;
        }
        if (held_.is_complex() && !locks && goes_by_parts(update_)) return write_parts();
        const ExprPtr value = with_operands_kept(update_.value());
        if (locks) return write_locked(value);
        if (held_.is_complex()) return write_loop(value, 0);
        if (path_.lanes.size() == 1) return write_loop(value, path_.lanes[0]);
        write_lanes(value);
    }

private:
    ExprPtr kept(const char* name, const ExprPtr& value) {
        return value->args.empty() ? value : let(out_, name, value, update_.location);
    }

    /// What does not depend on the old value is worked out once, before any of the element changes.
    ExprPtr with_operands_kept(const ExprPtr& value) {
        if (value->is_old_value) return value;
        if (!holds_old_value(value)) return kept("change", value);
        Exprs args = value->args;
        for (ExprPtr& arg : args) arg = with_operands_kept(arg);
        return with_args(value, std::move(args));
    }

    /// For a scalar whose new value does not depend on the old one.
    void write_exchange() {
        if (held_.bits() >= 32) {
            Statement& exchange = out_.emplace_back(update_);
            exchange.kind = StatementKind::Atomic;
            exchange.atomic = AtomicOp::Exchange;
            exchange.update = nullptr;
            return;
        }
        index_ = kept("at", update_.index());
        out_.push_back(assign(update_.target(), constant(update_.target()->type, 0)));
        write_loop(update_.value(), path_.lanes[0]);
    }

    void write_parts() {
        std::array stores = by_parts(update_);
        for (Statement& part : stores) {
            part.index() = index_;
            part.value() = with_operands_kept(part.value());
        }
        for (const Statement& part : stores) {
            if (!part.value()->is_old_value) AtomicWriter(part, out_).write(false);
        }
    }

    /// Each lane sees the others as they were at the start.
    void write_lanes(const ExprPtr& value) {
        const Type type = value->type.with(held_.scalar == Scalar::Float16 ? Scalar::Float32 : held_.scalar);
        const ExprPtr before =
            kept("before", load(type, update_.pointer(), index_, update_.guard(), update_.member));
        for (int part = 0; part < type.lanes; ++part) {
            const auto with_one_lane = [&](const Expr& old) {
                Exprs lanes;
                for (int other = 0; other < type.lanes; ++other)
                    lanes.push_back(other == part ? with_type(old, type.with_lanes(1), old.args)
                                                  : lane(before, other));
                return construct(type, lanes);
            };
            write_loop(lane(with_old_value(value, with_one_lane), part), path_.lanes[part]);
        }
    }

    /// The element as unsigned integers of this width.
    ExprPtr words(int bits) {
        const Type word{.scalar = integer_scalar(bits, false)};
        return kept("place", named(Op::Address, word.pointer(update_.pointer()->type.space), path_.fields,
                                   {update_.pointer(), index_}));
    }

    Statement atomic(AtomicOp op, const ExprPtr& place, int position, const Exprs& values,
                     std::vector<VariablePtr> targets = {}) const {
        Exprs args{place, index_constant(position), truth(true)};
        args.insert(args.end(), values.begin(), values.end());
        return {.kind = StatementKind::Atomic,
                .targets = std::move(targets),
                .args = std::move(args),
                .atomic = op,
                .location = update_.location};
    }

    static Statement break_if(const ExprPtr& condition) {
        return branch(condition, {{.kind = StatementKind::Break}});
    }

    void add_guarded(Block before, Block repeated) {
        before.push_back({.kind = StatementKind::While,
                          .args = {truth(true)},
                          .body = std::move(repeated),
                          .location = update_.location});
        is_value(update_.guard(), 1)
            ? append(out_, std::move(before))
            : out_.push_back(branch(update_.guard(), std::move(before), {}, update_.location));
    }

    ExprPtr from_bits(const Type& type, const ExprPtr& bits) const {
        if (held_.is_complex()) return reinterpret(type, bits);
        if (held_.is_bool()) return binary(Op::NotEqual, bits, constant(bits->type, 0));
        return cast(type, held_.scalar == Scalar::Float16 ? named(Op::Support, float32, "from_half", {bits})
                                                          : reinterpret(held_, bits));
    }

    ExprPtr to_bits(const Type& word, const ExprPtr& value) const {
        if (held_.is_bool()) return cast(word, value);
        return held_.scalar == Scalar::Float16 ? named(Op::Support, word, "to_half", {value})
                                               : reinterpret(word, value);
    }

    /// Tries to swap the new value in, until no other work-item has come between.
    void write_loop(const ExprPtr& value, int position) {
        const ExprPtr place = words(held_.bits());
        const Type word = place->type.pointee();
        const VariablePtr seen = variable("seen", word);
        Block loop;
        const ExprPtr expected = let(loop, "expected", read(seen));
        for (const VariablePtr& old : update_.targets)
            loop.push_back(assign(old, from_bits(old->type, expected)));
        const ExprPtr wanted = let(loop, "wanted", to_bits(word, with_old_value(value, [&](const Expr& old) {
                                                               return from_bits(old.type, expected);
                                                           })));
        loop.push_back(break_if(binary(Op::Equal, wanted, expected)));
        loop.push_back(atomic(AtomicOp::CompareExchange, place, position, {expected, wanted}, {seen}));
        loop.push_back(break_if(binary(Op::Equal, read(seen), expected)));
        add_guarded({assign(seen, load(word, place, index_constant(position), truth(true)))},
                    std::move(loop));
    }

    /// A work-item takes the real part out while it works, and leaves a nan that no arithmetic makes. It puts
    /// it back within the same trip, so work-items that run in step cannot wait for each other for ever.
    void write_locked(const ExprPtr& value) {
        const ExprPtr place = words(64), taken = constant(uint64, 0x7ff5'a3c9'6e17'4db1);
        const VariablePtr real = variable("real_bits", uint64), imaginary = variable("imag_bits", uint64);
        Exprs bits{read(real), read(imaginary)};
        Block work{atomic(AtomicOp::Add, place, 1, {constant(uint64, 0)}, {imaginary})};
        const ExprPtr result =
            let(work, "result", with_old_value(value, [&](const Expr& old) {
                    const Exprs parts{reinterpret(float64, bits[0]), reinterpret(float64, bits[1])};
                    return old.type.is_vector() ? construct(old.type, parts) : parts[path_.lanes[0]];
                }));
        for (int part = 0; part < std::ssize(path_.lanes); ++part)
            bits[path_.lanes[part]] = reinterpret(uint64, lane(result, part));
        work.push_back(atomic(AtomicOp::Exchange, place, 1, {bits[1]}));
        const bool is_local = place->type.space == Space::Local;
        const Statement fence{
            .kind = StatementKind::Fence,
            .args = {named(Op::Symbol, int32, is_local ? "CLK_LOCAL_MEM_FENCE" : "CLK_GLOBAL_MEM_FENCE")}};
        work.insert(work.begin(), fence);
        work.push_back(fence);
        work.push_back(atomic(AtomicOp::Exchange, place, 0, {bits[0]}));
        const ExprPtr has_it = binary(Op::NotEqual, read(real), taken);
        add_guarded({}, {atomic(AtomicOp::Exchange, place, 0, {taken}, {real}),
                         branch(has_it, std::move(work)), break_if(has_it)});
    }

    const Statement& update_;
    Block& out_;
    Type held_;
    MemberPath path_;
    ExprPtr index_;
};

Statement refusal_of(const Statement& update) {
    const std::string message = fmt::format(
        "several points may update one element of '{}', and it cannot be updated atomically: {}",
        update.update->array,
        is_aligned_for_atomics(update) ? "this device has no 64-bit atomics" : "the field is misaligned");
    return {
        .kind = StatementKind::Check,
        .args = {truth(false)},
        .fault = std::make_shared<Fault>(Fault{
            manifest::FaultKind::Value, {message}, fmt::format("the sharing of '{}'", update.update->array)}),
        .location = update.location};
}

}  // namespace

bool needs_wide_atomics(const Statement& statement) {
    const Type held = held_by(statement);
    return held.bits() >= 64 && !(held.scalar == Scalar::Complex64 && goes_by_parts(statement));
}

bool is_aligned_for_atomics(const Statement& statement) {
    const std::size_t word =
        std::min<std::size_t>(size_of(held_by(statement)), needs_wide_atomics(statement) ? 8 : 4);
    return is_aligned(element_of(statement.pointer()->type), statement.member, word);
}

void lower_updates(Block& body, const std::function<ExprPtr(const Statement&)>& is_own,
                   bool has_wide_atomics) {
    // Once one update of a complex128 takes a lock, those of its parts must respect it.
    const bool has_locks = any_statement(body, needs_lock);
    for_each_block(body, [&](Block& block) {
        if (std::ranges::none_of(block,
                                 [](const Statement& statement) { return statement.update != nullptr; }))
            return;
        Block out;
        for (Statement& statement : block) {
            if (!statement.update) {
                out.push_back(std::move(statement));
                continue;
            }
            const ExprPtr condition = is_own(statement);
            Block plain, shared;
            add_plain_store(statement, plain);
            if (is_aligned_for_atomics(statement) && (has_wide_atomics || !needs_wide_atomics(statement))) {
                AtomicWriter(statement, shared)
                    .write(has_locks && path_of(statement).type.scalar == Scalar::Complex128);
            } else {
                shared.push_back(refusal_of(statement));
                for (const VariablePtr& old : statement.targets)
                    shared.push_back(assign(old, constant(old->type, 0)));
            }
            is_constant(condition)
                ? append(out, std::move(condition->integer != 0 ? plain : shared))
                : out.push_back(branch(condition, std::move(plain), std::move(shared), statement.location));
        }
        block = std::move(out);
    });
}

}  // namespace clary::passes
