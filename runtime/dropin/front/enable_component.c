// libcollc_mpi.so under Open MPI. It tells MPI, which is not yet running, to load and use our component.
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/dropin/front/loader.h"

__attribute__((constructor)) static void enable_component(void) {
  static const char path_variable[] = "OMPI_MCA_mca_base_component_path";
  char folder[PATH_MAX];
  char* path = NULL;
  if (!collc_check_mpi(collc_same_release) || !collc_find_own_folder(folder) ||
      strlen(folder) + sizeof("/openmpi") > sizeof(folder))
    return;
  // Open MPI searches no further than the first folder that is missing, as the user's usually is.
  if (access(strncat(folder, "/openmpi", sizeof(folder) - strlen(folder) - 1), X_OK) != 0) {
    fprintf(stderr, "collc: warning: collectives go to MPI, since %s is missing\n", folder);
    return;
  }
  const char* others = getenv(path_variable);
  if (asprintf(&path, "%s:%s", folder, others != NULL ? others : "SYSTEM_DEFAULT:USER_DEFAULT") < 0) return;
  // A parent that had this library too has set it already.
  if (others == NULL || strncmp(others, path, strcspn(path, ":") + 1) != 0) setenv(path_variable, path, 1);
  free(path);
  setenv("OMPI_MCA_coll_collc_enable", "1", 0);
}
