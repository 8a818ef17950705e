add_executable(transpiler_tests main.cpp footprints_test.cpp ir_test.cpp passes_test.cpp ranges_test.cpp)
target_link_libraries(transpiler_tests PRIVATE clary_transpiler doctest::doctest)
add_test(NAME transpiler COMMAND transpiler_tests)
