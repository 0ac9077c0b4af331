collc_library(engine FOLDER engine PUBLIC collc_schedule PRIVATE hwy::hwy nlohmann_json::nlohmann_json)
# Highway includes the kernels' source once for each instruction set. Those before SSE4 are left to its plain C++.
set_source_files_properties(engine/kernels.cc PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_DEFINITIONS "HWY_DISABLED_TARGETS=HWY_SSSE3")
set_source_files_properties(engine/pattern.cc PROPERTIES COMPILE_OPTIONS -O3)

collc_library(device FOLDER device PUBLIC collc_engine ${CMAKE_DL_LIBS})
file(GLOB cuda_sources CONFIGURE_DEPENDS device/cuda/*.cc)
target_sources(collc_device PRIVATE ${cuda_sources})

collc_library(table SOURCES api/table.cc PUBLIC collc_schedule)

if(NOT COLLC_WITH_RUNTIME)
  return()
endif()

collc_library(ucx FOLDER ucx PUBLIC collc_device PkgConfig::UCX)
collc_library(bootstrap SOURCES mpi/mpi_bootstrap.cc mpi/mpi_types.cc PUBLIC collc_ucx MPI::MPI_C)
target_compile_definitions(collc_bootstrap PUBLIC OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
collc_library(api FOLDER api EXCEPT api/table.cc PUBLIC collc_bootstrap collc_compiler collc_table)
collc_library(client FOLDER offload EXCEPT offload/front_desk.cc offload/server.cc PUBLIC collc_ucx Threads::Threads)
collc_library(server SOURCES offload/front_desk.cc offload/server.cc PUBLIC collc_api collc_client)
collc_library(preload
  SOURCES mpi/host_mirror.cc mpi/preload_circle.cc mpi/preload_collectives.cc mpi/preload_registry.cc mpi/typed_buffer.cc
  PUBLIC collc_api)
