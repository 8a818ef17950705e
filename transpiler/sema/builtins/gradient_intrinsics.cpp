// A pullback is called once for each number in the result, with a cotangent that is 1 there and 0 elsewhere.
// That gives the slopes, which serve both modes. passes/derivatives/pullbacks.hpp deals with one that is not
// linear.
#include "transpiler/sema/builtins/gradient_intrinsics.hpp"

#include <fmt/format.h>

#include <utility>

#include "transpiler/ir/slopes.hpp"
#include "transpiler/sema/arrays/elementwise.hpp"
#include "transpiler/sema/builtins/intrinsics.hpp"
#include "transpiler/sema/values/complex.hpp"
#include "transpiler/sema/values/launch_facts.hpp"
#include "transpiler/sema/values/memory.hpp"
#include "transpiler/sema/values/promotion.hpp"
#include "transpiler/sema/values/slopes.hpp"

namespace clary::sema {
namespace {

using ScalarChange = std::function<Value(const Value&)>;

bool holds_floats(const Value& array) {
    return array.type.is_float() || array.type.is_complex();
}

bool has_fields(const Value& value) {
    return value.is(Value::Kind::Tuple) || value.is(Value::Kind::Instance) || value.is(Value::Kind::Complex);
}

bool is_small_float_array(const Value& value) {
    return value.is_array() && holds_floats(value) && is_small(shape_of(value)) &&
           largest_size(shape_of(value)) != 0;
}

/// The value with each real scalar in it changed, in order. Arrays that are not small stay as they are.
Value with_each_float(Frame& frame, Value value, const ScalarChange& change) {
    value = fetch(frame, value);
    if (is_small_float_array(value)) {
        std::vector<Value> elements;
        for_each_index(frame, shape_of(value), [&](const Index& index) {
            elements.push_back(with_each_float(frame, element_at(frame, value, index), change));
        });
        return list_elements(frame, shape_of(value), elements, value.type);
    }
    if (has_fields(value)) {
        for (Value& part : value.parts) part = with_each_float(frame, part, change);
        if (value.identity) value.identity = new_identity(value.identity->name);
    }
    if (!value.is_float()) return value;
    if (value.is_scalar()) return change(value);
    ir::Exprs lanes;
    const ExprPtr vector = frame.share(value.expr);
    for (int lane = 0; lane < vector->type.lanes; ++lane)
        lanes.push_back(change(strong(ir::lane(vector, lane))).expr);
    return strong(ir::construct(vector->type, std::move(lanes)));
}

Value stopped(Frame& frame, Value value) {
    value = fetch(frame, value);
    if (value.is_array() && holds_floats(value)) {
        return elementwise(frame, {value}, [](Frame& inner, const std::vector<Value>& items) {
            return stopped(inner, items[0]);
        });
    }
    if (value.is(Value::Kind::Pointer) || value.is(Value::Kind::Iterator) ||
        (value.is(Value::Kind::Array) && value.type.record))
        frame.expected("a number, an array of numbers, or a tuple or a dataclass of those", value);
    if (!has_fields(value)) return with_slopes(frame, value, {});
    for (Value& part : value.parts) part = stopped(frame, part);
    if (value.identity) value.identity = new_identity(value.identity->name);
    return value;
}

/// Pairs each real scalar of an argument with that of its cotangent. None stands for zeros.
void add_slopes(Frame& frame, const Value& given, const Value& found, std::vector<Slope>& slopes) {
    const Value argument = fetch(frame, given), cotangent = fetch(frame, found);
    if (cotangent.is(Value::Kind::None)) return;
    const auto require = [&](bool fits) {
        if (!fits) frame.expected("a cotangent for " + describe(argument) + " from the pullback", cotangent);
    };
    const bool is_number = cotangent.is_scalar() || cotangent.is(Value::Kind::Complex);
    if (is_small_float_array(argument)) {
        require(is_number || is_array_like(cotangent));
        const Shape shape = shape_of(argument);
        const Value whole = filled(frame, shape, as_array(frame, cotangent), argument.type);
        for_each_index(frame, shape, [&](const Index& index) {
            add_slopes(frame, element_at(frame, argument, index), element_at(frame, whole, index), slopes);
        });
    } else if (has_fields(argument)) {
        require(argument.is(Value::Kind::Complex)
                    ? is_number
                    : has_fields(cotangent) && !is_number && cotangent.parts.size() == argument.parts.size());
        const Value whole = is_number ? as_complex(frame, cotangent) : cotangent;
        for (std::size_t part = 0; part < argument.parts.size(); ++part)
            add_slopes(frame, argument.parts[part], whole.parts[part], slopes);
    } else if (argument.is_float()) {
        const Type& type = argument.expr->type;
        require(cotangent.is_scalar() || (cotangent.is_number() && cotangent.expr->type.lanes == type.lanes));
        const Value slope = frame.freeze(cotangent, "slope");
        for (int lane = 0; lane < type.lanes; ++lane)
            slopes.push_back({number(ir::lane(argument.expr, lane), argument.weak),
                              number(ir::lane(slope.expr, lane), slope.weak)});
    }
}

void specialise_on_shapes(Frame& frame, const Value& value) {
    if (value.is_array() && holds_floats(value)) specialise_on(frame, shape_of(value), Need::Speed);
    for (std::size_t part = 0; has_fields(value) && part < value.parts.size(); ++part)
        specialise_on_shapes(frame, value.parts[part]);
}

void make_read_only(Value& value) {
    if (value.identity) value.read_only = "an argument of a helper that has a custom gradient";
    for (Value& part : value.parts) make_read_only(part);
}

/// What the pullback is told of one number of the result.
struct Pullback {
    Frame& frame;
    const Value& function;
    const Value& result;
    const Keywords& arguments;

