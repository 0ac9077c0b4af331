cmake_minimum_required(VERSION 3.25)
project(collc VERSION 1.2.0 LANGUAGES C CXX
        DESCRIPTION "Compile, verify, simulate and run collective communication")
set(COLLC_SOVERSION 2) # it rises whenever programs must be linked again

option(COLLC_BUILD_TESTS "Build the tests and benchmarks" OFF)
option(COLLC_BUILD_PYTHON "Build the Python package, as the tests do too" OFF)
option(COLLC_WARNINGS_AS_ERRORS "Build with -Werror" OFF)
option(CMAKE_UNITY_BUILD "Compile each target as one file: a first build is faster, and a small change slower" ON)
set(COLLC_SANITIZERS "" CACHE STRING "For -fsanitize, such as address,undefined")

include(tools/cmake/settings.cmake)
include(tools/cmake/dependencies.cmake)

add_subdirectory(algorithms)
add_subdirectory(compiler)
add_subdirectory(runtime)
add_subdirectory(sim)
add_subdirectory(tools)
if(COLLC_WITH_RUNTIME)
  include(tools/cmake/libraries.cmake)
endif()

include(tools/cmake/install.cmake)

if(COLLC_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
