// Makes a workload from what each rank does, and finds which of their calls meet.
#pragma once

#include <map>
#include <unordered_map>

#include "sim/workload/workload.h"

namespace collc {

/// Everything here throws UsageError past a limit, and ScheduleError if ranks disagree on a call.
class WorkloadBuilder {
 public:
  struct Message {
    int from;
    int to;
    std::uint64_t bytes;
    int tag = 0;
    int context = 0;  ///< messages of different communicators never match
    bool is_buffered = false;
  };

  explicit WorkloadBuilder(std::int64_t ranks);

  Workload& workload() { return workload_; }
  int next_activity() const { return static_cast<int>(workload_.activities.size()); }
  void assume(std::string assumption);

  /// The same arguments give the same group. `context` tells apart communicators that have the same ranks.
  int add_group(const std::string& name, const std::vector<int>& members, int context = 0);
  /// A computation, until it joins a meeting. `after` may name activities that are yet to be added.
  int add(int rank, std::span<const int> after, double seconds = 0, std::string_view name = "",
          Workload::Unit unit = Workload::Unit::none);

  /// A rank's calls on a group meet those of the other members in the order in which they are joined.
  void join(int activity, const Workload::Call& call);
  /// Sends and receives with the same ranks and tag meet in the order of joining. The sender's size counts.
  void join_send(int activity, const Message& message) { join_message(activity, message, 0); }
  void join_receive(int activity, const Message& message) { join_message(activity, message, 1); }

 private:
  /// Calls that meet in order.
  struct Stream {
    std::vector<int> meetings;
    std::vector<int> joined;  ///< how many, by member
  };

  int number_of(const Workload::Call& call);
  Workload::Meeting& take_part(int activity, Stream& stream, int member, int call);
  void join_message(int activity, const Message& message, int member);

  Workload workload_;
  std::map<std::tuple<int, std::string, std::vector<int>>, int> groups_;
  std::vector<std::unordered_map<int, int>> members_;  ///< by group, and by rank
  std::vector<Stream> collectives_;                    ///< by group
  std::map<std::array<int, 4>, Stream> messages_;
  std::unordered_map<std::uint64_t, int> calls_;  ///< by their hash
  std::unordered_map<std::string, int> names_{{"", 0}};
};

}  // namespace collc
