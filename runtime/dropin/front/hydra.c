#include "runtime/dropin/front/hydra.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { kLongestLine = 1024 };

static char store[kLongestLine];

static int number_in(const char* variable) {
  const char* value = getenv(variable);
  return value != NULL ? (int)strtol(value, NULL, 10) : 0;
}

// Slurm has PMI_FD too, but may expect another version of the protocol on it.
int collc_hydra_size(void) {
  return number_in("PMI_FD") > 0 && number_in("MPI_LOCALNRANKS") > 0 ? number_in("PMI_SIZE") : 0;
}

int collc_hydra_rank(void) { return number_in("PMI_RANK"); }

/// Sends a line, and returns the value of `field` in the answer; null if it has none. The next call
/// overwrites it.
__attribute__((format(printf, 2, 3))) static const char* ask(const char* field, const char* format, ...) {
  static char answer[kLongestLine];
  const int socket = number_in("PMI_FD");
  va_list values;
  va_start(values, format);
  const int written = vdprintf(socket, format, values);
  va_end(values);
  if (written < 0) return NULL;
  size_t length = 0;
  while (length == 0 || answer[length - 1] != '\n') {
    const ssize_t got = read(socket, answer + length, sizeof(answer) - 1 - length);
    if (got == 0 || (got < 0 && errno != EINTR)) return NULL;
    if (got > 0) length += got;
  }
  answer[length] = '\0';
  char* value = strstr(answer, field);
  if (value == NULL) return NULL;
  value += strlen(field);
  value[strcspn(value, " \n")] = '\0';
  return value;
}

bool collc_hydra_leave_mark(uint64_t mark) {
  // A host's first greeting clears its store, so ours must come before the mark.
  if (collc_hydra_size() == 0 || ask(" rc=", "cmd=init pmi_version=1 pmi_subversion=1\n") == NULL)
    return false;
  const char* name = ask(" kvsname=", "cmd=get_my_kvsname\n");
  if (name == NULL) return false;
  snprintf(store, sizeof(store), "%s", name);
  const char* code =
      ask(" rc=", "cmd=put kvsname=%s key=collc-%d value=%" PRIu64 "\n", store, collc_hydra_rank(), mark);
  return code != NULL && strcmp(code, "0") == 0;
}

uint64_t collc_hydra_mark_of(void* context, int rank) {
  (void)context;
  const char* value = ask(" value=", "cmd=get kvsname=%s key=collc-%d\n", store, rank);
  return value != NULL ? strtoull(value, NULL, 10) : 0;
}
