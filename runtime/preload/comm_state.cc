#include <fmt/core.h>

#include "compiler/support/text.h"
#include "runtime/core/context.h"
#include "runtime/core/environment.h"
#include "runtime/mpi/mpi_bootstrap.h"
#include "runtime/preload/preload.h"

namespace collc::preload {

CommState::CommState(MPI_Comm communicator) {
  MpiBootstrap bootstrap(communicator);
  rank_ = bootstrap.rank();
  size_ = bootstrap.size();
  int is_inter = 0;
  check_mpi(PMPI_Comm_test_inter(communicator, &is_inter), "examine a communicator");
  is_inter_ = is_inter != 0;
  if (is_inter_ || size_ == 1) {
    refusal_ = is_inter_ ? "an intercommunicator" : "a communicator of one rank";
    return;
  }
  Consensus ranks(bootstrap);
  try {
    team_ = bootstrap.connect(ranks, team_options(ranks));
    handled_.resize(team_->plans().rules().size() * kFunctions.size());
  } catch (const Error& error) {
    if (!ranks.is_agreed(std::current_exception())) throw;
    refusal_ = "set-up failed";
    if (rank_ == 0)
      fmt::print(stderr, "collc: warning: a communicator's collectives go to MPI, since set-up failed: {}\n",
                 error.what());
  }
}

void CommState::run(int function, const CollectiveCall& collective) {
  team_->run(collective);
  ++handled_[team_->last_rule() * kFunctions.size() + function];
}

void CommState::note_fallback(int function, std::string_view reason) {
  if (rank() == 0) ++fallbacks_[{kFunctions[function], fmt::format("went to MPI: {}", reason)}];
}

void CommState::add_to(Tally& tally) const {
  for (const auto& [what, calls] : fallbacks_) tally.calls[what] += calls;
  if (rank() != 0 || !team_) return;
  const Context::Lock lock(team_->context());
  const PlanCache& plans = team_->plans();
  tally.remarks.insert(plans.remarks().begin(), plans.remarks().end());
  for (std::size_t i = 0; i < handled_.size(); ++i) {
    if (handled_[i] == 0) continue;
    const Rule& rule = plans.rules()[i / kFunctions.size()];
    tally.calls[{kFunctions[i % kFunctions.size()], fmt::format("handled by {}", printable(rule.name))}] +=
        handled_[i];
  }
}

}  // namespace collc::preload
