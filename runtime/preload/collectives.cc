// The MPI functions that libcollc_mpi.so takes over. Whether a call goes to MPI instead depends only on what
// all ranks know alike, or on arguments that are erroneous anyway.
#include <fmt/core.h>

#include "runtime/kernels/data_type.h"
#include "runtime/mpi/mpi_bootstrap.h"
#include "runtime/mpi/mpi_types.h"
#include "runtime/preload/preload.h"
#include "runtime/preload/typed_buffer.h"

namespace collc::preload {
namespace {

/// Why a call goes to MPI; null if it was handled.
using Fallback = const char*;
constexpr Fallback kHandled = nullptr;
constexpr Fallback kInvalid = "invalid arguments";

/// An MPI buffer argument.
struct Typed {
  const void* buffer;
  int count;
  MPI_Datatype type;

  bool is_valid() const { return count >= 0 && type != MPI_DATATYPE_NULL && buffer != MPI_IN_PLACE; }
};

/// The buffers of a call, with the counts of one block.
struct Buffers {
  Typed sent{};
  Typed received{};
  int root = 0;
};

/// How many blocks of each buffer this rank has.
std::pair<int, int> blocks_of(Function function, const CommState& state, const Buffers& buffers) {
  const int all = state.size();
  const int at_root = state.rank() == buffers.root ? 1 : 0;
  const std::array<std::pair<int, int>, kFunctions.size()> blocks{
      {{1, 1},
       {1, at_root},
       {0, 1},
       {all, buffers.sent.buffer == MPI_IN_PLACE ? all : 1},
       {1, all},
       {1, at_root * all},
       {at_root * all, 1},
       {all, all},
       {0, 0}}};
  return blocks[function];
}

/// MPI may know nothing of devices, so it gets copies of their memory.
template <class Theirs>
int call_on_host(Function function, const CommState& state, const Buffers& buffers, Theirs theirs) {
  const auto mirror = [](Typed typed, int blocks) {
    return HostMirror(typed.buffer, typed.is_valid() ? static_cast<std::size_t>(typed.count) * blocks : 0,
                      typed.type);
  };
  const auto [sent_blocks, received_blocks] = blocks_of(function, state, buffers);
  const HostMirror sent = mirror(buffers.sent, sent_blocks);
  const HostMirror received = mirror(buffers.received, received_blocks);
  sent.load();
  received.load();
  const int code = theirs(sent.buffer(), received.buffer());
  received.store();
  return code;
}

template <class Ours, class Theirs>
int intercept(Function function, MPI_Comm communicator, const Buffers& buffers, Ours ours, Theirs theirs) {
  try {
    if (CommState* state = state_of(communicator)) {
      const Fallback reason = state->refusal().empty() ? ours(*state) : state->refusal().c_str();
      if (reason == kHandled) return MPI_SUCCESS;
      state->note_fallback(function, reason);
      if (reason != kInvalid && !state->is_inter()) return call_on_host(function, *state, buffers, theirs);
    }
  } catch (const std::exception& error) {
    fmt::print(stderr, "collc: error in {}: {}\n", kFunctions[function], error.what());
    PMPI_Comm_call_errhandler(communicator, MPI_ERR_OTHER);
    return MPI_ERR_OTHER;
  }
  return theirs(buffers.sent.buffer, const_cast<void*>(buffers.received.buffer));
}

Fallback run_reduction(CommState& state, Function function, CollectiveKind kind, const Buffers& buffers,
                       MPI_Op mpi_op) {
  const auto& [sent, count, mpi_type] = buffers.sent;
  void* received = const_cast<void*>(buffers.received.buffer);
  const int root = buffers.root;
  const std::optional<DataType> type = type_from_mpi(mpi_type);
  const std::optional<ReduceOp> op = op_from_mpi(mpi_op);
  if (!op) return "the operator is not predefined";
  if (!type) return "the datatype is not one of C's";
  if (!applies(*op, *type) || to_mpi(*op, *type) == MPI_OP_NULL) return kInvalid;
  const bool has_output = kind != CollectiveKind::reduce || state.rank() == root;
  const bool in_place = sent == MPI_IN_PLACE;
  if (count < 0 || root < 0 || root >= state.size() || (has_output ? received == MPI_IN_PLACE : in_place))
    return kInvalid;

  const bool scatters = kind == CollectiveKind::reduce_scatter;
  const std::size_t block_bytes = count * size_of(*type);
  // MPI forbids passing one buffer as both, but Open MPI lets it pass for one element,
  // and programs rely on that.
  const bool shares = in_place || (has_output && sent == received && count > 0);
  void* output =
      shares && scatters ? static_cast<std::byte*>(received) + state.rank() * block_bytes : received;
  state.run(function, {kind,
                       root,
                       shares ? Placement::in_place : Placement::out_of_place,
                       {shares ? received : sent, output, static_cast<std::size_t>(count), *type, *op}});
  if (output != received)
    copy_bytes_between_kinds(received, output, block_bytes);  // MPI wants the result at the start
  return kHandled;
}

void run_bytes(CommState& state, Function function, CollectiveKind kind, int root, bool in_place,
               const void* input, void* output, std::size_t block_bytes) {
  state.run(function, {kind,
                       root,
                       in_place ? Placement::in_place : Placement::out_of_place,
                       {input, output, block_bytes, DataType::uint8}});
}

/// Only the root may know of this mistake, so it cannot be left to MPI.
void require_equal_blocks(const TypedBuffer& sent, const TypedBuffer& received) {
  if (sent.block_bytes() == received.block_bytes()) return;
  throw UsageError(fmt::format("this rank sends blocks of {} bytes, but receives blocks of {}",
                               sent.block_bytes(), received.block_bytes()));
}

Fallback run_broadcast(CommState& state, Typed data, int root) {
  if (!data.is_valid() || root < 0 || root >= state.size()) return kInvalid;
  const TypedBuffer buffer(data.buffer, data.count, data.type, 1);
  if (state.rank() == root) buffer.pack(0, 1);
  run_bytes(state, kBcast, CollectiveKind::broadcast, root, true, buffer.block(0), buffer.block(0),
            buffer.block_bytes());
  if (state.rank() != root) buffer.unpack();
  return kHandled;
}

/// Allgather, gather and alltoall: in place, the input lies in the output.
Fallback run_collection(CommState& state, Function function, CollectiveKind kind, const Buffers& buffers) {
  const auto& [sent, received, root] = buffers;
  const bool has_output = kind != CollectiveKind::gather || state.rank() == root;
  const bool in_place = has_output && sent.buffer == MPI_IN_PLACE;
  if (root < 0 || root >= state.size() || (!in_place && !sent.is_valid()) ||
      (has_output && !received.is_valid()))
    return kInvalid;
  const int input_blocks = kind == CollectiveKind::alltoall ? state.size() : 1;
  const TypedBuffer output(received.buffer, received.count, received.type, has_output ? state.size() : 0);
  const TypedBuffer separate(sent.buffer, sent.count, sent.type, in_place ? 0 : input_blocks);
  if (has_output && !in_place) require_equal_blocks(separate, output);

  const TypedBuffer& input = in_place ? output : separate;
  const int first = in_place && kind != CollectiveKind::alltoall ? state.rank() : 0;
  input.pack(first, input_blocks);
  run_bytes(state, function, kind, root, in_place, input.block(first), output.block(0), input.block_bytes());
  output.unpack();
  return kHandled;
}

Fallback run_scatter(CommState& state, const Buffers& buffers) {
  const auto& [sent, received, root] = buffers;
  const bool is_root = state.rank() == root;
  const bool in_place = is_root && received.buffer == MPI_IN_PLACE;
  if (root < 0 || root >= state.size() || (is_root && !sent.is_valid()) ||
      (!in_place && !received.is_valid()))
    return kInvalid;
  const TypedBuffer input(sent.buffer, sent.count, sent.type, is_root ? state.size() : 0);
  const TypedBuffer output(received.buffer, received.count, received.type, in_place ? 0 : 1);
  if (is_root && !in_place) require_equal_blocks(input, output);
  input.pack(0, state.size());
  run_bytes(state, kScatter, CollectiveKind::scatter, root, in_place, input.block(0),
            in_place ? input.block(root) : output.block(0), (is_root ? input : output).block_bytes());
  output.unpack();
  return kHandled;
}

Fallback run_barrier(CommState& state) {
  state.run(kBarrier, state.barrier_call());
  return kHandled;
}

}  // namespace
}  // namespace collc::preload

