// Forward mode: each launch that touches active buffers gives way to its derivative.
#pragma once

#include "python/bindings/gradients/trace.hpp"

namespace clary::bindings {

class Tangents : public Trace {
private:
    void run(TracedOperation& operation, Buffers buffers) override;
    void on_allocation(BufferId id) override;
    void on_overwrite(BufferId, const runtime::ByteRange&) override {}

    Located shadow_of(const Use& use);

    std::unordered_map<BufferId, BufferPtr> shadows_;
};

}  // namespace clary::bindings
