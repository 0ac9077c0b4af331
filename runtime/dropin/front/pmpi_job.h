// Whether the PMPI layer is in use in this job, which it finds out while MPI starts.
#pragma once

#include "runtime/dropin/front/pmpi_layer.h"

/// Round MPI_Init and its kin.
void collc_before_start(void);
void collc_after_init(void);
#if MPI_VERSION >= 4
void collc_after_session_init(MPI_Session session);
void collc_before_session_finalize(void);
#endif

/// Null unless MPI is running, and every rank of the job has the drop-in.
const struct collc_dropin* collc_running_dropin(void);
/// The processes of another job may not have it.
bool collc_is_within_job(MPI_Comm comm);
/// As `collc_host::accepts`.
bool collc_accepts(MPI_Datatype type, MPI_Op op);
