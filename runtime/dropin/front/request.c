#include "runtime/dropin/front/request.h"

#include <stdatomic.h>

#include "runtime/dropin/front/error_class.h"

struct request {
  ompi_request_t super;
  /// The bindings keep a call's types and operator here, in a layout whose header Open MPI does not install.
  void* retained[32];
  struct collc_operation* operation;
  /// Of a reduction, or null. MPI applies the operator for us, and the program may free both at any time.
  opal_object_t* op;
  opal_object_t* type;
};

static atomic_long pending = 0;

static void complete(void* ended, enum collc_outcome outcome) {
  struct request* request = ended;
  --pending;
  request->super.req_status.MPI_ERROR = collc_error_class(outcome);
  ompi_request_complete(&request->super, true);
}

static int start(size_t count, ompi_request_t** requests) {
  for (size_t i = 0; i < count; ++i) {
    struct request* request = (struct request*)requests[i];
    request->super.req_complete = REQUEST_PENDING;
    request->super.req_state = OMPI_REQUEST_ACTIVE;
    ++pending;
    collc_dropin->start(request->operation, request);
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
  return pending > 0 || collc_dropin->holds_messages() ? collc_dropin->progress(complete) : 0;
}
