include(${PROJECT_SOURCE_DIR}/cmake/RuntimeDependencies.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(FILTER sources EXCLUDE REGEX "^native/")
add_library(clary_runtime STATIC ${sources} $<TARGET_OBJECTS:clary_manifest>)
target_include_directories(clary_runtime PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(clary_runtime SYSTEM PUBLIC ${OpenCL_INCLUDE_DIR})
target_include_directories(clary_runtime SYSTEM PRIVATE
    ${CLARY_OPENCL_HPP_DIR} ${CLARY_JSON_DIR} ${CLARY_XXHASH_DIR})
target_link_libraries(clary_runtime PUBLIC fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})

set(OpenCL_LIBRARY libOpenCL.so.1 CACHE STRING "The OpenCL library to load, unless CLARY_OPENCL_LIBRARY names one")
set_source_files_properties(opencl/library.cpp PROPERTIES
    COMPILE_DEFINITIONS CLARY_DEFAULT_OPENCL_LIBRARY="${OpenCL_LIBRARY}")

add_subdirectory(native)
