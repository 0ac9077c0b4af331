#pragma once

#include <map>

#include "compiler/compile.h"
#include "compiler/topology/routes.h"

namespace collc::cli {

/// A network as a user names it, with what its file may lack; or else the textbook's network.
class ChosenNetwork {
 public:
  struct Choice {
    Listener note;
    std::string name{};
    std::optional<std::string> text{};  ///< in place of the file of that name
    std::optional<double> latency{};
    std::optional<double> bandwidth{};
    int hosts = 0;
    bool has_nccl = false;  ///< as the library to simulate, or to compare with. Ranks are then GPUs
  };

  explicit ChosenNetwork(Choice choice) : choice_(std::move(choice)) {}
  ChosenNetwork(const ChosenNetwork&) = delete;
  ChosenNetwork& operator=(const ChosenNetwork&) = delete;

  const std::string& name() const { return choice_.name; }
  bool has_nccl() const { return choice_.has_nccl; }
  /// Its ranks are GPUs, even if it has no model of them. Say so before it is read.
  void expect_gpus() { expects_gpus_ = true; }
  /// Reads it the first time.
  const Network& network();
  /// With so many ranks a host, unless that is 0. None if the network has as many hosts as a job needs.
  std::optional<int> ranks_held(int ranks_per_node);
  /// Those, or else enough to show its shape.
  int ranks_to_show(int ranks_per_node);
  /// With room for these ranks, however many hosts that takes.
  Network grown_for(int ranks, int ranks_per_node);
  /// The first call for so many ranks decides where they are.
  const Routes& routes(int ranks, int ranks_per_node, bool is_round_robin = false);
  /// For showing it, even if it is in several parts. With 0 ranks, it has as many as `ranks_to_show`.
  Routes overview(int ranks, int ranks_per_node);

 protected:
  Choice choice_;

 private:
  Network read() const;

  bool expects_gpus_ = false;
  std::optional<Network> network_;
  std::map<int, Routes> routes_;  ///< by their ranks
};

/// "flat (2 us, 100 Gbit/s)".
std::string describe(const Network& network);

}  // namespace collc::cli
