// MPI_Abort runs no exit handlers, and tells no component. So libcollc_mpi.so stands in for it.
#include <dlfcn.h>
#include <stdint.h>

#include "runtime/dropin/front/loader.h"

// The handle is an int in MPICH, and a pointer in Open MPI. One that is meant for either passes unharmed.
static int abort_by(const char* name, intptr_t comm, int code) {
  void* library = dlopen(COLLC_DROPIN_LIBRARY, RTLD_LAZY | RTLD_NOLOAD);
  const struct collc_dropin* dropin = library != NULL ? dlsym(library, "collc_dropin_functions") : NULL;
  if (dropin != NULL) dropin->note_abort(code);
  int (*next)(intptr_t, int) = collc_find_next(name);
  return next(comm, code);
}

// The C names differ from the symbols, which mpi.h declares with other types.
__attribute__((visibility("default"))) int collc_mpi_abort(intptr_t comm, int code) __asm__("MPI_Abort");
__attribute__((visibility("default"))) int collc_pmpi_abort(intptr_t comm, int code) __asm__("PMPI_Abort");

int collc_mpi_abort(intptr_t comm, int code) { return abort_by("MPI_Abort", comm, code); }
int collc_pmpi_abort(intptr_t comm, int code) { return abort_by("PMPI_Abort", comm, code); }
