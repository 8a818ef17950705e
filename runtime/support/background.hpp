// Work on the runtime's own threads, which must not use a driver while the process is ending.
#pragma once

#include <functional>

namespace clary::runtime {

/// Call it before starting such a thread. The end of the process then waits for work that is under way.
void expect_background();

/// Runs `work` on this thread, which is none of the host's, so no hook is called. Returns false, and does
/// nothing, once the process has begun to end.
bool run_as_background(const std::function<void()>& work);

void wait_for_background();

}  // namespace clary::runtime
