#include "runtime/dropin/front/open_mpi.h"
// It must come first.
#include "ompi/communicator/communicator.h"
#include "ompi/mca/coll/base/coll_tags.h"
#include "ompi/mca/pml/pml.h"
#include "runtime/dropin/front/open_mpi_peers.h"
#include "runtime/dropin/front/roll_call.h"

#if OMPI_MAJOR_VERSION >= 5
#include "opal/mca/pmix/pmix-internal.h"
#define COLLC_MARK_SCOPE PMIX_GLOBAL
#define COLLC_MARK_TYPE PMIX_UINT64
#else
#include "opal/mca/pmix/pmix.h"
#define COLLC_MARK_SCOPE OPAL_PMIX_GLOBAL
#define COLLC_MARK_TYPE OPAL_UINT64
#endif

static char mark_key[] = "collc.mark";
/// No receive of a program matches a negative tag.
static const int tag = MCA_COLL_BASE_TAG_ALLGATHER;

bool collc_leave_mark(uint64_t mark) {
  int code = OPAL_ERROR;
  OPAL_MODEX_SEND_VALUE(code, COLLC_MARK_SCOPE, mark_key, &mark, COLLC_MARK_TYPE);
  return code == OPAL_SUCCESS;
}

#if OMPI_MAJOR_VERSION >= 5
static uint64_t fetch_mark(opal_process_name_t name, int seconds) {
  pmix_proc_t process;
  pmix_info_t limit;
  pmix_value_t* value = NULL;
  OPAL_PMIX_CONVERT_NAME(&process, &name);
  PMIX_INFO_LOAD(&limit, PMIX_TIMEOUT, &seconds, PMIX_INT);
  const bool is_found = PMIx_Get(&process, mark_key, &limit, 1, &value) == PMIX_SUCCESS && value != NULL;
  const uint64_t mark = is_found ? value->data.uint64 : 0;
  PMIX_INFO_DESTRUCT(&limit);
  if (value != NULL) PMIX_VALUE_RELEASE(value);
  return mark;
}
#else
static uint64_t fetch_mark(opal_process_name_t name, int seconds) {
  opal_list_t options;
  OBJ_CONSTRUCT(&options, opal_list_t);
  opal_value_t* limit = OBJ_NEW(opal_value_t);
  limit->key = strdup(OPAL_PMIX_TIMEOUT);
  limit->type = OPAL_INT;
  limit->data.integer = seconds;
  opal_list_append(&options, &limit->super);
  opal_value_t* value = NULL;
  const bool is_found = opal_pmix.get(&name, mark_key, &options, &value) == OPAL_SUCCESS && value != NULL;
  const uint64_t mark = is_found ? value->data.uint64 : 0;
  OPAL_LIST_DESTRUCT(&options);
  if (value != NULL) OBJ_RELEASE(value);
  return mark;
}
#endif

// A look at only what this host has already could miss a mark. So the launcher is asked to fetch it, and
// since that would wait for ever for one that is not there, it gets a generous limit.
static uint64_t mark_of(void* comm, int rank) {
  const int seconds = 3 + ompi_comm_size(comm) / 256;
  return fetch_mark(ompi_group_get_proc_name(((MPI_Comm)comm)->c_local_group, rank), seconds);
}

// If it fails, so does the receive.
static void send_int(void* comm, int rank, int value) {
  MCA_PML_CALL(send(&value, 1, MPI_INT, rank, tag, MCA_PML_BASE_SEND_STANDARD, comm));
}

static void receive_int(void* comm, int rank, int* value) {
  int received = 0;
  if (MCA_PML_CALL(recv(&received, 1, MPI_INT, rank, tag, comm, MPI_STATUS_IGNORE)) == OMPI_SUCCESS)
    *value = received;
}

bool collc_all_have_mark(MPI_Comm comm, uint64_t mark) {
  return collc_all_are_present(&(struct collc_roll_call){ompi_comm_rank(comm), ompi_comm_size(comm), mark,
                                                         comm, mark_of, send_int, receive_int});
}

static int exchange(const char* sent, int receiver, char* received, int sender, size_t bytes, MPI_Comm comm) {
  ompi_request_t* request = NULL;
  int code = MCA_PML_CALL(irecv(received, bytes, MPI_BYTE, sender, tag, comm, &request));
  if (code != OMPI_SUCCESS) return code;
  code = MCA_PML_CALL(send(sent, bytes, MPI_BYTE, receiver, tag, MCA_PML_BASE_SEND_STANDARD, comm));
  if (code != OMPI_SUCCESS) ompi_request_cancel(request);
  const int arrival = ompi_request_wait(&request, MPI_STATUS_IGNORE);
  return code != OMPI_SUCCESS ? code : arrival;
}

// Bruck's algorithm: a rank collects the blocks from its own on, twice as many in each round.
int collc_exchange_all(void* comm, const void* mine, void* all, int bytes) {
  const int rank = ompi_comm_rank(comm);
  const int size = ompi_comm_size(comm);
  const size_t block = bytes;
  char* collected = malloc(block * size);
  if (collected == NULL) return MPI_ERR_NO_MEM;
  memcpy(collected, mine, block);
  int code = OMPI_SUCCESS;
  for (int known = 1; known < size && code == OMPI_SUCCESS; known *= 2) {
    code = exchange(collected, (rank + size - known) % size, collected + known * block, (rank + known) % size,
                    (known < size - known ? known : size - known) * block, comm);
  }
  memcpy((char*)all + rank * block, collected, (size - rank) * block);
  memcpy(all, collected + (size - rank) * block, rank * block);
  free(collected);
  return code == OMPI_SUCCESS ? MPI_SUCCESS : MPI_ERR_OTHER;
}
