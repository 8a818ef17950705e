#include "python/bindings/expressions/value.hpp"

#include <unordered_map>

#include "python/bindings/gradients/hooks.hpp"
#include "python/bindings/interpreter.hpp"
#include "python/bindings/overlap.hpp"

namespace clary::bindings {
namespace {

// An orphan is a stored value that no array shows any more. A solver's step leaves a few, of any size.
constexpr std::size_t orphans_always_kept = 4;
constexpr std::size_t most_orphaned_bytes = 64U << 20U;
/// For the fields of one solver.
constexpr std::size_t most_spares = 4;

struct Ledger {
    std::vector<std::pair<const Storage*, py::object>> spares;
    std::list<Value*> pending;
    std::list<Value*> orphans;
    std::size_t orphaned_bytes = 0;
    std::uint64_t serials = 0;
    std::uint64_t searches = 0;
};

/// Never destroyed, since arrays may outlive the statics.
Ledger& ledger() {
    static auto& one = *new Ledger;
    return one;
}

Site describe_site(const py::object& backend) {
    Site site{.backend = backend,
              .queue = backend.attr("queue"),
              .argument_bytes = runtime::Hardware{}.argument_bytes,
              .has_float64 = backend.attr("hardware").attr("has_float64").cast<bool>()};
    if (py::isinstance<runtime::Device>(site.queue)) {
        site.opened = site.queue.cast<std::shared_ptr<runtime::Device>>();
        const runtime::Hardware& hardware = site.opened->hardware();
        site.argument_bytes = hardware.argument_bytes;
        site.is_cpu = hardware.target.kind == manifest::DeviceKind::Cpu;
        site.builds_freely = hardware.has_compiler && !hardware.quirks.holds_one_program;
    }
    return site;
}

}  // namespace

const Site& Site::of(py::handle device) {
    static auto& sites = *new std::unordered_map<PyObject*, Site>;
    static PyObject* const name = PyUnicode_InternFromString("_backend");
    const py::object backend =
        checked(without_unwinding([&] { return PyObject_GetAttr(device.ptr(), name); }));
    const auto found = sites.find(backend.ptr());
    return found != sites.end() ? found->second
                                : sites.emplace(backend.ptr(), describe_site(backend)).first->second;
}

py::object Site::allocate(std::size_t bytes) const {
    if (!opened) return call_python(backend.attr("allocate"), py::make_tuple(bytes));
    const auto take = [&] {
        BufferPtr made = allocate_buffer(opened, bytes);
        note_allocation(made);
        return made;
    };
    try {
        return py::cast(take());
    } catch (const runtime::Error&) {
        if (ledger().spares.empty()) throw;
    }
    Storage::drop_spares();
    return py::cast(take());
}

Value::Value(py::object stored_in) : serial_(++ledger().serials) {
    store(std::move(stored_in));
}

Value::Value(Expression expression) : serial_(++ledger().serials) {
    link(std::move(expression));
    list_in(&ledger().pending);
}

Value::~Value() {
    list_in(nullptr);
    unlink();
}

Operand Value::whole() {
    return {shared_from_this(), expression_->dtype, expression_->element, expression_->whole};
}

void Value::store(py::object stored_in) {
    memory = std::move(stored_in);
    buffer = py::isinstance<runtime::Buffer>(memory) ? memory.cast<const runtime::Buffer*>() : nullptr;
    bytes_ = buffer != nullptr ? buffer->size() : memory.attr("size").cast<std::size_t>();
    list_in(nullptr);
    note_if_orphaned();
    unlink();
}

void Value::redefine(Expression expression) {
    const std::vector<Operand> kept = expression_->operands;  // Freeing memory may let another thread run.
    unlink();
    link(std::move(expression));
}

void Value::link(Expression expression) {
    expression_ = std::make_unique<Expression>(std::move(expression));
    reader_positions_.resize(expression_->operands.size());
    for (std::size_t position = 0; position < reader_positions_.size(); ++position) {
        Value* read = expression_->operands[position].value.get();
        if (read == nullptr) continue;
        reader_positions_[position] = read->readers_.size();
        read->readers_.push_back({this, position});
    }
}

void Value::unlink() {
    const std::unique_ptr<Expression> old = std::move(expression_);
    for (std::size_t position = 0; old && position < old->operands.size(); ++position) {
        Value* read = old->operands[position].value.get();
        if (read == nullptr) continue;
        const Reader last = read->readers_.back();
        read->readers_[reader_positions_[position]] = last;
        last.value->reader_positions_[last.operand] = reader_positions_[position];
        read->readers_.pop_back();
    }
}

void Value::list_in(std::list<Value*>* list) {
    if (list_ != nullptr) list_->erase(list_position_);
    if (list_ == &ledger().orphans) ledger().orphaned_bytes -= bytes_;
    list_ = list;
    if (list != nullptr) list_position_ = list->insert(list->end(), this);
}

void Value::note_if_orphaned() {
    if (is_held_ || !memory || readers_.empty()) return;
    list_in(&ledger().orphans);
    ledger().orphaned_bytes += bytes_;
}

void Value::set_held(bool is_held) {
    is_held_ = is_held;
    note_if_orphaned();
}

bool Value::is_shared() const {
    if (!memory) return false;
    return Py_REFCNT(memory.ptr()) > 1 ||
           (buffer != nullptr && (buffer->allocation().is_exposed || buffer->is_mapped()));
}

std::vector<ValuePtr> Value::dependents(const Operand* written, const Value* spared) const {
    std::vector<ValuePtr> found;
    std::vector<Value*> ahead;
    for (const Reader& reader : readers_) {
        if (written == nullptr ||
            may_share_elements(*written, reader.value->expression_->operands[reader.operand]))
            ahead.push_back(reader.value);
    }
    const std::uint64_t search = ++ledger().searches;
    while (!ahead.empty()) {
        Value* next = ahead.back();
        ahead.pop_back();
        if (next == spared || std::exchange(next->last_search_, search) == search) continue;
        if (next->is_held_) {
            found.push_back(next->shared_from_this());
        } else {
            for (const Reader& reader : next->readers_) ahead.push_back(reader.value);
        }
    }
    std::ranges::sort(found, {}, &Value::serial_);
    return found;
}

std::vector<Value*> Value::pending_beneath() {
    const std::uint64_t search = ++ledger().searches;
    std::vector<Value*> found;
    if (expression_) found.push_back(this);
    for (std::size_t done = 0; done < found.size(); ++done) {
        for (const Operand& operand : found[done]->expression_->operands) {
            Value* read = operand.value.get();
            if (read != nullptr && read->expression_ && std::exchange(read->last_search_, search) != search)
                found.push_back(read);
        }
    }
    std::ranges::sort(found, {}, &Value::serial_);
    return found;
}

std::vector<ValuePtr> Value::all_pending() {
    std::vector<ValuePtr> found;
    for (Value* value : ledger().pending) {
        if (value->is_held_) found.push_back(value->shared_from_this());
    }
    return found;
}

ValuePtr Value::take_surplus() {
    const Ledger& books = ledger();
    if (books.orphans.size() <= orphans_always_kept || books.orphaned_bytes <= most_orphaned_bytes)
        return nullptr;
    ValuePtr oldest = books.orphans.front()->shared_from_this();
    oldest->list_in(nullptr);
    return oldest;
}

Storage::~Storage() {
    value_->set_held(false);
    if (has_stepped_) take_spare();
}

void Storage::keep_spare(py::object memory) {
    if (!std::exchange(has_stepped_, true)) return;  // One step is not yet a loop.
    if (is_differentiating()) return;                // A tape would have to copy it before the next.
    auto& spares = ledger().spares;
    spares.emplace_back(this, std::move(memory));
    if (spares.size() <= most_spares) return;
    const py::object oldest = std::move(spares.front().second);
    spares.erase(spares.begin());
}

py::object Storage::take_spare() {
    auto& spares = ledger().spares;
    const auto found = std::ranges::find_if(spares, [&](const auto& spare) { return spare.first == this; });
    if (found == spares.end()) return {};
    py::object memory = std::move(found->second);
    spares.erase(found);
    return Py_REFCNT(memory.ptr()) == 1 ? memory : py::object();
}

void Storage::drop_spares() {
    std::exchange(ledger().spares, {});
}

bool may_share_elements(const Operand& a, const Operand& b) {
    return may_share_bytes({*a.element, a.window}, {*b.element, b.window});
}

}  // namespace clary::bindings
