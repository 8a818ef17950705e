#include "manifest/functions.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

namespace clary::manifest {
namespace {

using Bits = std::int64_t;

double real(Bits bits) {
    return std::bit_cast<double>(bits);
}

Bits bits_of(double value) {
    return std::bit_cast<Bits>(value);
}

template <double (*function)(double)>
Bits one(Bits x, Bits /*unused*/) {
    return bits_of(function(real(x)));
}

template <double (*function)(double, double)>
Bits two(Bits x, Bits y) {
    return bits_of(function(real(x), real(y)));
}

/// As on a device, a double out of range takes the nearest end, and nan the low one.
Bits to_integer(Bits x, Bits /*unused*/) {
    constexpr double largest = 0x1p63 - 1024;
    return static_cast<Bits>(real(x) > -largest ? std::min(real(x), largest) : -largest);
}

constexpr HostFunction host_functions[] = {
    {"sin", one<std::sin>},
    {"cos", one<std::cos>},
    {"tan", one<std::tan>},
    {"sinh", one<std::sinh>},
    {"cosh", one<std::cosh>},
    {"tanh", one<std::tanh>},
    {"exp", one<std::exp>},
    {"exp2", one<std::exp2>},
    {"expm1", one<std::expm1>},
    {"log", one<std::log>},
    {"log2", one<std::log2>},
    {"log10", one<std::log10>},
    {"log1p", one<std::log1p>},
    {"sqrt", one<std::sqrt>},
    {"cbrt", one<std::cbrt>},
    {"fabs", one<std::fabs>},
    {"asin", one<std::asin>},
    {"acos", one<std::acos>},
    {"atan", one<std::atan>},
    {"asinh", one<std::asinh>},
    {"acosh", one<std::acosh>},
    {"atanh", one<std::atanh>},
    {"erf", one<std::erf>},
    {"erfc", one<std::erfc>},
    {"lgamma", one<std::lgamma>},
    {"tgamma", one<std::tgamma>},
    {"rint", one<std::rint>},
    {"floor", one<std::floor>},
    {"ceil", one<std::ceil>},
    {"trunc", one<std::trunc>},
    {"round", one<std::round>},
    {"atan2", two<std::atan2>},
    {"hypot", two<std::hypot>},
    {"copysign", two<std::copysign>},
    {"fmod", two<std::fmod>},
    {"remainder", two<std::remainder>},
    {"pow", two<std::pow>},
    {"fmin", two<std::fmin>},
    {"fmax", two<std::fmax>},

    {"degrees", [](Bits x, Bits) { return bits_of(real(x) * (180 / std::numbers::pi)); }},
    {"radians", [](Bits x, Bits) { return bits_of(real(x) * (std::numbers::pi / 180)); }},

    {"negate", [](Bits x, Bits) { return bits_of(-real(x)); }},
    {"add", [](Bits x, Bits y) { return bits_of(real(x) + real(y)); }},
    {"subtract", [](Bits x, Bits y) { return bits_of(real(x) - real(y)); }},
    {"multiply", [](Bits x, Bits y) { return bits_of(real(x) * real(y)); }},
    {"divide", [](Bits x, Bits y) { return bits_of(real(x) / real(y)); }},
    {"floor_divide", two<python_floor_divide>},
    {"modulo", two<python_modulo>},
    {"minimum", [](Bits x, Bits y) { return real(y) < real(x) ? y : x; }},
    {"maximum", [](Bits x, Bits y) { return real(y) > real(x) ? y : x; }},

    // These give an integer, or the bits of a float.
    {"less", [](Bits x, Bits y) -> Bits { return real(x) < real(y) ? 1 : 0; }},
    {"less_equal", [](Bits x, Bits y) -> Bits { return real(x) <= real(y) ? 1 : 0; }},
    {"equal", [](Bits x, Bits y) -> Bits { return real(x) == real(y) ? 1 : 0; }},
    {"to_integer", to_integer},
    {"to_single",
     [](Bits x, Bits) -> Bits { return std::bit_cast<std::uint32_t>(static_cast<float>(real(x))); }},

    // These take an integer first. Two of the one, joined by the other, choose between any values.
    {"to_real", [](Bits x, Bits) { return bits_of(static_cast<double>(x)); }},
    {"keep_if", [](Bits condition, Bits x) { return condition != 0 ? x : 0; }},
    {"bit_or", [](Bits x, Bits y) { return x | y; }},
};

}  // namespace

const HostFunction* find_host_function(std::string_view name) {
    const auto* found = std::ranges::find(host_functions, name, &HostFunction::name);
    return found == std::end(host_functions) ? nullptr : found;
}

double python_modulo(double a, double b) {
    const double rest = std::fmod(a, b);
    return rest == 0 ? std::copysign(0.0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

double python_floor_divide(double a, double b) {
    if (b == 0) return a / b;
    const double rest = std::fmod(a, b), whole = std::round((a - rest) / b);
    return rest != 0 && (rest < 0) != (b < 0) ? whole - 1 : whole == 0 ? std::copysign(0.0, a / b) : whole;
}

}  // namespace clary::manifest
