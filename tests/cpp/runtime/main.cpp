#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include "tests/cpp/runtime/support.hpp"

int main(int argc, char** argv) {
    // Damaged binaries could poison a driver's own cache, so no cache here is the user's.
    const Scratch caches;
    setenv("POCL_CACHE_DIR", (caches.path / "pocl").c_str(), 1);
    setenv("CLARY_CACHE_DIR", (caches.path / "clary").c_str(), 1);
    setenv("CLARY_CACHE_SIZE", "0", 1);
    setenv("OPENCL_LAYERS", CLARY_TEST_LAYER, 1);
    setenv("PATH", (CLARY_TEST_TOOLS ":" + std::string(getenv("PATH"))).c_str(), 1);
    for (const char* name : {"CLARY_COMPILER", "CLARY_NO_BUILD", "CLARY_BUILD_TIMEOUT"}) unsetenv(name);
    return doctest::Context(argc, argv).run();
}
