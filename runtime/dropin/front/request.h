// Open MPI's requests for our non-blocking and persistent operations. MPI's own progress moves them.
#pragma once

#include "runtime/dropin/front/open_mpi.h"
// It must come first.
#include "ompi/request/request.h"
#include "runtime/dropin/dropin.h"

/// Set before any request is made.
extern const struct collc_dropin* collc_dropin;

/// Takes the operation over, and unless it is persistent starts it. Returns Open MPI's code.
int collc_make_request(struct collc_operation* operation, const struct collc_arguments* arguments,
                       bool is_persistent, MPI_Comm comm, ompi_request_t** handle);

/// For `opal_progress_register`.
int collc_progress_requests(void);
