#include "transpiler/sema/values/updates.hpp"

#include "transpiler/sema/values/memory.hpp"
#include "transpiler/sema/values/operators.hpp"

namespace clary::sema {

void update_element(Frame& frame, const Value& reference, std::string_view op, const Value& change,
                    const std::string& name) {
    store(frame, reference, arithmetic(frame, op, fetch(frame, reference), change), name);
}

}  // namespace clary::sema
