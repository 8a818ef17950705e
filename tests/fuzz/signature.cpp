#include "runtime/signature.hpp"

#include "runtime/compiler.hpp"
#include "runtime/includes.hpp"
#include "runtime/manifest_check.hpp"
#include "tests/fuzz/fuzz.hpp"

using namespace clary::runtime;

void exercise(std::string_view input) {
    check_manifest(read_signatures(input));
    allow_refusal([&] { parse_compiler(input); });
    inline_includes(input, {});
}
