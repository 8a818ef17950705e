#include "runtime/launch/image_arguments.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/c_source/signature.hpp"
#include "runtime/queue/entry_point.hpp"

namespace clary::runtime {
namespace {

using manifest::Scalar;
using manifest::Texels;

struct ChannelType {
    Scalar scalar;
    Texels texels;
    cl_channel_type code;
};

// The last four are read as fractions.
constexpr ChannelType channel_types[] = {
    {Scalar::Float32, Texels::Float, CL_FLOAT},
    {Scalar::Float16, Texels::Float, CL_HALF_FLOAT},
    {Scalar::Int8, Texels::Signed, CL_SIGNED_INT8},
    {Scalar::Int16, Texels::Signed, CL_SIGNED_INT16},
    {Scalar::Int32, Texels::Signed, CL_SIGNED_INT32},
    {Scalar::UInt8, Texels::Unsigned, CL_UNSIGNED_INT8},
    {Scalar::UInt16, Texels::Unsigned, CL_UNSIGNED_INT16},
    {Scalar::UInt32, Texels::Unsigned, CL_UNSIGNED_INT32},
    {Scalar::UInt8, Texels::Float, CL_UNORM_INT8},
    {Scalar::UInt16, Texels::Float, CL_UNORM_INT16},
    {Scalar::Int8, Texels::Float, CL_SNORM_INT8},
    {Scalar::Int16, Texels::Float, CL_SNORM_INT16},
};

cl_channel_type channel_type_for(const Formal& formal, const manifest::Element& element, Scalar scalar) {
    const Texels texels = formal.parameter.texels;
    std::vector<std::string_view> others;
    for (const ChannelType& row : channel_types) {
        // Short integers may be meant as fractions or as whole numbers.
        const bool is_ambiguous = row.scalar != Scalar::Float16 && size_of(row.scalar) < 4;
        if (texels == Texels::Unknown ? is_ambiguous : row.texels != texels) continue;
        if (row.scalar == scalar && element.fields.empty()) return row.code;
        others.push_back(numpy_name(row.scalar));
    }
    formal.refuse(
        ErrorKind::Type,
        fmt::format("is an image of one of {}, got {}{}", fmt::join(others, ", "), describe(element),
                    texels == Texels::Unknown
                        ? ". Its program does not show whether it is read as floats or as integers"
                        : ""));
}

void refuse_hidden_image(const Formal& formal) {
    if (opaque_name(formal.parameter.element) == hidden_image_type)
        formal.refuse(ErrorKind::Type,
                      "is an image whose type is a typedef, which drivers mishandle. Write the type out");
}

/// Zero for a kind that cannot be made of an array.
cl_mem_object_type image_type_named(std::string_view name) {
    return name == "image1d_t"         ? CL_MEM_OBJECT_IMAGE1D
           : name == "image2d_t"       ? CL_MEM_OBJECT_IMAGE2D
           : name == "image3d_t"       ? CL_MEM_OBJECT_IMAGE3D
           : name == "image1d_array_t" ? CL_MEM_OBJECT_IMAGE1D_ARRAY
           : name == "image2d_array_t" ? CL_MEM_OBJECT_IMAGE2D_ARRAY
                                       : 0;
}

}  // namespace

SamplerArgument make_sampler(const manifest::Sampling& sampling, bool is_normalised) {
    if (sampling.repeats() && !is_normalised) {
        throw Error(ErrorKind::Value, fmt::format("OpenCL has the border '{}' only for a sampler that is "
                                                  "normalized, whose coordinates run from 0 to 1.",
                                                  sampling.border_name()));
    }
    return {sampling, is_normalised};
}

bool takes_images(const manifest::Kernel& kernel) {
    return std::ranges::any_of(kernel.parameters, is_image) ||
           std::ranges::any_of(kernel.variants, [](const manifest::Variant& variant) {
               return std::ranges::any_of(variant.slots, &manifest::Slot::is_image);
           });
}

ImageLayout image_layout(const Formal& formal, const Binding& binding, int axes) {
    const bool is_c = is_image(formal.parameter);
    const std::string name =
        is_c ? std::string(opaque_name(formal.parameter.element)) : fmt::format("image{}d_t", axes);
    refuse_hidden_image(formal);
    const manifest::Element& element = is_c ? *binding.element : formal.parameter.element;
    const auto shape = binding.shape.empty() && !is_c ? std::span(&binding.length, 1) : binding.shape;
    const Scalar scalar = element.scalar == Scalar::Complex64 ? Scalar::Float32 : element.scalar;
    ImageLayout layout{.type = image_type_named(name),
                       .channel_type = channel_type_for(formal, element, scalar),
                       .channel_bytes = size_of(scalar)};
    if (layout.type == 0 || axes < 1 || axes > 3)
        formal.refuse(ErrorKind::Type,
                      fmt::format("is of type {}, which Clary cannot make of an array", name));
    layout.channels = size_of(element) / layout.channel_bytes;
    const bool has_channels = std::ssize(shape) == axes + 1 && layout.channels == 1 && shape.back() <= 4;
    if ((std::ssize(shape) != axes && !has_channels) || layout.channels > 4 || binding.bytes.size() == 0) {
        formal.refuse(
            ErrorKind::Value,
            fmt::format("is an {}, so it expects {} {} with elements, and perhaps one more of up to 4 "
                        "channels, got the shape ({}) of {}",
                        name, axes, axes == 1 ? "axis" : "axes", fmt::join(shape, ", "), describe(element)));
    }
    std::int64_t count = 1;
    for (std::size_t axis = binding.shape.size(); axis-- > 0; count *= shape[axis]) {
        if (shape[axis] != 1 && binding.strides[axis] != count)
            formal.refuse(ErrorKind::Value,
                          "is an image, so it expects an array that is contiguous in C order, got a strided "
                          "view. Pass a copy");
    }
    if (has_channels) layout.channels = static_cast<std::size_t>(shape.back());
    for (int axis = 0; axis < axes; ++axis)
        layout.region.at(axis) = static_cast<std::size_t>(shape[axes - 1 - axis]);
    return layout;
}

void check_foreign_image(const Formal& formal, const void* image) {
    refuse_hidden_image(formal);
    const std::string_view name = opaque_name(formal.parameter.element);
    const cl::Memory held(static_cast<cl_mem>(const_cast<void*>(image)), true);
    const cl_mem_object_type wanted =
        name == "image1d_buffer_t" ? CL_MEM_OBJECT_IMAGE1D_BUFFER : image_type_named(name);
    if (wanted != 0 && query<CL_MEM_TYPE>(held, "clGetMemObjectInfo") != wanted)
        formal.refuse(ErrorKind::Type, fmt::format("is an {}, got an image of another kind", name));
}

ImageArguments::ImageArguments(std::span<const Formal> formals, std::span<const Binding> bindings,
                               PreparedLaunch& launch) {
    if (launch.is_empty()) return;
    const std::vector<manifest::Slot>& slots = launch.entry->variant().slots;
    launch.images.assign(slots.size(), {});
    for (std::size_t position = 0; position < slots.size(); ++position) {
        const manifest::Slot& slot = slots[position];
        if (!slot.is_image() &&
            (slot.kind != manifest::SlotKind::Value || bindings[slot.index].form != Binding::Form::Image))
            continue;
        const Formal& formal = formals[slot.index];
        const Binding& binding = bindings[slot.index];
        const int axes = formal.parameter.rank - (slot.kind == manifest::SlotKind::ChannelImage ? 1 : 0);
        // One that is only written is copied too, so that the elements which the kernel leaves alone stay.
        const Copy& copy = copies_.emplace_back(
            Copy{binding.buffer->image(binding.bytes.begin, image_layout(formal, binding, axes)), &binding,
                 formal.parameter.writes});
        launch.images[position] = ArgumentKey::of_memory(copy.image->handle(), copy.image->serial);
    }
}

void ImageArguments::copy_back() const {
    for (const Copy& copy : copies_) {
        if (copy.is_written) copy.binding->buffer->assign(copy.binding->bytes.begin, *copy.image);
    }
}

}  // namespace clary::runtime
