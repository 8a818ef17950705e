add_executable(runtime_tests
    assumption_test.cpp
    buffer_test.cpp
    cache_test.cpp
    device_test.cpp
    format_test.cpp
    launch_test.cpp
    main.cpp
    native_test.cpp
    offline_test.cpp
    queue_test.cpp
    support.cpp)
set_source_files_properties(main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(runtime_tests PRIVATE clary_interface clary_runtime clary_test_layer doctest::doctest)
target_compile_definitions(runtime_tests PRIVATE
    CLARY_SOURCE="${PROJECT_SOURCE_DIR}"
    CLARY_TEST_LAYER="$<TARGET_FILE:clary_test_layer>"
    CLARY_TEST_TOOLS="${PROJECT_SOURCE_DIR}/tests/layer/tools")
# Optimising the tests would cost more time than it saves.
target_compile_options(runtime_tests PRIVATE -O0)
add_test(NAME runtime COMMAND runtime_tests)
set_property(TEST runtime PROPERTY ENVIRONMENT
    LSAN_OPTIONS=suppressions=${PROJECT_SOURCE_DIR}/tests/cpp/driver_leaks.txt
    # NVIDIA's driver needs the gap, and GCC 12's leak checker misreads drivers' thread storage.
    ASAN_OPTIONS=protect_shadow_gap=0:intercept_tls_get_addr=0
    NEOReadDebugKeys=1 DisableDeepBind=1)  # Intel's GPU driver would stop the sanitizers.
