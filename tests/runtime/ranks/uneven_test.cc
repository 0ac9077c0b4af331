// What the differential test cannot show of uneven calls and operators: their errors, and their pace.
#include <numeric>

#include "collc/communicator.h"
#include "compiler/support/text.h"
#include "tests/runtime/ranks/world.h"

namespace collc::test {
namespace {

using ::testing::Each;
using ::testing::HasSubstr;

/// It needs three ranks or more.
class Uneven : public ::testing::Test {
 protected:
  /// A rank that only sends may finish the call, and learns of the error in its next.
  std::string error_in(const std::function<void()>& call) {
    return error_of<MismatchError>([&] {
      call();
      world_.barrier();
    });
  }

  Communicator world_{MPI_COMM_WORLD};
  int rank_ = world_.rank();
  int size_ = world_.size();
  std::vector<int> input_ = std::vector<int>(200'000, rank_);
  std::vector<int> output_ = std::vector<int>(200'000, -1);
};

TEST_F(Uneven, AWrongCountNamesBothRanks) {
  for (const auto& [sends, expects] : {std::pair{7, 9}, {0, 5}, {5, 0}, {100'001, 100'000}}) {
    world_ = Communicator(MPI_COMM_WORLD);
    std::vector<int> sent(size_, 1);
    std::vector<int> received(size_, 1);
    if (rank_ == 2) sent[1] = sends;
    if (rank_ == 1) received[2] = expects;
    const std::string error = error_in([&] { world_.alltoallv(input_, sent, output_, received); });
    EXPECT_THAT(error,
                HasSubstr("ranks 2 and 1 disagree on a count: rank 2 sends " + counted(sends, "element")));
    EXPECT_THAT(error, HasSubstr("but rank 1 expects " + with_commas(expects)));
  }
}

TEST_F(Uneven, AWrongCountInAGatherNamesBothRanks) {
  const std::span own = std::span(input_).first(rank_ == 2 ? 4 : 3);
  EXPECT_THAT(error_in([&] { world_.gatherv(own, output_, std::vector(size_, 3), 0); }),
              HasSubstr("rank 2 sends 4 elements, but rank 0 expects 3"));
}

TEST_F(Uneven, BadArgumentsAreRefusedBeforeAnythingHappens) {
  const std::vector<int> ones(size_, 1);
  const auto refusal = [](const std::function<void()>& call) { return error_of<UsageError>(call); };
  const std::span own = std::span(input_).first(1);
  EXPECT_THAT(refusal([] {
                Counts(std::vector{1, -2});
              }),
              HasSubstr("the count for rank 1 is -2, which is negative"));
  EXPECT_THAT(refusal([&] { Counts(ones, std::vector{0}); }), HasSubstr("but 1 displacements"));
  EXPECT_THAT(refusal([&] { world_.allgatherv(own, output_, {1}); }),
              HasSubstr("the output has 1 count, but there are"));
  EXPECT_THAT(refusal([&] {
                world_.allgatherv(own, output_, {ones, std::vector(size_, 5)});
              }),
              HasSubstr("blocks of the output overlap"));
  EXPECT_THAT(refusal([&] { world_.allgatherv(own, std::span(output_).first(2), ones); }),
              HasSubstr("but it has 2"));
  EXPECT_THAT(refusal([&] { world_.allgatherv(input_, output_, ones); }),
              HasSubstr("its own block has 200000 elements in the input"));
  EXPECT_THAT(refusal([&] { world_.alltoallv(input_, ones, std::span(input_).subspan(1), ones); }),
              HasSubstr("overlap"));
  EXPECT_THAT(refusal([&] { world_.scan(input_, output_, ReduceOp::minloc); }),
              HasSubstr("minloc does not apply to int32, which takes sum"));
  world_.allgatherv(own, output_, ones);
  EXPECT_EQ(output_[size_ - 1], size_ - 1);
}

// Rank 1 does not drive its call until the others have their blocks from rank 0, long ones among them.
TEST_F(Uneven, AHugeBlockHoldsUpNoOther) {
  const auto count = [](int from, int to) {
    return from == 1 || to == 1 ? (from == 0 ? 16'000'000 : 1) : from == 0 ? 3'000'000 : 1;
  };
  std::vector<int> sent;
  std::vector<int> received;
  for (int peer = 0; peer < size_; ++peer) {
    sent.push_back(count(rank_, peer));
    received.push_back(count(peer, rank_));
  }
  input_.assign(std::reduce(sent.begin(), sent.end()), rank_);
  output_.assign(std::reduce(received.begin(), received.end()), -1);
  const std::vector<int> ones(size_, 1);
  world_.alltoallv(input_, ones, output_, ones);  // connects the ranks
  MPI_Comm others = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank_ == 0 ? MPI_UNDEFINED : 0, 0, &others);
  Request request = world_.start_alltoallv(input_, sent, output_, received);
  if (rank_ != 1) request.wait();
  if (rank_ != 0) MPI_Barrier(others);
  request.wait();
  EXPECT_THAT(std::span(output_).first(received[0]).last(1), Each(0));
  if (rank_ != 0) MPI_Comm_free(&others);
}

using Operators = Uneven;

TEST_F(Operators, AMeanDoesNotOverflow) {
  const auto expect_mean_of_equals = [&]<class T>(T value) {
    for (const std::size_t count : {1, 100, 100'003}) {
      std::vector<T> values(count, value);
      world_.allreduce(values, values, ReduceOp::avg);
      EXPECT_TRUE(std::ranges::all_of(values, [&](T mean) { return widen(mean) == widen(value); }))
          << name_of(data_type_of<T>());
    }
  };
  expect_mean_of_equals(Float16{0x78e0});
  expect_mean_of_equals(BFloat16{0x7f00});
  expect_mean_of_equals(0x1.8p127F);
  expect_mean_of_equals(-0x1.8p1023);
  expect_mean_of_equals(std::int8_t{100});
  expect_mean_of_equals(std::numeric_limits<std::int16_t>::min());
  expect_mean_of_equals(std::numeric_limits<std::int32_t>::max());
  expect_mean_of_equals(std::numeric_limits<std::int64_t>::min());
  expect_mean_of_equals(std::numeric_limits<std::uint64_t>::max());
  std::vector<float> largest(5, std::numeric_limits<float>::max());
  world_.allreduce(largest, largest, ReduceOp::avg);
  EXPECT_FLOAT_EQ(largest[0], std::numeric_limits<float>::max());
  EXPECT_TRUE(std::isfinite(largest[0]));
}

TEST_F(Operators, AFunctionSeesEachRealElementAndNoOther) {
  struct alignas(32) Marked {
    int mark = 77;
    int sum = 1;
  };
  for (const bool commutes : {false, true}) {
    for (const int count : {1, 2, 1001, 30'001}) {
      long seen = 0;
      const Operator add = Operator::of<Marked>(
          [&](const Marked& a, const Marked& b) {
            ++seen;
            EXPECT_TRUE(a.mark == 77 && b.mark == 77);
            EXPECT_EQ((reinterpret_cast<std::uintptr_t>(&a) | reinterpret_cast<std::uintptr_t>(&b)) %
                          alignof(Marked),
                      0);
            return Marked{77, a.sum + b.sum};
          },
          commutes);
      std::vector<Marked> values(count);
      world_.reduce(values, values, 1, add);
      MPI_Allreduce(MPI_IN_PLACE, &seen, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
      EXPECT_EQ(seen, count * (size_ - 1));
      world_.allreduce(values, values, add);
      EXPECT_EQ(values.back().sum, 2 * size_ - 1);
    }
  }
}

TEST_F(Operators, AnElementMayBeLargerThanASlot) {
  constexpr std::size_t kBytes = 700'001;
  const Operator keep_first([](const void* earlier, void* later,
                               std::size_t count) { std::memcpy(later, earlier, count * kBytes); },
                            kBytes);
  std::vector<char> values(5 * kBytes, static_cast<char>(rank_ + 1));
  world_.allreduce(values, values, keep_first);
  EXPECT_EQ(std::ranges::count(values, 1), values.size());
}

TEST_F(Operators, OnlyAScheduleInRankOrderServesOneThatDoesNotCommute) {
  const Operator last = Operator::of<int>([](int /*earlier*/, int later) { return later; });
  EXPECT_THAT(error_of<UsageError>([&] { world_.run(world_.load("allreduce/ring"), input_, output_, last); }),
              HasSubstr("does not combine in rank order"));
  world_.run(world_.load("allreduce/one_shot"), input_, output_, last);
  EXPECT_EQ(output_.back(), size_ - 1);
}

TEST_F(Operators, AFunctionThatThrowsFailsTheRunOnAllRanks) {
  const Operator faulty = Operator::of<int>([](int, int) -> int { throw std::domain_error("no such sum"); });
  EXPECT_THAT(error_of<RunError>([&] { world_.allreduce(input_, output_, faulty); }),
              HasSubstr("no such sum"));
}

}  // namespace
}  // namespace collc::test
