#include "runtime/c_source/c_header.hpp"
#include "tests/fuzz/fuzz.hpp"

using namespace clary::runtime;

void exercise(std::string_view input) {
    looks_like_c_header(input);
    allow_refusal([&] { read_c_header(input, "it"); });
    if (input.empty()) return;
    const std::string written = write_c_header(input, std::string(input.substr(0, 8)) + "_bin");
    require(looks_like_c_header(written) && read_c_header(written, "it") == input);
}
