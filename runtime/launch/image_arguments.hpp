// Arrays that a launch passes as images: a texture's, or any that goes to an image of hand-written C.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/device/images.hpp"
#include "runtime/launch/binding.hpp"
#include "runtime/queue/prepared_launch.hpp"

namespace clary::runtime {

/// Whether any variant takes an image.
bool takes_images(const manifest::Kernel& kernel);

/// The image of so many axes that holds the bound array. Refuses an array that none can hold.
ImageLayout image_layout(const Formal& formal, const Binding& binding, int axes);

/// Refuses another library's image unless it has the parameter's axes.
void check_foreign_image(const Formal& formal, const void* image);

/// The images of one launch, which must be enqueued while this lives.
class ImageArguments {
public:
    /// Copies the arrays to their images, and names those in `launch`.
    ImageArguments(std::span<const Formal> formals, std::span<const Binding> bindings,
                   PreparedLaunch& launch);

    /// Follows the launch. Copies the images that it may have written back to their arrays.
    void copy_back() const;

private:
    struct Copy {
        std::shared_ptr<const DeviceImage> image;
        const Binding* binding;
        bool is_written;
    };

    std::vector<Copy> copies_;
};

}  // namespace clary::runtime
