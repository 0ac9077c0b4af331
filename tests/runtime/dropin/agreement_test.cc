// Seeded calls of every function, in every mode. The result must be that of MPI's own algorithms, to the
// byte, in the gaps and padding too.
#include <numeric>
#include <random>

#include "runtime/device/device.h"
#include "tests/runtime/dropin/ranks.h"

namespace collc::test {
namespace {

using Ints = std::vector<int>;

enum class Function {
  allgather,
  allgatherv,
  alltoall,
  alltoallv,
  alltoallw,
  bcast,
  gather,
  gatherv,
  scatter,
  scatterv,
  barrier,
  allreduce,
  reduce,
  reduce_scatter,
  reduce_scatter_block,
  scan,
  exscan
};
enum class Mode { blocking, nonblocking, persistent };

/// One way to describe 4 ints. None spans more than `kQuadInts`.
struct Quad {
  MPI_Datatype type;
  int count;
};
constexpr int kQuadInts = 10;

struct Reduction {
  MPI_Datatype type;
  MPI_Op op;
  int ints;  ///< in one item's extent
};

/// A buffer of quads, or of a reduction's items, with one block for each rank.
struct Blocks {
  MPI_Datatype type{};
  int count = 0;
  Ints counts, displacements, byte_displacements;
  std::vector<MPI_Datatype> types;
};

/// The composition of x -> a x + b, which does not commute. `kStep` ints lie between a and b.
template <int kStep>
void compose(void* earlier, void* later, int* count, MPI_Datatype*) {
  const auto* f = static_cast<const unsigned*>(earlier);
  auto* g = static_cast<unsigned*>(later);
  for (int i = 0; i < *count; ++i, f += kStep + 1, g += kStep + 1) {
    g[kStep] += g[0] * f[kStep];
    g[0] *= f[0];
  }
}

/// For a structure of a short and an int, with a gap after the short and maybe after the int.
template <int kInts>
void add_padded(void* earlier, void* later, int* count, MPI_Datatype*) {
  struct Item {
    short first;
    std::array<int, kInts - 1> rest;
  };
  for (int i = 0; i < *count; ++i) {
    Item& sum = static_cast<Item*>(later)[i];
    sum.first = static_cast<short>(sum.first + static_cast<Item*>(earlier)[i].first);
    sum.rest[0] += static_cast<Item*>(earlier)[i].rest[0];
  }
}

/// For ints that lie two apart.
void add_every_other(void* earlier, void* later, int* count, MPI_Datatype*) {
  for (int i = 0; i < 2 * *count; i += 2) static_cast<int*>(later)[i] += static_cast<int*>(earlier)[i];
}

class Agreement : public ::testing::Test {
 protected:
  Agreement() {
    MPI_Op_create(compose<1>, 0, &ops_[0]);
    MPI_Op_create(compose<2>, 0, &ops_[1]);
    MPI_Op_create(add_padded<2>, 1, &ops_[2]);
    MPI_Op_create(add_padded<3>, 1, &ops_[3]);
    MPI_Op_create(add_every_other, 1, &ops_[4]);
    const std::array ones{1, 1, 1, 1};
    const std::array<MPI_Aint, 4> places{0, 4, 12, 16};
    const std::array<MPI_Datatype, 2> fields{MPI_SHORT, MPI_INT};
    const std::vector<MPI_Datatype> four_ints(4, MPI_INT);
    MPI_Datatype padded = types_.make(MPI_Type_create_struct, 2, ones.data(), places.data(), fields.data());
    const std::array backwards{3, 2, 1, 0};
    const std::array sizes{2, 4}, lengths{2, 2}, starts{0, 1};
    quads_ = {
        {MPI_INT, 4},
        {MPI_INT, 4},
        {MPI_2INT, 2},
        {types_.make(MPI_Type_create_resized,
                     types_.make(MPI_Type_create_struct, 4, ones.data(), places.data(), four_ints.data()), 0,
                     28),
         1},
        {types_.make(MPI_Type_contiguous, 4, MPI_INT), 1},
        {types_.make(MPI_Type_vector, 2, 2, 3, MPI_INT), 1},
        {types_.make(MPI_Type_create_resized, MPI_INT, 0, 8), 4},
        {types_.make(MPI_Type_create_indexed_block, 4, 1, backwards.data(), MPI_INT), 1},
        {types_.make(MPI_Type_create_subarray, 2, sizes.data(), lengths.data(), starts.data(), MPI_ORDER_C,
                     MPI_INT),
         1}};
    // The inputs are small ints. As floats they are denormal, so that their sums are exact too.
    reductions_ = {{MPI_INT, MPI_SUM, 1},
                   {MPI_FLOAT, MPI_SUM, 1},
                   {MPI_DOUBLE, MPI_MAX, 2},
                   {MPI_UNSIGNED_LONG, MPI_PROD, 2},
                   {MPI_AINT, MPI_MIN, 2},
                   {MPI_INTEGER, MPI_BXOR, 1},
                   {MPI_2INTEGER, MPI_MAXLOC, 2},
                   {MPI_2INT, MPI_MINLOC, 2},
                   {MPI_COMPLEX, MPI_SUM, 2},
                   {MPI_DOUBLE_PRECISION, MPI_MIN, 2},
                   {MPI_2INT, ops_[0], 2},
                   {types_.make(MPI_Type_vector, 2, 1, 2, MPI_INT), ops_[1], 3},
                   {MPI_DOUBLE_INT, MPI_MAXLOC, 4},
                   {MPI_LONG_INT, MPI_MINLOC, 4},
                   {MPI_SHORT_INT, MPI_MAXLOC, 2},
                   {MPI_FLOAT_INT, MPI_MINLOC, 2},
                   {MPI_SHORT_INT, ops_[2], 2},
                   {padded, ops_[2], 2},
                   {types_.make(MPI_Type_create_resized, padded, 0, 12), ops_[3], 3},
                   {types_.make(MPI_Type_create_resized, MPI_INT, 0, 8), ops_[4], 2}};
    pairs_ = {{MPI_DOUBLE_INT, 1}, {MPI_SHORT_INT, 2}, {MPI_LONG_DOUBLE_INT, 1}, {padded, 3}};
  }
  ~Agreement() override {
    for (MPI_Op& op : ops_) MPI_Op_free(&op);
  }

