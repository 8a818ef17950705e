#include "runtime/bundle_index.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "runtime/error.hpp"
#include "runtime/manifest_check.hpp"

using nlohmann::json;

// The library's own macro would read an unknown name as the first. Names are in the enumeration's order.
#define CLARY_JSON_NAMES(Enumeration, ...)                                                               \
    static constexpr std::array names_of_##Enumeration{__VA_ARGS__};                                     \
    static void to_json(json& out, Enumeration value) {                                                  \
        out = names_of_##Enumeration.at(static_cast<std::size_t>(value));                                \
    }                                                                                                    \
    static void from_json(const json& in, Enumeration& value) { /* NOLINT(bugprone-macro-parentheses) */ \
        value = static_cast<Enumeration>(position_of(in, names_of_##Enumeration));                       \
    }

namespace clary {

static std::size_t position_of(const json& name, std::span<const char* const> names) {
    const auto& text = name.get_ref<const std::string&>();
    const auto found = std::find(names.begin(), names.end(), text);
    if (found == names.end())
        throw runtime::Error(runtime::ErrorKind::Build, fmt::format("\"{:.40}\" is unknown.", text));
    return found - names.begin();
}

namespace manifest {

CLARY_JSON_NAMES(Scalar, "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
                 "float16", "float32", "float64", "complex64", "complex128")
CLARY_JSON_NAMES(Space, "private", "global", "constant", "local")
CLARY_JSON_NAMES(ParameterKind, "value", "pointer", "array")
CLARY_JSON_NAMES(SlotKind, "memory", "value", "step", "fault_record", "fault_token")
CLARY_JSON_NAMES(FaultKind, "index", "zero_division", "value", "assertion", "unbound_local")
CLARY_JSON_NAMES(StepOp, "constant", "grid_size", "group_size", "grid_rank", "argument", "extent", "stride",
                 "offset", "disjoint", "compute_units", "add", "subtract", "multiply", "floor_divide",
                 "minimum", "maximum", "less_equal")
static_assert(names_of_StepOp.size() == static_cast<std::size_t>(StepOp::LessEqual) + 1);

inline void to_json(json& out, const Field& field);
inline void from_json(const json& in, Field& field);

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Element, scalar, lanes, fields, record_size)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Field, name, element, offset, count)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Parameter, name, kind, element, space, rank, reads, writes, captured)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Step, op, a, b)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Slot, kind, index)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Variant, entry, schedule, steps, precondition, slots, items, group, axes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FaultSite, kind, filename, line, source, message)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Kernel, name, parameters, cooperative, prints, flat, local_bytes,
                                   private_bytes, variants, sites)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Program, kernels, build_options)

}  // namespace manifest

namespace runtime {

CLARY_JSON_NAMES(ImageFormat, "source", "driver", "spir", "spirv", "ptx", "vendor")
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Image, format, hand_written, options, compiler, device, platform, driver)

namespace {

constexpr int deepest_index = 100;

std::string dumped(const json& value) {
    return value.dump(-1, ' ', false, json::error_handler_t::replace);
}

/// A first pass that builds nothing, so that deep nesting costs no memory and no float becomes an integer.
struct IndexScreen {
    int depth = 0;

    bool start_object(std::size_t) { return ++depth <= deepest_index; }
    bool start_array(std::size_t) { return ++depth <= deepest_index; }
    bool end_object() { return --depth >= 0; }
    bool end_array() { return --depth >= 0; }
    static bool null() { return true; }
    static bool boolean(bool) { return true; }
    static bool number_integer(std::int64_t) { return true; }
    static bool number_unsigned(std::uint64_t) { return true; }
    static bool number_float(double, const std::string&) { return false; }
    static bool string(std::string&) { return true; }
    static bool binary(json::binary_t&) { return false; }
    static bool key(std::string&) { return true; }
    static bool parse_error(std::size_t, const std::string&, const json::exception&) { return false; }
};

Image read_image(const json& entry, std::string_view& payload) {
    auto image = entry.get<Image>();
    const auto size = entry.at("size").get<std::size_t>();
    if (size > payload.size()) throw Error(ErrorKind::Build, "An image reaches past the end.");
    image.bytes = payload.substr(0, size);
    payload.remove_prefix(size);
    if (!entry.at("manifest").is_null()) {
        image.manifest = entry.at("manifest").get<manifest::Program>();
        check_manifest(*image.manifest);
    } else if (!image.hand_written) {
        throw Error(ErrorKind::Build, "An image has no manifest.");
    }
    return image;
}

}  // namespace

std::string write_index(std::span<const Image> images) {
    json entries = json::array();
    for (const Image& image : images) {
        json& entry = entries.emplace_back(image);
        entry["size"] = image.bytes.size();
        entry["manifest"] = image.manifest ? json(*image.manifest) : json();
    }
    return dumped({{"images", std::move(entries)}});
}

std::vector<Image> read_index(std::string_view index, std::string_view payload) {
    IndexScreen screen;
    if (!json::sax_parse(index, &screen))
        throw Error(ErrorKind::Build, "Its index is not JSON of the expected form.");
    std::vector<Image> images;
    try {
        const json parsed = json::parse(index);
        for (const json& entry : parsed.at("images")) images.push_back(read_image(entry, payload));
    } catch (const json::exception& error) {
        throw Error(ErrorKind::Build, fmt::format("Its index is incomplete: {}.", error.what()));
    }
    if (images.empty() || !payload.empty())
        throw Error(ErrorKind::Build, "Its index does not account for its contents.");
    return images;
}

std::string write_manifest(const manifest::Program& program) {
    return dumped(program);
}

}  // namespace runtime
}  // namespace clary
