// Predicts a call's time by a discrete-event simulation of the plans that the runtime executes.
#pragma once

#include <memory>
#include <string>
#include <unordered_set>
#include <vector>

#include "compiler/schedule/block_counts.h"
#include "compiler/topology/routes.h"
#include "runtime/engine/slicing.h"
#include "runtime/engine/trace.h"
#include "sim/timing/critical_path.h"
#include "sim/timing/kernel_picker.h"

namespace collc {

struct Prediction {
  struct LinkLoad {
    std::string name;
    double bytes;
    double busy;  ///< the share of the time that those bytes need
  };

  double seconds = 0;
  CriticalPath path{};
  std::int64_t messages = 0;
  std::int64_t slices = 0;
  std::int64_t skipped_slices = 0;          ///< of those, how many were taken to repeat the ones before
  std::vector<double> rank_seconds{};       ///< when each rank ends
  std::vector<double> processor_seconds{};  ///< by rank
  std::vector<double> connection_bytes{};   ///< as `TimingModel::connections`
  std::vector<double> link_bytes{};         ///< as `Routes::links`
  std::vector<LinkLoad> busiest_links{};
  std::optional<GpuKernel> kernel{};
};

/// The few whose bytes need the greatest share of `seconds`.
std::vector<Prediction::LinkLoad> busiest_links(const Routes& routes, std::span<const double> link_bytes,
                                                double seconds);

/// A verified schedule on a network. It can be timed for many sizes.
class TimingModel {
 public:
  /// A connection between two lanes, which are numbered over all ranks.
  struct Connection {
    int sending_lane = -1;
    int receiving_lane = -1;
    Routes::Connection ends{};  ///< its load is in chunks
    Routes::Route route{};
  };

  /// `members` are the ends of `routes` that run it, in order; by default, the first ranks.
  TimingModel(const Schedule& schedule, int buffering, Placement placement, const Routes& routes,
              bool uneven = false, std::vector<int> members = {}, const KernelChoice& kernel = {});
  /// Its plans, run by other ranks.
  TimingModel(const TimingModel& like, std::vector<int> members);
  TimingModel(const TimingModel&) = delete;
  TimingModel(TimingModel&&) = default;

  /// The counts must be uneven if the model is, and only then.
  /// With a tracer, every slice is simulated.
  Prediction predict(const BlockCounts& counts, DataType type, ReduceOp op = ReduceOp::sum,
                     Tracer* tracer = nullptr) const;
  /// Slices are left out only if that saves this many messages. Negative is never, and keeps all rates exact
  /// too.
  void skip_ahead_above(std::int64_t messages) { least_messages_to_skip_ = messages; }

  /// Quick, and never above `predict`: for each byte of a block, the time of the busiest link or processor.
  double least_seconds_per_byte() const { return least_seconds_per_byte_; }
  std::int64_t links_of_all_routes() const;
  /// The least that any one message takes, however short.
  double least_message_seconds() const;

  /// None unless ranks are GPUs.
  std::optional<GpuKernel> kernel_for(const BlockCounts& counts, std::size_t element_bytes) const;
  QueueLimits limits_for(const std::optional<GpuKernel>& kernel) const;
  Slicing slicing(const BlockCounts& counts, std::size_t element_bytes, const QueueLimits& limits,
                  int rank) const;
  /// Roughly how many pieces of steps a simulation of every message takes.
  double pieces_of_work(const BlockCounts& counts, DataType type) const;

  const std::vector<Connection>& connections() const { return connections_; }
  /// Models of the same plans have the same if their routes are alike, and then give the same times.
  std::uint64_t hash_of_routes() const;

 private:
  friend class CallRun;

  const std::vector<Plan>& plans() const { return *plans_; }
  /// `simulate` and `extrapolate` leave out the links.
  Prediction simulate(const BlockCounts& counts, const Call& call, const std::optional<GpuKernel>& kernel,
                      Tracer* tracer) const;
  Prediction extrapolate(const BlockCounts& counts, const Call& call,
                         const std::optional<GpuKernel>& kernel) const;

  void place_plans();
  void prepare_picker(const Gpu& gpu, const KernelChoice& choice, int channels);
  /// What the protocol adds to the latency of the cables.
  double hop_seconds(const Connection& connection, Protocol protocol) const;
  double seconds_to_gather(const Connection& connection, const GpuKernel& kernel) const;
  double payload_share(const Connection& connection, Protocol protocol) const;
  void connect_lanes();
  void size_queues();
  void find_free_sends();
  double find_least_seconds_per_byte() const;

  const Routes& routes_;
  std::shared_ptr<const std::vector<Plan>> plans_;
  std::vector<int> members_;
  std::vector<Connection> connections_;
  std::unordered_set<const PlanStep*> free_sends_;  ///< of a multicast whose bytes another send has written
  QueueLimits limits_;
  KernelPicker picker_;
  int window_ = 0;  ///< messages under way on a connection; 0 for no limit
  double least_seconds_per_byte_ = 0;
  std::int64_t least_messages_to_skip_ = 100'000;
};

}  // namespace collc
