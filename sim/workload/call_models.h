// Each call of a workload as a schedule on its ranks, and what it costs alone. Groups that lie alike in the
// network share that work, so 128 groups of 8 ranks cost little more than one.
#pragma once

#include <deque>
#include <functional>
#include <map>

#include "compiler/verify/verify.h"
#include "sim/timing/timing.h"
#include "sim/workload/workload.h"

namespace collc {

class CallModels {
 public:
  struct Choice {
    std::string algorithm;
    std::shared_ptr<const VerifiedSchedule> verified;  ///< groups that lie alike should get the same one
    std::vector<int> ends{};                           ///< if not just the group's members
    std::optional<GpuKernel> kernel{};                 ///< if it comes with one, and with its own placement
  };
  /// For a collective of several ranks.
  using Chooser = std::function<Choice(const Workload::Call&)>;

  /// A call's cost, taken from that of one alike whose size is within a twentieth.
  struct Outline {
    const Prediction* alone;  ///< its links are those of another group
    double scale;             ///< of its bytes
    double seconds;
  };

  /// The workload and the routes must outlive it.
  CallModels(const Workload& workload, const Routes& routes, const Chooser& choose);

  const Routes& routes() const { return routes_; }
  /// Models are numbered from 0. A call of one rank has kNone.
  int model_of(int call) const { return models_of_calls_[call]; }
  const TimingModel& model(int number) const { return models_[number].timing; }
  std::size_t size() const { return models_.size(); }
  std::string_view algorithm_of(int call) const;

  Outline outline_of(int number);
  /// Pairs of a link and its bytes.
  std::map<int, double> link_bytes_of(int call);

 private:
  struct Model {
    TimingModel timing;
    std::string algorithm;
    std::uint64_t likeness;  ///< of its plans and routes
  };
  struct Timed {
    Prediction alone;
    double bytes;
    double busiest_seconds;
  };

  int add_model(const Workload::Call& call, const Choice& choice);

  const Workload& workload_;
  const Routes& routes_;
  std::deque<Model> models_;
  std::vector<int> models_of_calls_;
  using PlansKey =
      std::tuple<std::shared_ptr<const VerifiedSchedule>, Placement, bool, std::optional<GpuKernel>>;
  std::map<PlansKey, std::map<std::vector<int>, int>> models_of_plans_;  ///< then by members
  std::map<std::uint64_t, Timed> timed_;
};

}  // namespace collc