using collc::CollectiveKind;
using namespace collc::preload;

int MPI_Allreduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm) {
  const Buffers buffers{{sendbuf, count, datatype}, {recvbuf, count, datatype}};
  return intercept(
      kAllreduce, comm, buffers,
      [&](CommState& c) { return run_reduction(c, kAllreduce, CollectiveKind::allreduce, buffers, op); },
      [&](const void* in, void* out) { return PMPI_Allreduce(in, out, count, datatype, op, comm); });
}

int MPI_Reduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op, int root,
               MPI_Comm comm) {
  const Buffers buffers{{sendbuf, count, datatype}, {recvbuf, count, datatype}, root};
  return intercept(
      kReduce, comm, buffers,
      [&](CommState& c) { return run_reduction(c, kReduce, CollectiveKind::reduce, buffers, op); },
      [&](const void* in, void* out) { return PMPI_Reduce(in, out, count, datatype, op, root, comm); });
}

int MPI_Reduce_scatter_block(const void* sendbuf, void* recvbuf, int recvcount, MPI_Datatype datatype,
                             MPI_Op op, MPI_Comm comm) {
  const Buffers buffers{{sendbuf, recvcount, datatype}, {recvbuf, recvcount, datatype}};
  return intercept(
      kReduceScatterBlock, comm, buffers,
      [&](CommState& c) {
        return run_reduction(c, kReduceScatterBlock, CollectiveKind::reduce_scatter, buffers, op);
      },
      [&](const void* in, void* out) {
        return PMPI_Reduce_scatter_block(in, out, recvcount, datatype, op, comm);
      });
}

