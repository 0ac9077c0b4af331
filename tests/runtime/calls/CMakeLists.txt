# The core's tests, which ../calls_test.cc starts on several ranks.
file(GLOB test_sources CONFIGURE_DEPENDS *.cc)

function(collc_core_tests name)
  add_executable(${name} ${test_sources})
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE ${ARGN} GTest::gmock_main)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/include)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests UNITY_BUILD ON)
  add_dependencies(program_tests ${name})
endfunction()

collc_core_tests(core_tests libcollc)

# Only the path of a call is built anew for the sanitizers. All of collc would take several minutes each, and so
# would optimising the flattened path.
function(collc_sanitized_core_tests name sanitizers)
  add_library(${name}_flags INTERFACE)
  # GCC warns that ThreadSanitizer ignores fences. What they order is also released and acquired.
  target_compile_options(${name}_flags INTERFACE
    -fsanitize=${sanitizers} -fno-sanitize-recover=all -O0 -g1 $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
  target_link_options(${name}_flags INTERFACE -fsanitize=${sanitizers})
  foreach(part engine transport core api)
    get_target_property(sources collc_${part} SOURCES)
    list(FILTER sources EXCLUDE REGEX mpi_communicator)
    list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/runtime/ REGEX "^[^/]")
    add_library(${name}_${part} OBJECT ${sources})
    target_compile_definitions(${name}_${part} PRIVATE $<TARGET_PROPERTY:collc_${part},COMPILE_DEFINITIONS>)
    target_include_directories(${name}_${part} PRIVATE $<TARGET_PROPERTY:collc_${part},INCLUDE_DIRECTORIES>)
    target_link_libraries(${name}_${part} PRIVATE ${name}_flags)
    set_target_properties(${name}_${part} PROPERTIES UNITY_BUILD ON EXPORT_COMPILE_COMMANDS OFF)
    list(APPEND parts ${name}_${part})
  endforeach()
  collc_core_tests(${name} ${parts} ${name}_flags collc_core)
  set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endfunction()

if(NOT COLLC_SANITIZERS)
  collc_sanitized_core_tests(core_tests_address address,undefined)
  collc_sanitized_core_tests(core_tests_thread thread)
endif()
