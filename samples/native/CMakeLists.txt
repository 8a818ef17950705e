# A project of its own, which uses an installed Clary. See docs/native.md.
cmake_minimum_required(VERSION 3.22)
project(clary_samples LANGUAGES C CXX)

find_package(clary REQUIRED)

# A C++ program that loads its kernels from a file, relax.clb.
add_executable(laplace laplace/laplace.cpp)
target_compile_features(laplace PRIVATE cxx_std_17)
target_link_libraries(laplace PRIVATE clary::clary)
clary_add_kernels(laplace laplace/relax.py)

# A C library with its kernels inside it, and a program that knows nothing of Clary.
add_library(smooth SHARED library/smooth.c)
target_include_directories(smooth PUBLIC library)
target_link_libraries(smooth PRIVATE clary::clary)
clary_add_kernels(smooth library/average.py EMBED)

add_executable(smooth_demo library/smooth_demo.c)
target_link_libraries(smooth_demo PRIVATE smooth)
