// A reader may accept its input or throw the runtime's Error. Anything else is a finding.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "runtime/support/error.hpp"

void exercise(std::string_view input);

inline void require(bool holds) {
    if (!holds) std::abort();
}

template <typename Read>
void allow_refusal(Read read) {
    try {
        read();
    } catch (const clary::runtime::Error&) {
    }
}

// NOLINTNEXTLINE(misc-definitions-in-headers): each fuzzer is one file.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    exercise({reinterpret_cast<const char*>(data), size});
    return 0;
}
