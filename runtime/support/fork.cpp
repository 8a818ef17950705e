#include "runtime/support/fork.hpp"

#include "runtime/support/error.hpp"

namespace clary::runtime {

void fail_forked() {
    throw Error(ErrorKind::Device,
                "This process was forked after OpenCL had started, and drivers hang in such a child. Start "
                "workers with spawn instead: multiprocessing.get_context(\"spawn\").");
}

}  // namespace clary::runtime
