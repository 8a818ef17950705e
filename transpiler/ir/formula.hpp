// Builds the arithmetic that the runtime does on the numbers of a launch.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "manifest/formula.hpp"
#include "transpiler/ir/type.hpp"

namespace clary::ir {

using manifest::Step;
using manifest::StepIndex;
using manifest::StepOp;

/// A growing list of steps, in which equal steps are shared and constants are folded.
class Formula {
public:
    /// What is known of a step before any launch.
    struct Facts {
        Integer low = 0;  ///< The range of its true value, were there no overflow.
        Integer high = 0;
        std::int64_t typical = 0;  ///< Its value if every size and integer argument is `typical_size`.
        bool uses_argument = false;
    };
    static constexpr std::int64_t typical_size = 1024;

    StepIndex constant(std::int64_t value);
    /// A size, an extent or another number of the launch whose range the manifest fixes.
    StepIndex number(StepOp op, int a = 0, int b = 0);
    StepIndex argument(int parameter, const Type& type);
    StepIndex apply(StepOp op, StepIndex a, StepIndex b);
    /// A host function, whose result lies within the type, or has the bits of a double.
    StepIndex call(std::string_view function, const Type& type, StepIndex a, StepIndex b);

    /// From here on, the grid has two axes: rows of this length, and as many as its first axis held.
    void fold_grid(StepIndex row);
    /// From here on, the grid has these sizes, or else the launch's own again.
    void set_grid(const std::optional<std::array<StepIndex, 3>>& sizes);

    /// From here on, the parameter's extents and strides are those of the other.
    void share_layout(int parameter, int other) { laid_out_as_[parameter] = other; }

    /// 1, unless the step overflows at launch. It is never folded away.
    StepIndex is_defined(StepIndex step) { return intern({StepOp::LessEqual, step, step}, {0, 1, 1}); }

    /// A size that equals `step`, unless the runtime replaces it. See manifest::Window.
    StepIndex replaceable(StepIndex step) {
        return intern({StepOp::Maximum, step, step}, {0, manifest::largest_size, facts(step).typical});
    }

    StepIndex add(StepIndex a, StepIndex b) { return apply(StepOp::Add, a, b); }
    StepIndex subtract(StepIndex a, StepIndex b) { return apply(StepOp::Subtract, a, b); }
    StepIndex multiply(StepIndex a, StepIndex b) { return apply(StepOp::Multiply, a, b); }
    StepIndex divide(StepIndex a, StepIndex b) { return apply(StepOp::FloorDivide, a, b); }
    StepIndex minimum(StepIndex a, StepIndex b) { return apply(StepOp::Minimum, a, b); }
    StepIndex maximum(StepIndex a, StepIndex b) { return apply(StepOp::Maximum, a, b); }
    StepIndex at_most(StepIndex a, StepIndex b) { return apply(StepOp::LessEqual, a, b); }
    StepIndex equal(StepIndex a, StepIndex b) { return minimum(at_most(a, b), at_most(b, a)); }
    StepIndex divide_up(StepIndex a, StepIndex b) { return divide(add(a, subtract(b, constant(1))), b); }

    const Step& operator[](StepIndex index) const { return steps_[index]; }
    const Facts& facts(StepIndex index) const { return facts_[index]; }
    std::size_t size() const { return steps_.size(); }

    /// The steps that `roots` need, in order. Each root is renumbered to match.
    std::vector<Step> extract(const std::vector<StepIndex*>& roots) const;

private:
    struct Hash {
        std::size_t operator()(const Step& step) const {
            return (static_cast<std::size_t>(step.a) * 1000003 + step.b) * 31 +
                   static_cast<std::size_t>(step.op);
        }
    };

    StepIndex as_size(StepIndex step);
    StepIndex intern(const Step& step, const Facts& facts);

    std::vector<StepIndex> folded_sizes_;
    std::unordered_map<int, int> laid_out_as_;
    std::vector<Step> steps_;
    std::vector<Facts> facts_;
    std::unordered_map<Step, StepIndex, Hash> known_;
};

}  // namespace clary::ir
