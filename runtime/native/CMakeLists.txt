add_library(clary_interface OBJECT kernels.cpp objects.cpp)
target_include_directories(clary_interface PUBLIC include)
target_compile_definitions(clary_interface PRIVATE CLARY_VERSION="${PROJECT_VERSION}")
target_link_libraries(clary_interface PRIVATE clary_runtime)

# A wheel holds only the Python module.
if(SKBUILD)
    return()
endif()

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

foreach(kind SHARED STATIC)
    string(TOLOWER clary_${kind} library)
    add_library(${library} ${kind}
        $<TARGET_OBJECTS:clary_interface> $<TARGET_OBJECTS:clary_runtime> $<TARGET_OBJECTS:clary_manifest>)
    set_target_properties(${library} PROPERTIES OUTPUT_NAME clary)
    target_include_directories(${library} INTERFACE
        $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
    target_link_libraries(${library} PRIVATE fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
    install(TARGETS ${library} EXPORT ${library})
    install(EXPORT ${library} NAMESPACE clary:: DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/clary)
endforeach()
# The soname changes only if a program that was linked to an earlier library would break.
set_target_properties(clary_shared PROPERTIES EXPORT_NAME clary VERSION ${PROJECT_VERSION} SOVERSION 0.1)
# Hidden visibility alone would still export the standard library's templates.
target_link_options(clary_shared PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# A program in C links with the C compiler, which does not add these.
target_link_libraries(clary_static INTERFACE $<$<LINK_LANGUAGE:C>:stdc++> m)
add_library(clary::clary ALIAS clary_shared)
add_library(clary::clary_static ALIAS clary_static)

# The pkg-config file finds the rest from its own place, so `cmake --install --prefix` works.
file(RELATIVE_PATH libdir_to_includedir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${PROJECT_SOURCE_DIR}/cmake/clary.pc.in clary.pc @ONLY)
write_basic_package_version_file(claryConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(DIRECTORY include/clary TYPE INCLUDE)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/clary.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES
    ${CMAKE_CURRENT_BINARY_DIR}/claryConfigVersion.cmake
    ${PROJECT_SOURCE_DIR}/cmake/claryConfig.cmake
    ${PROJECT_SOURCE_DIR}/cmake/ClaryKernels.cmake
    DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/clary)
include(${PROJECT_SOURCE_DIR}/cmake/ClaryKernels.cmake)

add_executable(launch_benchmark EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/benchmarks/launch.c)
target_link_libraries(launch_benchmark PRIVATE clary::clary OpenCL)
target_include_directories(launch_benchmark SYSTEM PRIVATE ${OpenCL_INCLUDE_DIR})
set_target_properties(launch_benchmark PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
