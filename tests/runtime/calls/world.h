// These tests run on every rank of an mpirun job, but use no MPI, so that sanitizers see only collc.
#pragma once

#include <collc/communicator.h>
#include <gmock/gmock.h>

#include <cstdlib>
#include <thread>
#include <vector>

namespace collc::test {

inline int number_in(const char* variable, int otherwise) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::stoi(text) : otherwise;
}

inline void pause_for(int milliseconds) {
  std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
}

class InWorld : public ::testing::Test {
 protected:
  static Communicator connect(std::chrono::duration<double> timeout = std::chrono::seconds(60)) {
    static DirectoryBootstrap ranks(number_in("OMPI_COMM_WORLD_RANK", 0),
                                    number_in("OMPI_COMM_WORLD_SIZE", 1), "meeting");
    return Communicator(ranks, {.timeout = timeout});
  }

  Communicator world_ = connect();
  int rank_ = world_.rank();
  int size_ = world_.size();
  int next_ = (rank_ + 1) % size_;
  int previous_ = (rank_ + size_ - 1) % size_;
};

}  // namespace collc::test
