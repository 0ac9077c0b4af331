#pragma once

#include "runtime/api/environment.h"
#include "runtime/core/dispatcher.h"
#include "tools/harness/sweep.h"

namespace collc::cli {

/// A collective by name: each call takes the path that the library's and the preload layer's calls take.
class AutomaticTarget final : public BenchmarkTarget {
 public:
  AutomaticTarget(Session& session, CollectiveKind kind, int root, std::vector<Placement> placements)
      : session_(session),
        dispatcher_(session, schedules_directory()),
        collective_(kind, session.size(), 1, root),
        placements_(std::move(placements)) {}

  std::string name() const override { return "automatic choice"; }
  Collective collective() const override { return collective_; }
  std::vector<Placement> placements() const override { return placements_; }
  std::string choice() const override { return dispatcher_.rules()[last_rule_].name; }

  void run(const Call& call, Placement placement) override {
    const Dispatcher::Choice& choice =
        dispatcher_.choose(collective_.kind(), collective_.root(), placement, call);
    session_.run(*choice.routine, call);
    last_rule_ = choice.rule;
  }

 private:
  Session& session_;
  Dispatcher dispatcher_;
  Collective collective_;
  std::vector<Placement> placements_;
  std::size_t last_rule_ = 0;
};

}  // namespace collc::cli
