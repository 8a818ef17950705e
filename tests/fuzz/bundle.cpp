#include "runtime/formats/bundle.hpp"

#include "runtime/formats/bundle_index.hpp"
#include "tests/fuzz/fuzz.hpp"

using namespace clary::runtime;

void exercise(std::string_view input) {
    allow_refusal([&] { read_bundle(input, "it"); });
    // No mutation gets past the checksum, so the input also stands for an index, a line end and a payload.
    std::vector<Image> images;
    const std::size_t end = input.find('\n');
    allow_refusal([&] {
        images = read_index(input.substr(0, end), end == std::string_view::npos ? "" : input.substr(end + 1));
    });
    if (images.empty()) return;
    const std::string written = write_bundle(images);
    require(looks_like_bundle(written) && write_bundle(read_bundle(written, "it")) == written);
}
