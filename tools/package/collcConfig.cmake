# Gives collc::collc, for MPI programs, and collc::collc_offload, which needs no MPI.
find_package(MPI QUIET COMPONENTS CXX)
include("${CMAKE_CURRENT_LIST_DIR}/collcTargets.cmake")