    std::vector<Slope> slopes_of(int position) const {
        int count = 0, next = 0;
        with_each_float(frame, result, [&](const Value& scalar) {
            ++count;
            return scalar;
        });
        const Value unit = with_each_float(frame, result, [&](const Value& scalar) {
            const Type type = concrete(frame, scalar)->type;
            const ExprPtr size = ir::real_constant(type, next++ == position ? 1 : 0);
            return frame.freeze(strong(ir::named(Op::Cotangent, type,
                                                 std::string(count == 1 ? ir::only_cotangent : ""), {size})),
                                "g");
        });
        const Value found = frame.context.callbacks.call(frame, function, {.args = {unit}});
        // For one parameter, a tuple may be the cotangent itself.
        const bool is_alone = !found.is(Value::Kind::Tuple) || found.of_class != nullptr ||
                              (arguments.size() == 1 &&
                               (found.parts.size() != 1 || !found.parts[0].is(arguments[0].second.kind)) &&
                               (has_fields(arguments[0].second) || arguments[0].second.is_array()));
        const std::vector<Value> cotangents = is_alone ? std::vector{found} : found.parts;
        if (cotangents.size() != arguments.size())
            frame.expected(fmt::format("{} cotangents from the pullback", arguments.size()), found,
                           "Return one for each parameter, with None for those that have none.");
        std::vector<Slope> slopes;
        for (std::size_t index = 0; index < arguments.size(); ++index)
            add_slopes(frame, arguments[index].second, cotangents[index], slopes);
        return slopes;
    }
};

/// For Clary's library. The slopes are typed only if they are needed, and take no derivatives themselves.
Value given_slopes(Frame& frame, const Call& call) {
    if (!std::exchange(frame.context.differentiates, false)) return call.args[0];
    Value found;
    try {
        found = frame.context.callbacks.call(frame, call.args[2], {});
    } catch (...) {
        frame.context.differentiates =
            true;  // Typing goes on after an error in a loop whose types are not final.
        throw;
    }
    frame.context.differentiates = true;
    std::vector<Slope> slopes;
    for (std::size_t index = 0; index < call.args[1].parts.size(); ++index)
        slopes.push_back({call.args[1].parts[index], found.is_number() ? found : found.parts.at(index)});
    return with_slopes(frame, call.args[0], slopes);
}

/// For Clary's library too.
Value singular_value(Frame& frame, const Call& call) {
    if (!frame.context.differentiates) return call.args[0];
    const ExprPtr value = frame.share(concrete(frame, call.args[0]));
    return strong(ir::singular_where(value, frame.share(concrete(frame, call.args[1])), call.args[2].text));
}

constexpr Intrinsic gradient_rows[] = {
    {"clary.stop_gradient library.stop_gradient", 1, 1,
     [](Frame& frame, const Call& call) { return stopped(frame, call.args[0]); }, "x"},
    {"clary.checkpoint", 1, 1, [](Frame&, const Call& call) { return call.args[0]; }, "function"},
    {"library.with_slopes", 3, 3, given_slopes},
    {"library.singular_where", 3, 3, singular_value},
    {"library.is_differentiated", 0, 0,
     [](Frame& frame, const Call&) { return strong(ir::truth(frame.context.differentiates)); }},
};

}  // namespace

Value call_with_pullback(Frame& frame, const Value& helper, const Keywords& arguments,
                         const std::function<Value(const Keywords&)>& call_helper) {
    const bool differentiates = frame.context.differentiates;
    Keywords given = arguments, passed = arguments;
    for (std::size_t index = 0; index < arguments.size(); ++index) {
        specialise_on_shapes(frame, arguments[index].second);
        if (differentiates) {
            given[index].second = with_each_float(frame, arguments[index].second, [&](const Value& scalar) {
                return frame.freeze(scalar, arguments[index].first);
            });
            passed[index].second = with_each_float(frame, given[index].second, [&](const Value& scalar) {
                return with_slopes(frame, scalar, {});
            });
        }
        make_read_only(passed[index].second);
    }
    const int effects = frame.effects;
    const Value outcome = call_helper(passed);
    if (!outcome.is(Value::Kind::Tuple) || outcome.parts.size() != 2)
        frame.expected(fmt::format("a value and a pullback from '{}'", helper.text), outcome,
                       "End it with `return value, lambda g: ...`.");
    Value result = outcome.parts[0];
    specialise_on_shapes(frame, result);
    const Pullback pullback{frame, outcome.parts[1], result, given};
    if (differentiates) {
        if (any_part(result, [](const Value& part) {
                return part.is_array() && holds_floats(part) && !is_small_float_array(part);
            }))
            frame.expected("numbers or small arrays from a helper that has a custom gradient", result);
        int next = 0;
        result = with_each_float(frame, result, [&](const Value& scalar) {
            const ExprPtr value = frame.share(concrete(frame, scalar));
            std::vector<Slope> slopes = pullback.slopes_of(next++);
            // Its arguments were stopped, so any derivative that it still has came another way.
            const std::string what = fmt::format(
                "what '{}' reads from an array, which its pullback gives no cotangent for", helper.text);
            slopes.push_back(
                {strong(
                     ir::sealed(value, what, "Pass it the numbers that it needs, or a small array of them.")),
                 weak_real(1)});
            return frame.freeze(with_slopes(frame, number(value, scalar.weak), slopes, helper.text),
                                helper.text);
        });
    } else if (frame.tuned()) {
        // What the pullback captures has to be among the parameters, which the derivative shares.
        ir::Block unused;
        const BlockScope scope(frame, unused, 0);
        const bool was_quiet = std::exchange(frame.is_quiet, true);
        pullback.slopes_of(0);
        frame.is_quiet = was_quiet;
    }
    if (frame.effects != effects)
        frame.fail(problem::unsupported, "a helper that has both a custom gradient and an effect",
                   "Let it return its results, and store or print them in its caller.");
    return result;
}

std::span<const Intrinsic> gradient_intrinsics() {
    return gradient_rows;
}

}  // namespace clary::sema
