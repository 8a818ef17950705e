find_package(doctest QUIET)
if(NOT doctest_FOUND)
    message(FATAL_ERROR "Clary's tests need doctest (Debian and Ubuntu: doctest-dev), or -DBUILD_TESTING=OFF.")
endif()

add_subdirectory(../layer layer)
add_subdirectory(runtime)
