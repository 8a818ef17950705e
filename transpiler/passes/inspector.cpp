#include "transpiler/passes/inspector.hpp"

#include <fmt/format.h>

#include <stdexcept>

#include "transpiler/analysis/effects.hpp"
#include "transpiler/analysis/footprints.hpp"
#include "transpiler/ir/print.hpp"
#include "transpiler/ir/verify.hpp"

namespace clary::passes {

void Inspector::inspect(std::string_view pass, const ir::Block& body) const {
    if (inspection_.dump && !body.empty()) dump(pass, ir::to_text(body));
    verify(pass, body, {});
}

void Inspector::inspect(std::string_view pass, const ir::Function& function) const {
    if (!inspection_.verify && !inspection_.dump) return;
    std::vector<const ir::Function*> functions;
    analysis::add_with_callees(function, functions);
    if (inspection_.dump) {
        std::string text;
        for (const ir::Function* each : functions) text += (text.empty() ? "" : "\n") + ir::to_text(*each);
        dump(pass, text);
    }
    for (const ir::Function* each : functions) verify(pass, each->body, each->parameters);
}

void Inspector::dump_footprints(const ir::Kernel& kernel) const {
    if (inspection_.dump) dump("footprints", analysis::to_text(analysis::find_footprints(kernel), kernel));
}

void Inspector::verify(std::string_view pass, const ir::Block& body,
                       const std::vector<ir::VariablePtr>& parameters) const {
    if (!inspection_.verify) return;
    if (const std::optional<std::string> cause = ir::find_malformed(body, parameters))
        throw std::logic_error(
            fmt::format("a bug in Clary: the IR is malformed after {}.{}: {}", name_, pass, *cause));
}

void Inspector::dump(std::string_view pass, const std::string& text) const {
    inspection_.dump(fmt::format("{}.{}", name_, pass), text);
}

}  // namespace clary::passes
