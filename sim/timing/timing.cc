#include "sim/timing/timing.h"

#include <algorithm>
#include <map>

#include "runtime/kernels/data_type.h"

namespace collc {

TimingModel::TimingModel(const Schedule& schedule, int buffering, Placement placement, Routes& routes)
    : routes_(routes) {
  const PlanShape shape = shape_of(schedule, buffering, placement);
  std::map<std::array<int, 3>, Connection> by_ends;
  int lane_number = 0;
  for (int rank = 0; rank < schedule.rank_count(); ++rank) {
    for (const PlanLane& lane : plans_.emplace_back(make_plan(schedule, shape, rank, placement)).lanes) {
      if (lane.out) by_ends[{rank, lane.out.peer, lane.out.index}].sending_lane = lane_number;
      if (lane.in) by_ends[{lane.in.peer, rank, lane.in.index}].receiving_lane = lane_number;
      ++lane_number;
    }
  }
  for (auto& [ends, connection] : by_ends) {
    connection.route = routes.route(ends[0], ends[1]);
    connections_.push_back(std::move(connection));
  }
}

double TimingModel::least_seconds_per_byte() const {
  double busiest = 0;
  std::vector<double> chunks_sent;  // by lane
  for (const Plan& plan : plans_) {
    double processor = 0;
    for (const PlanLane& lane : plan.lanes) {
      chunks_sent.push_back(0);
      for (const PlanStep& step : lane.steps) {
        processor += step.count / routes_.network().rate_of(step.does);
        if (step.does.sends) chunks_sent.back() += step.count;
      }
    }
    busiest = std::max(busiest, processor);
  }
  std::vector<double> links(routes_.links().size());
  for (const Connection& connection : connections_) {
    for (const int link : connection.route.links) {
      links[link] += chunks_sent[connection.sending_lane] / routes_.links()[link].bandwidth;
      busiest = std::max(busiest, links[link]);
    }
  }
  return busiest / plans_[0].shape.block_chunks;
}

QueueLimits TimingModel::limits() const {
  constexpr std::size_t kBoundless = std::size_t{1} << 60;
  return routes_.network().buffering ? routes_.network().buffering->limits : QueueLimits{kBoundless, 1};
}

Slicing TimingModel::slicing(std::size_t count, DataType type) const {
  if (routes_.network().buffering) return cut_slices(plans_[0].shape, limits(), count, size_of(type));
  // The textbook's model has one pass, of whole messages.
  const std::size_t chunks = plans_[0].shape.block_chunks;
  return {.block_bytes = count * size_of(type),
          .padded_bytes = (count + chunks - 1) / chunks * size_of(type)};
}

}  // namespace collc
