#include "tests/runtime/ranks/world.h"

namespace collc::test {
namespace {

/// With no time-out, only noticing the mismatch can end these.
class Mismatch : public World {
 protected:
  Mismatch() : World(0) {}

  /// A rank that only sends may finish the call, and learns of the error in its next.
  void expect_error_on_every_rank(const Prepared& prepared, std::size_t count,
                                  DataType type = DataType::float32) {
    std::vector<double> input(count * size());
    std::vector<double> output(count * size());
    const Prepared agreed = prepare("allreduce/ring");
    MPI_Barrier(MPI_COMM_WORLD);  // a team that has failed prepares nothing more
    const auto call_twice = [&] {
      team_.run(*prepared.bound, {input.data(), output.data(), count, type});
      static_cast<void>(runs_right(agreed, {.count = 10}));
    };
    EXPECT_THROW(call_twice(), MismatchError);
    EXPECT_THROW(team_.barrier(), MismatchError) << "the team refuses further calls";
  }
};

TEST_F(Mismatch, InCount) {
  expect_error_on_every_rank(prepare("allreduce/ring"), rank() == 1 ? 100'000 : 100'004);
}
TEST_F(Mismatch, WithACountOfZero) {
  expect_error_on_every_rank(prepare("allreduce/ring"), rank() == 1 ? 0 : 8);
}
TEST_F(Mismatch, InType) {
  expect_error_on_every_rank(prepare("allreduce/tree"), 64,
                             rank() == 0 ? DataType::int32 : DataType::float32);
}
TEST_F(Mismatch, InSchedule) {
  expect_error_on_every_rank(prepare(rank() == 1 ? "allreduce/tree" : "allreduce/ring"), 64);
}

TEST_F(Mismatch, WhereAllWaitAndNoneSends) {
  expect_error_on_every_rank(prepare("gather/linear", Placement::out_of_place, rank()), 64);
}

}  // namespace
}  // namespace collc::test
