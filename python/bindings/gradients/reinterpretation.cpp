#include "python/bindings/gradients/reinterpretation.hpp"

#include "python/bindings/overlap.hpp"

namespace clary::bindings {
namespace {

using manifest::Scalar;

Scalar lane_type(const manifest::Element& element) {
    if (element.scalar == Scalar::Complex64) return Scalar::Float32;
    return element.scalar == Scalar::Complex128 ? Scalar::Float64 : element.scalar;
}

/// The numbers of one field, in all the elements of an array.
struct Numbers {
    Scalar type;
    Runs runs;
};

/// `runs` starts at `count` elements in a row.
void add_numbers(const manifest::Element& element, std::size_t count, Runs runs,
                 std::vector<Numbers>& found) {
    if (element.fields.empty()) {
        runs.length = static_cast<std::int64_t>(count * size_of(element));
        found.push_back({lane_type(element), runs});
    }
    for (const manifest::Field& field : element.fields) {
        for (std::size_t item = 0; item < count; ++item) {
            Runs inner = runs;
            inner.starts.offset += static_cast<std::int64_t>(item * size_of(element) + field.offset);
            add_numbers(field.element, std::max<std::size_t>(field.count, 1), inner, found);
        }
    }
}

std::vector<Numbers> numbers_in(const Use& use) {
    std::vector<Numbers> found;
    add_numbers(*use.element, 1, {*use.element, use.window()}, found);
    return found;
}

/// Only packed records can fail this.
bool is_aligned(const Numbers& numbers) {
    const Window& starts = numbers.runs.starts;
    const auto size = static_cast<std::int64_t>(size_of(numbers.type));
    for (std::size_t axis = 0; axis < starts.rank; ++axis) {
        if (starts.shape[axis] > 1 && starts.strides[axis] % size != 0) return false;
    }
    return starts.offset % size == 0;
}

}  // namespace

bool has_floats(const manifest::Element& element) {
    if (element.fields.empty()) return element.scalar >= Scalar::Float16;
    return std::ranges::any_of(element.fields,
                               [](const manifest::Field& field) { return has_floats(field.element); });
}

bool always_agree(const manifest::Element& a, const manifest::Element& b) {
    return &a == &b || (a.fields.empty() && b.fields.empty() && lane_type(a) == lane_type(b));
}

bool reinterprets(const Use& use, const Use& active) {
    if (!use.bytes.overlaps(active.bytes)) return false;
    // Integers alone are active only if a kernel stored the bits of floats in them.
    const bool holds_bits = !has_floats(*active.element);
    const std::vector<Numbers> all_seen = numbers_in(use);
    for (const Numbers& held : numbers_in(active)) {
        for (const Numbers& seen : all_seen) {
            if (!holds_bits && std::max(held.type, seen.type) < Scalar::Float16) continue;
            const bool are_same_places = use.element->record_size == active.element->record_size &&
                                         (held.runs.starts.offset - seen.runs.starts.offset) %
                                                 static_cast<std::int64_t>(size_of(*use.element)) ==
                                             0;
            const bool agree =
                held.type == seen.type && (are_same_places || (is_aligned(held) && is_aligned(seen)));
            if (!agree && may_share_bytes(held.runs, seen.runs)) return true;
        }
    }
    return false;
}

}  // namespace clary::bindings
