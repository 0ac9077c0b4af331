# How every target is built.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${COLLC_WARNINGS_AS_ERRORS})

add_compile_options(-Wall -Wextra -fno-semantic-interposition)
add_compile_options(-ffunction-sections -fdata-sections) # so that a shared library keeps only what it uses
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict) # GCC 12 raises it inside std::string (GCC bug 105329)
endif()
if(COLLC_SANITIZERS)
  add_compile_options(-fsanitize=${COLLC_SANITIZERS} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${COLLC_SANITIZERS})
endif()

# The static library collc_NAME, from the given sources or else all .cc files of FOLDER but those in EXCEPT.
function(collc_library name)
  cmake_parse_arguments(arg "" "FOLDER" "SOURCES;EXCEPT;PUBLIC;PRIVATE" ${ARGN})
  if(NOT arg_SOURCES)
    file(GLOB arg_SOURCES CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${arg_FOLDER}/*.cc)
    list(REMOVE_ITEM arg_SOURCES ${arg_EXCEPT})
  endif()
  add_library(collc_${name} STATIC ${arg_SOURCES})
  target_include_directories(collc_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  if(IS_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${arg_FOLDER}/include)
    target_include_directories(collc_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/${arg_FOLDER}/include)
  endif()
  target_link_libraries(collc_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()

# GCC would clear each call's arguments with an instruction that takes a tenth of a short call to start.
# clang-tidy, which reads the compile commands, does not know the option.
function(collc_avoid_rep_stos target)
  if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND NOT CMAKE_EXPORT_COMPILE_COMMANDS)
    target_compile_options(${target} PRIVATE -mmemset-strategy=vector_loop:256:noalign,libcall:-1:noalign)
  endif()
endfunction()

# Writes FUNCTION.cc in the build folder. HEADER declares that function, which gives the files that match PATTERN.
function(collc_embed function header pattern)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${pattern})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(entries "")
  foreach(file IN LISTS files)
    file(READ ${file} text)
    string(APPEND entries "{\"${file}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  configure_file(${PROJECT_SOURCE_DIR}/tools/cmake/embedded_files.cc.in ${function}.cc @ONLY)
endfunction()
