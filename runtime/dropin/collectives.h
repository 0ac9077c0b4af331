// MPI's collectives as tables, from which both front ends make their functions. A row has the name in two
// spellings, the parameters up to the communicator, their names, and the fields of a `collc_arguments`.
// Whoever uses the parameters defines COLLC_COUNT, COLLC_DISPLACEMENT and COLLC_HANDLE(type).
#pragma once

#define COLLC_UNWRAP(...) __VA_ARGS__

#define COLLC_EVEN_PARAMETERS                                                                     \
  const void *sent, COLLC_COUNT sent_count, COLLC_HANDLE(MPI_Datatype) sent_type, void *received, \
      COLLC_COUNT count, COLLC_HANDLE(MPI_Datatype) type
#define COLLC_EVEN_NAMES sent, sent_count, sent_type, received, count, type
#define COLLC_EVEN_FIELDS                                         \
  .sent = {.data = sent, .count = sent_count, .type = sent_type}, \
  .received = {.data = received, .count = count, .type = type}

#define COLLC_GATHERV_PARAMETERS                                                                  \
  const void *sent, COLLC_COUNT sent_count, COLLC_HANDLE(MPI_Datatype) sent_type, void *received, \
      const COLLC_COUNT *counts, const COLLC_DISPLACEMENT *displacements, COLLC_HANDLE(MPI_Datatype) type
#define COLLC_GATHERV_NAMES sent, sent_count, sent_type, received, counts, displacements, type
#define COLLC_GATHERV_FIELDS                                      \
  .sent = {.data = sent, .count = sent_count, .type = sent_type}, \
  .received = {.data = received, .counts = counts, .displacements = displacements, .type = type}

#define COLLC_SCATTERV_PARAMETERS                                                       \
  const void *sent, const COLLC_COUNT *counts, const COLLC_DISPLACEMENT *displacements, \
      COLLC_HANDLE(MPI_Datatype) sent_type, void *received, COLLC_COUNT count,          \
      COLLC_HANDLE(MPI_Datatype) type
#define COLLC_SCATTERV_NAMES sent, counts, displacements, sent_type, received, count, type
#define COLLC_SCATTERV_FIELDS                                                                  \
  .sent = {.data = sent, .counts = counts, .displacements = displacements, .type = sent_type}, \
  .received = {.data = received, .count = count, .type = type}

// NOLINTBEGIN(bugprone-macro-parentheses): these arguments are types and field names
#define COLLC_ALLTOALL_PARAMETERS(Displacement, Type)                                                       \
  const void *sent, const COLLC_COUNT *sent_counts, const Displacement *sent_displacements, Type sent_type, \
      void *received, const COLLC_COUNT *counts, const Displacement *displacements, Type type
#define COLLC_ALLTOALL_NAMES \
  sent, sent_counts, sent_displacements, sent_type, received, counts, displacements, type
#define COLLC_ALLTOALL_FIELDS(field)                                            \
  .sent = {.data = sent,                                                        \
           .counts = sent_counts,                                               \
           .displacements = sent_displacements,                                 \
           .has_wide_displacements = sizeof(*sent_displacements) > sizeof(int), \
           .field = sent_type},                                                 \
  .received = {.data = received,                                                \
               .counts = counts,                                                \
               .displacements = displacements,                                  \
               .has_wide_displacements = sizeof(*displacements) > sizeof(int),  \
               .field = type}

#define COLLC_REDUCE_PARAMETERS(Count) \
  const void *sent, void *received, Count count, COLLC_HANDLE(MPI_Datatype) type, COLLC_HANDLE(MPI_Op) op
