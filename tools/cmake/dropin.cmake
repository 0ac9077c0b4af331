# The drop-in: libcollc_dropin, and the small front ends that load it. The build folder has their installed layout.
collc_shared_library(libcollc_dropin collc_dropin WHOLE collc_dropin MAP ${PROJECT_SOURCE_DIR}/runtime/dropin/dropin.map)

# It depends on MPI only if it needs MPI's data, so that a process without MPI loads none.
function(collc_front_end target kind mpi)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/runtime/dropin/front/)
  add_library(${target} ${kind} ${ARGN} ${PROJECT_SOURCE_DIR}/runtime/dropin/front/loader.c)
  math(EXPR version "${PROJECT_VERSION_MAJOR} << 16 | ${PROJECT_VERSION_MINOR} << 8 | ${PROJECT_VERSION_PATCH}")
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE COLLC_VERSION_NUMBER=${version}
    COLLC_DROPIN_LIBRARY="$<TARGET_SONAME_FILE_NAME:libcollc_dropin>")
  target_link_libraries(${target} PRIVATE ${mpi} ${CMAKE_DL_LIBS} Threads::Threads)
  target_link_options(${target} PRIVATE LINKER:--as-needed LINKER:-z,nodelete)
  collc_avoid_rep_stos(${target})
  set_target_properties(${target} PROPERTIES C_VISIBILITY_PRESET hidden)
  add_dependencies(${target} libcollc_dropin)
endfunction()

set(pmpi_layer_sources abort.c hydra.c pmpi_functions.c pmpi_job.c pmpi_layer.c roll_call.c)

# An Open MPI that was installed without its developers' headers gets the PMPI layer, as other MPIs do.
find_file(COLLC_COLL_HEADER ompi/mca/coll/coll.h PATHS ${MPI_C_INCLUDE_DIRS} PATH_SUFFIXES openmpi NO_DEFAULT_PATH)
if(COLLC_COLL_HEADER)
  string(REGEX REPLACE "/ompi/mca/coll/coll.h$" "" internals ${COLLC_COLL_HEADER})
  pkg_check_modules(PMIX QUIET pmix) # the headers of Open MPI 5 include it
  list(APPEND internals ${PMIX_INCLUDE_DIRS})
  set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
  try_compile(fits_open_mpi SOURCES ${PROJECT_SOURCE_DIR}/runtime/dropin/front/component.c
              CMAKE_FLAGS "-DINCLUDE_DIRECTORIES=${PROJECT_SOURCE_DIR};${MPI_C_INCLUDE_DIRS};${internals}"
              COMPILE_DEFINITIONS -D_GNU_SOURCE OUTPUT_VARIABLE output NO_CACHE)
  unset(CMAKE_TRY_COMPILE_TARGET_TYPE)
  if(NOT fits_open_mpi)
    string(REGEX MATCH "[^\n]*error[^\n]*" error "${output}")
    message(NOTICE "The component does not build with this Open MPI, so the drop-in is a PMPI layer: ${error}")
  endif()
endif()
if(fits_open_mpi)
  collc_front_end(mca_coll_collc MODULE MPI::MPI_C component.c internal_types.c open_mpi_peers.c request.c roll_call.c
                  watch_messages.c)
  target_include_directories(mca_coll_collc SYSTEM PRIVATE ${internals})
  set_target_properties(mca_coll_collc PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/openmpi)
  # Its symbols are those of the MPI that loads it. A program that loaded MPI privately needs them named.
  list(GET MPI_C_LIBRARIES 0 mpi_library)
  cmake_path(GET mpi_library PARENT_PATH mpi_folder)
  find_library(COLLC_OPAL_LIBRARY open-pal HINTS ${mpi_folder} REQUIRED)
  target_link_libraries(mca_coll_collc PRIVATE ${COLLC_OPAL_LIBRARY} ${PMIX_LINK_LIBRARIES})
  collc_front_end(libcollc_mpi SHARED MPI::MPI_C abort.c enable_component.c)
  add_dependencies(libcollc_mpi mca_coll_collc)
else()
  collc_front_end(libcollc_mpi SHARED MPI::MPI_C ${pmpi_layer_sources})
endif()
set_target_properties(libcollc_mpi PROPERTIES OUTPUT_NAME collc_mpi SOVERSION ${COLLC_SOVERSION})
