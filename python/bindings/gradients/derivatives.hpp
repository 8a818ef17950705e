// What the transpiler says of one kernel's derivatives, remembered so that a repeated launch runs no Python.
#pragma once

#include <map>
#include <utility>
#include <vector>

#include "python/bindings/gradients/built_derivative.hpp"
#include "transpiler/transpile.hpp"

namespace clary::bindings {

/// Positions among a kernel's parameters, in order.
using Parameters = std::vector<int>;
/// The parameters that may share memory, where one of the two is written.
using Aliases = std::vector<std::pair<int, int>>;

enum class Mode : std::uint8_t { Forward, Reverse };

/// Of a kernel, for one set of active inputs. `entry` is the kernel's DispatchEntry.
class Dependence {
public:
    Dependence(py::handle entry, Parameters inputs, Aliases aliases);

    const Aliases& aliases() const { return aliases_; }
    const transpiler::Dependence& facts() const { return facts_; }

    /// It is built the first time. Throws if there is none.
    BuiltDerivative& derivative(py::handle entry, Mode mode, const Parameters& outputs);

private:
    Parameters inputs_;
    Aliases aliases_;
    transpiler::Dependence facts_;
    std::map<std::pair<Mode, Parameters>, py::object> built_;
};

/// Those of one DispatchEntry.
class Dependences {
public:
    Dependence& find(py::handle entry, Parameters inputs, Aliases aliases);

private:
    std::map<std::pair<Parameters, Aliases>, Dependence> known_;
};

}  // namespace clary::bindings
