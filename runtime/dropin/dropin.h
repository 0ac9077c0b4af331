// What libcollc_dropin offers its two front ends: the component of Open MPI, and the PMPI layer for other
// MPIs. They are C, as Open MPI's own headers are, and load the library only once the program uses MPI.
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "runtime/dropin/collectives.h"
#include "runtime/dropin/recording.h"

#define COLLC_ENUMERATOR(name, ...) collc_##name,
enum collc_function { COLLC_COLLECTIVES(COLLC_ENUMERATOR) collc_function_count };
#undef COLLC_ENUMERATOR

enum collc_mode { collc_blocking, collc_nonblocking, collc_persistent };

/// Every rank declines the same calls, and then leaves them to MPI. The rest are failures, which one rank has
/// printed.
enum collc_outcome {
  collc_done,
  collc_declined,
  collc_failed,
  collc_lost_rank,
  collc_mismatch,
  collc_revoked
};

/// A buffer argument. It has `count` or `counts`, and `type` or `types`.
struct collc_buffer {
  const void* data;
  MPI_Count count;
  const void* counts;
  const void* displacements;
  bool is_large;                ///< whether those two hold MPI_Count and MPI_Aint, and not int
  bool has_wide_displacements;  ///< MPI_Aint in any case
  MPI_Datatype type;
  const MPI_Datatype* types;
};

struct collc_arguments {
  enum collc_function function;
  struct collc_buffer sent;
  struct collc_buffer received;
  MPI_Op op;
  int root;
  MPI_Comm comm;  ///< of a neighbourhood collective, whose topology it has
};

typedef void collc_run_visitor(void* context, MPI_Aint offset, size_t bytes);  // NOLINT(modernize-use-using)

/// The ranks that connect, and the MPI that they live in.
struct collc_host {
  int rank;
  int size;
  MPI_Comm comm;
  void* context;
  /// MPI's own, and it blocks. Returns MPI's code.
  int (*allgather)(void* context, const void* mine, void* all, int bytes);
  /// Moves MPI's own messages. Returns whether it gives up the processor when there are none. May be null.
  bool (*progress)(void);  // NOLINT(modernize-redundant-void-arg)
  /// If MPI's own functions cannot describe the type, visits its runs of bytes and returns true. May be null.
  bool (*list_runs)(MPI_Datatype type, collc_run_visitor* visit, void* context);
  /// The size of a type whose items are plain runs of bytes, each right after the one before; else 0. It is
  /// far quicker than MPI's own functions, and may be null.
  size_t (*plain_size)(MPI_Datatype type);
  /// Whether MPI takes the type, and the operator on it unless that is MPI_OP_NULL. It is null where MPI has
  /// checked a call's arguments before we see them.
  bool (*accepts)(MPI_Datatype type, MPI_Op op);
  /// `collc_done`, unless an MPI that tolerates faults has revoked the communicator or lost one of its ranks.
  /// It must not make progress, and may be null.
  enum collc_outcome (*health_of)(MPI_Comm comm);
  bool sees_messages;  ///< those of the program itself, for a profile
};

struct collc_comm;
struct collc_operation;

/// Nothing here throws. Communicators are null only if memory has run out.
struct collc_dropin {
  /// Collective. If set-up fails, the result declines every call.
  struct collc_comm* (*connect)(const struct collc_host* host);
  /// Of some of `parent`'s ranks. It sends nothing. No two that exist at once have the same ranks and `id`.
  struct collc_comm* (*derive)(struct collc_comm* parent, MPI_Comm comm, const int* ranks, int size, int rank,
                               uint64_t id);
  /// One that declines every call, and counts it under this reason.
  struct collc_comm* (*refuse)(int rank, const char* reason);
  void (*release)(struct collc_comm* comm);

  enum collc_outcome (*run)(struct collc_comm* comm, const struct collc_arguments* arguments);
  /// For the other modes. If it is done, the operation can be started; a persistent one many times.
  enum collc_outcome (*prepare)(struct collc_comm* comm, const struct collc_arguments* arguments,
                                enum collc_mode mode, struct collc_operation** operation);
  /// `progress` later gives `request` back, with the outcome.
  void (*start)(struct collc_operation* operation, void* request);
  /// Does what all calls can do now. Then calls `finish` for each operation that has ended, and returns how
  /// many.
  int (*progress)(void (*finish)(void* request, enum collc_outcome outcome));
  /// Whether `progress` has messages to send although no operation is under way.
  bool (*holds_messages)(void);  // NOLINT(modernize-redundant-void-arg)
  void (*discard)(struct collc_operation* operation);

  /// Null unless the process records a profile, which it does from its first `connect`.
  const struct collc_recording* (*recording)(void);  // NOLINT(modernize-redundant-void-arg)
  /// For a call that a front end has left to MPI. Only a communicator's first rank counts its calls.
  void (*count)(const char* function, const char* reason);
  /// Prints what was counted since it last did, if COLLC_REPORT asks for that. A profile ends here.
  void (*report)(int world_rank);
  /// Before MPI_Abort: all ranks write their flight records and reports.
  void (*note_abort)(int code);
};
