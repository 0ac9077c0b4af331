#pragma once

#include "tools/harness/sweep.h"

namespace collc::cli {

/// A collective by name: each call takes the path that the library's and the preload layer's calls take.
class AutomaticTarget final : public BenchmarkTarget {
 public:
  AutomaticTarget(Team& team, CollectiveKind kind, int root, std::vector<Placement> placements)
      : team_(team), collective_(kind, team.size(), 1, root), placements_(std::move(placements)) {}

  std::string name() const override { return "automatic choice"; }
  Collective collective() const override { return collective_; }
  std::vector<Placement> placements() const override { return placements_; }
  std::string choice() const override { return team_.plans().rules()[last_rule_].name; }

  void run(const Call& call, Placement placement) override {
    team_.run({collective_.kind(), collective_.root(), placement, call});
    last_rule_ = team_.last_rule();
  }

 private:
  Team& team_;
  Collective collective_;
  std::vector<Placement> placements_;
  std::size_t last_rule_ = 0;
};

}  // namespace collc::cli
