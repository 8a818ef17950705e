#include "transpiler/sema/builtins/intrinsics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <numbers>

#include "transpiler/base/words.hpp"
#include "transpiler/ir/builtins.hpp"
#include "transpiler/sema/builtins/conversions.hpp"
#include "transpiler/sema/values/complex.hpp"
#include "transpiler/sema/values/complex_functions.hpp"
#include "transpiler/sema/values/maths.hpp"
#include "transpiler/sema/values/narrow.hpp"
#include "transpiler/sema/values/notes.hpp"
#include "transpiler/sema/values/type_names.hpp"

namespace clary::sema {
namespace {

/// One of the two is set.
struct Entry {
    const Intrinsic* intrinsic = nullptr;
    const ir::Builtin* builtin = nullptr;
};

std::string qualified(char module, std::string_view name) {
    constexpr std::string_view letters = "bcmnzo.";
    constexpr std::string_view modules[] = {"builtins", "cl", "math", "numpy", "cmath", "operator", "method"};
    return fmt::format("{}.{}", modules[letters.find(module)], name);
}

const std::map<std::string, Entry>& registry() {
    static const auto entries = [] {
        std::map<std::string, Entry> all;
        for (const ir::Builtin& row : ir::builtins()) {
            for (const std::string_view name : base::words(row.names)) {
                if (name.empty()) continue;
                all[qualified(name[0], name.size() == 1 ? row.c_name : name.substr(2))] = {.builtin = &row};
            }
        }
        for (const auto table :
             {python_intrinsics(), maths_intrinsics(), opencl_intrinsics(), atomic_intrinsics()}) {
            for (const Intrinsic& row : table) {
                for (const std::string_view name : base::words(row.names))
                    all[qualified(name[0], name.substr(2))] = {&row};
            }
        }
        return all;
    }();
    return entries;
}

const std::map<std::string, Value>& opencl_constants() {
    static const auto constants = [] {
        namespace numbers = std::numbers;
        using Single = std::numeric_limits<float>;
        using Double = std::numeric_limits<double>;
        std::map<std::string, Value> all{
            {"FLT_MAX", weak_real(Single::max())},         {"MAXFLOAT", weak_real(Single::max())},
            {"FLT_MIN", weak_real(Single::min())},         {"FLT_EPSILON", weak_real(Single::epsilon())},
            {"DBL_MAX", weak_real(Double::max())},         {"DBL_MIN", weak_real(Double::min())},
            {"DBL_EPSILON", weak_real(Double::epsilon())}, {"INFINITY", weak_real(Double::infinity())},
            {"HUGE_VALF", weak_real(Double::infinity())},  {"NAN", weak_real(Double::quiet_NaN())},
        };
        for (const auto& [name, value] :
             std::initializer_list<std::pair<std::string, double>>{{"M_E", numbers::e},
                                                                   {"M_LOG2E", numbers::log2e},
                                                                   {"M_LOG10E", numbers::log10e},
                                                                   {"M_LN2", numbers::ln2},
                                                                   {"M_LN10", numbers::ln10},
                                                                   {"M_PI", numbers::pi},
                                                                   {"M_PI_2", numbers::pi / 2},
                                                                   {"M_PI_4", numbers::pi / 4},
                                                                   {"M_1_PI", numbers::inv_pi},
                                                                   {"M_2_PI", 2 * numbers::inv_pi},
                                                                   {"M_2_SQRTPI", 2 * numbers::inv_sqrtpi},
                                                                   {"M_SQRT2", numbers::sqrt2},
                                                                   {"M_SQRT1_2", numbers::sqrt2 / 2}}) {
            all[name] = weak_real(value);
            all[name + "_F"] = strong(ir::real_constant(ir::float32, value));
        }
        for (const auto& [name, bits] :
             {std::pair{"CHAR", 8}, std::pair{"SHRT", 16}, std::pair{"INT", 32}, std::pair{"LONG", 64}}) {
            const Type type{.scalar = ir::integer_scalar(bits, true)};
            all[fmt::format("{}_MIN", name)] = weak_integer(lowest(type));
            all[fmt::format("{}_MAX", name)] = weak_integer(highest(type));
            all[fmt::format("U{}_MAX", name)] = weak_integer(2 * highest(type) + 1);
        }
        for (const char* flag : {"CLK_LOCAL_MEM_FENCE", "CLK_GLOBAL_MEM_FENCE"})
            all[flag] = strong(ir::named(Op::Symbol, ir::int32, flag));
        return all;
    }();
    return constants;
}

/// Moves keywords to their positions. A parameter that is passed over is None.
void place_keywords(Frame& frame, Call& call, std::string_view parameters) {
    if (parameters == own_keywords) return;
    const std::vector<std::string_view> names = base::words(parameters);
    const std::size_t positional = call.args.size();
    for (auto& [name, value] : std::exchange(call.keywords, {})) {
        const auto position =
            static_cast<std::size_t>(std::find(names.begin(), names.end(), name) - names.begin());
        if (position == names.size() || position < positional) {
            frame.fail(problem::bad_call, call.name, fmt::format("cannot take '{}' as a keyword here", name));
        }
        call.args.resize(std::max(call.args.size(), position + 1));
        call.args[position] = std::move(value);
    }
}

/// Whether the function's result depends on the width of an int32.
bool takes_words(std::string_view name, const Entry& entry) {
    if (entry.builtin != nullptr)
        return entry.builtin->rule >= ir::Rule::Integer && entry.builtin->rule <= ir::Rule::Same;
    const std::optional<Type> bits = name.starts_with("cl.as_") ? type_named(name.substr(6)) : std::nullopt;
    return name == "cl.upsample" || (bits && ir::size_of(*bits) == 4);
}

void check_count(Frame& frame, const Call& call, std::size_t least, std::size_t most) {
    if (least <= call.args.size() && call.args.size() <= most) return;
    const std::string wanted = least == most        ? std::to_string(least)
                               : most == any_number ? fmt::format("at least {}", least)
                                                    : fmt::format("{} to {}", least, most);
    frame.fail(problem::bad_call, call.name,
               fmt::format("takes {} argument{}, and {} were given", wanted, wanted == "1" ? "" : "s",
                           call.args.size()));
}

}  // namespace

Value call_intrinsic(Frame& frame, const Value& callee, Call call) {
    call.args.insert(call.args.begin(), callee.parts.begin(), callee.parts.end());
    const auto found = registry().find(callee.text);
    const Entry entry = found == registry().end() ? Entry{} : found->second;
    if (callee.is(Value::Kind::Type)) call.name = ir::describe(callee.type);
    place_keywords(frame, call, entry.intrinsic != nullptr ? entry.intrinsic->parameters : "");
    if (takes_words(callee.text, entry)) {
        for (Value& argument : call.args) argument = as_word(argument);
    }
    note_types(frame, "arguments", call.args, entry.intrinsic != nullptr ? entry.intrinsic->parameters : "");
    if (callee.is(Value::Kind::Type)) return construct(frame, as_type(frame, callee), call);
    if (entry.intrinsic != nullptr) {
        check_count(frame, call, entry.intrinsic->least, entry.intrinsic->most);
        return entry.intrinsic->handler(frame, call);
    }
    if (entry.builtin != nullptr) {
        check_count(frame, call, entry.builtin->arity, entry.builtin->arity);
        note(frame, "operation", {}, entry.builtin->c_name);
        const bool takes_complex = callee.text.starts_with("numpy.") && call.args[0].is(Value::Kind::Complex);
        return takes_complex ? complex_function(frame, call.name, call.args[0])
                             : apply_builtin(frame, *entry.builtin, call.args);
    }
    if (const std::optional<Conversion> conversion =
            callee.text.starts_with("cl.") ? conversion_named(call.name) : std::nullopt) {
        check_count(frame, call, conversion->least, conversion->most);
        return conversion->handler(frame, call);
    }
    const std::string module = callee.text.substr(0, callee.text.find('.'));
    const auto makers = base::words("zeros ones empty full array asarray zeros_like empty_like");
    const bool makes_array = std::count(makers.begin(), makers.end(), call.name) > 0;
    frame.fail(
        problem::unsupported,
        fmt::format("the function '{}'", module == "builtins" ? call.name : callee.text),
        makes_array
            ? "Use private_array(shape, dtype), or pass an array as an argument."
            : base::suggestion(
                  call.name, intrinsic_names(module),
                  "Kernels work on single numbers. Write it as a helper, with a loop if it needs one."));
}

std::vector<std::string> intrinsic_names(std::string_view module) {
    std::vector<std::string> names;
    const std::string prefix = std::string(module) + ".";
    for (const auto& entry : registry()) {
        if (entry.first.starts_with(prefix)) names.push_back(entry.first.substr(prefix.size()));
    }
    if (module != "cl") return names;
    for (const auto& constant : opencl_constants()) names.push_back(constant.first);
    for (std::string& name : conversion_names()) names.push_back(std::move(name));
    return names;
}

std::optional<Value> opencl_value(const std::string& name) {
    if (const auto constant = opencl_constants().find(name); constant != opencl_constants().end())
        return constant->second;
    if (registry().contains("cl." + name) || conversion_named(name))
        return Value{.kind = Value::Kind::Builtin, .text = "cl." + name};
    if (const std::optional<Type> type = type_named(name))
        return Value{.kind = Value::Kind::Type, .type = *type};
    return std::nullopt;
}

}  // namespace clary::sema
