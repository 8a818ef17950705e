// Manifests for hand-written OpenCL C. Each kernel is cooperative and has one variant. A pointer is taken to
// be written unless it is const or constant.
#pragma once

#include <string>
#include <string_view>

#include "manifest/manifest.hpp"

namespace clary::runtime {

/// Reads the kernels' signatures with no compiler. It follows simple macros, conditionals and typedefs, and
/// the -D options among `options`. Text that it cannot follow gives fewer kernels, never an error.
manifest::Program read_signatures(std::string_view source, std::string_view options = {});

/// A type known only by name, such as a struct: a record of size zero. Any array or bytes may be passed.
manifest::Element opaque_element(std::string type_name);

inline bool is_opaque(const manifest::Element& element) {
    return !element.fields.empty() && element.record_size == 0;
}

/// The name of such a type, or nothing.
inline std::string_view opaque_name(const manifest::Element& element) {
    return is_opaque(element) ? std::string_view(element.fields.front().name) : "";
}

/// A value of a type such as `image2d_t`. Its rank is that of an array for it, without any channels.
inline bool is_image(const manifest::Parameter& parameter) {
    const std::string_view type = opaque_name(parameter.element);
    return parameter.kind == manifest::ParameterKind::Value && type.starts_with("image") &&
           type.ends_with("_t");
}

/// Stands for the type of an image that the driver knows only by a typedef's name.
inline constexpr std::string_view hidden_image_type = "image_t";

inline bool is_sampler(const manifest::Parameter& parameter) {
    return parameter.kind == manifest::ParameterKind::Value && opaque_name(parameter.element) == "sampler_t";
}

/// A parameter of a binary that describes none. The argument decides whether it is memory or a value.
manifest::Parameter undescribed_parameter(std::size_t position);

inline bool is_undescribed(const manifest::Parameter& parameter) {
    return parameter.kind == manifest::ParameterKind::Pointer && parameter.space == manifest::Space::Private;
}

/// The parameter of one of OpenCL's argument descriptions. `type` has no qualifiers and no star. It is a
/// value in the private space, and otherwise a pointer.
manifest::Parameter c_parameter(std::string name, const std::string& type, manifest::Space space,
                                bool is_const);

/// A kernel whose C function takes exactly these parameters.
manifest::Kernel c_kernel(const std::string& name, std::vector<manifest::Parameter> parameters);

}  // namespace clary::runtime
