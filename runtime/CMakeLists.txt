collc_library(kernels FOLDER kernels PUBLIC collc_support PRIVATE hwy::hwy)
# Highway includes the kernels' source once for each instruction set. Those before SSE4 are left to its plain C++.
# A fused multiply-add would round the two operands differently, and only on some processors.
set_source_files_properties(kernels/kernels.cc PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_DEFINITIONS "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_AVX3_DL)" COMPILE_OPTIONS -ffp-contract=off)
set_source_files_properties(kernels/mean.cc PROPERTIES COMPILE_OPTIONS -O3)
collc_library(engine FOLDER engine PUBLIC collc_kernels collc_schedule PRIVATE nlohmann_json::nlohmann_json)
set(as_one_file UNITY_BUILD ON) # in every build, so that the path of a short call can be inlined
set_target_properties(collc_engine PROPERTIES ${as_one_file})
target_compile_options(collc_engine PRIVATE -fno-tree-slp-vectorize) # it would make wide loads of a call's fields
collc_library(planner FOLDER planner PUBLIC collc_engine collc_select PRIVATE collc_lower collc_timing cereal::cereal)
collc_library(check FOLDER check PUBLIC collc_engine)
set_source_files_properties(check/pattern.cc PROPERTIES COMPILE_OPTIONS -O3)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS device/*.cc)
collc_library(device SOURCES ${sources} PUBLIC collc_engine ${CMAKE_DL_LIBS})

if(NOT COLLC_WITH_RUNTIME)
  return()
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS transport/*.cc)
collc_library(transport SOURCES ${sources} PUBLIC collc_engine PkgConfig::UCX Threads::Threads ${CMAKE_DL_LIBS} PRIVATE PkgConfig::HWLOC)
target_compile_definitions(collc_transport PRIVATE COLLC_UCX_PREFIX="${UCX_PREFIX}")
collc_library(core FOLDER core PUBLIC collc_device collc_planner collc_transport PRIVATE nlohmann_json::nlohmann_json)
set_target_properties(collc_core PROPERTIES ${as_one_file})
collc_avoid_rep_stos(collc_core)
collc_library(api FOLDER api EXCEPT api/mpi_communicator.cc PUBLIC collc_core)
target_compile_definitions(collc_api PRIVATE COLLC_MAIN_LIBRARY="libcollc_main.so.${COLLC_SOVERSION}")

if(COLLC_WITH_MPI)
  collc_library(mpi FOLDER mpi PUBLIC collc_core MPI::MPI_C)
  target_compile_definitions(collc_mpi PUBLIC OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_sources(collc_api PRIVATE api/mpi_communicator.cc)
  target_link_libraries(collc_api PUBLIC collc_mpi)
  collc_library(harness FOLDER harness PUBLIC collc_api collc_check collc_cli)
  collc_library(dropin FOLDER dropin PUBLIC collc_mpi)
  set_target_properties(collc_dropin PROPERTIES ${as_one_file})
  collc_avoid_rep_stos(collc_dropin)
else()
  target_compile_definitions(collc_api PUBLIC COLLC_NO_MPI)
endif()

set(server_sources offload/client_manager.cc offload/server.cc)
collc_library(client FOLDER offload EXCEPT ${server_sources} PUBLIC collc_transport Threads::Threads
  PRIVATE PkgConfig::SODIUM)
collc_library(server SOURCES ${server_sources} PUBLIC collc_client collc_core)
