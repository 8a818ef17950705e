find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
    message(FATAL_ERROR "Clary needs Python 3.11 or later with its headers (Debian and Ubuntu: python3-dev). "
                        "To build the native library alone, pass -DCLARY_PYTHON=OFF.")
endif()
if(NOT pybind11_DIR)
    execute_process(COMMAND ${Python_EXECUTABLE} -m pybind11 --cmakedir
                    OUTPUT_VARIABLE pybind11_hint OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
find_package(pybind11 2.12 CONFIG QUIET HINTS ${pybind11_hint})
if(NOT pybind11_FOUND)
    find_package(pybind11 3 CONFIG QUIET HINTS ${pybind11_hint})
endif()
if(NOT pybind11_FOUND)
    message(FATAL_ERROR "Clary needs pybind11 2.12 or later (pip install pybind11).")
endif()

pybind11_add_module(_core NO_EXTRAS
    arguments.cpp
    callers.cpp
    conditions.cpp
    devices.cpp
    dispatch.cpp
    dtype.cpp
    export_tree.cpp
    expressions/assign.cpp
    expressions/evaluate.cpp
    expressions/nodes.cpp
    expressions/operators.cpp
    expressions/pending.cpp
    expressions/program.cpp
    expressions/record.cpp
    expressions/signature.cpp
    expressions/steps.cpp
    expressions/value.cpp
    free_names.cpp
    gradients/backward.cpp
    gradients/built_derivative.cpp
    gradients/derivatives.cpp
    gradients/hooks.cpp
    gradients/module.cpp
    gradients/operation.cpp
    gradients/reinterpretation.cpp
    gradients/replay.cpp
    gradients/segments.cpp
    gradients/snapshots.cpp
    gradients/tangents.cpp
    gradients/tape.cpp
    gradients/trace.cpp
    guard.cpp
    interpreter.cpp
    launcher.cpp
    module.cpp
    overlap.cpp
    profiler.cpp
    programs.cpp
    recording.cpp
    simulator.cpp
    textures.cpp
    transpiler.cpp
    verification.cpp
    view.cpp
)
target_link_libraries(_core PRIVATE clary_runtime clary_transpiler)
# It sets feature macros, so it must come before the standard headers.
target_compile_options(_core PRIVATE "SHELL:-include Python.h")

if(SKBUILD)
    install(TARGETS _core LIBRARY DESTINATION clary COMPONENT python)
endif()
