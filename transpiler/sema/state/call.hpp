// A call whose arguments have been evaluated.
#pragma once

#include "transpiler/sema/state/value.hpp"

namespace clary::sema {

using Keywords = std::vector<std::pair<std::string, Value>>;

struct Call {
    std::string name;  ///< Of the function, with no module.
    std::vector<Value> args;
    Keywords keywords;
    const Node* node = nullptr;

    /// Whether the argument is there, and is not None.
    bool has(std::size_t position) const {
        return position < args.size() && !args[position].is(Value::Kind::None);
    }
};

}  // namespace clary::sema