  /// Our call has its buffers on the device, if one is given.
  void compare_one(MPI_Comm comm, MPI_Comm plain, Device* device = nullptr) {
    draw(rank_in(comm), size_of(comm));
    std::array<Ints, 2> ours{random_ints(room_), random_ints(room_)};
    std::array<Ints, 2> theirs = ours;
    const Ints before = ours[1];
    call(Mode::blocking, theirs[0].data(), theirs[1].data(), plain);
    if (device == nullptr) {
      call(mode_, ours[0].data(), ours[1].data(), comm);
    } else {
      const std::size_t bytes = room_ * sizeof(int);
      const std::array copies{device->allocate(bytes), device->allocate(bytes)};
      for (const int i : {0, 1}) copy_bytes_between_kinds(copies[i].get(), ours[i].data(), bytes);
      call(mode_, copies[0].get(), copies[1].get(), comm);
      for (const int i : {0, 1}) copy_bytes_between_kinds(ours[i].data(), copies[i].get(), bytes);
    }
    restore_padding(theirs[1], before);
    for (auto* buffers : {&ours, &theirs}) (*buffers)[1].resize(defined_ints(rank_in(comm)));
    ASSERT_TRUE(ours == theirs) << "function " << static_cast<int>(function_) << ", mode "
                                << static_cast<int>(mode_) << ", count " << count_ << ", root " << root_
                                << ", in place " << in_place_;
  }

  std::mt19937 own_{static_cast<unsigned>(rank_in())};

 private:
  bool is(std::initializer_list<Function> functions) const {
    return std::ranges::count(functions, function_) > 0;
  }

  /// A random stretch of one long draw, since drawing afresh would take longer than the calls do.
  Ints random_ints(std::size_t count) {
    while (drawn_.size() <= 2 * count) drawn_.push_back(static_cast<int>(own_() % 5 + (own_() % 3 << 16)));
    const int* first = &drawn_[own_() % (drawn_.size() - count)];
    return {first, first + count};
  }

