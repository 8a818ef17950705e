# An outside project: the samples, and the sample library's code linked in each way that Clary installs.
cmake_minimum_required(VERSION 3.22)
project(clary_users LANGUAGES C CXX)

set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)
add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror)
set(CMAKE_NO_SYSTEM_FROM_IMPORTED ON)

find_package(clary 0.1 REQUIRED COMPONENTS static)
find_package(PkgConfig REQUIRED)
pkg_check_modules(clary_flags REQUIRED IMPORTED_TARGET clary)

set(samples ${CMAKE_CURRENT_SOURCE_DIR}/../../samples/native)
add_subdirectory(${samples} samples)

add_executable(cycles cycles.c)
target_link_libraries(cycles PRIVATE smooth)

function(add_demo name library)
    add_executable(${name} ${samples}/library/smooth_demo.c ${samples}/library/smooth.c)
    target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/samples)
    target_link_libraries(${name} PRIVATE ${library})
    add_dependencies(${name} smooth)
endfunction()
add_demo(static_demo clary::clary_static)
add_demo(pkg_config_demo PkgConfig::clary_flags)
configure_file(../released/0.1/clary.h.txt released/clary/clary.h COPYONLY)
add_demo(released_header_demo clary::clary)
target_include_directories(released_header_demo BEFORE PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/released)

# The test writes the examples of docs/native.md into this folder.
file(GLOB examples ${EXAMPLES}/*.c ${EXAMPLES}/*.cpp)
foreach(example ${examples})
    get_filename_component(name ${example} NAME_WE)
    add_executable(${name} ${example})
    target_compile_features(${name} PRIVATE cxx_std_17)
    target_link_libraries(${name} PRIVATE clary::clary)
endforeach()
