// The component `collc` of Open MPI's `coll` framework. It lies below the language bindings and below PMPI,
// so it sees Fortran's calls too, and profilers see all of them first.
#include "runtime/dropin/front/request.h"
// It must come first.
#include "ompi/communicator/communicator.h"
#include "ompi/mca/coll/coll.h"
#include "ompi/runtime/mpiruntime.h"
#include "opal/runtime/opal_progress.h"
#include "runtime/dropin/front/error_class.h"
#include "runtime/dropin/front/internal_types.h"
#include "runtime/dropin/front/loader.h"
#include "runtime/dropin/front/open_mpi_peers.h"
#include "runtime/dropin/front/roll_call.h"
#include "runtime/dropin/front/watch_messages.h"

const struct collc_dropin* collc_dropin = NULL;

static bool is_enabled = false;
static bool is_open = false;
static int priority = 90;
static int world_rank = 0;
static bool has_world = false;
/// Every other communicator is derived from it, which takes no messages. Null if we are not in use.
static struct collc_comm* world = NULL;

struct module {
  mca_coll_base_module_t super;
  mca_coll_base_comm_coll_t below;  ///< what the communicator would use without us
  struct collc_comm* state;
  bool is_of_a_session;  ///< it has no world to be derived from, and connects at its first blocking call
};

static bool is_mpi_running(void) {
  return ompi_mpi_state >= OMPI_MPI_STATE_INIT_COMPLETED &&
         ompi_mpi_state < OMPI_MPI_STATE_FINALIZE_PAST_COMM_SELF_DESTRUCT;
}

static bool progress(void) {
  opal_progress();
  return opal_progress_yield_when_idle;
}

static enum collc_outcome health_of(__attribute__((unused)) MPI_Comm comm) {
#if OPAL_ENABLE_FT_MPI
  if (ompi_comm_is_revoked(comm)) return collc_revoked;
  if (ompi_comm_coll_revoked(comm)) return collc_lost_rank;
#endif
  return collc_done;
}

/// Collective. Null if some rank does not have us.
static struct collc_comm* connect_ranks(MPI_Comm comm) {
  // MPI may have yet to decide on this. Where ranks share processors, each exchange would last a time slice.
  const bool yielded = opal_progress_set_yield_when_idle(true);
  const struct collc_host host = {.rank = ompi_comm_rank(comm),
                                  .size = ompi_comm_size(comm),
                                  .comm = comm,
                                  .context = comm,
                                  .allgather = collc_exchange_all,
                                  .progress = progress,
                                  .list_runs = collc_list_runs,
                                  .plain_size = collc_plain_size,
                                  .health_of = health_of,
                                  .sees_messages = comm == MPI_COMM_WORLD};
  struct collc_comm* state =
      collc_all_have_mark(comm, collc_mark(priority)) ? collc_dropin->connect(&host) : NULL;
  opal_progress_set_yield_when_idle(yielded);
  return state;
}

__attribute__((cold)) static enum collc_outcome run_in_session(struct module* self,
                                                               const struct collc_arguments* arguments,
                                                               MPI_Comm comm) {
  if (self->state == NULL && (self->state = connect_ranks(comm)) == NULL)
    self->state = collc_dropin->refuse(ompi_comm_rank(comm), "some rank does not have the drop-in");
  return self->state != NULL ? collc_dropin->run(self->state, arguments) : collc_failed;
}

static enum collc_outcome run(struct module* self, const struct collc_arguments* arguments, MPI_Comm comm) {
  if (self->is_of_a_session) return run_in_session(self, arguments, comm);
  return is_mpi_running() ? collc_dropin->run(self->state, arguments) : collc_declined;
}

/// False if the call is for MPI.
static bool take(const struct module* self, const struct collc_arguments* arguments, enum collc_mode mode,
                 MPI_Comm comm, ompi_request_t** request, int* code) {
  struct collc_operation* operation = NULL;
  const enum collc_outcome outcome = is_mpi_running() && !self->is_of_a_session
                                         ? collc_dropin->prepare(self->state, arguments, mode, &operation)
                                         : collc_declined;
  *code = outcome == collc_done
              ? collc_make_request(operation, arguments, mode == collc_persistent, comm, request)
              : collc_error_class(outcome);
  return outcome != collc_declined;
}

