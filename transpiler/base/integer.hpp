// The type of integer constants, which holds every int64 and uint64, and their sums.
#pragma once

#ifndef CLARY_PORTABLE_INTEGER

namespace clary::base {
__extension__ using Integer = __int128;
}

#else  // A 32-bit processor has no __int128. Abseil's narrows only by a cast, and shifts only by an `int`.

#include <absl/numeric/int128.h>
#include <fmt/format.h>

#include <string>

namespace clary::base {
using Integer = absl::int128;
}

/// Takes {}, {:b}, {:o} and {:x}.
template <>
struct fmt::formatter<absl::int128> {
    int radix = 10;

    constexpr auto parse(format_parse_context& context) {
        const auto* at = context.begin();
        if (at != context.end()) radix = *at == 'b' ? 2 : *at == 'o' ? 8 : *at == 'x' ? 16 : 10;
        return radix == 10 ? at : at + 1;
    }

    auto format(absl::int128 value, format_context& context) const {
        std::string digits;
        absl::uint128 rest = value < 0 ? -absl::uint128(value) : absl::uint128(value);
        do {
            digits.insert(0, 1, "0123456789abcdef"[static_cast<int>(rest % radix)]);
            rest /= radix;
        } while (rest != 0);
        return fmt::format_to(context.out(), "{}{}", value < 0 ? "-" : "", digits);
    }
};

namespace fmt {
/// In fmt 9, the template is ambiguous for this type.
inline std::string to_string(absl::int128 value) {
    return fmt::format("{}", value);
}
}  // namespace fmt

#endif