#define COLLC_REDUCE_NAMES sent, received, count, type, op
#define COLLC_REDUCE_FIELDS(field)                      \
  .sent = {.data = sent, .field = count, .type = type}, \
  .received = {.data = received, .field = count, .type = type}, .op = op
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
#define COLLC_WHOLE_COLLECTIVES(X) \
  X(allgather, Allgather, (COLLC_EVEN_PARAMETERS, ), (COLLC_EVEN_NAMES, ), (COLLC_EVEN_FIELDS)) \
  X(allgatherv, Allgatherv, (COLLC_GATHERV_PARAMETERS, ), (COLLC_GATHERV_NAMES, ), (COLLC_GATHERV_FIELDS)) \
  X(allreduce, Allreduce, (COLLC_REDUCE_PARAMETERS(COLLC_COUNT), ), (COLLC_REDUCE_NAMES, ), (COLLC_REDUCE_FIELDS(count))) \
  X(alltoall, Alltoall, (COLLC_EVEN_PARAMETERS, ), (COLLC_EVEN_NAMES, ), (COLLC_EVEN_FIELDS)) \
  X(alltoallv, Alltoallv, (COLLC_ALLTOALL_PARAMETERS(COLLC_DISPLACEMENT, COLLC_HANDLE(MPI_Datatype)), ), (COLLC_ALLTOALL_NAMES, ), \
    (COLLC_ALLTOALL_FIELDS(type))) \
  X(alltoallw, Alltoallw, (COLLC_ALLTOALL_PARAMETERS(COLLC_DISPLACEMENT, const MPI_Datatype*), ), (COLLC_ALLTOALL_NAMES, ), \
    (COLLC_ALLTOALL_FIELDS(types))) \
  X(bcast, Bcast, (void* data, COLLC_COUNT count, COLLC_HANDLE(MPI_Datatype) type, int root, ), (data, count, type, root, ), \
    (.sent = {.data = MPI_IN_PLACE}, .received = {.data = data, .count = count, .type = type}, .root = root)) \
  X(exscan, Exscan, (COLLC_REDUCE_PARAMETERS(COLLC_COUNT), ), (COLLC_REDUCE_NAMES, ), (COLLC_REDUCE_FIELDS(count))) \
  X(gather, Gather, (COLLC_EVEN_PARAMETERS, int root, ), (COLLC_EVEN_NAMES, root, ), \
    (COLLC_EVEN_FIELDS, .root = root)) \
  X(gatherv, Gatherv, (COLLC_GATHERV_PARAMETERS, int root, ), (COLLC_GATHERV_NAMES, root, ), \
    (COLLC_GATHERV_FIELDS, .root = root)) \
  X(reduce, Reduce, (COLLC_REDUCE_PARAMETERS(COLLC_COUNT), int root, ), (COLLC_REDUCE_NAMES, root, ), \
    (COLLC_REDUCE_FIELDS(count), .root = root)) \
  X(reduce_scatter, Reduce_scatter, (COLLC_REDUCE_PARAMETERS(const COLLC_COUNT*), ), (COLLC_REDUCE_NAMES, ), \
    (COLLC_REDUCE_FIELDS(counts))) \
  X(reduce_scatter_block, Reduce_scatter_block, (COLLC_REDUCE_PARAMETERS(COLLC_COUNT), ), (COLLC_REDUCE_NAMES, ), \
    (COLLC_REDUCE_FIELDS(count))) \
  X(scan, Scan, (COLLC_REDUCE_PARAMETERS(COLLC_COUNT), ), (COLLC_REDUCE_NAMES, ), (COLLC_REDUCE_FIELDS(count))) \
  X(scatter, Scatter, (COLLC_EVEN_PARAMETERS, int root, ), (COLLC_EVEN_NAMES, root, ), \
    (COLLC_EVEN_FIELDS, .root = root)) \
  X(scatterv, Scatterv, (COLLC_SCATTERV_PARAMETERS, int root, ), (COLLC_SCATTERV_NAMES, root, ), \
    (COLLC_SCATTERV_FIELDS, .root = root))

#define COLLC_NEIGHBOR_COLLECTIVES(X) \
  X(neighbor_allgather, Neighbor_allgather, (COLLC_EVEN_PARAMETERS, ), (COLLC_EVEN_NAMES, ), (COLLC_EVEN_FIELDS, .comm = comm)) \
  X(neighbor_allgatherv, Neighbor_allgatherv, (COLLC_GATHERV_PARAMETERS, ), (COLLC_GATHERV_NAMES, ), (COLLC_GATHERV_FIELDS, .comm = comm)) \
  X(neighbor_alltoall, Neighbor_alltoall, (COLLC_EVEN_PARAMETERS, ), (COLLC_EVEN_NAMES, ), (COLLC_EVEN_FIELDS, .comm = comm)) \
  X(neighbor_alltoallv, Neighbor_alltoallv, (COLLC_ALLTOALL_PARAMETERS(COLLC_DISPLACEMENT, COLLC_HANDLE(MPI_Datatype)), ), \
    (COLLC_ALLTOALL_NAMES, ), (COLLC_ALLTOALL_FIELDS(type), .comm = comm)) \
  X(neighbor_alltoallw, Neighbor_alltoallw, (COLLC_ALLTOALL_PARAMETERS(MPI_Aint, const MPI_Datatype*), ), \
    (COLLC_ALLTOALL_NAMES, ), (COLLC_ALLTOALL_FIELDS(types), .comm = comm))

#define COLLC_DATA_COLLECTIVES(X) COLLC_WHOLE_COLLECTIVES(X) COLLC_NEIGHBOR_COLLECTIVES(X)
#define COLLC_COLLECTIVES(X) COLLC_WHOLE_COLLECTIVES(X) X(barrier, Barrier, (), (), (.root = 0)) COLLC_NEIGHBOR_COLLECTIVES(X)
// clang-format on