int MPI_Bcast(void* buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm) {
  const Buffers buffers{{}, {buffer, count, datatype}, root};
  return intercept(
      kBcast, comm, buffers, [&](CommState& c) { return run_broadcast(c, buffers.received, root); },
      [&](const void* /*in*/, void* out) { return PMPI_Bcast(out, count, datatype, root, comm); });
}

int MPI_Allgather(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount,
                  MPI_Datatype recvtype, MPI_Comm comm) {
  const Buffers buffers{{sendbuf, sendcount, sendtype}, {recvbuf, recvcount, recvtype}};
  return intercept(
      kAllgather, comm, buffers,
      [&](CommState& c) { return run_collection(c, kAllgather, CollectiveKind::allgather, buffers); },
      [&](const void* in, void* out) {
        return PMPI_Allgather(in, sendcount, sendtype, out, recvcount, recvtype, comm);
      });
}

int MPI_Alltoall(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount,
                 MPI_Datatype recvtype, MPI_Comm comm) {
  const Buffers buffers{{sendbuf, sendcount, sendtype}, {recvbuf, recvcount, recvtype}};
  return intercept(
      kAlltoall, comm, buffers,
      [&](CommState& c) { return run_collection(c, kAlltoall, CollectiveKind::alltoall, buffers); },
      [&](const void* in, void* out) {
        return PMPI_Alltoall(in, sendcount, sendtype, out, recvcount, recvtype, comm);
      });
}

int MPI_Gather(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount,
               MPI_Datatype recvtype, int root, MPI_Comm comm) {
  const Buffers buffers{{sendbuf, sendcount, sendtype}, {recvbuf, recvcount, recvtype}, root};
  return intercept(
      kGather, comm, buffers,
      [&](CommState& c) { return run_collection(c, kGather, CollectiveKind::gather, buffers); },
      [&](const void* in, void* out) {
        return PMPI_Gather(in, sendcount, sendtype, out, recvcount, recvtype, root, comm);
      });
}

int MPI_Scatter(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount,
                MPI_Datatype recvtype, int root, MPI_Comm comm) {
  const Buffers buffers{{sendbuf, sendcount, sendtype}, {recvbuf, recvcount, recvtype}, root};
  return intercept(
      kScatter, comm, buffers, [&](CommState& c) { return run_scatter(c, buffers); },
      [&](const void* in, void* out) {
        return PMPI_Scatter(in, sendcount, sendtype, out, recvcount, recvtype, root, comm);
      });
}

int MPI_Barrier(MPI_Comm comm) {
  return intercept(kBarrier, comm, {}, run_barrier,
                   [&](const void* /*in*/, void* /*out*/) { return PMPI_Barrier(comm); });
}
