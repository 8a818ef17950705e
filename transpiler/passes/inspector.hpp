// Verifies and dumps the IR between passes, as the request asks.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "transpiler/ir/ir.hpp"
#include "transpiler/request.hpp"

namespace clary::passes {

class Inspector {
public:
    /// The inspection must outlive it. The name starts that of each dump.
    Inspector(const transpiler::Inspection& inspection, std::string name)
        : inspection_(inspection), name_(std::move(name)) {}

    /// For a part of the work, such as one variant.
    Inspector within(std::string_view part) const { return {inspection_, name_ + "." + std::string(part)}; }

    /// Runs `pass(body, arguments...)`, and inspects the result.
    template <typename Pass, typename... Arguments>
    void run(std::string_view name, Pass pass, ir::Block& body, Arguments&&... arguments) const {
        pass(body, std::forward<Arguments>(arguments)...);
        inspect(name, body);
    }

    /// A kernel's body, as `pass` left it.
    void inspect(std::string_view pass, const ir::Block& body) const;
    /// The same for any function, with those that it calls.
    void inspect(std::string_view pass, const ir::Function& function) const;
    void dump_footprints(const ir::Kernel& kernel) const;

private:
    void verify(std::string_view pass, const ir::Block& body,
                const std::vector<ir::VariablePtr>& parameters) const;
    void dump(std::string_view pass, const std::string& text) const;

    const transpiler::Inspection& inspection_;
    std::string name_;
};

}  // namespace clary::passes
