#include "transpiler/ir/spelling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <unordered_set>

#include "transpiler/base/words.hpp"
#include "transpiler/ir/builtins.hpp"
#include "transpiler/ir/fold.hpp"
#include "transpiler/ir/type.hpp"

namespace clary::ir {
namespace {

bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

bool starts_with_any(std::string_view name, const std::vector<std::string_view>& prefixes) {
    return std::any_of(prefixes.begin(), prefixes.end(),
                       [&](auto prefix) { return name.starts_with(prefix); });
}

}  // namespace

std::string identifier(std::string_view name) {
    std::string text;
    for (std::size_t at = 0; at < name.size(); ++at) {
        const auto byte = static_cast<unsigned char>(name[at]);
        if (byte >= 0xC0) {
            unsigned point = byte & (byte >= 0xF0 ? 0x07 : byte >= 0xE0 ? 0x0F : 0x1F);
            while (at + 1 < name.size() && (name[at + 1] & 0xC0) == 0x80)
                point = point << 6 | (name[++at] & 0x3F);
            text += fmt::format("u{:04x}", point);
        } else if (is_digit(name[at]) || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z')) {
            text += name[at];
        } else if (!text.empty()) {
            text += '_';
        }
    }
    return text.empty() ? "unnamed" : is_digit(text[0]) ? "n" + text : text;
}

bool is_keyword(std::string_view name) {
    static const auto listed = base::words(
        "auto break case const continue default do else enum extern for goto if inline register restrict "
        "return signed sizeof static struct switch typedef union unsigned void volatile while asm typeof "
        "true false global local constant private generic kernel read_only write_only read_write uniform "
        "pipe complex imaginary size_t ptrdiff_t intptr_t uintptr_t event_t sampler_t queue_t ndrange_t "
        "clk_event_t reserve_id_t vec_step kernel_exec main linux unix i386 defined NULL NAN INFINITY "
        "MAXFLOAT HUGE_VAL HUGE_VALF MAX_WORK_DIM IMG_RO_AQ IMG_WO_AQ IMG_RW_AQ dev_image_t dev_sampler_t "
        "INTTYPE M_E M_PI");
    static const std::unordered_set<std::string_view> keywords(listed.begin(), listed.end());
    static const auto prefixes = base::words(
        "cl_ CL_ CLK_ cles_ clary_ CLANG_ LLVM_ POCL_ FLT_ DBL_ HALF_ FP_ CHAR_ SCHAR_ UCHAR_ SHRT_ USHRT_ "
        "INT_M UINT_M LONG_M ULONG_M M_E_ M_PI_ M_LOG M_LN M_SQRT M_1_ M_2_ ATOMIC_ image1d_ image2d_ "
        "image3d_ memory_order memory_scope");
    static const auto types =
        base::words("bool char uchar short ushort int uint long ulong half float double quad");
    // A name that Clary has already set apart ends in an underscore.
    if (keywords.contains(name) || (!name.ends_with('_') && starts_with_any(name, prefixes))) return true;
    return std::any_of(types.begin(), types.end(), [&](std::string_view type) {
        return name.starts_with(type) && std::all_of(name.begin() + type.size(), name.end(), is_digit);
    });
}

bool is_c_function(std::string_view name) {
    static const auto others = base::words(
        "abs min max clamp select any all shuffle shuffle2 upsample nan fract frexp modf sincos remquo "
        "lgamma_r ctz barrier mem_fence read_mem_fence write_mem_fence printf prefetch wait_group_events "
        "to_global to_local to_private memcpy memset memmove malloc free exit abort puts putchar vprintf");
    static const auto prefixes = base::words(
        "get_global_ get_local_ get_group_ get_num_ get_work_ get_image_ get_fence get_sub_ get_enqueued "
        "convert_ as_ vload vstore atomic_ atom_ async_work_ read_image write_image work_group_ sub_group_");
    const auto table = builtins();
    return (!name.ends_with('_') && starts_with_any(name, prefixes)) ||
           std::find(others.begin(), others.end(), name) != others.end() ||
           std::any_of(table.begin(), table.end(), [&](const Builtin& row) {
               return row.c_name == name ||
                      (name.ends_with('f') && row.c_name == name.substr(0, name.size() - 1));
           });
}

std::string string_literal(std::string_view text) {
    std::string literal = "\"";
    for (const char letter : text) {
        const auto byte = static_cast<unsigned char>(letter);
        if (letter == '\n' || letter == '\t') {
            literal += letter == '\n' ? "\\n" : "\\t";
        } else if (letter == '"' || letter == '\\' ||
                   (letter == '?' && literal.back() == '?')) {  // ??/ is a trigraph.
            literal += {'\\', letter};
        } else if (byte < 0x20 || byte >= 0x7F) {
            literal += fmt::format("\\{:03o}", byte);
        } else {
            literal += letter;
        }
    }
    return literal + '"';
}

std::string swizzle_suffix(std::string_view lanes, int vector_lanes) {
    if (vector_lanes > 4) return ".s" + std::string(lanes);
    std::string suffix = ".";
    for (const char digit : lanes) suffix += "xyzw"[digit - '0'];
    return suffix;
}

std::string field_name(const manifest::Element& record, std::size_t index) {
    const std::string& name = record.fields[index].name;
    const bool usable = identifier(name) == name && !is_keyword(name) && !name.ends_with('_');
    return usable ? name : fmt::format("{}_{}_", identifier(name), index);
}

std::size_t alignment_of(const manifest::Element& element) {
    if (element.fields.empty()) return manifest::size_of(element);
    std::size_t largest = 1;
    for (const manifest::Field& field : element.fields)
        largest = std::max(largest, alignment_of(field.element));
    return std::gcd(largest, element.record_size);
}

bool is_packed(const manifest::Element& record) {
    return std::any_of(record.fields.begin(), record.fields.end(), [&](const manifest::Field& field) {
        return std::gcd(field.offset, record.record_size) % alignment_of(field.element) != 0;
    });
}

bool is_aligned(const manifest::Element& element, std::string_view member, std::size_t alignment) {
    const manifest::Element* holder = &element;
    std::size_t offset = 0;
    for (const std::string_view name : base::words(member, '.')) {
        for (std::size_t index = 0; index < holder->fields.size(); ++index) {
            if (field_name(*holder, index) != name) continue;
            offset += holder->fields[index].offset;
            holder = &holder->fields[index].element;
            break;
        }
    }
    return std::gcd(offset, alignment_of(element)) % alignment == 0;
}

MemberPath split_member(const manifest::Element& element, std::string_view member) {
    const manifest::Element* holder = &element;
    MemberPath path;
    const auto names = base::words(member, '.');
    auto name = names.begin() + 1;  // Nothing stands before the first dot.
    for (; name != names.end() && !holder->fields.empty(); ++name) {
        std::size_t index = 0;
        while (field_name(*holder, index) != *name) ++index;
        holder = &holder->fields[index].element;
        path.fields += "." + std::string(*name);
    }
    path.type = type_of(*holder);
    path.lanes.resize(path.type.is_complex() ? 2 : path.type.lanes);
    std::iota(path.lanes.begin(), path.lanes.end(), 0);
    for (; name != names.end(); ++name) {
        const bool is_numbered = name->starts_with('s');
        const std::string_view digits = is_numbered ? lane_digits : "xyzw";
        std::vector<int> picked;
        for (const char digit : name->substr(is_numbered ? 1 : 0))
            picked.push_back(path.lanes.at(digits.find(digit)));
        path.lanes = std::move(picked);
    }
    return path;
}

}  // namespace clary::ir
