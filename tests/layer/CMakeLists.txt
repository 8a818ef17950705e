add_library(clary_test_layer SHARED layer.cpp ti.cpp xrt.cpp xrt_memory.cpp)
target_include_directories(clary_test_layer PUBLIC ${PROJECT_SOURCE_DIR} PRIVATE ${OpenCL_INCLUDE_DIR})
