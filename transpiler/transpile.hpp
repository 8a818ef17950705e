// The transpiler's interface. Each function throws base::CompileError for code outside the language.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "manifest/manifest.hpp"
#include "transpiler/analysis/rows.hpp"
#include "transpiler/base/error.hpp"
#include "transpiler/notes.hpp"
#include "transpiler/request.hpp"
#include "transpiler/reverse_plan.hpp"

namespace clary::transpiler {

struct PlainForm {
    std::string source;
    std::vector<std::string> entries;  ///< The C name of each kernel of the request.
};

/// Self-contained OpenCL C with the declared parameters and no checks.
PlainForm plain_form(const Request& request);

/// The derivative of the request's first kernel, for people to read: with no checks and no schedule. Arrays
/// have strides, and helpers are written out.
std::string readable_derivative(const Request& request);

/// Something that `explain` says about a line of Python.
struct Remark {
    std::string filename;
    int line = 0;
    std::string source;
    std::string text;
};

struct TunedForm {
    std::string source;
    manifest::Program manifest;
    std::vector<std::vector<std::vector<Remark>>> remarks;  ///< By kernel, then by variant.
    ReversePlan plan;                                       ///< Of a request for one derivative.
};

/// Scheduled, checked OpenCL C for one device, with the manifest that launches it. A `reference` is for
/// CLARY_VERIFY: it prints nothing, and unless that is 0, its floats are nudged in that pattern. See
/// passes/reference.hpp.
TunedForm tuned_form(const Request& request, const manifest::Target& target,
                     std::optional<int> reference = std::nullopt);

/// Schedules for the request's first kernel that are worth timing. The default one comes first.
std::vector<Schedule> candidate_schedules(const Request& request, const manifest::Target& target);

/// The label of each family that may make a variant for the target. Two families may share one.
std::vector<std::string> schedule_families(const manifest::Target& target, bool is_cooperative);

struct Dependence {
    std::vector<int> outputs;  ///< The parameters whose memory receives values that depend on the inputs.
    std::vector<int> needs;    ///< Those whose contents before the launch reverse mode may read.
    /// Whether a second run on the same values is sure to store the same, but for rounding. It is not if it
    /// calls C, or can tell in which order its atomics happen.
    bool is_repeatable = true;
    std::vector<analysis::TouchedRows> rows;
    std::vector<manifest::Step> steps;  ///< For `rows`.
};

/// For the inputs and aliases of the first kernel's derivative. What cannot be differentiated is no error
/// yet.
Dependence dependence(const Request& request, const manifest::Target& target);

struct SimulatedForm {
    manifest::Program manifest;      ///< With no variants and no fault sites.
    std::vector<KernelNotes> notes;  ///< By kernel.
};

/// What it takes to run the kernels in Python. It refuses what the tuned form refuses.
SimulatedForm simulated_form(const Request& request);

/// What the request's first kernel returns, when it is called as a helper with the same arguments.
manifest::Element result_element(const Request& request);

/// Reads "global:const:ptr_float". Throws std::invalid_argument, with the cause, for a bad string.
syntax::ParameterType parse_type_string(const std::string& text);

/// The names that kernels may use with no import, which are those of `clary.cl`.
std::vector<std::string> opencl_names();

}  // namespace clary::transpiler
