add_executable(transpiler_tests ranges_test.cpp)
target_link_libraries(transpiler_tests PRIVATE clary_transpiler doctest::doctest)
add_test(NAME transpiler COMMAND transpiler_tests)
