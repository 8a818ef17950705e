# Gives clary::clary and clary_add_kernels. The component `static` adds clary::clary_static, which needs the
# development files of fmt.
include(${CMAKE_CURRENT_LIST_DIR}/clary_shared.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/ClaryKernels.cmake)

if("static" IN_LIST clary_FIND_COMPONENTS)
    include(CMakeFindDependencyMacro)
    find_dependency(fmt)
    find_dependency(Threads)
    include(${CMAKE_CURRENT_LIST_DIR}/clary_static.cmake)
    set(clary_static_FOUND TRUE)
endif()
