#include "transpiler/emit/support.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "transpiler/base/words.hpp"

namespace clary::emit {
namespace {

struct SupportRow {
    std::string_view name;
    std::string_view kinds;  ///< The first operand: signed, unsigned or float. Empty for any.
    std::string_view signature;
    /// $T is the first operand's type and $R the result's. $U is unsigned, of the same width.
    /// $M is signed, of the same width. $L and $I are lanes of $T and $M, and $N counts them.
    /// $B is the width in bits, $F the suffix of a float literal, and $[name] another support function.
    /// $K gives a constant the type of a vector, and $H folds the lanes of `mask` with the operator after it.
    /// A row whose name ends in `_` serves each name that starts so, and $C is the rest, such as a built-in.
    /// Where it has no `if` and no loop, the same text serves scalars and vectors.
    std::string_view body;
};

constexpr SupportRow support_rows[] = {
    {"wrap", "", "$T @($T index, $T extent)", "return index < $K0 ? index + extent : index;"},
    {"min", "f", "$T @($T a, $T b)", "return b < a ? b : a;"},
    {"max", "f", "$T @($T a, $T b)", "return b > a ? b : a;"},
    // Drivers write these with signed arithmetic, whose overflow lets their optimisers drop a check.
    {"abs", "s", "$U @($T x)", "return x < $K0 ? ($U)($[zero]()) - as_$U(x) : as_$U(x);"},
    {"abs", "u", "$T @($T x)", "return x;"},
    {"abs_diff", "", "$U @($T a, $T b)", "return as_$U(max(a, b)) - as_$U(min(a, b));"},
    {"mul24", "", "$T @($T a, $T b)", "return as_$T(as_$U(a) * as_$U(b));"},
    {"mad24", "", "$T @($T a, $T b, $T c)", "return as_$T(as_$U(a) * as_$U(b) + as_$U(c));"},
    {"mad_hi", "", "$T @($T a, $T b, $T c)", "$U sum = as_$U(mul_hi(a, b)) + as_$U(c);\nreturn as_$T(sum);"},
    // A float out of range converts to poison, with which an optimiser may do anything. Nan takes the low
    // end.
    {"within", "", "$T @($T x, $T low, $T high)", "x = x > low ? x : low;\nreturn x < high ? x : high;"},
    // PoCL's _sat conversions make that poison too. From `high`, `gap` reaches just past the integer's range.
    {"saturated_", "", "$R @($T x, $T low, $T high, $T gap)",
     "$T over = x > high ? ($T)1 : ($T)0;\n"
     "x = $[within](x == x ? x : ($T)0, low, high);\n"
     "return convert_$R(x) + (convert_$R(over * gap) - convert_$R(over));"},
    // These keep from a built-in what would poison it. A huge number is whole already.
    {"if_number_", "", "$T @($T x)", "return x == x ? $C(x) : x;"},
    {"if_small_", "", "$T @($T x)", "return fabs(x) < ($T)($B == 32 ? 0x1p23f : 0x1p52f) ? $C(x) : x;"},
    // PoCL's takes the bits. LLVM 15 aborts as it vectorises a branch that loads one element as both types.
    {"fabs", "", "$T @($T x)",
     "#ifdef __AVX2__\nreturn __builtin_fabs$F(x);\n#else\nreturn fabs(x);\n#endif"},
    // A zero that NVIDIA's optimiser cannot see through. It would take any form of abs for never negative,
    // and lose the sign of a sum of small numbers.
    {"zero", "", "ulong @(void)",
     "ulong zero = 0;\n"
     "#ifdef __NV_CL_C_VERSION\n"
     "__asm__(\"\" : \"+l\"(zero));\n"
     "#endif\n"
     "return zero;"},
    {"opaque", "", "$T @($T x)", "return x ^ ($T)$[zero]();"},
    {"floor_div", "s", "$T @($T a, $T b)",
     "/* C's division rounds towards zero, and may trap on 0 and on -1. */\n"
     "$T divisor = b == $K0 || b == $K-1 ? $K1 : b;\n"
     "$T rest = a % divisor;\n"
     "$T quotient = a / divisor - (rest != $K0 && (rest ^ divisor) < $K0 ? $K1 : $K0);\n"
     "return b == $K0 ? b : b == $K-1 ? as_$T(-as_$U(a)) : quotient;"},
    {"floor_div", "u", "$T @($T a, $T b)", "return b == $K0 ? b : a / max(b, ($T)1);"},
    {"floor_div", "f", "$T @($T a, $T b)",
     "$T rest = fmod(a, b);\n"
     "$T whole = $[if_small_rint]((a - rest) / b);\n"
     "whole = rest != 0.0$F && (rest < 0.0$F) != (b < 0.0$F) ? whole - 1.0$F : whole;\n"
     "return b == 0.0$F ? a / b : whole == 0.0$F ? copysign(whole, a / b) : whole;"},
    {"mod", "s", "$T @($T a, $T b)",
     "/* C's remainder has the sign of a, and may trap on 0 and on -1. */\n"
     "$T rest = a % (b == $K0 || b == $K-1 ? $K1 : b);\n"
     "return rest != $K0 && (rest ^ b) < $K0 ? rest + b : rest;"},
    {"near_mod", "", "long @(long a, long b)",
     "/* Within a period of the range, no division is needed. */\n"
     "if ((ulong)b >> 60 == 0 && (ulong)a + b < 3 * (ulong)b) return a < 0 ? a + b : a < b ? a : a - b;\n"
     "return $[mod](a, b);"},
    {"mod", "u", "$T @($T a, $T b)", "return a % max(b, ($T)1);"},
    {"mod", "f", "$T @($T a, $T b)",
     "$T rest = fmod(a, b);\n"
     "return rest == 0.0$F ? copysign(rest, b) : (rest < 0.0$F) != (b < 0.0$F) ? rest + b : rest;"},
    {"truncated_div", "s", "$T @($T a, $T b)",
     "return $[floor_div](a, b) + ($[mod](a, b) != 0 && (a ^ b) < 0 ? $K1 : $K0);"},
    {"ceiling_div", "", "$T @($T a, $T b)", "return $[floor_div](a, b) + ($[mod](a, b) != 0 ? $K1 : $K0);"},
    {"rounded_div", "", "$T @($T a, $T b)",
     "$T below = $[floor_div](a, b);\n"
     "$U past = $[abs]($[mod](a, b)), short_of = $[abs](b) - past;\n"
     "return below + (past > short_of || (past == short_of && (below & 1) != 0) ? $K1 : $K0);"},
    {"shift_left", "", "$T @($T a, $T count)",
     "return as_$U(count) < ($U)$B ? as_$T(as_$U(a) << as_$U(count)) : $K0;"},
    {"shift_right", "s", "$T @($T a, $T count)", "return a >> as_$T(min(as_$U(count), ($U)($B - 1)));"},
    {"shift_right", "u", "$T @($T a, $T count)", "return count < $K$B ? a >> count : $K0;"},
    {"power", "", "$T @($T base, $T exponent)",
     "$U result = 1, factor = base;\n"
     "for (; exponent > 0; exponent >>= 1, factor *= factor) {\n"
     "    if (exponent & 1) result *= factor;\n"
     "}\n"
     "return result;"},
    {"product_mod", "", "ulong @(ulong a, ulong b, ulong modulus)",
     "if (mul_hi(a, b) == 0) return a * b % modulus;\n"
     "ulong result = 0;\n"
     "for (; b > 0; b >>= 1, a = 2 * a % modulus) {\n"
     "    if (b & 1) result = (result + a) % modulus;\n"
     "}\n"
     "return result;"},
    {"modular_power", "", "long @(long base, long exponent, long modulus)",
     "ulong size = max($[abs](modulus), 1uL), result = 1 % size, factor = $[mod](base, modulus) + (modulus < "
     "0 ? size : 0);\n"
     "for (; exponent > 0; exponent >>= 1, factor = $[product_mod](factor, factor, size)) {\n"
     "    if (exponent & 1) result = $[product_mod](result, factor, size);\n"
     "}\n"
     "return $[mod](result, modulus);"},
    {"gcd", "", "long @(long first, long second)",
     "ulong a = $[abs](first), b = $[abs](second);\n"
     "while (b != 0) {\n"
     "    ulong rest = a % b;\n"
     "    a = b;\n"
     "    b = rest;\n"
     "}\n"
     "return a;"},
    {"lcm", "", "long @(long a, long b)", "return $[abs]($[floor_div](a, $[gcd](a, b))) * $[abs](b);"},
    {"isqrt", "", "long @(long n)",
     "ulong root = 0;\n"
     "for (ulong bit = 1uL << 31; bit > 0 && n > 0; bit >>= 1) {\n"
     "    if ((root + bit) * (root + bit) <= (ulong)n) root += bit;\n"
     "}\n"
     "return root;"},
    {"perm", "", "long @(long n, long k)",
     "ulong result = k > n ? 0 : 1;\n"
     "for (long i = 0; i < k && result != 0; ++i) result *= n - i;\n"
     "return result;"},
    {"factorial", "", "long @(long n)", "return $[perm](n, n);"},
    {"comb", "", "long @(long n, long k)",
     "ulong result = k > n || k < 0 ? 0 : 1;\n"
     "/* Past 64 factors it has overflowed. */\n"
     "for (long i = 1; result != 0 && i <= min(min(k, n - k), 64L); ++i) {\n"
     "    long common = $[gcd](result, i);\n"
     "    result = result / common * ((n - i + 1) / (i / common));\n"
     "}\n"
     "return result;"},
    {"logaddexp", "", "$T @($T a, $T b)",
     "return a == b ? a + 0.6931471805599453$F : fmax(a, b) + log1p($[if_number_exp](-fabs(a - b)));"},
    {"logaddexp2", "", "$T @($T a, $T b)",
     "return a == b ? a + 1.0$F : fmax(a, b) + log1p($[if_number_exp2](-fabs(a - b))) * "
     "1.4426950408889634$F;"},
    {"heaviside", "", "$T @($T x, $T at_zero)",
     "return x == 0.0$F ? at_zero : x > 0.0$F ? ($T)1 : x < 0.0$F ? ($T)0 : x;"},
    {"sinc", "", "$T @($T x)", "return x == 0.0$F ? ($T)1 : sinpi(x) / (3.141592653589793$F * x);"},
    // Ten steps of its recurrence reach the asymptotic series.
    {"digamma", "", "$T @($T x)",
     "$T a = x <= 0.0$F ? 1.0$F - x : x, sum = x <= 0.0$F ? 3.141592653589793$F / tanpi(x) : ($T)0;\n"
     "for (int k = 0; k < 10; ++k, a += 1.0$F) sum += 1.0$F / a;\n"
     "$T t = 1.0$F / (a * a);\n"
     "$T p = ((691.0$F / 32760 * t - 1.0$F / 132) * t + 1.0$F / 240) * t - 1.0$F / 252;\n"
     "return log(a) - 0.5$F / a + ((p * t + 1.0$F / 120) * t - 1.0$F / 12) * t - sum;"},
    {"ulp", "", "$T @($T x)", "return isinf(x) ? fabs(x) : nextafter(fabs(x), ($T)INFINITY) - fabs(x);"},
    // Mesa would cancel the two conversions, unless something stands between them.
    {"round_to_half", "", "float @($T x)",
     "ushort bits;\nvstore_half(x, 0, (half *)&bits);\nbits &= 0x7fff;\n"
     "return copysign(vload_half(0, (half *)&bits), (float)x);"},
    {"to_half", "", "ushort @($T x)", "ushort bits;\nvstore_half(x, 0, (half *)&bits);\nreturn bits;"},
    {"from_half", "", "float @(ushort bits)", "return vload_half(0, (half *)&bits);"},
    {"frexp_value", "", "$T @($T x)", "int$N exponent;\nreturn frexp(x, &exponent);"},
    {"frexp_extra", "", "$R @($T x)", "$R exponent;\nfrexp(x, &exponent);\nreturn exponent;"},
    {"modf_value", "", "$T @($T x)", "$T whole;\nreturn modf(x, &whole);"},
    {"modf_extra", "", "$T @($T x)", "return $[if_small_trunc](x);"},
    {"fract_value", "", "$T @($T x)", "$T whole;\nreturn fract(x, &whole);"},
    {"fract_extra", "", "$T @($T x)", "return $[if_small_floor](x);"},
    {"sincos_value", "", "$T @($T x)", "return sin(x);"},
    {"sincos_extra", "", "$T @($T x)", "return cos(x);"},
    {"lgamma_r_value", "", "$T @($T x)", "return lgamma(x);"},
    {"lgamma_r_extra", "", "$R @($T x)",
     "/* Not lgamma_r, whose sign drivers get wrong. */\n"
     "return convert_$R(x < 0.0$F && fmod($[if_small_floor](x), $K2.0$F) != 0.0$F ? $K-1.0$F : $K1.0$F);"},
    {"remquo_value", "", "$T @($T x, $T y)", "return remainder(x, y);"},
    {"remquo_extra", "", "$R @($T x, $T y)", "$R quotient;\nremquo(x, y, &quotient);\nreturn quotient;"},
    // PoCL's any and all test lane after lane.
    {"any", "", "bool @($T mask)", "return $H|;"},
    {"all", "", "bool @($T mask)", "return $H&;"},
    // Neighbouring elements of 32 or 64 bits. A branch for each lane would mispredict.
    {"masked_load", "", "$T @(__global const $L *source, int$N mask)",
     "union { $T whole; $L lanes[$N]; int8 parts[($N * $B + 255) / 256]; } value;\n"
     "union { $M whole; $I lanes[$N]; int8 parts[($N * $B + 255) / 256]; } on = {convert_$M(mask)};\n"
     "#if defined(__AVX2__) && $N * $B >= 256\n"
     "for (int k = 0; k < $N * $B / 256; ++k)\n"
     "    value.parts[k] = __builtin_ia32_maskloadd256((const int8 *)(size_t)source + k, on.parts[k]);\n"
     "#else\n"
     "if (all(mask)) return vload$N(0, source);\n"
     "for (int k = 0; k < $N; ++k) value.lanes[k] = on.lanes[k] ? source[k] : 0;\n"
     "#endif\n"
     "return value.whole;"},
    {"masked_store", "", "void @(__global $L *target, int$N mask, $T given)",
     "union { $T whole; $L lanes[$N]; int8 parts[($N * $B + 255) / 256]; } value = {given};\n"
     "union { $M whole; $I lanes[$N]; int8 parts[($N * $B + 255) / 256]; } on = {convert_$M(mask)};\n"
     "#if defined(__AVX512BW__) && defined(__AVX512VL__) && $N == 16 && $B == 8\n"
     "__builtin_ia32_storedquqi128_mask((char16 *)(size_t)target, as_char16(given),\n"
     "                                  __builtin_ia32_cvtb2mask128(on.whole));\n"
     "#elif defined(__AVX512BW__) && defined(__AVX512VL__) && $N == 16 && $B == 16\n"
     "__builtin_ia32_storedquhi256_mask((short16 *)(size_t)target, as_short16(given),\n"
     "                                  __builtin_ia32_cvtw2mask256(on.whole));\n"
     "#else\n"
     "#ifndef __AVX512F__\n"
     "/* A masked store may be slow here. */\n"
     "if ($H&) {\n"
     "    typedef $T unaligned __attribute__((aligned($B / 8)));\n"
     "    *(__global unaligned *)target = given;\n"
     "    return;\n"
     "}\n"
     "#endif\n"
     "#if defined(__AVX2__) && $N * $B >= 256 && $B >= 32\n"
     "for (int k = 0; k < $N * $B / 256; ++k)\n"
     "    __builtin_ia32_maskstored256((int8 *)(size_t)target + k, on.parts[k], value.parts[k]);\n"
     "#else\n"
     "for (int k = 0; k < $N; ++k) if (on.lanes[k]) target[k] = value.lanes[k];\n"
     "#endif\n"
     "#endif"},
    // For rare arguments, so it stays out of line: drivers would inline the function once for each lane.
    {"by_lane_", "", "__attribute__((noinline, cold)) $T @($T x)",
     "union { $T whole; $L lanes[$N]; } value = {x};\n"
     "#pragma unroll 1\n"
     "for (int k = 0; k < $N; ++k) value.lanes[k] = $C(value.lanes[k]);\n"
     "return value.whole;"},
    // A minimax fit of exp(a * a) * erfc(a) * (a + 2). Drivers' own branch, and take twice as long or more.
    {"erfc", "", "$T @($T x)",
     "$T a = fabs(x) > 10.1f ? $K10.1f : fabs(x), t = 1.0f / (a + 2.0f), q = a * t, square = a * a;\n"
     "$T p = ((-0.117011584f * q + 0.3718703f) * q - 0.29210523f) * q - 0.051018722f;\n"
     "p = ((((p * q - 0.23577586f) * q + 0.42918926f) * q + 0.97253233f) * q - 2.5135055f) * q + 2.0f;\n"
     "p *= t;\n"
     "p = (p + p * fma(-a, a, square)) * exp(square < 103.0f ? -square : $K-103.0f);\n"
     "return x < 0.0f ? 2.0f - p : p;"},
    // On NVIDIA's devices, each 32 work-items of a group can trade registers with no memory and no barrier.
    {"in_warps", "", "bool @(int group_size)",
     "#ifdef __NV_CL_C_VERSION\nreturn group_size % 32 == 0;\n#else\nreturn false;\n#endif"},
    {"swap_in_warp", "", "$T @($T x, int distance)",
     "union { $T whole; uint words[$B / 32]; } value = {x};\n"
     "#ifdef __NV_CL_C_VERSION\n"
     "for (int k = 0; k < $B / 32; ++k)\n"
     "    __asm__ volatile(\"shfl.sync.bfly.b32 %0, %0, %1, 31, 0xffffffff;\"\n"
     "                     : \"+r\"(value.words[k]) : \"r\"(distance));\n"
     "#endif\n"
     "return value.whole;"},
    // For passes/reference.hpp. The key picks the side. A number with few digits is taken to be exact.
    {"nudge", "", "$T @($T x, $T error, ulong key)",
     "$T step = (as_$U(x) * ($U)key) >> ($U)($B - 1) == ($U)0 ? x * error : -x * error;\n"
     "return isfinite(x) ? step : ($T)0;"},
    {"nudged", "", "$T @($T x, $T error, ulong key)",
     "return (as_$U(x) & ($U)255) == ($U)0 ? x : x + $[nudge](x, error, key);"},
    {"nudged_sum", "", "$T @($T a, $T b, $T error, ulong key)",
     "$T sum = a + b;\n"
     "return sum - a == b && sum - b == a ? sum : sum + $[nudge](sum, error, key);"},
    {"in_range", "", "bool @(long i, long stop, long step)",
     "return step > 0 ? i < stop : step < 0 && i > stop;"},
    {"next_in_range", "", "long @(long i, long stop, long step)",
     "return $[abs_diff](stop, i) > $[abs](step) ? i + step : stop;"},
    {"atomic_xchg", "f", "$T @(volatile $Rtarget, $T value)",
     "return as_$T($Axchg((volatile $S$U *)target, as_$U(value)));"},
    {"atomic_cmpxchg", "f", "$T @(volatile $Rtarget, $T expected, $T value)",
     "return as_$T($Acmpxchg((volatile $S$U *)target, as_$U(expected), as_$U(value)));"},
    // OpenCL has no atomics on 8 or 16 bits. This swaps the word around them, with its other bytes unchanged.
    {"atomic_cmpxchg", "u", "$T @(volatile $Rtarget, $T expected, $T value)",
     "size_t position = (size_t)target % 4 / sizeof($T);\n"
     "volatile $Suint *word = (volatile $Suint *)(target - position);\n"
     "union { uint whole; $T parts[4 / sizeof($T)]; } seen = {*word}, before, after;\n"
     "do {\n"
     "    before.whole = seen.whole;\n"
     "    before.parts[position] = expected;\n"
     "    after.whole = before.whole;\n"
     "    after.parts[position] = value;\n"
     "    seen.whole = atomic_cmpxchg(word, before.whole, after.whole);\n"
     "} while (seen.whole != before.whole && seen.parts[position] == expected);\n"
     "return seen.parts[position];"},
    {"atomic_update", "f", "$T @(volatile $Rtarget, $T value)",
     "volatile $S$U *bits = (volatile $S$U *)target;\n"
     "$U seen = *bits, expected;\n"
     "do {\n"
     "    expected = seen;\n"
     "    $U wanted = as_$U($E);\n"
     "    if (wanted != expected) seen = $Acmpxchg(bits, expected, wanted);\n"
     "} while (seen != expected);\n"
     "return as_$T(seen);"},
    {"report", "",
     "void @(__global long *record, uint token, int site,\n"
     "    long first, long second, long x, long y, long z)",
     "if (atomic_cmpxchg((volatile __global int *)record, 0, site + 1) != 0) return;\n"
     "((__global uint *)record)[1] = token;\n"
     "record[1] = first;\nrecord[2] = second;\nrecord[3] = x;\nrecord[4] = y;\nrecord[5] = z;"},
    {"report_apart", "",
     "__attribute__((noinline, cold)) void @(__global long *record, uint token, int site,\n"
     "    long first, long second, long x, long y, long z)",
     "$[report](record, token, site, first, second, x, y, z);"},
};

constexpr std::pair<std::string_view, std::string_view> float_updates[] = {
    {"atomic_add", "as_$T(expected) + value"},        {"atomic_sub", "as_$T(expected) - value"},
    {"atomic_mul", "as_$T(expected) * value"},        {"atomic_min", "$[min](as_$T(expected), value)"},
    {"atomic_max", "$[max](as_$T(expected), value)"},
};

std::string fold_halves(const std::string& vector, int lanes, char op) {
    if (lanes == 1) return vector;
    return fold_halves(fmt::format("({0}.lo {1} {0}.hi)", vector, op), lanes / 2, op);
}

/// NVIDIA adds floats in hardware, which is many times faster than a loop when work-items collide. In global
/// memory that flushes subnormal floats to zero, so it gets only values beside which they do not count.
/// Doubles need a newer device, for which the runtime defines the macro.
std::string hardware_add(const ir::Type& type, const ir::Type& pointer, bool subtracts) {
    const bool is_single = type.bits() == 32, is_global = pointer.space == ir::Space::Global;
    return fmt::format(
        "#ifdef {0}\n"
        "if ({1}) {{\n"
        "    {2} old;\n"
        "    __asm__ volatile(\"atom.{3}.add.f{4} %0, [%1], %2;\" : \"={5}\"(old) : \"l\"(target), "
        "\"{5}\"({6}value) : \"memory\");\n"
        "    return old;\n"
        "}}\n"
        "#endif\n",
        is_single ? "__NV_CL_C_VERSION" : "CLARY_NV_ADDS_DOUBLES",
        is_single && is_global ? "!(fabs(value) < 0x1p-100f)" : "true", is_single ? "float" : "double",
        is_global ? "global" : "shared", type.bits(), is_single ? 'f' : 'd', subtracts ? "-" : "");
}

}  // namespace

SupportFunction support_function(Module& module, std::string_view name, const ir::Type& type,
                                 const ir::Type& other) {
    const auto update = std::find_if(std::begin(float_updates), std::end(float_updates),
                                     [&](const auto& row) { return row.first == name; });
    const bool is_update = update != std::end(float_updates);
    const char kind = type.is_float() ? 'f' : type.is_signed() ? 's' : 'u';
    const auto row =
        std::find_if(std::begin(support_rows), std::end(support_rows), [&](const SupportRow& candidate) {
            const bool is_named = candidate.name.ends_with('_')
                                      ? name.starts_with(candidate.name)
                                      : candidate.name == (is_update ? "atomic_update" : name);
            return is_named && (candidate.kinds.empty() || candidate.kinds[0] == kind);
        });
    if (row == std::end(support_rows))
        throw std::logic_error(fmt::format("no support function {} for {}", name, ir::describe(type)));

    const bool is_local = other.space == ir::Space::Local,
               is_generic = row->signature.find('$') != std::string_view::npos;
    SupportFunction function{fmt::format("clary_{}{}{}", name, is_local ? "_local" : "",
                                         is_generic ? "_" + module.type_name(type) : "")};
    const ir::Type mask = type.with(ir::integer_scalar(type.bits(), true));
    const std::function<std::string(std::string_view)> expand = [&](std::string_view text) {
        std::string out;
        for (std::size_t at = 0; at < text.size(); ++at) {
            if (text[at] != '$') {
                out += text[at] == '@' ? function.name : std::string(1, text[at]);
                continue;
            }
            switch (text[++at]) {
                case 'T': out += module.type_name(type); break;
                case 'K': out += type.lanes > 1 ? "(" + module.type_name(type) + ")" : ""; break;
                case 'R': out += module.type_name(other); break;
                case 'U': out += module.type_name(type.with(ir::integer_scalar(type.bits(), false))); break;
                case 'M': out += module.type_name(mask); break;
                case 'I': out += module.type_name(mask.with_lanes(1)); break;
                case 'L': out += module.type_name(type.with_lanes(1)); break;
                case 'N': out += type.lanes > 1 ? std::to_string(type.lanes) : ""; break;
                case 'B': out += std::to_string(type.bits()); break;
                case 'F': out += type.bits() == 32 ? "f" : ""; break;
                case 'A': out += type.bits() == 32 ? "atomic_" : "atom_"; break;
                case 'S': out += is_local ? "__local " : "__global "; break;
                case 'C': out += name.substr(row->name.size()); break;
                case 'E': out += expand(update->second); break;
                case 'H': out += fold_halves("mask", type.lanes, text[++at]); break;
                default: {
                    const std::size_t end = text.find(']', at);
                    out += module.support(text.substr(at + 1, end - at - 1), type, type);
                    at = end;
                }
            }
        }
        return out;
    };
    function.definition = "static " + expand(row->signature) + " {\n";
    const std::string body = ((name == "atomic_add" || name == "atomic_sub") && module.options.tuned
                                  ? hardware_add(type, other, name == "atomic_sub")
                                  : "") +
                             expand(row->body);
    for (const std::string_view line : base::words(body, '\n'))
        function.definition += fmt::format("{}{}\n", line.starts_with('#') ? "" : "    ", line);
    function.definition += "}\n";
    return function;
}

}  // namespace clary::emit
