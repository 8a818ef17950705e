// How the accesses in a loop move from trip to trip, and whether trips keep out of each other's way.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include "transpiler/analysis/affine.hpp"
#include "transpiler/analysis/expansions.hpp"

namespace clary::analysis {

/// Calls `visit` for the loads in a statement's own operands, and then for its store or atomic.
void for_each_access(const ir::Statement& statement,
                     const std::function<void(const ir::Access&, const ir::Type&, bool writes)>& visit);

/// The array that a pointer leads into, or null if that is not known.
const ir::Variable* array_of(const ir::ExprPtr& pointer, const Expansions& definitions);

/// How far something moves for one step of a counter or an id.
enum class Pace : std::uint8_t {
    Still,
    Near,  ///< By a few elements.
    Far,   ///< By a row, or as data says.
};

/// A guess, which sees through wrapping and clamping.
class Paces {
public:
    /// `moving` is a counter of the body, or an id.
    Paces(const ir::Block& body, ir::ExprPtr moving);

    Pace of(const ir::ExprPtr& expr) const;
    Pace of(const ir::Access& access) const { return std::max(of(access.pointer), of(access.index)); }

private:
    ir::ExprPtr moving_;
    std::unordered_map<const ir::Variable*, Pace> variables_;
};

/// The elements of one array that a trip touches: from `line` at the counter, up to `spread` more.
struct Stripe {
    const ir::Variable* array = nullptr;
    Line line;
    std::int64_t spread = 0;
    bool is_read = false;
    bool is_written = false;
};

/// None unless all the loop's accesses to the array move in step.
std::optional<Stripe> find_stripe(const ir::Statement& loop, const ir::Variable* array,
                                  const Expansions& definitions);

}  // namespace clary::analysis
