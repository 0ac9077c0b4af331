collc_find_library(GTest)
collc_find_library(rapidcheck)
include(GoogleTest)

collc_library(test_support FOLDER support PUBLIC collc_compiler collc_sim GTest::gmock nlohmann_json::nlohmann_json PRIVATE Boost::headers)
target_compile_definitions(collc_test_support PUBLIC
  COLLC_SOURCE_DIR="${PROJECT_SOURCE_DIR}" COLLC_BINARY_DIR="${PROJECT_BINARY_DIR}")

# A test program from all .cc files in FOLDERS.
function(collc_test_program name)
  cmake_parse_arguments(arg "" "" "FOLDERS;LIBRARIES" ${ARGN})
  list(TRANSFORM arg_FOLDERS APPEND /*.cc)
  file(GLOB sources CONFIGURE_DEPENDS ${arg_FOLDERS})
  add_executable(${name} ${sources})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${name} PRIVATE collc_test_support ${arg_LIBRARIES})
  target_compile_options(${name} PRIVATE -O0) # tests only call the optimised libraries, and build twice as fast
  if(NOT CMAKE_UNITY_BUILD)
    target_precompile_headers(${name} PRIVATE <gmock/gmock.h> <fmt/format.h> <nlohmann/json.hpp> <filesystem> <random>)
  endif()
endfunction()

add_subdirectory(fuzz)
if(NOT COLLC_SANITIZERS) # their runtime would have to be loaded before Python
  add_subdirectory(python)
endif()

# Tests put its folder on LD_LIBRARY_PATH.
add_library(stand_in_driver SHARED support/cuda/stand_in_driver.cc)
target_link_libraries(stand_in_driver PRIVATE collc_device)
target_link_options(stand_in_driver PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/support/cuda/driver.map)
set_target_properties(stand_in_driver PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/cuda)

# Time limits are there to end a test that hangs. Under sanitizers, synthesis and simulation take ten times as long.
if(COLLC_SANITIZERS)
  set(time_limit 2400)
else()
  set(time_limit 600)
endif()

collc_test_program(unit_tests
  FOLDERS algorithms compiler compiler/* runtime/check runtime/kernels runtime/planner sim
  LIBRARIES collc_export collc_import collc_planner collc_survey GTest::gmock_main pugixml::pugixml rapidcheck)
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT ${time_limit})

if(COLLC_WITH_MPI)
  # This one runs under mpirun, started by tests in runtime/ and tools/.
  collc_test_program(rank_tests FOLDERS runtime/ranks LIBRARIES collc_harness)
  target_link_options(rank_tests PRIVATE LINKER:--no-as-needed) # UCX's libraries need each other, but do not say so
  collc_test_program(program_tests FOLDERS runtime runtime/core tools tools/mpirun LIBRARIES collc_cli collc_client collc_core collc_trace GTest::gmock_main)

  # The protocol in shared memory, built anew for ThreadSanitizer, which cannot be mixed with the others.
  file(GLOB sources CONFIGURE_DEPENDS runtime/shm/*.cc ${PROJECT_SOURCE_DIR}/runtime/transport/shm/*.cc)
  add_executable(slot_tests ${sources} ${PROJECT_SOURCE_DIR}/runtime/transport/doorbell.cc)
  target_link_libraries(slot_tests PRIVATE collc_schedule GTest::gtest_main)
  set_target_properties(slot_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  if(NOT COLLC_SANITIZERS)
    # GCC warns that it ignores fences. The rings have none.
    target_compile_options(slot_tests PRIVATE -fsanitize=thread -O1 -g1 $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
    target_link_options(slot_tests PRIVATE -fsanitize=thread)
  endif()

  # A user's program: it sees only the public headers and the shared library.
  add_executable(scenario runtime/programs/scenario.cc)
  target_include_directories(scenario PRIVATE ${PROJECT_BINARY_DIR}/include)
  target_compile_definitions(scenario PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_link_libraries(scenario PRIVATE libcollc MPI::MPI_C)
  set_target_properties(scenario PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

  add_executable(loss_trials runtime/programs/loss_trials.cc)
  target_include_directories(loss_trials PRIVATE ${PROJECT_BINARY_DIR}/include)
  target_compile_definitions(loss_trials PRIVATE COLLC_NO_MPI)
  target_link_libraries(loss_trials PRIVATE libcollc fmt::fmt)
  set_target_properties(loss_trials PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

  add_subdirectory(runtime/calls)
  add_subdirectory(runtime/dropin)

  add_library(counting_ucx MODULE support/ucx/counting_ucx.cc)
  target_link_libraries(counting_ucx PRIVATE PkgConfig::UCX ${CMAKE_DL_LIBS})
  target_link_options(counting_ucx PRIVATE LINKER:--no-as-needed)
  set_target_properties(counting_ucx PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

  add_dependencies(program_tests counting_ucx loss_trials scenario slot_tests collrun mpi_benchmark rank_tests stand_in_driver libcollc libcollc_main libcollc_offload)
else()
  collc_test_program(program_tests FOLDERS tools LIBRARIES collc_cli collc_trace GTest::gmock_main)
endif()
add_library(failing_new MODULE support/new/failing_new.cc)
set_target_properties(failing_new PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(program_tests collc collsim failing_new)
gtest_discover_tests(program_tests DISCOVERY_MODE PRE_TEST TEST_FILTER -WiredCluster.* PROPERTIES TIMEOUT 900)
# These check the rates and delays of emulated links, which need processors to themselves.
gtest_discover_tests(program_tests DISCOVERY_MODE PRE_TEST TEST_FILTER WiredCluster.* PROPERTIES TIMEOUT 900 RUN_SERIAL ON)
