add_library(clary_manifest OBJECT element.cpp functions.cpp layout.cpp)
target_include_directories(clary_manifest PUBLIC ${PROJECT_SOURCE_DIR})
