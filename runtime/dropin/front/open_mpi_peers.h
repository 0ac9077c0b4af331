// How the component reaches other ranks with no help from any collective, which may be missing below us, or
// be one that leads back to us.
#pragma once

#include "runtime/dropin/dropin.h"

/// Before MPI's ranks exchange their addresses. Returns whether it could.
bool collc_leave_mark(uint64_t mark);
/// Collective among the ranks that have left a mark.
bool collc_all_have_mark(MPI_Comm comm, uint64_t mark);
/// As `collc_host::allgather`, with a communicator as the context.
int collc_exchange_all(void* comm, const void* mine, void* all, int bytes);
