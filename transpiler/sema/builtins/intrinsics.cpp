#include "transpiler/sema/builtins/intrinsics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <numbers>
#include <utility>

#include "transpiler/base/words.hpp"
#include "transpiler/ir/builtins.hpp"
#include "transpiler/sema/access/sequences.hpp"
#include "transpiler/sema/arrays/elementwise.hpp"
#include "transpiler/sema/arrays/reductions.hpp"
#include "transpiler/sema/arrays/stores.hpp"
#include "transpiler/sema/builtins/conversions.hpp"
#include "transpiler/sema/values/complex.hpp"
#include "transpiler/sema/values/complex_functions.hpp"
#include "transpiler/sema/values/maths.hpp"
#include "transpiler/sema/values/memory.hpp"
#include "transpiler/sema/values/narrow.hpp"
#include "transpiler/sema/values/notes.hpp"
#include "transpiler/sema/values/type_names.hpp"
#include "transpiler/sema/values/updates.hpp"

namespace clary::sema {
namespace {

/// One of the two is set.
struct Entry {
    const Intrinsic* intrinsic = nullptr;
    const ir::Builtin* builtin = nullptr;
    bool takes_arrays = false;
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
        const auto add = [&](std::span<const Intrinsic> table, bool takes_arrays) {
            for (const Intrinsic& row : table) {
                for (const std::string_view name : base::words(row.names))
                    all[name[1] == ':' ? qualified(name[0], name.substr(2)) : std::string(name)] = {
                        &row, nullptr, takes_arrays};
            }
        };
        for (const auto table :
             {python_intrinsics(), maths_intrinsics(), opencl_intrinsics(), atomic_intrinsics()})
            add(table, false);
        for (const auto table :
             {object_intrinsics(), text_intrinsics(), group_intrinsics(), gradient_intrinsics(),
              texture_intrinsics(), array_intrinsics(), creation_intrinsics()})
            add(table, true);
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

/// Whether the call is one of a function of numbers, for each element of its arguments.
bool is_elementwise(const Value& callee, const Entry& entry, const Call& call) {
    const std::string& name = callee.text;
    if (callee.is(Value::Kind::Type))
        return callee.type.is_scalar() && call.args.size() == 1 && is_array_like(call.args[0]);
    if (entry.takes_arrays || (entry.intrinsic == nullptr && entry.builtin == nullptr)) return false;
    if (name.starts_with("numpy.") || name.starts_with("method."))
        return std::ranges::any_of(call.args, is_array_like);
    if (std::ranges::none_of(call.args, &Value::is_array)) return false;
    if (entry.builtin != nullptr) return name.starts_with("cl.") && entry.builtin->rule < ir::Rule::Measure;
    return std::ranges::count(base::words("builtins.abs builtins.pow operator.abs operator.pow cl.abs "
                                          "cl.floor cl.ceil cl.trunc cl.clamp"),
                              name) > 0;
}

Value call_on_elements(Frame& frame, Value callee, const Call& call) {
    note(frame, Role::Mapped);
    callee.parts.clear();
    if (callee.is(Value::Kind::Type))
        return converted_array(frame, as_array(frame, call.args[0]), callee.type);
    return elementwise(
        frame, call.args,
        [callee, name = call.name, node = call.node](Frame& frame, std::vector<Value> elements) {
            // Both are read whatever the condition, so the choice needs no branch.
            if (name == "where") elements = frame.share(compound(Value::Kind::Tuple, elements), "item").parts;
            return call_intrinsic(frame, callee, {name, std::move(elements), {}, node});
        });
}

/// NumPy's `out=`.
std::optional<Value> take_output(const Value& callee, Call& call) {
    const auto out = std::ranges::find(call.keywords, "out", &Keywords::value_type::first);
    if (out == call.keywords.end() || !callee.text.starts_with("numpy.")) return std::nullopt;
    Value output = out->second;
    call.keywords.erase(out);
    return output.is(Value::Kind::None) ? std::nullopt : std::optional(output);
}

[[noreturn]] void refuse_function(Frame& frame, const Value& callee, const Call& call) {
    const std::string module = callee.text.substr(0, callee.text.rfind('.'));
    const auto is_one_of = [&](std::string_view names) {
        return std::ranges::count(base::words(names), call.name) > 0;
    };
    const std::string way_out = module == "builtins" && is_one_of("dict set frozenset")
                                    ? "Use a named tuple for names, or an array for keys that are numbers."
                                : module == "builtins" && is_one_of("filter") ? "Write a comprehension."
                                : module == "numpy" && is_one_of("append insert delete resize")
                                    ? "Make the array at its full size, and count the elements in use."
                                : module.ends_with("random")
                                    ? "For random numbers, use the helpers in clary.random."
                                : module == "builtins" && is_one_of("next iter")
                                    ? "Write a for loop, with break."
                                    : "Write it as a helper, or call it on the host and pass the result. "
                                      "docs/values.md lists what there is.";
    frame.fail(problem::unsupported,
               fmt::format("the function '{}'", module == "builtins" ? call.name : callee.text), way_out);
}

}  // namespace

Value call_intrinsic(Frame& frame, const Value& callee, Call call) {
    if (const std::optional<Value> output = take_output(callee, call)) {
        if (!output->is_array()) frame.expected("an array for out", *output);
        const std::size_t first = frame.block->size();
        store_array(frame, *output, {}, {},
                    noted(frame, *frame.node, Role::Output, call_intrinsic(frame, callee, std::move(call))),
                    "out");
        mark_updates(frame, first, "out");
        return *output;
    }
    call.args.insert(call.args.begin(), callee.parts.begin(), callee.parts.end());
    const auto found = registry().find(callee.text);
    const Entry entry = found == registry().end() ? Entry{} : found->second;
    if (callee.is(Value::Kind::Type)) {
        call.name = ir::describe(callee.type);
    } else if (found == registry().end() && !callee.text.starts_with("cl.")) {
        refuse_function(frame, callee, call);
    }
    place_keywords(frame, call, entry.intrinsic != nullptr ? entry.intrinsic->parameters : "");
    if (callee.text == "numpy.where" && call.args.size() == 1)
        return call_intrinsic(frame, {.kind = callee.kind, .text = "numpy.nonzero"}, call);
    if (is_elementwise(callee, entry, call)) return call_on_elements(frame, callee, call);
    if (callee.text == "cl.dot" && call.args.size() == 2 && call.args[0].is_array())
        return matrix_product(frame, call.args[0], call.args[1]);
    if (callee.is(Value::Kind::Type) && callee.type.is_vector() && call.args.size() == 1 &&
        call.args[0].is_array())
        call.args = items_of(frame, call.args[0], "the array");
    if (takes_words(callee.text, entry)) {
        for (Value& argument : call.args) argument = as_word(argument);
    }
    note_types(frame, Role::Arguments, call.args,
               entry.intrinsic != nullptr ? entry.intrinsic->parameters : "");
    if (callee.is(Value::Kind::Type)) return construct(frame, as_type(frame, callee), call);
    if (entry.intrinsic != nullptr) {
        check_count(frame, call, entry.intrinsic->least, entry.intrinsic->most);
        return entry.intrinsic->handler(frame, call);
    }
    if (entry.builtin != nullptr) {
        check_count(frame, call, entry.builtin->arity, entry.builtin->arity);
        note(frame, Role::Operation, {}, entry.builtin->c_name);
        const bool takes_complex = callee.text.starts_with("numpy.") && call.args[0].is(Value::Kind::Complex);
        return takes_complex ? complex_function(frame, call.name, call.args[0])
                             : apply_builtin(frame, *entry.builtin, call.args);
    }
    if (const std::optional<Conversion> conversion =
            callee.text.starts_with("cl.") ? conversion_named(call.name) : std::nullopt) {
        check_count(frame, call, conversion->least, conversion->most);
        return conversion->handler(frame, call);
    }
    refuse_function(frame, callee, call);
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
