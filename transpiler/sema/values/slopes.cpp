#include "transpiler/sema/values/slopes.hpp"

#include "transpiler/sema/values/promotion.hpp"
#include "transpiler/sema/values/real.hpp"

namespace clary::sema {
namespace {

bool may_be_active(const Value& number) {
    return number.is_float() && !number.expr->from_arguments;
}

}  // namespace

Value with_slopes(Frame& frame, const Value& value, const std::vector<Slope>& slopes,
                  const std::string& helper) {
    if (!frame.context.differentiates || !value.is_float()) return value;
    ir::Exprs args{concrete(frame, value)};
    const Type type = args[0]->type;
    for (const auto& [by, slope] : slopes) {
        if (may_be_active(by))
            args.insert(args.end(), {convert(frame, by, type), convert(frame, slope, type)});
    }
    if (args.size() == 1 && !may_be_active(value)) return value;
    return number(ir::named(Op::Custom, type, helper, std::move(args)), value.weak);
}

Value with_complex_slope(Frame& frame, const Value& value, const Value& z, const Value& slope) {
    const auto [u, v] = split(frame, value);
    const auto [x, y] = split(frame, z);
    const auto [p, q] = split(frame, slope);
    return compound(Value::Kind::Complex,
                    {with_slopes(frame, u.value, {{x.value, p.value}, {y.value, (-q).value}}),
                     with_slopes(frame, v.value, {{x.value, q.value}, {y.value, p.value}})});
}

}  // namespace clary::sema
