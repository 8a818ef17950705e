// The part of vectorising that turns scalar expressions into vector ones.
#pragma once

#include <functional>
#include <unordered_map>

#include "transpiler/ir/ir.hpp"

namespace clary::passes {

/// A scalar's values in all the lanes.
struct Lanes {
    /// A scalar that all lanes share, a vector, or the first value of a ramp.
    ir::ExprPtr expr;
    /// Of a ramp. Both it and `expr` are int64, so that a lane that is masked off cannot overflow for the
    /// others.
    ir::ExprPtr stride;
    ir::Type type;  ///< Of each lane.
    /// Of a vector: that it counts up by one, except at a border that it wraps round or is clamped to.
    bool is_nearly_ramp = false;

    bool counts_up() const;
    bool is_uniform() const { return !stride && expr->type == type; }
};

/// How many elements from a pointer lie within its array. Null if that is not known.
using Spans = std::function<ir::ExprPtr(const ir::Variable&)>;

class LaneBuilder {
public:
    LaneBuilder(int axis, int width) : width(width), axis_(axis) {}

    Lanes widen(const ir::ExprPtr& expr);
    ir::ExprPtr vector(const Lanes& lanes) const;
    ir::ExprPtr vector(const ir::ExprPtr& expr) { return vector(widen(expr)); }
    /// The same lanes, cheap to pick from.
    Lanes shared(Lanes lanes, const std::string& name = "lanes");
    static ir::ExprPtr pick(const Lanes& lanes, int index);
    /// The lanes that are active and for which `guard` holds.
    Lanes active(const ir::ExprPtr& guard);
    /// Whether the condition holds in "any" or in "all" of the lanes.
    static ir::ExprPtr across(const char* quantifier, const Lanes& condition);
    /// Whether one vector access can cover the elements at `index`.
    static bool is_contiguous(const ir::ExprPtr& pointer, const Lanes& index, const std::string& member);

    /// The distance between those elements, if a few vector accesses can.
    static std::optional<int> short_stride(const ir::ExprPtr& pointer, const Lanes& index,
                                           const std::string& member);
    /// For an index that is nearly a ramp: whether it is one here, with every lane allowed. Else null.
    ir::ExprPtr turns_out_contiguous(const ir::ExprPtr& pointer, const Lanes& index, const Lanes& allowed,
                                     const std::string& member);
    /// Whether such an access can take a mask as its guard.
    static bool takes_mask(const ir::ExprPtr& pointer, const Lanes& allowed);

    const int width;
    Spans spans;                 ///< May be empty.
    ir::Block* block = nullptr;  ///< Takes the temporaries.
    int branching_loads = 0;     ///< Those so far that should not run with no lane active.
    ir::ExprPtr mask;            ///< The active lanes. Null while all are.
    std::unordered_map<const ir::Variable*, Lanes> variables;

private:
    Lanes operation(const ir::ExprPtr& expr, std::vector<Lanes> operands);
    Lanes load(const ir::ExprPtr& expr);
    ir::ExprPtr load_strided(const ir::ExprPtr& pointer, const ir::ExprPtr& first, int stride,
                             const ir::ExprPtr& guard);
    std::optional<Lanes> ramp(const ir::ExprPtr& expr, const std::vector<Lanes>& operands) const;

    /// `general`, a quotient or remainder of consecutive numbers, with one division where that is enough.
    ir::ExprPtr divide_neighbours(const ir::ExprPtr& general, const Lanes& dividend, const Lanes& divisor);
    /// `general`, a modulo, with no division where every lane is within a period of the range.
    ir::ExprPtr near_modulo(const ir::ExprPtr& general, const ir::ExprPtr& divisor);

    int axis_;
};

}  // namespace clary::passes
