# clary_add_kernels(<target> <file.py or file.cl> [EMBED] [NAME <name>] [COMPILER <compiler>]
#                   [OPTIONS <more arguments of `clary build`>...] [DEPENDS <files that it imports>...])
#
# Builds the kernels before <target>, into <name>.clb in the current binary folder. With EMBED it writes
# <name>.h there instead, for one of the target's files to include. The name defaults to the file's.
function(clary_add_kernels target file)
    cmake_parse_arguments(PARSE_ARGV 2 given "EMBED" "NAME;COMPILER" "OPTIONS;DEPENDS")
    if(given_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "clary_add_kernels does not take: ${given_UNPARSED_ARGUMENTS}")
    endif()
    find_program(CLARY_EXECUTABLE clary DOC "The clary command")
    if(NOT CLARY_EXECUTABLE)
        message(FATAL_ERROR "clary_add_kernels needs the clary command, which comes with the Python package. "
                            "Put it on the PATH, or set CLARY_EXECUTABLE.")
    endif()

    get_filename_component(source "${file}" ABSOLUTE)
    if(NOT given_NAME)
        get_filename_component(given_NAME "${file}" NAME_WLE)
    endif()
    if(given_COMPILER)
        list(APPEND given_OPTIONS --compiler "${given_COMPILER}")
    endif()
    if(given_EMBED)
        set(output "${CMAKE_CURRENT_BINARY_DIR}/${given_NAME}.h")
        list(APPEND given_OPTIONS --format header)
        target_include_directories(${target} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
    else()
        set(output "${CMAKE_CURRENT_BINARY_DIR}/${given_NAME}.clb")
    endif()

    add_custom_command(OUTPUT "${output}"
        COMMAND "${CLARY_EXECUTABLE}" build "${source}" -o "${output}" ${given_OPTIONS}
        DEPENDS "${source}" "${CLARY_EXECUTABLE}" ${given_DEPENDS}
        COMMENT "Building the kernels of ${file}"
        VERBATIM)
    string(MAKE_C_IDENTIFIER "${target}_${given_NAME}_kernels" step)
    add_custom_target(${step} DEPENDS "${output}")
    add_dependencies(${target} ${step})
endfunction()
