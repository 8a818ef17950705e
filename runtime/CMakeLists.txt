include(${PROJECT_SOURCE_DIR}/cmake/RuntimeDependencies.cmake)

add_library(clary_runtime STATIC
    binary_format.cpp
    binding.cpp
    binding_value.cpp
    buffer.cpp
    build.cpp
    bundle.cpp
    bundle_index.cpp
    c_header.cpp
    c_tokens.cpp
    cache.cpp
    device.cpp
    driver.cpp
    entry.cpp
    faults.cpp
    files.cpp
    hardware.cpp
    hooks.cpp
    includes.cpp
    kernel.cpp
    launch_numbers.cpp
    lineage.cpp
    load.cpp
    manifest_check.cpp
    pool.cpp
    preprocessor.cpp
    program.cpp
    queue.cpp
    settings.cpp
    signature.cpp
    staging.cpp
    status.cpp
    system_linux.cpp
    text.cpp
    toolchain_recipes.cpp
    toolchain_run.cpp
    work_size.cpp
    $<TARGET_OBJECTS:clary_manifest>)
target_include_directories(clary_runtime PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(clary_runtime SYSTEM PRIVATE
    ${CLARY_OPENCL_HPP_DIR} ${CLARY_JSON_DIR} ${CLARY_XXHASH_DIR})
target_link_libraries(clary_runtime PUBLIC OpenCL::OpenCL fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})

add_subdirectory(native)
