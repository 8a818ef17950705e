include(${PROJECT_SOURCE_DIR}/cmake/RuntimeDependencies.cmake)

add_library(clary_runtime STATIC
    hooks.cpp
    $<TARGET_OBJECTS:clary_manifest>)
target_include_directories(clary_runtime PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(clary_runtime SYSTEM PRIVATE
    ${CLARY_OPENCL_HPP_DIR} ${CLARY_JSON_DIR} ${CLARY_XXHASH_DIR})
target_link_libraries(clary_runtime PUBLIC OpenCL::OpenCL fmt::fmt Threads::Threads)
