// The key-value store of MPICH's launcher, by version 1 of PMI's wire protocol. MPI has the same socket, so
// no other thread may be starting MPI or spawning processes meanwhile.
#pragma once

#include <stdbool.h>
#include <stdint.h>

/// Before MPI starts, which then spreads the mark. False if the launcher is another, or refuses.
bool collc_hydra_leave_mark(uint64_t mark);
/// 0 if that rank of the job has left none. It takes no context.
uint64_t collc_hydra_mark_of(void* context, int rank);
/// The job's, or 0 under another launcher.
int collc_hydra_size(void);
int collc_hydra_rank(void);
