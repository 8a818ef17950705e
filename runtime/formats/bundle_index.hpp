// The JSON part of a bundle: all that its images hold but their bytes.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/formats/image.hpp"

namespace clary::runtime {

std::string write_index(std::span<const Image> images);

/// Deals `payload` out to the images. Throws an ErrorKind::Build if anything is missing or inconsistent.
std::vector<Image> read_index(std::string_view index, std::string_view payload);

std::string write_manifest(const manifest::Program& program);

}  // namespace clary::runtime