#define COLLC_COUNT int
#define COLLC_DISPLACEMENT int
#define COLLC_HANDLE(type) type
#define SELF ((struct module*)module)
#define BELOW(function, ...) SELF->below.coll_##function(__VA_ARGS__, SELF->below.coll_##function##_module)
/// A module that leaves a call to a lower one, as `han` does, may look for itself in the communicator, put
/// the other in its place, and call that. So for this call it is in our place.
#define SWAP_WITH_BELOW(function)                                                       \
  do {                                                                                  \
    SWAP(comm->c_coll->coll_##function, SELF->below.coll_##function);                   \
    SWAP(comm->c_coll->coll_##function##_module, SELF->below.coll_##function##_module); \
  } while (false)
#define SWAP(a, b)                  \
  do {                              \
    const __typeof__(a) kept = (a); \
    (a) = (b);                      \
    (b) = kept;                     \
  } while (false)
#define ARGUMENTS(name, fields) \
  &(struct collc_arguments) { .function = collc_##name, COLLC_UNWRAP fields }

#define DEFINE_COLLECTIVE(name, Name, parameters, names, fields)                                             \
  static int name(COLLC_UNWRAP parameters MPI_Comm comm, mca_coll_base_module_t* module) {                   \
    const enum collc_outcome outcome = run(SELF, ARGUMENTS(name, fields), comm);                             \
    if (outcome != collc_declined) return collc_error_class(outcome);                                        \
    SWAP_WITH_BELOW(name);                                                                                   \
    const int code = comm->c_coll->coll_##name(COLLC_UNWRAP names comm, comm->c_coll->coll_##name##_module); \
    SWAP_WITH_BELOW(name);                                                                                   \
    return code;                                                                                             \
  }                                                                                                          \
  static int i##name(COLLC_UNWRAP parameters MPI_Comm comm, MPI_Request* request,                            \
                     mca_coll_base_module_t* module) {                                                       \
    int code = 0;                                                                                            \
    return take(SELF, ARGUMENTS(name, fields), collc_nonblocking, comm, request, &code)                      \
               ? code                                                                                        \
               : BELOW(i##name, COLLC_UNWRAP names comm, request);                                           \
  }                                                                                                          \
  static int name##_init(COLLC_UNWRAP parameters MPI_Comm comm, MPI_Info info, MPI_Request* request,         \
                         mca_coll_base_module_t* module) {                                                   \
    int code = 0;                                                                                            \
    return take(SELF, ARGUMENTS(name, fields), collc_persistent, comm, request, &code)                       \
               ? code                                                                                        \
               : BELOW(name##_init, COLLC_UNWRAP names comm, info, request);                                 \
  }

COLLC_COLLECTIVES(DEFINE_COLLECTIVE)

static uint64_t id_of(MPI_Comm comm) {
#if OMPI_MAJOR_VERSION >= 5
  return comm->c_contextid.cid_base * 0x9e3779b97f4a7c15 + comm->c_contextid.cid_sub.u64;
#else
  return comm->c_contextid;
#endif
}

static bool is_within_job(MPI_Comm comm) {
  for (int rank = 0; rank < ompi_comm_size(comm); ++rank) {
    if (ompi_group_get_proc_name(comm->c_local_group, rank).jobid != OMPI_PROC_MY_NAME->jobid) return false;
  }
  return !OMPI_COMM_IS_INTER(comm);
}

static struct collc_comm* derive(MPI_Comm comm) {
  const int rank = ompi_comm_rank(comm);
  const int size = ompi_comm_size(comm);
  if (OMPI_COMM_IS_INTER(comm)) return collc_dropin->refuse(rank, "an intercommunicator");
  if (!is_within_job(comm))
    return collc_dropin->refuse(rank, "the communicator has processes of another job");
  int* ranks = malloc(size * sizeof(int));
  if (ranks == NULL) return NULL;
  for (int i = 0; i < size; ++i) ranks[i] = (int)ompi_group_get_proc_name(comm->c_local_group, i).vpid;
  struct collc_comm* state = collc_dropin->derive(world, comm, ranks, size, rank, id_of(comm));
  free(ranks);
  return state;
}

static struct collc_comm* state_of(MPI_Comm comm) {
  // MPI sends messages of its own while it sets a communicator up.
  const bool is_ours = comm->c_coll != NULL && comm->c_coll->coll_barrier_init == barrier_init;
  return is_ours ? ((struct module*)comm->c_coll->coll_barrier_init_module)->state : NULL;
}

#define IN_ALL_MODES(action, name) action(name) action(i##name) action(name##_init)

// Modules are enabled in rising priority, so the communicator now has the functions of those below us. We
// offer only those, since any call may have to go to one.
static int enable_module(mca_coll_base_module_t* module, MPI_Comm comm) {
  if (comm == MPI_COMM_WORLD) {
    has_world = true;
    world = connect_ranks(comm);
    if (world != NULL && collc_dropin->recording() != NULL)
      collc_watch_messages(collc_dropin->recording(), state_of);
  }
  SELF->is_of_a_session = !has_world && is_within_job(comm);
  if (!SELF->is_of_a_session) {
    if (world == NULL) return OMPI_ERR_NOT_AVAILABLE;
    if ((SELF->state = derive(comm)) == NULL) return OMPI_ERR_OUT_OF_RESOURCE;
  }
  // The communicator lets go of a module that we displace.
#define OFFER_ONE(function)                                                        \
  if (comm->c_coll->coll_##function != NULL) {                                     \
    module->coll_##function = (function);                                          \
    SELF->below.coll_##function = comm->c_coll->coll_##function;                   \
    SELF->below.coll_##function##_module = comm->c_coll->coll_##function##_module; \
    OBJ_RETAIN(SELF->below.coll_##function##_module);                              \
  }
#define OFFER(name, ...) IN_ALL_MODES(OFFER_ONE, name)
  COLLC_COLLECTIVES(OFFER)
  return OMPI_SUCCESS;
}

static void construct_module(struct module* module) {
  module->super.coll_module_enable = enable_module;
  memset(&module->below, 0, sizeof(module->below));
  module->state = NULL;
  module->is_of_a_session = false;
}

static void release_module(mca_coll_base_module_t* module) {
  if (module != NULL) OBJ_RELEASE(module);
}

static void destruct_module(struct module* module) {
  if (module->state != NULL) collc_dropin->release(module->state);
#define RELEASE_ONE(function) release_module(module->below.coll_##function##_module);
#define RELEASE(name, ...) IN_ALL_MODES(RELEASE_ONE, name)
  COLLC_COLLECTIVES(RELEASE)
}

typedef struct module collc_module_t;  // NOLINT(modernize-use-using)
static OBJ_CLASS_INSTANCE(collc_module_t, mca_coll_base_module_t, construct_module, destruct_module);

// Whoever sets this hint chooses among MPI's own components, as `han` does for the communicators that it
// works with.
static bool prefers_others(MPI_Comm comm) {
  int length = 0;
  int is_set = 0;
  return comm->super.s_info != NULL &&
         opal_info_get_valuelen(comm->super.s_info, "ompi_comm_coll_preference", &length, &is_set) ==
             OPAL_SUCCESS &&
         is_set;
}

static mca_coll_base_module_t* query_communicator(MPI_Comm comm, int* offered_priority) {
  if (prefers_others(comm)) return NULL;
  *offered_priority = priority;
  return (mca_coll_base_module_t*)OBJ_NEW(collc_module_t);
}

static int query_process(bool has_progress_threads, bool has_mpi_threads) {
  (void)has_progress_threads;
  (void)has_mpi_threads;
  return is_open ? OMPI_SUCCESS : OMPI_ERR_NOT_AVAILABLE;
}

// It comes before the ranks exchange their addresses, and our mark travels with those. A rank that cannot
// load us leaves none.
static int open_component(void) {
  if (!is_enabled || priority < 0 || !collc_check_mpi(collc_same_release)) return OMPI_SUCCESS;
  if (collc_dropin == NULL && (collc_dropin = collc_load_dropin("..")) == NULL) return OMPI_SUCCESS;
  if (opal_progress_register(collc_progress_requests) != OPAL_SUCCESS) return OMPI_SUCCESS;
  is_open = collc_leave_mark(collc_mark(priority));
  if (!is_open) opal_progress_unregister(collc_progress_requests);
  world_rank = (int)OMPI_PROC_MY_NAME->vpid;
  return OMPI_SUCCESS;
}

static int close_component(void) {
  if (!is_open) return OMPI_SUCCESS;
  opal_progress_unregister(collc_progress_requests);
  collc_stop_watching_messages();
  if (world != NULL) collc_dropin->release(world);
  world = NULL;
  is_open = has_world = false;
  collc_dropin->report(world_rank);
  return OMPI_SUCCESS;
}

static int register_parameters(void);

__attribute__((visibility("default"))) const mca_coll_base_component_t mca_coll_collc_component = {
    .collm_version =
        {
#if OMPI_MAJOR_VERSION >= 5
            MCA_COLL_BASE_VERSION_2_4_0,
#else
            MCA_COLL_BASE_VERSION_2_0_0,
#endif
            .mca_component_name = "collc",
            MCA_BASE_MAKE_VERSION(component, OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION, OMPI_RELEASE_VERSION),
            .mca_open_component = open_component, .mca_close_component = close_component,
            .mca_register_component_params = register_parameters},
    .collm_init_query = query_process,
    .collm_comm_query = query_communicator};

/// The drop-in reads its settings from the environment, where a variable that is set outranks its parameter.
static bool register_variables(const mca_base_component_t* component) {
  static struct {
    const char* name;
    const char* variable;
    const char* help;
    char* value;
  } parameters[] = {
      {"schedules", "COLLC_SCHEDULES", "A folder of schedules and tuning tables", NULL},
      {"network", "COLLC_NETWORK", "A network file or preset, by which algorithms are chosen", NULL},
      {"profile", "COLLC_PROFILE", "A folder in which each rank records its calls", NULL},
      {"progress", "COLLC_PROGRESS", "calls, or thread to move calls while the program computes", NULL},
      {"transport", "COLLC_TRANSPORT", "auto, shm, tag, am or rma", NULL},
      {"timeout", "COLLC_TIMEOUT", "Seconds without progress after which a call fails", NULL},
      {"flight_records", "COLLC_FLIGHT_RECORDS",
       "A folder for each rank's last calls after a failure, or off", NULL},
      {"disable", "COLLC_DISABLE", "The calls to leave to MPI", NULL},
      {"report", "COLLC_REPORT", "1 to print at the end what served each call", NULL},
  };
  for (size_t i = 0; i < sizeof(parameters) / sizeof(parameters[0]); ++i) {
    if (mca_base_component_var_register(component, parameters[i].name, parameters[i].help,
                                        MCA_BASE_VAR_TYPE_STRING, NULL, 0, 0, OPAL_INFO_LVL_3,
                                        MCA_BASE_VAR_SCOPE_ALL_EQ, &parameters[i].value) < 0)
      return false;
    if (is_enabled && parameters[i].value != NULL &&
        setenv(parameters[i].variable, parameters[i].value, 0) != 0)
      return false;
  }
  return true;
}

static int register_parameters(void) {
  const mca_base_component_t* component = &mca_coll_collc_component.collm_version;
  const int enable = mca_base_component_var_register(
      component, "enable", "Whether collc runs the collectives; all ranks must agree", MCA_BASE_VAR_TYPE_BOOL,
      NULL, 0, 0, OPAL_INFO_LVL_3, MCA_BASE_VAR_SCOPE_ALL_EQ, &is_enabled);
  const int rank = mca_base_component_var_register(component, "priority", "Priority of the collc component",
                                                   MCA_BASE_VAR_TYPE_INT, NULL, 0, 0, OPAL_INFO_LVL_6,
                                                   MCA_BASE_VAR_SCOPE_ALL_EQ, &priority);
  return enable < 0 || rank < 0 || !register_variables(component) ? OMPI_ERROR : OMPI_SUCCESS;
}
