// How processes find each other when they make a Communicator. docs/library.md is the manual.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace collc {

/// Implement it on whatever started the processes, such as a key-value store. A Communicator calls it a few
/// times, and only while it is being constructed.
class Bootstrap {
 public:
  virtual ~Bootstrap() = default;

  /// From 0 to `size() - 1`.
  virtual int rank() const = 0;
  virtual int size() const = 0;
  /// Every rank's bytes, by rank. They differ in length, and may hold zeros.
  virtual std::vector<std::string> allgather(std::string_view mine) = 0;
};

class DirectoryExchange;

/// Through files in a directory that all ranks see. It is made if need be. Only their owner can read the
/// files, and they are removed afterwards.
class DirectoryBootstrap final : public Bootstrap {
 public:
  /// An exchange throws TimeoutError, with the ranks that are missing, after `timeout`; 0 is never. Jobs with
  /// different names can share the directory. With no `job`, the name comes from COLLC_JOB or the launcher.
  /// Two processes that claim one rank under one name both get a UsageError.
  DirectoryBootstrap(int rank, int size, const std::string& directory,
                     std::chrono::duration<double> timeout = std::chrono::minutes(5),
                     const std::string& job = "");

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  std::vector<std::string> allgather(std::string_view mine) override;

 private:
  int rank_;
  int size_;
  std::shared_ptr<DirectoryExchange> exchange_;
};

}  // namespace collc
