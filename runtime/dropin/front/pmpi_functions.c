// What libcollc_mpi.so exports under an MPI that takes no components. It stands in for the PMPI names, so
// that it lies below any profiler and sees the calls of every language.
#include "runtime/dropin/front/pmpi_job.h"

// MPICH's handles are ints, and Open MPI's are pointers. A call that is meant for the other must pass
// unharmed.
#ifdef OPEN_MPI
#define COLLC_HANDLE(type) type
#else
#define COLLC_HANDLE(type) intptr_t
#endif

// The C name differs from the symbol, which mpi.h declares with other types.
#define EXPORT(name, parameters)                                                   \
  __attribute__((visibility("default"))) int our_##name parameters __asm__(#name); \
  int our_##name parameters
#define HIDDEN(name) NEXT_NAMED(our_##name, #name)

// NOLINTBEGIN(bugprone-macro-parentheses): `names` is a list of arguments, with its parentheses.

// If the next MPI name is not just MPI's alias of its PMPI name, it is a profiler's, which will call ours.
#define DEFINE_PLAIN_NAME(Name, parameters, names)                                                       \
  EXPORT(MPI_##Name, parameters) {                                                                       \
    return HIDDEN(MPI_##Name) != HIDDEN(PMPI_##Name) ? HIDDEN(MPI_##Name) names : our_PMPI_##Name names; \
  }

#define DEFINE_COUNTED(Name, reason, parameters, names) \
  EXPORT(PMPI_##Name, parameters) {                     \
    collc_count_call("MPI_" #Name, reason, comm);       \
    return HIDDEN(PMPI_##Name) names;                   \
  }                                                     \
  DEFINE_PLAIN_NAME(Name, parameters, names)

#define DEFINE_START(Name, afterwards, parameters, names) \
  EXPORT(PMPI_##Name, parameters) {                       \
    collc_before_start();                                 \
    const int code = HIDDEN(PMPI_##Name) names;           \
    if (code == MPI_SUCCESS) (afterwards);                \
    return code;                                          \
  }                                                       \
  DEFINE_PLAIN_NAME(Name, parameters, names)
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_START(Init, collc_after_init(), (int* argc, char*** argv), (argc, argv))
DEFINE_START(Init_thread, collc_after_init(), (int* argc, char*** argv, int required, int* provided),
             (argc, argv, required, provided))

#if MPI_VERSION >= 4
DEFINE_START(Session_init, collc_after_session_init(*session),
             (COLLC_HANDLE(MPI_Info) info, COLLC_HANDLE(MPI_Errhandler) handler, MPI_Session* session),
             (info, handler, session))

EXPORT(PMPI_Session_finalize, (MPI_Session * session)) {
  collc_before_session_finalize();
  return HIDDEN(PMPI_Session_finalize)(session);
}
DEFINE_PLAIN_NAME(Session_finalize, (MPI_Session * session), (session))
#endif

#define COMM COLLC_HANDLE(MPI_Comm) comm
#define NOT_BLOCKING "only blocking calls are taken, except as a component of Open MPI"

#if MPI_VERSION >= 4
#define DEFINE_PERSISTENT(Name, parameters, names)                                                   \
  DEFINE_COUNTED(Name, NOT_BLOCKING,                                                                 \
                 (COLLC_UNWRAP parameters COMM, COLLC_HANDLE(MPI_Info) info, MPI_Request * request), \
                 (COLLC_UNWRAP names comm, info, request))
#else
#define DEFINE_PERSISTENT(Name, parameters, names)
#endif

#define DEFINE_NOT_BLOCKING(suffix, name, Name, parameters, names)                                     \
  DEFINE_COUNTED(I##name##suffix, NOT_BLOCKING, (COLLC_UNWRAP parameters COMM, MPI_Request * request), \
                 (COLLC_UNWRAP names comm, request))                                                   \
  DEFINE_PERSISTENT(Name##_init##suffix, parameters, names)

#define DEFINE_COLLECTIVE(suffix, name, Name, parameters, names, fields)                        \
  EXPORT(PMPI_##Name##suffix, (COLLC_UNWRAP parameters COMM)) {                                 \
    struct collc_arguments arguments = {.function = collc_##name, COLLC_UNWRAP fields};         \
    arguments.sent.is_large = arguments.received.is_large = sizeof(COLLC_COUNT) > sizeof(int);  \
    const enum collc_outcome outcome = collc_run(comm, &arguments);                             \
    if (outcome == collc_declined) return HIDDEN(PMPI_##Name##suffix)(COLLC_UNWRAP names comm); \
    return outcome == collc_done ? MPI_SUCCESS : collc_raise_error(comm, outcome);              \
  }                                                                                             \
  DEFINE_PLAIN_NAME(Name##suffix, (COLLC_UNWRAP parameters COMM), (COLLC_UNWRAP names comm))    \
  DEFINE_NOT_BLOCKING(suffix, name, Name, parameters, names)

#define COLLC_COUNT int
#define COLLC_DISPLACEMENT int
#define DEFINE_ORDINARY(...) DEFINE_COLLECTIVE(, __VA_ARGS__)
COLLC_COLLECTIVES(DEFINE_ORDINARY)

// One rank's call with large counts may match another's with ints, so both must be taken.
#if MPI_VERSION >= 4
#undef COLLC_COUNT
#undef COLLC_DISPLACEMENT
#define COLLC_COUNT MPI_Count
#define COLLC_DISPLACEMENT MPI_Aint
#define DEFINE_LARGE(...) DEFINE_COLLECTIVE(_c, __VA_ARGS__)
COLLC_DATA_COLLECTIVES(DEFINE_LARGE)
#endif
