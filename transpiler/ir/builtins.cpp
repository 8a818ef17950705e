#include "transpiler/ir/builtins.hpp"

#include <cmath>
#include <numbers>

namespace clary::ir {
namespace {

template <double (*function)(double)>
double one(double x, double /*unused*/) {
    return function(x);
}

template <double (*function)(double, double)>
double two(double x, double y) {
    return function(x, y);
}

double to_degrees(double x, double /*unused*/) {
    return x * (180 / std::numbers::pi);
}

double to_radians(double x, double /*unused*/) {
    return x * (std::numbers::pi / 180);
}

constexpr Builtin builtin_rows[] = {
    {"sin", 1, Rule::Float, "c m n", one<std::sin>},
    {"cos", 1, Rule::Float, "c m n", one<std::cos>},
    {"tan", 1, Rule::Float, "c m n", one<std::tan>},
    {"sinh", 1, Rule::Float, "c m n", one<std::sinh>},
    {"cosh", 1, Rule::Float, "c m n", one<std::cosh>},
    {"tanh", 1, Rule::Float, "c m n", one<std::tanh>},
    {"exp", 1, Rule::Float, "c m n", one<std::exp>},
    {"exp2", 1, Rule::Float, "c m n", one<std::exp2>},
    {"expm1", 1, Rule::Float, "c m n", one<std::expm1>},
    {"log2", 1, Rule::Float, "c m n", one<std::log2>},
    {"log10", 1, Rule::Float, "c m n", one<std::log10>},
    {"log1p", 1, Rule::Float, "c m n", one<std::log1p>},
    {"sqrt", 1, Rule::Float, "c m n", one<std::sqrt>},
    {"cbrt", 1, Rule::Float, "c m n", one<std::cbrt>},
    {"fabs", 1, Rule::Float, "c m n", one<std::fabs>},
    {"log", 1, Rule::Float, "c n", one<std::log>},
    {"asin", 1, Rule::Float, "c m n n:arcsin", one<std::asin>},
    {"acos", 1, Rule::Float, "c m n n:arccos", one<std::acos>},
    {"atan", 1, Rule::Float, "c m n n:arctan", one<std::atan>},
    {"asinh", 1, Rule::Float, "c m n n:arcsinh", one<std::asinh>},
    {"acosh", 1, Rule::Float, "c m n n:arccosh", one<std::acosh>},
    {"atanh", 1, Rule::Float, "c m n n:arctanh", one<std::atanh>},
    {"erf", 1, Rule::Float, "c m", one<std::erf>},
    {"erfc", 1, Rule::Float, "c m", one<std::erfc>},
    {"lgamma", 1, Rule::Float, "c m", one<std::lgamma>},
    {"tgamma", 1, Rule::Float, "c m:gamma", one<std::tgamma>},
    {"rint", 1, Rule::Float, "c n", one<std::rint>},
    {"floor", 1, Rule::Float, "c", one<std::floor>},
    {"ceil", 1, Rule::Float, "c", one<std::ceil>},
    {"trunc", 1, Rule::Float, "c", one<std::trunc>},
    {"round", 1, Rule::Float, "c", one<std::round>},
    {"atan2", 2, Rule::Float, "c m n n:arctan2", two<std::atan2>},
    {"hypot", 2, Rule::Float, "c n", two<std::hypot>},
    {"copysign", 2, Rule::Float, "c m n", two<std::copysign>},
    {"fmod", 2, Rule::Float, "c m n", two<std::fmod>},
    {"remainder", 2, Rule::Float, "c m", two<std::remainder>},
    {"pow", 2, Rule::Float, "c m n:float_power", two<std::pow>},
    {"fmin", 2, Rule::Float, "c m n", two<std::fmin>},
    {"fmax", 2, Rule::Float, "c m n", two<std::fmax>},
    {"nextafter", 2, Rule::Float, "c m n"},
    {"degrees", 1, Rule::Float, "c m n n:rad2deg", to_degrees},
    {"radians", 1, Rule::Float, "c m n n:deg2rad", to_radians},
    {"fma", 3, Rule::Float, "c m"},
    {"acospi", 1, Rule::Float, "c"},
    {"asinpi", 1, Rule::Float, "c"},
    {"atanpi", 1, Rule::Float, "c"},
    {"cospi", 1, Rule::Float, "c"},
    {"sinpi", 1, Rule::Float, "c"},
    {"tanpi", 1, Rule::Float, "c"},
    {"exp10", 1, Rule::Float, "c"},
    {"logb", 1, Rule::Float, "c"},
    {"rsqrt", 1, Rule::Float, "c"},
    {"sign", 1, Rule::Float, "c"},
    {"atan2pi", 2, Rule::Float, "c"},
    {"fdim", 2, Rule::Float, "c"},
    {"maxmag", 2, Rule::Float, "c"},
    {"minmag", 2, Rule::Float, "c"},
    {"powr", 2, Rule::Float, "c"},
    {"step", 2, Rule::Float, "c"},
    {"mad", 3, Rule::Float, "c"},
    {"mix", 3, Rule::Float, "c"},
    {"smoothstep", 3, Rule::Float, "c"},
    {"$logaddexp", 2, Rule::Float, "n:logaddexp"},
    {"$logaddexp2", 2, Rule::Float, "n:logaddexp2"},
    {"$heaviside", 2, Rule::Float, "n:heaviside"},
    {"$sinc", 1, Rule::Float, "n:sinc"},
    {"$ulp", 1, Rule::Float, "m:ulp"},
    {"native_cos", 1, Rule::Single, "c"},
    {"native_exp", 1, Rule::Single, "c"},
    {"native_exp2", 1, Rule::Single, "c"},
    {"native_exp10", 1, Rule::Single, "c"},
    {"native_log", 1, Rule::Single, "c"},
    {"native_log2", 1, Rule::Single, "c"},
    {"native_log10", 1, Rule::Single, "c"},
    {"native_recip", 1, Rule::Single, "c"},
    {"native_rsqrt", 1, Rule::Single, "c"},
    {"native_sin", 1, Rule::Single, "c"},
    {"native_sqrt", 1, Rule::Single, "c"},
    {"native_tan", 1, Rule::Single, "c"},
    {"native_divide", 2, Rule::Single, "c"},
    {"native_powr", 2, Rule::Single, "c"},
    {"half_cos", 1, Rule::Single, "c"},
    {"half_exp", 1, Rule::Single, "c"},
    {"half_exp2", 1, Rule::Single, "c"},
    {"half_exp10", 1, Rule::Single, "c"},
    {"half_log", 1, Rule::Single, "c"},
    {"half_log2", 1, Rule::Single, "c"},
    {"half_log10", 1, Rule::Single, "c"},
    {"half_recip", 1, Rule::Single, "c"},
    {"half_rsqrt", 1, Rule::Single, "c"},
    {"half_sin", 1, Rule::Single, "c"},
    {"half_sqrt", 1, Rule::Single, "c"},
    {"half_tan", 1, Rule::Single, "c"},
    {"half_divide", 2, Rule::Single, "c"},
    {"half_powr", 2, Rule::Single, "c"},
    {"ldexp", 2, Rule::FloatInt, "c m n"},
    {"pown", 2, Rule::FloatInt, "c"},
    {"rootn", 2, Rule::FloatInt, "c"},
    {"ilogb", 1, Rule::Exponent, "c"},
    {"isnan", 1, Rule::FloatTest, "c m n"},
    {"isinf", 1, Rule::FloatTest, "c m n"},
    {"isfinite", 1, Rule::FloatTest, "c m n"},
    {"signbit", 1, Rule::FloatTest, "c m n"},
    {"isnormal", 1, Rule::FloatTest, "c m"},
    {"isequal", 2, Rule::FloatTest, "c"},
    {"isnotequal", 2, Rule::FloatTest, "c"},
    {"isgreater", 2, Rule::FloatTest, "c"},
    {"isgreaterequal", 2, Rule::FloatTest, "c"},
    {"isless", 2, Rule::FloatTest, "c"},
    {"islessequal", 2, Rule::FloatTest, "c"},
    {"islessgreater", 2, Rule::FloatTest, "c"},
    {"isordered", 2, Rule::FloatTest, "c"},
    {"isunordered", 2, Rule::FloatTest, "c"},
    {"clz", 1, Rule::Integer, "c"},
    {"popcount", 1, Rule::Integer, "c"},
    {"add_sat", 2, Rule::Integer, "c"},
    {"sub_sat", 2, Rule::Integer, "c"},
    {"hadd", 2, Rule::Integer, "c"},
    {"rhadd", 2, Rule::Integer, "c"},
    {"mul_hi", 2, Rule::Integer, "c"},
    {"rotate", 2, Rule::Integer, "c"},
    {"mad_hi", 3, Rule::Integer, "c"},
    {"mad_sat", 3, Rule::Integer, "c"},
    {"mul24", 2, Rule::Integer32, "c"},
    {"mad24", 3, Rule::Integer32, "c"},
    {"abs_diff", 2, Rule::Difference, "c"},
    {"bitselect", 3, Rule::Same, "c"},
    {"dot", 2, Rule::Measure, "c n"},
    {"length", 1, Rule::Measure, "c"},
    {"distance", 2, Rule::Measure, "c"},
    {"normalize", 1, Rule::Direction, "c"},
    {"fast_length", 1, Rule::Measure, "c"},
    {"fast_distance", 2, Rule::Measure, "c"},
    {"fast_normalize", 1, Rule::Direction, "c"},
    {"cross", 2, Rule::Direction, "c n"},
};

}  // namespace

std::span<const Builtin> builtins() {
    return builtin_rows;
}

}  // namespace clary::ir
