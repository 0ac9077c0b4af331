#include "runtime/dropin/front/pmpi_job.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime/dropin/front/hydra.h"
#include "runtime/dropin/front/roll_call.h"

static pthread_once_t loaded = PTHREAD_ONCE_INIT;
static pthread_once_t asked = PTHREAD_ONCE_INIT;
static const struct collc_dropin* loaded_dropin = NULL;
static bool has_left_mark = false;
static bool all_have_it = false;
static bool has_world = false;
static int world_rank = 0;

static pthread_mutex_t job_mutex = PTHREAD_MUTEX_INITIALIZER;  // guards the rest
static _Atomic int sessions = 0;
static MPI_Group job;
/// It has only this rank, and returns errors.
static MPI_Comm trial;

static void load(void) {
  if (NEXT(PMPI_Init) == NULL || !collc_check_mpi(collc_same_series)) return;
  loaded_dropin = collc_load_dropin(".");
  has_left_mark = loaded_dropin != NULL && collc_hydra_leave_mark(collc_mark(0));
}

void collc_before_start(void) { pthread_once(&loaded, load); }

/// With no store to ask, all depends on the launcher giving every rank the same environment.
static bool is_one_program(void) {
  const char* programs = getenv("OMPI_NUM_APP_CTX");
  if (programs == NULL || strtol(programs, NULL, 10) == 1) return true;
  if (world_rank == 0)
    fputs("collc: warning: collectives go to MPI, since the job's other programs may have no drop-in\n",
          stderr);
  return false;
}

// No rank of these has left MPI_Init, so none has a receive of the program's that could match.
static void send_int(void* context, int rank, int value) {
  (void)context;
  NEXT(PMPI_Send)(&value, 1, MPI_INT, rank, 0, MPI_COMM_WORLD);  // an error ends the program
}

static void receive_int(void* context, int rank, int* value) {
  (void)context;
  NEXT(PMPI_Recv)(value, 1, MPI_INT, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void ask_in_world(void) {
  const struct collc_roll_call call = {world_rank,          collc_hydra_size(), collc_mark(0), NULL,
                                       collc_hydra_mark_of, send_int,           receive_int};
  all_have_it = has_left_mark ? collc_all_are_present(&call) : call.size == 0 && is_one_program();
}

/// A session has no communicator on which to pass the news on, so each rank looks for every mark.
static void ask_without_world(void) {
  all_have_it = has_left_mark || (collc_hydra_size() == 0 && is_one_program());
  bool is_first_present = true;
  for (int rank = 0; has_left_mark && rank < collc_hydra_size(); ++rank) {
    const bool is_present = collc_hydra_mark_of(NULL, rank) == collc_mark(0);
    is_first_present &= !is_present || rank >= world_rank;
    if (!is_present && all_have_it && is_first_present) collc_warn_of_absence(rank);
    all_have_it &= is_present;
  }
}

void collc_after_init(void) {
  if (loaded_dropin == NULL || NEXT(PMPI_Comm_rank)(MPI_COMM_WORLD, &world_rank) != MPI_SUCCESS) return;
  // Under the default handler, an error in any of these ends the program.
  NEXT(PMPI_Comm_group)(MPI_COMM_WORLD, &job);
  NEXT(PMPI_Comm_dup)(MPI_COMM_SELF, &trial);
  NEXT(PMPI_Comm_set_errhandler)(trial, MPI_ERRORS_RETURN);
  ask_in_world();
  has_world = true;
  // COLLC_SCHEDULES is read now, before the program can change its directory.
  if (all_have_it) collc_connect_world();
}

#if MPI_VERSION >= 4
void collc_after_session_init(MPI_Session session) {
  if (loaded_dropin == NULL) return;
  pthread_mutex_lock(&job_mutex);
  MPI_Group self = MPI_GROUP_NULL;
  if (sessions++ == 0 && !has_world &&
      (NEXT(PMPI_Group_from_session_pset)(session, "mpi://WORLD", &job) != MPI_SUCCESS ||
       NEXT(PMPI_Group_rank)(job, &world_rank) != MPI_SUCCESS ||
       NEXT(PMPI_Group_from_session_pset)(session, "mpi://SELF", &self) != MPI_SUCCESS ||
       NEXT(PMPI_Comm_create_from_group)(self, "collc", MPI_INFO_NULL, MPI_ERRORS_RETURN, &trial) !=
           MPI_SUCCESS ||
       NEXT(PMPI_Group_free)(&self) != MPI_SUCCESS)) {
    fputs("collc: error: cannot set up the drop-in for a session\n", stderr);
    abort();  // the other ranks would wait for this one in their first collective
  }
  pthread_mutex_unlock(&job_mutex);
}

void collc_before_session_finalize(void) {
  if (loaded_dropin == NULL) return;
  pthread_mutex_lock(&job_mutex);
  if (--sessions == 0 && !has_world) {
    NEXT(PMPI_Comm_free)(&trial);  // a failure only leaks them
    NEXT(PMPI_Group_free)(&job);
  }
  pthread_mutex_unlock(&job_mutex);
}
#endif

const struct collc_dropin* collc_running_dropin(void) {
  int has_ended = 0;
  if (loaded_dropin == NULL || (has_world && (NEXT(PMPI_Finalized)(&has_ended) != MPI_SUCCESS || has_ended)))
    return NULL;
  if (!has_world && (sessions == 0 || pthread_once(&asked, ask_without_world) != 0)) return NULL;
  return all_have_it ? loaded_dropin : NULL;
}

bool collc_is_within_job(MPI_Comm comm) {
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Group others = MPI_GROUP_NULL;
  if (NEXT(PMPI_Comm_group)(comm, &group) != MPI_SUCCESS) return false;
  const bool is_within =
      NEXT(PMPI_Group_difference)(group, job, &others) == MPI_SUCCESS && others == MPI_GROUP_EMPTY;
  if (others != MPI_GROUP_NULL && others != MPI_GROUP_EMPTY) NEXT(PMPI_Group_free)(&others);
  NEXT(PMPI_Group_free)(&group);
  return is_within;
}

bool collc_accepts(MPI_Datatype type, MPI_Op op) {
  char nothing = 0;  // neither call touches it, since a lone rank broadcasts nothing
  pthread_mutex_lock(&job_mutex);
  const int code = op == MPI_OP_NULL ? NEXT(PMPI_Bcast)(&nothing, 1, type, 0, trial)
                                     : NEXT(PMPI_Allreduce)(MPI_IN_PLACE, &nothing, 0, type, op, trial);
  pthread_mutex_unlock(&job_mutex);
  return code == MPI_SUCCESS;
}

// Not in MPI_Finalize, whose callbacks may make more calls on some ranks than on others by then.
__attribute__((destructor)) static void report(void) {
  if (all_have_it) loaded_dropin->report(world_rank);
}
