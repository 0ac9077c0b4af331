#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>

namespace collc::dropin {

/// What COLLC_REPORT prints. Each communicator's calls are counted by its own first rank, so it needs no
/// messages.
class Report {
 public:
  /// Null unless it is wanted. It is never destroyed, since a static destructor may still call MPI.
  static Report* instance();

  void count(std::string function, std::string outcome);
  void add_remarks(const std::set<std::string>& remarks);
  /// To standard error. It then starts anew.
  void print(int world_rank);

 private:
  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, std::int64_t> calls_;
  std::set<std::string> remarks_;
};

}  // namespace collc::dropin
