// Finds out whether every rank has the drop-in, as when only one of several programs was given it. A
// collective could not ask that: it would meet the first one of a rank without. So each rank that has the
// drop-in leaves a mark with the launcher before MPI starts, looks for those of its neighbours in a binary
// tree, and then speaks only to ranks that have one.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct collc_roll_call {
  int rank;
  int size;
  uint64_t mark;  ///< ranks with another cannot work with us
  void* context;
  /// 0 if that rank has left none.
  uint64_t (*mark_of)(void* context, int rank);
  /// `send` and `receive` block. A receive that fails leaves the value as it was.
  void (*send)(void* context, int rank, int value);
  void (*receive)(void* context, int rank, int* value);
};

/// The same on all ranks that have left a mark. Where it is false, one or a few of them have printed a
/// warning.
bool collc_all_are_present(const struct collc_roll_call* call);
void collc_warn_of_absence(int rank);
/// For a component of Open MPI with this priority; the PMPI layer has 0. It is never 0.
uint64_t collc_mark(int priority);
