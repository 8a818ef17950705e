// The bundle file, which docs/bundle.md describes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runtime/formats/image.hpp"

namespace clary::runtime {

bool looks_like_bundle(std::string_view bytes);

/// A device takes the first binary that suits it, and else the source.
std::string write_bundle(const std::vector<Image>& images);

/// Damage and a newer version are an ErrorKind::Build that says which, and calls the bytes `name`.
std::vector<Image> read_bundle(std::string_view bytes, std::string_view name);

}  // namespace clary::runtime
