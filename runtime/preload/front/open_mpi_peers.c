#include "runtime/preload/front/open_mpi.h"
// It must come first.
#include "ompi/communicator/communicator.h"
#include "ompi/mca/coll/base/coll_tags.h"
#include "ompi/mca/pml/pml.h"
#include "runtime/preload/front/open_mpi_peers.h"
#include "runtime/preload/front/roll_call.h"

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

static uint64_t mark_of(void* comm, int rank) {
  opal_process_name_t name = ompi_group_get_proc_name(((MPI_Comm)comm)->c_local_group, rank);
  uint64_t mark = 0;
  uint64_t* place = &mark;
  int code = OPAL_ERROR;
  OPAL_MODEX_RECV_VALUE_IMMEDIATE(code, mark_key, &name, &place, COLLC_MARK_TYPE);
  // The launcher then fetches another host's keys only on demand.
  if (code != OPAL_SUCCESS && !opal_pmix_collect_all_data)
    OPAL_MODEX_RECV_VALUE(code, mark_key, &name, &place, COLLC_MARK_TYPE);
  return code == OPAL_SUCCESS ? mark : 0;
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
