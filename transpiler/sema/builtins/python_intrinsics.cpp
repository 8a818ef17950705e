// Python's own built-ins, the methods of numbers, and operators that are called as functions.
#include <fmt/format.h>
#include <algorithm>
#include <charconv>

#include "transpiler/base/words.hpp"
#include "transpiler/sema/access/attributes.hpp"
#include "transpiler/sema/access/merge.hpp"
#include "transpiler/sema/access/operations.hpp"
#include "transpiler/sema/access/sequences.hpp"
#include "transpiler/sema/arrays/reductions.hpp"
#include "transpiler/sema/builtins/intrinsics.hpp"
#include "transpiler/sema/values/complex.hpp"
#include "transpiler/sema/values/maths.hpp"
#include "transpiler/sema/values/notes.hpp"
#include "transpiler/sema/values/operators.hpp"
#include "transpiler/sema/values/rounding.hpp"
#include "transpiler/sema/values/type_names.hpp"

namespace clary::sema {
namespace {

using Combine = std::function<Value(const Value&, const Value&)>;

/// Combines the items of an iterable from the left. With no `first`, it must have one.
Value reduce(Frame& frame, const Call& call, const Value& iterable, std::optional<Value> first,
             const Combine& combine) {
    const Sequence sequence = sequence_of(frame, frame.share(iterable), "the argument of " + call.name);
    const ir::Integer skipped = first ? 0 : 1;
    if (!first) {
        if (ir::is_value(sequence.length, 0))
            frame.fail(problem::bad_call, call.name, "needs at least one item");
        frame.check(ir::binary(Op::Greater, sequence.length, ir::index_constant(0)),
                    {manifest::FaultKind::Value, {call.name + "() got an empty sequence"}, "the length"});
        first = sequence.item(ir::index_constant(0));
    }
    if (sequence.unroll) {
        for (ir::Integer position = skipped; position < sequence.length->integer; ++position) {
            frame.spend(1);
            first = combine(position % 8 == 7 ? frame.share(*first) : *first,
                            sequence.item(ir::index_constant(position)));
        }
        return *first;
    }
    const ir::VariablePtr counter = ir::variable("k", ir::int64);
    const MakeVariable make = [&](const std::string& suffix, const Type& type, bool) {
        return ir::variable(call.name + "_so_far" + suffix, type, true);
    };
    ir::Block body;
    const auto assign = [&](const Value& total, const Value& source) {
        const ir::Exprs targets = leaves_of(total),
                        values = converted_leaves(frame, total.parts.empty() ? source : frame.freeze(source),
                                                  total);
        for (std::size_t index = 0; index < targets.size(); ++index)
            frame.emit(ir::assign(targets[index]->variable, values[index]));
    };
    std::optional<Value> total;
    {
        const BlockScope scope(frame, body);
        const Value item = sequence.item(ir::read(counter));
        if (!item.is_number() && !item.is(Value::Kind::Complex)) frame.expected("numbers", item);
        total = join_values(frame, item.is_scalar() ? as_accumulator(*first) : *first, combine(*first, item),
                            make);
        if (!total) frame.expected("a number to start from", *first);
        for_each_leaf(*total, [&](Value& leaf, const std::string& suffix) {
            leaf.expr = ir::read(make(suffix, leaf.expr->type, false));
        });
        assign(*total, combine(*total, item));
    }
    assign(*total, *first);
    frame.emit(ir::count(counter, ir::index_constant(skipped), sequence.length, ir::index_constant(1),
                         std::move(body)));
    return *total;
}

Value best_by_key(Frame& frame, Op op, const Value& iterable, const Value& key) {
    std::optional<Value> best;
    for (const Value& item : items_of(frame, iterable, "the items")) {
        const Value pair = frame.freeze(
            compound(Value::Kind::Tuple, {frame.context.callbacks.call(frame, key, {.args = {item}}), item}),
            "item");
        const ExprPtr is_better = best ? truth_of(frame, operate(frame, op == Op::Minimum ? "<" : ">",
                                                                 pair.parts[0], best->parts[0]))
                                       : ir::truth(true);
        best = frame.share(
            choose(
                frame, is_better, [&] { return Value(pair); }, [&] { return *best; }, "the result"),
            "best");
    }
    if (!best) frame.fail(problem::bad_call, op == Op::Minimum ? "min" : "max", "needs at least one item");
    return best->parts[1];
}

Value smallest_or_largest(Frame& frame, const Call& call) {
    const Op op = call.name == "min" ? Op::Minimum : Op::Maximum;
    const Value items = call.args.size() == 1 ? call.args[0] : compound(Value::Kind::Tuple, call.args);
    for (const auto& [name, key] : call.keywords) {
        if (name != "key" || call.keywords.size() > 1)
            frame.fail(problem::bad_call, call.name, "takes no keyword but 'key' in a kernel");
        return best_by_key(frame, op, items, key);
    }
    const Combine combine = [&](const Value& a, const Value& b) {
        return smaller_or_larger(frame, op, a, b);
    };
    return call.args.size() == 2 ? combine(call.args[0], call.args[1])
                                 : reduce(frame, call, items, std::nullopt, combine);
}

Value sum_or_product(Frame& frame, const Call& call) {
    const bool multiplies = call.name == "prod";
    if (call.args[0].is_array() && call.args[0].rank > 1) {
        const Value rows =
            reduce_array(frame, multiplies ? Reduction::Product : Reduction::Sum, call.args[0], {0});
        return call.has(1) ? operate(frame, multiplies ? "*" : "+", call.args[1], rows) : rows;
    }
    return reduce(
        frame, call, call.args[0], call.args.size() == 2 ? call.args[1] : weak_integer(multiplies ? 1 : 0),
        [&](const Value& total, const Value& item) {
            const bool widens =
                item.is_scalar() && item.is_integral() && !item.weak && total.weak && total.is_integral();
            const Value wide = widens
                                   ? convert(frame, total,
                                             common_type(frame, call.name,
                                                         std::array{as_accumulator(total), item}, Widen::Yes))
                                   : total;
            return operate(frame, multiplies ? "*" : "+", wide, item);
        });
}

Value any_or_all(Frame& frame, const Call& call) {
    const bool is_all = call.name == "all";
    return reduce(frame, call, call.args[0], strong(ir::truth(is_all)),
                  [&](const Value& total, const Value& item) {
                      return strong(ir::binary(is_all ? Op::And : Op::Or, total.expr, truth_of(frame, item)));
                  });
}

Value make_range(Frame& frame, const Call& call) {
    std::vector<Value> bounds = call.args;
    if (bounds.size() == 1) bounds.insert(bounds.begin(), weak_integer(0));
    if (bounds.size() == 2) bounds.push_back(weak_integer(1));
    for (Value& bound : bounds) bound = strong(as_int64(frame, bound, "a range"));
    bounds[2] = frame.share(bounds[2], "step");
    frame.check(ir::binary(Op::NotEqual, bounds[2].expr, ir::index_constant(0)),
                {manifest::FaultKind::Value, {"range() arg 3 must not be zero"}, "the step"});
    return compound(Value::Kind::Range, std::move(bounds));
}

Value make_iterator(Frame& /*frame*/, const Call& call) {
    Value iterator{.kind = Value::Kind::Iterator, .parts = call.args, .text = call.name};
    if (call.name == "enumerate" && call.args.size() == 1) iterator.parts.push_back(weak_integer(0));
    return iterator;
}

Value make_zip(Frame& frame, const Call& call) {
    for (const auto& [name, value] : call.keywords) {
        if (name != "strict")
            frame.fail(problem::bad_call, call.name, fmt::format("has no parameter '{}'", name));
        const ExprPtr first = sequence_of(frame, call.args[0], "the argument of zip").length;
        for (const Value& other : std::span(call.args).subspan(1)) {
            const ExprPtr length = sequence_of(frame, other, "the argument of zip").length;
            frame.check(
                ir::either(ir::negation(truth_of(frame, value)), ir::binary(Op::Equal, first, length)),
                {manifest::FaultKind::Value,
                 {"zip() got arguments of ", " and of ", " items"},
                 "the lengths"},
                {first, length});
        }
    }
    return make_iterator(frame, call);
}

Value length_of(Frame& frame, const Call& call) {
    if (call.args[0].is_array()) return extent_of(call.args[0], 0);
    if (const auto length = call.args[0].of_class
                                ? frame.context.callbacks.call_method(frame, call.args[0], "__len__", {})
                                : std::nullopt)
        return *length;
    const Sequence sequence = sequence_of(frame, call.args[0], "the argument of len");
    return number(sequence.length, sequence.unroll);
}

Value to_whole_number(Frame& frame, const Call& call) {
    if (call.args.empty()) return weak_integer(0);
    if (!call.args[0].is(Value::Kind::Text) && !call.has(1))
        return round_to_integer(frame, call.args[0], Rounding::Truncate);
    const std::string& text = call.args[0].text;
    const std::int64_t base = call.has(1) ? as_constant_index(frame, call.args[1], "a base") : 10;
    std::int64_t value = 0;
    const char* end = text.data() + text.size();
    const auto parsed =
        std::from_chars(text.data(), end, value, static_cast<int>(std::clamp<std::int64_t>(base, 2, 36)));
    if (base < 2 || base > 36 || parsed.ec != std::errc() || parsed.ptr != end)
        frame.expected("a string of digits in a base from 2 to 36", call.args[0], "Convert it on the host.");
    return weak_integer(value);
}

Value to_float(Frame& frame, const Call& call) {
    const Value value = call.args.empty() ? weak_real(0) : call.args[0];
    if (value.is(Value::Kind::Text)) {
        char* end = nullptr;
        const double parsed = std::strtod(value.text.c_str(), &end);
        if (!value.text.empty() && *end == '\0') return weak_real(parsed);
    }
    if (value.weak && value.is_scalar()) return make_complex(frame, value, weak_real(0)).parts[0];
    // A double stays one in a single-precision kernel: Python's float(x) never rounds a float.
    const bool is_double = value.is_scalar() && value.expr->type == ir::float64;
    Value result = strong(convert(frame, value, is_double ? ir::float64 : frame.context.real));
    result.quotient = value.quotient;
    return result;
}

Value to_complex(Frame& frame, const Call& call) {
    if (call.args.size() == 2) return make_complex(frame, call.args[0], call.args[1]);
    return as_complex(frame, call.args.empty() ? weak_real(0) : call.args[0]);
}

Value python_round(Frame& frame, const Call& call) {
    if (call.args.size() == 2 && !call.args[1].is(Value::Kind::None))
        return round_to_digits(frame, call.args[0], call.args[1]);
    return call.args[0].is_vector() ? round_to_whole(frame, call.args[0], Rounding::Nearest)
                                    : round_to_integer(frame, call.args[0], Rounding::Nearest);
}

Value python_pow(Frame& frame, const Call& call) {
    if (call.args.size() == 2) return arithmetic(frame, "**", call.args[0], call.args[1]);
    ir::Exprs operands;
    for (const Value& arg : call.args) operands.push_back(frame.share(as_int64(frame, arg, "pow()")));
    const ExprPtr zero = ir::index_constant(0);
    frame.check(ir::both(ir::binary(Op::GreaterEqual, operands[1], zero),
                         ir::binary(Op::NotEqual, operands[2], zero)),
                {manifest::FaultKind::Value,
                 {"pow() needs an exponent that is not negative and a modulus that is not zero"},
                 "the arguments"});
    return strong(ir::named(Op::Support, ir::int64, "modular_power", operands));
}

Value quotient_and_rest(Frame& frame, const Call& call) {
    const Value a = frame.share(call.args[0]), b = frame.share(call.args[1]);
    return compound(Value::Kind::Tuple, {arithmetic(frame, "//", a, b), arithmetic(frame, "%", a, b)});
}

Value count_bits(Frame& frame, const Call& call) {
    if (!call.args[0].is_integral() || !call.args[0].is_scalar()) frame.expected("an integer", call.args[0]);
    const Value size = strong(convert(
        frame, absolute(frame, round_to_integer(frame, call.args[0], Rounding::Truncate)), ir::uint64));
    const ExprPtr count = convert(
        frame, maths_function(frame, call.name == "bit_length" ? "clz" : "popcount", {size}), ir::int64);
    return strong(call.name == "bit_length" ? ir::subtract(ir::index_constant(64), count) : count);
}

Value is_whole(Frame& frame, const Call& call) {
    return compare(frame, "==", arithmetic(frame, "%", call.args[0], weak_integer(1)), weak_integer(0));
}

Value enter_debugger(Frame& frame, const Call& /*call*/) {
    if (frame.context.notes == nullptr)
        frame.fail(problem::unsupported, "breakpoint() on a device", "Run it with CLARY_DEVICE=python.");
    return {};
}

Value type_limits(Frame& frame, const Call& call) {
    const Type type = as_type(frame, call.args[0]);
    const bool wants_float = call.name == "finfo";
    if (!type.is_scalar() || !(wants_float ? type.is_float() : type.is_integer()))
        frame.expected(wants_float ? "a float type" : "an integer type", call.args[0],
                       "Use finfo for floats and iinfo for integers.");
    return {.kind = Value::Kind::Builtin, .type = type, .text = "method.limits"};
}

/// np.add, operator.lt and the like.
Value operator_call(Frame& frame, const Call& call) {
    constexpr std::string_view spellings[] = {"+ add pos positive",
                                              "- sub subtract neg negative",
                                              "* mul multiply",
                                              "/ truediv divide",
                                              "// floordiv floor_divide",
                                              "% mod remainder",
                                              "@ matmul",
                                              "** power",
                                              "<< lshift left_shift",
                                              ">> rshift right_shift",
                                              "& and_ bitwise_and logical_and",
                                              "| or_ bitwise_or logical_or",
                                              "^ xor bitwise_xor logical_xor",
                                              "~ invert inv",
                                              "not not_ logical_not",
                                              "< lt less",
                                              "<= le less_equal",
                                              "> gt greater",
                                              ">= ge greater_equal",
                                              "== eq equal",
                                              "!= ne not_equal"};
    std::vector<Value> args = call.args;
    if (call.name.starts_with("logical_")) {
        for (Value& arg : args) arg = strong(truth_of(frame, arg));
    }
    for (const std::string_view row : spellings) {
        const std::vector<std::string_view> names = base::words(row);
        if (std::find(names.begin() + 1, names.end(), call.name) == names.end()) continue;
        const std::string_view op = names[0];
        const bool inverts_bool = op == "~" && args[0].is_scalar() && args[0].expr->type.is_bool();
        note(frame, Role::Operation, {}, inverts_bool ? "not" : op);
        return args.size() == 1 ? operate(frame, inverts_bool ? "not" : op, args[0])
                                : operate(frame, op, args[0], args[1]);
    }
    throw std::logic_error("no operator is named " + call.name);
}

constexpr Intrinsic python_rows[] = {
    {"b:range", 1, 3, make_range},
    {"b:enumerate", 1, 2, make_iterator, "iterable start"},
    {"b:zip", 1, any_number, make_zip, own_keywords},
    {"b:reversed", 1, 1, make_iterator},
    {"b:len", 1, 1, length_of},
    {"b:breakpoint", 0, 0, enter_debugger},
    {"b:tuple", 1, 1,
     [](Frame& frame, const Call& call) {
         return compound(Value::Kind::Tuple, items_of(frame, call.args[0], "the argument of tuple"));
     }},
    {"b:min b:max c:min c:max", 1, any_number, smallest_or_largest, own_keywords},
    {"b:sum m:prod", 1, 2, sum_or_product, "iterable start"},
    {"m:fsum", 1, 1, sum_or_product},
    {"b:any b:all", 1, 1, any_or_all},
    {"b:abs c:abs n:absolute n:abs o:abs", 1, 1,
     [](Frame& frame, const Call& call) {
         const auto own = call.args[0].of_class
                              ? frame.context.callbacks.call_method(frame, call.args[0], "__abs__", {})
                              : std::nullopt;
         return own ? *own : absolute(frame, call.args[0]);
     }},
    {"b:int", 0, 2, to_whole_number, "x base"},
    {"b:float", 0, 1, to_float},
    {"b:bool o:truth", 0, 1,
     [](Frame& frame, const Call& call) {
         return strong(call.args.empty() ? ir::truth(false) : truth_of(frame, call.args[0]));
     }},
    {"b:complex", 0, 2, to_complex, "real imag"},
    {"b:round", 1, 2, python_round, "number ndigits"},
    {"b:pow o:pow", 2, 3, python_pow, "base exp mod"},
    {"b:divmod n:divmod", 2, 2, quotient_and_rest},

    {".:bit_length .:bit_count n:bitwise_count", 1, 1, count_bits},
    {"n:finfo n:iinfo", 1, 1, type_limits},
    {".:is_integer", 1, 1, is_whole},
    {"o:pos o:neg o:invert o:inv o:not_ n:positive n:negative n:invert n:logical_not", 1, 1, operator_call},
    {"o:add o:sub o:mul o:truediv o:floordiv o:mod o:lshift o:rshift o:and_ o:or_ o:xor o:lt o:le o:gt o:ge "
     "o:eq o:ne o:matmul n:add n:subtract n:multiply n:divide n:floor_divide n:remainder n:power "
     "n:left_shift n:right_shift n:bitwise_and n:bitwise_or n:bitwise_xor n:logical_and n:logical_or "
     "n:logical_xor n:less n:less_equal n:greater n:greater_equal n:equal n:not_equal",
     2, 2, operator_call},
};

}  // namespace

std::span<const Intrinsic> python_intrinsics() {
    return python_rows;
}

}  // namespace clary::sema
