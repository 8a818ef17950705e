// OpenCL's images and samplers. An image here is only ever a copy of an array, so everything else that the
// runtime does with memory needs to know nothing of them.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <memory>
#include <mutex>

#include "manifest/sampling.hpp"
#include "runtime/opencl/hardware.hpp"
#include "runtime/opencl/opencl.hpp"

namespace clary::runtime {

class Pool;

struct ImageLayout {
    std::size_t texels() const { return region[0] * region[1] * region[2]; }
    std::size_t stored_bytes() const { return texels() * stored_channels * channel_bytes; }

    bool operator==(const ImageLayout&) const = default;

    cl_mem_object_type type = CL_MEM_OBJECT_IMAGE2D;
    cl_channel_type channel_type = CL_FLOAT;
    std::size_t channel_bytes = 4;
    std::size_t channels = 1;
    std::size_t stored_channels = 1;             ///< Four, if the device has no image with just the array's.
    std::array<std::size_t, 3> region{1, 1, 1};  ///< The width comes first.
};

struct DeviceImage {
    ImageLayout layout;
    cl::Memory handle;
    std::uint64_t serial = 0;  ///< As an Allocation's.
};

/// Like the Pool, it hands an image out again at once, whatever work on it is in flight.
class Images {
public:
    Images(const Hardware& hardware, cl_context context, Pool& pool)
        : hardware_(hardware), context_(context), pool_(pool) {}

    /// The layout as the device can store it.
    ImageLayout stored(ImageLayout layout);
    /// With any contents. It must not outlive this. Throws an Error that says why the device has no such
    /// image.
    std::shared_ptr<const DeviceImage> take(const ImageLayout& layout);
    /// Releases those that are kept for reuse.
    void empty();

    /// As Device's.
    std::size_t longest_filtered_side(manifest::Scalar scalar, int axes);

    /// It lives as long as this.
    cl_sampler sampler(const manifest::Sampling& sampling, bool is_normalised);

private:
    bool has_images() const;
    std::array<std::size_t, 3> largest_region(cl_mem_object_type type) const;
    bool has_format(const ImageLayout& layout);
    DeviceImage create(const ImageLayout& layout);
    void give_back(DeviceImage image) noexcept;

    const Hardware& hardware_;
    cl_context context_;
    Pool& pool_;
    std::mutex mutex_;
    std::deque<DeviceImage> idle_;  ///< Oldest first.
    std::map<cl_mem_object_type, std::vector<cl::ImageFormat>> formats_;
    std::map<std::tuple<manifest::Filter, manifest::Border, bool>, cl::Sampler> samplers_;
};

}  // namespace clary::runtime
