# The shared libraries that users link or preload. Each is made of the static ones, and exports only what MAP lists.
function(collc_shared_library target file)
  cmake_parse_arguments(arg "" "MAP" "WHOLE" ${ARGN})
  add_library(${target} SHARED)
  foreach(part IN LISTS arg_WHOLE)
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:${part}>)
  endforeach()
  target_link_libraries(${target} PRIVATE ${arg_WHOLE})
  # Never unloaded, since the context and its thread last as long as the process.
  target_link_options(${target} PRIVATE
    LINKER:--version-script=${arg_MAP} LINKER:--gc-sections LINKER:--as-needed LINKER:-z,nodelete)
  target_compile_features(${target} INTERFACE cxx_std_20)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${file} EXPORT_NAME ${file} LINK_DEPENDS ${arg_MAP}
                        SOVERSION ${COLLC_SOVERSION})
endfunction()

collc_shared_library(libcollc collc WHOLE collc_api collc_core MAP ${CMAKE_CURRENT_LIST_DIR}/public.map)
collc_shared_library(libcollc_offload collc_offload WHOLE collc_client MAP ${CMAKE_CURRENT_LIST_DIR}/public.map)
if(COLLC_WITH_MPI)
  include(${CMAKE_CURRENT_LIST_DIR}/dropin.cmake)
  collc_shared_library(libcollc_main collc_main WHOLE collc_harness MAP ${PROJECT_SOURCE_DIR}/runtime/harness/main.map)
else()
  target_compile_definitions(libcollc INTERFACE COLLC_NO_MPI)
endif()

# The public headers, gathered in build/include as they are in an installation.
file(GLOB COLLC_PUBLIC_HEADERS CONFIGURE_DEPENDS compiler/*/include/collc/*.h runtime/*/include/collc/*.h)
foreach(header IN LISTS COLLC_PUBLIC_HEADERS)
  cmake_path(GET header FILENAME name)
  configure_file(${header} include/collc/${name} COPYONLY)
endforeach()
configure_file(tools/package/version.h.in include/collc/version.h @ONLY)
list(APPEND COLLC_PUBLIC_HEADERS ${PROJECT_BINARY_DIR}/include/collc/version.h)
