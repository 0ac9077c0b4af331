# Plain MPI programs, which the tests in ../dropin_test.cc run under the drop-in.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(APPEND sources ../ranks/main.cc)

function(collc_dropin_tests name mpi front_end)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE ${mpi} GTest::gmock)
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_dependencies(program_tests ${name} ${front_end})
endfunction()

collc_dropin_tests(dropin_tests collc_mpi libcollc_mpi)

# The drop-in once more, for MPICH, in order to test its other front end.
pkg_check_modules(MPICH IMPORTED_TARGET mpich)
if(MPICH_FOUND AND TARGET mca_coll_collc)
  set(folder ${PROJECT_BINARY_DIR}/tests/mpich)
  file(GLOB mpi_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/runtime/mpi/*.cc)
  file(GLOB dropin_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/runtime/dropin/*.cc)
  collc_library(mpich SOURCES ${mpi_sources} PUBLIC collc_core PkgConfig::MPICH)
  target_compile_definitions(collc_mpich PUBLIC MPICH_SKIP_MPICXX)
  collc_library(mpich_calls SOURCES ${dropin_sources} PUBLIC collc_mpich)

  collc_shared_library(mpich_dropin collc_dropin WHOLE collc_mpich_calls MAP ${PROJECT_SOURCE_DIR}/runtime/dropin/dropin.map)
  collc_front_end(mpich_front_end SHARED PkgConfig::MPICH ${pmpi_layer_sources})
  add_dependencies(mpich_front_end mpich_dropin)
  set_target_properties(mpich_front_end PROPERTIES OUTPUT_NAME collc_mpi)
  set_target_properties(mpich_front_end mpich_dropin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder})
  collc_dropin_tests(dropin_tests_mpich collc_mpich mpich_front_end)
endif()
