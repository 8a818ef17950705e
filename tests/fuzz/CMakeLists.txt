# libFuzzer targets for the runtime's readers. They need clang:
#   cmake -S . -B build-fuzz -DCMAKE_CXX_COMPILER=clang++ -DCLARY_FUZZ=ON -DCLARY_PYTHON=OFF -DBUILD_TESTING=OFF
#   cmake --build build-fuzz --target tests/fuzz/all
#   build-fuzz/tests/fuzz/fuzz_bundle -max_total_time=600 $(mktemp -d) tests/fuzz/seeds/bundle
foreach(reader binary bundle header signature)
    add_executable(fuzz_${reader} ${reader}.cpp)
    target_link_libraries(fuzz_${reader} PRIVATE clary_runtime)
    target_link_options(fuzz_${reader} PRIVATE -fsanitize=fuzzer)
endforeach()
