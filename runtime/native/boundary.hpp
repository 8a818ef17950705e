// What the C interface's handles hold, and how errors cross it.
#pragma once

#include <memory>

#include "clary/clary.h"
#include "runtime/device/buffer.hpp"
#include "runtime/programs/program.hpp"

struct clary_device {
    std::shared_ptr<clary::runtime::Device> device;
    clary::runtime::Compiler compiler;
};

struct clary_program {
    std::shared_ptr<clary::runtime::Program> program;
};

struct clary_buffer {
    std::shared_ptr<clary::runtime::Buffer> buffer;
};

namespace clary::native {

/// Keeps the text of the exception being handled for clary_last_error, and returns its status.
clary_status report_exception(const char* function) noexcept;

/// Thrown for a null pointer.
struct Null {
    const char* name;
};

template <typename Pointee>
Pointee* given(Pointee* pointer, const char* name) {
    if (pointer == nullptr) throw Null{name};
    return pointer;
}

/// Where a new handle goes. It is null if making the handle fails.
template <typename Handle>
Handle*& result(Handle** place, const char* name) {
    return *given(place, name) = nullptr;
}

template <typename Body>
clary_status guarded(const char* function, Body body) noexcept {
    try {
        body();
        return CLARY_OK;
    } catch (...) {
        return report_exception(function);
    }
}

}  // namespace clary::native
