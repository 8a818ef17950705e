// Work on the runtime's own threads, which must not use a driver while the process is ending.
#pragma once

#include <functional>

namespace clary::runtime {

/// Runs `work` on this thread, which is none of the host's, so no hook is called. The end of the process
/// waits for it. Returns false, and does nothing, once that has begun.
bool run_as_background(const std::function<void()>& work);

/// Waits for such work, and lets no more start. It is also called at exit.
void end_background();

}  // namespace clary::runtime
