#include "runtime/preload/front/request.h"

#include <pthread.h>
#include <stdatomic.h>

struct request {
  ompi_request_t super;
  /// The bindings keep a call's types and operator here, in a layout whose header Open MPI does not install.
  void* retained[32];
  struct collc_operation* operation;
  /// Of a reduction, or null. MPI applies the operator for us, and the program may free both at any time.
  opal_object_t* op;
  opal_object_t* type;
  struct request* next;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;  // guards the list, which is in order of starting
static struct request* _Atomic first_pending = NULL;
static struct request* last_pending = NULL;

static void complete(struct request* request, enum collc_outcome outcome) {
  request->super.req_status.MPI_ERROR = outcome == collc_done ? MPI_SUCCESS : MPI_ERR_OTHER;
  ompi_request_complete(&request->super, true);
}

static void append(struct request* request) {
  request->next = NULL;
  if (last_pending != NULL) last_pending->next = request;
  if (last_pending == NULL) first_pending = request;
  last_pending = request;
}

static int start(size_t count, ompi_request_t** requests) {
  for (size_t i = 0; i < count; ++i) {
    struct request* request = (struct request*)requests[i];
    request->super.req_complete = REQUEST_PENDING;
    request->super.req_state = OMPI_REQUEST_ACTIVE;
    const enum collc_outcome outcome = collc_dropin->start(request->operation);
    if (outcome != collc_pending) {
      complete(request, outcome);
      continue;
    }
    pthread_mutex_lock(&mutex);
    append(request);
    pthread_mutex_unlock(&mutex);
  }
  return OMPI_SUCCESS;
}

static int free_request(ompi_request_t** handle) {
  struct request* request = (struct request*)*handle;
  if (!REQUEST_COMPLETE(&request->super)) return MPI_ERR_REQUEST;
  collc_dropin->discard(request->operation);
  if (request->op != NULL) {
    OBJ_RELEASE(request->op);
    OBJ_RELEASE(request->type);
  }
  OMPI_REQUEST_FINI(&request->super);
  OBJ_DESTRUCT(&request->super);
  free(request);
  *handle = MPI_REQUEST_NULL;
  return OMPI_SUCCESS;
}

static int cancel(ompi_request_t* request, int flag) {
  (void)request;
  (void)flag;
  return MPI_ERR_REQUEST;  // a collective cannot be cancelled
}

int collc_make_request(struct collc_operation* operation, const struct collc_arguments* arguments,
                       bool is_persistent, MPI_Comm comm, ompi_request_t** handle) {
  struct request* request = malloc(sizeof(*request));
  if (request == NULL) {
    collc_dropin->discard(operation);
    return OMPI_ERR_OUT_OF_RESOURCE;
  }
  memset(request->retained, 0, sizeof(request->retained));
  OBJ_CONSTRUCT(&request->super, ompi_request_t);
  OMPI_REQUEST_INIT(&request->super, is_persistent);
  request->super.req_type = OMPI_REQUEST_COLL;
  request->super.req_status = ompi_status_empty;
  request->super.req_start = start;
  request->super.req_free = free_request;
  request->super.req_cancel = cancel;
  request->super.req_mpi_object.comm = comm;
  request->operation = operation;
  request->op = (opal_object_t*)arguments->op;
  request->type = (opal_object_t*)arguments->sent.type;
  if (request->op != NULL) {
    OBJ_RETAIN(request->op);
    OBJ_RETAIN(request->type);
  }
  *handle = &request->super;
  return is_persistent ? OMPI_SUCCESS : start(1, handle);
}

int collc_progress_requests(void) {
  if (first_pending == NULL || pthread_mutex_trylock(&mutex) != 0) return 0;
  struct request* ended = NULL;
  struct request* next = first_pending;
  first_pending = last_pending = NULL;
  while (next != NULL) {
    struct request* request = next;
    next = request->next;
    const enum collc_outcome outcome = collc_dropin->test(request->operation);
    if (outcome == collc_pending) {
      append(request);
    } else {
      request->super.req_status.MPI_ERROR = outcome;
      request->next = ended;
      ended = request;
    }
  }
  pthread_mutex_unlock(&mutex);

  // Without the lock, since a request's callback may start another.
  int count = 0;
  for (; ended != NULL; ++count) {
    struct request* request = ended;
    ended = request->next;
    complete(request, request->super.req_status.MPI_ERROR);
  }
  return count;
}
