// The front end for an MPI that takes no components.
#pragma once

#include <stddef.h>

#include "runtime/dropin/front/loader.h"

/// The definition that comes after ours, looked up once. Thus nothing binds this library to an MPI.
#define NEXT_NAMED(function, name)                                     \
  ({                                                                   \
    static void* _Atomic next;                                         \
    void* definition = next;                                           \
    if (definition == NULL) next = definition = collc_find_next(name); \
    (__typeof__(function)*)definition;                                 \
  })
#define NEXT(function) NEXT_NAMED(function, #function)

/// Collective.
void collc_connect_world(void);
/// Under another MPI than ours, these two look at no argument.
enum collc_outcome collc_run(MPI_Comm comm, const struct collc_arguments* arguments);
void collc_count_call(const char* function, const char* reason, MPI_Comm comm);

/// Calls the communicator's error handler, and returns the code.
int collc_raise_error(MPI_Comm comm, enum collc_outcome failure);
