// Copies between a buffer and images.
#include <algorithm>
#include <iterator>

#include "runtime/device/buffer.hpp"
#include "runtime/device/device_state.hpp"

namespace clary::runtime {
namespace {

/// What OpenCL reads in the alpha channel of an image that has none.
std::span<const std::byte> opaque_alpha(const ImageLayout& layout) {
    static constexpr float single = 1;
    static constexpr std::uint8_t byte_one = 1, unsigned_byte = UINT8_MAX, signed_byte = INT8_MAX;
    static constexpr std::uint16_t half = 0x3c00, short_one = 1, unsigned_short = UINT16_MAX,
                                   signed_short = INT16_MAX;
    static constexpr std::uint32_t word_one = 1;
    const auto bytes = [](const auto& number) {
        return std::span<const std::byte>(std::as_bytes(std::span(&number, 1)));
    };
    switch (layout.channel_type) {
        case CL_FLOAT: return bytes(single);
        case CL_HALF_FLOAT: return bytes(half);
        case CL_UNORM_INT8: return bytes(unsigned_byte);
        case CL_SNORM_INT8: return bytes(signed_byte);
        case CL_UNORM_INT16: return bytes(unsigned_short);
        case CL_SNORM_INT16: return bytes(signed_short);
        default:
            return layout.channel_bytes == 1   ? bytes(byte_one)
                   : layout.channel_bytes == 2 ? bytes(short_one)
                                               : bytes(word_one);
    }
}

/// Or else through a buffer of its own. Mesa's driver misplaces a copy that has an offset.
bool is_copied_directly(const ImageLayout& layout, std::size_t offset) {
    return layout.channels == layout.stored_channels && offset == 0;
}

std::size_t array_bytes(const ImageLayout& layout) {
    return layout.texels() * layout.channels * layout.channel_bytes;
}

}  // namespace

void Buffer::keep_images() {
    const std::lock_guard lock(mutex_);
    images_.clear();
    ++promises_;
}

std::shared_ptr<const DeviceImage> Buffer::image(std::size_t offset, const ImageLayout& wanted) const {
    Images& images = device_->state().images;
    const ImageLayout layout = images.stored(wanted);
    const std::uint64_t promise = offset == 0 ? promises_.load() : 0;
    if (const std::lock_guard lock(mutex_); promise != 0) {
        const auto kept =
            std::ranges::find_if(images_, [&](const auto& one) { return one->layout == layout; });
        if (kept != images_.end()) return *kept;
    }
    const Access from = unmapped_access(offset, array_bytes(layout));
    std::shared_ptr<const DeviceImage> image = images.take(layout);
    if (is_copied_directly(layout, offset)) {
        queue().copy_to_image(from, image->handle(), layout.region);
    } else {
        Buffer padded(device_, layout.stored_bytes());
        const Access whole = padded.access({0, padded.size()});
        std::vector<std::byte> missing(3 * layout.channel_bytes);
        std::ranges::copy(opaque_alpha(layout), std::back_inserter(missing));
        if (layout.channels != layout.stored_channels) padded.fill(0, padded.size(), missing);
        queue().copy_rows(from, whole, layout.texels());
        queue().copy_to_image(whole, image->handle(), layout.region);
    }
    if (const std::lock_guard lock(mutex_); promise != 0 && promise == promises_) images_.push_back(image);
    return image;
}

void Buffer::assign(std::size_t offset, const DeviceImage& image) const {
    const ImageLayout& layout = image.layout;
    const Access to = unmapped_access(offset, array_bytes(layout));
    if (is_copied_directly(layout, offset)) return queue().copy_from_image(image.handle(), layout.region, to);
    const Buffer padded(device_, layout.stored_bytes());
    const Access whole = padded.access({0, padded.size()});
    queue().copy_from_image(image.handle(), layout.region, whole);
    queue().copy_rows(whole, to, layout.texels());
}

}  // namespace clary::runtime
