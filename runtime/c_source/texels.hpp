// Whether C text reads each image as floats or as integers, which its signature does not say.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string_view>
#include <vector>

#include "manifest/sampling.hpp"

namespace clary::runtime {

/// Follows an image through helpers, to OpenCL's own functions. No variable can hold one, so calls are all
/// that there is to follow. The tokens must outlive it.
class TexelReader {
public:
    explicit TexelReader(std::span<const std::string_view> tokens);

    /// Unknown if the text shows no kind, or several.
    manifest::Texels texels_of(std::string_view function, std::size_t position) const;

private:
    using Parameter = std::pair<std::string_view, std::size_t>;  ///< A function, and a position.

    std::map<Parameter, std::set<Parameter>> passed_to_;
};

}  // namespace clary::runtime
