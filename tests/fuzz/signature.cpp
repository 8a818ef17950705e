#include "runtime/c_source/signature.hpp"

#include "runtime/c_source/includes.hpp"
#include "runtime/formats/manifest_check.hpp"
#include "runtime/programs/compiler.hpp"
#include "tests/fuzz/fuzz.hpp"

using namespace clary::runtime;

void exercise(std::string_view input) {
    check_manifest(read_signatures(input));
    allow_refusal([&] { parse_compiler(input); });
    inline_includes(input, {});
}
