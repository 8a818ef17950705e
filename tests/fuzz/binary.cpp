#include "runtime/formats/binary_format.hpp"
#include "tests/fuzz/fuzz.hpp"

using namespace clary::runtime;

void exercise(std::string_view input) {
    mismatch({.format = format_of(input), .bytes = std::string(input)}, {});
    allow_refusal([&] { check_binary(input, "it"); });
}
