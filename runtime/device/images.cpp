#include "runtime/device/images.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/device/pool.hpp"
#include "runtime/support/text.hpp"

namespace clary::runtime {
namespace {

// Enough for the frames of a pipeline, whose images would otherwise be made for each launch.
constexpr std::size_t most_idle_images = 16;
constexpr std::size_t most_idle_bytes = std::size_t{256} << 20;

cl_image_format pixel_format(const ImageLayout& layout) {
    const cl_channel_order order = layout.stored_channels == 1   ? CL_R
                                   : layout.stored_channels == 2 ? CL_RG
                                                                 : CL_RGBA;
    return {order, layout.channel_type};
}

template <cl_uint name>
auto device_fact(const Hardware& hardware) {
    return query<name>(cl::Device(hardware.id, true), "clGetDeviceInfo");
}

}  // namespace

bool Images::has_images() const {
    // XRT claims images, but has no samplers, and cannot copy a buffer to one.
    return !hardware_.quirks.has_memory_banks && device_fact<CL_DEVICE_IMAGE_SUPPORT>(hardware_) == CL_TRUE;
}

std::array<std::size_t, 3> Images::largest_region(cl_mem_object_type type) const {
    if (type == CL_MEM_OBJECT_IMAGE3D) {
        return {device_fact<CL_DEVICE_IMAGE3D_MAX_WIDTH>(hardware_),
                device_fact<CL_DEVICE_IMAGE3D_MAX_HEIGHT>(hardware_),
                device_fact<CL_DEVICE_IMAGE3D_MAX_DEPTH>(hardware_)};
    }
    std::size_t layers = 0;
    check(clGetDeviceInfo(hardware_.id, CL_DEVICE_IMAGE_MAX_ARRAY_SIZE, sizeof layers, &layers, nullptr),
          "clGetDeviceInfo");
    return {
        device_fact<CL_DEVICE_IMAGE2D_MAX_WIDTH>(hardware_),
        type == CL_MEM_OBJECT_IMAGE1D_ARRAY ? layers : device_fact<CL_DEVICE_IMAGE2D_MAX_HEIGHT>(hardware_),
        std::max<std::size_t>(layers, 1)};
}

bool Images::has_format(const ImageLayout& layout) {
    const std::lock_guard lock(mutex_);
    std::vector<cl::ImageFormat>& formats = formats_[layout.type];
    if (formats.empty() && has_images()) {
        check(cl::Context(context_, true).getSupportedImageFormats(CL_MEM_READ_WRITE, layout.type, &formats),
              "clGetSupportedImageFormats");
    }
    const cl_image_format wanted = pixel_format(layout);
    return std::ranges::any_of(formats, [&](const cl_image_format& format) {
        return format.image_channel_order == wanted.image_channel_order &&
               format.image_channel_data_type == wanted.image_channel_data_type;
    });
}

ImageLayout Images::stored(ImageLayout layout) {
    layout.stored_channels = layout.channels;
    const bool is_garbled = hardware_.quirks.garbles_lone_halves && layout.channel_type == CL_HALF_FLOAT;
    if (layout.channels == 3 || is_garbled || !has_format(layout)) layout.stored_channels = 4;
    return layout;
}

std::size_t Images::longest_filtered_side(manifest::Scalar scalar, int axes) {
    const bool is_half = scalar == manifest::Scalar::Float16;
    // The embedded profile need not interpolate floats.
    if ((!is_half && scalar != manifest::Scalar::Float32) || !has_images() ||
        !contains(device_fact<CL_DEVICE_PROFILE>(hardware_), "FULL_PROFILE"))
        return 0;
    constexpr std::array<cl_mem_object_type, 3> types{CL_MEM_OBJECT_IMAGE1D, CL_MEM_OBJECT_IMAGE2D,
                                                      CL_MEM_OBJECT_IMAGE3D};
    ImageLayout layout{.type = types.at(axes - 1),
                       .channel_type = static_cast<cl_channel_type>(is_half ? CL_HALF_FLOAT : CL_FLOAT)};
    if (!has_format(stored(layout))) return 0;
    const std::array<std::size_t, 3> sides = largest_region(layout.type);
    return *std::min_element(sides.begin(), sides.begin() + axes);
}

DeviceImage Images::create(const ImageLayout& layout) {
    const auto [width, height, depth] = layout.region;
    if (!has_images()) throw Error(ErrorKind::Device, fmt::format("{} has no images.", hardware_.name));
    if (const auto largest = largest_region(layout.type);
        width > largest[0] || height > largest[1] || depth > largest[2]) {
        throw Error(ErrorKind::Value,
                    fmt::format("An image of {} is too large for {}, which takes {}.",
                                fmt::join(layout.region, " x "), hardware_.name, fmt::join(largest, " x ")));
    }
    if (!has_format(layout))
        throw Error(ErrorKind::Type, fmt::format("{} has no image of this type of element.", hardware_.name));
    cl_image_desc description{};
    description.image_type = layout.type;
    description.image_width = width;
    description.image_height = layout.type == CL_MEM_OBJECT_IMAGE1D_ARRAY ? 1 : height;
    description.image_depth = layout.type == CL_MEM_OBJECT_IMAGE3D ? depth : 1;
    description.image_array_size = layout.type == CL_MEM_OBJECT_IMAGE1D_ARRAY   ? height
                                   : layout.type == CL_MEM_OBJECT_IMAGE2D_ARRAY ? depth
                                                                                : 0;
    const cl_image_format format = pixel_format(layout);
    cl_int status = CL_SUCCESS;
    cl_mem memory = clCreateImage(context_, CL_MEM_READ_WRITE, &format, &description, nullptr, &status);
    if (is_out_of_memory(status)) {
        empty();
        pool_.empty();
        memory = clCreateImage(context_, CL_MEM_READ_WRITE, &format, &description, nullptr, &status);
    }
    check(status, "clCreateImage");
    return {layout, cl::Memory(memory, false), next_allocation_serial()};
}

std::shared_ptr<const DeviceImage> Images::take(const ImageLayout& layout) {
    auto image = std::make_unique<DeviceImage>();
    if (const std::lock_guard lock(mutex_); !idle_.empty()) {
        if (const auto found = std::ranges::find(idle_, layout, &DeviceImage::layout); found != idle_.end()) {
            *image = std::move(*found);
            idle_.erase(found);
        }
    }
    if (image->handle() == nullptr) *image = create(layout);
    return {image.release(), [this](DeviceImage* taken) {
                if (system::forked) return;  // The driver is the parent's.
                give_back(std::move(*taken));
                delete taken;
            }};
}

void Images::give_back(DeviceImage image) noexcept {
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(image));
    std::size_t bytes = 0;
    for (const DeviceImage& one : idle_) bytes += one.layout.stored_bytes();
    for (; idle_.size() > most_idle_images || bytes > most_idle_bytes; idle_.pop_front())
        bytes -= idle_.front().layout.stored_bytes();
}

void Images::empty() {
    const std::lock_guard lock(mutex_);
    idle_.clear();
}

cl_sampler Images::sampler(const manifest::Sampling& sampling, bool is_normalised) {
    constexpr std::array<cl_addressing_mode, 4> modes{CL_ADDRESS_CLAMP_TO_EDGE, CL_ADDRESS_CLAMP,
                                                      CL_ADDRESS_REPEAT, CL_ADDRESS_MIRRORED_REPEAT};
    const std::lock_guard lock(mutex_);
    cl::Sampler& sampler = samplers_[{sampling.filter, sampling.border, is_normalised}];
    if (sampler() != nullptr) return sampler();
    cl_int status = CL_SUCCESS;
    sampler = cl::Sampler(clCreateSampler(
        context_, is_normalised ? CL_TRUE : CL_FALSE, modes.at(static_cast<std::size_t>(sampling.border)),
        sampling.filter == manifest::Filter::Linear ? CL_FILTER_LINEAR : CL_FILTER_NEAREST, &status));
    check(status, "clCreateSampler");
    return sampler();
}

}  // namespace clary::runtime
