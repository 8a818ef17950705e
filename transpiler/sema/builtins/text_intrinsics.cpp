// Python's functions between constant strings, bytes and integers.

#include "transpiler/sema/access/sequences.hpp"
#include "transpiler/sema/builtins/intrinsics.hpp"
#include "transpiler/sema/values/promotion.hpp"
#include "transpiler/sema/values/type_names.hpp"

#include <fmt/format.h>

namespace clary::sema {
namespace {

Value code_point(Frame& frame, const Call& call) {
    const Value& given = call.args[0];
    if (given.is(Value::Kind::Tuple) && given.parts.size() == 1 && given.parts[0].is_integral())
        return given.parts[0];
    if (!given.is(Value::Kind::Text) || characters_of(frame, given).parts.size() != 1)
        frame.expected("one character", given, "Use a string of length 1.");
    const std::size_t length = given.text.size();
    unsigned code = static_cast<unsigned char>(given.text[0]) & (length == 1 ? 0x7fU : 0xffU >> (length + 1));
    for (const char byte : given.text.substr(1))
        code = code << 6U | (static_cast<unsigned char>(byte) & 0x3fU);
    return weak_integer(code);
}

Value character(Frame& frame, const Call& call) {
    const std::int64_t code = as_constant_index(frame, call.args[0], "the argument of chr");
    if (code < 0 || code > 0x10ffff)
        frame.expected("a code point", call.args[0], "They run from 0 to 0x10ffff.");
    const int further = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    std::string text(1, static_cast<char>((further == 0 ? 0 : 0xff80 >> further) | code >> 6 * further));
    for (int left = further; left-- > 0;) text += static_cast<char>(0x80 | (code >> 6 * left & 0x3f));
    return text_value(text);
}

Value integer_text(Frame& frame, const Call& call) {
    const Value& given = call.args[0];
    if (call.name == "str" && given.is(Value::Kind::Text)) return given;
    const std::int64_t value = as_constant_index(frame, given, fmt::format("the argument of {}", call.name));
    if (call.name == "str")
        return text_value(!given.expr->type.is_bool() ? fmt::to_string(value)
                          : value != 0                ? "True"
                                                      : "False");
    const ir::Integer size = value < 0 ? -ir::Integer{value} : value;
    const std::string digits = call.name == "bin"   ? fmt::format("0b{:b}", size)
                               : call.name == "oct" ? fmt::format("0o{:o}", size)
                                                    : fmt::format("0x{:x}", size);
    return text_value((value < 0 ? "-" : "") + digits);
}

/// `bytes(items)` or `text.encode()`.
Value make_bytes(Frame& frame, const Call& call) {
    Value bytes = compound(Value::Kind::Tuple, {});
    if (call.name == "encode") {
        for (const unsigned char byte : call.args[0].text) bytes.parts.push_back(weak_integer(byte));
        return bytes;
    }
    for (const Value& item : items_of(frame, call.args[0], "the argument of bytes")) {
        const std::int64_t byte = as_constant_index(frame, item, "a byte");
        if (byte < 0 || byte > 255) frame.expected("an integer from 0 to 255", item, "Mask it with & 255.");
        bytes.parts.push_back(weak_integer(byte));
    }
    return bytes;
}

constexpr Intrinsic text_rows[] = {
    {"b:ord", 1, 1, code_point},
    {"b:chr", 1, 1, character},
    {"b:str b:bin b:oct b:hex", 1, 1, integer_text},
    {"b:bytes .:encode", 1, 1, make_bytes},
    {"n:dtype", 1, 1,
     [](Frame& frame, const Call& call) {
         return Value{.kind = Value::Kind::Type, .type = as_type(frame, call.args[0])};
     }},
};

}  // namespace

std::span<const Intrinsic> text_intrinsics() {
    return text_rows;
}

}  // namespace clary::sema
