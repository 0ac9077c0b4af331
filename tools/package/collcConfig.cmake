# Gives collc::collc, with MPI if there is one, and collc::collc_offload.
find_package(MPI QUIET COMPONENTS CXX)
include("${CMAKE_CURRENT_LIST_DIR}/collcTargets.cmake")
