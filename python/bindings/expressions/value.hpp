// The contents of an array: stored in memory, or pending as an expression over other values.
#pragma once

#include <list>
#include <memory>
#include <vector>

#include "manifest/element.hpp"
#include "python/bindings/module.hpp"
#include "python/bindings/window.hpp"
#include "runtime/device/buffer.hpp"
#include "runtime/queue/observer.hpp"

namespace clary::bindings {

/// What expressions need to know of a backend. It lives as long as the process.
struct Site {
    static const Site& of(py::handle device);

    py::object allocate(std::size_t bytes) const;

    py::object backend;
    py::object queue;
    std::shared_ptr<runtime::Device> opened;  ///< Null unless it is an OpenCL device.
    std::size_t argument_bytes = 0;
    bool has_float64 = true;
    bool is_cpu = true;
    bool builds_freely = true;  ///< False where a kernel that nobody foresaw cannot be had.
};

/// A function for operands of given types. Python knows it by its number.
struct Step {
    std::int64_t number = 0;
    py::object dtype;
    const manifest::Element* element = nullptr;
    std::vector<const manifest::Element*> inputs;
    std::vector<py::object> scalar_types;  ///< NumPy's, of the inputs.
    int cost = 0;                          ///< In additions.
    bool is_inexact = false;               ///< Whether two kernels may round it differently.
    bool may_fault = false;
};

class Value;
using ValuePtr = std::shared_ptr<Value>;

/// Elements of a value, which count as if it lay in C order, or else a scalar.
struct Operand {
    ValuePtr value;
    py::object object;  ///< The dtype, or the scalar.
    const manifest::Element* element = nullptr;
    Window window;
};

enum class Operation : std::uint8_t {
    Copy,
    Apply,
    Roll,
    Reduce,    ///< Along the operand's last axis, which the result lacks.
    Gather,    ///< The first operand has a further axis for each of the others, which are its indices.
    Position,  ///< Each element is its own position.
};

/// Each operand has the result's shape, and perhaps further axes.
struct Expression {
    Operation operation = Operation::Copy;
    const Step* step = nullptr;
    std::vector<Operand> operands;
    std::size_t axis = 0;  ///< Of a roll.
    std::int64_t shift = 0;

    Window whole;
    py::object dtype;
    const manifest::Element* element = nullptr;
    py::object device;
    const Site* site = nullptr;
    py::object kernels;  ///< For a user's function: from a structure to its kernel.

    unsigned long thread = 0;
    runtime::Tag caller = 0;
    std::uint32_t users_line = 0;  ///< If it may fault.
    int size = 1;                  ///< At least the pending values beneath it, and itself.
    double times_computed = 0;     ///< Within kernels for other values. A slice counts as a fraction.
    bool is_inexact = false;       ///< It, or something that was pending beneath it.
};

class Value : public std::enable_shared_from_this<Value> {
public:
    explicit Value(py::object stored_in);
    explicit Value(Expression expression);
    Value(const Value&) = delete;
    Value& operator=(const Value&) = delete;
    ~Value();

    /// Null once it is stored.
    Expression* pending() const { return expression_.get(); }
    /// A pending value, as an operand.
    Operand whole();
    void store(py::object stored_in);
    /// Gives a pending value another expression for the same elements.
    void redefine(Expression expression);

    /// Of its memory.
    std::size_t bytes() const { return bytes_; }
    /// Whether its memory could be written with no notice: by another library, or through a reference that
    /// Python holds. Nothing that reads such memory stays pending.
    bool is_shared() const;
    /// Whether an array shows it.
    bool is_held() const { return is_held_; }
    void set_held(bool is_held);
    std::size_t reader_count() const { return readers_.size(); }

    /// The nearest held values that would change with these elements, or with any, oldest first. The search
    /// does not pass through `spared`.
    std::vector<ValuePtr> dependents(const Operand* written = nullptr, const Value* spared = nullptr) const;
    /// The pending values from here down, each once, oldest first.
    std::vector<Value*> pending_beneath();

    /// The pending values that are held, oldest first.
    static std::vector<ValuePtr> all_pending();
    /// If values that only expressions still need take too much memory, the oldest of them.
    static ValuePtr take_surplus();

    py::object memory;
    const runtime::Buffer* buffer = nullptr;  ///< Null if the memory is on no OpenCL device.
    bool is_temporary = false;                ///< A guess that no variable names it. It affects only speed.
    std::vector<unsigned long> claims;        ///< The threads whose assignments are about to use the memory.

private:
    struct Reader {
        Value* value;
        std::size_t operand;
    };

    void link(Expression expression);
    void unlink();
    void list_in(std::list<Value*>* list);
    void note_if_orphaned();

    std::unique_ptr<Expression> expression_;
    std::vector<Reader> readers_;
    std::vector<std::size_t> reader_positions_;  ///< For each operand, this one's place among its readers.
    std::uint64_t serial_;
    std::uint64_t last_search_ = 0;
    std::size_t bytes_ = 0;
    std::list<Value*>* list_ = nullptr;
    std::list<Value*>::iterator list_position_;
    bool is_held_ = false;
};

/// What an array and its views share. A write may give it another value, and leave the old one to the
/// expressions that read it.
class Storage {
public:
    explicit Storage(ValuePtr value) : value_(std::move(value)) { value_->set_held(true); }
    Storage(const Storage&) = delete;
    Storage& operator=(const Storage&) = delete;
    ~Storage();

    const ValuePtr& value() const { return value_; }
    /// Grows with each write.
    std::uint64_t writes() const { return writes_; }
    void note_write() { ++writes_; }
    void replace(ValuePtr value) {
        note_write();
        value->set_held(true);
        std::exchange(value_, std::move(value))->set_held(false);
    }

    // A stencil's step keeps the memory that it leaves for the next, so that a loop alternates between two
    // buffers, as one that is fused over time must. Only the last few storages have such a spare.
    void keep_spare(py::object memory);
    /// Null if there is none, or if it is still in use.
    py::object take_spare();
    static void drop_spares();

    /// The array that the others are views of, for as long as it lives. It is no reference.
    PyObject* base = nullptr;

private:
    ValuePtr value_;
    bool has_stepped_ = false;
    std::uint64_t writes_ = 0;
};

/// For two windows on the same memory. False is certain.
bool may_share_elements(const Operand& a, const Operand& b);

}  // namespace clary::bindings
