#pragma once

#include <vector>

#include "compiler/schedule/schedule.h"
#include "compiler/verify/wait_order.h"

namespace collc {

/// Gives each step a node. Ranks, and within them lanes, are consecutive.
class StepNumbers {
 public:
  explicit StepNumbers(const Schedule& schedule) {
    lane_of_.reserve(schedule.step_count());
    for (int rank = 0; rank < schedule.rank_count(); ++rank) {
      first_lane_.push_back(static_cast<int>(lanes_.size()));
      int position = 0;
      for (const Lane& lane : schedule.ranks[rank].lanes) {
        lanes_.push_back({rank, position++, size(), lane.steps.data()});
        lane_of_.resize(lane_of_.size() + lane.steps.size(), static_cast<int>(lanes_.size()) - 1);
      }
    }
  }

  int size() const { return static_cast<int>(lane_of_.size()); }
  Node node(StepId id) const { return lanes_[first_lane_[id.rank] + id.lane].first + id.step; }
  StepId id(Node node) const {
    const NumberedLane& lane = lanes_[lane_of_[node]];
    return {lane.rank, lane.position, node - lane.first};
  }
  const Step& step(Node node) const {
    const NumberedLane& lane = lanes_[lane_of_[node]];
    return lane.steps[node - lane.first];
  }
  int rank(Node node) const { return lanes_[lane_of_[node]].rank; }
  /// By node: a number for its lane, among the lanes of all ranks.
  const std::vector<int>& lanes() const { return lane_of_; }
  int lane_count() const { return static_cast<int>(lanes_.size()); }

 private:
  struct NumberedLane {
    int rank;
    int position;
    Node first;
    const Step* steps;
  };

  std::vector<NumberedLane> lanes_;
  std::vector<int> first_lane_;
  std::vector<int> lane_of_;
};

/// Which send meets which receive.
struct Matching {
  struct Message {
    Node send;
    Node receive;
  };

  std::vector<Message> messages;   ///< connection after connection, each in its order
  std::vector<Range> connections;  ///< into `messages`
  std::vector<Node> sender_of;     ///< by node; kNoNode unless it receives
};

}  // namespace collc