  /// MPI's own reductions may write over the padding of a pair. Ours must not.
  void restore_padding(Ints& result, Ints before) const {
    if (function_ < Function::allreduce) return;
    const int items = static_cast<int>(room_) / reduction_.ints;
    int position = 0;
    Ints packed(room_);
    const int bytes = static_cast<int>(room_ * sizeof(int));
    MPI_Pack(result.data(), items, reduction_.type, packed.data(), bytes, &position, MPI_COMM_SELF);
    MPI_Unpack(packed.data(), bytes, &(position = 0), before.data(), items, reduction_.type, MPI_COMM_SELF);
    result = before;
  }

  void draw(int rank, int ranks) {
    using enum Function;
    function_ = static_cast<Function>(shared_() % 17);
    mode_ = static_cast<Mode>(shared_() % 3);
    reduction_ = reductions_[shared_() % reductions_.size()];
    count_ = static_cast<int>(shared_() % (shared_() % 25 == 0 ? 20'000 : shared_() % 4 == 0 ? 3 : 20));
    root_ = static_cast<int>(shared_() % ranks);
    // Bit r says whether rank r is in place. MPICH lets ranks differ only where the standard does.
    std::uint64_t placements = shared_() % 2 == 0 ? 0 : ~std::uint64_t{0};
    const std::uint64_t mixed = shared_();
#ifdef OPEN_MPI
    const bool may_mix = !is({alltoall, alltoallv, alltoallw});
#else
    const bool may_mix = is({scan, exscan});
#endif
    if (may_mix && shared_() % 2 == 0) placements = mixed;
    in_place_ =
        (placements >> rank & 1) != 0 && (rank == root_ || !is({gather, gatherv, scatter, scatterv, reduce}));
#ifndef OPEN_MPI
    if (mode_ != Mode::blocking)
      in_place_ = false;  // these calls are MPICH's own, and its MPI_Ialltoallw then fails
#endif
    room_ = std::size_t{kQuadInts} * (count_ + 1) * ranks;

    // It is symmetric, as a call in place needs.
    const std::uint64_t seed = shared_();
    const auto between = [&](int a, int b) {
      return static_cast<int>((seed >> (a + b) % 8) * (a * b + 1) % (count_ + 1));
    };
    const bool is_pairwise = is({alltoallv, alltoallw});
    Ints counts(ranks);
    for (int peer = 0; peer < ranks; ++peer) counts[peer] = between(is_pairwise ? rank : 0, peer);
    own_count_ = counts[rank];
    reduced_counts_ = counts;
    const std::size_t pair = shared_() % (4 * pairs_.size());
    const auto any_quad = [&] {
      return pair < pairs_.size() ? pairs_[pair] : quads_[own_() % quads_.size()];
    };
    for (Blocks* blocks : {&sent_, &received_}) {
      const Quad quad = any_quad();
      *blocks = {quad.type, quad.count, {}, {}, {}, {}};
      for (int peer = 0; peer < ranks; ++peer) {
        const Quad own = function_ == alltoallw ? any_quad() : quad;
        const int place = (ranks - 1 - peer) * (count_ + 1);
        blocks->counts.push_back(counts[peer] * own.count);
        blocks->displacements.push_back(place * own.count);
        blocks->byte_displacements.push_back(place * kQuadInts * static_cast<int>(sizeof(int)));
        blocks->types.push_back(own.type);
      }
    }
  }

  /// Of the output. MPI says nothing of the rest.
  std::size_t defined_ints(int rank) const {
    if (function_ == Function::exscan && rank == 0) return 0;
    if (in_place_ && function_ == Function::reduce_scatter)
      return std::size_t{1} * own_count_ * reduction_.ints;
    return in_place_ && function_ == Function::reduce_scatter_block
               ? std::size_t{1} * count_ * reduction_.ints
               : room_;
  }

  void call(Mode mode, void* in, void* out, MPI_Comm comm) {
    const void* source = in_place_ ? MPI_IN_PLACE : in;
    void* target = in_place_ ? MPI_IN_PLACE : out;
    const auto& [type, op, ints] = reduction_;
    const Blocks &s = sent_, &r = received_;
    const auto run = [&](auto blocking, auto nonblocking, auto persistent, auto... arguments) {
      MPI_Request request = MPI_REQUEST_NULL;
      if (mode == Mode::blocking) blocking(arguments..., comm);
      if (mode == Mode::nonblocking) nonblocking(arguments..., comm, &request);
      if (mode == Mode::persistent) persistent(arguments..., comm, MPI_INFO_NULL, &request);
      if (mode == Mode::persistent) MPI_Start(&request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
      if (mode == Mode::persistent) MPI_Request_free(&request);
    };
    // clang-format off
#define CASE(name, Name, ...) \
  case Function::name: return run(MPI_##Name, MPI_I##name, PERSISTENT(Name) __VA_OPT__(, ) __VA_ARGS__);
    const int *counts = r.counts.data(), *places = r.displacements.data();
    switch (function_) {
      CASE(allgather, Allgather, source, count_ * s.count, s.type, out, count_ * r.count, r.type)
      CASE(allgatherv, Allgatherv, source, own_count_ * s.count, s.type, out, counts, places, r.type)
      CASE(alltoall, Alltoall, source, count_ * s.count, s.type, out, count_ * r.count, r.type)
      CASE(alltoallv, Alltoallv, source, s.counts.data(), s.displacements.data(), s.type, out, counts, places, r.type)
      CASE(alltoallw, Alltoallw, source, s.counts.data(), s.byte_displacements.data(), s.types.data(),
                                 out, counts, r.byte_displacements.data(), r.types.data())
      CASE(bcast, Bcast, out, count_ * r.count, r.type, root_)
      CASE(gather, Gather, source, count_ * s.count, s.type, out, count_ * r.count, r.type, root_)
      CASE(gatherv, Gatherv, source, own_count_ * s.count, s.type, out, counts, places, r.type, root_)
      CASE(scatter, Scatter, in, count_ * s.count, s.type, target, count_ * r.count, r.type, root_)
      CASE(scatterv, Scatterv, in, s.counts.data(), s.displacements.data(), s.type,
                               target, own_count_ * r.count, r.type, root_)
      CASE(barrier, Barrier)
      CASE(allreduce, Allreduce, source, out, count_, type, op)
      CASE(reduce, Reduce, source, out, count_, type, op, root_)
      CASE(reduce_scatter, Reduce_scatter, source, out, reduced_counts_.data(), type, op)
      CASE(reduce_scatter_block, Reduce_scatter_block, source, out, count_, type, op)
      CASE(scan, Scan, source, out, count_, type, op)
      CASE(exscan, Exscan, source, out, count_, type, op)
    }
#undef CASE
    // clang-format on
  }

  std::mt19937 shared_{7};
  Datatypes types_;
  std::array<MPI_Op, 5> ops_{};
  std::vector<Quad> quads_;
  std::vector<Quad> pairs_;  ///< no other type describes their bytes, so all ranks have the same
  std::vector<Reduction> reductions_;

  // The call that was drawn.
  Function function_{};
  Mode mode_{};
  Reduction reduction_{};
  int count_ = 0, own_count_ = 0, root_ = 0;
  bool in_place_ = false;
  Ints reduced_counts_;
  Blocks sent_, received_;
  std::size_t room_ = 0;
  Ints drawn_;
};

TEST_F(Agreement, OnSeveralCommunicators) {
  const int rank = rank_in();
  std::array<MPI_Comm, 4> comms{MPI_COMM_WORLD};
  MPI_Comm_dup(MPI_COMM_WORLD, &comms[1]);
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &comms[2]);
  MPI_Comm_split(MPI_COMM_WORLD, rank == 0 ? 1 : 0, rank, &comms[3]);
  for (MPI_Comm comm : comms) {
    const PlainMpiCommunicator plain(comm);
    const char* calls = std::getenv("CALLS");
    for (int i = calls != nullptr ? std::stoi(calls) : 700; i > 0 && !HasFailure(); --i)
      compare_one(comm, plain.get());
  }
  for (int i = 1; i < 4; ++i) MPI_Comm_free(&comms[rank % 2 == 0 ? i : 4 - i]);  // in different orders
}

using OnDevice = Agreement;

TEST_F(OnDevice, AgreesWithMpiOnHostCopies) {
  Device& device = open_device(0);
  for (MPI_Comm comm : {MPI_COMM_WORLD, MPI_COMM_SELF}) {
    const PlainMpiCommunicator plain(comm);
    for (int i = 0; i < 400 && !HasFailure(); ++i)
      compare_one(comm, plain.get(), own_() % 8 == 0 ? nullptr : &device);
  }
}

}  // namespace
}  // namespace collc::test
