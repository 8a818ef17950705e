// What is to be transpiled, and how.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "manifest/layout.hpp"
#include "transpiler/syntax/unit.hpp"

namespace clary::transpiler {

/// How grid points are mapped to work-items. Zero leaves a choice to the compiler.
struct Schedule {
    int lanes = 0;  ///< Neighbouring points along the unit-stride axis that are computed at once.
    int rows = 0;   ///< The same along the next axis.
    std::array<int, 3> group{};  ///< The work-group, unit-stride axis first.
    /// One of the families that suit only some kernels, such as "teams". Without one, a choice above rules
    /// them all out.
    std::string family;
    int size = 0;  ///< What that family leaves to choose, such as the work-items of a team.
};

struct KernelOptions {
    bool checked = true;
    bool schedule = true;
    bool fast_math = false;
    bool rounds_as_written = false;  ///< Whether no product may be fused into a sum, as in NumPy.
    std::optional<manifest::Scalar> real;
    Schedule fixed;  ///< What tuning found.
};

/// What a launch passes for one parameter: data of some type, or an object that is compiled in (a function,
/// None, a string). std::monostate takes the type from the parameter's annotation or type string. Where both
/// are there, an annotation that gives a type wins. Only data becomes a parameter in the manifest.
using Argument = std::variant<std::monostate, syntax::ParameterType, syntax::Object>;

/// What is known of the launch that a kernel is built for. Typing compiles in only the numbers that it has a
/// use for, and lists them as the manifest's assumptions. Parameters go by name, captured ones too.
struct LaunchFacts {
    std::map<std::string, std::vector<std::int64_t>> shapes;
    std::map<std::string, std::int64_t> integers;
    std::vector<std::int64_t> grid;                   ///< Empty if it is not known.
    std::vector<std::int64_t> group;                  ///< Likewise.
    bool may_overlap = false;                         ///< Whether two of the arrays may share memory.
    std::map<std::string, manifest::Layout> layouts;  ///< For the schedules, and not for typing.
};

/// Asks for a kernel's derivative in its place. That takes the kernel's arguments, and then a shadow for each
/// input and output, in their order. A shadow has its array's type, offset, shape and strides, and holds its
/// tangents or adjoints. Parameters go by their position in the manifest.
struct Derivative {
    enum class Mode : std::uint8_t { Forward, Reverse };
    /// Which adjoints reverse mode may gather. Each is the fallback of the next, for the launches that do not
    /// suit that.
    enum class Gathers : std::uint8_t { None, Stencils, All };

    Mode mode = Mode::Forward;
    std::vector<int> inputs;   ///< Those whose contents before the launch have derivatives.
    std::vector<int> outputs;  ///< Those whose derivatives after the launch are wanted, or given.
    std::vector<std::pair<int, int>> aliases;  ///< Those that may overlap, where one is written.
    Gathers gathers = Gathers::All;
};

struct KernelRequest {
    std::size_t function = 0;         ///< A position in Unit::functions.
    std::string name;                 ///< For the manifest; unique in the request.
    std::vector<Argument> arguments;  ///< One for each parameter; missing ones are std::monostate.
    KernelOptions options;
    LaunchFacts launch;
    std::optional<Derivative> derivative;
};

/// What is done with the IR after each pass, for those who work on Clary itself.
struct Inspection {
    bool verify = false;  ///< Malformed IR is a std::logic_error that names the pass.
    /// Takes the IR as text, under a name such as "blur.wide.vectorize".
    std::function<void(const std::string& name, const std::string& text)> dump;
};

struct Request {
    syntax::Unit unit;
    std::vector<KernelRequest> kernels;
    std::vector<std::size_t> helpers;   ///< Declared helpers, which the plain form holds even if unused.
    std::vector<std::string> includes;  ///< Lines of C to put first.
    bool keep_free_names = false;       ///< In the plain form, a name with no value stays a name.
    Inspection inspection;
};

}  // namespace clary::transpiler
