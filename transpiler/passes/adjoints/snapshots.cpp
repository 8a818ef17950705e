#include "transpiler/passes/adjoints/snapshots.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "transpiler/analysis/magnitudes.hpp"
#include "transpiler/analysis/trips.hpp"
#include "transpiler/ir/spelling.hpp"
#include "transpiler/passes/adjoints/limits.hpp"
#include "transpiler/passes/adjoints/normal_form.hpp"
#include "transpiler/passes/simplify/updates.hpp"

namespace clary::passes {
namespace {
namespace snapshots {

using namespace ir;

/// The scalar in which a journal moves what the store changes.
Scalar word_of(const Statement& store) {
    switch (const Scalar held = split_member(element_of(store.pointer()->type), store.member).type.scalar) {
        case Scalar::Complex64: return Scalar::Float32;
        case Scalar::Complex128: return Scalar::Float64;
        case Scalar::Float16: return Scalar::UInt16;
        default: return held;
    }
}

ExprPtr as_words(const VariablePtr& array, Scalar word) {
    const Type type = Type{.scalar = word}.pointer(array->type.space);
    return type == array->type ? read(array) : named(Op::Address, type, "", {read(array), index_constant(0)});
}

ExprPtr element(const VariablePtr& array, const ExprPtr& index) {
    return load(array->type.pointee(), read(array), index, truth(true));
}

/// Copies a private array, in whatever pieces the IR can load.
Statement copy_array(const VariablePtr& from, const ExprPtr& from_start, const VariablePtr& to,
                     const ExprPtr& to_start, const ExprPtr& length) {
    const VariablePtr item = variable("item", int64, true);
    const Type type = loaded_type(from->type.pointee());
    Block body;
    store_lanes({read(to), add(to_start, read(item)), truth(true)}, "",
                load_lanes({read(from), add(from_start, read(item)), truth(true)}, type, ""), {}, body);
    return count(item, index_constant(0), length, index_constant(1), std::move(body));
}

}  // namespace snapshots
}  // namespace

using ir::ExprPtr;
using ir::Op;

Snapshots::Snapshots(ReverseContext& context, const ir::Statement& outer, const Statements& stores,
                     std::optional<std::size_t> other_bytes)
    : context_(context), is_shared_(ir::contains({outer}, ir::StatementKind::Barrier)) {
    std::ranges::copy_if(stores, std::back_inserter(stores_), [&](const ir::Statement* store) {
        return context.hazards.must_be_undone(*store) && std::ranges::count(context.staged, store) == 0;
    });
    const bool runs_once = !is_shared_ && !ir::any_statement({outer}, ir::is_loop);
    for (const ir::Statement* store : stores_) {
        if (!store->writes_memory()) continue;  // Included C, which the caller refuses.
        if (context.hazards.is_combined_by_group(*store) ||
            (!runs_once && (store->kind == ir::StatementKind::Atomic || is_likely_shared(*store)))) {
            context.refuse(
                *store, "a shared update of memory that the kernel also reads, before it or in the same loop",
                "Read the totals in a later launch, or update an array that the kernel does not read.");
        } else if (runs_once) {
            elements_.push_back({store});
        } else {
            add_store(outer, *store, stores_);
        }
    }
    for (Journal& journal : journals_) measure(journal);
    slot_count_ = context.kernel.formula.constant(1);
    if (other_bytes) choose_slots(outer, *other_bytes);
    slots_ = number("slots", slot_count_);
    allocate();
}

ExprPtr Snapshots::number(const char* name, ir::StepIndex step) const {
    return ir::launch_value(context_.kernel.formula, name, step);
}

void Snapshots::add_store(const ir::Statement& outer, const ir::Statement& store, const Statements& stores) {
    const Hazards& hazards = context_.hazards;
    for (const ir::Variable* root : context_.activity.roots_of(store.pointer())) {
        const ir::VariablePtr leader = context_.root(hazards.leader_of(root));
        if (root->type.pointee_space() == ir::Space::Private) {
            if (std::ranges::count(copies_, leader, &Copy::array) == 0) copies_.push_back({leader});
            continue;
        }
        const ir::Scalar word = snapshots::word_of(store);
        const manifest::Element element = ir::element_of(store.pointer()->type);
        if (!ir::is_aligned(element, store.member, manifest::size_of(word)))
            context_.refuse(store, "a loop that overwrites a misaligned field",
                            "Make the dtype with align=True.");
        if (leader->type.space == ir::Space::Local && leader->length == 0) {
            context_.refuse(
                store,
                fmt::format("a loop that overwrites '{}', local memory of the caller's size", leader->name),
                "Declare it in the kernel, with local_array.");
            continue;
        }
        auto journal = std::ranges::find_if(
            journals_, [&](const Journal& known) { return known.leader == leader && known.word == word; });
        if (journal == journals_.end()) journal = journals_.insert(journal, {leader, word});
        journal->has_levels |=
            ir::is_loop(outer) && std::ranges::any_of(stores, [&](const ir::Statement* later) {
                return hazards.follows_across(store, Hazards::Use::Write, *later, Hazards::Use::Write, outer);
            });
    }
}

void Snapshots::measure(Journal& journal) const {
    const ir::Kernel& kernel = context_.kernel;
    ir::Formula& formula = context_.kernel.formula;
    const auto bytes_of = [&](const ir::Variable& root, ir::StepIndex elements) {
        return formula.multiply(
            elements, formula.constant(static_cast<std::int64_t>(ir::size_of(root.type.pointee()))));
    };
    const ir::Variable& leader = *journal.leader;
    ir::StepIndex low = formula.constant(0),
                  high = bytes_of(leader, formula.constant(static_cast<std::int64_t>(leader.length)));
    for (const ir::VariablePtr& root : kernel.function.parameters) {
        if (context_.hazards.leader_of(root.get()) != &leader) continue;
        // Arguments that overlap lie in one buffer.
        const auto start_of = [&](const ir::Variable& array) {
            return bytes_of(array, formula.number(ir::StepOp::Offset, array.parameter));
        };
        const ir::StepIndex start = formula.subtract(start_of(*root), start_of(leader));
        high = formula.maximum(
            high, formula.add(start, bytes_of(*root, analysis::span_of(kernel, root->parameter, formula))));
        if (kernel.parameters[root->parameter].kind != manifest::ParameterKind::Array) {
            low = formula.minimum(low, start);
            continue;
        }
        const ir::StepIndex below =
            formula.subtract(analysis::span_of(kernel, root->parameter, formula, -1), formula.constant(1));
        low = formula.minimum(low, formula.subtract(start, bytes_of(*root, below)));
    }
    const ir::StepIndex word = formula.constant(static_cast<std::int64_t>(manifest::size_of(journal.word)));
    journal.lowest = formula.divide(low, word);
    journal.words =
        formula.maximum(formula.subtract(formula.divide_up(high, word), journal.lowest), formula.constant(1));
}

void Snapshots::choose_slots(const ir::Statement& outer, std::size_t other_bytes) {
    namespace budget = limits::checkpoints;
    ir::Formula& formula = context_.kernel.formula;
    std::size_t private_bytes = other_bytes, local_bytes = 0;
    for (const Copy& copy : copies_)
        private_bytes += copy.array->length * ir::size_of(copy.array->type.pointee());
    std::optional<ir::StepIndex> global_bytes;
    for (const Journal& journal : journals_) {
        private_bytes += sizeof(std::int64_t);
        if (!journal.has_levels) continue;
        const auto word = static_cast<std::int64_t>(manifest::size_of(journal.word));
        if (journal.leader->type.space == ir::Space::Local) {
            local_bytes += static_cast<std::size_t>(formula[journal.words].a * (word + 4));
        } else {
            global_bytes = formula.add(global_bytes.value_or(formula.constant(0)),
                                       formula.multiply(journal.words, formula.constant(word + 8)));
        }
    }
    most_slots_ = std::min({budget::private_bytes / private_bytes,
                            budget::local_bytes / std::max<std::size_t>(local_bytes, 1),
                            global_bytes ? budget::most_journal_levels : budget::most_slots});
    most_slots_ = std::max(most_slots_, budget::fewest_slots);
    if (const auto trips =
            outer.kind == ir::StatementKind::For ? analysis::constant_trips(outer) : std::nullopt)
        most_slots_ = static_cast<std::size_t>(std::clamp<ir::Integer>(*trips, 1, most_slots_));
    slot_count_ = formula.constant(static_cast<std::int64_t>(most_slots_));
    if (!global_bytes) return;
    slot_count_ = formula.minimum(
        slot_count_, formula.maximum(formula.divide(formula.constant(budget::global_bytes), *global_bytes),
                                     formula.constant(budget::fewest_slots)));
}

void Snapshots::allocate() {
    ir::Formula& formula = context_.kernel.formula;
    for (Copy& copy : copies_) {
        copy.slots = context_.add_array(copy.array->name + "_saved", copy.array->type.pointee(),
                                        ir::Space::Private, copy.array->length * most_slots_);
    }
    for (Journal& journal : journals_) {
        const std::string& name = journal.leader->name;
        const ir::StepIndex length =
            journal.has_levels ? formula.multiply(journal.words, slot_count_) : journal.words;
        if (journal.leader->type.space == ir::Space::Local) {
            const auto most = static_cast<std::size_t>(formula.facts(length).high);
            journal.values =
                context_.add_array(name + "_old", {.scalar = journal.word}, ir::Space::Local, most);
            journal.links = context_.add_array(name + "_links", ir::int32, ir::Space::Local, most);
            context_.clear_at_start(journal.links);
        } else {
            journal.values = context_.add_workspace(name + "_old", journal.word, length, false);
            journal.links = context_.add_workspace(name + "_links", ir::Scalar::Int64, length, true);
        }
        journal.head = ir::variable(name + "_head", ir::int64, true);
        journal.marks = context_.add_array(name + "_marks", ir::int64, ir::Space::Private, most_slots_);
    }
}

void Snapshots::open(ir::Block& out) const {
    for (const Journal& journal : journals_) out.push_back(ir::assign(journal.head, ir::index_constant(-1)));
    for (const Element& element : elements_) {
        for (const ExprPtr& kept : element.kept) {
            if (kept->variable && !kept->variable->fixed)
                out.push_back(ir::assign(kept->variable, ir::constant(kept->type, 0)));
        }
    }
}

void Snapshots::save(const ExprPtr& slot, ir::Block& out) const {
    for (const auto& [array, slots] : copies_) {
        out.push_back(snapshots::copy_array(array, ir::index_constant(0), slots,
                                            ir::multiply(slot, ir::index_constant(array->length)),
                                            context_.length_in_use(array)));
    }
    for (const Journal& journal : journals_)
        out.push_back(ir::store(ir::read(journal.marks), slot, ir::read(journal.head)));
    if (!journals_.empty()) out.push_back(ir::assign(top_, slot));
}

void Snapshots::restore(const ExprPtr& slot, ir::Block& out) const {
    for (auto element = elements_.rbegin(); element != elements_.rend(); ++element) {
        const ir::Exprs& kept = element->kept;
        store_lanes({kept[0], kept[1], kept[2]}, element->store->member, kept[3], element->store->location,
                    out);
    }
    for (const auto& [array, slots] : copies_) {
        out.push_back(snapshots::copy_array(slots, ir::multiply(slot, ir::index_constant(array->length)),
                                            array, ir::index_constant(0), context_.length_in_use(array)));
    }
    if (journals_.empty()) return;
    if (is_shared_) out.push_back(full_barrier());
    for (const Journal& journal : journals_) rewind(journal, slot, out);
    if (is_shared_) out.push_back(full_barrier());
    out.push_back(ir::assign(top_, slot));
}

void Snapshots::note(const ir::Statement& store, const ir::Statement& copy, ir::Block& out) {
    if (!store.writes_memory() || std::ranges::count(stores_, &store) == 0) return;
    if (const auto element = std::ranges::find(elements_, &store, &Element::store);
        element != elements_.end()) {
        const ExprPtr old = load_lanes(ir::access_of(copy), copy.value()->type, copy.member);
        for (const ExprPtr& operand : {copy.pointer(), copy.index(), copy.guard(), old}) {
            const bool is_root = operand->type.is_pointer() && operand->variable && operand->variable->fixed;
            element->kept.push_back(is_root ? operand : ir::read(ir::variable("undo", operand->type, true)));
            if (!is_root) out.push_back(ir::assign(element->kept.back()->variable, operand, copy.location));
        }
        return;
    }
    const std::vector<const ir::Variable*> roots = context_.activity.roots_of(store.pointer());
    for (const Journal& journal : journals_) {
        const auto is_its = [&](const ir::Variable* root) {
            return context_.hazards.leader_of(root) == journal.leader.get();
        };
        if (journal.word == snapshots::word_of(store) && std::ranges::any_of(roots, is_its))
            record(journal, copy, out);
    }
}

void Snapshots::record(const Journal& journal, const ir::Statement& copy, ir::Block& out) const {
    const ExprPtr first = snapshots::as_words(journal.leader, journal.word),
                  words = number("words", journal.words), lowest = number("lowest", journal.lowest);
    for (const auto& [access, member] : lanes_of(ir::access_of(copy), copy.value()->type, copy.member)) {
        const ir::MemberPath path = ir::split_member(ir::element_of(access.pointer->type), member);
        ExprPtr at = access.index;
        if (!ir::same(access.pointer, first)) {
            const ExprPtr address =
                ir::named(Op::Address, first->type, path.fields, {access.pointer, access.index});
            at = ir::add(ir::make({.op = Op::Distance, .type = ir::int64, .args = {address, first}}),
                         ir::index_constant(path.lanes[0]));
        }
        at = ir::let(out, "word", at);
        ir::Block first_change;
        const ExprPtr key = ir::subtract(at, lowest);
        const ExprPtr entry = ir::let(
            out, "entry", journal.has_levels ? ir::add(ir::multiply(ir::read(top_), words), key) : key);
        const ExprPtr link = snapshots::element(journal.links, entry);
        first_change.push_back(ir::store(ir::read(journal.values), entry,
                                         ir::load(first->type.pointee(), first, at, ir::truth(true))));
        first_change.push_back(
            ir::store(ir::read(journal.links), entry,
                      ir::cast(link->type, ir::add(ir::read(journal.head), ir::index_constant(2)))));
        first_change.push_back(ir::assign(journal.head, entry));
        // A pointer that may lead into several arrays is out of range for all but one.
        out.push_back(ir::branch(ir::both(ir::both(access.guard, ir::binary(Op::InRange, key, words)),
                                          ir::binary(Op::Equal, link, ir::constant(link->type, 0))),
                                 std::move(first_change)));
    }
}

void Snapshots::rewind(const Journal& journal, const ExprPtr& slot, ir::Block& out) const {
    const ExprPtr head = ir::read(journal.head),
                  mark = ir::let(out, "mark", snapshots::element(journal.marks, slot));
    ir::Block body;
    const ExprPtr entry = ir::let(body, "entry", head), link = snapshots::element(journal.links, entry);
    const ExprPtr words = number("words", journal.words);
    const ExprPtr key =
        ir::let(body, "key", journal.has_levels ? ir::subtract(entry, ir::multiply(slot, words)) : entry);
    ir::Statement undo =
        ir::store(snapshots::as_words(journal.leader, journal.word),
                  ir::add(key, number("lowest", journal.lowest)), snapshots::element(journal.values, entry));
    // Points that race for an element tangle their lists, and must still stay within the array.
    undo.guard() = ir::binary(Op::InRange, key, words);
    body.push_back(std::move(undo));
    body.push_back(ir::assign(journal.head, ir::subtract(ir::cast(ir::int64, link), ir::index_constant(2))));
    body.push_back(ir::store(ir::read(journal.links), entry, ir::constant(link->type, 0)));
    out.push_back({.kind = ir::StatementKind::While,
                   .args = {ir::both(ir::binary(Op::GreaterEqual, head, ir::index_constant(0)),
                                     ir::binary(Op::NotEqual, head, mark))},
                   .body = std::move(body)});
}

}  // namespace clary::passes
