#include "runtime/formats/bundle_index.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "runtime/formats/bundle_keys.hpp"
#include "runtime/formats/manifest_check.hpp"
#include "runtime/support/error.hpp"

namespace clary::runtime {
namespace {

using nlohmann::json;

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

template <typename Value>
concept HasKeys = !std::is_null_pointer_v<decltype(stored_keys<Value>)>;
template <typename Value>
concept IsList = std::is_same_v<Value, std::vector<typename Value::value_type>>;

template <typename Value>
concept IsOptional = std::is_same_v<Value, std::optional<typename Value::value_type>>;

template <typename Value, typename Visit>
void for_each_key(const Visit& visit) {
    std::apply([&](const auto&... key) { (visit(key), ...); }, stored_keys<Value>);
}

json stored(const manifest::HostFunction* function) {
    return function != nullptr ? json(function->name) : json();
}

void restore(const json& in, const manifest::HostFunction*& function) {
    function = manifest::find_host_function(in.get_ref<const std::string&>());
}

template <typename Value>
json stored(const Value& value) {
    if constexpr (std::is_enum_v<Value>) {
        for (const auto& [known, name] : stored_names<Value>) {
            if (known == value) return name;
        }
        throw std::logic_error("an enumerator has no name in bundles");
    } else if constexpr (HasKeys<Value>) {
        json object = json::object();
        for_each_key<Value>([&](const auto& key) {
            json member = stored(value.*key.member);
            if (!member.is_null()) object[key.name] = std::move(member);
        });
        return object;
    } else if constexpr (IsList<Value>) {
        json list = json::array();
        for (const auto& item : value) list.push_back(stored(item));
        return list;
    } else if constexpr (IsOptional<Value>) {
        return value ? stored(*value) : json();
    } else {
        return value;
    }
}

template <typename Value>
void restore(const json& in, Value& value) {
    if constexpr (std::is_enum_v<Value>) {
        const auto& text = in.get_ref<const std::string&>();
        for (const auto& [known, name] : stored_names<Value>) {
            if (name != text) continue;
            value = known;
            return;
        }
        throw Error(ErrorKind::Build, fmt::format("\"{:.40}\" is unknown.", text));
    } else if constexpr (HasKeys<Value>) {
        for_each_key<Value>([&](const auto& key) {
            if (key.is_required || in.contains(key.name)) restore(in.at(key.name), value.*key.member);
        });
    } else if constexpr (IsList<Value>) {
        for (const json& item : in.get_ref<const json::array_t&>()) restore(item, value.emplace_back());
    } else if constexpr (IsOptional<Value>) {
        restore(in, value.emplace());
    } else {
        in.get_to(value);
    }
}

Image read_image(const json& entry, std::string_view& payload) {
    Image image;
    restore(entry, image);
    const auto size = entry.at("size").get<std::uint64_t>();
    if (size > payload.size()) throw Error(ErrorKind::Build, "An image reaches past the end.");
    image.bytes = payload.substr(0, size);
    payload.remove_prefix(size);
    if (!entry.at("manifest").is_null()) {
        restore(entry.at("manifest"), image.manifest.emplace());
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
        json& entry = entries.emplace_back(stored(image));
        entry["size"] = image.bytes.size();
        entry["manifest"] = image.manifest ? stored(*image.manifest) : json();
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
    return dumped(stored(program));
}

}  // namespace clary::runtime
