#include "transpiler/emit/module.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "transpiler/emit/support.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/ir/spelling.hpp"

namespace clary::emit {
namespace {

using ir::Scalar;

/// How memory that Clary declares holds an element: C has no variables of type half.
ir::Type declarable(const ir::Type& type) {
    return type.is_number() && type.scalar == Scalar::Float16 ? type.with(Scalar::UInt16) : type;
}

std::string wrapped_list(const std::vector<std::string>& items) {
    constexpr std::size_t width = 96;
    std::string text, line;
    for (const std::string& item : items) {
        if (!line.empty() && line.size() + item.size() > width) text += "\n   " + std::exchange(line, {});
        line += " " + item + ",";
    }
    return text.empty() ? "{" + line.substr(1, line.size() - 2) + "}" : "{" + text + "\n   " + line + "\n}";
}

std::string enabling_pragma(const std::string& extension) {
    return fmt::format("#pragma OPENCL EXTENSION {} : enable\n", extension);
}

}  // namespace

std::string literal(const ir::Expr& constant, bool exactly) {
    const ir::Type type = constant.type.with_lanes(1);
    if (type.is_bool()) return constant.integer != 0 ? "true" : "false";
    if (type.is_float()) {
        const bool single = type.scalar != Scalar::Float64;
        if (!std::isfinite(constant.real)) {
            return fmt::format("{}{}{}", constant.real < 0 ? "-" : "", single ? "" : "(double)",
                               std::isnan(constant.real) ? "NAN" : "INFINITY");
        }
        const std::string digits =
            single ? fmt::to_string(static_cast<float>(constant.real)) : fmt::to_string(constant.real);
        return digits + (digits.find_first_of(".e") == std::string::npos ? ".0" : "") + (single ? "f" : "");
    }
    const ir::Integer value = constant.integer;
    if (type.is_signed() && type.bits() >= 32 && value == lowest(type))
        return type.bits() == 32 ? "INT_MIN" : "LONG_MIN";
    if (type.bits() < 32)
        return exactly ? fmt::format("({}){}", manifest::opencl_name(type.scalar), value)
                       : fmt::to_string(value);
    const bool is_long =
        type.bits() == 64 && (exactly || !holds(ir::int32, value) || value == lowest(ir::int32));
    return fmt::format("{}{}{}", value, type.is_unsigned() ? "u" : "", is_long ? "L" : "");
}

std::string qualifiers(ir::Space space, bool is_const) {
    constexpr const char* spaces[] = {"", "__global ", "__constant ", "__local "};
    return fmt::format("{}{}", spaces[static_cast<int>(space)],
                       is_const && space != ir::Space::Constant ? "const " : "");
}

std::string Module::claim(const std::string& wanted) {
    const std::string stem = ir::identifier(wanted);
    const auto usable = [&](const std::string& name) {
        return !is_taken(name) && !ir::is_keyword(name) && !ir::is_c_function(name);
    };
    std::string name = ir::is_keyword(stem) || ir::is_c_function(stem) ? stem + "_" : stem;
    for (int count = 2; !usable(name); ++count)
        name = fmt::format("{}_{}{}", stem, count, usable(fmt::format("{}_{}", stem, count)) ? "" : "_");
    return *taken_.insert(name).first;
}

std::string Module::element_name(const ir::Type& type) {
    if (type.is_pointer()) return type_name(type);
    if (type.record) return record_name(*type.record);
    if (type.scalar == Scalar::Float64 || type.scalar == Scalar::Complex128) enable("cl_khr_fp64");
    if (type.is_complex()) return type.scalar == Scalar::Complex64 ? "float2" : "double2";
    const std::string_view scalar = !type.is_bool()   ? manifest::opencl_name(type.scalar)
                                    : type.lanes == 1 ? "uchar"
                                                      : "int";
    return type.lanes == 1 ? std::string(scalar) : fmt::format("{}{}", scalar, type.lanes);
}

std::string Module::type_name(const ir::Type& type, bool is_const) {
    if (!type.is_pointer()) return type == ir::boolean ? "bool" : element_name(type);
    if (type.pointers > 1) return type_name(type.pointee()) + "*";
    return qualifiers(type.space, is_const) + element_name(type.pointee()) + " *";
}

std::string Module::unaligned_name(const ir::Type& vector) {
    const std::string aligned = element_name(vector);
    std::string name = "clary_unaligned_" + aligned;
    if (supported_.insert(name).second) {
        definitions_.push_back(
            fmt::format("typedef {} {} __attribute__((aligned({})));\n", aligned, name, vector.bits() / 8));
    }
    return name;
}

std::string Module::record_name(const manifest::Element& record) {
    for (const auto& [known, name] : records_) {
        if (known == record) return name;
    }
    const std::string attribute =
        ir::is_packed(record) ? fmt::format("__attribute__((packed, aligned({}))) ", ir::alignment_of(record))
                              : "";
    std::string fields;
    std::size_t end = 0;
    const auto pad_to = [&](std::size_t offset) {
        if (offset > end) fields += fmt::format("    uchar clary_padding_{}[{}];\n", end, offset - end);
    };
    for (std::size_t index = 0; index < record.fields.size(); ++index) {
        const manifest::Field& field = record.fields[index];
        pad_to(field.offset);
        fields += fmt::format("    {} {}{};\n", element_name(declarable(ir::type_of(field.element))),
                              ir::field_name(record, index),
                              field.count > 0 ? fmt::format("[{}]", field.count) : "");
        end = field.offset + manifest::size_of(field.element) * std::max<std::size_t>(field.count, 1);
    }
    pad_to(record.record_size);
    std::string name =
        records_.empty() ? "clary_record" : fmt::format("clary_record_{}", records_.size() + 1);
    definitions_.push_back(fmt::format("typedef struct {}{{\n{}}} {};\n", attribute, fields, name));
    records_.emplace_back(record, name);
    return name;
}

std::string Module::initialiser(const manifest::Element& element, const char* bytes) {
    std::vector<std::string> parts;
    ir::Type type = declarable(ir::type_of(element));
    if (type.record) {
        for (std::size_t index = 0; index < element.fields.size(); ++index) {
            const manifest::Field& field = element.fields[index];
            std::vector<std::string> items;
            for (std::size_t item = 0; item < std::max<std::size_t>(field.count, 1); ++item) {
                items.push_back(initialiser(field.element,
                                            bytes + field.offset + item * manifest::size_of(field.element)));
            }
            parts.push_back(
                fmt::format(".{} = {}", ir::field_name(element, index),
                            field.count > 0 ? fmt::format("{{{}}}", fmt::join(items, ", ")) : items[0]));
        }
        return fmt::format("{{{}}}", fmt::join(parts, ", "));
    }
    if (type.is_complex())
        type = {.scalar = type.scalar == Scalar::Complex64 ? Scalar::Float32 : Scalar::Float64, .lanes = 2};
    for (int lane = 0; lane < type.lanes; ++lane) {
        parts.push_back(literal(
            *ir::constant_from_bytes(type.with_lanes(1), bytes + lane * manifest::size_of(type.scalar)),
            false));
    }
    return type.lanes == 1 ? parts[0] : fmt::format("({})({})", element_name(type), fmt::join(parts, ", "));
}

const std::string& Module::table_name(const ir::Variable& table) {
    const auto [entry, is_new] = tables_.try_emplace(&table);
    if (!is_new) return entry->second;
    const ir::Type element = table.type.pointee();
    std::vector<std::string> items;
    for (std::size_t index = 0; index < table.length; ++index) {
        items.push_back(
            initialiser(ir::element_of(element), table.bytes.data() + index * ir::size_of(element)));
    }
    entry->second = claim(table.name);
    definitions_.push_back(fmt::format("__constant {} {}[{}] = {};\n", element_name(declarable(element)),
                                       entry->second, table.length, wrapped_list(items)));
    return entry->second;
}

std::string Module::support(std::string_view name, const ir::Type& type, const ir::Type& other) {
    const SupportFunction function = support_function(*this, name, type, other);
    if (supported_.insert(function.name).second) definitions_.push_back(function.definition);
    return function.name;
}

std::string Module::sampler_name(const manifest::Sampling& sampling) {
    constexpr std::array modes{"CLAMP_TO_EDGE", "CLAMP", "REPEAT", "MIRRORED_REPEAT"};
    std::string name = fmt::format("clary_linear_{}", sampling.border_name());
    if (supported_.insert(name).second) {
        definitions_.push_back(fmt::format(
            "__constant sampler_t {} = CLK_NORMALIZED_COORDS_{} | CLK_ADDRESS_{} | CLK_FILTER_LINEAR;\n",
            name, sampling.repeats() ? "TRUE" : "FALSE",
            modes.at(static_cast<std::size_t>(sampling.border))));
    }
    return name;
}

std::vector<std::string> Module::definitions() const {
    std::vector<std::string> all;
    for (const std::string& extension : extensions_) all.push_back(enabling_pragma(extension));
    all.insert(all.end(), definitions_.begin(), definitions_.end());
    return all;
}

std::string Module::finish() const {
    std::vector<std::string> pieces;
    // Drivers print their count of warnings, such as those about passing wide vectors, and nobody reads this
    // form.
    std::string head =
        options.tuned ? "#ifdef __clang__\n#pragma clang diagnostic ignored \"-Weverything\"\n#endif\n" : "";
    const auto copies_sign = [](const std::string& code) {
        return code.find("copysign(") != std::string::npos;
    };
    if (options.tuned &&
        (std::ranges::any_of(definitions_, copies_sign) || std::ranges::any_of(functions_, copies_sign))) {
        // The runtime defines the macro for a driver that gets the built-in wrong.
        head +=
            "#ifdef CLARY_OWN_COPYSIGN\n#undef copysign\n#define copysign(x, y) (signbit(y) ? -fabs(x) : "
            "fabs(x))\n#endif\n";
    }
    for (const std::string& extension : extensions_) head += enabling_pragma(extension);
    for (const std::string& line : options.includes) head += line + "\n";
    if (!head.empty()) pieces.push_back(head);
    pieces.insert(pieces.end(), definitions_.begin(), definitions_.end());
    pieces.insert(pieces.end(), functions_.begin(), functions_.end());
    return fmt::to_string(fmt::join(pieces, "\n"));
}

}  // namespace clary::emit
