// Which bytes of some memory an array's elements take.
#pragma once

#include "manifest/element.hpp"
#include "python/bindings/window.hpp"
#include "runtime/support/byte_range.hpp"

namespace clary::bindings {

/// From the lowest byte to the highest.
runtime::ByteRange bytes_in(const manifest::Element& element, const Window& window);

/// Runs of bytes, which are equally long.
struct Runs {
    Runs(const manifest::Element& element, const Window& window);

    Window starts;  ///< It counts bytes.
    std::int64_t length;
};

/// False is certain. It tells interleaved arrays apart, such as two columns, or two fields of records.
bool may_share_bytes(const Runs& a, const Runs& b);

}  // namespace clary::bindings
