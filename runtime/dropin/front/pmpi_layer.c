// A communicator is set up at its first blocking collective, and its state is kept as an attribute.
#include "runtime/dropin/front/pmpi_layer.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#include "runtime/dropin/front/error_class.h"
#include "runtime/dropin/front/pmpi_job.h"

/// It outlives its communicator, since a delete callback that runs after ours may still find it there.
struct attribute {
  struct collc_comm* state;  ///< null once the communicator is being freed
  struct attribute* next_unused;
};

static pthread_once_t started = PTHREAD_ONCE_INIT;
static const struct collc_dropin* dropin = NULL;
static int key = MPI_KEYVAL_INVALID;
static struct collc_comm* early_world = NULL;  // from MPI_Init, for its first collective

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;  // guards this queue
static struct attribute* oldest_unused = NULL;
static struct attribute* newest_unused = NULL;
static int unused = 0;

static struct attribute* take_attribute(void) {
  enum { kKept = 256 };
  struct attribute* attribute = NULL;
  pthread_mutex_lock(&mutex);
  if (unused > kKept) {
    attribute = oldest_unused;
    oldest_unused = attribute->next_unused;
    --unused;
  }
  pthread_mutex_unlock(&mutex);
  return attribute != NULL ? attribute : calloc(1, sizeof(*attribute));
}

static int on_free(MPI_Comm comm, int freed_key, void* value, void* extra) {
  (void)comm, (void)freed_key, (void)extra;
  struct attribute* attribute = value;
  if (attribute->state != NULL) dropin->release(attribute->state);
  *attribute = (struct attribute){NULL, NULL};
  pthread_mutex_lock(&mutex);
  *(unused++ > 0 ? &newest_unused->next_unused : &oldest_unused) = attribute;
  newest_unused = attribute;
  pthread_mutex_unlock(&mutex);
  return MPI_SUCCESS;
}

static void start(void) {
  dropin = collc_running_dropin();
  NEXT(PMPI_Comm_create_keyval)(MPI_COMM_NULL_COPY_FN, on_free, &key, NULL);  // a failure leaves it invalid
}

static bool is_running(MPI_Comm comm) {
  return collc_running_dropin() != NULL && comm != MPI_COMM_NULL && pthread_once(&started, start) == 0 &&
         key != MPI_KEYVAL_INVALID;
}

// It blocks, and so cannot be confused with the messages of an MPI_Comm_idup that is under way.
static int allgather(void* comm, const void* mine, void* all, int bytes) {
  return NEXT(PMPI_Allgather)(mine, bytes, MPI_BYTE, all, bytes, MPI_BYTE, *(MPI_Comm*)comm);
}

static enum collc_outcome health_of(__attribute__((unused)) MPI_Comm comm) {
  int is_revoked = 0;
#ifdef OMPI_HAVE_MPI_EXT_FTMPI
  if (NEXT(PMPIX_Comm_is_revoked)(comm, &is_revoked) != MPI_SUCCESS) return collc_failed;
#endif
  return is_revoked ? collc_revoked : collc_done;
}

static struct collc_comm* connect_ranks(MPI_Comm comm) {
  struct collc_host host = {.comm = comm,
                            .context = &comm,
                            .allgather = allgather,
                            .accepts = collc_accepts,
                            .health_of = health_of};
  int is_inter = 0;
  int length = 0;
  char name[MPI_MAX_OBJECT_NAME];
  if (NEXT(PMPI_Comm_rank)(comm, &host.rank) != MPI_SUCCESS ||
      NEXT(PMPI_Comm_size)(comm, &host.size) != MPI_SUCCESS ||
      NEXT(PMPI_Comm_test_inter)(comm, &is_inter) != MPI_SUCCESS ||
      NEXT(PMPI_Comm_get_name)(comm, name, &length) != MPI_SUCCESS || strcmp(name, "^collc") == 0)
    return NULL;
  if (comm == MPI_COMM_WORLD && early_world != NULL) return early_world;
  if (is_inter) return dropin->refuse(host.rank, "an intercommunicator");
  if (!collc_is_within_job(comm))
    return dropin->refuse(host.rank, "the communicator has processes of another job");
  return dropin->connect(&host);
}

/// False if it cannot be kept.
static bool find_state(MPI_Comm comm, struct collc_comm** state) {
  struct attribute* attribute = NULL;
  int found = 0;
  if (!is_running(comm) || NEXT(PMPI_Comm_get_attr)(comm, key, &attribute, &found) != MPI_SUCCESS)
    return true;
  if (!found) {
    if ((attribute = take_attribute()) == NULL) return false;
    attribute->state = connect_ranks(comm);
    if (NEXT(PMPI_Comm_set_attr)(comm, key, attribute) != MPI_SUCCESS) return false;
  }
  *state = attribute->state;
  return true;
}

void collc_connect_world(void) {
  if (is_running(MPI_COMM_WORLD)) early_world = connect_ranks(MPI_COMM_WORLD);
}

enum collc_outcome collc_run(MPI_Comm comm, const struct collc_arguments* arguments) {
  struct collc_comm* state = NULL;
#ifdef OMPI_HAVE_MPI_EXT_FTMPI
  if (is_running(comm) && health_of(comm) != collc_done)
    return collc_declined;  // MPI then says what is wrong
#endif
  if (!find_state(comm, &state)) return collc_failed;
  return state != NULL ? dropin->run(state, arguments) : collc_declined;
}

int collc_raise_error(MPI_Comm comm, enum collc_outcome failure) {
  NEXT(PMPI_Comm_call_errhandler)(comm, collc_error_class(failure));
  return collc_error_class(failure);
}

void collc_count_call(const char* function, const char* reason, MPI_Comm comm) {
  int rank = -1;
  if (is_running(comm) && collc_is_reporting() && NEXT(PMPI_Comm_rank)(comm, &rank) == MPI_SUCCESS &&
      rank == 0)
    dropin->count(function, reason);
}
