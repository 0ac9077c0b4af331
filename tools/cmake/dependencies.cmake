find_package(Boost 1.74 REQUIRED CONFIG)
find_package(CLI11 2.1 REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(hwy 1 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(pugixml 1.11 REQUIRED)
find_package(Threads REQUIRED)
find_package(tomlplusplus 3 REQUIRED)

# A laptop can do without these two.
find_package(PkgConfig)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(UCX IMPORTED_TARGET ucx>=1.13)
endif()
if(UCX_FOUND) # else do not ask: FindMPI fails outright on an MPI that lacks its headers
  find_package(MPI COMPONENTS C)
endif()

if(UCX_FOUND AND MPI_FOUND)
  set(COLLC_WITH_RUNTIME ON)
else()
  set(COLLC_WITH_RUNTIME OFF)
  message(NOTICE "Without both UCX and MPI, only collc and collsim are built. "
                 "Left out: collrun, libcollc and libcollc_mpi.")
endif()
