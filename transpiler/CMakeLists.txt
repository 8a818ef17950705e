file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(clary_transpiler STATIC ${sources} $<TARGET_OBJECTS:clary_manifest>)
target_include_directories(clary_transpiler PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(clary_transpiler PUBLIC fmt::fmt)
# It is two thirds of the build, and takes little of a kernel's compile time beside the driver.
target_compile_options(clary_transpiler PRIVATE $<$<CONFIG:Release>:-O1>)
